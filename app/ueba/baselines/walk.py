"""Takes prepared rows through history, a few hundred users at a time, so that memory does not follow the company."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.alerts.feedback_rules import Guidance
from ueba.arrays.runs import Runs
from ueba.baselines.batch import TIME, USER
from ueba.baselines.crowd import Panel
from ueba.baselines.observer import Observer, Step
from ueba.baselines.state import History, State

if TYPE_CHECKING:
    from ueba.detectors.base import Detector

_BATCH_CELLS = 1_200_000  # rows times measures
_ROWS_IN_STATE = 30  # what loading a user costs, in rows


class Part(NamedTuple):
    """A step, and the `places` of its fresh rows in the whole table."""

    step: Step
    places: np.ndarray


@dataclass
class Stage:
    """Some users' rows: those on time, then those that are late. `history` has taken them in if the state is kept."""

    users: np.ndarray
    steps: list[Part]
    history: History


def slices(table: pa.Table, measures: int, together: int = 0) -> Iterator[slice]:
    """Cuts sorted rows between users, but never within the first `together` rows."""
    users = Runs.of(table[USER].to_numpy())
    cost = (users.starts + _ROWS_IN_STATE * np.arange(len(users.starts))) * measures
    cuts = users.starts[Runs.of(cost // _BATCH_CELLS).starts]
    bounds = sorted({0, together, *cuts[cuts > together].tolist(), len(table)})
    return map(slice, bounds, bounds[1:]) if len(table) else iter(())


def walk(
    observer: Observer,
    detectors: Sequence[Detector],
    state: State,
    table: pa.Table,
    guidance: Guidance,
    timed: bool = True,
) -> Iterator[Stage]:
    """Changes `state.shared`. The rest changes only if the caller passes a stage's history to `state.update`."""
    table, state.shared["measurer"] = observer.measurer.share(table, state.shared.get("measurer", {}))
    panel = Panel(state, table, len(observer.scales.measures)) if observer.measurer.level == "window" else None
    late_panel = copy(panel)  # Its crowds are not recorded.

    def stage_of(rows: slice) -> Stage:
        sent = table[rows]
        users = np.unique(sent[USER].to_numpy())
        history = state.load(panel.with_members(users) if panel else users)
        stage = Stage(users, [], history)
        late = (sent[TIME].to_numpy() < history.closed(sent[USER].to_numpy())) | (not timed)
        for is_late in np.unique(late).tolist():
            chosen = late == is_late
            part = sent if chosen.all() else sent.filter(chosen)
            batch, fresh = observer.open(history, part, guidance, learning=not is_late)
            own = history.only(batch.people["user"]) if is_late else history
            step = observer.observe(batch, fresh, own, guidance, late_panel if is_late else panel)
            for detector in detectors:
                detector.follow(step)
            stage.steps.append(Part(step, rows.start + np.flatnonzero(chosen)))
            if state.kept and not is_late:
                stage.history = observer.next_history(step, history, guidance)
        return stage

    yield from map(stage_of, slices(table, len(observer.scales.measures), panel.rows if panel else 0))
    if panel:
        panel.record()
