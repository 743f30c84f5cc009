"""From scores to a queue: cases, risk, verdicts and rules."""
