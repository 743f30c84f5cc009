"""Turns rows into measures: the numbers, some of them drawn from history, that baselines are kept for."""
