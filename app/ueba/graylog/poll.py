"""One look at Graylog: read what is new, score it, deliver the findings, and only then commit."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.compute as pc

from ueba.console.sources import Row
from ueba.engine import Engine
from ueba.errors import ConflictError, ModelError
from ueba.features.builder import FeatureBuilder
from ueba.graylog.cursor import Cursor
from ueba.graylog.findings import Dispatcher
from ueba.graylog.search import iso
from ueba.graylog.source import Source
from ueba.graylog.state import State
from ueba.graylog.windows import OpenWindows
from ueba.options import DAY, HOUR

PAGES_PER_BATCH = 10
POLLS_PER_RECOUNT = 1000


@dataclass
class Batch:
    """What one commit covered. `position` is in epoch milliseconds."""

    raw: list[pa.Table] = field(default_factory=list)
    messages: int = 0
    late: int = 0
    rows: int = 0
    findings: int = 0
    position: int = 0


class Poll:
    """Starts from the saved checkpoint and keeps nothing else, so a poll that fails leaves no trace."""

    def __init__(self, settings: SimpleNamespace, engine: Engine, source: Source, dispatcher: Dispatcher) -> None:
        self._settings, self._engine, self._source, self._dispatcher = settings, engine, source, dispatcher
        self.model = engine.model(settings.model)
        report = self.model.report
        self._level, self._span = report["level"], report["span"] or 0
        if self._level not in ("window", "event"):
            raise ModelError(f"The model {settings.model} scores tables, not events; train one on feature rows.")
        self._state = State(engine.store.checkpoint(settings.model, settings.checkpoint), source.site.privacy)
        start = report["last_time"] + (self._span or 0.001) if settings.since is None else settings.since
        if self._span:
            start = source.site.earliest_start(start, self._span)
        if self._state.facts.get("rows") != [self._level, self._span]:
            self._state.clear()
            self._state.facts.update(rows=[self._level, self._span], sent={}, begins=start)
        self._messages = source.messages()
        self._cursor = Cursor(self._state, self._messages, round(start * 1000), round(settings.late * 1000))
        self._windows = OpenWindows(self._state, self._span, source.site) if self._span else None

    def batches(self, number: int, until: int) -> Iterator[Batch]:
        """Yields after each commit. The caller may stop there."""
        if number % POLLS_PER_RECOUNT == 0:
            self._engine.notes.count("Messages older than the setting late, left to training", self._cursor.too_late())
        late = ((events, True) for events in self._cursor.late(number))
        onward = ((events, False) for events in self._cursor.onward(until))
        batch = Batch()
        for events, is_late in itertools.chain(late, onward):
            batch.raw.append(events)
            batch.messages += len(events)
            batch.late += len(events) * is_late
            must_wait = self._source.graylog.heap.used >= 1
            if must_wait or batch.messages >= PAGES_PER_BATCH * self._messages.page_size:
                # A backlog's windows wait until they are whole, so that no result depends on where a batch ends.
                yield self._finish(batch, ended_by=self._cursor.reached / 1000)
                batch = Batch()
        yield self._finish(batch, ended_by=math.inf)

    def _finish(self, batch: Batch, ended_by: float) -> Batch:
        rows = self._feature_rows(batch.raw, ended_by)
        scored = self._engine.score(rows, self._settings.model, self._settings.checkpoint)
        self._require_sole_writer()
        findings = self._findings(scored.rows)
        self._dispatcher.send(findings)
        self._dispatcher.keep_members(scored.rows)
        self._forget(ended_by)
        self._state.committed(scored.commit(self._state.changes()))
        return Batch([], batch.messages, batch.late, len(rows), len(findings), self._cursor.position)

    def _require_sole_writer(self) -> None:
        """The engine reads the checkpoint afresh, and would commit our cursor over another process's."""
        name, checkpoint = self._settings.model, self._settings.checkpoint
        current = self._engine.store.checkpoint(name, checkpoint)
        if (current and current.id) != (self._state.saved and self._state.saved.id):
            raise ConflictError(f"Another process moved the checkpoint {checkpoint} of {name}; run one service for it.")

    def _feature_rows(self, raw: list[pa.Table], ended_by: float) -> pa.Table:
        events = self._source.canonical(raw, self._engine.notes)
        parts = [events] if events else []
        if self._windows:
            for part in parts:
                self._windows.add(part)
            parts = self._windows.take(ended_by)
        if not parts:
            return pa.table({})
        builder = FeatureBuilder(self._source.site, self._engine.notes, self._level, self._span or DAY)
        for part in parts:
            builder.add_canonical(part)
        return builder.finish()

    def _findings(self, scored: pa.Table) -> list[Row]:
        """The explained alerts. A window that fills further is sent again only if its case has got worse."""
        sent = self._state.facts["sent"]
        alerts = scored.filter(pc.equal(scored["ueba_alert"], 1))
        if not len(alerts):
            return []
        findings = []
        for row in self._engine.explain(alerts, self._settings.model).to_pylist():
            news, known = f"{row['ueba_case']} {row['ueba_change']}", sent.get(row["ueba_id"], {})
            # Format 1 had no cases, and kept the severity that it had sent.
            if news != known.get("news") and known.get("severity") not in ("high", row["ueba_severity"]):
                sent[row["ueba_id"]] = {"news": news, "time": row["_time"]}
                findings.append(row)
        fields = self._messages.fields.feeding(self._source.site, ["user"]) if findings else []
        return [{**row, "ueba_search": _search(row, self._span, fields)} for row in findings]

    def _forget(self, ended_by: float) -> None:
        self._cursor.forget()
        before = min(self._cursor.horizon / 1000, ended_by)
        if self._windows:
            self._windows.forget(before)
        sent = self._state.facts["sent"]
        self._state.facts["sent"] = {key: each for key, each in sent.items() if each["time"] + self._span >= before}


def _search(row: Row, span: int, user_fields: list[str]) -> str:
    """The events behind a row, in Graylog's language. The bare name finds other spellings in a message's text."""
    time = row["_time"]
    ends = (time, time + span) if span else (time - HOUR, time + 1)
    start, end = (iso(round(each * 1000)).replace("T", " ").rstrip("Z") for each in ends)
    name = json.dumps(row["user"], ensure_ascii=False)
    terms = " OR ".join([name, *(f"{field}:{name}" for field in user_fields[:20])])
    return f'timestamp:["{start}" TO "{end}"}} AND ({terms}) AND NOT _exists_:ueba_score'
