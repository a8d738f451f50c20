"""Room for the walkers of syntax and IR, which recurse as deeply as the input nests and make objects by the million."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

FRAMES = 50_000
"""Enough for the stated limits on nesting. Calls from Python to Python use no C stack."""
OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
"""Nearly all that a compile makes stays alive. Collecting as often as usual doubles the time of a large one."""

_lock = threading.Lock()
_users = 0
_outer_limit = 0
_outer_thresholds = gc.get_threshold()


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raises the interpreter's limits, which all threads share, until the last user is done."""
    global _users, _outer_limit, _outer_thresholds
    with _lock:
        if not _users:
            _outer_limit, _outer_thresholds = sys.getrecursionlimit(), gc.get_threshold()
            sys.setrecursionlimit(max(FRAMES, _outer_limit))
            young = _outer_thresholds[0]
            gc.set_threshold(young and max(OBJECTS_BETWEEN_COLLECTIONS, young))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                sys.setrecursionlimit(_outer_limit)
                gc.set_threshold(*_outer_thresholds)
