"""Opens models and checkpoints of format 1. Nothing is written back: they are converted as they are read."""

from ueba.model.format1.upgrade import UpgradedModel

__all__ = ["UpgradedModel"]
