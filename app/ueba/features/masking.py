"""Puts pseudonyms in rows.

Nobody can tell which values hold a name, so every value is masked unless it is known to hold none. A masked value
depends on the value alone, and keeps what signals need: what it is compared by, and which patterns it met.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import pyarrow as pa

from ueba.events.comparisons import COMPARISONS
from ueba.events.fields import Field
from ueba.events.mentions import ERASED
from ueba.events.people import Directory
from ueba.events.policy import Privacy
from ueba.events.pseudonyms import USER
from ueba.events.selectors import Selector, Test
from ueba.features.public import PUBLIC, PUBLIC_LABELS
from ueba.features.values import rewritten

# Their words are a vendor's or ours, unless an account has got into one.
_VOCABULARIES = ("operation", "effect", "country", "region", "asn", "logon_type", "auth_method")
_ACCOUNT = re.compile(r"[@\\]")
# Nearly each of these is unique, and a directory of them would be a second copy of the logs.
_UNREVEALABLE = ("command", "user_agent", "session_id", "event_id")
_KINDS = {"host": "host", "program": "program", "extension": "type"}
_OWN_KINDS = {"user_agent": "agent", "session_id": "session", "repository": "site"}
_SHIPPED_KINDS = ("command", "object", "app", "reason")


class Mask:
    """`selectors` are those that will be put to masked values. `directory` gives an alias its owner's pseudonym."""

    def __init__(
        self,
        privacy: Privacy,
        fields: Mapping[str, Field],
        selectors: Iterable[Selector] = (),
        directory: Directory | None = None,
    ) -> None:
        self._pseudonyms, self._clear = privacy.pseudonyms, set(privacy.policy.clear)
        self._fields, self._directory = fields, directory
        self._patterns: dict[str, dict[str, Test]] = {}
        for selector in selectors:
            for name, mark, test in selector.patterns:
                self._patterns.setdefault(name, {})[mark] = test
        self._agents = {field.of for field in fields.values() if field.compared_by == "agent"}

    def rows(self, rows: pa.Table) -> pa.Table:
        masked = rewritten(rows, self._fields, self.value)
        self._pseudonyms.file()
        return masked

    def value(self, field: Field, text: str) -> str:
        if (masked := self._masked(field, text)) == text or field.name == "user" or field.of:
            return masked
        patterns = sorted(self._patterns.get(field.name, {}).items())
        return masked + "".join(mark for mark, test in patterns if test(text))

    def _masked(self, field: Field, text: str) -> str:
        if field.name == "user":
            return self._pseudonyms(USER, text)
        if text == ERASED or field.name in self._clear or (field.name in _VOCABULARIES and not _ACCOUNT.search(text)):
            return text
        if field.of:
            return self._made(field, text)
        if field.spelling == "accounts":
            return ", ".join(sorted(map(self._account, text.split(", "))))
        if field.is_multivalue:  # Label by label, so that a subdomain still ends in its domain.
            return re.sub(r"[^.;]+", lambda label: self._label(label[0]), text)
        if (field.spelling == "host" or field.compared_by in ("address", "network")) and _is_address(text):
            return text
        kind = field.name if field.name in _SHIPPED_KINDS else _OWN_KINDS.get(field.name)
        whole = self._word(kind or _KINDS.get(field.spelling, "value"), text, field.name not in _UNREVEALABLE)
        comparison = "agent" if field.name in self._agents else field.compared_by
        if comparison in ("program", "agent") and whole != text:
            return f"{self._compared(comparison, COMPARISONS[comparison](text))} ({whole})"
        return whole

    def _made(self, field: Field, text: str) -> str:
        """As if the field had been made of masked values."""
        if field.compared_by in ("program", "agent"):
            return self._compared(field.compared_by, text)
        if not (found := re.fullmatch("".join(f"{re.escape(lead)}(.*?)" for lead, _ in field.parts), text, re.DOTALL)):
            return self._word("value", text)
        parts = zip(field.parts, found.groups())
        return "".join(lead + (part and self.value(self._source(name), part)) for (lead, name), part in parts)

    def _source(self, name: str) -> Field:
        return self._fields.get(name) or Field(name)

    def _compared(self, comparison: str, text: str) -> str:
        name, on, system = text.partition(" on ") if comparison == "agent" else (text, "", "")
        return self._word(comparison, name) + on + system

    def _account(self, name: str) -> str:
        return (
            name
            if name == ERASED
            else self._pseudonyms(USER, self._directory.resolve(name) if self._directory else name)
        )

    def _label(self, label: str) -> str:
        return label if label in PUBLIC_LABELS else self._pseudonyms("domain", label)

    def _word(self, kind: str, text: str, revealable: bool = True) -> str:
        return text if text.lower() in PUBLIC else self._pseudonyms(kind, text, revealable=revealable)


def _is_address(text: str) -> bool:
    with suppress(ValueError):
        return "%" not in text and bool(ipaddress.ip_network(text, strict=False))
    return False
