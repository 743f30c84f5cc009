"""Harmless changes that resemble attacks. The recurring ones are what an analyst's verdict should silence."""

from __future__ import annotations

from typing import Any

from ueba.simulate.scene import OFFICE_WORKERS, Scene, Story
from ueba.simulate.world import ABROAD, ROLE_INDEX


def forgotten_password(scene: Scene) -> None:
    place = scene.own_place()
    scene.add(scene.times(scene.some(5, 9), -0.4, 0.1), "logon", dest=scene.host, action="failure", **place)
    scene.add(scene.times(1, -0.2, 0.1), "password_reset", **place)


def business_trip(scene: Scene) -> None:
    """Works from a hotel abroad, with a day in the air each way."""
    diary, person = scene.diary, scene.person
    away = slice(scene.day, scene.day + 4)
    diary.works[[max(scene.day - 1, 0), *scene.days[4:6]], person] = False
    diary.city[away, person], diary.remote[away, person] = scene.rng.choice(ABROAD), True
    scene.mark([day for day in scene.workdays() if day < away.stop])


def new_laptop(scene: Scene) -> None:
    (laptop,) = scene.journal.names([f"ws-n{scene.person:05}"])
    scene.diary.workstation[scene.day :, scene.person] = laptop
    times = scene.times(scene.some(3, 6), 0.5, 2)
    scene.add(times, "process", dest=laptop, process=scene.any_of(times, "msiexec.exe setup.exe onedrive.exe"))
    scene.mark([scene.day])


def deadline(scene: Scene) -> None:
    days = scene.workdays()[:2]
    scene.diary.effort[days, scene.person] = 2.5
    scene.mark(days)


def role_change(scene: Scene) -> None:
    """Moves to finance for good, and nobody updates the list of people."""
    scene.diary.role[scene.day :, scene.person] = ROLE_INDEX["finance"]
    scene.mark(scene.workdays()[:10])


def usb_backup(scene: Scene) -> None:
    """Takes over the team's backup to an external disk, about twice a week."""
    for day in scene.workdays()[::3]:
        times = scene.times(scene.some(4, 7), 6, 1, day)
        scene.add(times, "usb", dest=scene.host, bytes=scene.sizes(times, 2e8))


def auditor_mail(scene: Scene) -> None:
    """Starts sending the auditors a batch of documents each week."""
    for day in scene.workdays()[::5]:
        times = scene.times(scene.some(10, 16), 4, 1, day)
        fields: dict[str, Any] = {"attachments": 4, "bytes": scene.sizes(times, 6e6), "recipient_count": 2, "links": 0}
        scene.add(times, "email_sent", recipient_domain="auditors.example", **fields)


def stale_password(scene: Scene) -> None:
    """A tablet, switched on now and then, keeps trying an old password."""
    for day in scene.workdays()[::4]:
        times = scene.times(scene.some(25, 45), 1, 6, day)
        scene.add(times, "logon", dest="intranet", action="failure", **scene.own_place(day))


LOOKALIKES = {
    "forgotten_password": Story(forgotten_password, level="event"),
    "business_trip": Story(business_trip, ("sales", "executive"), level="event"),
    "new_laptop": Story(new_laptop),
    "deadline": Story(deadline),
    "role_change": Story(role_change, ("sales", "support")),
    "usb_backup": Story(usb_backup, OFFICE_WORKERS, recurring=True),
    "auditor_mail": Story(auditor_mail, ("finance", "hr"), recurring=True),
    "stale_password": Story(stale_password, recurring=True),
}
