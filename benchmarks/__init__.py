"""Run from the checkout with `python -m benchmarks`."""

import ueba  # noqa: F401  (limits BLAS threads before numpy loads)
