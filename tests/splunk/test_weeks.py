"""The shipped searches, as written, from set-up to the pager."""

import json
import shutil
import subprocess
from collections import defaultdict
from contextlib import ExitStack
from datetime import date, datetime, timedelta, timezone

import pytest

from tests.notify.doubles import ROUTING_KEY, PagerDutyDouble, SlackDouble
from tests.splunk.company import as_cim, as_rows, as_sshd, as_windows
from tests.splunk.double.conf import APP_ROOT
from tests.splunk.double.scheduler import Scheduler
from tests.splunk.double.splunkd import Splunkd
from ueba.options import DAY, HOUR
from ueba.simulate.company import Company

MINUTE = 60
RELEASE = "209c1b4"
WINDOWS, EVENTS, NOTIFY, RISK = "UEBA - Score windows", "UEBA - Score events", "UEBA - Notify", "UEBA - Risk events"


class Site:
    """A Splunk with a company's events, set up as the guide says, that notifies Slack and PagerDuty."""

    def __init__(self, stack, company, events, training="budget=1", release=None, places=()):
        self.slack, self.pager = stack.enter_context(SlackDouble()), stack.enter_context(PagerDutyDouble())
        self.splunkd = splunkd = stack.enter_context(Splunkd(now=company.train_until, root=release or APP_ROOT))
        self.scheduler = Scheduler(splunkd)
        splunkd.places.update(places)
        splunkd.indexes.add("main", events)
        splunkd.indexes.add("people", [{"_time": 1, **row} for row in as_rows(company.people)])
        splunkd.secrets = {"slack": self.slack.url, "pagerduty": ROUTING_KEY}
        actions = {"action.ueba_slack": "1", "action.ueba_pagerduty": "1"}
        splunkd.configure("savedsearches", NOTIFY, {**actions, "action.ueba_pagerduty.param.url": self.pager.url})
        splunkd.configure("savedsearches", RISK, {"enableSched": "1"})
        for macro in ("ueba_window_training", "ueba_event_training"):
            splunkd.configure("macros", macro, {"definition": training})
        splunkd.search(f"index=people | table {' '.join(company.people.column_names)} | uebasite table=people")
        splunkd.search('| uebasetup sources="index=main"')
        self.steps = self._start_the_release() if release else self.start()

    def start(self):
        return self.splunkd.search("| uebasetup action=start readers=user,power", latest="now")

    def _start_the_release(self):
        """Step by step, since splunkd refuses the way that it switched the schedule on."""
        for name in ("Learn domains", "Backfill", "Train events"):
            self.splunkd.run_saved(f"UEBA - {name}")
        for name in ("Store features", "Train windows", "Train events", "Score windows", "Score events", "Notify"):
            self.splunkd.configure("savedsearches", f"UEBA - {name}", {"enableSched": "1"})

    def run(self, *names, at):
        self.splunkd.now = at
        for name in names:
            self.scheduler.run(name)

    def told(self, user, days=None):
        """How many Slack messages, pages and risk events name the user, and one of the `days` if they are given."""
        risks = [{**row, "_time": iso_day(row["_time"])} for row in self.scheduler.risk]
        return tuple(
            sum(
                (f"by {user}" in text or f"'user': '{user}'" in text) and any(day in text for day in days or [""])
                for text in map(str, messages)
            )
            for messages in (self.slack.received, self.pager.received, risks)
        )

    def news(self, user):
        """What `told` should be: each change of the user's cases once, and the high ones for the pager."""
        alerts = self.splunkd.search(f'`ueba_alert_revisions(live)` user="{user}"')
        every = {(row["ueba_case"], row["ueba_change"]) for row in alerts}
        high = {(row["ueba_case"], row["ueba_change"]) for row in alerts if row["ueba_severity"] == "high"}
        return len(every), len(high), len(every)

    def scored(self, user, time):
        """The window that holds this time."""
        (row,) = self.splunkd.search(
            f'`ueba_scores(live)` | search user="{user}" ueba_level=window | where _time<={time} AND _time>{time - DAY}'
        )
        return row

    def unhealthy(self):
        return {
            row["check"]: row["detail"]
            for row in self.splunkd.search('| uebahealth | where status!="ok"', latest="now")
        }


def iso_day(seconds):
    return datetime.fromtimestamp(float(seconds), timezone.utc).date().isoformat()


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def failed_logons(user, at, indexed):
    logon = {
        "user": user,
        "activity": "logon",
        "action": "failure",
        "src": f"203.0.{user[-1]}.9",
        "dest": f"vpn-{user}",
    }
    return [{**logon, "_time": at + second, "_indextime": indexed} for second in range(40)]


