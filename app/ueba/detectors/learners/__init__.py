"""The learning methods, on plain arrays. They know nothing of users, history or the store.

Fitting is seeded, and imports its heavy libraries only when called. Scoring needs `runtime.Graph`, `embedding`
and `neighbours` alone.
"""


def require_ctypes() -> None:
    """Call before importing scipy, scikit-learn or gensim, which without it fail with errors that hide the cause."""
    import ctypes  # noqa: F401
