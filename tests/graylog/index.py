"""What stands behind the Graylog double: a list in memory, or a real OpenSearch.

Messages are dicts with `timestamp` in epoch milliseconds. Ranges are half-open.
"""

import bisect
import json
import re
from collections import defaultdict

import urllib3

EMPTY = "(Empty Value)"
ID = "gl2_message_id"
MOST_CLAUSES = 1024


class QueryFailed(Exception):
    pass


class MemoryIndex:
    def __init__(self, window=10_000):
        self.window = window
        self._messages, self._times = [], []

    def add(self, messages):
        first = bisect.bisect_left(self._times, min((message["timestamp"] for message in messages), default=2**63))
        tail = sorted([*self._messages[first:], *messages], key=lambda message: (message["timestamp"], message[ID]))
        self._messages[first:], self._times[first:] = tail, [message["timestamp"] for message in tail]

    def search(self, query, streams, start, end, skip, size, descending, fields=None):
        if skip + size > self.window:
            raise QueryFailed(f"Result window is too large, from + size must be at most [{self.window}]")
        hits = self._hits(query, streams, start, end, None if descending else skip + size)
        hits, wanted = (hits[::-1] if descending else hits)[skip : skip + size], set(fields or ())
        return [{name: hit[name] for name in hit.keys() & wanted} for hit in hits] if fields else hits

    def aggregate(self, query, streams, start, end, groups, metrics):
        return list(_buckets(self._hits(query, streams, start, end, None), groups, metrics))

    def _hits(self, query, streams, start, end, limit):
        matches, hits = parse_query(query), []
        for place in range(bisect.bisect_left(self._times, start), bisect.bisect_left(self._times, end)):
            message = self._messages[place]
            if message["streams"] in streams and matches(message):
                hits.append(message)
                if len(hits) == limit:
                    break
        return hits


def _buckets(messages, groups, metrics):
    if not groups:
        measured = [[each[field or ID] for each in messages if (field or ID) in each] for _, field in metrics]
        if any(isinstance(v, str) for (name, _), values in zip(metrics, measured) if name == "sum" for v in values):
            raise QueryFailed("Field of type [keyword] is not supported for aggregation [sum]")
        functions = {"count": len, "sum": lambda v: float(sum(v)), "min": min, "max": max}
        yield [functions[function](values) for (function, _), values in zip(metrics, measured)]
        return
    (field, limit), by_value = groups[0], defaultdict(list)
    for message in messages:
        value = message.get(field, EMPTY)
        for each in value if isinstance(value, list) else [value]:  # a message counts once for each of its values
            by_value[str(each)].append(message)
    for value in sorted(by_value, key=lambda value: -len(by_value[value]))[:limit]:
        yield from ([value, *row] for row in _buckets(by_value[value], groups[1:], metrics))


def parse_query(query):
    """The part of Lucene's syntax that ueba and its tests use. The rest is refused."""
    quoted, pattern = r'(?:[\w@-]+:)?"(?:\\.|[^"\\])*"', r"[\w@-]+:/(?:\\.|[^/\\])*/"
    words = re.findall(rf"[\w@-]+:\{{\S+ TO \*\]|{quoted}|{pattern}|[()]|[^\s()]+", query)[::-1]

    if words.count("OR") >= MOST_CLAUSES:
        raise QueryFailed(f"maxClauseCount is set to {MOST_CLAUSES}")

    def joined(operator, combine, part):
        parts = [part()]
        while words and words[-1] == operator:
            words.pop()
            parts.append(part())
        return parts[0] if len(parts) == 1 else lambda message: combine(each(message) for each in parts)

    def either():
        return joined("OR", any, lambda: joined("AND", all, term))

    def term():
        word = words.pop() if words else ""
        if word == "*":
            return lambda message: True
        if word == "NOT":
            inner = term()
            return lambda message: not inner(message)
        if word == "(":
            inner = either()
            if words and words.pop() == ")":
                return inner
        if word.startswith('"'):
            return lambda message: _words(word) in _words(message.get("message", ""))
        field, _, value = word.partition(":")
        if value.startswith("/"):
            return lambda message: field in message and bool(re.fullmatch(value[1:-1], str(message[field])))
        if field == "_exists_":
            return lambda message: value in message
        if above := re.fullmatch(r"\{(\S+) TO \*\]", value):
            return lambda message: message.get(field, "") > above[1]
        if re.fullmatch(r'\w+|".*"', value):
            return lambda message: str(message.get(field)) == value.strip('"')
        raise QueryFailed(f"Cannot parse query, cause: {word!r}")

    matches = either()
    if words:
        raise QueryFailed(f"Cannot parse query, cause: {words[-1]!r}")
    return matches


