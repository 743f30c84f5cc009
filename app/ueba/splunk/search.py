"""The search that a command runs in: who started it, what they may do, and where models are kept."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ueba.errors import OptionError, UebaError
from ueba.notes import Notes
from ueba.splunk.rest import Rest
from ueba.store.base import Records, Store
from ueba.store.kv import KVBackend
from ueba.store.locations import default_store

if TYPE_CHECKING:
    from ueba.alerts.verdicts import Feedback

DEMO_MODEL = "demo"


class AccessError(UebaError):
    """The caller lacks a capability."""


@dataclass(frozen=True)
class Capability:
    name: str
    role: str


MANAGE = Capability("edit_ueba_models", "ueba_admin")
JUDGE = Capability("edit_ueba_feedback", "ueba_analyst")
REVEAL = Capability("reveal_ueba_names", "ueba_investigator")
PROTECT = Capability("edit_ueba_privacy", "admin")  # Erasure rewrites the outbox, which only admins may.
CAPABILITIES = (MANAGE, JUDGE, REVEAL, PROTECT)


class DemoStore(Store):
    def records(self, collection: str) -> Records:
        return super().records("demo").part(collection)


@dataclass
class Search:
    sid: str
    text: str
    username: str
    uri: str
    session_key: str = field(repr=False)
    latest_time: float = 0
    page_rows: int = 50_000
    is_preview: bool = False
    notes: Notes = field(default_factory=Notes)

    @classmethod
    def from_searchinfo(cls, info: Any, is_preview: bool, notes: Notes) -> Search:
        if info.sid.startswith("rt_"):
            raise OptionError("A real-time search never ends, so it would give nothing; choose a time range.")
        key, rows = getattr(info, "session_key", ""), getattr(info, "maxresultrows", None) or cls.page_rows
        return cls(
            info.sid, info.search, info.username, info.splunkd_uri, key, info.latest_time, rows, is_preview, notes
        )

    @property
    def now(self) -> float:
        """When a saved search was due, which its id says; `latest=` in its text may move the end of its range."""
        due = re.search(r"__.*_at_(\d+)", self.sid)
        return int(due[1]) if due else self.latest_time or time.time()

    @property
    def is_scheduled(self) -> bool:
        return self.sid.startswith("scheduler_")

    @property
    def is_demo(self) -> bool:
        return bool(re.search(r"\|\s*uebademo\b", self.text, re.IGNORECASE))

    @property
    def has_splunkd(self) -> bool:
        """False when a script plays splunkd's part, as with UEBA_HOME outside a Splunk installation."""
        return not os.environ.get("UEBA_HOME") or "SPLUNK_DB" in os.environ

    @cached_property
    def rest(self) -> Rest:
        return Rest(self.uri, self.session_key)

    @cached_property
    def store(self) -> Store:
        return default_store() if os.environ.get("UEBA_HOME") else Store(KVBackend(self.rest.service))

    def store_for(self, model: str) -> Store:
        """The store as a model sees it. The demo has feedback of its own, since its names may be real people's."""
        return DemoStore(self.store.backend) if is_demo_model(model) else self.store

    def feedback(self, model: str) -> Feedback:
        from ueba.alerts.verdicts import Feedback

        return Feedback(self.store_for(model))

    @cached_property
    def _context(self) -> dict[str, Any]:
        if not self.has_splunkd:
            return {"username": self.username, "capabilities": [each.name for each in CAPABILITIES]}
        return self.rest.content("authentication", "current-context")

    @property
    def caller(self) -> str:
        """Whose session this is, by splunkd's own account."""
        return self._context["username"]

    def may(self, capability: Capability) -> bool:
        return capability.name in self._context["capabilities"]

    def require(self, capability: Capability, deed: str) -> None:
        """Call before any write. The KV store's own permissions stand behind this check."""
        if self.is_preview:
            raise AccessError(f"A preview may not {deed}; set run_in_preview back to false in commands.conf.")
        if not self.may(capability):
            raise AccessError(
                f"{self.caller} lacks the capability {capability.name} to {deed}; "
                f"ask an admin for the role {capability.role}."
            )

    def keep_demo_apart(self, model: str) -> None:
        if self.is_demo and not is_demo_model(model):
            raise OptionError(
                f"Simulated events must not change the model {model}; name it {DEMO_MODEL} or {DEMO_MODEL}_something."
            )


def is_demo_model(model: str) -> bool:
    return bool(re.match(rf"{DEMO_MODEL}(?![A-Za-z])", model))
