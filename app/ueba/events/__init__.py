"""Turns the events of any source into canonical ones: mappings, identities and context."""
