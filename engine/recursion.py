"""Room for the walkers of syntax and IR, which recurse as deeply as the input nests."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

FRAMES = 50_000
"""Enough for the stated limits on nesting. Calls from Python to Python use no C stack."""

_lock = threading.Lock()
_users = 0
_outer_limit = 0


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raises the interpreter's recursion limit, which all threads share, until the last user is done."""
    global _users, _outer_limit
    with _lock:
        if not _users:
            _outer_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(max(FRAMES, _outer_limit))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                sys.setrecursionlimit(_outer_limit)
