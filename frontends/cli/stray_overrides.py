"""Warns of an override in `retint.toml` that no shader declares. Each shader takes only its own, so none would tell.

Shaders are searched and not parsed, since most are no inputs, and a build from the cache parses nothing.
"""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from retint.engine.diagnostics import CompileError, Diagnostic, Source

from ..files.inputs import is_spirv, place_of_key
from ..files.lookup import source_folders
from ..settings import Settings
from ..wgsl.problems import suggestion
from .arguments import flags
from .project import settings_of
from .sources import STANDARD_STREAM, is_special

_MOST_FOLDERS = 2000
"""A larger project is not searched to its end, and gets no warning."""
_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
_NAME = r"\b(?:override|as)\s+(\w+)"
"""An import may rename one."""
_ID = r"@\s*id\s*\(\s*(?:([0-9]+)[iu]?\s*\))?"
_ANY_ID = ""
"""What `_ID` finds for an expression."""


def stray_overrides(args: Namespace, paths: Iterable[str]) -> Iterator[Diagnostic]:
    """In the project's file of each of those shaders."""
    projects: dict[str | None, tuple[Settings, list[str]]] = {}
    for path in dict.fromkeys(paths):
        with suppress(CompileError):  # The command reports it.
            settings = settings_of(args, path)
            projects.setdefault(settings.path, (settings, []))[1].append(path)
    for settings, inputs in projects.values():
        yield from _undeclared(args, settings, inputs)


def _undeclared(args: Namespace, settings: Settings, inputs: Sequence[str]) -> Iterator[Diagnostic]:
    tables = {(): settings.keywords} | {(target,): table for target, table in settings.tables.items()}
    missing = [(key, heading) for heading, table in tables.items() for key in table.get("overrides", ())]
    # A shader from a pipe cannot be read again, and the others of its project are likely to be generated too.
    if not missing or any(path == STANDARD_STREAM or is_special(path) for path in inputs):
        return
    declared: set[str] = set()
    for path in _shaders(args, settings, inputs):
        if path is None:
            return
        declared |= (names := _declared_in(path))
        # Where names collide, an imported one has its module's before it.
        prefixed = tuple(f"{os.path.splitext(os.path.basename(path))[0]}_{name}" for name in names)
        missing = [
            (key, heading)
            for key, heading in missing
            if not (key in names or key.endswith(prefixed) or (key.isdecimal() and _ANY_ID in names))
        ]
        if not missing:
            return
    source = Source(settings.text, settings.path or "")
    for key, heading in missing:
        message = f"no shader of this project declares the override '{key}'{suggestion(key, sorted(declared))}"
        yield source.diagnostic("warning", message, place_of_key(source.text, *heading, "overrides", key))


def _shaders(args: Namespace, settings: Settings, inputs: Sequence[str]) -> Iterator[str | None]:
    """The likeliest first, since the search ends when all are found. Then None, if there are too many."""
    yield from inputs
    packages = settings.under(flags(args, "packages")).get("packages", {}).values()
    # A file that `--project` names may lie apart from its shaders.
    tops = [*map(os.path.dirname, [*inputs, settings.path or ""]), *packages, *[os.curdir] * bool(args.project)]
    endings = (".wgsl", ".wesl", *[".spv"] * any(path.endswith(".spv") for path in inputs))
    folders = _folders(tops)
    for folder, names in islice(folders, _MOST_FOLDERS):
        yield from (os.path.join(folder, name) for name in names if name.endswith(endings))
    if next(folders, None):
        yield None


def _folders(tops: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Each once, with those of the packages that a `wesl.toml` leads to."""
    from ..wesl.manifest import nearest_manifest

    pending, seen = list(dict.fromkeys(map(os.path.abspath, tops))), set()
    for top in pending:
        with suppress(CompileError):
            if manifest := nearest_manifest(top):
                named = map(os.path.abspath, [manifest.root, *manifest.dependencies.values()])
                pending += [folder for folder in named if folder not in pending]
        for folder, names in source_folders(top) if top not in seen else ():
            if folder not in seen:
                seen.add(folder)
                yield folder, names


def _declared_in(path: str) -> set[str]:
    """The names and ids of its overrides."""
    if not is_special(path):
        with suppress(OSError), open(path, "rb") as file:
            if is_spirv(data := file.read()):
                from ..spirv.specialisation import declared_keys

                return declared_keys(data)
            text = re.sub(_COMMENT, " ", data.decode(errors="replace"))
            return {*re.findall(_NAME, text), *re.findall(_ID, text)}
    return set()
