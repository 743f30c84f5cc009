"""What tasks share beyond their own users: the population's summaries, and the store."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from zlib import crc32

from ueba.baselines.population import Population
from ueba.notes import Notes
from ueba.spark.messages import DRIVER, Message, Messages
from ueba.store.series import Series

POPULATION = "population"
_MERGERS = 8


def population_messages(populations: Iterable[Population]) -> Iterator[Message]:
    """Each summary goes to the part that merges those of its owner."""
    for population in populations:
        yield Message(POPULATION, 0, Population({}, population.last_day))
        for owner, summary in population.summaries.items():
            yield Message(POPULATION, crc32(owner.encode()) % _MERGERS, Population({owner: summary}))


def merged_population(messages: Messages, notes: Notes) -> Population:
    merged = messages.by_part(_MERGERS, lambda part, parts, _: [Message(DRIVER, part, Population.merged(parts))]).kept()
    try:
        return Population.merged(merged.told(notes, large=True))
    finally:
        merged.release()


def staged_files(series: Series, after: int, files: Mapping[str, bytes | None]) -> dict[str, Any]:
    """Each attempt at a task writes under names of its own, and only the driver's commit puts one's files in use."""
    return series.stage(after, {name: data for name, data in files.items() if data is not None}).entries
