"""Rewrites the reference at the end of docs/cli.md from the parsers: python -m tests.cli.reference"""

import argparse
from pathlib import Path

from ueba.cli.main import build_parser

PAGE = Path(__file__).resolve().parents[2] / "docs" / "cli.md"
MARKER = "<!-- The rest is written by: python -m tests.cli.reference -->\n"
SHORTEST_SHARED_RUN = 4


def commands(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield child.prog, child
                yield from commands(child)


def arguments(parser):
    """(name, line) for each argument."""
    for action in parser._actions:
        if not isinstance(action, (argparse._HelpAction, argparse._SubParsersAction)):
            value = "" if action.nargs == 0 else (action.metavar or action.dest.upper()) + "..." * (action.nargs == "+")
            name = next(iter(action.option_strings), value)
            usage = f"{name} {value}".strip() if action.option_strings else value
            required = "Required. " * bool(action.required and action.option_strings)
            cells = f"`{usage}`", required + (action.help or "").replace("%%", "%")
            yield name, "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page():
    """An option that reads the same as under an earlier command is named and not repeated, if several do."""
    parsers = sorted(
        commands(build_parser()), key=lambda each: each[0].split()[1] in ("demo", "run", "inspect", "evaluate")
    )
    text, first_seen = [PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER], {}
    for command, parser in parsers:
        lines, shared = [], {}
        for name, line in arguments(parser):
            shared.setdefault(first_seen.setdefault(line, command), {})[name] = line
        own = shared.pop(command, {})
        for other, repeated in shared.items():
            if len(repeated) < SHORTEST_SHARED_RUN:
                own.update(repeated)
            else:
                lines.append(f"| {', '.join(f'`{name}`' for name in repeated)} | As for `{other}`. |")
        lines = [line for name, line in arguments(parser) if name in own] + lines
        text.append(f"### `{command}`\n\n{parser.description}\n")
        if lines:
            text.append("\n".join(["| Argument | Meaning |", "|---|---|", *lines, ""]))
    return "\n".join(text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
