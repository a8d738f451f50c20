"""The files that a command writes. None may be an input or another output, under any name."""

from __future__ import annotations

import os
import re
import stat
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache

from retint.engine.diagnostics import CompileError, Diagnostic

from ..files.disk import write_if_changed
from .arguments import keywords
from .console import UsageError
from .sources import STANDARD_STREAM, is_special


def write_files(files: Mapping[str, bytes]) -> set[str]:
    """Files that belong together, or standard output alone. Gives those that had to be written."""
    if STANDARD_STREAM in files:
        sys.stdout.buffer.write(files[STANDARD_STREAM])
        return {STANDARD_STREAM}
    try:
        return write_if_changed(files)
    except OSError as error:
        raise CompileError([Diagnostic("error", f"cannot write this: {error.strerror}", error.filename)]) from None


def refuse_sharing(outputs: Sequence[tuple[str, str]]) -> None:
    """Raises if two outputs, each with its input, are one entry of one folder, whatever links and mounts lead there.

    Hard links do no harm: replacing a file parts it from them.
    """

    @cache
    def place(path: str) -> Hashable:
        """Of a folder, which may be yet to make."""
        try:
            status = os.stat(path)
        except OSError:
            return entry(path)
        return (status.st_dev, status.st_ino) if status.st_ino else path  # Some file systems number nothing.

    def entry(path: str) -> Hashable:
        folder, name = os.path.split(path)
        return (place(folder), _as_compared(name)) if name else path

    taken: dict[Hashable, tuple[str, str]] = {}
    for output in outputs:
        path, input = output
        first = taken.setdefault(entry(os.path.realpath(path)), output)
        if first is not output and not is_special(path):
            if first[0] == path:
                raise UsageError(f"{first[1]} and {input} would both be written to {path}")
            raise UsageError(f"the outputs {first[0]} and {path} are one file")


def _as_compared(name: str) -> str:
    """Names that differ only in case, or in how an accent is encoded, may be one file on macOS and Windows."""
    if sys.platform == "linux":
        return name
    import unicodedata

    return unicodedata.normalize("NFC", name).casefold()


def files_of_flags(args: Namespace) -> list[str]:
    """With the project's file, and those that it names for any target."""
    tables = [keywords(args, "rules"), *args.settings.tables.values()]
    others = [args.line_map, getattr(args, "variants", None), args.settings.path]
    return [*(path for table in tables for path in table.get("rules", ())), *filter(None, others)]


def depfile_text(needs: Mapping[str, Sequence[str]]) -> bytes:
    """Make's rules from each output to the files that it is made from.

    Each of those has an empty rule too, so that Make goes on when one has been removed.
    """

    def escaped(path: str) -> str:
        if "\n" in path or "\r" in path:
            raise UsageError(f"a depfile cannot name {path!r}")
        return re.sub(r"[ \t#]|:(?!/)", r"\\\g<0>", path.replace(os.sep, "/")).replace("$", "$$")

    rules = {
        output: [escaped(path) for path in dict.fromkeys(paths) if path != STANDARD_STREAM]
        for output, paths in needs.items()
    }
    lines = [" ".join([f"{escaped(output)}:", *paths]) for output, paths in rules.items()]
    lines += dict.fromkeys(f"{path}:" for paths in rules.values() for path in paths)
    return os.fsencode("".join(f"{line}\n" for line in lines))


def refuse_overwriting(outputs: Sequence[str], inputs: Iterable[str]) -> None:
    """Raises if an output is one of `inputs`, under any name."""
    identities = {identity: path for path in inputs if (identity := _identity(path))}
    for output in outputs:
        if (identity := _identity(output)) in identities:
            raise UsageError(f"the output {output} would overwrite the input {identities[identity]}")


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.fstat(sys.stdin.fileno()) if path == STANDARD_STREAM else os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
