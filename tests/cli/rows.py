import csv
from pathlib import Path


def read(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def alerts(name):
    """Worst first."""
    return sorted((row for row in read(name) if row["ueba_alert"] == "1"), key=lambda row: -float(row["ueba_score"]))
