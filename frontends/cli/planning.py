"""The jobs of a build, with what each imports."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from retint.engine.diagnostics import CompileError
from retint.engine.options import COMPILING, OPTIONS, READING
from retint.engine.options.kinds import Packages

from ..builds.jobs import Job
from ..builds.reading import JobReader
from ..languages import parse_module
from .arguments import keywords
from .finding import Input
from .project import settings_of, settled
from .sources import STANDARD_STREAM, read_line_map, read_shader_input

_MAY_BE_STAGE = re.compile(r"@(?:vertex|fragment|compute|\W)")
"""Blank space or a comment may follow the `@`."""


class Planned(NamedTuple):
    input: Input
    paths: dict[str, str]
    job: Job
    imported: Sequence[str]

    def part(self, paths: dict[str, str], **options: object) -> Planned:
        """For only the targets of `paths`, with other values for some options."""
        job = replace(self.job, targets=list(paths), options={**self.job.options, **options})
        return self._replace(paths=paths, job=job)


def plan(args: Namespace, inputs: Sequence[Input], paths: Sequence[dict[str, str]], reader: JobReader) -> list[Planned]:
    """Without the libraries that were found in folders."""
    planned = []
    line_map = read_line_map(args)
    given = {
        path: read_shader_input(path, args)
        for path in {input.path for input in inputs if args.filename or input.path == STANDARD_STREAM}
    }
    for input, outputs in zip(inputs, paths, strict=True):
        name, source, lines = given.get(input.path, (input.path, None, line_map))
        options = keywords(settled(args, input.path, input.defines), *OPTIONS)
        job = Job(name, source, list(outputs), options, lines, input.variant)
        with suppress(CompileError):  # The build meets it again, and reports it in its turn.
            job = reader.read(job)
        packages = job.options.get("packages")
        planned.append(Planned(input, outputs, job, packages.files if isinstance(packages, Packages) else ()))
    imported = {os.path.abspath(path) for path in {path for one in planned for path in one.imported}}
    return [one for one in planned if one.input.is_named or not _is_library(one, imported, reader)]


def _is_library(one: Planned, imported: set[str], reader: JobReader) -> bool:
    """A file without an entry point that is read as WESL, for itself or for another's import."""
    job, packages = one.job, one.job.options.get("packages")
    if not isinstance(job.source, str):
        return False
    if not isinstance(packages, Packages) and os.path.abspath(one.input.path) not in imported:
        return False
    return _declared_entry_points(job, reader) == []


def _declared_entry_points(job: Job, reader: JobReader) -> list[str] | None:
    from ..wesl.reading import declared_entry_points

    if not isinstance(job.source, str):
        return None
    home, defines = getattr(job.options.get("packages"), "home", ()), job.options.get("defines") or {}
    names: list[str] | None = reader.remembered(declared_entry_points, job.source, home, defines)
    return names


def by_target(one: Planned, args: Namespace) -> list[Planned]:
    """A target that has a table in the project's file has a job of its own."""
    tables = settings_of(args, one.input.path).tables
    shared = {target: path for target, path in one.paths.items() if target not in tables}
    parts = [one.part(shared)] if shared else []
    for target, path in one.paths.items():
        if target in tables:
            parts.append(one.part({target: path}, **keywords(settled(args, one.input.path, target=target), *COMPILING)))
    return parts


def by_entry_point(one: Planned, reader: JobReader) -> list[Planned]:
    """A GLSL file holds one entry point, so a shader with several has a job and a file for each."""
    job = one.job
    names = _entry_points(job, reader) if "glsl" in one.paths and job.options.get("entry_point") is None else []
    if len(names) < 2:
        return [one]
    stem, extension = os.path.splitext(one.paths["glsl"])
    others = {target: path for target, path in one.paths.items() if target != "glsl"}
    parts = [one.part(others)] if others else []
    return parts + [one.part({"glsl": f"{stem}.{name}{extension}"}, entry_point=name) for name in names]


def _entry_points(job: Job, reader: JobReader) -> list[str]:
    """Read with as little work as will do, since a cached build pays for it too. Empty if there cannot be two."""
    source, is_wesl = job.source, isinstance(job.options.get("packages"), Packages)
    if source is None or (isinstance(source, str) and not is_wesl and len(_MAY_BE_STAGE.findall(source)) < 2):
        return []
    if (names := _declared_entry_points(job, reader)) is not None:
        return list(dict.fromkeys(names))
    reading = READING.among(job.options)
    try:
        module = parse_module(source, job.options.get("overrides"), filename=os.fspath(job.name), **reading)
    except CompileError:  # The build reports it.
        return []
    return [entry.name for entry in module.entry_points]
