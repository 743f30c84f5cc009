"""Revealing, auditing, erasing and retaining what is kept of people."""
