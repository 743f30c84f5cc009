"""A stand-in for splunkd on loopback, which runs the app as shipped.

with Splunkd() as splunkd:
    splunkd.indexes.add("main", events)
    rows = splunkd.search("`ueba_events` | uebafeatures", user="ana")
"""

import itertools
import math
import os
import re
import time
from collections import Counter
from functools import cache
from urllib.parse import quote

from tests.splunk.double.conf import APP_ROOT, read_conf, shipped
from tests.splunk.double.indexes import Indexes, stash_event
from tests.splunk.double.process import run_command
from tests.splunk.double.rest import respond
from tests.splunk.double.spl import Job
from tests.splunk.double.syntax import QUOTED, unquote, wildcard, words
from tests.splunk.double.terms import resolve_time
from tests.store.kv_double import KVDouble
from tests.store.loopback import LoopbackServer

SYSTEM_USER = "splunk-system-user"
USERS = {
    "admin": "admin",
    SYSTEM_USER: "admin",
    "max": "ueba_admin",
    "ivy": "ueba_investigator",
    "ana": "ueba_analyst",
    "uma": "user",
}
STOCK_ROLES = {
    "role_user": {"srchIndexesAllowed": "*", "srchJobsQuota": "3"},
    "role_power": {"importRoles": "user", "srchIndexesAllowed": "*", "srchJobsQuota": "10"},
    "role_admin": {"importRoles": "power;user", "admin_all_objects": "enabled", "srchIndexesAllowed": "*;_*"},
    "role_splunk-system-role": {"importRoles": "admin"},
    "role_can_delete": {"delete_by_keyword": "enabled"},
}


@cache
def _shipped(name, root):
    own, stock = shipped(name, root), STOCK_ROLES if name == "authorize" else {}
    return {key: {**stock.get(key, {}), **own.get(key, {})} for key in {**stock, **own}}


_meta = cache(lambda root: read_conf(root / "metadata" / "default.meta"))


