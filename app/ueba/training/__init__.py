"""From feature rows to a model."""

from ueba.training.report import report_rows

__all__ = ["report_rows"]
