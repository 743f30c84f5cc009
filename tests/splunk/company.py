"""Simulated events in the shapes that Splunk holds them."""

from tests.splunk.double.syntax import text_of

CIM_TAGS = {
    "logon": ["authentication"],
    "process": ["process", "report"],
    "malware": ["malware", "attack"],
    "web": ["web", "proxy"],
    "email_sent": ["email"],
    "email_received": ["email"],
}
WINDOWS_CODES = {("logon", "success"): 4624, ("logon", "failure"): 4625, ("process", "success"): 4688}


def as_rows(table):
    """As a search gives them: text, with no nulls."""
    return [{name: text_of(value) for name, value in row.items() if value is not None} for row in table.to_pylist()]


def as_cim(events):
    """The events that a CIM data model holds, as an add-on would tag and name them."""
    return [_cim(number, event) for number, event in enumerate(events) if event["activity"] in CIM_TAGS]


def _cim(number, event):
    activity, user = event["activity"], event["user"]
    row = {**{name: event.get(name) for name in ("_time", "user", "src", "dest")}, "tag": CIM_TAGS[activity]}
    row["_raw"] = f"event {number}"
    if activity == "logon":
        return {**row, "action": event["action"], "app": "sso"}
    if activity == "process":
        return {**row, "process_name": event["process"], "process": f"{event['process']} --job {number}"}
    if activity == "web":
        domain = event["url_domain"]
        return {
            **row,
            "action": "allowed",
            "url_domain": domain,
            "url": f"https://{domain}/{number}",
            "bytes": event["bytes"],
        }
    if activity == "malware":
        return {**row, "signature": "Test.File", "file_name": "invoice.exe"}
    others = [
        f"contact{place}@{domain}.org" for place, domain in enumerate(event.get("recipient_domain", "a").split(";"))
    ]
    sender, recipients = (
        (f"{user}@corp.example", others) if activity == "email_sent" else (others[0], f"{user}@corp.example")
    )
    files = [f"file{place}.pdf" for place in range(int(event.get("attachments", 0)))]
    mail = {
        "src_user": sender,
        "recipient": recipients,
        "size": event["bytes"],
        "file_name": files,
        "message_id": number,
    }
    return {**row, **mail, "user": None, "action": "blocked" if event["action"] == "blocked" else "delivered"}


def as_windows(events):
    """Logons and processes as classic events, whose Account_Name is a multivalue of the subject and the target."""
    return [
        {
            "_time": event["_time"],
            "_raw": f"record {number}",
            "source": "WinEventLog:Security",
            "EventCode": code,
            "ComputerName": event.get("dest"),
            "Account_Name": [event["user"], "-"] if code == 4688 else ["WS1$", event["user"]],
            "Account_Domain": ["CORP", "CORP"],
            "Source_Network_Address": event.get("src"),
            "New_Process_Name": f"C:\\Programs\\{event['process']}" if code == 4688 else None,
        }
        for number, event in enumerate(events)
        if (code := WINDOWS_CODES.get((event["activity"], event["action"])))
    ]
