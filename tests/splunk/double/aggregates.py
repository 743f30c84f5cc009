"""What stats and tstats share."""

import itertools
import re

from tests.splunk.double.syntax import SplError, number, text_of, unquote, values_of, wildcard, words


def _of_numbers(function):
    def reduce(values):
        numbers = [each for each in map(number, values) if each is not None]
        return function(numbers) if numbers else None

    return reduce


# Each takes a group's values of one field, in row order.
AGGREGATES = {
    "count": len,
    "dc": lambda values: len(set(values)),
    "max": _of_numbers(max),
    "min": _of_numbers(min),
    "sum": _of_numbers(sum),
    "values": lambda values: sorted(set(values)),
}


def parse_aggregation(text):
    """The (function, field or None, output name) of each aggregate, and the words after `by`."""
    tokens = words(text)
    cut = next((place for place, token in enumerate(tokens) if token.lower() == "by"), len(tokens))
    pending, aggregates = tokens[:cut], []
    while pending:
        term = pending.pop(0)
        match = re.fullmatch(r"(\w+)(?:\(([^()]+)\))?", term)
        if not match or match[1] not in AGGREGATES or not (match[2] or match[1] == "count"):
            raise SplError(f"aggregate not implemented: {term}")
        name = unquote(term)
        if pending and pending[0].lower() == "as":
            name, pending = unquote(pending[1]), pending[2:]
        aggregates.append((match[1], match[2] and unquote(match[2]), name))
    by = [unquote(token) for token in tokens[cut + 1 :]]
    if any("*" in name for name in by) or {name for *_, name in aggregates} & set(by):
        raise SplError(f"a by-field cannot be a wildcard or an output: {text}")
    return aggregates, by


def group(rows, by):
    """As in Splunk, a row with a null by-field is dropped, and one with a multivalue joins a group for each value."""
    groups = {} if by else {(): []}
    for row in rows:
        values = tuple(map(row.get, by))
        is_plain = set(map(type, values)) == {str}
        for key in [values] if is_plain else itertools.product(*map(values_of, values)):
            groups.setdefault(key, []).append(row)
    return groups


def summarise(members, aggregates):
    results = {}
    for function, field, name in aggregates:
        if field and "*" in field:
            matches = filter(None, map(wildcard(field).fullmatch, {key for row in members for key in row}))
            results |= summarise(members, [(function, match[0], name.replace("*", match[1])) for match in matches])
        else:
            values = [value for row in members for value in values_of(row.get(field))] if field else members
            results[name] = text_of(AGGREGATES[function](values))
    return {name: value for name, value in results.items() if value is not None}


def aggregate(rows, aggregates, by):
    groups = sorted(group(rows, by).items(), key=lambda item: item[0])
    return [{**dict(zip(by, key)), **summarise(members, aggregates)} for key, members in groups]
