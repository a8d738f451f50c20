"""`retint compile --watch`: builds, waits for a change to anything that the build looked at, and builds again."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from contextlib import suppress
from os.path import exists
from tempfile import TemporaryDirectory

import watchfiles

from retint.engine.diagnostics import CompileError

from ..files.lookup import View, identity
from ..settings import SettingsFinder
from .building import build
from .console import Console, UsageError
from .finding import Input, find_inputs, searched_folders, with_variants
from .outputs import output_paths
from .sources import STANDARD_STREAM, is_special
from .stray_overrides import stray_overrides

_SETTLING_MILLISECONDS = 300
"""After this long the watcher has started, and what changed before that is looked for."""


def watch(args: Namespace) -> None:
    """Ends only by an exception: Ctrl-C, or wrong usage in the first build."""
    if any(path == STANDARD_STREAM or is_special(path) for path in args.inputs):
        raise UsageError("--watch needs files or folders, which can be read again")
    if args.dump_ir or not (args.out_dir or args.output) or args.output == STANDARD_STREAM:
        raise UsageError("--watch needs -o FILE or --out-dir, and no --dump-ir")
    # A cache is what spares the shaders that a change does not reach, so there is one even if none is kept.
    with TemporaryDirectory(prefix="retint-") as folder:
        if args.cache is False or not (args.out_dir or args.cache or args.cache_dir):
            args.cache, args.cache_dir = True, folder
        watcher = _Watcher(args)
        while True:
            watcher.build()
            watcher.wait()


class _Watcher:
    def __init__(self, args: Namespace) -> None:
        self._args = args
        self._view = View()
        self._inputs: list[Input] | None = None
        self._outputs: set[str] = set()
        self._is_first = True

    def build(self) -> None:
        args, console = self._args, Console(as_json=self._args.format == "json")
        args.finder, self._view, self._inputs = SettingsFinder(args.project), View(), None
        try:
            with self._view.in_force():
                self._inputs = self._find_inputs(console)
                inputs = with_variants(self._inputs, args.variants)
                paths = output_paths(args, inputs) if inputs else []
                console.report(stray_overrides(args, [input.path for input in inputs]))
                build(args, console, inputs, paths)
                self._outputs.update(identity(path) for by_target in paths for path in by_target.values())
        except CompileError as error:
            console.report(error.diagnostics)
        except UsageError as error:
            if self._is_first:
                raise
            print(f"retint compile: error: {error}", file=sys.stderr)
        self._is_first = False
        console.summarise("watching for changes; Ctrl-C stops")
        console.close()
        sys.stdout.flush()

    def wait(self) -> None:
        while not self._has_changed():
            folders, is_settled = self._folders(), False
            with suppress(FileNotFoundError):  # A folder has just gone.
                for events in watchfiles.watch(
                    *folders,
                    watch_filter=None,
                    recursive=False,
                    rust_timeout=_SETTLING_MILLISECONDS,
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    if (events or not is_settled) and (self._has_changed() or self._folders() != folders):
                        break
                    is_settled = True

    def _find_inputs(self, console: Console) -> list[Input]:
        found = find_inputs(self._args, console, skipped=self._args.out_dir)
        return [input for input in found if input.is_named or identity(input.path) not in self._outputs]

    def _has_changed(self) -> bool:
        try:
            inputs = self._find_inputs(Console(as_json=True))  # It is never closed, so it prints nothing.
        except (CompileError, UsageError):
            inputs = None
        return self._view.is_out_of_date() or inputs != self._inputs

    def _folders(self) -> dict[str, int]:
        """Where a change could matter, each with its number, since one that is made anew must be watched anew.

        Folders are watched and not files, since editors save by replacing a file.
        """
        # A project file is looked for up to the root, and the folders up there are busy.
        here = os.path.join(os.getcwd(), "")
        near = (one for one in self._view.paths if not one.endswith(".toml") or one.startswith(here) or exists(one))
        wanted = set(map(os.path.dirname, near))
        for top in self._args.inputs:
            wanted.add(os.path.dirname(os.path.abspath(top)))
            wanted.update(folder for folder, _, _ in searched_folders(top, self._args.out_dir, None))
        folders = {}
        for folder in map(os.path.abspath, wanted):
            while not os.path.isdir(folder) and folder != os.path.dirname(folder):
                folder = os.path.dirname(folder)
            with suppress(OSError):
                folders[folder] = os.stat(folder).st_ino
        return folders
