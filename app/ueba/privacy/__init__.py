"""Revealing, auditing, erasing and retaining what is kept of people. Masking itself is in `ueba.features`."""

from ueba.privacy.audit import Audit
from ueba.privacy.erasure import erase, exclude, include
from ueba.privacy.names import real_name, reveal, row_name, row_value

__all__ = ["Audit", "erase", "exclude", "include", "real_name", "reveal", "row_name", "row_value"]
