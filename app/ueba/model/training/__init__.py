"""From feature rows to a model."""

from ueba.model.training.report import report_rows

__all__ = ["report_rows"]
