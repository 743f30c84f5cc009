"""An ordinary day's events, for everybody at once.

Ordinary is not tidy: counts are overdispersed, sizes have heavy tails, people mistype passwords, borrow computers,
get new addresses at home, and keep meeting sites, partners and programs that they have never met before.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ueba.options import HOUR
from ueba.simulate import world
from ueba.simulate.journal import NO_TEXT, Journal, Names
from ueba.simulate.staff import Diary


class Catalogue:
    """The codes of the things that people meet. A two-dimensional array has a row per role."""

    def __init__(self, names: Names) -> None:
        def programs(words: str) -> np.ndarray:
            return names(f"{word}.exe" for word in words.split())

        def by_role(lists: Iterable[np.ndarray]) -> np.ndarray:
            return np.array([np.resize(codes if len(codes) else NO_TEXT, 10) for codes in lists])

        self.common_programs = programs(world.COMMON_PROGRAMS)
        self.role_programs = by_role(programs(role.programs) for role in world.ROLES)
        self.rare_programs = names(f"tool{n:03}.exe" for n in range(400))
        self.common_servers = names(world.COMMON_SERVERS)
        self.role_servers = by_role(names(role.servers) for role in world.ROLES)
        self.servers = np.unique(self.role_servers)
        self.role_commands = by_role(names(role.commands) for role in world.ROLES)
        self.common_sites = names(world.COMMON_SITES)
        self.role_sites = by_role(names(f"{role.name}-{n}.example" for n in range(10)) for role in world.ROLES)
        self.rare_sites = names(f"site{n:04}.example" for n in range(5000))
        self.own_domain = names(world.DOMAIN)
        self.role_partners = by_role(
            names(f"{role.name}-partner{n}.example" for n in range(10)) for role in world.ROLES
        )
        self.rare_partners = names(["freemail.example", *(f"firm{n:04}.example" for n in range(2000))])
        self.file_types = names(world.FILE_TYPES)
        self.meeting_rooms = names(f"room-{n:02}" for n in range(4 * len(world.CITIES)))
        sensitive = names(world.SENSITIVITY)
        self.sensitivity = np.ones(max(self.servers.max(), sensitive.max()) + 1)
        self.sensitivity[sensitive] = list(world.SENSITIVITY.values())


def home_address(diary: Diary, day: int, people: np.ndarray | int) -> np.ndarray:
    """The provider changes it every few weeks, and so does travel."""
    staff = diary.staff
    lease = (day + staff.taste[people]) // (10 + staff.taste[people] % 50) + diary.city[day, people]
    per_person = len(staff.public_addresses) // staff.size or 1
    return staff.public_addresses[(people * per_person + lease % per_person) % len(staff.public_addresses)]


def address(diary: Diary, day: int, people: np.ndarray | int) -> np.ndarray:
    return np.where(diary.remote[day, people], home_address(diary, day, people), diary.staff.desk_address[people])


class Workday:
    """Draws one local day. Below, `who` has one person's index per event."""

    def __init__(self, diary: Diary, things: Catalogue, day: int, journal: Journal, rng: np.random.Generator) -> None:
        self.diary, self.things, self.day, self.journal, self.rng = diary, things, day, journal, rng
        self.staff = staff = diary.staff
        everyone = np.arange(staff.size)
        self.present = everyone[diary.works[day]]
        self.role, self.effort, self.host = diary.role[day], diary.effort[day], diary.workstation[day]
        self.address = address(diary, day, everyone)
        lateness = rng.standard_t(4, staff.size) * staff.irregularity
        self.begin = diary.midnight(day, everyone) + (staff.start_hour + lateness.clip(-4, 4)) * HOUR
        self.length = staff.shift_hours * self.effort.clip(0.1, 2.5) ** 0.3 * HOUR
        self.rates = np.array([role.rates for role in world.ROLES])[self.role] * staff.appetite

    def draw(self) -> None:
        for part in (self._logons, self._programs, self._browsing, self._files, self._mail, self._access, self._noise):
            part()

    def _logons(self) -> None:
        rng, who = self.rng, self.present
        self._connect(self.begin[who], who, "logon", dest=self.host[who])
        self.journal.add(self.begin[who] + self.length[who], who, "logoff", dest=self.host[who])
        clumsy = self._people(0.25 * self.staff.irregularity, clumps=0.15)
        early = self.begin[clumsy] - rng.uniform(3, 60, len(clumsy))
        self._connect(early, clumsy, "logon", dest=self.host[clumsy], action="failure")
        who = self._people(1.2 * self.effort)
        room = self.things.meeting_rooms[4 * self.diary.city[self.day, who] + rng.integers(4, size=len(who))]
        colleague = self.host[(who + rng.integers(1, 4, len(who))) % self.staff.size]
        chance = np.where(self.diary.remote[self.day, who] | self.staff.is_service[who], 1, rng.random(len(who)))
        dest = np.select([chance < 0.004, chance < 0.04], [colleague, room], self.host[who])
        self._connect(self._times(who), who, "logon", dest=dest)

    def _programs(self) -> None:
        things, who = self.things, self._habit("process")
        process = self._choose(who, things.common_programs, things.role_programs, things.rare_programs, 0.02)
        self.journal.add(self._times(who), who, "process", dest=self.host[who], process=process)
        # Every four weeks a new updater reaches everybody, over three days.
        who = self.present[(self.day - self.staff.taste[self.present] % 3) % 28 == 9]
        self.journal.add(self._times(who), who, "process", dest=self.host[who], process=f"update{self.day // 28}.exe")
        who = self._habit("powershell_script", clumps=1)
        self.journal.add(self._times(who), who, "powershell_script", dest=self.host[who])
        who = who[self.rng.random(len(who)) < 0.1]
        self.journal.add(self._times(who), who, "powershell_error", dest=self.host[who])

    def _browsing(self) -> None:
        things, who = self.things, self._habit("web")
        site = self._choose(who, things.common_sites, things.role_sites, things.rare_sites, 0.15)
        self.journal.add(self._times(who), who, "web", url_domain=site, bytes=self._sizes(who, 4e4, 1.5))

    def _files(self) -> None:
        who = self._habit("file", clumps=3)
        kind = self.things.file_types[self._favourite(who, len(self.things.file_types))]
        self.journal.add(self._times(who), who, "file", file_type=kind, bytes=self._sizes(who, 2e5, 1.3))
        who = self._habit("usb", clumps=1)
        self.journal.add(self._times(who), who, "usb", dest=self.host[who], bytes=self._sizes(who, 5e6, 1.5))

    def _mail(self) -> None:
        things, rng = self.things, self.rng
        for activity in ("email_sent", "email_received"):
            who = self._habit(activity)
            files = rng.negative_binomial(0.3, 0.5, len(who))
            size = self._sizes(who, 1e4, 0.7) + files * self._sizes(who, 2e5, 1.2)
            fields = {"attachments": files, "bytes": size, "links": rng.poisson(0.6, len(who))}
            if activity == "email_sent":
                domain = self._choose(who, things.own_domain, things.role_partners, things.rare_partners, 0.08, 0.7)
                fields.update(recipient_domain=domain, recipient_count=rng.zipf(2.6, len(who)).clip(max=200))
            self.journal.add(self._times(who), who, activity, **fields)

    def _access(self) -> None:
        things, rng, who = self.things, self.rng, self._habit("access")
        server = self._choose(who, things.common_servers, things.role_servers, things.servers, 0.004, 0.25)
        command = things.role_commands[self.role[who], self._favourite(who, 10)]
        command[np.isin(server, things.common_servers) | (rng.random(len(who)) < 0.5)] = NO_TEXT
        fields = {"dest": server, "command": command, "sensitivity": things.sensitivity[server]}
        self._connect(self._times(who), who, "access", bytes=self._sizes(who, 3e5, 1.3), **fields)
        who = self._people(1.0 * (self.role == world.ROLE_INDEX["it"]))
        server = things.role_servers[self.role[who], self._favourite(who, 10)]
        self._connect(self._times(who), who, "privilege", dest=server, sensitivity=things.sensitivity[server])

    def _noise(self) -> None:
        human = ~self.staff.is_service
        for activity, rate, clumps in (("malware", 0.002, 0.003), ("firewall", 0.15, 0.1)):
            who = self._people(rate * human, clumps)
            self.journal.add(self._times(who), who, activity, dest=self.host[who])
        who = self._people(0.05 * human)
        self.journal.add(self._times(who), who, "email_received", action="blocked", bytes=self._sizes(who, 2e4, 1))
        who = self._people(0.008 * human)
        self._connect(self._times(who), who, "password_reset")

    def _connect(self, times: np.ndarray, who: np.ndarray, activity: str, **fields: object) -> None:
        self.journal.add(times, who, activity, self.diary.city[self.day, who], src=self.address[who], **fields)

    def _habit(self, activity: str, clumps: float = 12) -> np.ndarray:
        return self._people(self.rates[:, world.HABITS.index(activity)] * self.effort, clumps)

    def _people(self, rates: np.ndarray, clumps: float = 12) -> np.ndarray:
        """Repeats each present person a negative-binomial number of times. Fewer clumps make burstier days."""
        mean = rates[self.present] * self.rng.gamma(clumps, 1 / clumps, len(self.present))
        return np.repeat(self.present, self.rng.poisson(mean))

    def _times(self, who: np.ndarray) -> np.ndarray:
        return self.begin[who] + self.length[who] * self.rng.random(len(who))

    def _sizes(self, who: np.ndarray, median: float, spread: float) -> np.ndarray:
        return np.ceil(median * self.rng.lognormal(0, spread, len(who)))

    def _favourite(self, who: np.ndarray, choices: int) -> np.ndarray:
        """An index below `choices`, mostly near each person's own favourite."""
        return (self.staff.taste[who] + (choices * self.rng.random(len(who)) ** 2.5).astype(int)) % choices

    def _choose(
        self,
        who: np.ndarray,
        common: np.ndarray,
        by_role: np.ndarray,
        rare: np.ndarray,
        rare_share: float,
        common_share: float = 0.5,
    ) -> np.ndarray:
        chance = self.rng.random(len(who))
        chosen = by_role[self.role[who], self._favourite(who, by_role.shape[1])]
        everyday, unusual = chance > 1 - common_share, chance < rare_share
        chosen[everyday] = common[self._favourite(who[everyday], len(common))]
        chosen[unusual] = rare[(len(rare) ** self.rng.random(unusual.sum())).astype(int) - 1]  # Zipf's law
        return chosen
