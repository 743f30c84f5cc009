"""Graylog's REST API: credentials, retries, and refusals put into words."""

from __future__ import annotations

import json
import time
from base64 import b64encode
from typing import Any

import urllib3

from ueba.errors import ServiceError

RETRY = urllib3.Retry(
    total=5,
    backoff_factor=0.25,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
)
TIMEOUT = urllib3.Timeout(connect=5, read=120)
SEARCH_PAUSES = (0.2, 1.0)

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


class Graylog:
    """One signed-in caller. An access token is a user name whose password is "token"."""

    def __init__(self, url: str, user: str, password: str = "token", ca_file: str | None = None) -> None:
        self.url = url
        self._pool = urllib3.PoolManager(ca_certs=ca_file, timeout=TIMEOUT)
        self._headers = {
            # Most releases of urllib3 would write it in Latin-1.
            "Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode(),
            "Accept": "application/json",
            "Accept-Encoding": "gzip",
            "X-Requested-By": "ueba",
        }

    def call(self, method: str, path: str, body: Any = None, *, retry: bool = False) -> Any:
        """Returns the reply's JSON. Pass `retry` only for a request that is safe to repeat."""
        try:
            reply = self._pool.request(
                method,
                f"{self.url}/api/{path}",
                json=body,
                headers=self._headers,
                retries=RETRY if retry else False,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise ServiceError(f"Graylog at {self.url} {network_trouble(error)}.") from None
        try:
            answer = json.loads(reply.data or b"null")
        except ValueError:
            raise Refused(reply.status, path, "the reply is cut short or is not JSON") from None
        if reply.status >= 300:
            detail = answer.get("message") if isinstance(answer, dict) else None
            raise Refused(reply.status, path, str(detail or reply.reason))
        return answer

    def search(self, path: str, body: dict[str, Any]) -> list[list[Any]]:
        """Returns the rows of a tabular search."""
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
        answer = self.call("POST", path, body, retry=True)
        if not isinstance(answer, dict) or "datarows" not in answer:
            raise Refused(200, path, "the reply holds no search result")
        return answer["datarows"]


def network_trouble(error: Exception) -> str:
    """The cause and the remedy for a connection that failed, to follow the name of what was called."""
    cause = " ".join(str(getattr(error, "reason", None) or error).split())
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return "has a certificate that cannot be verified; set ca_file to the certificate of its issuer"
    return f"cannot be reached ({cause.rsplit('): ', 1)[-1][-160:]}); check the address and that it is running"
