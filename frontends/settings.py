"""`retint.toml`, which gives a project's flags to every command and to the editor.

A value is read as its flag's argument is, so the table of options decides all that it may hold.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from retint.engine.backends import EXTENSIONS
from retint.engine.options import COMPILING, OPTIONS, READING
from retint.engine.options.kinds import OVERRIDES, PACKAGES, PATHS, PROGRAM, Kind

from .files.inputs import place_of_key, read_toml
from .files.lookup import nearest_folder_with, tidied
from .files.shared_overrides import SharedOverride, laid_over
from .languages import check_reading
from .wgsl.problems import one_of, suggestion

NAME = "retint.toml"

_WITH_PATHS: dict[Kind, Callable[[Any, Callable[[str], str]], object]] = {
    PATHS: lambda paths, moved: list(map(moved, paths)),
    PACKAGES: lambda packages, moved: {name: moved(folder) for name, folder in packages.items()},
}


class Settings(NamedTuple):
    path: str | None = None
    text: str = ""
    targets: tuple[str, ...] = ()
    keywords: Mapping[str, Any] = {}
    tables: Mapping[str, Mapping[str, Any]] = {}
    """By target: its own options, which `for_target` puts in force."""
    withheld: tuple[str, ...] = ()
    """Keys of the file that are not in force."""

    def untrusted(self) -> Settings:
        """Only what it takes to read the source. Any other key could narrow what a verdict is about."""
        kept = READING.among(self.keywords)
        return self._replace(keywords=kept, withheld=tuple(name for name in self.keywords if name not in kept))

    def target(self, flag: str | None) -> str:
        """For work that has only one."""
        return flag or (*self.targets, "hlsl")[0]

    def for_target(self, target: str | None) -> Settings:
        """Its table wins as flags do."""
        table = self.tables.get(target or "")
        return self._replace(keywords=self.under(table)) if table else self

    def under(self, flags: Mapping[str, Any]) -> dict[str, Any]:
        """Flags win. In a mapping, such as the defines, they do so name by name."""
        merged = dict(self.keywords)
        for name, value in flags.items():
            own = merged.get(name)
            if name == "overrides" and own and value:
                value = laid_over(value, own)
            elif isinstance(own, dict) and value is not None:
                value = {**own, **value}
            merged[name] = own if value is None else value
        return merged


class SettingsFinder:
    """Reads each file once. `chosen` is the file for every shader, False for none, or None for the nearest."""

    def __init__(self, chosen: str | bool | None = None) -> None:
        self._chosen = chosen
        self._paths: dict[str, str | None] = {}
        self._read: dict[str | None, Settings] = {None: Settings()}

    def for_folder(self, folder: str) -> Settings:
        if folder not in self._paths:
            found = nearest_folder_with(NAME, folder or os.curdir) if self._chosen is None else None
            chosen = self._chosen if isinstance(self._chosen, str) else None
            self._paths[folder] = tidied(os.path.join(found, NAME)) if found else chosen
        path = self._paths[folder]
        if path and path not in self._read:
            self._read[path] = read_settings(path)
        return self._read[path]


def check_keywords(keywords: Mapping[str, object]) -> None:
    """Raises for a value that is wrong whatever the shader and the target."""
    check_reading(keywords)
    COMPILING.checked(COMPILING.among(keywords))


def read_settings(path: str) -> Settings:
    source, document = read_toml(path)

    def read(table: Mapping[str, object], *target: str) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, written in table.items():
            name = key.replace("-", "_")
            try:
                if name in values:
                    raise ValueError("this is given twice")
                if target and (name in READING or name == "target" or name in EXTENSIONS):
                    raise ValueError("this holds for all targets, so it belongs before the targets' tables")
                if name in EXTENSIONS:
                    if not isinstance(written, dict):
                        raise ValueError(f"expected a table of options, not {written!r}")
                    values[name] = read(written, name)
                elif name == "target":
                    values[name] = _targets(written)
                else:
                    values[name] = _value(name, written, os.path.dirname(path))
            except (TypeError, ValueError) as error:
                by_target = isinstance(written, dict) and next((one for one in written if one in EXTENSIONS), None)
                hint = f"; a target's own options go in a table such as [{by_target}]" if by_target else ""
                raise source.error(f"'{key}': {error}{hint}", place_of_key(source.text, *target, key)) from None
        return values

    values = read(document)
    tables = {target: values.pop(target) for target in EXTENSIONS if target in values}
    return Settings(path, source.text, values.pop("target", ()), values, tables)


def _targets(written: object) -> tuple[str, ...]:
    targets = tuple(_words(written))
    for target in targets:
        if target not in EXTENSIONS:
            raise ValueError(f"expected {one_of(EXTENSIONS)}, not {target!r}")
    return targets


def _value(name: str, written: object, folder: str) -> object:
    if name not in OPTIONS:
        keys = ["target", *EXTENSIONS, *(key for key, option in OPTIONS.items() if option.kind is not PROGRAM)]
        raise ValueError(f"a project's file has no such key{suggestion(name, keys)}")
    kind = OPTIONS[name].kind
    if kind is PROGRAM:
        raise ValueError(f"only a flag may name a program to run: give --{name.replace('_', '-')}")
    if kind.metavar is None:
        if not isinstance(written, bool):
            raise ValueError(f"expected true or false, not {written!r}")
        return written
    if isinstance(written, dict) and kind.gather is dict:
        written = [f"{key}={_word(value)}" for key, value in written.items()]
    words = list(_words(written))
    value: Any = kind.gather(list(map(kind.read, words))) if kind.gather else kind.read(",".join(words))
    check_keywords({name: value})
    if kind is OVERRIDES:
        return {SharedOverride(key): number for key, number in value.items()}
    if kind in _WITH_PATHS:
        return _WITH_PATHS[kind](value, lambda path: tidied(os.path.join(folder, path)))
    return value


def _words(written: object) -> Iterator[str]:
    """A list stands for a flag that is repeated."""
    return map(_word, written if isinstance(written, list) else [written])


def _word(written: object) -> str:
    if not isinstance(written, str | int | float) or "\0" in str(written):
        raise ValueError(f"expected a string, a number, true or false, not {written!r}")
    return str(written).lower() if isinstance(written, bool) else str(written)
