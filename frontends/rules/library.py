"""The built-in rules, the user's files, and the rules in force for one compile."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from importlib import import_module
from os import PathLike

from retint.engine.backends import EXTENSIONS
from retint.engine.diagnostics import LineMap
from retint.engine.ir import Type
from retint.engine.ir.module import SwitchValue
from retint.engine.options import COMPILING, Options
from retint.engine.options.device import VENDORS, names_in
from retint.engine.rules import INFERRING, WIDE_NUMBERS, Rule, RuleSet, Signature

from ..files.inputs import read_file, read_rules, read_source
from .callables import NativeCallee
from .files import RuleFile
from .scopes import Switch, check_settings, holds, option_settings

FOLDERS = ("core", *EXTENSIONS, "drivers", "optimise", "estimates", "fast_math", "lift")

_WIDE_FILE = "wide.rules"
"""It has only what 64-bit numbers need. Most compiles never parse it, so only `lift` and users may call into it."""

_FOR_EVERY_DEVICE = "every_device.rules"
"""The one file of `drivers` that is parsed without the name of a vendor."""

_files: dict[tuple[str, str], RuleFile] = {}
_loading = threading.RLock()


@cache
def builtin_files(name: str, wide: bool = True, vendors: bool = True) -> Sequence[RuleFile]:
    """The files of one folder of `rewrite_rules`, parsed on first use."""
    path = os.path.join(import_module("retint.rewrite_rules").__path__[0], name)
    listed = sorted(os.listdir(path)) if os.path.isdir(path) else []
    names = [file for file in listed if file.endswith(".rules") and (wide or file != _WIDE_FILE)]
    names = [_FOR_EVERY_DEVICE] if name == "drivers" and not vendors else names
    with _loading:
        for file in names:
            if (name, file) not in _files:
                source = read_file(os.path.join(path, file), f"rewrite_rules/{name}/{file}")
                visible = partial(builtin_files, wide=file == _WIDE_FILE or name == "lift")
                _files[name, file] = RuleFile(source, visible, name)
    return tuple(_files[name, file] for file in names)


def files_for(target: str | None, wide: bool = True, vendors: bool = True, fast_math: bool = False) -> list[RuleFile]:
    """The built-in files that may hold rules for `target`, or all of them."""
    folders = ("core", target, "drivers", "optimise", *["fast_math"] * fast_math) if target else FOLDERS
    return [file for folder in folders for file in builtin_files(folder, wide, vendors)]


@cache
def lifting_rules() -> RuleSet:
    """Those that lead from SPIR-V's operations to portable ones."""
    return RuleSet("wgsl", [rule for file in builtin_files("lift") for rule in file.rules])


def _estimates() -> list[Rule]:
    return [rule for file in builtin_files("estimates") for rule in file.rules]


def native_at(name: str, arguments: tuple[Type, ...]) -> Signature | None:
    """The overload that takes exactly those types, of a native operation that SPIR-V is read as."""
    for file in builtin_files("lift" if "." in name else "core"):
        for callee in file.callees(name):
            if isinstance(callee, NativeCallee) and (overload := next(callee.exact_overloads(arguments), None)):
                return Signature(callee.op, overload.type, arguments)
    return None


def builtin_rules() -> list[Rule]:
    """Every built-in rule, polyfill, bound and fact, in a fixed order."""
    return [rule for file in files_for(None) for rule in file.rules]


def declared_switches(files: Iterable[RuleFile] | None = None) -> dict[str, Switch]:
    """Those of `files`, by default every built-in one."""
    files = files_for(None) if files is None else files
    return {name: switch for file in files for name, switch in file.switches.items()}


def _switches_with(names: Iterable[str], files: Sequence[RuleFile]) -> dict[str, Switch]:
    """The switches of `files`, and of the other built-in files too if it takes that to find `names`."""
    near = declared_switches(files)
    return near if all(name in near for name in names) else declared_switches() | near


def check_rules(file: RuleFile) -> None:
    """Raises a `CompileError` with the mistakes in it."""
    from .checks import check_file

    check_file(file, lambda name: _switches_with([name], [*builtin_files("core"), file]))


def parse_file(text: str, filename: str = "<rules>", line_map: LineMap | None = None) -> RuleFile:
    """A user's file, checked in full."""
    file = RuleFile(read_source(text, filename, line_map), builtin_files)
    check_rules(file)
    return file


def parse_rules(text: str, filename: str = "<rules>", line_map: LineMap | None = None) -> list[Rule]:
    """The rules, polyfills, bounds and facts of a user's text, in order. Raises a `CompileError` for a mistake."""
    return parse_file(text, filename, line_map).rules


@lru_cache(maxsize=32)
def _proved_file(text: str, filename: str) -> RuleFile:
    from .receipts import require_proved

    file = parse_file(text, filename)
    require_proved(file.rules)
    return file


def user_files(paths: Sequence[str | PathLike[str]]) -> tuple[RuleFile, ...]:
    """Reads them afresh. A text is checked and proved only when it is new."""
    return tuple(_proved_file(text, path) for path, text in read_rules(paths))


def rule_set(options: Options, target: str, switches: Mapping[str, SwitchValue] | None = None) -> RuleSet:
    """The rules in force. `switches` are those that transforms have set, and the option `polyfills` wins over them.

    Raises a ValueError for a switch or a value that no file declares.
    """
    options = COMPILING.with_defaults(options)
    chosen = {**(switches or {}), **options["polyfills"]}
    settings = tuple(option_settings(options, target).items())
    wide, users = bool(chosen.pop(WIDE_NUMBERS, True)), user_files(options["rules"])
    vendors = any(name in VENDORS for name in names_in(options["device"]))
    optimise, fast_math = options["optimise"], options["fast_math"]
    return _rule_set(target, optimise, fast_math, wide, vendors, users, settings, tuple(sorted(chosen.items())))


def _defaults(switches: Mapping[str, Switch]) -> dict[str, SwitchValue]:
    return {name: switch.choices[0] for name, switch in switches.items()}


@lru_cache(maxsize=32)
def _rule_set(
    target: str,
    optimise: bool,
    fast_math: bool,
    wide: bool,
    vendors: bool,
    users: tuple[RuleFile, ...],
    given: tuple[tuple[str, SwitchValue], ...],
    chosen: tuple[tuple[str, SwitchValue], ...],
) -> RuleSet:
    files = [*users, *files_for(target, wide, vendors, fast_math)]
    # A user's rule may test a switch of any target, and so needs its default.
    tested = [name for file in users for name in file.tested_switches()]
    declared = _switches_with([*dict(chosen), *tested], files)
    own = declared_switches(users)
    check_settings({name: it for name, it in chosen if name not in own or it not in own[name].choices}, declared)
    defaults = {**_defaults(declared), **dict(given)}
    built_in = {**defaults, **dict(chosen)}
    # A built-in switch may be added under a name that a stored file has declared for itself.
    for_users = {**defaults, **_defaults(own), **dict(chosen)}
    rules: list[Rule] = []
    for file in files:
        settings = for_users if file.tier == "user" else built_in
        for declaration in file.rule_declarations:
            if file.tier == "optimise" and declaration.kind not in INFERRING and not optimise:
                continue
            if holds(declaration.scopes, settings):
                by_switch = chosen and file.tier == "target" and not holds(declaration.scopes, defaults)
                rules.append(file.rule(declaration, "option" if by_switch else file.tier))
    return RuleSet(target, [rule for rule in rules if fast_math or not rule.is_fast_math], estimates=_estimates)
