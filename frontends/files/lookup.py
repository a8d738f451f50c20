"""Looks for the user's files. An editor or a watcher learns here which ones a piece of work depends on."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_view: ContextVar[View | None] = ContextVar("view", default=None)


class View:
    """Notes each path that is asked for while it is in force, found or not."""

    def __init__(self) -> None:
        self._unsaved: Mapping[str, str] = {}
        self._seen: dict[str, tuple[str, object]] = {}

    @contextmanager
    def in_force(self, unsaved: Mapping[str, str] | None = None) -> Iterator[None]:
        """The `unsaved` texts, by the `identity` of their files, win over the disk."""
        token, self._unsaved = _view.set(self), unsaved or {}
        try:
            yield
        finally:
            _view.reset(token)

    def look_at(self, path: str) -> str | None:
        """Gives its unsaved text, if it has one."""
        if path not in self._seen:
            self._seen[path] = identity(path), _stamp(path)
        return self._unsaved.get(self._seen[path][0])

    def has_seen(self, file: str) -> bool:
        """`file` is an `identity`."""
        return any(real == file for real, _ in self._seen.values())

    @property
    def paths(self) -> set[str]:
        """As they were asked for, and with their links followed."""
        return {one for path, (real, _) in self._seen.items() for one in (os.path.abspath(path), real)}

    def is_out_of_date(self) -> bool:
        """Whether the disk has changed at any of them since it was first asked for."""
        return any(_stamp(path) != stamp for path, (_, stamp) in self._seen.items())


def identity(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return stat.S_ISDIR(status.st_mode) or (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def unsaved_text(path: str) -> str | None:
    view = _view.get()
    return view.look_at(path) if view else None


def is_file(path: str) -> bool:
    return unsaved_text(path) is not None or os.path.isfile(path)


def is_folder(path: str) -> bool:
    return unsaved_text(path) is None and os.path.isdir(path)


def tidied(path: str) -> str:
    """Its shortest spelling. `..` after a symbolic link does not undo the link."""
    short = os.path.normpath(path)
    return short if os.pardir not in path or os.path.realpath(short) == os.path.realpath(path) else path


def nearest_folder_with(name: str, folder: str) -> str | None:
    """`folder`, or the first above it, if it has a file of that name."""
    while not is_file(os.path.join(folder, name)):
        above = os.path.normpath(os.path.join(folder, os.pardir))
        if os.path.abspath(above) == os.path.abspath(folder):
            return None
        folder = above
    return folder


def source_folders(top: str) -> Iterator[tuple[str, list[str]]]:
    """Each with its files. Not hidden ones, those of npm, or those that are marked as caches, as Cargo's is."""
    for folder, folders, names in os.walk(top):
        is_cache = "CACHEDIR.TAG" in names
        folders[:] = sorted(name for name in folders if not (is_cache or name[0] == "." or name == "node_modules"))
        yield folder, sorted(names)
