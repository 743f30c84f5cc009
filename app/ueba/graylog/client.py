"""Graylog's REST API: credentials, retries, and refusals put into words."""

from __future__ import annotations

import json
import time
from base64 import b64encode
from typing import Any

import urllib3

from ueba.errors import ServiceError
from ueba.graylog.heap import Heap

RETRY = urllib3.Retry(
    total=5,
    backoff_factor=0.25,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
)
TIMEOUT = urllib3.Timeout(connect=5, read=120)
SEARCH_PAUSES = (0.2, 1.0)
MISSING = "-"  # a search's cell for a field that a message lacks

REMEDIES = {
    400: "check the query setting and Graylog's server log",
    401: "the token is wrong or has expired, so create one and put it in GRAYLOG_TOKEN",
    403: "give the token's user that permission, or share the stream with that user",
    404: "check the url setting, and that Graylog is 5.1 or later",
}


class Refused(ServiceError):
    """Graylog answered with an error, or with something that is not JSON."""

    def __init__(self, status: int, path: str, detail: str) -> None:
        self.status, self.detail = status, " ".join(detail.split())[:200]
        remedy = REMEDIES.get(status, "check the url setting and Graylog's health, then try again")
        super().__init__(f"Graylog answered {status} to /api/{path} ({self.detail}); {remedy}.")

    @property
    def is_lasting(self) -> bool:
        """Whether this Graylog, or a proxy before it, does not offer the caller that part of the API."""
        return self.status not in (401, 429) and (self.status < 500 or self.status == 501)


class Graylog:
    """One signed-in caller. An access token is a user name whose password is "token"."""

    def __init__(
        self,
        url: str,
        user: str,
        password: str = "token",
        ca_file: str | None = None,
        heap: Heap | None = None,
        patience: float | None = None,
    ) -> None:
        """A caller whom a person waits for has so many seconds of `patience`, and tries nothing twice."""
        self.url, self.heap, self.offers_export = url, heap or Heap(), True
        self._pool = urllib3.PoolManager(
            ca_certs=ca_file, timeout=urllib3.Timeout(total=patience) if patience else TIMEOUT
        )
        self._retries = False if patience else RETRY
        self._headers = {
            # Most releases of urllib3 would write it in Latin-1.
            "Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode(),
            "Accept-Encoding": "gzip",
            "X-Requested-By": "ueba",
        }

    def call(self, method: str, path: str, body: Any = None, *, retry: bool = False) -> Any:
        """Returns the reply's JSON. Pass `retry` only for a request that is safe to repeat."""
        return _json(path, self._request(method, path, body, retry=retry))

    def if_offered(self, path: str) -> Any:
        """The reply to a GET, or None where a site allows only searches."""
        try:
            return self.call("GET", path, retry=True)
        except Refused as refusal:
            if refusal.is_lasting:
                return None
            raise

    def export(self, body: dict[str, Any]) -> bytes | None:
        """Messages as CSV, which Graylog streams and does not keep. None if it refuses."""
        path = "views/search/messages"
        reply = self._request("POST", path, body, retry=True, accept="text/csv")
        if reply.status < 300:
            return reply.data
        self.offers_export = not Refused(reply.status, path, "").is_lasting
        return None

    def search(self, path: str, body: dict[str, Any]) -> list[list[Any]]:
        """Returns the rows of a tabular search, once Graylog's heap has room for them."""
        self.heap.wait_for_room()
        for pause in SEARCH_PAUSES:
            try:
                return self._rows(path, body)
            except Refused as refusal:
                # A search cluster's passing failure comes as 400, and a reply cut by a proxy as 200.
                if refusal.status not in (200, 400):
                    raise
                time.sleep(pause)
        return self._rows(path, body)

    def version(self) -> tuple[int, int]:
        major, minor = self.call("GET", "system", retry=True)["version"].split(".")[:2]
        return int(major), int(minor)

    def _rows(self, path: str, body: dict[str, Any]) -> list[list[Any]]:
        reply = self._request("POST", path, body, retry=True)
        answer = _json(path, reply)
        if not isinstance(answer, dict) or "datarows" not in answer:
            raise Refused(200, path, "the reply holds no search result")
        rows, blank = answer["datarows"], json.dumps(MISSING).encode()
        blanks = reply.data.count(blank)
        values = sum(map(len, rows)) - blanks + len(body.get("fields", ()))  # the request is kept too
        self.heap.add(len(rows), values, len(reply.data) - blanks * len(blank + b",") + len(body["query"]))
        return rows

    def _request(
        self, method: str, path: str, body: Any, *, retry: bool, accept: str = "application/json"
    ) -> urllib3.BaseHTTPResponse:
        try:
            return self._pool.request(
                method,
                f"{self.url}/api/{path}",
                json=body,
                headers={**self._headers, "Accept": accept},
                retries=self._retries if retry else False,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise ServiceError(f"Graylog at {self.url} {network_trouble(error)}.") from None


def _json(path: str, reply: urllib3.BaseHTTPResponse) -> Any:
    try:
        answer = json.loads(reply.data or b"null")
    except ValueError:
        raise Refused(reply.status, path, "the reply is cut short or is not JSON") from None
    if reply.status >= 300:
        detail = answer.get("message") if isinstance(answer, dict) else None
        raise Refused(reply.status, path, str(detail or reply.reason))
    return answer


def network_trouble(error: Exception) -> str:
    """The cause and the remedy for a connection that failed, to follow the name of what was called."""
    cause = " ".join(str(getattr(error, "reason", None) or error).split())
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return "has a certificate that cannot be verified; set ca_file to the certificate of its issuer"
    return f"cannot be reached ({cause.rsplit('): ', 1)[-1][-160:]}); check the address and that it is running"
