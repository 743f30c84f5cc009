"""splunkd's REST interface, with the caller's own rights."""

from __future__ import annotations

import json
import time
from http.client import HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

from splunklib.binding import HTTPError, UrlEncoded, handler
from splunklib.client import Service

from ueba.errors import ServiceError
from ueba.splunk import APP

TIMEOUT_SECONDS = 300
POLL_SECONDS = 1

_REMEDIES = {
    401: "sign in again, or renew the token",
    403: "ask a Splunk admin to do this",
    404: "install the app again",
}


class Rest:
    """Paths are relative to the app's namespace, whichever app the search runs in. Give one argument per segment."""

    def __init__(self, uri: str, session_key: str, *, verify: bool = False) -> None:
        """splunkd gives its own commands a loopback address, which its certificate seldom names."""
        address = urlsplit(uri)
        self.service = Service(
            scheme=address.scheme,
            host=address.hostname,
            port=address.port,
            token=session_key,
            owner="nobody",
            app=APP,
            handler=handler(timeout=TIMEOUT_SECONDS, verify=verify),
        )

    def get(self, *path: str, **query: Any) -> dict[str, Any]:
        return self._call(self.service.get, path, query)

    def post(self, *path: str, **form: Any) -> dict[str, Any]:
        return self._call(self.service.post, path, form)

    def entries(self, *path: str, **query: Any) -> dict[str, dict[str, Any]]:
        """The content of each entry, by its name."""
        return {entry["name"]: entry["content"] for entry in self.get(*path, count=0, **query)["entry"]}

    def content(self, *path: str) -> dict[str, Any]:
        return self.get(*path)["entry"][0]["content"]

    def search(self, spl: str, earliest: float, latest: float) -> list[dict[str, Any]]:
        """Runs a search with few results, and waits for them."""
        times = {"earliest_time": int(earliest), "latest_time": int(latest)}
        reply = self.post("search", "jobs", search=spl, exec_mode="oneshot", count=0, **times)
        _raise_for(reply.get("messages", []), "A search")
        return reply.get("results", [])

    def run_saved(self, name: str) -> None:
        """Runs a saved search without its actions, and waits for it."""
        sid = self.post("saved", "searches", name, "dispatch")["sid"]
        while not (job := self._job(sid)).get("isDone"):
            time.sleep(POLL_SECONDS)
        _raise_for(job["messages"], f"The search {name}")

    def _job(self, sid: str) -> dict[str, Any]:
        """Empty while splunkd answers 204, as it does until it has parsed the search."""
        reply = self.get("search", "jobs", sid)
        return reply["entry"][0]["content"] if reply else {}

    def _call(self, method: Any, path: tuple[str, ...], values: dict[str, Any]) -> dict[str, Any]:
        encoded = UrlEncoded("/".join(quote(segment, safe="") for segment in path), skip_encode=True)
        try:
            return json.loads(method(encoded, output_mode="json", **values).body.read() or "{}")
        except HTTPError as error:
            remedy = _REMEDIES.get(error.status, "mend that, and run the search again")
            raise ServiceError(
                f"splunkd answered {error.status} for {'/'.join(path)} ({_cause(error)}); {remedy}."
            ) from None
        except (OSError, HTTPException) as error:
            raise ServiceError(f"splunkd did not answer ({error}); run the search again when it is up.") from None


def _cause(error: HTTPError) -> str:
    """splunkd's own words, since a status alone does not tell a mistake in a macro from a full search queue."""
    try:
        return " ".join(json.loads(error.body)["messages"][0]["text"].split()).rstrip(".")[:300]
    except (ValueError, LookupError, TypeError):
        return error.reason


def _raise_for(messages: list[dict[str, str]], what: str) -> None:
    for message in messages:
        if message["type"] in ("ERROR", "FATAL"):
            raise ServiceError(f"{what} failed: {message['text']}")
