"""The web console, and the pages that it shares with the report."""
