"""Keeps scikit-learn's changes to the warning filters from outliving its fits.

The filters belong to the process, and scikit-learn saves, empties and restores them for each tree.
On several threads it restores the wrong ones, and then warns of that for every tree.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sklearn.exceptions import ConvergenceWarning

_lock = threading.Lock()
_holders = 0
_filters = ExitStack()


@contextmanager
def quietly() -> Iterator[None]:
    """The last thread out restores the filters that the first one found."""
    global _holders
    with _lock:
        if _holders == 0:
            _filters.enter_context(warnings.catch_warnings())
        _holders += 1
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "`sklearn.utils.parallel.delayed` should be used")
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _filters.close()
