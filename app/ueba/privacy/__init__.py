"""Revealing, auditing, erasing and retaining what is kept of people. Masking itself is in `ueba.features`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ueba.privacy.audit import Audit
    from ueba.privacy.erasure import erase, exclude, include
    from ueba.privacy.names import real_name, reveal, row_name, row_value

__all__ = ["Audit", "erase", "exclude", "include", "real_name", "reveal", "row_name", "row_value"]


def __getattr__(name: str) -> Any:
    """They load at first use, so that `ueba.privacy.options` costs nothing."""
    if name not in __all__:
        raise AttributeError(name)
    modules = (import_module(f"{__name__}.{each}") for each in ("audit", "names", "erasure"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
