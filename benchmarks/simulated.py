"""Alert budgets, floods, poisoned training, attack intensity and feedback, on simulated companies.

python -m benchmarks.simulated [quiet] [floods] [attacks] [intensity] [feedback]
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import ueba  # noqa: F401  (limits BLAS threads before numpy loads)

# isort: split
import numpy as np
import pyarrow as pa

from ueba.alerts.verdicts import Feedback
from ueba.arrays.columns import numbers
from ueba.engine import Engine
from ueba.evaluation.days import UserDays, between
from ueba.evaluation.experiments import Experiments
from ueba.evaluation.intensity import intensity_needed
from ueba.notes import Notes
from ueba.options import DAY
from ueba.scoring.calibration import MEDIUM
from ueba.simulate.attacks import ATTACKS
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.base import Store
from ueba.store.memory import MemoryBackend

MODEL = "simulated"
LEVELS = ("window", "event")
DISTURBANCES = {"busy_days": [66], "holidays": [73], "silent_days": [79, 80]}
AFTERMATH_DAYS = 5

Figures = Iterator[tuple[str, str]]


class Trial:
    """A model trained on a company's first days, with the default budget of 1."""

    def __init__(self, company: Company, level: str = "window", **training: Any) -> None:
        rows = feature_rows(company, level=level)
        self.company, self.later = company, between(rows, company.train_until)
        self.engine = Engine(Store(MemoryBackend()), Notes())
        self.engine.train(between(rows, end=company.train_until), MODEL, **training)

    def score(self, rows: pa.Table | None = None) -> pa.Table:
        return self.engine.score(self.later if rows is None else rows, MODEL).rows

    def alerts(self, rows: pa.Table | None = None) -> list[dict[str, Any]]:
        """In order of time, each with the truth of its user-day as `planted`, or None."""
        truth = {(row["user"], row["_time"]): row for row in self.company.truth.sort_by("attack").to_pylist()}
        scored = self.score(rows)
        alerts = scored.filter(numbers(scored, "ueba_alert") == 1).to_pylist()
        return [{**alert, "planted": truth.get((alert["user"], alert["_time"] // DAY * DAY))} for alert in alerts]


def caught(alerts: Iterable[dict[str, Any]]) -> set[str]:
    return {alert["planted"]["incident"] for alert in alerts if alert["planted"] and alert["planted"]["attack"]}


def quiet_rates(trials: Iterable[Trial]) -> tuple[float, float, int]:
    """Alerts, and user-days that pass 0.70, per 1,000 user-days; and the user-days."""
    alerts = passing = user_days = 0
    for trial in trials:
        scored = trial.score()
        alerts += int(numbers(scored, "ueba_alert").sum())
        passing += len(UserDays(scored.filter(numbers(scored, "ueba_score") >= MEDIUM)))
        user_days += len(UserDays(scored))
    return 1000 * alerts / user_days, 1000 * passing / user_days, user_days


def flood_counts(people: int, level: str = "window", **training: Any) -> dict[str, tuple[int, int]]:
    """Per disturbance, the alerts during it and the days after: without it, and with it."""
    trial = Trial(Company(people, attacks=False), level, **training)
    company = Company(people, attacks=False, **DISTURBANCES)  # type: ignore[arg-type]
    disturbed = between(feature_rows(company, level=level), company.train_until)
    alerted = [[(alert["_time"] - company.start) // DAY for alert in trial.alerts(rows)] for rows in (None, disturbed)]
    counts = {}
    for name, days in DISTURBANCES.items():
        usual, then = (sum(days[0] - 1 <= day <= days[-1] + AFTERMATH_DAYS for day in each) for each in alerted)
        counts[name] = usual, then
    return counts


def intensities(company: Company, steps: int = 100) -> tuple[float, dict[str, dict[str, float | None]]]:
    """The published autoencoder's flag rate, and at that rate the intensity that each recipe needs for 95%."""
    published, default = (Trial(company, recipe=recipe) for recipe in ("published-autoencoder", None))
    experiments = {
        name: Experiments(trial.engine, MODEL, trial.later)
        for name, trial in (("published", published), ("default", default))
    }
    rate = experiments["published"].flag_rate
    return rate, {name: intensity_needed(each.detection(rate, steps)) for name, each in experiments.items()}


def feedback_effect(trial: Trial) -> tuple[int, int, set[str], set[str]]:
    """Repeat false alerts without and with verdicts from the truth, and the attacks caught without and with them.

    The analyst judges each user's alerts in order, and each verdict bears on that user's later rows.
    """
    feedback, judged = Feedback(trial.engine.store), {}
    before = alerts = trial.alerts()
    while waiting := {
        alert["user"]: alert for alert in alerts[::-1] if alert["planted"] and alert["ueba_id"] not in judged
    }:
        for alert in waiting.values():
            planted = alert["planted"]
            harmless = "fp_known_exception" if planted["recurring"] else "fp_behaviour_change"
            feedback.give(alert, "true_positive" if planted["attack"] else harmless, "benchmark")
            judged[alert["ueba_id"]] = alert
        alerts = trial.alerts()
    return _repeats(before), _repeats(judged.values()), caught(before), caught(alerts)


def _repeats(alerts: Iterable[dict[str, Any]]) -> int:
    harmless = [alert["planted"]["incident"] for alert in alerts if alert["planted"] and not alert["planted"]["attack"]]
    return len(harmless) - len(set(harmless))


def quiet() -> Figures:
    for level in LEVELS:
        # A small company needs several seeds and half a year for its few alerts to make a rate.
        small = (Company(100, 270, seed, attacks=False, train_days=90) for seed in range(5))
        for size, companies in (("100", small), ("5,000", [Company(5000, attacks=False)])):
            alerts, passing, user_days = quiet_rates(Trial(company, level) for company in companies)
            figure = f"{alerts:.2f} ({passing:.2f} pass 0.70; {user_days:,} user-days)"
            yield f"Quiet, {size} people, {level} rows: alerts per 1,000 user-days at budget 1", figure


def floods() -> Figures:
    for level in LEVELS:
        for name, (usual, then) in flood_counts(500, level).items():
            yield f"500 people, {level} rows: alerts in the week of {name}", f"{then} ({usual} without)"


def attacks() -> Figures:
    for level in LEVELS:
        kinds = [kind for kind, story in ATTACKS.items() if level in ("window", story.level)]
        for early in (False, True):
            found, false, user_days, seeds = Counter[str](), 0, 0, range(3)
            for seed in seeds:
                trial = Trial(Company(200, seed=seed, early_attacks=early), level)
                alerts = trial.alerts()
                found.update(incident.partition("-")[0] for incident in caught(alerts))
                false += sum(not alert["planted"] for alert in alerts)
                user_days += len(UserDays(trial.later))
            missed = ", ".join(f"{kind} {len(seeds) - found[kind]}" for kind in kinds if found[kind] < len(seeds))
            figure = f"{sum(found[kind] for kind in kinds)} of {len(kinds) * len(seeds)}"
            figure += f", with {1000 * false / user_days:.2f} unplanted alerts per 1,000 (missed: {missed or 'none'})"
            yield f"Attacks caught, {level} rows, {'attacks in' if early else 'clean'} training", figure


def intensity() -> Figures:
    # As published: a year's rows, with a fifth held out.
    rate, needed = intensities(Company(200, 365, attacks=False, train_days=292))
    yield "Held-out rows that the published autoencoder flags", f"{rate:.2%}"
    for name, by_kind in needed.items():
        figure = ", ".join(f"{kind} {'never' if since is None else since}" for kind, since in by_kind.items())
        yield f"Intensity for 95% detection at that flag rate, {name}", figure


def feedback() -> Figures:
    for level in LEVELS:
        effects = [feedback_effect(Trial(Company(500, seed=seed, overlap=True), level)) for seed in range(2)]
        without, given = np.sum([effect[:2] for effect in effects], axis=0)
        lost = [incident for *_, before, after in effects for incident in before - after]
        yield f"Repeat false alerts, {level} rows: without and with verdicts", f"{without} and {given}"
        yield f"Attacks lost to verdicts, {level} rows", f"{len(lost)} of {sum(len(effect[2]) for effect in effects)}"


SUBJECTS = {subject.__name__: subject for subject in (quiet, floods, attacks, intensity, feedback)}


def measure(data: Path | None = None) -> list[tuple[str, str]]:
    return [(f"Simulated. {label}", figure) for subject in SUBJECTS.values() for label, figure in subject()]


if __name__ == "__main__":
    for name in sys.argv[1:] or SUBJECTS:
        for label, figure in SUBJECTS[name]():
            print(f"{label}: {figure}", flush=True)
