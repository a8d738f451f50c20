"""Reads the shaders that a command line names."""

from __future__ import annotations

import os
import stat
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from retint.engine.diagnostics import LineMap, Origin, Source
from retint.engine.ir import Module
from retint.engine.options import READING

from ..files.inputs import as_shader, read_file, read_json, read_shader, read_source
from ..languages import check_reading, parse_module
from ..wgsl.line_markers import without_line_markers
from .arguments import keywords
from .console import wrong_options_as_usage
from .project import settled

STANDARD_STREAM = "-"

ShaderInput: TypeAlias = tuple[str, str | bytes, LineMap | None]
"""What diagnostics call a shader, its text or its SPIR-V, and its line map."""


def is_special(path: str) -> bool:
    """Whether it leads to a pipe, a socket or a device, which may never end."""
    try:
        return stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    except OSError:
        return False


def read_input(path: str) -> Source:
    return read_source(sys.stdin.buffer.read(), "<stdin>") if path == STANDARD_STREAM else read_file(path)


def read_shader_input(path: str, args: Namespace) -> ShaderInput:
    filename, line_map = getattr(args, "filename", None), read_line_map(args)
    if path != STANDARD_STREAM:
        return filename or path, read_shader(path, filename), line_map
    filename = filename or "<stdin>"
    shader = as_shader(sys.stdin.buffer.read(), filename)
    if isinstance(shader, bytes):
        return filename, shader, line_map
    # Here, since the library takes no line markers in what is called a .wgsl file.
    source = without_line_markers(Source(shader, filename, line_map))
    return filename, source.text, source.line_map


def load_module(path: str, args: Namespace, defines: Mapping[str, float] | None = None) -> Module:
    """The checked shader, read as the flags say, with the `defines` of a variant."""
    args = settled(args, path, defines)
    return parse_input(read_shader_input(path, args), args)


def parse_input(shader: ShaderInput, args: Namespace) -> Module:
    """`args` are settled for it."""
    filename, source, line_map = shader
    reading = keywords(args, *READING)
    with wrong_options_as_usage():
        check_reading(reading)
    overrides = keywords(args, "overrides").get("overrides")
    return parse_module(source, overrides, filename=filename, line_map=line_map, **reading)


def read_line_map(args: Namespace) -> Sequence[Origin | None] | None:
    if not getattr(args, "line_map", None):
        return None
    source, lines = read_json(args.line_map)
    if not isinstance(lines, list) or not all(line is None or _is_origin(line) for line in lines):
        raise source.error('a line map is a list with ["file", line] or null for each line')
    return [line and tuple(line) for line in lines]


def _is_origin(line: object) -> bool:
    return isinstance(line, list) and [type(part) for part in line] == [str, int]