def _words(text):
    return " ".join(["", *re.findall(r"\w+", text.lower()), ""])


class OpenSearchIndex:
    """Mapped as Graylog maps it: text is a keyword, except in `message`, `full_message` and `source`."""

    def __init__(self, url, name):
        self._url = f"{url}/{name}"
        strings = {"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}
        fields = {
            "timestamp": {"type": "date", "format": "epoch_millis"},
            **{name: {"type": "text"} for name in ("message", "full_message", "source")},
            ID: {"type": "keyword"},
        }
        settings = {"number_of_shards": 3, "number_of_replicas": 0}
        self._call(
            "PUT", "", {"settings": settings, "mappings": {"dynamic_templates": [strings], "properties": fields}}
        )

    def add(self, messages):
        for first in range(0, len(messages), 10_000):
            lines = "".join(f'{{"index":{{}}}}\n{json.dumps(each)}\n' for each in messages[first : first + 10_000])
            reply = self._call("POST", "/_bulk?refresh=true", lines)
            assert not reply["errors"], next(item for item in reply["items"] if "error" in item["index"])

    def search(self, query, streams, start, end, skip, size, descending, fields=None):
        order = "desc" if descending else "asc"
        paging = {"from": skip, "size": size, "sort": [{"timestamp": order}, {ID: order}], "_source": fields or True}
        return [hit["_source"] for hit in self._search(query, streams, start, end, paging)["hits"]["hits"]]

    def aggregate(self, query, streams, start, end, groups, metrics):
        nested = {
            f"m{i}": {name.replace("count", "value_count"): {"field": field}}
            for i, (name, field) in enumerate(metrics)
            if field
        }
        for field, limit in reversed(groups):
            terms = {"terms": {"script": _KEY_SCRIPT % {"field": field, "empty": EMPTY}, "size": limit}}
            nested = {"group": {**terms, "aggs": nested}}

        def rows(bucket):
            if "group" not in bucket:
                return [[bucket.get(f"m{i}", {"value": bucket["doc_count"]})["value"] for i in range(len(metrics))]]
            return [[inner["key"], *row] for inner in bucket["group"]["buckets"] for row in rows(inner)]

        return rows(self._search(query, streams, start, end, {"size": 0, "aggs": nested})["aggregations"])

    def _search(self, query, streams, start, end, rest):
        filters = [
            {"query_string": {"query": query}},
            {"terms": {"streams": list(streams)}},
            {"range": {"timestamp": {"gte": start, "lt": end}}},
        ]
        return self._call("POST", "/_search", {"query": {"bool": {"filter": filters}}, **rest})

    def _call(self, method, path, body):
        text = body if isinstance(body, str) else json.dumps(body)
        headers = {"Content-Type": "application/json"}
        reply = urllib3.request(method, self._url + path, body=text, headers=headers, timeout=300)
        if reply.status >= 300:
            raise QueryFailed(reply.json()["error"]["root_cause"][0]["reason"])
        return reply.json()


_KEY_SCRIPT = "doc.containsKey('%(field)s') && doc['%(field)s'].size() > 0 ? doc['%(field)s'] : ['%(empty)s']"
