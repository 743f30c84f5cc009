"""The add-on's settings. Each is a key of the configuration file and a flag; secrets come only from the environment."""

from __future__ import annotations

import os
import re
import ssl
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import tomli

from ueba.console.options import LISTEN, PAGE_URL, REVEALERS, SINGLE_SIGN_ON
from ueba.errors import OptionError
from ueba.events.options import SITE_OPTIONS
from ueba.graylog.heap import DEFAULT_MEGABYTES
from ueba.options import COUNT, DAY, FEATURES, HOUR, MODEL, NAME, NAMES, TEXT, TRAIN, Kind, Option, parse_options
from ueba.store.web import LOOPBACK

ANALYST_ROLE = "UEBA Analyst"
_UNITS = {"s": 1, "m": 60, "h": HOUR, "d": DAY}


def _address(example: str, *schemes: str) -> Kind:
    def parse(text: str) -> str:
        parts = urlsplit(text)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0 or re.search(r"[@?#\s]", text):
            raise ValueError(text)
        return text.rstrip("/")

    return Kind("<string>", f"an address such as {example}, with the scheme {' or '.join(schemes)}", parse)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,5}(\.\d+)?[smhd]", text):
        raise ValueError(text)
    return float(text[:-1]) * _UNITS[text[-1]]


def _moment(text: str) -> float:
    now = datetime.now(timezone.utc).timestamp()
    if text[-1:] in _UNITS:
        seconds = now - _seconds(text.lstrip("-"))
    elif re.fullmatch(r"0|\d{9,10}(\.\d+)?", text):
        seconds = float(text)
    else:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
    if not 0 <= seconds <= now:
        raise ValueError(text)
    return seconds


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(text)
    return text.lower() == "true"


def _certificates(path: str) -> str:
    try:
        ssl.create_default_context(cafile=path)
    except OSError:
        raise ValueError(path) from None
    return path


WEB = _address("https://graylog.example.com", "https", "http")
DURATION = Kind("<string>", "a duration such as 20s, 5m or 3d", _seconds)
MOMENT = Kind("<string>", "a past time: ISO such as 2026-03-01T08:00Z, epoch seconds, or an age such as 7d", _moment)

CONNECTION = (
    Option("url", WEB, "Graylog's address. The token is read from GRAYLOG_TOKEN."),
    Option(
        "ca_file",
        Kind("<string>", "a readable file of PEM certificates", _certificates),
        "Verify Graylog's and the GELF input's certificates with these authorities, in place of the system's.",
    ),
)
GELF = Option(
    "gelf",
    _address("tcp://graylog.example.com:12201", "tcp", "tls", "http", "https", "udp"),
    "The GELF input that takes findings: tcp://, tls://, http://, https:// or udp://HOST:PORT.",
)
READING = (
    replace(MODEL, required=False, default="graylog"),
    Option("streams", NAMES, "Ids of the streams to read. Default: all that the token may read."),
    Option("query", TEXT, "Read only the messages that match this search.", "*"),
    Option("page_size", COUNT, "Messages a request; at most the indices' max_result_window.", "10000"),
    Option("search_memory", COUNT, "The MB of Graylog's heap that our searches may hold.", str(DEFAULT_MEGABYTES)),
    *SITE_OPTIONS,
)
RUNNING = (
    Option("since", MOMENT, "Where the first run starts; later ones continue. Default: the end of training."),
    Option("checkpoint", NAME, "The name under which the cursor and users' state are saved.", "graylog"),
    Option("poll", DURATION, "The pause between looks for new events.", "20s"),
    Option("late", DURATION, "How far behind the newest event to look for late ones.", "10d"),
    replace(LISTEN, help="Where the console, /health and /metrics are served."),
    replace(PAGE_URL, help=f"{PAGE_URL.help} Without it, links lead to Graylog's search."),
    *SINGLE_SIGN_ON,
    REVEALERS,
    Option("analyst_roles", NAMES, "The Graylog roles that may sign in to the console.", f"Admin,{ANALYST_ROLE}"),
)
TRAINING = (
    Option("days", COUNT, "How many days of history to train on.", "90"),
    Option("until", MOMENT, "Where that history ends. Default: the last midnight, UTC."),
    Option(
        "reduce",
        Kind("(true|false)", "true or false", _boolean),
        "Let the search cluster count like events, at window level.",
        "false",
    ),
    # Without defaults here, so that a retraining keeps those of the model in use.
    *(
        replace(option, default=None)
        for option in (*FEATURES, *TRAIN)
        if option.name not in ("model", "fields", "signals")
    ),
)
BIND = Option("bind", TEXT, "Where a new input listens. Default: 127.0.0.1 if gelf names loopback, else 0.0.0.0.")
SETTINGS = (*CONNECTION, GELF, *READING, *RUNNING, *TRAINING, BIND)


def load(file: str | None, flags: Mapping[str, str], required: Collection[str] = ()) -> SimpleNamespace:
    """Flags override the file."""
    given = {**(_read(Path(file)) if file else {}), **flags}
    if any("@" in given.get(name, "") for name in ("url", "gelf")):  # said without repeating what may be a password
        raise OptionError("An address holds a user name; remove it, and put a token in GRAYLOG_TOKEN.")
    options = [replace(option, required=option.name in required) for option in SETTINGS]
    settings = SimpleNamespace(**parse_options(options, given))
    settings.url = (settings.url or "").removesuffix("/api")
    if not settings.page_url and urlsplit(settings.url).hostname in LOOPBACK:  # all is on this machine
        settings.page_url = f"http://127.0.0.1:{settings.listen[1]}"
    return settings


def secret(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def token() -> str:
    if value := secret("GRAYLOG_TOKEN"):
        return value
    raise OptionError("GRAYLOG_TOKEN is not set; create a token under System, Users, Edit tokens, and export it.")


def _read(path: Path) -> dict[str, str]:
    try:
        values = tomli.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise OptionError(f"The configuration {path} cannot be read ({cause}); correct the path or the TOML.") from None
    as_text = {key: ",".join(map(str, each)) if isinstance(each, list) else str(each) for key, each in values.items()}
    return {key.replace("-", "_"): text for key, text in as_text.items() if text}
