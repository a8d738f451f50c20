"""Where caches are kept, and how a file is written: whole or not at all."""

from __future__ import annotations

import os
import stat
import sys
from contextlib import suppress


def cache_folder() -> str:
    """The folder for retint's caches, which belongs to this user alone."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    root = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser(usual)
    return os.environ.get("RETINT_CACHE_DIR") or os.path.join(root, "retint")


def write_whole(path: str, data: bytes, mode: int | None = None) -> None:
    """Replaces the file in one step, so that no reader and no kill ever meets half of it."""
    folder = os.path.dirname(path)
    os.makedirs(folder or ".", exist_ok=True)
    partial = os.path.join(folder, f".retint-{os.urandom(8).hex()}.tmp")
    try:
        with open(partial, "xb") as file:
            file.write(data)
        if mode is not None:
            os.chmod(partial, mode)
        os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.remove(partial)
        raise


def write_if_changed(path: str, data: bytes) -> bool:
    """Whether it had to be written. A link is followed, and a device or a pipe is written in place."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        write_whole(os.path.realpath(path), data)
        return True
    if not stat.S_ISREG(status.st_mode):
        with open(path, "wb") as stream:
            stream.write(data)
        return True
    if status.st_size == len(data):
        with open(path, "rb") as file:
            if file.read() == data:
                return False
    write_whole(os.path.realpath(path), data, stat.S_IMODE(status.st_mode))
    return True
