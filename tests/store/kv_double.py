"""Splunk's KV store data endpoints, with the limits that limits.conf sets by default."""

import json
import operator
import threading
import uuid
from urllib.parse import parse_qsl, unquote, urlsplit

from splunklib.binding import Context

from tests.store.loopback import LoopbackServer

COLLECTIONS = (
    "ueba_models",
    "ueba_checkpoints",
    "ueba_feedback",
    "ueba_rules",
    "ueba_settings",
    "ueba_outbox",
    "ueba_runs",
    "ueba_names",
    "ueba_audit",
)
_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le, "$ne": operator.ne}


class RefusalError(Exception):
    """Holds a status and a message."""


class KVDouble:
    """`collections` maps each name to its documents by key. Sessions and permissions are the caller's to check."""

    max_document_bytes = 16 * 2**20
    max_batch_documents = 1000
    max_batch_bytes = 50 * 2**20
    max_result_rows = 50_000
    max_result_bytes = 50 * 2**20

    def __init__(self, collections=COLLECTIONS):
        self.collections = {name: {} for name in collections}
        self.down = False
        self.saves_until_down = None  # A number of documents, so that a batch can stop half way.
        self._lock = threading.Lock()

    def handle(self, method, path, query, body):
        """`path` is what follows storage/collections/data/, and `query` a dict. Returns the status and the body."""
        name, _, rest = path.strip("/").partition("/")
        try:
            with self._lock:
                self._check_up()
                if name not in self.collections:
                    raise RefusalError(404, f"Could not find object id={name}")
                status, result = self._dispatch(self.collections[name], method, unquote(rest), query, body)
                return status, b"" if result is None else json.dumps(result).encode()
        except RefusalError as refusal:
            status, message = refusal.args
            return status, f'<response><messages><msg type="ERROR">{message}</msg></messages></response>'.encode()

    def listing(self, query):
        """Splunk lists 30 entries unless told otherwise, as XML unless told otherwise, and with other apps' too."""
        entries = [{"name": name} for name in ("SavedSearchHistory", *self.collections)]
        shown = entries[: int(query.get("count", 30)) or None]
        return json.dumps({"entry": shown}).encode() if query.get("output_mode") == "json" else b"<feed/>"

    def _dispatch(self, documents, method, rest, query, body):
        if (method, rest) == ("GET", ""):
            return 200, self._find(documents, query)
        if (method, rest) == ("DELETE", ""):
            for document in _matching(documents, query):
                del documents[document["_key"]]
            return 200, None
        if (method, rest) == ("POST", ""):
            document = json.loads(body)
            if document.get("_key") in documents:
                raise RefusalError(409, "A document with the same key and user already exists.")
            return 201, {"_key": self._save(documents, document)}
        if (method, rest) == ("POST", "batch_save"):
            batch = json.loads(body)
            if len(batch) > self.max_batch_documents or len(body) > self.max_batch_bytes:
                raise RefusalError(400, "Request exceeds API limits - see limits.conf for details.")
            return 200, [self._save(documents, document) for document in batch]
        raise RefusalError(400, f"The double does not implement {method} {rest}.")

    def _check_up(self):
        if self.down or self.saves_until_down == 0:
            raise RefusalError(503, "KV Store initialization failed. Please contact your system administrator.")

    def _save(self, documents, document):
        self._check_up()
        if _size(document) > self.max_document_bytes:
            raise RefusalError(400, "The document is too large.")
        if self.saves_until_down:
            self.saves_until_down -= 1
        key = document.get("_key") or uuid.uuid4().hex
        documents[key] = {**document, "_key": key, "_user": "nobody"}
        return key

    def _find(self, documents, query):
        found = _matching(documents, query)
        if "sort" in query:
            found.sort(key=operator.itemgetter(query["sort"]))
        limit = min(int(query.get("limit", 0)) or self.max_result_rows, self.max_result_rows)
        page, size = [], 0
        for document in found[int(query.get("skip", 0)) :][:limit]:
            if "fields" in query:
                document = {name: document[name] for name in query["fields"].split(",") if name in document}
            size += _size(document)
            if size > self.max_result_bytes:
                break
            page.append(document)
        return page


class KVServer(LoopbackServer):
    """The KV double alone over HTTP. Writing to a collection in `read_only` is forbidden."""

    def __init__(self):
        super().__init__()
        self.kv = KVDouble()
        self.read_only = set()

    def service(self):
        return connect(self.port)

    def answer(self, method, target, headers, body):
        parts = urlsplit(target)
        if (method, parts.path) == ("GET", "/servicesNS/nobody/ueba/storage/collections/config"):
            return 200, self.kv.listing(dict(parse_qsl(parts.query))), {}
        path = parts.path.removeprefix("/servicesNS/nobody/ueba/storage/collections/data/")
        if method != "GET" and path.partition("/")[0] in self.read_only:
            return 403, b"", {}
        return *self.kv.handle(method, path, dict(parse_qsl(parts.query)), body), {}


def connect(port):
    return Context(scheme="http", host="127.0.0.1", port=port, token="session")


def _size(document):
    return sum(len(name) + len(str(value)) for name, value in document.items())


def _matching(documents, query):
    condition = json.loads(query.get("query", "{}"))
    if isinstance(condition.get("_key"), str):  # Splunk indexes this field.
        documents = {key: documents[key] for key in documents.keys() & {condition["_key"]}}
    return [document for document in documents.values() if _matches(document, condition)]


def _matches(document, condition):
    return all(_holds(document, name, wanted) for name, wanted in condition.items())


def _holds(document, name, wanted):
    if name in ("$and", "$or"):
        return (all if name == "$and" else any)(_matches(document, each) for each in wanted)
    if isinstance(wanted, dict):
        return name in document and all(_COMPARISONS[test](document[name], bound) for test, bound in wanted.items())
    return document.get(name) == wanted
