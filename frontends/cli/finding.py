"""Finds the shaders of a command line in its folders, and gives each its variants."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from retint.engine.diagnostics import Diagnostic, Source
from retint.engine.options.kinds import DEFINES

from ..files.inputs import read_json, unreadable
from ..wesl.manifest import NAME as MANIFEST
from ..wesl.manifest import Manifest, manifest_in, nearest_manifest
from ..wgsl.problems import one_of
from .console import Console, UsageError
from .sources import STANDARD_STREAM, is_special


class Input(NamedTuple):
    path: str
    relative: str
    """Its path below the folder in which it was found, or else its own name."""
    is_named: bool = True
    """False if it was found in a folder."""
    variant: str = ""
    defines: Mapping[str, float] | None = None
    """Those of the variant."""

    @property
    def label(self) -> str:
        return f"{self.path}[{self.variant}]" if self.variant else self.path


def find_inputs(args: Namespace, console: Console, skipped: str | None = None) -> list[Input]:
    """Each file once. Folders are searched for shaders, but for hidden ones and those in the folder `skipped`."""
    found: dict[str, Input] = {}
    endings = (".wgsl", ".wesl", ".spv") if args.spv else (".wgsl", ".wesl")
    for path in args.inputs:
        is_folder = path != STANDARD_STREAM and os.path.isdir(path)
        inputs = list(_inside(path, endings, skipped, console)) if is_folder else [Input(path, os.path.basename(path))]
        if not inputs:
            has_binaries = any(_inside(path, (".spv",), skipped, console))
            hint = ": give --spv for its SPIR-V" if has_binaries else ""
            raise Source(filename=path).error(f"this folder holds no {one_of(endings)} files{hint}")
        for input in inputs:
            folder, name = os.path.split(input.path)
            found.setdefault(os.path.join(os.path.realpath(folder), name), input)
    if len(found) > 1 and (args.filename or args.line_map):
        raise UsageError("--filename and --line-map need a single input")
    return list(found.values())


def searched_folders(
    top: str, skipped: str | None, on_error: Callable[[OSError], None] | None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, in order, without hidden folders and `skipped`."""
    skipped = skipped and os.path.realpath(skipped)
    for folder, folders, names in os.walk(top, onerror=on_error):
        visible = (name for name in sorted(folders) if not name.startswith("."))
        folders[:] = [name for name in visible if os.path.realpath(os.path.join(folder, name)) != skipped]
        yield folder, folders, names


def _inside(top: str, endings: tuple[str, ...], skipped: str | None, console: Console) -> Iterator[Input]:
    def refuse(error: OSError) -> None:
        raise unreadable(error.filename, error)

    selections = {top: _selection(nearest_manifest(top), console)}
    for folder, folders, names in searched_folders(top, skipped, refuse):
        below = os.path.relpath(folder, top)
        selects = _selection(manifest_in(folder), console) if MANIFEST in names else selections[folder]
        selections |= {os.path.join(folder, name): selects for name in folders}
        for name in sorted(names):
            if name.endswith(endings) and not name.startswith(".") and selects(os.path.join(folder, name)):
                if is_special(path := os.path.join(folder, name)):
                    console.report([Diagnostic("warning", "this is skipped, because it is not a regular file", path)])
                else:
                    yield Input(path, os.path.normpath(os.path.join(below, name)), is_named=False)


def _selection(manifest: Manifest | None, console: Console) -> Callable[[str], bool]:
    """A `wesl.toml` says which WGSL and WESL files are its own."""
    console.report(manifest.warnings if manifest else ())
    has = manifest.selection() if manifest else bool
    return lambda path: path.endswith(".spv") or has(path)


def with_variants(inputs: list[Input], path: str | None) -> list[Input]:
    """Each input once for each set of defines in that file."""
    if not path:
        return inputs
    source, sets = read_json(path)
    if not (isinstance(sets, dict) and sets and all(map(DEFINES.fits, sets.values()))):
        raise source.error('variants are written as {"skinned": {"SKINNED": true, "JOINTS": 64}, "plain": {}}')
    for name in sets:
        if not name.replace("-", "_").replace("_", "0").isalnum():
            raise source.error(f"the name {name!r} is part of a file's, so it must be letters, digits, '-' and '_'")
    return [input._replace(variant=name, defines=defines) for input in inputs for name, defines in sets.items()]
