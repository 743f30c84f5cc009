"""Gives each thing one spelling, whichever source named it. Every function maps text to text of the same length."""

from __future__ import annotations

import ipaddress
import re
from functools import cache, lru_cache
from typing import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import last_value, spread, without
from ueba.events.names import spell
from ueba.events.patterns import Values
from ueba.files.columns import as_text, may_hold, name_key

_OUTCOMES = {
    word: outcome
    for outcome, words in {
        "success": "success successful succeeded succeed ok true yes 1 allow allowed accept accepted granted pass "
        "passed permit permitted delivered audit_success partiallysucceeded",
        "failure": "failure fail failed unsuccessful false no 0 error deny denied reject rejected refused invalid "
        "locked lockout audit_failure",
        "blocked": "blocked block quarantine quarantined drop dropped flagged",
    }.items()
    for word in words.split()
}
_WRAPPED_HOST = (
    r"^(?:\[?(?:\\\\)?(?P<name>[^:\]]+)\]?|\[?::ffff:(?P<ipv4>\d+\.[\d.]+)\]?|\[(?P<ipv6>[^\]]*)\])(?::\d+)?$"
)
_ADDRESS = re.compile(r"""[^\s,:|<>\[\]"]{1,200}@[\w.-]+""")
_LOGON_TYPES = {
    "2": "interactive",
    "3": "network",
    "4": "batch",
    "5": "service",
    "7": "unlock",
    "8": "network",
    "9": "new_credentials",
    "10": "remote_interactive",
    "11": "cached",
    "12": "remote_interactive",
    "13": "unlock",
    "remoteinteractive": "remote_interactive",
    "cachedinteractive": "cached",
    "networkcleartext": "network",
}
_ACTIVITIES = {
    **dict.fromkeys(["login", "log_in", "log_on", "signin", "sign_in"], "logon"),
    **dict.fromkeys(["logout", "log_out", "log_off", "signout", "sign_out"], "logoff"),
}
# Where logs and the time zone database name a country differently.
_OTHER_COUNTRY_NAMES = {
    "GB": "united_kingdom uk great_britain",
    "US": "usa united_states_of_america",
    "KR": "south_korea republic_of_korea korea_republic_of",
    "KP": "north_korea",
    "RU": "russian_federation",
    "CZ": "czechia czech_republic",
    "NL": "the_netherlands",
    "TR": "türkiye turkey",
    "VN": "viet_nam",
    "MM": "myanmar",
    "IR": "iran_islamic_republic_of",
}


def outcome_of(action: str) -> str | None:
    """In a phrase such as "Login Failed", any word that tells of a refusal decides."""
    words = name_key(action)
    told = (_OUTCOMES.get(word) for word in words.split("_") if len(word) > 2)
    return _OUTCOMES.get(words) or min(filter(None, told), key=lambda outcome: outcome == "success", default=None)


def _lower(text: pa.Array) -> pa.Array:
    return pc.utf8_lower(last_value(text))


def _host(text: pa.Array) -> pa.Array:
    """Drops ports, brackets and Windows' leading backslashes, and writes an IPv6 address in its shortest form."""
    text = _lower(text)
    if not may_hold(text, b":\\["):
        return text
    text = pc.coalesce(*(caught.text for caught in Values(text).groups(_WRAPPED_HOST).values()), text)
    is_ipv6 = pc.match_substring_regex(text, "^[0-9a-f]*:[0-9a-f]*:").fill_null(False)
    return pc.replace_with_mask(text, is_ipv6, _ipv6s(text.filter(is_ipv6))) if is_ipv6.true_count else text


def _ipv6(text: str) -> str:
    try:
        address = ipaddress.IPv6Address(text.partition("%")[0])
    except ValueError:
        return text
    return str(address.ipv4_mapped or address)


def _accounts(text: str) -> str:
    """Several are joined by commas. Exchange writes an address as `Name [SMTP:address]`, or with `smtp:` before it."""
    parts = filter(None, map(str.strip, re.split(r"[;\n]", text)))
    names = (spell(name) for part in parts for name in _ADDRESS.findall(part) or [part])
    return ", ".join(sorted(set(filter(None, names))))


