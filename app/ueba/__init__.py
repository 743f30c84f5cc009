"""User and entity behaviour analytics: events in, a short queue of explained alerts out."""

import os

__version__ = "0.1.0"

# BLAS reads these when numpy is first imported. Our matrices are small, and the machine is often shared.
for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")
