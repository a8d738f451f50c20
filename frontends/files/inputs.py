"""Reads the user's files."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from io import IOBase
from typing import Any, NamedTuple, TypeAlias

from retint.engine.diagnostics import CompileError, Diagnostic, LineMap, Source, Span

from .lookup import unsaved_text

RulePaths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
"""In either byte order."""


class RuleText(NamedTuple):
    """A rule file that has been read. It stands for its path in `rules=`, also on a machine without that file."""

    path: str
    text: str

    def __fspath__(self) -> str:
        return self.path


def read_source(source: str | bytes, filename: str, line_map: LineMap | None = None) -> Source:
    """A file's text without its byte-order mark. Bytes must be UTF-8."""
    filename = os.fspath(filename)
    if isinstance(source, str):
        return Source(source.removeprefix("\ufeff"), filename, line_map)
    if not isinstance(source, bytes | bytearray):
        is_unread = isinstance(source, os.PathLike | IOBase)
        hint = ": read the file first" if is_unread else ": give its 'code'" if hasattr(source, "code") else ""
        raise TypeError(f"the source must be text or SPIR-V, as str or bytes, not {type(source).__name__}{hint}")
    try:
        return Source(source.decode("utf-8-sig"), filename, line_map)
    except UnicodeDecodeError as error:
        offset = len(error.object[: error.start].decode())
        shown = Source(error.object.decode(errors="replace"), filename, line_map)
        message = f"the byte 0x{error.object[error.start]:02X} is not valid UTF-8; save the file as UTF-8"
        raise shown.error(message, (offset, offset + 1)) from None


def unreadable(path: str, error: OSError) -> CompileError:
    return CompileError([Diagnostic("error", f"cannot read this: {error.strerror}", path)])


def read_bytes(path: str) -> bytes:
    if (text := unsaved_text(path)) is not None:
        return text.encode(errors="surrogatepass")
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise unreadable(path, error) from None


def read_file(path: str, filename: str | None = None) -> Source:
    """`filename` is what diagnostics call it, by default its path."""
    return read_source(read_bytes(path), filename or path)


def read_json(path: str) -> tuple[Source, Any]:
    import json

    source = read_file(path)
    try:
        return source, json.loads(source.text)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not JSON: {error.msg}", (error.pos, error.pos + 1)) from None
    except (ValueError, RecursionError) as fault:  # Beyond Python's limits on digits or depth.
        raise source.error(f"this JSON cannot be read: {fault}") from None


def read_toml(path: str) -> tuple[Source, dict[str, Any]]:
    import tomllib

    source = read_file(path)
    try:
        return source, tomllib.loads(source.text)
    except (ValueError, RecursionError) as fault:
        message, _, place = str(fault).rpartition(" (at ")
        at = len(source.text.rstrip())
        if numbers := [int(number) - 1 for number in re.findall(r"\d+", place) if message]:
            at = sum(len(line) + 1 for line in source.text.split("\n")[: numbers[0]]) + numbers[1]
        raise source.error(f"this is not TOML: {message or fault}", (at, at + 1) if message else None) from None


def place_of_key(text: str, key: str, *within: str) -> Span | None:
    """Of a top-level key of TOML, or of one that the keys `within` lead to from there. tomllib keeps no positions."""
    text = re.sub(r"#.*", lambda comment: " " * len(comment[0]), text)

    def find(before: str, name: str, start: int = 0) -> Span | None:
        found = re.compile(rf"""{before}["']?({re.escape(name)})["']?[ \t]*[=.\]]""", re.MULTILINE).search(text, start)
        return found.span(1) if found else None

    # A top-level key starts a table's heading, or else a line before all headings.
    place = find(r"^[ \t]*\[+[ \t]*", key) or find(r"^[ \t]*", key)
    for name in within:
        place = place and (find(r"(?<![\w-])", name, place[1]) or place)
    return place


def is_spirv(source: object) -> bool:
    return isinstance(source, bytes | bytearray) and source.startswith(_SPIRV_MAGIC)


def as_shader(source: str | bytes, filename: str) -> str | bytes:
    """The bytes of SPIR-V, or else text."""
    if not isinstance(source, str):
        if is_spirv(source):
            return bytes(source)
        if filename.endswith(".spv"):  # An empty file, as a failed compiler leaves, would be valid WGSL.
            why = "it does not start with the magic number" if source else "it is empty"
            raise Source(filename=filename).error(f"this is not a SPIR-V binary: {why}")
    return read_source(source, filename).text


def read_shader(path: str, filename: str | None = None) -> str | bytes:
    return as_shader(read_bytes(path), filename or path)


def read_rules(paths: RulePaths, known: dict[str, RuleText] | None = None) -> list[RuleText]:
    """Each file once. `known` holds, and gains, those that need not be read again."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    known = {} if known is None else known
    named = {os.fspath(path): path for path in paths}
    for name, path in named.items():
        if name not in known:
            known[name] = path if isinstance(path, RuleText) else RuleText(name, read_file(name).text)
    return [known[name] for name in named]
