"""The page that explains a finding and takes a verdict on it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from ueba.alerts.verdicts import Feedback
from ueba.errors import InputError
from ueba.graylog.analysts import Session
from ueba.graylog.findings import KEEP_DAYS, Row, kept_findings, kept_members
from ueba.graylog.monitoring import log
from ueba.graylog.search import iso
from ueba.options import DAY, HOUR
from ueba.signals.sentences import number
from ueba.store.base import Store

if TYPE_CHECKING:
    from jinja2 import Template

CHOICES = {
    "true_positive": ("A real incident", "This day is kept out of the user's baseline."),
    "fp_behaviour_change": ("A change of behaviour", "This much counts as usual from now on. Far more still alerts."),
    "fp_known_exception": ("A known exception", "These values, at about this size, raise no alert for 30 days."),
    "benign": ("Harmless, this once", "The case is closed, and nothing is learned or muted."),
}
UNKNOWN = f"There is no such finding here; they are kept for {KEEP_DAYS} days, so look for it in Graylog."


class Page:
    def __init__(self, settings: SimpleNamespace, store: Store) -> None:
        self.is_secure = (settings.page_url or "").startswith("https:")
        self._graylog_url, self._findings, self._feedback = settings.url, kept_findings(store), Feedback(store)
        self._members = kept_members(store)

    def sign_in(self, problem: str | None = None) -> str:
        return self._render(signing_in=True, problem=problem)

    def problem(self, sentence: str) -> str:
        return self._render(problem=sentence)

    def finding(self, identity: str, session: Session) -> tuple[int, str]:
        kept = self._findings.get(identity)
        if not kept:
            return 404, self.problem(UNKNOWN)
        row = kept["row"]
        parallel = (row.get(f"ueba_{name}") or [] for name in ("feature", "observed", "expected", "peers", "share"))
        verdict = self._feedback.standing_on(row)
        members = (self._members.get(row.get("ueba_case") or "") or {}).get("scores", {})
        facts = {"contributors": list(zip(*parallel)), "events_url": self._events_url(row), "verdict": verdict}
        return 200, self._render(row=row, session=session, choices=CHOICES, members=members, **facts)

    def act(self, identity: str, session: Session, form: Mapping[str, str]) -> None:
        kept, action = self._findings.get(identity), form.get("action", "")
        if not kept:
            raise InputError(UNKNOWN)
        if action == "undo":
            self._feedback.undo((self._feedback.standing_on(kept["row"]) or {"id": identity})["id"], session.user)
        else:
            self._feedback.give(kept["row"], action, session.user, form.get("notes", "").strip())
        log("info", "Verdict.", finding=identity, verdict=action, who=session.user)

    def _events_url(self, row: Row) -> str:
        start, end = (iso(round((row["_time"] + offset) * 1000)) for offset in (-HOUR, DAY))
        search = {"q": row["ueba_search"], "rangetype": "absolute", "from": start, "to": end}
        return f"{self._graylog_url}/search?{urlencode(search)}"

    def _render(self, **facts: Any) -> str:
        return self._template.render(facts)

    @cached_property
    def _template(self) -> Template:
        import jinja2

        environment = jinja2.Environment(loader=jinja2.PackageLoader("ueba.graylog", "."), autoescape=True)
        environment.filters["number"] = number
        environment.filters["moment"] = lambda seconds: iso(round(seconds * 1000))[:16].replace("T", " ") + " UTC"
        return environment.get_template("page.html")
