"""`demo`: `run` on a simulated company, with the truth beside the alerts."""

from __future__ import annotations

import gzip
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ueba import options
from ueba.api.replay import KEPT_MODEL, TOP, TRAINING, Replay
from ueba.cli import inputs, serve
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.console.wording import counted, date
from ueba.errors import OptionError, StoreError
from ueba.events.options import MASK
from ueba.notes import Notes
from ueba.options import Option, whole_number

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.console.desk import Desk
    from ueba.console.queue import Queue
    from ueba.simulate.rows import Simulated

MOST_USER_DAYS = 5_000_000


COMPANY = (
    Option("size", whole_number(10, 50_000), "How many people the company has.", "200"),
    Option("days", whole_number(21, 3650), "How many days to simulate. The first two thirds train.", "90"),
    Option("seed", whole_number(0, 999_999), "Another number gives another company.", "0"),
)
OPTIONS = (*COMPANY, *options.FEATURES, KEPT_MODEL, *TRAINING, TOP, MASK)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "demo", "Run on a simulated company with planted attacks.", run)
    add_options(parser, OPTIONS)
    parser.add_argument(
        "--vendors", action="store_true", help="Simulate identity and cloud logs, in their vendors' own formats."
    )
    parser.add_argument(
        "--save", metavar="FOLDER", help="Write the events, people and labels, to try other commands on."
    )
    inputs.add_output(parser, "every scored row, with reasons for the alerts")
    inputs.add_queue(parser, report="ueba-demo.html")
    parser.add_argument("--serve", action="store_true", help="Then open the console on it, to try case work.")
    add_options(parser, serve.OPTIONS)


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.cli.queue import present
    from ueba.simulate.audit.company import AuditedCompany
    from ueba.simulate.company import Company
    from ueba.simulate.lookalikes import LOOKALIKES
    from ueba.simulate.rows import feature_rows

    settings = option_values(arguments, OPTIONS)
    if settings["size"] * settings["days"] > MOST_USER_DAYS:
        raise OptionError(f"The demo holds {MOST_USER_DAYS:,} user-days; lower --size or --days.")
    option_values(arguments, serve.OPTIONS)
    inputs.check_arguments(arguments)
    # Only a verdict can tell a recurring look-alike from an attack, and nobody gives one here.
    harmless = [kind for kind, story in LOOKALIKES.items() if not story.recurring]
    shape = settings["size"], settings["days"], settings["seed"]
    company = AuditedCompany(*shape) if arguments.vendors else Company(*shape, lookalikes=harmless)
    if arguments.save:
        _save(company, Path(arguments.save), notes)
    rows = feature_rows(company, notes, settings["level"], settings["span"])
    if settings["mask"]:
        rows = _masked(rows, company, notes)
    replay = Replay(rows, {**settings, "train_until": company.train_until}, notes, heed_feedback=False)
    explained = replay.explain(replay.score().rows, settings["top"])
    planted = {
        (row["user"], row["day"]): ("attack: " if row["attack"] else "harmless: ") + row["kind"].replace("_", " ")
        for row in company.truth.sort_by("attack").to_pylist()
    }
    queue = present(explained, rows, arguments, notes, planted)
    if arguments.out != "-":
        print("\n" + _outcome(company, queue))
    if arguments.serve:
        serve.serve(_desk(company, replay, explained, bool(settings["mask"])), arguments, notes)
    elif arguments.out != "-":
        program = sys.argv[0] if Path(sys.argv[0]).stem == "ueba" else "ueba"
        print(f"To open these cases in the console, run `{program} demo --serve`. For your own, there is `ueba serve`.")


def _desk(company: Simulated, replay: Replay, explained: pa.Table, mask: bool) -> Desk:
    """On a store of its own, so that what is tried on made-up people leaves no trace."""
    from ueba.console.desk import Desk, Platform
    from ueba.console.sources import InMemory
    from ueba.events.policy import Privacy
    from ueba.store.base import Store
    from ueba.store.locations import default_store
    from ueba.store.memory import MemoryBackend

    store = Store(MemoryBackend())
    store.backend.put(replay.engine.store.backend.values(f"models/{replay.model}/"))
    if mask:  # The rows were masked with the key of the user's own store.
        store.backend.put(default_store().backend.values("names/"))
    site = company.site(privacy=Privacy(store, mask=mask))
    platform = Platform(replay.model, lambda _, start, end: company.search(start, end))
    return Desk(store, InMemory(explained), lambda: site, platform)


def _masked(rows: pa.Table, company: Simulated, notes: Notes) -> pa.Table:
    """The company's truth gets the same pseudonyms."""
    from ueba.events.policy import Privacy
    from ueba.events.site import Site
    from ueba.features.protection import protected, with_pseudonyms
    from ueba.store.locations import default_store

    store = default_store()
    company.truth = with_pseudonyms(company.truth, store)
    return protected(rows, Site(privacy=Privacy(store, mask=True, trial=True)), notes)


def _outcome(company: Simulated, queue: Queue) -> str:
    alerted = {(alert.user, date(alert.date)) for alert in queue.worst(len(queue))}
    attacks = company.labels.to_pylist()
    kinds = {row["incident"]: row["kind"].replace("_", " ") for row in attacks}
    caught = {row["incident"] for row in attacks if (row["user"], row["day"]) in alerted}
    missed = ", ".join(sorted({kind for incident, kind in kinds.items() if incident not in caught}))
    sentence = f"Alerts caught {len(caught)} of {counted(len(kinds), 'planted attack')}"
    return f"{sentence}; missed: {missed}." if missed else f"{sentence}."


def _save(company: Simulated, folder: Path, notes: Notes) -> None:
    from ueba.simulate.audit.company import AuditedCompany

    events = "events.jsonl.gz" if isinstance(company, AuditedCompany) else "events.csv.gz"
    tables = {"people.csv": company.people, "labels.csv": company.labels}
    if taken := [name for name in (events, *tables) if (folder / name).exists()]:
        raise OptionError(f"{folder} already has {taken[0]}; give --save another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot make the folder {folder} ({error.strerror}); give --save another.") from None
    if isinstance(company, AuditedCompany):
        with gzip.open(folder / events, "wt", compresslevel=1, encoding="utf-8") as file:
            file.writelines(f"{line}\n" for lines in company.lines() for line in lines)
    else:
        inputs.write_rows(company.events(), str(folder / events), notes)
    for name, table in tables.items():
        inputs.write_rows(table, str(folder / name), notes)
