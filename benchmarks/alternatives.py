"""What a user would run instead. A method takes daily counts, and which of them are history, and scores each day."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from pyod.models.ecod import ECOD
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from ueba.options import DAY, HOUR

USER_DAY = ["user", "_time"]
OFFICE_HOURS = (7, 18)
AMOUNTS = ("bytes", "attachments", "recipient_count")
THINGS = ("dest", "recipient_domain", "file_type", "process")
COMMONEST_COMMANDS = 100
SMOOTHING = 0.1  # the power of ten that serves naive Bayes best on SEA
FOREST_DAYS, LOF_DAYS, SVM_DAYS = 30, 20_000, 5000  # the fewest for a forest, and the samples that the others can bear

Method = Callable[[pd.DataFrame, np.ndarray], np.ndarray]


def read_events(path: Path) -> pd.DataFrame:
    """With `_time` as the start of the day, and a row's `count` filled in."""
    events = pd.read_csv(path, dtype=dict.fromkeys(("user", "activity", "action", *THINGS), "category"))
    return events.assign(
        hour=events["_time"] % DAY // HOUR,
        count=events["count"].fillna(1) if "count" in events else 1,
        _time=events["_time"] // DAY * DAY,
    )


def daily_counts(events: pd.DataFrame) -> pd.DataFrame:
    """Events by activity, in and out of office hours and by type of file; amounts; distinct and first-seen things."""
    late, days = ~events["hour"].between(*OFFICE_HOURS), events.groupby(USER_DAY, observed=True)
    parts = [_counted(events, "activity"), _counted(events[late], "activity").add_suffix(" late")]
    parts += [days[name].agg(["sum", "max"]).add_prefix(f"{name} ") for name in AMOUNTS if name in events]
    if "file_type" in events:
        parts.append(_counted(events, "file_type"))
    if "recipient_domain" in events:
        domains = events["recipient_domain"]
        outside = events[domains.notna() & (domains != domains.mode()[0])]
        parts.append(_counted(outside, "activity").add_suffix(" outside"))
    if "process" in events:
        commonest = events["process"].value_counts().index[:COMMONEST_COMMANDS]
        parts.append(_counted(events[events["process"].isin(commonest)], "process"))
    parts += [_things_met(events, field) for field in THINGS if field in events]
    counts = pd.concat(parts, axis=1).fillna(0).astype(float).sort_index()
    return counts.loc[:, counts.nunique() > 1]


def _counted(events: pd.DataFrame, by: str) -> pd.DataFrame:
    return events.groupby([*USER_DAY, by], observed=True)["count"].sum().unstack().rename(columns=str)


def _things_met(events: pd.DataFrame, field: str) -> pd.DataFrame:
    met = events[[*USER_DAY, field]].dropna().drop_duplicates()
    met = met.assign(**{field: met[field].astype(str).str.split(";")}).explode(field).drop_duplicates()
    met = met.sort_values("_time", ignore_index=True)
    met["first"] = ~met.duplicated(["user", field])
    return met.groupby(USER_DAY, observed=True)["first"].agg(["size", "sum"]).add_prefix(f"{field} ")


def z_score(counts: pd.DataFrame, history: np.ndarray) -> np.ndarray:
    return np.square(_standardised(counts, history).clip(0)).sum(axis=1)


def ecod(counts: pd.DataFrame, history: np.ndarray) -> np.ndarray:
    return _later_scores(ECOD().fit(counts[history].to_numpy()).decision_function, counts.to_numpy(), history)


def forest_per_user(counts: pd.DataFrame, history: np.ndarray) -> np.ndarray:
    x, scores = counts.to_numpy(), np.zeros(len(counts))
    for days in counts.groupby("user", observed=True).indices.values():
        if history[days].sum() >= FOREST_DAYS:
            scores[days] = -IsolationForest(random_state=0).fit(x[days[history[days]]]).score_samples(x[days])
    return scores


def local_outlier_factor(counts: pd.DataFrame, history: np.ndarray) -> np.ndarray:
    x = _standardised(np.log1p(counts), history)
    model = LocalOutlierFactor(novelty=True).fit(_sample(x[history], LOF_DAYS))
    return -_later_scores(model.score_samples, x, history)


def one_class_svm(counts: pd.DataFrame, history: np.ndarray) -> np.ndarray:
    x = _standardised(np.log1p(counts), history)
    return -_later_scores(OneClassSVM(nu=0.05).fit(_sample(x[history], SVM_DAYS)).score_samples, x, history)


def command_likelihood(events: pd.DataFrame, history: np.ndarray) -> np.ndarray:
    """Naive Bayes on square-rooted counts: everyone else's commands against the user's own."""
    counts = np.sqrt(_counted(events, "process").fillna(0).sort_index())
    own = counts[history].groupby("user", observed=True).sum()
    others, own = (
        np.log(each.div(each.sum(axis=1), axis=0)) for each in (own.sum() - own + SMOOTHING, own + SMOOTHING)
    )
    return (counts.to_numpy() * (others - own).loc[counts.index.get_level_values("user")].to_numpy()).sum(axis=1)


def _standardised(counts: pd.DataFrame, history: np.ndarray) -> np.ndarray:
    """Against the user's own history. A count that never varied has a deviation of 1, and a newcomer's days are 0."""
    own, users = counts[history].groupby("user", observed=True), counts.index.get_level_values("user")
    mean, deviation = (each.reindex(users).to_numpy() for each in (own.mean(), own.std()))
    return np.nan_to_num((counts.to_numpy() - mean) / np.where(deviation > 0, deviation, 1))


def _sample(x: np.ndarray, most: int) -> np.ndarray:
    """Without repeats, which would make a density infinite."""
    return np.random.default_rng(0).permutation(np.unique(x, axis=0))[:most]


def _later_scores(score: Callable[[np.ndarray], np.ndarray], x: np.ndarray, history: np.ndarray) -> np.ndarray:
    scores = np.zeros(len(x))
    scores[~history] = score(x[~history])
    return scores


METHODS: dict[str, Method] = {
    "z-score per user": z_score,
    "ECOD": ecod,
    "Isolation Forest per user": forest_per_user,
    "LOF": local_outlier_factor,
    "one-class SVM": one_class_svm,
}
