"""Slack, PagerDuty and a webhook receiver on loopback. Each refuses what the real service documents as invalid.

with SlackDouble() as slack:
    Slack(slack.url).send(finding)
    assert len(slack.received) == 1
"""

import json
from collections import deque

from tests.store.loopback import LoopbackServer

ROUTING_KEY = "0123456789abcdef0123456789abcdef"


class ServiceDouble(LoopbackServer):
    """`received` has the JSON bodies accepted, `headers` their headers, and `requests` counts every attempt."""

    path = "/"
    accepted = (200, b"ok")

    def __init__(self, tls=None):
        super().__init__(tls)
        self.url = self.address + self.path
        self.received, self.headers, self.requests = [], [], 0
        self._failures = deque()

    def fail_next(self, status, times=1, headers=None):
        """A status of None hangs up without answering."""
        self._failures.extend([(status, b"failed", headers or {})] * times)

    def recover(self):
        self._failures.clear()

    def answer(self, method, target, headers, body):
        self.requests += 1
        if self._failures:
            return self._failures.popleft()
        if (method, target) != ("POST", self.path):
            return 404, b"no_service", {}
        message = json.loads(body)
        if headers["Content-Type"] != "application/json" or not self.is_valid(message, body):
            return 400, b"invalid_payload", {}
        self.received.append(message)
        self.headers.append(headers)
        return *self.accepted, {}

    def is_valid(self, message, body):
        return True


class WebhookDouble(ServiceDouble):
    path = "/respond"


class SlackDouble(ServiceDouble):
    path = "/services/T0/B0/secret-part-of-the-url"

    def is_valid(self, message, body):
        limits = {"header": 150, "section": 3000, "context": 3000}
        blocks = message.get("blocks", [])
        texts = [(block["type"], text) for block in blocks for text in block.get("elements") or [block["text"]]]
        return (
            bool(message.get("text") or blocks)
            and len(blocks) <= 50
            and all(0 < len(text["text"]) <= limits[kind] for kind, text in texts)
            and all(text["type"] == "plain_text" for kind, text in texts if kind == "header")
        )


class PagerDutyDouble(ServiceDouble):
    path = "/v2/enqueue"
    accepted = (202, b'{"status": "success", "message": "Event processed"}')
    routing_key = ROUTING_KEY

    @property
    def incidents(self):
        """The dedup keys that paged somebody."""
        return {message["dedup_key"] for message in self.received}

    @property
    def open(self):
        last = {message["dedup_key"]: message["event_action"] for message in self.received}
        return {key for key, action in last.items() if action == "trigger"}

    def is_valid(self, message, body):
        if message.get("event_action") == "resolve":
            return message.get("routing_key") == self.routing_key and 0 < len(message.get("dedup_key", "")) <= 255
        payload = message.get("payload", {})
        return (
            len(body) <= 512 * 1024
            and message.get("routing_key") == self.routing_key
            and message.get("event_action") == "trigger"
            and len(message.get("dedup_key", "")) <= 255
            and 0 < len(payload.get("summary", "")) <= 1024
            and bool(payload.get("source"))
            and payload.get("severity") in ("critical", "error", "warning", "info")
        )
