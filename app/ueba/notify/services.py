"""The message that each service takes, within its limits."""

from __future__ import annotations

import html
import re
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from ueba.errors import OptionError
from ueba.notify.finding import Finding
from ueba.notify.notifier import Notifier


class Slack(Notifier):
    """An incoming webhook, whose URL is the secret."""

    service = "Slack"
    default_min_score = 0.70
    interval_seconds = 1

    def payload(self, finding: Finding) -> dict[str, Any]:
        facts = (f"Score {finding.score:.2f}", finding.severity, finding.iso_time, finding.technique, finding.model)
        blocks: list[dict[str, Any]] = [{"type": "header", "text": _plain_text(finding.title, 150)}]
        if finding.reason:
            blocks.append({"type": "section", "text": _plain_text(finding.reason, 3000)})
        blocks.append({"type": "context", "elements": [_plain_text(" · ".join(filter(None, facts)), 300)]})
        link = f"<{html.escape(_encoded(finding.link), quote=False)}|Open in triage>"
        if finding.link and len(link) <= 3000:
            blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}})
        # `text` is what a phone's notification shows.
        preview = _escaped(f"{finding.title}. {finding.reason}", 300)
        return {"text": preview, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False, "blocks": blocks}


class PagerDuty(Notifier):
    """Events API v2. A case is one incident, which its later alerts add to."""

    service = "PagerDuty"
    default_min_score = 0.85
    interval_seconds = 0.5
    URL = "https://events.pagerduty.com/v2/enqueue"

    def __init__(self, routing_key: str, url: str | None = None, **settings: Any) -> None:
        super().__init__(url or self.URL, routing_key, **settings)
        if len(self._secret) != 32:
            raise OptionError(f"The routing key for {self.name} is not 32 characters long; copy the integration key.")

    def payload(self, finding: Finding) -> dict[str, Any]:
        return {
            "routing_key": self._secret,
            "event_action": "trigger",
            "dedup_key": (finding.case or finding.id)[:255],
            "client": "ueba",
            "links": [{"href": _encoded(finding.link), "text": "Open in triage"}] if finding.link else [],
            "payload": {
                "summary": _shortened(" ".join(f"{finding.title}. {finding.reason}".split()), 1024),
                "source": _shortened(finding.user, 255),
                "severity": "critical" if finding.severity == "high" else "warning",
                "timestamp": finding.iso_time,
                "custom_details": asdict(finding),
            },
        }

    def closing(self, finding: Finding) -> dict[str, Any]:
        return {"routing_key": self._secret, "event_action": "resolve", "dedup_key": finding.case[:255]}


class Webhook(Notifier):
    """Any HTTP receiver. It may act on an account, so by default it hears only of the worst findings."""

    service = "the webhook"
    default_min_score = 0.85

    def __init__(self, url: str, token: str | None = None, **settings: Any) -> None:
        super().__init__(url, token or "", **settings)

    def payload(self, finding: Finding) -> dict[str, Any]:
        return {"format": 1, **asdict(finding)}

    def headers(self, finding: Finding) -> dict[str, str]:
        authorisation = {"Authorization": f"Bearer {self._secret}"} if self._secret else {}
        return {"Idempotency-Key": quote(finding.key, safe=":", errors="replace"), **authorisation}


def _shortened(text: str, limit: int) -> str:
    """Counts bytes, which satisfies a limit in any unit."""
    encoded = text.encode(errors="replace")
    return encoded.decode() if len(encoded) <= limit else encoded[: limit - 3].decode(errors="ignore") + "…"


def _escaped(text: str, limit: int) -> str:
    return re.sub(r"&\w*…$", "…", _shortened(html.escape(text, quote=False), limit))


def _plain_text(text: str, limit: int) -> dict[str, Any]:
    return {"type": "plain_text", "text": _escaped(text, limit), "emoji": False}


def _encoded(link: str) -> str:
    return quote(link, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
