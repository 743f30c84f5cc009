"""Fetches threat addresses and countries from MISP, and keeps the last list for when it is down."""

from __future__ import annotations

import json
import re
import time
import urllib.request
from collections.abc import Iterator
from http.client import HTTPException
from typing import TYPE_CHECKING, Any
from urllib.error import HTTPError

from ueba.errors import OptionError, ServiceError
from ueba.notes import Notes
from ueba.store.web import is_safe, opener

if TYPE_CHECKING:
    from ueba.store.base import Records

PAGE_SIZE = 10_000
MAX_PAGES = 100
TIMEOUT_SECONDS = 30
# Only what analysts marked for detection: an event's other attributes include its victims.
_SEARCH = {"returnFormat": "json", "to_ids": 1, "deleted": 0}
# MISP applies these to a page after cutting it, so an empty page need not be the last.
_THINNING = {"enforceWarninglist": 1, "excludeDecayed": 1}
_FILTERS = (
    {"type": ["ip-src", "ip-dst", "ip-src|port", "ip-dst|port", "domain|ip"]},
    {"object_relation": ["countrycode", "country"]},
)


def fetch_threats(url: str, key: str, records: Records, notes: Notes) -> list[str]:
    """Returns addresses, networks and countries. If MISP fails, returns the last list and says so."""
    if not is_safe(url):
        raise OptionError("The option misp cannot be used; give an https:// URL with no user name.")
    if not re.fullmatch(r"[!-~]+", key.strip()):
        raise OptionError("There is no usable key for MISP; put it in the environment variable MISP_KEY.")
    url = url.rstrip("/")
    try:
        indicators = sorted({_indicator(found) for wanted in _FILTERS for found in _search(url, key.strip(), wanted)})
    except ServiceError as error:
        last = records.get(url)
        if last is None:
            raise ServiceError(f"{error}, and there is no earlier list; check the option misp and MISP_KEY.") from None
        fetched = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(last["fetched"]))
        notes.say(f"{error}, so its list of {fetched} is used", warning=True)
        return last["indicators"]
    records.put(url, {"fetched": time.time(), "indicators": indicators})
    return indicators


def _search(url: str, key: str, wanted: dict[str, list[str]]) -> Iterator[dict[str, Any]]:
    for page in range(1, MAX_PAGES + 1):
        query = {**_SEARCH, **wanted, "limit": PAGE_SIZE, "page": page}
        attributes, skipped = _attributes(url, key, {**query, **_THINNING})
        if not attributes and skipped is None:  # An older MISP does not count them.
            skipped = len(_attributes(url, key, query)[0])
        if not attributes and not skipped:
            return
        yield from attributes
    raise ServiceError(f"MISP has over {MAX_PAGES * PAGE_SIZE:,} indicators")


def _attributes(url: str, key: str, query: dict[str, Any]) -> tuple[list[dict[str, Any]], int | None]:
    """A page, and how many attributes MISP says that it left out of it."""
    headers = {"Authorization": key, "Accept": "application/json", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/attributes/restSearch", json.dumps(query).encode(), headers)
    try:
        with opener(url).open(request, timeout=TIMEOUT_SECONDS) as answer:
            attributes = json.load(answer)["response"]["Attribute"]
            skipped = answer.headers["X-Skipped-Elements-Count"]
        page = [{"type": str(found["type"]), "value": str(found["value"])} for found in attributes]
        return page, int(skipped) if skipped else None
    except HTTPError as refusal:
        with refusal:
            raise ServiceError(f"MISP refused the search (HTTP {refusal.code})") from None
    except (OSError, HTTPException) as error:
        untrusted = hasattr(getattr(error, "reason", None), "verify_message")
        raise ServiceError("MISP's certificate is not trusted" if untrusted else "MISP did not answer") from None
    except (ValueError, KeyError, TypeError):
        raise ServiceError("MISP's answer was not a list of attributes") from None


def _indicator(attribute: dict[str, Any]) -> str:
    parts = attribute["value"].split("|")
    return parts[-1] if attribute["type"] == "domain|ip" else parts[0]
