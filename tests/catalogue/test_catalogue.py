"""Every signal is described, catches its attack in a vendor's format, and leaves its look-alike alone."""

from functools import cache

import numpy as np
import pytest

from benchmarks.catalogue import outcome
from benchmarks.simulated import LEVELS, MODEL, Trial, quiet_rates
from tests.catalogue.pages import pages
from tests.engine.support import outputs
from ueba.evaluation.days import between
from ueba.events.coverage import catalogued
from ueba.events.declarations import Declarations
from ueba.options import DAY
from ueba.simulate.audit.company import AuditedCompany
from ueba.simulate.audit.records import declared

DECLARED = Declarations()
SIGNALS = catalogued(DECLARED)


@cache
def trial(level):
    return Trial(AuditedCompany(seed=1), level)


def test_every_signal_has_its_technique_advice_and_stories():
    assert len(SIGNALS) >= 40 and SIGNALS.keys() == declared("stories").keys()
    for name, signal in SIGNALS.items():
        assert signal["technique"] in DECLARED.techniques and signal["check"] and signal["false_positives"], name


def test_the_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m tests.catalogue.pages"


@pytest.mark.parametrize("level", LEVELS)
def test_each_attack_alerts_with_its_reason_and_no_look_alike_does(level):
    found = outcome(trial(level), level)
    assert (
        found.named == found.planted == {name for name, each in SIGNALS.items() if level in each.get("levels", LEVELS)}
    )
    assert not found.mistaken


@pytest.mark.parametrize("level", LEVELS)
def test_scoring_shuffled_pieces_equals_scoring_at_once(level):
    own, start, found = trial(level), trial(level).company.train_until, {}
    rows = between(own.later, end=start + 12 * DAY)
    for piece in (between(rows, start + first * DAY, start + last * DAY) for first, last in ((0, 3.4), (3.4, 12))):
        scored = own.engine.score(piece.take(np.random.default_rng(0).permutation(len(piece))), MODEL, "live")
        scored.commit()
        found.update(outputs(scored.rows))
    assert found == outputs(own.score(rows))


@pytest.mark.slow
@pytest.mark.parametrize("level", LEVELS)
def test_the_budget_holds_without_attacks(level):
    alerts, _, _ = quiet_rates(Trial(AuditedCompany(seed=seed, stories=False), level) for seed in range(2))
    assert alerts <= 2.5
