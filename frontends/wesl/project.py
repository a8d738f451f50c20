"""The packages that a shader may import from, and the file of each module in them."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

from retint.engine.diagnostics import CompileError, Diagnostic, Source
from retint.engine.options.kinds import Packages

from ..files.inputs import read_bytes, read_source
from ..files.lookup import is_file, is_folder, tidied, unsaved_text
from ..wgsl.line_markers import without_line_markers
from .manifest import NAME, Manifest, manifest_in, nearest_manifest
from .syntax import KEPT_FILES, parse_file
from .tree import Imports, Path, under_any_condition

ENDINGS = (".wesl", ".wgsl")
OFFSET_BITS = 32


class Stored(NamedTuple):
    filename: str
    contents: str | bytes
    is_on_disk: bool = False

    def __repr__(self) -> str:
        """Short, since it is part of the key of every shader that imports it."""
        return f"{self.filename!r}:{_digest(self.contents)}"


@lru_cache(KEPT_FILES)
def _digest(contents: str | bytes) -> str:
    import hashlib

    return hashlib.sha256(contents if isinstance(contents, bytes) else ascii(contents).encode()).hexdigest()


@dataclass
class Project(Packages):
    """A module's path starts with its package's first name. Folders are read only as modules are asked for."""

    home: Path = ()
    """The path of the shader itself."""
    names: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each package, the packages that it can name."""
    folders: dict[str, str] = field(default_factory=dict)
    modules: dict[Path, Stored | None] = field(default_factory=dict)
    manifests: list[str] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    """About those."""
    on_disk: dict[str, Stored | None] = field(default_factory=dict, repr=False)
    """By a file's path without its ending. The shaders of a build share it."""

    def absolute(self, path: Path, within: Path) -> Path | None:
        """What `path` names when it is written in the module `within`. None if it starts with no package."""
        first, *rest = path
        if first == "super":
            ups = next((at for at, name in enumerate(path) if name != "super"), len(path))
            return within[:-ups] + path[ups:] if ups < len(within) else None
        package = within[0] if first == "package" else self.names[within[0]].get(first)
        return (package, *rest) if package else None

    def module(self, written: Path, within: Path) -> Path | None:
        """As `absolute`, with one path for each file. `lib` is an ordinary module that stands in for `package`."""
        path = self.absolute(written, within)
        if path is None or path[1:] not in ((), ("package",)):
            return path
        found = (each for each in (path[:1], (path[0], "lib")) if each == self.home or self.stored(each))
        return next(found, path[:1])

    def stored(self, path: Path) -> Stored | None:
        if path not in self.modules:
            self.modules[path] = self._stored_as(path if path[1:] else (*path, "package"))
        return self.modules[path]

    def _stored_as(self, path: Path) -> Stored | None:
        if path[0] not in self.folders:
            return self.modules.get(path)
        stem = tidied(os.path.join(self.folders[path[0]], *path[1:]))
        if stem not in self.on_disk:
            name = next((stem + ending for ending in ENDINGS if is_file(stem + ending)), None)
            self.on_disk[stem] = Stored(name, read_bytes(name), is_on_disk=True) if name else None
        return self.on_disk[stem]

    def gathered(self, text: str, named_in: Callable[[str | bytes, Path], Iterable[Sequence[str]]]) -> Project:
        """A copy that needs no disk. It holds all that the shader `text` could import, whatever the defines.

        `named_in` answers as `modules_named_in` does.
        """
        modules: dict[Path, Stored | None] = {}
        pending: list[tuple[Path, str | bytes]] = [(self.home, text)]
        for within, contents in pending:
            for written in named_in(contents, within):
                path = self.module(tuple(written), within)
                if path and path not in modules and path != self.home:
                    modules[path] = stored = self.stored(path)
                    pending += [(path, stored.contents)] if stored else []
        return Project(self.home, self.names, {}, modules, self.manifests, self.warnings)

    @property
    def files(self) -> list[str]:
        return [*self.manifests, *(one.filename for one in self.modules.values() if one and one.is_on_disk)]


def first_offset(path: Path) -> int:
    """Where a module's positions start. It depends on no other module, so that one parse serves every shader."""
    checksum = zlib.crc32("::".join(path).encode(errors="replace"))
    return ((checksum >> 3) + 1) << OFFSET_BITS  # Compiled code is slow on integers of more than 62 bits.


