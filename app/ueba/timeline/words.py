"""Says what some events were: what was done, to what, and from where."""

from __future__ import annotations

import numpy as np

from ueba.signals.activities import Activities, count_signal
from ueba.signals.sentences import listed, sentence, size
from ueba.timeline.events import Events

_NAMED, _LONGEST = 3, 120
# Each column, with the words that lead to its values.
_DETAILS = {
    **dict.fromkeys(("operation", "process", "command"), ""),
    "object": "on ",
    "file_type": "of type ",
    "target_user": "for ",
    "app": "in ",
    **dict.fromkeys(("dest", "url_domain"), "at "),
    "recipient_domain": "to ",
    "reason": "reason: ",
}


def words_for(events: Events, places: np.ndarray, activities: Activities) -> str:
    """Events of one kind are told in detail. Of several kinds, only how many there were of each."""
    totals = np.bincount(events.kind[places], events.count[places])
    kinds = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist()
    first, *rest = (
        sentence(count_signal(events.kinds[kind], activities).reason, totals[kind], "", "") for kind in kinds
    )
    parts = [", ".join([first, *(each[0].lower() + each[1:] for each in rest)])]
    if not rest:
        details: dict[str, str] = {}  # An application is often the destination too.
        for name, lead in _DETAILS.items():
            if values := _few(events.commonest(name, places)):
                details.setdefault(values.lower(), lead + values)
        parts += details.values()
        parts += [size(total)] if (total := events.bytes[places].sum()) >= 1 else []
    return "; ".join([*parts, *_origin(events, places)])


def _origin(events: Events, places: np.ndarray) -> list[str]:
    codes, names = events.column("src")
    sources = events.commonest("src", places)
    told = [_placed(events, name, places[codes[places] == names.index(name)]) for name in sources[:_NAMED]]
    origin = listed(told, len(sources)) or _place(events, places)
    return [f"from {origin}"] if origin else []


def _placed(events: Events, source: str, places: np.ndarray) -> str:
    return f"{source} ({place})" if (place := _place(events, places)) else source


def _place(events: Events, places: np.ndarray) -> str:
    city, country = (events.commonest(name, places[:1])[:1] for name in ("city", "country"))
    return ", ".join([*map(str.title, city), *map(str.upper, country)])


def _few(values: list[str]) -> str:
    return listed([each[:_LONGEST] + "…" * (len(each) > _LONGEST) for each in values[:_NAMED]], len(values))
