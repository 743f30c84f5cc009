"""Training without labels: what it takes for ordinary, and what it weighs."""

import numpy as np
import pytest

from tests.engine.support import event, explained, office, train_on, trained
from ueba.baselines.surprisal import fit_curve
from ueba.scoring.threats import fit_logistic

PEOPLE, TRAINING_DAYS = 60, 50
USER, DAY = np.divmod(np.arange(100_000), 100)


def score_of_a_later_infection(days):
    """After training on one infection on each of the `days`."""
    earlier = [event(day, f"u{person}", "malware") for person, day in enumerate(days)]
    events = [*office(TRAINING_DAYS + 1, PEOPLE), *earlier, event(TRAINING_DAYS, "u59", "malware")]
    [score] = (row["ueba_score"] for row in explained(*train_on(events, TRAINING_DAYS)) if row["user"] == "u59")
    return score


def test_one_infection_or_one_campaign_in_training_leaves_it_rare_and_one_a_day_does_not():
    assert score_of_a_later_infection([30]) >= 0.7 and score_of_a_later_infection([30] * 10) > 0.55
    assert score_of_a_later_infection(range(10, 50)) < 0.4


@pytest.mark.parametrize("draw", ["exponential", "lognormal", "pareto"])
def test_one_in_a_thousand_is_that_however_long_the_tail(draw):
    random = np.random.default_rng(0)
    training, later = getattr(random, draw)(2, size=(2, len(USER)))
    assert 0.7 < 1000 * np.mean(fit_curve(training, USER, DAY)(later) >= np.log(1000)) < 1.4


@pytest.mark.parametrize("attacked", [USER == 7, DAY == 7], ids=["one user", "one day"])
def test_one_holder_cannot_make_a_surprise_ordinary(attacked):
    raw = np.random.default_rng(0).exponential(size=len(USER))
    assert fit_curve(np.where(attacked, 15, raw), USER, DAY)(np.array(15.0)) > np.log(10_000)


def test_an_input_earns_weight_only_if_it_tells_threats_apart_and_never_a_negative_one():
    random = np.random.default_rng(0)
    ordinary, planted = random.exponential(size=(5000, 3)), random.exponential(size=(300, 3)) * [1, 1, 0.1] + [4, 0, 0]
    telling, blind, contrary = fit_logistic(ordinary, planted)[1].sum(axis=1)
    assert telling > 1 and blind < 0.2 and contrary == 0


def test_an_onnx_detector_has_weight_in_the_default_model():
    weights = trained().model("m").report["weights"]
    assert weights["autoencoder"] + weights["forest"] + weights["sequence"] > 0


def test_a_short_history_says_what_rate_to_expect():
    engine, _ = train_on(office(15), 14)
    assert any("user-days to set the threshold by, expect" in str(note) for note in engine.notes)
