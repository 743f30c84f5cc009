"""Renders a template to a file."""

from __future__ import annotations

import jinja2

from ueba import __version__, wording
from ueba.files.writing import atomic_write
from ueba.notes import Notes


def write_page(path: str, template: str, title: str, summary: str, notes: Notes, **values: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(amount=wording.amount)
    page = environment.get_template(template).render(
        title=title, summary=summary, notes=list(notes), version=__version__, **values
    )
    with atomic_write(path) as file:
        file.write(page.encode())
    notes.say(f"The report is in {path}")
