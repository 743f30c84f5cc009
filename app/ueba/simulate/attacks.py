"""The planted attacks. Each draws its own size, so some instances are loud and others faint."""

from __future__ import annotations

import numpy as np

from ueba.simulate.scene import OFFICE_WORKERS, Scene, Story


def usb_theft(scene: Scene) -> None:
    """Comes back after hours on up to three days, and copies documents to a stick."""
    for day in scene.workdays()[: scene.some(1, 3)]:
        scene.add(scene.times(1, 12, 0.1, day), "logon", dest=scene.host, **scene.own_place(day))
        times = scene.times(scene.some(20, 80), 12.1, 1.5, day)
        scene.add(times, "file", file_type=scene.any_of(times, "pdf docx xlsx zip"), bytes=scene.sizes(times, 1e6))
        times = scene.times(scene.some(3, 9), 12.1, 1.5, day)
        scene.add(times, "usb", dest=scene.host, bytes=scene.sizes(times, 4e7))


def mail_theft(scene: Scene) -> None:
    """Mails documents to a private address, during working hours."""
    times = scene.times(scene.some(10, 30), 3, 3)
    files = scene.rng.integers(2, 7, len(times))
    fields = {"attachments": files, "bytes": files * scene.sizes(times, 1.5e6), "recipient_count": 1, "links": 0}
    scene.add(times, "email_sent", recipient_domain="freemail.example", **fields)


def slow_theft(scene: Scene) -> None:
    """Takes a little more than usual every day for two weeks, to a storage site that everybody uses."""
    for day in scene.workdays()[:10]:
        times = scene.times(scene.some(6, 12), 1, 6, day)
        scene.add(times, "file", file_type=scene.any_of(times, "pdf docx xlsx"), bytes=scene.sizes(times, 5e5))
        times = scene.times(scene.some(2, 4), 6, 1, day)
        scene.add(times, "web", url_domain="cloud-drive.example", bytes=scene.sizes(times, 2e6))


def malware(scene: Scene) -> None:
    """An attachment starts scripts and system tools, which call home. The antivirus may miss it."""
    times = scene.times(scene.some(8, 20), 2, 1)
    tools = f"powershell.exe rundll32.exe certutil.exe schtasks.exe whoami.exe invoice{scene.some(100, 999)}.exe"
    scene.add(times, "process", dest=scene.host, process=scene.any_of(times, tools))
    for activity, low, high in (("powershell_script", 4, 20), ("powershell_error", 0, 4), ("malware", 0, 2)):
        scene.add(scene.times(scene.some(low, high), 2, 1), activity, dest=scene.host)
    times = scene.times(scene.some(15, 50), 2.5, 5)
    scene.add(times, "web", url_domain=f"cdn-{scene.some(100, 999)}.example", bytes=scene.sizes(times, 2e3))


def lateral_movement(scene: Scene) -> None:
    """Tries colleagues' computers from the person's own."""
    for action, count in (("success", scene.some(5, 12)), ("failure", scene.some(3, 12))):
        hosts = scene.rng.choice(scene.diary.staff.workstation, count)
        scene.add(scene.times(count, 4, 2), "logon", dest=hosts, action=action, **scene.own_place())


def service_misuse(scene: Scene) -> None:
    """Somebody uses a service account from their desk, outside its schedule, to read data in bulk."""
    place = {**scene.own_place(), "src": scene.rng.choice(scene.diary.staff.desk_address)}
    scene.add(scene.times(1, 14, 0.1), "logon", dest="customer-db", **place)
    scene.access(scene.times(scene.some(5, 15), 14.1, 1), "customer-db payroll", 5e7, **place)


def stolen_account(scene: Scene) -> None:
    """Logs on from abroad while the owner sleeps, changes the password and reads sensitive systems."""
    place = scene.far_place()
    scene.add(scene.times(1, 17, 0.05), "logon", dest=scene.host, **place)
    scene.add(scene.times(1, 17.05, 0.05), "password_reset", **place)
    scene.access(scene.times(scene.some(4, 12), 17.1, 1), "crm customer-db files-finance files-board", 8e6, **place)


def password_spraying(scene: Scene) -> None:
    """One address tries a password on many accounts, and gets into this person's."""
    place, staff = scene.far_place(), scene.diary.staff
    others = scene.rng.choice(staff.size, min(scene.some(15, 30), staff.size // 5), replace=False)
    scene.add(scene.times(len(others), 3, 0.3), "logon", others, dest="intranet", action="failure", **place)
    scene.add(scene.times(1, 3.3, 0.01), "logon", dest="intranet", **place)
    scene.access(scene.times(scene.some(2, 5), 3.35, 0.5), "wiki files-shared crm", 2e6, **place)


def impossible_travel(scene: Scene) -> None:
    """A stolen session is used from another continent, within an hour of the owner's logon."""
    scene.journal.add(scene.times(1, 2, 0), scene.person, "logon", dest=scene.host, **scene.own_place())
    place = scene.far_place()
    scene.add(scene.times(1, 2.3, 0.5), "logon", dest="intranet", **place)
    scene.access(scene.times(scene.some(1, 3), 2.8, 0.2), "intranet files-shared", 5e5, **place)


def brute_force(scene: Scene) -> None:
    """Guesses one account's password from an address in the same city, until it works."""
    place = {**scene.far_place(), "city": scene.own_place()["city"]}
    scene.add(scene.times(scene.some(30, 150), 10, 0.4), "logon", dest="intranet", action="failure", **place)
    scene.add(scene.times(1, 10.4, 0.01), "logon", dest="intranet", **place)


def privilege_escalation(scene: Scene) -> None:
    """Probes production, fails to become root a few times, and then succeeds."""
    place = scene.own_place()
    times = scene.times(scene.some(5, 10), 5, 0.4)
    scene.access(times, "prod-2", 2e3, command=scene.any_of(times, "id uname find getcap wget chmod"), **place)
    times = scene.times(scene.some(3, 6), 5.4, 0.2)
    outcomes = scene.journal.names("failure success")[(np.arange(len(times)) == len(times) - 1).astype(int)]
    scene.add(times, "privilege", dest="prod-2", command="sudo su", action=outcomes, sensitivity=4, **place)


ATTACKS = {
    "usb_theft": Story(usb_theft),
    "mail_theft": Story(mail_theft),
    "slow_theft": Story(slow_theft),
    "malware": Story(malware, OFFICE_WORKERS),
    "lateral_movement": Story(lateral_movement),
    "service_misuse": Story(service_misuse, ("service",)),
    "stolen_account": Story(stolen_account, level="event"),
    "password_spraying": Story(password_spraying, level="event"),
    "impossible_travel": Story(impossible_travel, level="event"),
    "brute_force": Story(brute_force, level="event"),
    "privilege_escalation": Story(privilege_escalation, ("engineering",), level="event"),
}
