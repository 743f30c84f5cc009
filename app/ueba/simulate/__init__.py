"""A seeded, simulated company for the demo, tests and benchmarks. Start at `company.Company`."""
