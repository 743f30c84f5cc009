"""Simulated events in the shapes that Splunk holds them."""

import json
from collections import defaultdict
from datetime import datetime, timezone

from tests.events.test_sources import CASES, in_splunk, saved
from tests.splunk.double.syntax import text_of
from ueba.files.reading import read_table
from ueba.notes import Notes

CIM_TAGS = {
    "logon": ["authentication"],
    "process": ["process", "report"],
    "malware": ["malware", "attack"],
    "web": ["web", "proxy"],
    "email_sent": ["email"],
    "email_received": ["email"],
}
# Splunk_TA_windows 8.1 gives these to every event of the Security log.
WINDOWS_TAGS = ["os", "windows", "security", "endpoint", "filesystem", "service", "process", "report"]
ADD_ON_TAGS = [*WINDOWS_TAGS, "authentication", "network"]
WINDOWS_CODES = {("logon", "success"): 4624, ("logon", "failure"): 4625, ("process", "success"): 4688}


def as_rows(table):
    """As a search gives them: text, with no nulls."""
    return [{name: text_of(value) for name, value in row.items() if value is not None} for row in table.to_pylist()]


def cells(rows):
    """Those of window rows that are not 0, which a row may as well lack."""
    return {(row["user"], row["_time"], *cell) for row in rows for cell in row.items() if cell[1] != "0"}


def every_source(folder):
    """Each case of the mappings' tests, with the fields that Splunk extracts from JSON by itself."""
    for number, case in enumerate(CASES):
        if "json" in case:
            rows = [defaultdict(list)]
            for name, value in in_splunk(json.loads(case["json"])):
                rows[0][name].append(value)
        else:
            rows = as_rows(read_table(saved(case, folder), Notes()))
        yield from ({"sourcetype": f"case{number}", "_raw": case.get("json") or case["text"], **row} for row in rows)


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
        _windows(number, code, event)
        for number, event in enumerate(events)
        if (code := WINDOWS_CODES.get((event["activity"], event["action"])))
    ]


def _windows(number, code, event):
    user, starts = event["user"], code == 4688
    program = event["process"] if starts else "winlogon.exe"
    return {
        **windows_event(number, code, event["_time"], event.get("dest", "dc1")),
        "tag": [*WINDOWS_TAGS, *(["execute", "start"] if starts else ["authentication"])],
        "Account_Name": [user, "-"] if starts else ["WS1$", user],
        "Account_Domain": ["CORP", "CORP"],
        "Source_Network_Address": event.get("src"),
        "New_Process_Name": f"C:\\Programs\\{program}" if starts else None,
        # What the add-on works out.
        **{name: event.get(name) for name in ("user", "src", "dest", "action")},
        "process_name": program,
        "parent_process_id": "0x2f0" if starts else None,
    }


def windows_event(number, code, time, computer):
    return {
        "_time": time,
        "_raw": f"record {number} of {computer}",
        "source": "WinEventLog:Security",
        "sourcetype": "WinEventLog",
        "tag": WINDOWS_TAGS,
        "EventCode": code,
        "signature_id": code,
        "RecordNumber": number,
        "ComputerName": computer,
    }


def as_sshd(events):
    """Logons as lines of syslog, with what Splunk_TA_nix adds."""
    return [_sshd(number, event) for number, event in enumerate(events) if event["activity"] == "logon"]


def _sshd(number, event):
    succeeded, source = event["action"] == "success", event.get("src", "192.0.2.1")
    said = f"{'Accepted' if succeeded else 'Failed'} password for {event['user']} from {source} port 50022 ssh2"
    tags = ["authentication", "remote", *(["network", "session", "start"] if succeeded else [])]
    extracted = {"tag": tags, "user": event["user"], "src": source, "action": event["action"], "app": "ssh"}
    return {**_syslog(event["_time"], event.get("dest", "gate"), f"sshd[{number}]: {said}"), **extracted}


def sudo_line(time, user):
    """The add-on names the account that was assumed as the user."""
    said = f"sudo: {user} : TTY=pts/0 ; PWD=/home/{user} ; USER=root ; COMMAND=/usr/bin/id"
    extracted = {"user": "root", "src_user": user, "action": "success", "app": "sudo"}
    return {**_syslog(time, "gate", said), **extracted, "tag": ["authentication", "local", "privileged"]}


def _syslog(time, host, message):
    line = f"{datetime.fromtimestamp(float(time), timezone.utc).isoformat()} {host} {message}"
    return {"_time": time, "_raw": line, "sourcetype": "linux_secure", "host": host, "dest": host}
