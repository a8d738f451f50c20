"""`wesl.toml`, which says where a package's modules and the packages that it uses are."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from retint.engine.diagnostics import Diagnostic, Source

from ..files.inputs import place_of_key, read_toml
from ..files.lookup import is_file, is_folder, nearest_folder_with, tidied
from ..wgsl.problems import suggestion

NAME = "wesl.toml"

_TABLES = ("package", "dependencies")
_OF_PACKAGE = ("root", "include", "exclude")
_OF_DEPENDENCY = ("path", "package")


class Manifest(NamedTuple):
    path: str
    root: str
    dependencies: dict[str, str]
    """The folders of those that have a `path`. A package manager's must be named by the caller."""
    renamed: dict[str, str]
    """The package manager's names for those that have a `package`."""
    include: list[str] | None
    exclude: list[str]
    warnings: list[Diagnostic]

    def selection(self) -> Callable[[str], bool]:
        """Says whether `include` and `exclude` leave a file in the package."""
        folder = Path(os.path.abspath(os.path.dirname(self.path)))

        def matched(patterns: list[str]) -> set[Path]:
            plain = map(os.path.normpath, patterns)
            return {found for one in plain for found in ([folder] if one == "." else folder.glob(one))}

        included, excluded = matched(["."] if self.include is None else self.include), matched(self.exclude)

        def has(file: str) -> bool:
            path = Path(os.path.abspath(file))
            return not included.isdisjoint([path, *path.parents]) and excluded.isdisjoint([path, *path.parents])

        return has


def manifest_in(folder: str) -> Manifest | None:
    path = os.path.join(folder, NAME)
    return _read(folder, tidied(path)) if is_file(path) else None


def _read(folder: str, path: str) -> Manifest:
    source, document = read_toml(path)
    error = source.error

    def setting(table: dict[str, Any], key: str, kind: type, default: Any) -> Any:
        if not isinstance(value := table.get(key, default), kind):
            raise error(f"'{key}' must be a {'list' if kind is list else 'table'}")
        return value

    def relative(key: str, written: object, may_leave: bool = False) -> str:
        is_relative = isinstance(written, str) and not re.match(r"[/\\]|\w:", written) and "\0" not in written
        if not is_relative or (".." in Path(str(written)).parts and not may_leave):
            raise error(f"'{key}' must be a relative path{'' if may_leave else ' within this folder'}, not {written!r}")
        return str(written)

    package = setting(document, "package", dict, document)
    listed = {} if document.get("dependencies") == "auto" else setting(document, "dependencies", dict, {})
    paths = {name: setting(listed, name, dict, {}).get("path") for name in listed}
    renamed = {name: str(entry["package"]) for name, entry in listed.items() if "package" in entry}
    patterns = {key: [relative(key, one) for one in setting(package, key, list, [])] for key in ("include", "exclude")}
    if wrong := next((one for some in patterns.values() for one in some if re.search(r"[^/]\*\*|\*\*[^/]", one)), None):
        raise error(f"in the pattern {wrong!r}, '**' must stand alone between slashes")
    root = tidied(os.path.join(folder, relative("root", package.get("root", "shaders"))))
    if "root" in package and not is_folder(root):
        raise error(f"'root' must be a folder, and there is none at {root}")
    return Manifest(
        path,
        root,
        {
            name: tidied(os.path.join(folder, relative("path", at, True)))
            for name, at in paths.items()
            if at is not None
        },
        renamed,
        patterns["include"] if "include" in package else None,
        patterns["exclude"],
        list(_slips(source, document, listed)),
    )


def _slips(source: Source, document: dict[str, Any], dependencies: dict[str, Any]) -> Iterator[Diagnostic]:
    """Other tools have keys of their own here, so only one that is misplaced or nearly ours gets a warning."""
    tables: list[tuple[tuple[str, ...], dict[str, Any], tuple[str, ...]]]
    tables = [((), document, _TABLES + _OF_PACKAGE)]
    tables += [(("package",), document.get("package", {}), _OF_PACKAGE)]
    tables += [(("dependencies", name), entry, _OF_DEPENDENCY) for name, entry in dependencies.items()]
    for heading, table, known in tables:
        for key, value in table.items():
            if not heading and key in _OF_PACKAGE and "package" in document:
                hint = "; it belongs in [package]"
            elif heading == ("package",) and key == "dependencies" and isinstance(value, dict):
                hint = "; write a table [dependencies]"
            else:
                # A longer name, such as `dev-dependencies`, is no slip.
                hint = "" if key in known else suggestion(key, [one for one in known if abs(len(one) - len(key)) < 3])
            if hint:
                yield source.diagnostic(
                    "warning", f"'{key}' is ignored{hint}", place_of_key(source.text, *heading, key)
                )


def nearest_manifest(folder: str) -> Manifest | None:
    """In `folder` or one above it."""
    found = nearest_folder_with(NAME, folder)
    return None if found is None else manifest_in(found)
