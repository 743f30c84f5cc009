"""The web console, and the pages that it shares with the reports. Only `app` and what it imports need Flask."""