def modules_named_in(contents: str | bytes, within: Path) -> list[Path]:
    try:
        file = parse_file(without_line_markers(read_source(contents, "")).text, first_offset(within))
    except CompileError:  # It is an error only if the module is used.
        return []
    imports = [one for item in under_any_condition(file.items) if isinstance(item, Imports) for one in item.items]
    bound: dict[str, list[Path]] = {}
    for one in imports:
        bound.setdefault(one.name.text, []).append(one.path)
    named = [one.path[:-1] for one in imports if one.path[:-1]]
    for first, *between, _ in file.paths.values():
        named += [(*start, *between) for start in [(first,), *bound.get(first, ())]]
    return list(dict.fromkeys(named))


def open_project(filename: str | None, packages: Mapping[str, object] | Packages | None) -> Project:
    """Without a `filename`, only the folders among `packages` are ever read."""
    if isinstance(packages, Project):
        return packages
    assert not isinstance(packages, Packages)
    return _Opening(packages or {}).project_of(filename)


def _identity(folder: str) -> object:
    """The same for every name of one folder. None if it is no folder."""
    try:
        status = os.stat(folder) if unsaved_text(folder) is None else None
    except (OSError, ValueError):
        return None
    if not status or not stat.S_ISDIR(status.st_mode):
        return None
    # Some file systems number nothing.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)


class _Opening:
    def __init__(self, packages: Mapping[str, object]) -> None:
        self._project = Project()
        self._by_folder: dict[object, str] = {}
        self._renamed: dict[str, dict[str, str]] = {}
        self._named = {name: self._given(name, place) for name, place in packages.items()}

    def project_of(self, filename: str | None) -> Project:
        project = self._project
        if filename is None:
            project.home = (self._named.get("package") or self._new("package"), "<source>")
        else:
            project.home = self._holding(filename) or self._outside(filename)
        for package, renamed in self._renamed.items():
            project.names[package] |= {used: self._named[name] for used, name in renamed.items() if name in self._named}
        for own in project.names.values():
            own |= self._named
        if project.home[1:] == ("package",):
            project.home = project.home[:1]
        return project

    def _holding(self, filename: str) -> Path | None:
        """Its path in the innermost folder that holds it."""
        for resolve in (os.path.abspath, os.path.realpath):
            file, folders = os.path.normcase(resolve(filename)), self._project.folders
            starts = {os.path.normcase(resolve(one)).rstrip(os.sep) + os.sep: name for name, one in folders.items()}
            if start := max(filter(file.startswith, starts), key=len, default=None):
                return (starts[start], *os.path.splitext(resolve(filename)[len(start) :])[0].split(os.sep))
        return None

    def _outside(self, filename: str) -> Path:
        file, folder = PurePath(filename), os.path.dirname(filename) or os.curdir
        if package := self._named.get("package"):
            is_label = package not in self._project.folders and not file.is_absolute()
            return (package, *(file.parent.parts if is_label else ()), file.stem)
        package = self._folder("package", folder, nearest_manifest(folder))
        return self._holding(filename) or (package, "<source>")

    def _new(self, name: str) -> str:
        while name in self._project.names:
            name += "_"
        self._project.names[name] = {}
        return name

    def _given(self, name: str, place: Any) -> str:
        if not isinstance(place, Mapping):
            folder = os.fspath(place)
            if not (identity := _identity(folder)):
                raise Source(filename=folder).error(f"the package '{name}' has no such folder")
            return self._folder(name, folder, manifest_in(folder), identity)
        package = self._new(name)
        # A .wesl comes last, and so wins.
        for label, contents in sorted(place.items(), key=lambda item: item[0].endswith(".wesl")):
            stem = os.path.splitext(label)[0] if label.endswith(ENDINGS) else label
            parts = PurePath(stem.replace("::", "/")).parts
            self._project.modules[(package, *parts)] = Stored(f"{name}/{label}", contents)
        return package

    def _folder(self, name: str, folder: str, manifest: Manifest | None, identity: object = None) -> str:
        root = manifest.root if manifest and is_folder(manifest.root) else folder
        if manifest or not identity:
            identity = _identity(root) or os.path.realpath(root)
        if known := self._by_folder.get(identity):
            return known
        package = self._by_folder[identity] = self._new(name)
        self._project.folders[package] = root
        if manifest:
            self._project.manifests.append(manifest.path)
            self._project.warnings += manifest.warnings
            self._renamed[package] = manifest.renamed
            for used, place in manifest.dependencies.items():
                if not (theirs := manifest_in(place)):
                    raise Source(filename=manifest.path).error(f"the dependency '{used}' has no {NAME} in {place}")
                self._project.names[package][used] = self._folder(used, place, theirs)
        return package
