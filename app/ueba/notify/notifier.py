"""Posting JSON to a service, and what its answer means for trying again.

An address can itself be a secret, so no message quotes an address, a header or an answer's body.
"""

from __future__ import annotations

import hashlib
import json
import re
import urllib.request
from abc import ABC, abstractmethod
from functools import cached_property
from http.client import HTTPException
from typing import Any, ClassVar
from urllib.error import HTTPError

from ueba import __version__
from ueba.errors import OptionError, ServiceError
from ueba.notify.finding import Finding
from ueba.store.web import is_safe, opener

TIMEOUT_SECONDS = 10
MAX_RETRY_AFTER_SECONDS = 3600


class RejectedError(ServiceError):
    """The service will never take this request as it is."""


class UnavailableError(ServiceError):
    """The same request may succeed later, though not within `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Notifier(ABC):
    """Sends findings that score `min_score` or more to one destination.

    `name` tells destinations apart in the outbox. `ca_file` holds certificates to trust besides the usual ones.
    """

    service: ClassVar[str]
    default_min_score: ClassVar[float]
    interval_seconds: float = 0  # The service's rate limit.

    def __init__(
        self, url: str, secret: str = "", *, min_score: float | None = None, ca_file: str | None = None, name: str = ""
    ) -> None:
        self.name = name or self.service
        self.min_score = self.default_min_score if min_score is None else min_score
        self._url, self._secret, self._ca_file = url.strip(), secret.strip(), ca_file
        if not is_safe(self._url):
            raise OptionError(f"The address for {self.name} cannot be used; give an https:// URL with no user name.")
        if not re.fullmatch(r"[!-~]*", self._secret):
            raise OptionError(f"The secret for {self.name} has a space or an unusual character; copy it again.")
        if not 0 <= self.min_score <= 1:
            raise OptionError(f"The lowest score for {self.name} cannot be {min_score}; give a number from 0 to 1.")

    @property
    def fingerprint(self) -> str:
        """Changes with the address or the secret, and is too short to confirm a guess at either."""
        return hashlib.sha256(f"{self._url} {self._secret}".encode()).hexdigest()[:4]

    @abstractmethod
    def payload(self, finding: Finding) -> dict[str, Any]: ...

    def headers(self, finding: Finding) -> dict[str, str]:
        return {}

    def closing(self, finding: Finding) -> dict[str, Any] | None:
        """What tells a service that keeps incidents that this finding's case has closed."""
        return None

    def send(self, finding: Finding, *, closing: bool = False) -> None:
        """Makes one attempt, which may raise RejectedError or UnavailableError."""
        payload = self.closing(finding) if closing else self.payload(finding)
        headers = {"Content-Type": "application/json", "User-Agent": f"ueba/{__version__}", **self.headers(finding)}
        request = urllib.request.Request(self._url, json.dumps(payload).encode(), headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_SECONDS).close()
        except HTTPError as answer:
            with answer:
                raise self._refusal(answer) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            detail = getattr(cause, "verify_message", None) or getattr(cause, "strerror", None) or "no answer came"
            raise UnavailableError(
                f"Delivery to {self.name} failed ({detail}); check its address, its certificate and the network."
            ) from None

    def _refusal(self, answer: HTTPError) -> ServiceError:
        failed = f"Delivery to {self.name} failed (HTTP {answer.code})"
        if answer.code in (400, 413, 422):
            return RejectedError(f"{failed}; correct its address or secret, and the alert is sent again.")
        if answer.code in (408, 429) or answer.code >= 500:
            wait = answer.headers.get("Retry-After", "")
            seconds = min(float(wait), MAX_RETRY_AFTER_SECONDS) if wait.isdecimal() else 0
            return UnavailableError(f"{failed}; the alert is kept and will be tried again.", seconds)
        return UnavailableError(f"{failed}; check its address and secret, and the alert will be tried again.")

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        return opener(self._url, self._ca_file)
