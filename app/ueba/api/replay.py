"""Training on the earlier rows and scoring the later ones, as `run`, `demo` and `evaluate` do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Callable

from ueba import options
from ueba.console.wording import moment
from ueba.errors import InputError, OptionError
from ueba.notes import Notes
from ueba.options import DAY, NAME, TIME, Option

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.arrays.frames import Frame
    from ueba.engine import Engine, Scored
    from ueba.store.base import Store

TRAIN_UNTIL = Option(
    "train_until",
    TIME,
    "Train on the rows before this date, and score the rest. By default two thirds of the days train.",
)
KEPT_MODEL = Option("model", NAME, "Keep the model as a new version of this name. By default nothing is kept.")
TRAINING = tuple(option for option in options.TRAIN if option is not options.MODEL)
_LATER_STEPS = {option.name: option for option in (*options.SCORE, *options.EXPLAIN)}
CHECKPOINT, TOP = _LATER_STEPS["checkpoint"], _LATER_STEPS["top"]
RUN = (TRAIN_UNTIL, KEPT_MODEL, *TRAINING, CHECKPOINT, TOP)
SCRATCH_MODEL = "scratch"


def check_run(settings: Mapping[str, Any]) -> None:
    if settings["checkpoint"] and not settings["model"]:
        raise OptionError("A checkpoint belongs to a model that is kept; add --model NAME.")


class Replay:
    """Trains at once. Unless `settings` name a model, it lives in memory and the user's store is not written."""

    def __init__(self, rows: pa.Table, settings: Mapping[str, Any], notes: Notes, heed_feedback: bool = True) -> None:
        from ueba.store.locations import default_store

        self.earlier, self.later = self._split(rows, settings["train_until"], notes)
        self.model = settings.get("model") or SCRATCH_MODEL
        store = default_store() if settings.get("model") else self._scratch_store()
        for collection in ("feedback", "rules") if heed_feedback and not settings.get("model") else ():
            for key, record in default_store().records(collection).all().items():
                store.records(collection).put(key, record)
        self.engine = self._engine(store, notes)
        training = {option.name: settings[option.name] for option in TRAINING}
        self.bundle = self.engine.train(self.earlier, model=self.model, **training)
        if settings.get("model"):
            notes.say(f"The model was kept as {self.model}, version {self.bundle.version}")

    def score(self, checkpoint: str | None = None) -> Scored:
        return self.engine.score(self.later, self.model, checkpoint)

    def explain(self, scored: pa.Table, top: int) -> pa.Table:
        return self.engine.explain(scored, self.model, top, alerts_only=True)

    def _engine(self, store: Store, notes: Notes) -> Engine:
        from ueba.engine import Engine

        return Engine(store, notes)

    def _scratch_store(self) -> Store:
        from ueba.store.base import Store
        from ueba.store.memory import MemoryBackend

        return Store(MemoryBackend())

    def _split(self, rows: pa.Table, until: float | None, notes: Notes) -> tuple[pa.Table, pa.Table]:
        from ueba.evaluation.days import times_of

        earlier = times_of(rows) < training_end(period_of(rows), until, notes)
        if earlier[: (count := int(earlier.sum()))].all():  # Rows in order need no copy.
            return rows[:count], rows[count:]
        return rows.filter(earlier), rows.filter(~earlier)


class CompactReplay(Replay):
    """Takes a function that makes the `rows`, and so need not hold a large table at its full width."""

    def __init__(self, make: Callable[[], pa.Table], settings: Mapping[str, Any], notes: Notes) -> None:
        from ueba.arrays.compact import compact_table

        self.rows, self._wide = compact_table(make)
        super().__init__(self.rows, settings, notes)

    def score(self, checkpoint: str | None = None) -> Scored:
        import pyarrow as pa

        scored, wide = super().score(checkpoint), dict(zip(self.rows.schema, self._wide))
        scored.rows = scored.rows.cast(pa.schema([wide.get(field, field) for field in scored.rows.schema]))
        return scored


def period_of(rows: pa.Table) -> Frame:
    """The rows' `days`, and their first and last `times`, with NaN if one has none. Several may be joined."""
    import numpy as np

    from ueba.evaluation.days import dates_of, times_of

    times = times_of(rows)
    timed = np.isfinite(times)
    ends = [times[timed].min(), times[timed].max()] if timed.any() else []
    return {"days": np.unique(dates_of(rows)[timed] // DAY), "times": np.append(ends, times[~timed][:1])}


def training_end(period: Frame, until: float | None, notes: Notes) -> float:
    import numpy as np

    days, times = np.unique(period["days"]), period["times"]
    if not len(days):
        raise InputError("There are no rows with a _time; check the input, and --level if it is events.")
    extent = f"The rows run from {moment(np.nanmin(times))} to {moment(np.nanmax(times))}"
    if until is None:
        if len(days) == 1:
            raise InputError(f"{extent}, which is too little history; give several weeks.")
        # Days with rows are counted, so that one stray timestamp does not move the border.
        until = float(days[len(days) * 2 // 3] * DAY)
        notes.say(f"Training ended at {moment(until)}, two thirds through the rows; --train-until moves that")
    earlier = times < until
    if earlier.all() or not earlier.any():
        idle = "score" if earlier.any() else "train on"
        raise InputError(f"{extent}, which leaves none to {idle}; choose a --train-until between those.")
    return until
