"""Small forms of benchmarks/simulated.py. The quick ones use the profile alone, which trains in a second."""

import pytest

from benchmarks.simulated import LEVELS, Trial, caught, change_effects, feedback_effect, intensities, quiet_rates
from ueba.simulate.company import Company

DETECTORS = pytest.mark.parametrize(
    "detectors", [pytest.param(["profile"], id="profile"), pytest.param(None, id="all", marks=pytest.mark.slow)]
)


@DETECTORS
@pytest.mark.parametrize("level", LEVELS)
def test_a_quiet_company_keeps_its_budget(level, detectors):
    # A budget of 10 gives so small a company enough alerts to count.
    trial = Trial(Company(100, 120, attacks=False, train_days=60), level, budget=10, detectors=detectors)
    alerts, passing, _ = quiet_rates([trial])
    assert 5 <= passing <= 20 and 5 <= alerts <= 20


@DETECTORS
@pytest.mark.parametrize("level", LEVELS)
def test_company_wide_changes_raise_no_flood_and_hide_no_attack(level, detectors):
    for name, added, hidden in change_effects(200, level, detectors=detectors):
        assert added <= 10 and not hidden, name


@DETECTORS
def test_attacks_in_training_leave_most_later_ones_caught(detectors):
    clean, poisoned = (
        caught(Trial(Company(200, early_attacks=early), detectors=detectors).alerts()) for early in (False, True)
    )
    assert len(clean) >= 7 and len(poisoned) >= len(clean) - 2


@DETECTORS
def test_verdicts_end_repeats_and_hide_no_attack(detectors):
    trial = Trial(Company(200, overlap=True), detectors=detectors)
    repeats, repeats_left, before, after = feedback_effect(trial)
    assert repeats_left <= min(repeats, 1)
    assert before <= after and sum(incident.startswith("stolen_account") for incident in after) == 4


@pytest.mark.slow
def test_the_default_finds_fainter_attacks_than_the_published_autoencoder():
    rate, needed = intensities(Company(300, 365, attacks=False, train_days=292))
    assert 0.04 <= rate <= 0.06
    # None means that not even the whole attacks are found often enough.
    assert needed["default"]["all"] <= (needed["published"]["all"] or 1) / 2
