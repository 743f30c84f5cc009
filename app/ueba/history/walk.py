"""Takes prepared rows through history, a few hundred users at a time, so that memory does not follow the company."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ueba.frames import Runs, lookup, take
from ueba.guidance import Guidance
from ueba.history.batch import TIME, USER
from ueba.history.crowd import KEPT_WINDOWS
from ueba.history.observer import Observer, Step
from ueba.history.state import History, State, shard_of

if TYPE_CHECKING:
    from ueba.detectors.base import Detector

PANEL_SHARDS = 6  # a shard is a random sample, so a few speak for the company
_BATCH_CELLS = 1_200_000  # rows times measures
_ROWS_IN_STATE = 30  # what loading a user costs, in rows
_NEW = {"until": np.array([-np.inf])}


@dataclass
class Stage:
    """Some users' rows. Each step comes with its fresh rows' places in the whole table, and whether they were late."""

    users: np.ndarray
    steps: list[tuple[Step, np.ndarray, bool]]
    history: History


def slices(table: pa.Table, measures: int, together: int = 0) -> Iterator[slice]:
    """Cuts sorted rows between users, but never within the first `together` rows."""
    users = Runs.of(table[USER].to_numpy())
    cost = (users.starts + _ROWS_IN_STATE * np.arange(len(users.starts))) * measures
    cuts = users.starts[Runs.of(cost // _BATCH_CELLS).starts]
    bounds = [0, *cuts[cuts >= max(together, 1)].tolist(), len(table)]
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
    user, time = table[USER].to_numpy(), table[TIME].to_numpy()
    panel_shards = PANEL_SHARDS if observer.measurer.level == "window" else 0

    def in_panel(users: np.ndarray) -> int:
        return int(np.count_nonzero(shard_of(users, state.bits) < panel_shards))

    panel_rows, looked_at = in_panel(user), dict(state.shared)
    for rows in slices(table, len(observer.scales.measures), panel_rows):
        users = needed = np.unique(user[rows])
        sent_by_panel = slice(0, 0 if rows.start else panel_rows)
        # A window that the panel has rows in already is judged anew on all of them.
        if panel_rows and not rows.start and time[sent_by_panel].min() <= state.shared.get("panel", _NEW)["until"][0]:
            needed = np.union1d(users, state.users_in(panel_shards))
        history = state.load(needed)
        order = np.argsort(history.people["user"])
        closed = lookup(history.people["user"][order], history.people["closed"][order], user[rows], -np.inf)
        late, stage = (time[rows] < closed) | (not timed), Stage(users, [], history)
        for is_late in np.unique(late).tolist():
            chosen = late == is_late
            sent = table[rows] if chosen.all() else table[rows].filter(chosen)
            batch, fresh = observer.open(history, sent, guidance, learning=not is_late)
            own, shared = (history.only(batch.people["user"]), looked_at) if is_late else (history, state.shared)
            windows = np.unique(time[sent_by_panel][chosen[sent_by_panel]])
            step = observer.observe(batch, fresh, own, guidance, shared, in_panel(batch.user), windows)
            for detector in detectors:
                detector.follow(step)
            stage.steps.append((step, rows.start + np.flatnonzero(chosen), is_late))
            stage.history = stage.history if is_late else step.history
        yield stage
    if panel_rows:
        until = np.maximum(state.shared.get("panel", _NEW)["until"], time[:panel_rows].max())
        state.shared["panel"] = {"until": until}
    if crowds := state.shared.get("crowds"):
        state.shared["crowds"] = take(crowds, np.arange(len(crowds["time"]))[-KEPT_WINDOWS:])