def _process(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim(_lower(text), '"')
    return pc.replace_substring_regex(text, r"^.*[\\/]", "") if may_hold(text, b"\\/") else text


def _file_type(text: pa.Array) -> pa.Array:
    return pc.utf8_ltrim(_lower(text), ".")


def _each(function: Callable[[str], str | None]) -> Callable[[pa.Array], pa.Array]:
    remembered = lru_cache(maxsize=65_536)(function)
    return lambda text: pa.array([cell and remembered(cell) for cell in text.to_pylist()], pa.string())


def _domain_sets(text: pa.Array) -> pa.Array:
    """Rewrites each cell's list of domains sorted, without repeats, and joined by semicolons."""
    if may_hold(text, b", \t\r\n"):
        text = pc.replace_substring_regex(text, r"[,\s]+", ";")
    lists = pc.split_pattern(text, ";")
    parts = as_text(without(lists.flatten(), "-")).dictionary_encode()
    order = pc.array_sort_indices(parts.dictionary).to_numpy()
    empty = len(order)  # The rank of a part that is no domain.
    # One number holds a part's cell and its domain's rank, so one sort orders each cell and brings repeats together.
    pairs = pc.list_parent_indices(lists).to_numpy() * (empty + 1) + spread(parts, np.argsort(order), empty)
    pairs.sort()
    cells, ranks = np.divmod(pairs, empty + 1)
    kept = (ranks != empty) & (np.diff(pairs, prepend=-1) > 0)
    offsets = np.searchsorted(cells[kept], np.arange(len(text) + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, parts.dictionary.take(order[ranks[kept]])), ";")


def _mail_domains(text: pa.Array) -> pa.Array:
    if may_hold(text, b"@<"):
        text = pc.replace_substring_regex(text, r'"[^"]*"|[^;,\n<@]*<|[^;,\s<]*@|>', "")
    return _domain_sets(pc.utf8_lower(text))


def _web_domains(text: pa.Array) -> pa.Array:
    if may_hold(text, b":/?#"):
        text = pc.replace_substring_regex(text, r"(?m)^\s*\w+://(?:[^/@\s]*@)?|(?::\d+)?(?:[/?#].*)?$", "")
    return _domain_sets(pc.utf8_lower(text))


def _activity(text: str) -> str:
    name = name_key(text)[:64]
    return _ACTIVITIES.get(name, name)


def country_code(text: str) -> str | None:
    """Returns the ISO code for a code or an English name, and any other name as it is."""
    if text.lower() in ("n/a", "unknown"):
        return None
    return text.upper() if len(text) == 2 and text.lower() != "uk" else _country_codes().get(name_key(text), text)


@cache
def _country_codes() -> dict[str, str]:
    from importlib.resources import files

    lines = (files("tzdata") / "zoneinfo" / "iso3166.tab").read_text(encoding="utf-8").splitlines()
    pairs = (line.replace("&", "and").split("\t") for line in lines if not line.startswith("#"))
    codes = {name_key(name): code for code, name in pairs}
    return codes | {name: code for code, names in _OTHER_COUNTRY_NAMES.items() for name in names.split()}


_activities, _countries, _ipv6s = _each(_activity), _each(country_code), _each(_ipv6)
_logon_types = _each(lambda text: _LOGON_TYPES.get(name_key(text), name_key(text)))

Tidier = Callable[[pa.Array], pa.Array]

# Those that a declared field may name.
SPELLINGS: dict[str, Tidier] = {
    "lower": _lower,
    "trimmed": lambda text: without(pc.utf8_trim_whitespace(text), "-"),
    "host": _host,
    "program": _process,
    "extension": _file_type,
    "web_domains": _web_domains,
    "mail_domains": _mail_domains,
    "accounts": _each(_accounts),
    "words": lambda text: without(pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"\s+", " "), "-"),
    "asn": lambda text: without(
        pc.replace_substring_regex(last_value(text), r"(?i)^(?:ASN?)?(\d+)\b.*", r"AS\1"), "AS0"
    ),
    "logon_type": lambda text: _logon_types(last_value(text)),
    "country": lambda text: _countries(last_value(text)),
}
BUILT_IN_TIDIERS: dict[str, Tidier] = {
    "activity": lambda text: _activities(last_value(text)),
    "action": last_value,
    "city": lambda text: without(last_value(text), "N/A"),
    "event_id": last_value,
    "assigned": _host,
}
