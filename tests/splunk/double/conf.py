"""Reads .conf and .meta files as Splunk does."""

import re
from pathlib import Path

APP_ROOT = Path(__file__).resolve().parents[3]


def read_conf(path):
    """Each stanza's settings by its name. A backslash at the end of a line continues it."""
    stanzas, settings = {}, None
    for line in re.split(r"(?<!\\)\n", path.read_text(encoding="utf-8")):
        if not line.strip() or line.startswith("#"):
            continue
        if header := re.fullmatch(r"\[(.*)\]\s*", line):
            assert header[1] not in stanzas, f"{path.name} has [{header[1]}] twice"
            settings = stanzas[header[1]] = {}
        else:
            key, value = (part.strip() for part in line.replace("\\\n", "\n").split("=", 1))
            assert key not in settings, f"{path.name} sets {key} twice in one stanza"
            settings[key] = value
    return stanzas


def shipped(name, root=APP_ROOT):
    return read_conf(root / "default" / f"{name}.conf")
