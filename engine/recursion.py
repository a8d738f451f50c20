"""Recursion as deep as the input nests, under the interpreter's default limit, which belongs to the user's program.

Python counts depth for each thread. So a walk that finds its stack deep goes on in a fresh thread, and waits for it.

- What follows the length of the input, such as statements, arms or the values of a variable, is walked by a loop.
- A walk over what nests (syntax, blocks, types, constants, terms) has `@recursive` on one function of each cycle.
- A walk that every term passes calls `deeper` instead, and only for a term of depth `SHALLOW` or more. Most are cut at
  64, but an access chain may be 512 deep, and an override-expression at module scope has no limit.
- A walk that stops at a fixed depth, in 300 frames or fewer, needs nothing.

A generator runs on the stack of whoever resumes it, so it needs a list of what is pending instead. An e-graph and a
held lock belong to one thread, so they are never used from inside such a walk. `tests/frontends/test_depth.py` takes
each limit through the library.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import partial, wraps
from typing import Final, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

SHALLOW: Final = 32
"""A term of less depth than this may be walked without asking for room."""

_WALK_FRAMES: Final = 250
"""Of the default limit of 1000. The rest is for the plain walks below a recursive one, and for calls through C."""
_FEW_LEVELS: Final = 4
"""So few recursive calls, one within another, need no look at the stack."""
_MOST_LEVELS: Final = 64
"""On one stack, whatever its frames: compiled code has none, and yet it counts against Python's limits."""


class _Stack:
    def __init__(self) -> None:
        self.levels = 0


_threads: Final = threading.local()
_outermost: Final = _Stack()
"""Counts the first few open calls, of whichever threads. Those are spared the search for their thread's own count."""


def recursive(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that may be reached from itself any number of times."""

    @wraps(function)
    def call(*args: P.args, **keywords: P.kwargs) -> T:
        if _outermost.levels < _FEW_LEVELS and not keywords:
            _outermost.levels += 1
            try:
                return function(*args)  # type: ignore[call-arg]
            finally:
                _outermost.levels -= 1
        stack: _Stack = getattr(_threads, "stack", None) or _threads.__dict__.setdefault("stack", _Stack())
        if stack.levels > _FEW_LEVELS and (stack.levels > _MOST_LEVELS or has_frames(_WALK_FRAMES)):
            return on_fresh_stack(partial(function, *args, **keywords))
        stack.levels += 1
        try:
            return function(*args, **keywords)
        finally:
            stack.levels -= 1

    return call


def has_frames(count: int) -> bool:
    try:
        sys._getframe(count)
    except ValueError:
        return False
    return True


@recursive
def deeper(function: Callable[P, T], /, *args: P.args, **keywords: P.kwargs) -> T:
    """One call with room to recurse, for a walk too busy to pay for `@recursive` on every call."""
    return function(*args, **keywords)


def on_fresh_stack(work: Callable[[], T]) -> T:
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    # A daemon, so that it does not hold up the exit after Ctrl-C has reached the thread that waits.
    thread = threading.Thread(target=copy_context().run, args=(run,), name="retint", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # The system has no thread to give, and the stack that is left may still do.
        run()
    else:
        thread.join()
    if errors:
        raise errors.pop()
    return results[0]
