"""The steps of training, in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.alerts.feedback_rules import Guidance
from ueba.arrays.frames import Frame, concat, pack, table_to_array, take
from ueba.arrays.runs import Runs
from ueba.baselines.baseline import OWN_FROM_DAYS, fit_priors
from ueba.baselines.batch import TIME, USER, Batch
from ueba.baselines.observer import Observer, Step
from ueba.baselines.state import State, shard_bits
from ueba.baselines.things import report_full
from ueba.baselines.walk import slices, walk
from ueba.detectors.base import Detector, Lesson
from ueba.errors import ModelError, OptionError
from ueba.model.people import latest_people
from ueba.model.recipe import Recipe
from ueba.model.stored import FORMAT, make_detectors
from ueba.model.training.groups import given_groups, learned_groups
from ueba.model.training.peers import PeerTally
from ueba.model.training.rows import training_rows
from ueba.model.training.sample import Sample
from ueba.model.training.suspects import Suspects, find_suspects, user_days, without_rarest
from ueba.model.training.weights import plant, weigh
from ueba.notes import Notes
from ueba.options import DAY
from ueba.scoring.calibration import COMMONPLACE, Curve, fit_curve
from ueba.scoring.fusion import fuse
from ueba.signals.census import MAX_THINGS, Census, take_census
from ueba.signals.levels import MEASURERS, prepare

_SAMPLE_CELLS = 8_000_000  # rows times measures
_PROBE_ROWS, _MOST_PROBES = 25_000, 10
_FEWEST_ORDINARY_ROWS = 5


class Trainer:
    """Fits on a sample of the users, then takes every row through history."""

    def __init__(
        self,
        columns: dict[str, pa.ChunkedArray],
        level: str,
        recipe: Recipe,
        fields: Sequence[str],
        guidance: Guidance,
        notes: Notes,
    ) -> None:
        """Empties `columns`."""
        self._recipe, self._guidance, self._notes = recipe, guidance, notes
        measures = MEASURERS[level].choose(pa.table(columns), fields, recipe.reads_published_features)
        self._measurer = MEASURERS[level](measures, Census({}))
        prepared = prepare(columns, self._measurer, notes)
        pa.default_memory_pool().release_unused()
        self._table, self._timed = training_rows(prepared, level, notes), prepared.timed
        self._sample = Sample.whole(self._table).within(_SAMPLE_CELLS // len(measures))
        self._suspects = Suspects()
        self._files: dict[str, bytes] = {}

    def train(self, *, learn_groups: bool) -> tuple[dict[str, bytes], dict[str, Any]]:
        """The model's files, and its manifest."""
        self._notes.progress("Learning the company's habits")
        group = self._take_census(learn_groups)
        self._fit_priors()
        steps = list(self._steps(self._sample.table, []))
        lesson = Lesson(steps, [np.flatnonzero(self._is_ordinary(step.batch)) for step in steps], self._notes)
        detectors = self._fit_detectors(lesson)
        self._notes.progress("Calibrating")
        curves, weights = self._calibrate(lesson, detectors)
        summary = self._summary(lesson)
        report = self._report(lesson, weights)
        del steps, lesson
        self._notes.progress("Learning every user's history")
        self._remember(list(detectors.values()), group)
        return self._files, {
            "model_format": FORMAT,
            "level": self._measurer.level,
            "measures": self._measurer.measures,
            "groups": self._observer.groups,
            "pace": self._recipe.pace,
            "decision": self._recipe.decision,
            "detectors": {name: self._recipe.detectors[name] for name in detectors},
            "curves": curves,
            "weights": weights,
            "bits": self._bits,
            "summary": summary,
            "report": report,
        }

    def _take_census(self, learn_groups: bool) -> np.ndarray:
        """Returns each user's group."""
        measurer, table = self._measurer, self._table

        def ordinary(rows: pa.Table) -> Batch:
            attack = self._guidance.confirmed(rows[USER].to_numpy(), (rows[TIME].to_numpy() // DAY).astype(np.int64))
            batch = Batch(rows)
            batch.teaches = ~attack
            return batch

        measurer.census = take_census(
            measurer, (ordinary(table[rows]) for rows in slices(table, len(measurer.measures)))
        )
        if len(measurer.census.arrays["thing"]) == MAX_THINGS:
            self._notes.say(f"The model knows only the company's {MAX_THINGS:,} most used things", warning=True)
        names, group = learned_groups(table, measurer) if learn_groups else given_groups(table)
        measurer.census = measurer.census.with_groups(group, len(names) + 1, learned=learn_groups)
        self._observer, self._bits = Observer(measurer, names, {}, self._recipe.pace), shard_bits(len(group))
        self._files["census"] = pack(measurer.census.arrays)
        self._files["people"] = pack({"table": table_to_array(latest_people(table))})
        return group

    def _fit_priors(self) -> None:
        """Twice, as it takes priors to find the suspects, and attacks would spoil the priors most of all."""
        observer, rows = self._observer, self._measure_sample()
        observer.priors = self._priors_from(rows)
        if self._recipe.decision != "published":
            steps = ((step, self._is_ordinary(step.batch)) for step in self._steps(self._sample.table, []))
            suspects = self._suspects = find_suspects(steps, observer.scales)
            cause = "User-days left out of fitting, as many users did one rare thing that day"
            self._notes.count(cause, len(suspects.swept), warning=False)
            rows = take(rows, ~np.isin(rows["key"], np.concatenate([suspects.swept, suspects.strange])))
            observer.priors = self._priors_from({**rows, "observed": without_rarest(rows["observed"], observer.scales)})
        self._files["priors"] = pack(observer.priors)

    def _measure_sample(self) -> Frame:
        """The ordinary rows' measures as `observed`, with their `user`, `group` and user-day's `key`."""
        observer, blank, parts = self._observer, self._observer.blank(), []
        table, _ = self._measurer.share(self._sample.table, {})
        for rows in slices(table, len(self._measurer.measures)):
            batch, _ = observer.open(blank, table[rows], self._guidance, learning=True)
            observed = observer.measure(batch, blank.things)[0]
            part = {"observed": observed, "user": batch.user, "group": batch.group, "key": user_days(batch)}
            parts.append(take(part, self._is_ordinary(batch)))
        return concat(parts)

    def _priors_from(self, rows: Frame) -> Frame:
        if len(rows["user"]) < _FEWEST_ORDINARY_ROWS:
            raise ModelError("Too few ordinary rows follow the first days of history; give a longer one.")
        users, groups = Runs.of(rows["user"]), len(self._observer.groups) + 1
        return fit_priors(self._observer.scales, rows["observed"], users, rows["group"][users.starts], groups)

    def _fit_detectors(self, lesson: Lesson) -> dict[str, Detector]:
        detectors = make_detectors(self._observer, self._recipe.detectors, self._files.__getitem__)
        for name, detector in list(detectors.items()):
            self._notes.progress(f"Training the {name} detector")
            try:
                self._files.update({f"{name}/{file}": data for file, data in detector.fit(lesson).items()})
            except ImportError as error:
                remedy = "install it, or in Splunk the Python for Scientific Computing add-on"
                missing = f"The {name} detector is left out, as a library cannot load ({error}); {remedy}"
                del detectors[name]
                if not detectors:
                    raise ModelError(f"{missing}.") from None
                self._notes.say(missing, warning=True)
                continue
            except (TypeError, ValueError) as error:
                raise OptionError(f"The {name} detector cannot be trained ({error}); check the recipe.") from error
            for step in lesson.steps:
                detector.follow(step)
        self._observer.carried = sum(detector.carried for detector in detectors.values())
        return detectors

    def _calibrate(self, lesson: Lesson, detectors: dict[str, Detector]) -> tuple[dict[str, Curve], dict[str, float]]:
        """The budget counts users' days, so curves are fitted to each day's highest value."""
        raws = {name: detector.rehearse(lesson) for name, detector in detectors.items()}
        judged = ~np.isnan(sum(raws.values()))
        user = lesson.user[judged]
        days = Runs.of(user, lesson.stack(lambda step: step.batch.day)[judged] if self._timed else np.arange(len(user)))

        def curve(raw: np.ndarray, in_nats: bool) -> Curve:
            highest, users = days.reduce(np.maximum, raw), Runs.of(user[days.starts])
            if in_nats:
                return fit_curve(highest, users, steepest=1, stands_for=COMMONPLACE)
            return fit_curve(highest, users)

        curves = {name: curve(raw[judged], detectors[name].in_nats) for name, raw in raws.items()}
        weights = self._weigh(detectors, curves) if len(detectors) > 1 else dict.fromkeys(detectors, 1.0)
        strength = fuse({name: curves[name](raw[judged]) for name, raw in raws.items()}, weights)
        return {**curves, "fused": curve(strength, in_nats=True)}, weights

    def _weigh(self, detectors: dict[str, Detector], curves: dict[str, Curve]) -> dict[str, float]:
        """Plants anomalies in copies of the sample, several if it is small, and sees which detectors find them."""
        sample, raws, kinds = self._sample.within(_PROBE_ROWS), [], []
        for seed in range(min(_PROBE_ROWS // len(sample.table), _MOST_PROBES) or 1):
            probe, planted = plant(sample, self._observer.scales, seed)
            steps = list(self._steps(probe, list(detectors.values())))
            counted = sample.settled(probe) & np.concatenate([self._is_ordinary(step.batch) for step in steps])
            judged = [[each.judge(step.observation).raw for each in detectors.values()] for step in steps]
            raws.append(np.hstack(judged)[:, counted])
            kinds.append(planted[counted])
        return weigh({name: curves[name](raw) for name, raw in zip(detectors, np.hstack(raws))}, np.concatenate(kinds))

    def _remember(self, detectors: Sequence[Detector], group: np.ndarray) -> None:
        """Writes every user's state, and what their peers do."""
        observer, state = self._observer, State(self._observer.blank(), self._bits, kept=True)
        peers = PeerTally(len(observer.groups) + 1, len(observer.scales.measures))
        for stage in walk(observer, detectors, state, self._table, self._guidance):
            state.update(stage.users, stage.history)
            report_full(stage.history.things, self._notes)
            [(step, _)] = stage.steps
            peers.add(step, group[np.searchsorted(self._measurer.census.arrays["user"], stage.users)])
        self._files["peers"] = pack(peers.result())
        self._files.update({name: data for name, data in state.files().items() if data})

    def _steps(self, table: pa.Table, detectors: Sequence[Detector]) -> Iterator[Step]:
        state = State(self._observer.blank(), self._bits)
        return (stage.steps[0][0] for stage in walk(self._observer, detectors, state, table, self._guidance))

    def _is_ordinary(self, batch: Batch) -> np.ndarray:
        return batch.teaches & self._sample.settled(batch.table) & ~np.isin(user_days(batch), self._suspects.swept)

    def _summary(self, lesson: Lesson) -> dict[str, list[float]]:
        """Each measure's mean and standard deviation, from which the next version tells its drift."""
        scaled = lesson.stack(lambda step: step.observation.present_and_scaled[1])
        moments = zip(scaled.mean(axis=0, dtype=float).tolist(), scaled.std(axis=0, dtype=float).tolist())
        return {measure.name: list(each) for measure, each in zip(self._measurer.measures, moments)}

    def _report(self, lesson: Lesson, weights: dict[str, float]) -> dict[str, Any]:
        time, users = self._table[TIME].to_numpy(), Runs.of(self._table[USER].to_numpy())
        newcomers = np.count_nonzero(users.count(Runs.of(users.of_row, time // DAY).starts) < OWN_FROM_DAYS)
        if self._measurer.level != "table":
            self._notes.count(
                "Users judged by their group until they have five days of history", newcomers, warning=False
            )
        return {
            "rows": len(time),
            "users": len(users.starts),
            "groups": max(len(self._observer.groups), 1),
            "first_time": float(time.min()),
            "last_time": float(time.max()),
            "timed": self._timed,
            "level": self._measurer.level,
            "recipe": self._recipe.name,
            "fitted_rows": len(lesson.user),
            "fitted_users": len(lesson.users.starts),
            "weights": weights,
        }