class Splunkd(LoopbackServer):
    """`now` is its clock, which a test moves. `local` holds what was changed over REST, and survives an upgrade.

    `utc_offset` is the searchers' time zone, which is not UTC so that a search that depends on it goes wrong.
    """

    def __init__(self, now=None, root=APP_ROOT, utc_offset=-5 * 3600):
        super().__init__()
        self.now, self.root, self.utc_offset = now or int(time.time()), root, utc_offset
        self.indexes = Indexes(["main", *shipped("indexes", root)])
        self.kv = KVDouble(shipped("collections", root))
        self.local, self.secrets, self.jobs = {}, {}, {}
        self.places = {}  # what iplocation adds, by address
        self.is_busy = False  # refuses to dispatch a saved search
        self.running = Counter()  # each user's other jobs, which count towards their quota
        self.failing_indexer = False  # stops in mid-search, with half of the events
        self.indexer_is_down = False  # is left out of searches, with half of the events
        self.indexers_lack = set()  # indexes that only the search head has
        self.subsearches_time_out = False
        self.reads = Counter()  # how often each event was found, by its id()
        self.messages = []  # of the last search
        self._serial = itertools.count(1)

    def conf(self, name):
        local = self.local.get(name, {})
        return {key: {**settings, **local.get(key, {})} for key, settings in _shipped(name, self.root).items()}

    def configure(self, name, stanza, settings):
        assert stanza in self.conf(name), f"no [{stanza}] in {name}.conf"
        local, default = self.local.setdefault(name, {}).setdefault(stanza, {}), _shipped(name, self.root)[stanza]
        local.update({key: value for key, value in settings.items() if key in local or value != default.get(key)})

    def upgrade(self, root):
        """A new package replaces the app's folder. Only local/, the indexes and the KV store stay."""
        self.root = root
        self.kv.collections = {name: {} for name in shipped("collections", root)} | self.kv.collections

    def search(self, spl, earliest=0, latest=None, user="admin", *, now=None, sid=None, partial=True):
        """Times are epoch seconds or modifiers such as -7d. `now` is when a scheduled search was due."""
        now = now or self.now
        earliest, latest = (resolve_time(str(each), now, self.utc_offset) for each in (earliest, latest or 0))
        job = Job(self, sid or self.new_sid(), user, now, earliest, latest or math.inf, partial)
        try:
            return job.run(spl)
        finally:
            self.messages = job.messages

    def run_saved(self, name, user=SYSTEM_USER, *, scheduled=False, now=None):
        saved = self.conf("savedsearches")[name]
        sid = f"{'scheduler' if scheduled else user}__nobody__ueba__RMD5_at_{now or self.now:.0f}_{next(self._serial)}"
        times = saved["dispatch.earliest_time"], saved["dispatch.latest_time"]
        partial = saved.get("dispatch.allow_partial_results", "true") == "true"
        runner = user if saved.get("dispatchAs") == "user" else SYSTEM_USER
        return self.search(saved["search"], *times, runner, now=now, sid=sid, partial=partial)

    def new_sid(self):
        return f"{self.now:.0f}.{next(self._serial)}"

    def environment(self):
        """With no UEBA_HOME, so that the commands use the KV store."""
        return {name: value for name, value in os.environ.items() if name != "UEBA_HOME"}

    def run_command(self, job, name, arguments, rows):
        searchinfo = {
            **dict.fromkeys(("owner", "username"), job.user),
            "sid": job.sid,
            "session_key": session_key(job.user),
            "splunkd_uri": self.address,
            "search": quote(job.text),
            "earliest_time": str(job.earliest),
            "latest_time": "0" if job.latest == math.inf else str(job.latest),
        }
        args = [unquote(word) for word in re.findall(rf'(?:{QUOTED}|[^\s"])+', arguments, re.DOTALL)]
        script = self.conf("commands")[name]["filename"].removesuffix(".py")
        result = run_command(script, args, rows, searchinfo=searchinfo, root=self.root, env=self.environment())
        job.messages += result.messages
        return result.rows

    def collect(self, index, source, raws):
        """As in Splunk, events for an index that does not exist are dropped, and the search goes on."""
        extracts = any(
            wildcard(stanza).fullmatch(f"source::{source}") and settings.get("KV_MODE") == "json"
            for stanza, settings in self.conf("props").items()
        )
        if index in self.indexes.events.keys() - self.indexers_lack:
            self.indexes.add(index, [stash_event(raw, source, extracts) for raw in raws], self.now)

    def roles(self, user):
        return self.inherited(USERS[user])

    def inherited(self, role):
        roles = [role]
        for role in roles:
            roles += filter(None, self.conf("authorize").get(f"role_{role}", {}).get("importRoles", "").split(";"))
        return set(roles)

    def listed(self, roles, setting):
        """The values that any of the roles gives a setting."""
        stanzas = self.conf("authorize")
        return [value for role in roles for value in stanzas[f"role_{role}"].get(setting, "").split(";") if value]

    def may_search(self, user, index):
        allowed, barred = (self.listed(self.roles(user), f"srchIndexes{each}") for each in ("Allowed", "Disallowed"))
        return any(wildcard(each).fullmatch(index) for each in allowed) and index not in barred

    def capabilities(self, user):
        return self.capabilities_of(self.roles(user))

    def capabilities_of(self, roles):
        stanzas = [self.conf("authorize")[f"role_{role}"] for role in roles]
        return sorted({name for settings in stanzas for name, value in settings.items() if value == "enabled"})

    def allows(self, user, verb, kind, name):
        """By the most specific stanza of default.meta."""
        meta = _meta(self.root)
        access = next(
            meta[key]["access"] for key in (f"{kind}/{quote(name)}", kind, "") if "access" in meta.get(key, {})
        )
        return bool({"*", *self.roles(user)} & set(words(re.search(rf"{verb} : \[(.*?)\]", access)[1])))

    def answer(self, method, target, headers, body):
        user = next((user for user in USERS if headers["Authorization"] == f"Splunk {session_key(user)}"), None)
        return *(respond(self, user, method, target, body) if user else (401, b"")), {}


def session_key(user):
    return f"session-of-{user}"
