"""Failures that a user can act on. Each message is one sentence: the cause, a semicolon, the remedy."""


class UebaError(Exception):
    """Adapters show the message and no traceback."""


class OptionError(UebaError):
    """An option or setting is unknown, missing or out of range."""


class InputError(UebaError):
    """Events, rows or a lookup cannot be used."""


class NoEventsError(InputError):
    """The rows were understood, and none is a person's event. In a short stretch of time that is no fault."""


class ModelError(UebaError):
    """A model or checkpoint is missing, damaged or unfit."""


class StoreError(UebaError):
    """The place that keeps models and state cannot be read or written."""


class ConflictError(StoreError):
    """Another process wrote first; nothing of ours was kept."""


class ServiceError(UebaError):
    """A configured service refused or did not answer."""
