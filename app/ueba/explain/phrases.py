"""What each activity, thing and measure is called in a reason."""

# For each kind: what the user did, and what one such event is called.
KINDS = {
    "logon": ("Logged on {times}", "logon"),
    "logon_failed": ("Failed to log on {times}", "failed logon"),
    "logoff": ("Logged off {times}", "logoff"),
    "process": ("Started {events}", "process"),
    "powershell_error": ("Had {events}", "PowerShell error"),
    "powershell_script": ("Ran {events}", "PowerShell script block"),
    "email_sent": ("Sent {events}", "email"),
    "email_sent_blocked": ("Sent {events}", "flagged email"),
    "email_received": ("Received {events}", "email"),
    "email_received_blocked": ("Received {events}", "flagged email"),
    "malware": ("Raised {events}", "antivirus alert"),
    "firewall": ("Raised {events}", "firewall alert"),
    "web": ("Made {events}", "web request"),
    "file": ("Had {events}", "file event"),
    "usb": ("Used USB storage {times}", "USB use"),
    "access": ("Accessed systems or data {times}", "access"),
    "access_failed": ("Was refused access {times}", "refused access"),
    "privilege": ("Used higher privileges {times}", "privileged action"),
    "privilege_failed": ("Was refused higher privileges {times}", "refused privileged action"),
    "password_reset": ("Had {events}", "password reset"),
}
# For each field: what the user did with such a thing, and what it is called.
THINGS = {
    "src": ("Connected from", "address"),
    "network": ("Connected from", "network"),
    "country": ("Connected from", "country"),
    "dest": ("Used", "host"),
    "process": ("Ran", "executable"),
    "command": ("Ran", "command"),
    "url_domain": ("Visited", "domain"),
    "recipient_domain": ("Emailed", "domain"),
    "file_type": ("Handled", "file type"),
}
AMOUNTS = {"attachments": "attachment", "links": "link", "recipient_count": "recipient"}
BURSTS = {
    "events_last_hour": ("Had {} in an hour", "event"),
    "failures_last_hour": ("Had {} in an hour", "failed attempt"),
    "failures_before_success": ("Logged on after {} in an hour", "failed attempt"),
    "new_dests_last_hour": ("Reached {} for the first time within an hour", "host"),
}
# Forms that either happen or do not, so that their usual size says nothing.
STATEMENTS = {
    "at_off_hours": "Was active at {0} local time, outside their usual hours",
    "threat_address": "Connected from an address or country on a threat list{bracketed}",
    "escalation": "Used or sought higher privileges{bracketed}",
    "sensitive": "Reached the sensitive system {0}, which is new to them",
    "after_reset": "Connected from the new address {0} within a day of a password reset",
    "after_leaving": "Was active after their leaving date",
    "travel": "Connected from {0} and then {1}: {2}, or {speed} km/h",
}
