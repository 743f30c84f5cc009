"""Looks up IP addresses in lists of networks."""

from __future__ import annotations

import ipaddress
from typing import Generic, TypeVar

Value = TypeVar("Value")


class AddressBook(Generic[Value]):
    """Gives the value of the narrowest network that holds an address."""

    def __init__(self) -> None:
        self._by_size: dict[tuple[int, int], dict[int, Value]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_size)

    def add(self, text: str, value: Value) -> bool:
        """Takes an address, a CIDR block or a range such as 10.0.0.1-10.0.0.9. Returns False for anything else."""
        networks: list[ipaddress.IPv4Network | ipaddress.IPv6Network]
        try:
            if "-" in text:
                first, last = (ipaddress.ip_address(end.strip()) for end in text.split("-"))
                networks = list(ipaddress.summarize_address_range(first, last))
            else:
                networks = [ipaddress.ip_network(text, strict=False)]
        except (ValueError, TypeError):
            return False
        for network in networks:
            spare_bits = network.max_prefixlen - network.prefixlen
            blocks = self._by_size.setdefault((network.version, spare_bits), {})
            blocks[int(network.network_address) >> spare_bits] = value
        return True

    def get(self, text: str) -> Value | None:
        try:
            address = ipaddress.ip_address(text)
        except ValueError:
            return None
        for (version, spare_bits), blocks in sorted(self._by_size.items()):
            if version == address.version and int(address) >> spare_bits in blocks:
                return blocks[int(address) >> spare_bits]
        return None
