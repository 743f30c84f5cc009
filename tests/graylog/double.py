"""A Graylog on loopback, with the habits of the real one that trip a client."""

import base64
import json
import re
import threading
from datetime import datetime, timedelta
from itertools import count
from urllib.parse import unquote

from tests.graylog.index import ID, MemoryIndex, QueryFailed
from tests.store.loopback import LoopbackServer

TOKEN = "double-token"
DEFAULT_STREAM, FINDINGS_STREAM, FORBIDDEN_STREAM = "0" * 23 + "1", "f" * 24, "b" * 24
EPOCH = datetime(1970, 1, 1)
SCOPE_KEYS = {"query", "streams", "timerange"}


class ApiError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


class GraylogDouble(LoopbackServer):
    """`faults` spoils the next searches in turn: a status, "cut" (short of its length) or "truncated" (half a JSON)."""

    def __init__(self, index=None, version="7.1.0", tls=None):
        super().__init__(tls)
        self.url, self.index, self.version = self.address, index or MemoryIndex(), version
        self.faults, self.requests, self.longest_range_ms = [], [], None
        self.fields, self.lists_fields = set(), True
        self.users = {"ana": ("secret", ["Reader", "UEBA Analyst"]), "rex": ("secret", ["Reader"])}
        self.packs, self.installations, self.roles, self.inputs, self.running = {}, [], {}, [], set()
        self._serial, self._lock = count(), threading.Lock()

    def add(self, events, stream=DEFAULT_STREAM):
        """Stores canonical or raw events, given as an Arrow table or as dicts with `_time`."""
        messages = []
        for event in events if isinstance(events, list) else events.to_pylist():
            at = round(event["_time"] * 1000)
            fields = {k.replace(".", "_"): v for k, v in event.items() if v not in (None, "") and k != "_time"}
            # An id starts with the event's time, so it says nothing of when the event arrived.
            identity = f"{at:012X}{next(self._serial) * 2654435761 % 2**32:014X}"
            messages.append({"message": "m", "source": "s", ID: identity, **fields, "timestamp": at, "streams": stream})
        with self._lock:
            self.fields.update(*messages)
            self.index.add(messages)

    def receive(self, gelf):
        """Stores a GELF message, as an input does."""
        fields = {name[1:]: value for name, value in gelf.items() if name[0] == "_" and not isinstance(value, bool)}
        routed = FINDINGS_STREAM if FINDINGS_STREAM in self.running and "ueba_score" in fields else DEFAULT_STREAM
        self.add([{**fields, "message": gelf["short_message"], "_time": gelf["timestamp"]}], routed)

    def answer(self, method, target, headers, body):
        fault = self.faults.pop(0) if self.faults and "/search/" in target else None
        try:
            if isinstance(fault, int):
                raise ApiError(fault, "Injected failure")
            result = self._route(method, target, headers, json.loads(body or b"null"))
        except ApiError as error:
            described = json.dumps({"type": "ApiError", "message": error.message}).encode()
            return error.status, described if error.message else b"", {}
        reply = b"" if result is None else json.dumps(result).encode()
        if fault:
            return 200, reply[: len(reply) // 2], {"Content-Length": len(reply)} if fault == "cut" else {}
        return 200 if reply else 204, reply, {}

    def _route(self, method, path, headers, body):
        user, _, password = base64.b64decode(headers.get("Authorization", "")[6:]).decode().partition(":")
        if (user, password) != (TOKEN, "token") and self.users.get(user, [None])[0] != password:
            raise ApiError(401, None)
        if method != "GET" and "X-Requested-By" not in headers:
            raise ApiError(400, "CSRF protection header is missing.")
        if headers.get("Accept") != "application/json":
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
        _only(body, SCOPE_KEYS | {"fields", "sort", "sort_order", "from", "size"})
        fields, descending = body.get("fields", ["source", "timestamp"]), body.get("sort_order", "desc") == "desc"
        if body.get("sort", "timestamp") != "timestamp" or any("." in field for field in fields):
            raise ApiError(400, "Unsupported sort or field suffix")
        places, rows = {field: place for place, field in enumerate(fields)}, []
        for hit in self.index.search(*self._scope(body), body.get("from", 0), body.get("size", 10), descending):
            rows.append(row := ["-"] * len(fields))
            for field in hit.keys() & places.keys():
                row[places[field]] = _iso(hit[field]) if field == "timestamp" else hit[field]
        schema = [{"column_type": "field", "field": field, "name": f"field: {field}"} for field in fields]
        return {"schema": schema, "datarows": rows, "metadata": {"effective_timerange": body["timerange"]}}

    def _aggregate(self, body):
        _only(body, SCOPE_KEYS | {"group_by", "metrics"})
        groups = [(group["field"], group.get("limit", 15)) for group in body["group_by"]]
        metrics = [(metric["function"], metric.get("field")) for metric in body["metrics"]]
        if not groups or not metrics:
            raise ApiError(400, "must not be empty")
        return {"datarows": self.index.aggregate(*self._scope(body), groups, metrics)}

    def _fields(self, _body):
        if not self.lists_fields:
            raise ApiError(404, "HTTP 404 Not Found")
        return [{"name": name, "type": {"type": "string"}} for name in self.fields]

    def _scope(self, body):
        streams = set(body.get("streams", ())) or {DEFAULT_STREAM, FINDINGS_STREAM}
        if FORBIDDEN_STREAM in streams:
            raise ApiError(403, f"Not authorized to access streams: {FORBIDDEN_STREAM}")
        start, end = (_milliseconds(body["timerange"][side]) for side in ("from", "to"))
        if self.longest_range_ms and end - start > self.longest_range_ms:
            raise ApiError(400, "Search out of allowed time range limit")
        return body.get("query") or "*", streams, start, end

    def _upload(self, pack):
        if (pack["id"], str(pack["rev"])) in self.packs:
            raise ApiError(400, "Content pack with this revision already found!")
        self.packs[pack["id"], str(pack["rev"])] = pack

    def _install(self, body, pack_id, revision):
        _only(body, {"entity"} if self.version >= "7" else {"parameters", "comment"})
        entities = []
        for entity in self.packs[pack_id, revision]["entities"]:
            kind, data = entity["type"]["name"], entity["data"]
            identity = FINDINGS_STREAM if kind == "stream" else f"{next(self._serial):024x}"
            entities.append({"id": identity, "type": entity["type"], "content_pack_entity_id": entity["id"]})
            if kind == "input":
                attributes = {name: value["@value"] for name, value in data["configuration"].items()}
                self.inputs.append(
                    {"id": identity, "title": "ours", "type": data["type"]["@value"], "attributes": attributes}
                )
            if kind == "stream" and self.version < "7":
                self.running.add(identity)
        self.installations.append({"_id": f"{next(self._serial):024x}", "entities": entities})
        return self.installations[-1]

    def _uninstall(self, _body, identity):
        installation = {each["_id"]: each for each in self.installations}[identity]
        self.installations.remove(installation)
        gone = {entity["id"] for entity in installation["entities"]}
        self.running -= gone
        self.inputs = [each for each in self.inputs if each["id"] not in gone]


_PACKS = "/api/system/content_packs"
_ROUTES = {
    "POST /api/search/messages": GraylogDouble._messages,
    "POST /api/search/aggregate": GraylogDouble._aggregate,
    "GET /api/views/fields": GraylogDouble._fields,
    "GET /api/system": lambda self, _: {"version": f"{self.version}+0abc123"},
    "GET /api/users/([^/]+)": lambda self, _, name: {"username": name, "roles": self.users[name][1]},
    "GET /api/roles/([^/]+)": lambda self, _, name: self.roles[name],
    "POST /api/roles": lambda self, role: self.roles.setdefault(role["name"], role),
    "GET /api/system/inputs": lambda self, _: {"inputs": self.inputs},
    r"GET /api/system/inputstates/(\w+)": lambda self, _, key: {"state": "RUNNING" * (key in self.running)},
    r"PUT /api/system/inputstates/(\w+)": lambda self, _, key: self.running.add(key),
    r"POST /api/streams/(\w+)/resume": lambda self, _, key: self.running.add(key),
    f"POST {_PACKS}": GraylogDouble._upload,
    rf"GET {_PACKS}/([\w-]+)/(\d+)": lambda self, _, *key: self.packs[key],
    rf"DELETE {_PACKS}/[\w-]+": lambda self, _: self.packs.clear(),
    rf"GET {_PACKS}/[\w-]+/installations": lambda self, _: {"installations": self.installations},
    rf"POST {_PACKS}/([\w-]+)/(\d+)/installations": GraylogDouble._install,
    rf"DELETE {_PACKS}/[\w-]+/installations/(\w+)": GraylogDouble._uninstall,
}


def _only(body, known):
    if unknown := body.keys() - known:
        raise ApiError(400, f"Unable to map property {min(unknown)}.")


def _iso(milliseconds):
    return (EPOCH + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"


def _milliseconds(text):
    if not re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", text):
        raise ApiError(400, f"Invalid format: {text}")
    return (datetime.fromisoformat(text[:-1]) - EPOCH) // timedelta(milliseconds=1)
