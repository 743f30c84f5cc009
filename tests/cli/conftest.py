from typing import NamedTuple

import pytest

from ueba.cli.main import main
from ueba.files.writing import write_table
from ueba.simulate.company import Company


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def ueba(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def company():
    return Company(people=30, days=60, attacks=["brute_force", "stolen_account"], lookalikes=False)


@pytest.fixture(scope="session")
def files(company, tmp_path_factory):
    """The company's events, people and labels, and its feature rows before and after 14 February."""
    from ueba.evaluation.days import between
    from ueba.simulate.rows import feature_rows

    folder, rows = tmp_path_factory.mktemp("company"), feature_rows(company)
    tables = {
        "events.parquet": company.events(),
        "people.csv": company.people,
        "labels.csv": company.labels,
        "rows.csv": rows,
        "earlier.csv": between(rows, end=company.train_until),
        "later.csv": between(rows, company.train_until),
    }
    for name, table in tables.items():
        write_table(table, folder / name)
    return folder


@pytest.fixture
def trained(ueba, files, tmp_path):
    """`ueba`, with the company's files at hand and a model m."""
    for file in files.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    assert ueba("train earlier.csv --model m --detectors profile").status == 0
    return ueba
