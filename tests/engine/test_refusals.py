"""Settings and verdicts that would do silent or lasting harm are refused."""

import pytest

from tests.engine.support import new_engine
from ueba.alerts.verdicts import Feedback
from ueba.errors import InputError, OptionError
from ueba.model.recipe import load_recipe


@pytest.mark.parametrize(
    ("detector", "key", "wrong", "right"),
    [
        ("forest", "samples", "0", "8"),
        ("forest", "most_graphs", "-1", "0"),
        ("autoencoder", "embedding_weight", "nan", "0.5"),
        ("identity", "method", '"neighbors"', '"neighbours"'),
        ("identity", "published", '"no"', "false"),
        ("identity", "fields", '{ Sales = "H_*" }', '{ Sales = ["H_*"] }'),
    ],
)
def test_a_setting_that_would_be_misread_is_named(detector, key, wrong, right, tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_text(f"[{detector}]\n{key} = {right}")
    assert key in load_recipe(str(recipe), "window").detectors[detector]
    recipe.write_text(f"[{detector}]\n{key} = {wrong}")
    with pytest.raises(OptionError, match=key):
        load_recipe(str(recipe), "window")


@pytest.mark.parametrize("time", ["nan", "inf", "1e300", "yesterday"])
def test_a_verdict_with_no_real_time_is_not_kept(time):
    feedback = Feedback(new_engine().store)
    with pytest.raises(InputError, match="_time"):
        feedback.give({"user": "ann", "_time": time, "ueba_id": "1"}, "true_positive", "bob")
    assert not feedback.verdicts()
