"""What is remembered of each user, and how new rows are seen against it."""
