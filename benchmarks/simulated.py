"""Alert budgets, company-wide changes, poisoned training, attack intensity and feedback, on simulated companies.

python -m benchmarks.simulated [quiet] [changes] [attacks] [intensity] [feedback]
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ueba  # noqa: F401  (limits BLAS threads before numpy loads)

# isort: split
import numpy as np
import pyarrow as pa

from ueba.alerts.verdicts import Feedback
from ueba.arrays.columns import numbers
from ueba.engine import Engine
from ueba.evaluation.days import UserDays, between, dates_of
from ueba.evaluation.experiments import Experiments
from ueba.evaluation.intensity import intensity_needed
from ueba.notes import Notes
from ueba.scoring.calibration import MEDIUM
from ueba.simulate.attacks import ATTACKS
from ueba.simulate.changes import CHANGES
from ueba.simulate.company import Company
from ueba.simulate.rows import Simulated, feature_rows
from ueba.store.base import Store
from ueba.store.memory import MemoryBackend

MODEL = "simulated"
LEVELS = ("window", "event")
CHANGE_DAY, ATTACK_DAY = 44, 45
DISTURBANCES: dict[str, dict[str, Any]] = {
    **{name: {"changes": {name: CHANGE_DAY}} for name in CHANGES},
    "busy_days": {"busy_days": [CHANGE_DAY, ATTACK_DAY]},
    "holiday": {"holidays": [CHANGE_DAY]},
    "outage": {"silent_days": [CHANGE_DAY, ATTACK_DAY], "silent_activities": ["email_received", "file"]},
}
DURING = {"window": ("mail_theft", "malware", "stolen_account"), "event": ("stolen_account", "brute_force")}

Figures = Iterator[tuple[str, str]]


class Trial:
    """A model trained on a company's first days, with the default budget of 1."""

    def __init__(self, company: Simulated, level: str = "window", **training: Any) -> None:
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
        alerts = scored.filter(numbers(scored, "ueba_alert") == 1)
        dated = zip(alerts.to_pylist(), dates_of(alerts))
        return [{**alert, "planted": truth.get((alert["user"], date))} for alert, date in dated]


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


def change_effects(people: int, level: str, seed: int = 0, **training: Any) -> Iterator[tuple[str, int, set[str]]]:
    """For each change to a company: the alerts that it adds in ten days, and the attacks during it that it hides."""
    company = partial(Company, people, 54, seed, attacks=DURING[level], lookalikes=False, train_days=42)
    trial = Trial(company(attack_day=ATTACK_DAY), level, **training)
    usual = trial.alerts()
    for name, change in DISTURBANCES.items():
        rows = feature_rows(company(attack_day=ATTACK_DAY, **change), level=level)
        then = trial.alerts(between(rows, trial.company.train_until))
        added = sum(not alert["planted"] for alert in then) - sum(not alert["planted"] for alert in usual)
        yield name, added, caught(usual) - caught(then)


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


def changes() -> Figures:
    for people in (200, 5000):
        for level in LEVELS:
            effects = list(change_effects(people, level))
            yield (
                f"Alerts that a change adds, {people:,} people, {level} rows",
                ", ".join(f"{name} {added}" for name, added, _ in effects),
            )
            hidden = [f"{incident} by {name}" for name, _, lost in effects for incident in lost]
            yield f"Attacks that a change hides, {people:,} people, {level} rows", ", ".join(hidden) or "none"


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


SUBJECTS = {subject.__name__: subject for subject in (quiet, changes, attacks, intensity, feedback)}


def measure(data: Path | None = None) -> list[tuple[str, str]]:
    return [(f"Simulated. {label}", figure) for subject in SUBJECTS.values() for label, figure in subject()]


if __name__ == "__main__":
    for name in sys.argv[1:] or SUBJECTS:
        for label, figure in SUBJECTS[name]():
            print(f"{label}: {figure}", flush=True)
