"""The simulated company, for trying the app with no data."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from ueba.errors import OptionError
from ueba.options import COUNT, DAY, Option, one_of, parse_options
from ueba.splunk.command import Generating

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.simulate.company import Company
    from ueba.splunk.search import Search

FEWEST_DAYS = 30
MOST_PERSON_DAYS = 100_000  # About 2.5 million events.


class Demo(Generating):
    """Generates a simulated company, with planted attacks in the last third of its days, ending yesterday.

    A search that starts with it can train or checkpoint only models named demo or demo_something.
    """

    OPTIONS = (
        Option(
            "show",
            one_of("events", "history", "people", "truth"),
            "All events, those before the attacks begin, the staff, or what was planted.",
            "events",
        ),
        Option("people", COUNT, "How many people work there.", "200"),
        Option("days", COUNT, "How many days to simulate.", "60"),
    )
    EXAMPLE = "| uebademo show=history | uebafeatures | uebatrain model=demo"

    def generate(self) -> pa.Table:
        import pyarrow.compute as pc

        company = _company(self.search, self.options["people"], self.options["days"])
        show = self.options["show"]
        if show in ("people", "truth"):
            return getattr(company, show)
        events = company.events()
        return events.filter(pc.less(events["_time"], company.train_until)) if show == "history" else events


def demo_people(search: Search) -> pa.Table:
    """The staff of the company that this search generates, in place of the site's own."""
    arguments = re.split(r"\|\s*uebademo\b", search.text, maxsplit=1, flags=re.IGNORECASE)[1].partition("|")[0]
    given = dict(re.findall(r'(\w+)\s*=\s*"?(\d+)', arguments))
    sizes = parse_options(Demo.OPTIONS, {name: given[name] for name in ("people", "days") if name in given})
    return _company(search, sizes["people"], sizes["days"]).people


def _company(search: Search, people: int, days: int) -> Company:
    from ueba.simulate.company import Company

    if days < FEWEST_DAYS or people * days > MOST_PERSON_DAYS:
        raise OptionError(
            f"The demo cannot have {people} people over {days} days; "
            f"give at least {FEWEST_DAYS} days, and at most {MOST_PERSON_DAYS:,} people times days."
        )
    start = datetime.fromtimestamp(search.now - days * DAY, timezone.utc).date()
    return Company(people, days, start=start.isoformat())
