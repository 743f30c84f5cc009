"""A small company whose hosts, paths, commands and addresses are named after its people."""

from functools import cache

import pyarrow as pa

from ueba.options import DAY, HOUR

NAMES = ["annika", "bogdan", "carmen", "dmitri", "esther", "farouk", "gudrun", "hiroto", "ingrid", "joaquin"]
ALIAS = "lindqvist"  # of annika
START = 1_767_571_200  # a Monday
UNTIL, DAYS = START + 24 * DAY, 30
PEOPLE = pa.table(
    {
        "user": NAMES,
        "group": ["sales", "support"] * 5,
        "email": [f"{ALIAS if name == 'annika' else name}@corp.example" for name in NAMES],
        "manager": ["", *["annika"] * 9],
    }
)


def _usual(day, number, name):
    at, host = START + day * DAY + 9 * HOUR + 97 * number + 311 * (day * (number + 3) % 7), f"{name}-laptop"
    site = f"corp-my.sharepoint.com/personal/{name}_corp_example"
    events = [
        {"activity": "logon", "src": f"10.0.{number}.5", "dest": host, "device": f"{name}s-phone"},
        {"activity": "logon", "src": host, "dest": "files", "user_agent": f"{name}-sync/2.1 (Linux)"},
        {"activity": "process", "process": "excel.exe", "command": f"excel.exe C:\\Users\\{name}\\plan.xlsx"},
        {"activity": "process", "process": f"{name}-tool.exe", "command": f"/home/{name}/{name}-tool.exe -v"},
        {"activity": "file", "operation": "FileAccessed", "object": f"{site}/notes", "repository": site},
        {"activity": "web", "url_domain": f"{name}.github.io"},
        {"activity": "email_sent", "recipient_domain": "mail.corp.example", "bytes": 900 + 50 * (day % 4)},
    ]
    for step, event in enumerate(events):
        yield {"_time": at + 600 * step, "user": name, "action": "success", **event}


def _unusual():
    at, failed = START + 27 * DAY + 2 * HOUR, {"activity": "logon", "action": "failure", "src": "203.0.113.9"}
    for name in ("annika", "carmen"):
        yield from ({"_time": at + n, "user": name, "dest": f"{name}-laptop", **failed} for n in range(80 + len(name)))
        at += DAY
        failed = {**failed, "src": "198.51.100.7"}
    deeds = [
        {"activity": "logon", "src": "annika-laptop", "dest": "annika-laptop"},
        {"activity": "process", "process": "net.exe", "command": "net group admins annika /add"},
        {"activity": "access", "operation": "Add", "effect": "group_added", "object": "Annika's Admins"},
        {"activity": "access", "operation": "Act", "effect": "impersonated", "target_user": f"{ALIAS}@corp.example"},
        {"activity": "email_sent", "recipient_domain": "annika-family.example", "bytes": 9e7},
    ]
    for step, deed in enumerate(deeds):
        yield {"_time": START + 29 * DAY + 3 * HOUR + step, "user": "bogdan", "action": "success", **deed}


@cache
def events():
    usual = (event for day in range(DAYS) for number, name in enumerate(NAMES) for event in _usual(day, number, name))
    rows = sorted([*usual, *_unusual()], key=lambda event: event["_time"])
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: [row.get(name) for row in rows] for name in names})
