"""The content pack's dashboards. Graylog stores a widget twice, as a display and as a search; here it is said once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Callable

ALERTS = "ueba_alert:1"
HIGH = f"{ALERTS} AND ueba_severity:high"
DAY = 86_400


@dataclass(frozen=True)
class Widget:
    """`look` is a visualisation or "messages"; `fields` are its groups or its columns; `place` is on a grid 12 wide."""

    title: str
    look: str
    place: tuple[int, int, int, int]  # column, row, width, height
    fields: Sequence[str] = ()
    series: Sequence[str] = ("card(ueba_case)",)
    query: str = ALERTS


@dataclass(frozen=True)
class Dashboard:
    title: str
    summary: str
    days: int
    widgets: Sequence[Widget]


FINDING_COLUMNS = (
    "timestamp",
    "user",
    "ueba_time",
    "ueba_severity",
    "ueba_case",
    "ueba_change",
    "ueba_reason",
    "ueba_link",
)
WORK_COLUMNS = ("timestamp", "user", "ueba_case", "ueba_by", "ueba_did", "ueba_notes")
DASHBOARDS = (
    Dashboard(
        "UEBA triage",
        "Who behaved unusually, and why. To work on a case in the console, open a finding's ueba_link.",
        7,
        (
            Widget("Cases", "numeric", (1, 1, 2, 2)),
            Widget("High severity", "numeric", (3, 1, 2, 2), query=HIGH),
            Widget("Users", "numeric", (5, 1, 2, 2), series=("card(user)",)),
            Widget("Cases over time", "bar", (7, 1, 6, 2), ("timestamp",)),
            Widget(
                "Cases, worst first",
                "table",
                (1, 3, 4, 6),
                ("ueba_case", "ueba_severity", "user"),
                ("max(ueba_score)",),
            ),
            Widget("Findings and their reasons", "messages", (5, 3, 8, 6), FINDING_COLUMNS),
            Widget("Verdicts and case work", "messages", (1, 9, 12, 4), WORK_COLUMNS, query="_exists_:ueba_by"),
        ),
    ),
    Dashboard(
        "UEBA entity",
        'One user\'s findings. Type user:"name" in the search bar.',
        90,
        (
            Widget("Highest score", "scatter", (1, 1, 6, 3), ("timestamp",), ("max(ueba_score)",)),
            Widget("Risk at each finding", "scatter", (7, 1, 6, 3), ("timestamp",), ("max(ueba_risk)",)),
            Widget("Techniques", "table", (1, 4, 3, 6), ("ueba_technique",)),
            Widget(
                "Observed against expected",
                "messages",
                (4, 4, 9, 6),
                ("user", "ueba_time", "ueba_feature", "ueba_observed", "ueba_expected", "ueba_peers", "ueba_link"),
            ),
        ),
    ),
)


def view(dashboard: Dashboard, stream: str, identify: Callable[[str], str]) -> dict[str, Any]:
    """The `search` and `state` of a dashboard entity. `identify` turns a name into a stable UUID."""
    timerange = {"type": "relative", "from": dashboard.days * DAY}
    tab = identify(f"{dashboard.title}/tab")
    searches, displays = [], []
    for widget in dashboard.widgets:
        name = f"{dashboard.title}/{widget.title}"
        text = f"streams:{stream} AND {widget.query}"
        scope = {"query": _query(text), "timerange": timerange, "streams": [], "filters": []}
        searches.append({"id": identify(f"{name}/search"), **scope, **_search(widget)})
        displays.append({"id": identify(name), **scope, **_display(widget)})
    by_id = {display["id"]: widget for display, widget in zip(displays, dashboard.widgets)}
    query = {"id": tab, "timerange": timerange, "query": _query(""), "filters": [], "search_types": searches}
    state = {
        "titles": {"tab": {"title": "Findings"}, "widget": {key: widget.title for key, widget in by_id.items()}},
        "widgets": displays,
        "widget_mapping": {display["id"]: [search["id"]] for display, search in zip(displays, searches)},
        "positions": {key: dict(zip(("col", "row", "width", "height"), widget.place)) for key, widget in by_id.items()},
        "formatting": {"highlighting": []},
        "display_mode_settings": {"positions": {}},
    }
    return {"queries": [query], "state": {tab: state}}


def _search(widget: Widget) -> dict[str, Any]:
    if widget.look == "messages":
        return {"type": "messages", "limit": 150, "offset": 0, "decorators": []}
    series = [(text, *text.rstrip(")").split("(")) for text in widget.series]
    return {
        "type": "pivot",
        "name": "chart",
        "series": [{"id": text, "type": function, "field": field} for text, function, field in series],
        "row_groups": [{"type": kind, "fields": [field], **config} for field, kind, config in _groups(widget)],
        "column_groups": [],
        "sort": _sort(widget),
        "rollup": True,
    }


def _display(widget: Widget) -> dict[str, Any]:
    if widget.look == "messages":
        newest_first = [{"type": "pivot", "field": "timestamp", "direction": "Descending"}]
        listing = {"fields": list(widget.fields), "show_message_row": False, "decorators": [], "sort": newest_first}
        return {"type": "messages", "config": listing}
    chart = {
        "visualization": widget.look,
        "row_pivots": [{"type": kind, "fields": [field], "config": config} for field, kind, config in _groups(widget)],
        "column_pivots": [],
        "series": [{"function": text, "config": {"name": None}} for text in widget.series],
        "sort": _sort(widget),
        "rollup": False,
        "event_annotation": False,
    }
    return {"type": "aggregation", "config": chart}


def _groups(widget: Widget) -> list[tuple[str, str, dict[str, Any]]]:
    by_time = {"interval": {"type": "auto", "scaling": 1}}
    return [(f, "time", by_time) if f == "timestamp" else (f, "values", {"limit": 50}) for f in widget.fields]


def _sort(widget: Widget) -> list[dict[str, str]]:
    return [{"type": "series", "field": widget.series[0], "direction": "Descending"}] if widget.look == "table" else []


def _query(text: str) -> dict[str, str]:
    return {"type": "elasticsearch", "query_string": text}
