"""Damaged files must end in events or in a clear error, never in anything else."""

import gzip
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from tests.events.support import features
from tests.events.test_sources import CASES
from tests.files.test_reading import CLEAN, EXPORTS
from ueba.errors import UebaError
from ueba.events.site import Site
from ueba.files.reading import read_batches
from ueba.notes import Notes

LOOKUPS = Path(__file__).resolve().parents[2] / "lookups"
MAPPING = """[badge]
when = { kind = "badge:.*" }
fields = { kind = ["activity"], user = ['user ~ (\\w+) => x\\1', "$kind"], bytes = ["a + b", "user ~count o"] }
rules = [{ when = { kind = true }, activity = "badge", mail = true }]
"""
SEEDS = [
    *(("events", case.get("json") or case["text"]) for case in CASES),
    *(("events", text) for text in [CLEAN] * 15 + list(EXPORTS.values())),
    *[(path.stem.removesuffix("_template"), path.read_text()) for path in sorted(LOOKUPS.glob("*.csv"))] * 4,
    *[("mappings.toml", MAPPING)] * 6,
]
PIECES = [
    *(bytes([byte]) for byte in b"\0\xff\n\r\t ,;|\"'\\{}[]<>=:.-+@$*()/09"),
    *b"null true [] {} \\ud800 1e999 -1 99999999999999999999 NaN 03/04/2026 0000-00-00 \xef\xbb\xbf __mv_ ```".split(),
]
VALUES = [
    None,
    "",
    "-",
    " ",
    "\n",
    "@",
    "\\",
    0,
    -1,
    1.5,
    10**30,
    True,
    [],
    {},
    [None],
    [[1], "a"],
    {"a": 1},
    "é" * 300,
]


def damaged(text, chance):
    if text.startswith("{") and chance.random() < 0.5:
        with suppress(ValueError):
            event = json.loads(text)
            changed = {**event, chance.choice(list(event)): chance.choice(VALUES)}
            return f"{json.dumps(changed)}\n{text * chance.randrange(2)}".encode()
    content = bytearray(gzip.compress(text.encode(), mtime=0) if chance.random() < 0.03 else text.encode())
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randrange(len(content) + 1), chance.randrange(len(content) + 1)
        new = chance.choice([chance.choice(PIECES), chance.choice(PIECES), content[other : other + 30], b""])
        content[start : start + chance.choice([0, 1, 1, 8, 1000])] = new
    return bytes(content)


@pytest.mark.parametrize("rounds", [400, pytest.param(6_000, marks=pytest.mark.slow)])
def test_damaged_files_end_in_events_or_a_clear_error(tmp_path, rounds):
    (tmp_path / "clean").write_text(CLEAN.replace("recipient_count", "src").replace("logon", "badge:in"))
    plain, refused = Site(), 0
    for seed in range(rounds):
        chance = random.Random(seed)
        name, text = chance.choice(SEEDS)
        (tmp_path / name).write_bytes(content := damaged(text, chance))
        try:
            site = plain if name == "events" else Site.from_files(**{Path(name).stem: str(tmp_path / name)})
            features(read_batches(tmp_path / (name if name == "events" else "clean"), Notes()), site)
        except UebaError as error:
            assert re.fullmatch(r"[^\n]+; [^\n]+\.", str(error)), content
            refused += 1
        except Exception as error:
            raise AssertionError(f"seed {seed}, {name}: {content}") from error
    assert 0.1 < refused / rounds < 0.9