def test_late_events_a_skipped_run_a_fault_and_a_repeat_lose_nothing_and_alert_once(stack):
    company = Company(people=20, days=36, train_days=30, attacks=False)
    today, (prompt, tardy) = company.train_until, company.people["user"].to_pylist()[:2]
    events = [event for event in as_rows(company.events()) if event["activity"] in ("logon", "logoff", "email_sent")]
    events = [event for event in events if event["action"] == "success" or event["user"] not in (prompt, tardy)]
    stamped = today + 9 * HOUR + 55 * MINUTE
    events += failed_logons(prompt, stamped, stamped + 20 * MINUTE) + failed_logons(tardy, stamped, stamped + 2 * DAY)
    site = Site(stack, company, events, training="detectors=profile")
    assert {step["result"] for step in site.steps} == {"Finished.", "Scheduled."}
    assert len(site.splunkd.search("`ueba_scores(live)`")) > 20
    assert not site.splunkd.kv.collections["ueba_checkpoints"], "only the scheduler moves the checkpoint"

    for minutes, is_known in ((5, False), (20, True), (35, True)):
        site.run(EVENTS, WINDOWS, NOTIFY, RISK, at=today + 10 * HOUR + minutes * MINUTE)
        assert site.told(prompt) == site.news(prompt) and all(site.told(prompt)) == is_known
    site.scheduler.run(WINDOWS, due=today + 9 * HOUR)
    assert site.scored(prompt, stamped)["num_f_logins"] == "40"

    site.splunkd.kv.down = True
    site.run(WINDOWS, at=today + DAY + 5 * HOUR)
    assert len(site.scheduler.failures) == 1 and "KV store" in str(site.splunkd.messages)
    site.splunkd.kv.down = False

    site.run(
        "UEBA - Store features", "UEBA - Train windows", WINDOWS, EVENTS, NOTIFY, RISK, at=today + 3 * DAY + 5 * HOUR
    )
    assert len(site.scheduler.failures) == 1
    for user in (prompt, tardy):
        row = site.scored(user, stamped)
        assert (row["num_f_logins"], row["ueba_model"], site.told(user)) == ("40", "windows:2", site.news(user))
        assert len({page["dedup_key"] for page in site.pager.received if f"by {user}" in str(page)}) == 1
    assert site.unhealthy() == {}


def test_an_attack_that_grows_across_midnight_is_one_case(stack):
    company = Company(people=20, days=32, train_days=30, attacks=False)
    user, midnight = company.people["user"][0].as_py(), company.train_until + DAY
    events = [event for event in as_rows(company.events()) if event["activity"] in ("logon", "logoff")]
    events = [event for event in events if event["action"] == "success" or event["user"] != user]
    events += failed_logons(user, midnight - 2 * HOUR, midnight - 2 * HOUR)[:4]
    events += failed_logons(user, midnight + MINUTE, midnight + 2 * MINUTE)
    site = Site(stack, company, events, training="detectors=profile")

    site.run(EVENTS, WINDOWS, NOTIFY, at=midnight - HOUR)
    assert site.told(user)[:2] == site.news(user)[:2] and site.told(user)[0]
    site.run(EVENTS, WINDOWS, NOTIFY, at=midnight + HOUR)
    alerts = site.splunkd.search(f'`ueba_alerts(live)` | search user="{user}"')
    assert len({row["ueba_case"] for row in alerts}) == len(site.pager.incidents) == 1
    assert site.told(user)[:2] == site.news(user)[:2]


@pytest.fixture
def release(tmp_path):
    """The app as it was first released."""
    archive = tmp_path / "release.tar"
    if subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=APP_ROOT).returncode:
        pytest.skip("needs the repository's history")
    shutil.unpack_archive(archive, folder := tmp_path / "ueba")
    (folder / "app").rename(folder / "lib")
    (folder / "models").rename(folder / "lib/ueba/recipes")
    return folder


def as_add_ons_give(events):
    """Logons from Windows and sshd, programs from Windows, and the web through CIM. The rest stay canonical."""
    by_activity = defaultdict(list)
    for event in events:
        by_activity[event["activity"]].append(event)
    logons, programs, visits = (by_activity.pop(activity) for activity in ("logon", "process", "web"))
    rest = [event for own in by_activity.values() for event in own]
    return [*as_windows(logons[::2] + programs), *as_sshd(logons[1::2]), *as_cim(visits), *rest]


