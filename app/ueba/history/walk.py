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

PANEL_SHARDS = 3  # a shard is a random sample, so a few speak for the company
_BATCH_CELLS = 1_200_000  # rows times measures
_ROWS_IN_STATE = 30  # what loading a user costs, in rows


@dataclass
class Stage:
    """Some users' rows. Each step comes with the places of its fresh rows in the whole table, and whether they were late."""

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

    looked_at = dict(state.shared)
    for rows in slices(table, len(observer.scales.measures), in_panel(user)):
        users = np.unique(user[rows])
        with_panel = np.union1d(users, state.users_in(panel_shards)) if panel_shards and not rows.start else users
        history = state.load(with_panel)
        people = take(history.people, np.argsort(history.people["user"]))
        late = (time[rows] < lookup(people["user"], people["closed"], user[rows], -np.inf)) | (not timed)
        stage = Stage(users, [], history)
        for is_late in (False, True):
            places = rows.start + np.flatnonzero(late == is_late)
            if len(places) or (len(with_panel) > len(users) and len(history.rows) and not is_late):
                sent = table[rows] if len(places) == len(late) else table[rows].filter(late == is_late)
                batch, fresh = observer.open(history, sent, guidance, learning=not is_late)
                shared = looked_at if is_late else state.shared
                windows = np.unique(time[places] if is_late else time)
                own = history.only(batch.people["user"]) if is_late else history
                step = observer.observe(batch, fresh, own, guidance, shared, in_panel(batch.user), windows)
                for detector in detectors:
                    detector.follow(step)
                stage.steps.append((step, places, is_late))
                stage.history = stage.history if is_late else step.history
        yield stage
    if crowds := state.shared.get("crowds"):
        state.shared["crowds"] = take(crowds, np.arange(len(crowds["time"]))[-KEPT_WINDOWS:])
