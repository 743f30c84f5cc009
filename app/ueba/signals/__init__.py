"""Signals: the catalogue, which is data, and the few operators that it uses."""
