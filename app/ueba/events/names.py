"""The spelling of account names: `name`, `domain\\name`, `name@domain` and SIDs."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

Key = TypeVar("Key")

BUILT_IN_SIDS = r"s-1-5-(7|17|18|19|20)|s-1-5-(80|82|83|90|96)-[\d-]+"
_SYSTEM_DOMAINS = re.compile(
    r"nt[ -](authority|autorität|service|virtual machine)|autorite nt|autoridade nt|"
    r"window manager|font driver host|iis apppool"
)
_SYSTEM_NAMES = re.compile(
    r"system|système|local ?system|(local|network) ?service|anonymous logon|null sid|(dwm|umfd)-\d+|"
    rf"s-1-0-0|{BUILT_IN_SIDS}"
)
# How Microsoft's services wrap an address: SharePoint's claims and guests, personal accounts, and a tenant's guests.
_CLAIM = re.compile(r"^(?:[ic]:0[^|]*\|\w+\||urn(?::|%3a)spo(?::|%3a)guest#|(?:live\.com|mail)#)+(?=.+@)")
_GUEST = re.compile(r"^(.+)_([^_@]+)#ext#@.*")


def spell(text: str) -> str:
    """Returns a name in lower case, with accents composed. A mail-style name needs no Windows domain before it."""
    name = text.strip().strip("\0").lower()
    if not name.isascii():
        name = unicodedata.normalize("NFC", name).strip("\u200b\ufeff")
    if "#" in name or "|" in name:
        name = _GUEST.sub(r"\1@\2", _CLAIM.sub("", name))
    if "\\" in name:
        domain, _, local = name.rpartition("\\")
        domain = domain.strip("\\ ").rpartition("\\")[2]  # A source may give the domain both apart and in the name.
        name = local if "@" in local or local in ("", "-") or domain in ("", "-") else f"{domain}\\{local}"
    return "" if name == "-" else name


def split(name: str) -> tuple[str, str]:
    """Returns a spelled name's own part, and its domain or an empty text."""
    if "\\" in name:
        domain, _, local = name.rpartition("\\")
        return local, domain
    local, _, domain = name.rpartition("@")
    return (local, domain) if local and domain else (name, "")


def stem(domain: str) -> str:
    """The short Windows name that usually goes with a DNS domain."""
    return domain.partition(".")[0]


def is_machine(name: str) -> bool:
    return split(name)[0].endswith("$")


def is_built_in(name: str) -> bool:
    local, domain = split(name)
    return "@" not in name and bool(_SYSTEM_NAMES.fullmatch(local) or _SYSTEM_DOMAINS.fullmatch(domain))


def is_outside(accounts: str, domains: Iterable[str]) -> bool:
    """Whether any of some spelled accounts, joined by commas, is an address in none of these domains or under them."""
    endings = tuple(f".{domain}" for domain in domains)
    return any("@" in name and not f".{split(name)[1]}".endswith(endings) for name in accounts.split(", "))


def leader(items: Iterable[Key]) -> Key | None:
    """Returns the commonest item, or None if there is a tie, so that order never decides."""
    top = Counter(items).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None
