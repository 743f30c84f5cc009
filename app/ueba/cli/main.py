"""Chooses a command, runs it, and turns every failure into one sentence and an exit status.

A command is a module with `register(subparsers)`, which adds a parser with `set_defaults(run=function)`.
The function takes the parsed arguments and a `Notes`, prints its result, and may return an exit status.
"""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence

from ueba import __version__
from ueba.api.progress import reported_notes
from ueba.cli.arguments import Parser
from ueba.errors import OptionError, UebaError

# In the order of `ueba --help`.
COMMANDS = {
    "demo": "ueba.cli.demo",
    "run": "ueba.cli.run",
    "inspect": "ueba.cli.inspect",
    **dict.fromkeys(("features", "train", "score", "explain"), "ueba.cli.steps"),
    "cases": "ueba.cli.cases",
    "timeline": "ueba.cli.timeline",
    "watch": "ueba.cli.watch",
    "serve": "ueba.cli.serve",
    "rules": "ueba.cli.rules",
    "feedback": "ueba.cli.feedback",
    "risk": "ueba.cli.risk",
    "evaluate": "ueba.cli.evaluate",
    "models": "ueba.cli.models",
    **dict.fromkeys(("privacy", "reveal", "audit", "exclude", "erase"), "ueba.cli.privacy"),
    "graylog": "ueba.cli.graylog",
}

FAILED, MISUSED, INTERNAL_FAULT, INTERRUPTED, PIPE_CLOSED = 1, 2, 70, 130, 141


def build_parser(command: str | None = None) -> Parser:
    """The parser of one command, or of all if it is not known."""
    parser = Parser(prog="ueba", description="Finds users and entities that behave unusually, and says why.")
    parser.add_argument("--version", action="version", version=f"ueba {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in [COMMANDS[command]] if command in COMMANDS else dict.fromkeys(COMMANDS.values()):
        importlib.import_module(module).register(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal's encoding
    try:
        arguments = build_parser(words[0]).parse_args(words)
        with reported_notes(masked=bool(getattr(arguments, "mask", None))) as notes:
            status = arguments.run(arguments, notes)
        sys.stdout.flush()
        return status or 0
    except UebaError as error:
        return _fail(str(error), MISUSED if isinstance(error, OptionError) else FAILED)
    except KeyboardInterrupt:
        return _fail("Interrupted; run the command again to finish its work.", INTERRUPTED)
    except BrokenPipeError:
        # The reader has seen enough. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except MemoryError:
        return _fail("Memory ran out; give fewer rows at a time, or use a larger machine.", FAILED)
    except Exception as error:
        if os.environ.get("UEBA_DEBUG"):
            raise
        cause = f"{type(error).__name__}: {error}"[:300]
        return _fail(f"An internal fault occurred ({cause}); run with UEBA_DEBUG=1 and report it.", INTERNAL_FAULT)


def _fail(sentence: str, status: int) -> int:
    print(f"ueba: {' '.join(sentence.split())}", file=sys.stderr)
    return status
