"""The learning methods, on plain arrays. They know nothing of users, history or the store.

Fitting is seeded, and imports its heavy libraries only when called. Scoring needs `ueba.runtime.Graph`, `embedding`
and `neighbours` alone.
"""
