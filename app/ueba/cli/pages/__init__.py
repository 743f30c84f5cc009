"""Self-contained HTML pages: no script, and nothing fetched. Every value passes through Jinja's escaping."""
