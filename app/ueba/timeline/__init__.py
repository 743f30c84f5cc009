"""A user's events in order, with the unusual steps marked."""
