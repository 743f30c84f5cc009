from pyarrow import parquet

from ueba.cli.main import main


def cli(*words, **options):
    """The rows that a command writes."""
    flags = [each for name, value in options.items() for each in (f"--{name}", str(value))]
    assert main([*map(str, words), *flags]) == 0
    return parquet.read_table(options["out"]) if "out" in options else None


def assert_same(frame, table):
    """Every cell, in any order of rows and columns."""
    found = frame.toArrow()
    assert sorted(found.column_names) == sorted(table.column_names) and len(found) == len(table) > 0
    for ours, theirs in zip(*(_in_order(each.select(table.column_names)) for each in (found, table))):
        assert ours == theirs


def _in_order(table):
    return sorted(
        table.to_pylist(), key=lambda row: str([row.get(name) for name in ("user", "_time", "ueba_id")] + [row])
    )
