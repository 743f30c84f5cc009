"""Writes the app's files that follow from its commands: `python -m ueba.splunk.generate`."""

from __future__ import annotations

import inspect
from pathlib import Path

from ueba.options import Option
from ueba.splunk.catalogue import ALERT_ACTIONS, COMMANDS, Entry

APP_FOLDER = Path(__file__).resolve().parents[3]
HEADER = "# Written by `python -m ueba.splunk.generate`.\n"
SCRIPT = """{header}import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from ueba.splunk.launch import {function}

{function}("{name}")
"""


def generated_files() -> dict[str, str]:
    """Each file's text, by its path in the app."""
    functions = {**dict.fromkeys(COMMANDS, "run_command"), **dict.fromkeys(ALERT_ACTIONS, "run_alert_action")}
    return {
        **{f"bin/{name}.py": SCRIPT.format(header=HEADER, function=run, name=name) for name, run in functions.items()},
        "default/commands.conf": "\n".join([HEADER, *map(_command_stanza, COMMANDS.values())]),
        "default/searchbnf.conf": "\n".join([HEADER, *map(_help_stanza, COMMANDS.values())]),
    }


def _stanza(name: str, settings: dict[str, str]) -> str:
    return "".join([f"[{name}]\n", *(f"{key} = {value}\n" for key, value in settings.items())])


def _command_stanza(entry: Entry) -> str:
    settings = {
        "filename": f"{entry.name}.py",
        "chunked": "true",
        "python.version": "python3.9",
        "python.required": "3.9, 3.13",
        "is_risky": str(entry.is_risky).lower(),
    }
    return _stanza(entry.name, settings)


def _help_stanza(entry: Entry) -> str:
    command = entry.load()
    paragraphs = [" ".join(text.split()) for text in inspect.cleandoc(command.__doc__ or "").split("\n\n")]
    settings = {
        "syntax": " ".join([entry.name, *map(_syntax, command.OPTIONS)]),
        "shortdesc": paragraphs[0],
        "description": r" \p\ ".join([*paragraphs, *map(_describe, command.OPTIONS)]),
        "example1": command.EXAMPLE,
        "comment1": paragraphs[0],
        "usage": "public",
    }
    return _stanza(f"{entry.name}-command", settings)


def _syntax(option: Option) -> str:
    term = f"{option.name}={option.kind.syntax}"
    return term if option.required else f"({term})?"


def _describe(option: Option) -> str:
    return f"{option.name}: {option.help}" + (f" The default is {option.default}." if option.default else "")


if __name__ == "__main__":
    for path, text in generated_files().items():
        (APP_FOLDER / path).write_text(text, encoding="utf-8")
