import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.cli.rows import alerts
from ueba.console.wording import amount

HOSTILE = "<img src=x onerror=alert(1)>[red]{{7*7}}'"


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(name).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def test_the_report_has_every_alert_with_a_plot_and_fetches_nothing(trained):
    trained("explain later.csv --model m -o explained.csv --report r.html")
    page, queue = Page("r.html"), alerts("explained.csv")
    assert queue and all(row["ueba_reason"] in page.text for row in queue)
    assert page.values("aria-label").count("Score") == len({row["user"] for row in queue})
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))
    assert not page.values("src") and "script" not in dict(page.tags) and "nan" not in "".join(page.values("d"))


def test_users_text_stays_text(trained):
    trained("score later.csv --model m -o scored.csv")
    text = Path("scored.csv").read_text(encoding="utf-8").replace(alerts("scored.csv")[0]["user"], HOSTILE)
    Path("hostile.csv").write_text(text, encoding="utf-8")
    outcome = trained("explain hostile.csv --model m --report r.html")
    page = Page("r.html")
    assert HOSTILE in outcome.out and HOSTILE in page.text and "img" not in dict(page.tags)


def test_a_report_without_alerts_says_so(trained):
    Path("none.csv").write_text(Path("later.csv").read_text(encoding="utf-8").partition("\n")[0] + "\n")
    assert trained("explain none.csv --model m --report r.html").out.startswith("0 alerts")
    assert "Nothing was unusual" in Page("r.html").text


def test_evaluate_agrees_with_scoring_at_each_budget_and_draws_the_curves(trained):
    figures = json.loads(trained("evaluate rows.csv --model m --labels labels.csv --json --report e.html").out)
    trained("score later.csv --model m --budget 10 -o scored.csv")
    assert figures["budgets"][-1]["alerts"] == len(alerts("scored.csv")) > figures["budgets"][0]["alerts"]
    assert 0 < figures["caught_by_alerts"] <= figures["incidents"] == 2
    assert all(kind in Page("e.html").text for kind in ("logon", "antivirus", "email", "process", "no autoencoder"))
    assert all(each in Page("e.html").text for each in ("A budget is", "1 (in use)", "--budget"))


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (0.25, "0.25"), (999.7, "1k"), (64_300_000, "64.3M"), (-12, "-12")]
)
def test_amounts(value, text):
    assert amount(value) == text
