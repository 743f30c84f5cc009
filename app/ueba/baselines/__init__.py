"""What is remembered of each user, and of the population."""
