"""egglog's extension module, loaded without its package and kept out of the user's log."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from logging import Logger

_PACKAGE, _NAME = "egglog", "egglog.bindings"
_LOGGERS = ("egglog", "egglog.egraph", "egglog_bridge.rule", "egglog_core_relations.free_join.execute")
"""Those that a compile reaches. A filter sees no record of its logger's children."""
_INFO = 20

_lock = threading.Lock()
_loaded: ModuleType | None = None
_at_work: set[int] = set()
"""The threads whose records are dropped."""


def bindings() -> Any:
    """The extension alone takes 30 ms to import, and the package 260 ms: more than all the rest of a first compile.

    It panics if it is initialised twice, so an `import egglog` of the user's must get the same module, whenever it
    comes. One that starts later finds the stand-in, and one that has started is waited for.
    """
    if _loaded:
        return _loaded
    sys.modules.setdefault(_NAME, _stand_in)
    if _PACKAGE in sys.modules:
        importlib.import_module(_PACKAGE)
    return _extension()


def _extension() -> ModuleType:
    global _loaded
    with _lock:
        if not _loaded:
            found = sys.modules.get(_NAME, _stand_in)
            _loaded = _load() if found is _stand_in else found
        # Python binds a submodule to its package only when it has loaded it itself.
        if package := sys.modules.get(_PACKAGE):
            vars(package)["bindings"] = sys.modules[_NAME] = _loaded
        return _loaded


def _load() -> ModuleType:
    package = importlib.util.find_spec(_PACKAGE)
    spec = package and importlib.machinery.PathFinder.find_spec(_NAME, package.submodule_search_locations)
    if not spec or not spec.loader:
        sys.modules.pop(_NAME, None)
        raise ModuleNotFoundError("retint needs the package egglog", name=_NAME)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[_NAME] = _stand_in  # An extension may put itself there.
    return module


_stand_in = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(_NAME, None))
vars(_stand_in)["__getattr__"] = lambda name: getattr(_extension(), name)


def _is_the_users(record: object) -> bool:
    return threading.get_ident() not in _at_work


@cache
def _loggers() -> list[Logger]:
    from logging import getLogger

    return list(map(getLogger, _LOGGERS))


@contextmanager
def unlogged() -> Iterator[None]:
    """Drops what egglog logs in this thread, which at the level INFO is every command.

    egglog has no switch for that. Levels and handlers stay as they are, and so does the log of the user's own e-graphs.
    """
    heard = [logger for logger in _loggers() if logger.isEnabledFor(_INFO)]
    with _lock:
        _at_work.add(threading.get_ident())
        for logger in heard:
            logger.addFilter(_is_the_users)
    try:
        yield
    finally:
        with _lock:
            _at_work.discard(threading.get_ident())
            for logger in () if _at_work else _loggers():
                logger.removeFilter(_is_the_users)
