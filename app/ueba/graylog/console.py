"""The service's console, with /health and /metrics."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Callable
from urllib.parse import urlencode

from flask.typing import ResponseReturnValue
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ueba.console.app import create_app, serving
from ueba.console.desk import Desk, Platform
from ueba.console.queue import Alert
from ueba.console.sources import Kept
from ueba.errors import ServiceError
from ueba.events.pseudonyms import is_masked
from ueba.events.site import Site
from ueba.graylog.analysts import graylog_accounts
from ueba.graylog.monitoring import METRICS, Monitor, log
from ueba.graylog.search import iso
from ueba.graylog.timelines import UserEvents
from ueba.options import DAY, HOUR
from ueba.store.base import Store


@contextmanager
def served(settings: SimpleNamespace, store: Store, site: Callable[[], Site], monitor: Monitor) -> Iterator[None]:
    """A taken port does not stop detection: the service of another model may hold it, and shows the same findings."""
    platform = Platform(settings.model, UserEvents(settings, site), partial(_link, settings.url))
    registry = CollectorRegistry()
    registry.register(_Metrics(monitor))

    def health() -> ResponseReturnValue:
        word = monitor.health()
        return f"{word}\n", 200 if word == "ok" else 503, {"Content-Type": "text/plain"}

    def metrics() -> ResponseReturnValue:
        return generate_latest(registry), {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}

    desk, probes = Desk(store, Kept(store), site, platform), {"health": health, "metrics": metrics}
    logging.basicConfig(handlers=[_AsJson()], format="%(message)s")
    app = create_app(desk, graylog_accounts(settings), settings, log, probes)
    with ExitStack() as stack:
        try:
            stack.enter_context(serving(app, settings))
        except ServiceError as error:
            log("warning", str(error))
        yield


class _AsJson(logging.Handler):
    """The web server's own messages, in the form of the service's."""

    def emit(self, record: logging.LogRecord) -> None:
        log(record.levelname.lower(), self.format(record))


class _Metrics(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        for name, meaning in METRICS.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"ueba_{name}", meaning, labels=["model"])
            family.add_metric([self._monitor.model], self._monitor.values[name])
            yield family


def _link(graylog_url: str, alert: Alert) -> str:
    """Graylog's messages do not have pseudonyms."""
    if is_masked(alert.user):
        return ""
    start, end = (iso(round((alert.time + offset) * 1000)) for offset in (-HOUR, DAY))
    search = {"q": alert.text("ueba_search"), "rangetype": "absolute", "from": start, "to": end}
    return f"{graylog_url}/search?{urlencode(search)}"
