import inspect
import pydoc
import subprocess
import sys

import pytest

import ueba


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


def test_importing_ueba_loads_no_library():
    loaded = python("import sys, ueba; print(*sys.modules)").split()
    assert not {"numpy", "pyarrow", "ueba.api", "ueba.options"}.intersection(loaded)


@pytest.mark.parametrize(
    "imports",
    [
        "import ueba.features.builder, ueba.explain.rows; from ueba import features, explain",
        "from ueba import *; import ueba.features.builder, ueba.explain.rows",
    ],
)
def test_the_steps_and_the_packages_of_their_names_work_in_any_order_of_imports(imports):
    program = f"""
{imports}
for step in (features, ueba.features, explain, ueba.explain):
    try:
        step("events.csv", colour="red")
    except ueba.errors.OptionError as error:
        print(error)
print(ueba.features.builder.FeatureBuilder.__name__)
"""
    *errors, builder = python(program).splitlines()
    assert ["level, span" in each for each in errors] == [True, True, False, False] and builder == "FeatureBuilder"


@pytest.mark.parametrize(
    ("name", "option"),
    [("features", "people"), ("train", "recipe"), ("score", "checkpoint"), ("explain", "top"), ("run", "train_until")],
)
def test_help_shows_the_declared_options(name, option):
    step = getattr(ueba, name)
    assert name in dir(ueba) and option in inspect.signature(step).parameters
    assert f"{option}: " in pydoc.render_doc(step)
