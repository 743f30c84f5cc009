"""A simulated company as its vendors' audit logs show it."""
