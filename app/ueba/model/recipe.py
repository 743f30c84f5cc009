"""Recipes: which detectors and settings make a model. Those that ship are the .toml files in models/."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from math import inf
from pathlib import Path
from typing import Any

from ueba.detectors.registry import DETECTOR_TYPES
from ueba.errors import OptionError

_KEYS = ("description", "levels", "detectors", "decision", "pace")
_TYPES: dict[str, Any] = {
    **dict.fromkeys((*DETECTOR_TYPES, "fields", "network", "small_group", "doc2vec"), dict),
    **dict.fromkeys(("levels", "detectors"), list),
    **dict.fromkeys(("fewest_rows", "most_graphs", "trees", "samples"), int),
    **dict.fromkeys(("pace", "embedding_weight"), (int, float)),
    "published": bool,
}
_RANGES = {
    "pace": (0, 1),
    **dict.fromkeys(("fewest_rows", "most_graphs", "embedding_weight"), (0, inf)),
    **dict.fromkeys(("trees", "samples"), (1, inf)),
}
_CHOICES = {
    "decision": ("budget", "published"),
    "inputs": ("surprise", "raw", "standardised"),
    "by": ("group", "user"),
    "method": ("neighbours",),
}


@dataclass(frozen=True)
class Recipe:
    """`detectors` maps those in use to their settings. The first can alert by itself; all are weighed.

    `decision` is "budget", or "published" for the detector's own rule.
    """

    name: str
    detectors: Mapping[str, Mapping[str, Any]]
    decision: str

    @property
    def reads_published_features(self) -> bool:
        return any(settings.get("inputs", "surprise") != "surprise" for settings in self.detectors.values())


def shipped_recipes() -> list[str]:
    files = resources.files("ueba.recipes").iterdir()
    return sorted(file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml"))


def load_recipe(name: str, level: str, detectors: Sequence[str] | None = None, forest_by: str | None = None) -> Recipe:
    """A shipped recipe by its name, or any by its path. A detector that it leaves out has the default's settings."""
    table, default = _read(name), _read(level)
    if level not in table.get("levels", [level]):
        wanted = " or ".join(map(str, table["levels"]))
        raise OptionError(f"The recipe {name} needs {wanted} rows, and these are {level} rows; choose another recipe.")
    chosen = detectors or table.get("detectors", default["detectors"])
    if not chosen or set(map(str, chosen)) - set(DETECTOR_TYPES):
        raise OptionError(f"The recipe {name} names no known detectors; choose among {', '.join(DETECTOR_TYPES)}.")
    settings = {each: table.get(each, default.get(each, {})) for each in chosen}
    if forest_by and "forest" in settings:
        per_user = {"fewest_rows": 30, "most_graphs": None} if forest_by == "user" else {}
        settings["forest"] = {**settings["forest"], "by": forest_by, **per_user}
    # A published rule belongs to the recipe's first detector alone.
    keeps_its_rule = list(chosen) == table.get("detectors", [])[:1]
    decision = table.get("decision", "budget") if keeps_its_rule else "budget"
    return Recipe(Path(name).stem, settings, decision)


def _read(name: str) -> dict[str, Any]:
    import tomli

    if not name.endswith(".toml") and name not in shipped_recipes():
        raise OptionError(f"There is no recipe {name!r}; give a .toml file or one of {', '.join(shipped_recipes())}.")
    file = Path(name) if name.endswith(".toml") else resources.files("ueba.recipes") / f"{name}.toml"
    try:
        table = tomli.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise OptionError(f"The recipe {name} cannot be read ({error}); give a TOML file saved as UTF-8.") from None
    _check(name, table, (*_KEYS, *DETECTOR_TYPES))
    for detector, kind in DETECTOR_TYPES.items():
        _check(name, table.get(detector, {}), kind.known_settings)
    return table


def _check(name: str, table: Mapping[str, Any], known: Sequence[str]) -> None:
    for key, value in table.items():
        if key not in known:
            raise OptionError(
                f"The recipe {name} has an unknown setting {key!r}; use {', '.join(known) or 'none here'}."
            )
        if key in _CHOICES and value not in _CHOICES[key]:
            raise OptionError(f"In the recipe {name}, {key} cannot be {value!r}; give {' or '.join(_CHOICES[key])}.")
        if not _is_sound(key, value):
            raise OptionError(f"In the recipe {name}, {key} cannot be {value!r}; write it as the shipped recipes do.")
        if key == "fields" and not all(isinstance(patterns, list) for patterns in value.values()):
            raise OptionError(f'In the recipe {name}, fields needs a list for each group, such as Sales = ["H_*"].')


def _is_sound(key: str, value: Any) -> bool:
    if not isinstance(value, _TYPES.get(key, object)):
        return False
    return key not in _RANGES or _RANGES[key][0] <= value <= _RANGES[key][1]
