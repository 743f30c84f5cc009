"""Renders templates. Pages have no script and fetch nothing, and every value passes through Jinja's escaping."""

from __future__ import annotations

import jinja2

from ueba import __version__
from ueba.alerts.verdicts import VERDICTS
from ueba.console import wording
from ueba.files.writing import atomic_write
from ueba.notes import Notes

JINJA_OPTIONS = {
    "loader": jinja2.PackageLoader(__package__),
    "autoescape": True,
    "undefined": jinja2.StrictUndefined,
    "trim_blocks": True,
    "lstrip_blocks": True,
}


def furnish(environment: jinja2.Environment) -> jinja2.Environment:
    words = (wording.amount, wording.counted, wording.date, wording.headlines, wording.label, wording.moment)
    environment.filters.update({each.__name__: each for each in words})
    environment.globals.update(version=__version__, VERDICTS=VERDICTS)
    return environment


def rendered(template: str, **values: object) -> str:
    """A page that stands alone, with no link to the console."""
    environment = furnish(jinja2.Environment(**JINJA_OPTIONS))  # type: ignore[arg-type]
    return environment.get_template(template).render({"url_for": None, "notes": (), **values})


def write_page(path: str, template: str, notes: Notes, **values: object) -> None:
    page = rendered(template, notes=list(notes), **values)
    with atomic_write(path) as file:
        file.write(page.encode())
    notes.say(f"The report is in {path}")
