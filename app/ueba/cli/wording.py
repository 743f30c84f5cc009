"""The terminal words numbers and times as the pages do."""

from ueba.console.wording import amount, counted, date, duration, moment

__all__ = ["amount", "counted", "date", "duration", "moment"]
