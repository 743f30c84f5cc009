"""Turns canonical events into window rows or event rows. Start at `builder.FeatureBuilder`."""
