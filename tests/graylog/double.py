"""A Graylog on loopback, with the habits of the real one that trip a client."""

import base64
import json
import re
import threading
import time
from collections import defaultdict, deque
from datetime import datetime, timedelta
from urllib.parse import unquote

from tests.graylog.index import ID, MemoryIndex, QueryFailed
from tests.graylog.system import DEFAULT_SET, DEFAULT_STREAM, FORBIDDEN_STREAM, ROUTES, ApiError, System, only
from tests.store.loopback import LoopbackServer

TOKEN = "double-token"
EPOCH = datetime(1970, 1, 1)
SCOPE_KEYS = {"query", "streams", "timerange"}
EXPORT = "/api/views/search/messages"
MOST_FIELDS = 1000


class GraylogDouble(LoopbackServer, System):
    """`faults` spoils the next searches in turn: a status, "cut" (short of its length) or "truncated" (half a JSON).

    `search_only` is a proxy that lets nothing else through. `peak_heap` is the most bytes of results kept at once.
    """

    def __init__(self, index=None, version="7.1.0", tls=None):
        LoopbackServer.__init__(self, tls)
        System.__init__(self, version)
        self.url, self.index, self.search_only = self.address, index or MemoryIndex(), False
        self.faults, self.requests, self.longest_range_ms, self.exports_fail_after = [], [], None, None
        self.peak_heap, self._results, self._lock = 0, deque(maxlen=1000), threading.Lock()
        self.types = defaultdict(dict)  # by index set and field

    def add(self, events, stream=DEFAULT_STREAM, index_set=DEFAULT_SET):
        """Stores canonical or raw events, given as an Arrow table or as dicts with `_time`."""
        messages, types = [], {}
        for event in events if isinstance(events, list) else events.to_pylist():
            at = round(event["_time"] * 1000)
            fields = {k.replace(".", "_"): v for k, v in event.items() if v not in (None, "") and k != "_time"}
            # An id starts with the event's time, so it says nothing of when the event arrived.
            identity = f"{at:012X}{next(self._serial) * 2654435761 % 2**32:014X}"
            messages.append({"message": "m", "source": "s", ID: identity, **fields, "timestamp": at, "streams": stream})
            types.update(messages[-1])
        with self._lock:
            self.types[index_set] = {**{name: type(value) for name, value in types.items()}, **self.types[index_set]}
            self.index.add(messages)

    def receive(self, gelf):
        """Stores a GELF message as an input does, or says nothing if its index refuses it."""
        fields = {name[1:]: value for name, value in gelf.items() if name[0] == "_" and not isinstance(value, bool)}
        stream, index_set = self.route(fields)
        types = self.types[index_set]
        mistyped = any(type(value) is str and types.get(name) in (int, float) for name, value in fields.items())
        if not mistyped and len(types.keys() | fields.keys()) <= MOST_FIELDS:
            self.add([{**fields, "message": gelf["short_message"], "_time": gelf["timestamp"]}], stream, index_set)

    def shown(self, query):
        """What an admin's search of every stream finds."""
        return self.index.search(query, {DEFAULT_STREAM, *self.streams}, 0, 2**42, 0, 10_000, False)

    def answer(self, method, target, headers, body):
        fault = self.faults.pop(0) if self.faults and "/search/" in target else None
        try:
            if isinstance(fault, int):
                raise ApiError(fault, "Injected failure")
            result = self._route(method, target, headers, json.loads(body or b"null"))
        except ApiError as error:
            described = json.dumps({"type": "ApiError", "message": error.message}).encode()
            return error.status, described if error.message else b"", {}
        reply = result if isinstance(result, bytes) else b"" if result is None else json.dumps(result).encode()
        if fault:
            return 200, reply[: len(reply) // 2], {"Content-Length": len(reply)} if fault == "cut" else {}
        return 204 if result is None else 200, reply, {}

    def _route(self, method, path, headers, body):
        if self.search_only and not path.startswith("/api/search/"):
            raise ApiError(403, None)
        user, _, password = base64.b64decode(headers.get("Authorization", "")[6:]).decode().partition(":")
        if (user, password) != (TOKEN, "token") and self.users.get(user, [None])[0] != password:
            raise ApiError(401, None)
        if method != "GET" and "X-Requested-By" not in headers:
            raise ApiError(400, "CSRF protection header is missing.")
        if headers.get("Accept") != ("text/csv" if path == EXPORT else "application/json"):
            raise ApiError(406, "Not Acceptable")
        self.requests.append((method, path))
        for pattern, action in _ROUTES.items():
            if match := re.fullmatch(pattern, f"{method} {path}"):
                try:
                    with self._lock:
                        return action(self, body, *map(unquote, match.groups()))
                except QueryFailed as failure:
                    raise ApiError(400, str(failure)) from None
                except KeyError as missing:
                    raise ApiError(404, f"Not found: {missing}") from None
        raise ApiError(404, "HTTP 404 Not Found")

    def _messages(self, body):
        only(body, SCOPE_KEYS | {"fields", "sort", "sort_order", "from", "size"})
        fields, descending = body.get("fields", ["source", "timestamp"]), body.get("sort_order", "desc") == "desc"
        if body.get("sort", "timestamp") != "timestamp" or any("." in field for field in fields):
            raise ApiError(400, "Unsupported sort or field suffix")
        paging = body.get("from", 0), body.get("size", 10), descending
        hits = self.index.search(*self._capped(body), *paging, fields)
        self._keep(sum(300 + sum(80 + len(str(value)) for value in hit.values()) for hit in hits))
        rows = [[_iso(hit[f]) if f == "timestamp" else hit.get(f, "-") for f in fields] for hit in hits]
        schema = [{"column_type": "field", "field": field, "name": f"field: {field}"} for field in fields]
        return {"schema": schema, "datarows": rows, "metadata": {"effective_timerange": body["timerange"]}}

    def _export(self, body):
        """Keeps nothing, and has sent its status before it can fail."""
        only(body, {"query_string", "streams", "timerange", "fields_in_order", "chunk_size", "limit", "time_zone"})
        fields, zone = body["fields_in_order"], "Z" if body.get("time_zone") == "UTC" else "+05:30"
        scope = self._scope({**body, "query": body["query_string"]["query_string"]})
        hits = self.index.search(*scope, 0, body["limit"], self.version < "6", fields)[: self.exports_fail_after]
        rows = [[_iso(hit[f])[:-1] + zone if f == "timestamp" else hit.get(f) for f in fields] for hit in hits]
        failure = [["Failed to execute Search After request"]] * (self.version >= "6" and bool(self.exports_fail_after))
        lines = [fields] * bool(rows) + rows + failure
        return "".join(",".join(map(_csv_cell, line)) + "\n" for line in lines).encode(errors="replace")

    def _aggregate(self, body):
        only(body, SCOPE_KEYS | {"group_by", "metrics"})
        groups = [(group["field"], group.get("limit", 15)) for group in body["group_by"]]
        metrics = [(metric["function"], metric.get("field")) for metric in body["metrics"]]
        if not groups or not metrics:
            raise ApiError(400, "must not be empty")
        return {"datarows": self.index.aggregate(*self._capped(body), groups, metrics)}

    def _fields(self, _body):
        return [{"name": name, "type": {"type": "string"}} for name in set().union(*self.types.values())]

    def _keep(self, size):
        """The last thousand searches' results stay on the heap for five minutes, however large they are."""
        self._results.append((now := time.monotonic(), size))
        self.peak_heap = max(self.peak_heap, sum(size for then, size in self._results if now - then < 300))

    def _scope(self, body):
        streams = set(body.get("streams", ())) or {DEFAULT_STREAM, *self.streams}
        if FORBIDDEN_STREAM in streams:
            raise ApiError(403, f"Not authorized to access streams: {FORBIDDEN_STREAM}")
        return body.get("query") or "*", streams, *(_milliseconds(body["timerange"][side]) for side in ("from", "to"))

    def _capped(self, body):
        *_, start, end = scope = self._scope(body)
        if self.longest_range_ms and end - start > self.longest_range_ms:  # It does not name the cause.
            request = f"queryString={scope[0]}, streams={body['streams']}, streamCategories=[], timerange=..."
            raise ApiError(400, f"Scripting API failed to obtain messages for input : MessagesRequestSpec[{request}]")
        return scope


_ROUTES = {
    "POST /api/search/messages": GraylogDouble._messages,
    "POST /api/search/aggregate": GraylogDouble._aggregate,
    f"POST {EXPORT}": GraylogDouble._export,
    "GET /api/views/fields": GraylogDouble._fields,
    **ROUTES,
}


def _csv_cell(value):
    """As Java prints it."""
    if value is None:
        return ""
    if isinstance(value, list):
        value = f"[{', '.join(map(str, value))}]"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return '"' + text.replace('"', '""') + '"'


def _iso(milliseconds):
    return (EPOCH + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"


def _milliseconds(text):
    if not re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", text):
        raise ApiError(400, f"Invalid format: {text}")
    return (datetime.fromisoformat(text[:-1]) - EPOCH) // timedelta(milliseconds=1)