@pytest.mark.slow
def test_three_weeks(stack, release):
    """The release runs for three days. Later come an indexer's outage, a stop of two days and a late weekend."""
    attacks = ["usb_theft", "mail_theft", "malware", "lateral_movement", "stolen_account", "brute_force"]
    attacks.append("impossible_travel")
    company = Company(people=60, days=61, train_days=40, attacks=attacks, lookalikes=False)
    start, users = company.train_until, company.people["user"].to_pylist()
    assert len(set(company.people["tz"].to_pylist())) >= 3
    friday = next(day for day in range(int(start) + 4 * DAY, 2**31, DAY) if day // DAY % 7 == 1)
    delays = [0] * 17 + [20 * MINUTE, 7 * HOUR, 40 * HOUR]

    def indexed(place, event):
        time = float(event["_time"])
        is_offline = friday <= time < friday + 3 * DAY and event.get("user") in users[::3]
        return friday + 3 * DAY + 15 * HOUR if is_offline else time + delays[place % 20]

    canonical = as_rows(company.events())
    places = {each["src"]: {"lat": each["lat"], "lon": each["lon"]} for each in canonical if "lat" in each}
    events = as_add_ons_give(canonical)
    arriving = [{**event, "_indextime": indexed(place, event)} for place, event in enumerate(events)]
    # The faintest of these attacks, a small theft by mail, stays under 0.70 even so.
    site = Site(stack, company, arriving, training="budget=4", release=release, places=places)
    splunkd, scheduler = site.splunkd, site.scheduler

    def skips(name, time):
        """Most runs of the frequent searches, which keeps this test to minutes, and every run for two days."""
        minute = time % (8 * HOUR) // MINUTE
        is_thinned = name in (WINDOWS, EVENTS, NOTIFY, RISK) and not 305 <= minute < 310
        return is_thinned or start + 14 * DAY < time < start + 16 * DAY

    scheduler.run_until(start + 3 * DAY, skips)
    assert scheduler.failures == [] and splunkd.kv.collections["ueba_checkpoints"]
    splunkd.upgrade(APP_ROOT)
    scheduler.run_until(start + 4 * DAY, skips)  # It goes on unaided, until an admin takes the step of upgrading.
    site.start()
    site.slack.fail_next(503, times=3)
    scheduler.run_until(start + 12 * DAY, skips)
    assert scheduler.failures == []

    splunkd.failing_indexer = True
    scheduler.run_until(start + 12 * DAY + 16 * HOUR, skips)
    assert {WINDOWS, EVENTS} <= {name for name, _ in scheduler.failures}
    splunkd.failing_indexer, scheduler.failures = False, []
    for name in (WINDOWS, EVENTS, NOTIFY):
        scheduler.run(name, due=start + 11 * DAY + 5 * HOUR)
    scheduler.run_until(start + 24 * DAY + 12 * HOUR, skips)
    assert scheduler.failures == []
    assert {row["version"] for row in splunkd.search("| uebamodels | where current=1")} == {"5"}

    # From the upgrade on, every scored row and every row for training is what one search of all the events gives.
    since = f"where _time>={start + 3 * DAY}"
    whole = splunkd.search(f"`ueba_events` | uebafeatures | {since}")
    for macro, days in (("ueba_score_revisions(live)", 24), ("ueba_features", 15)):
        found = splunkd.search(f"`{macro}` ueba_level=window | {since} | sort 0 ueba_written")
        stored = {(row["user"], row["_time"]): json.loads(row["_raw"]) for row in found}
        for row in (row for row in whole if float(row["_time"]) < start + days * DAY):
            kept = {**stored[row["user"], row["_time"]], "_time": row["_time"]}
            assert {name: kept.get(name, "0") for name in row} == row

    attack_days = defaultdict(set)
    for label in company.labels.to_pylist():
        # East of UTC, a day's window starts on the date before.
        attack_days[label["user"]] |= {label["day"], str(date.fromisoformat(label["day"]) - timedelta(1))}
    assert len(attack_days) == len(attacks)
    high = site.splunkd.search("`ueba_alert_revisions(live)` ueba_severity=high")
    paged = {row["user"] for row in high if iso_day(row["_time"]) in attack_days.get(row["user"], ())}
    assert len(paged) >= 3
    for user, days in attack_days.items():
        slack, pages, risks = site.told(user, days)
        assert slack == risks <= 4 and bool(pages) == (user in paged), user
    assert sum(site.told(user, days)[0] > 0 for user, days in attack_days.items()) >= len(attacks) - 1
