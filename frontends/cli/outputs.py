"""Where each output of `retint compile` goes, and what is written with it."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from retint.engine.backends import EXTENSIONS
from retint.engine.backends.target import Output

from ..wgsl.problems import one_of
from .arguments import keywords
from .console import UsageError
from .destinations import depfile_text, files_of_flags, refuse_overwriting, refuse_sharing, write_files
from .finding import Input
from .project import settings_of, settled
from .sources import STANDARD_STREAM, is_special


def _implied_by(output: str) -> list[str]:
    return [target for target, extension in EXTENSIONS.items() if os.path.splitext(output)[1].lower() == extension]


def _targets(args: Namespace, input: Input) -> list[str]:
    """Standard output takes the first of the project's. A file must leave no doubt."""
    implied = _implied_by(args.output or "")
    projects = settings_of(args, input.path).targets
    if not (args.targets or implied or len(projects) == 1) and args.output not in (None, STANDARD_STREAM):
        raise UsageError(f"give -t, or an output that ends in {one_of(EXTENSIONS.values())}")
    return list(dict.fromkeys(args.targets or implied or projects[: None if args.out_dir else 1] or ["hlsl"]))


def output_paths(args: Namespace, inputs: Sequence[Input]) -> list[dict[str, str]]:
    """For each input, the path for each target."""
    if args.out_dir:
        return [{target: _path_in_folder(args, input, target) for target in _targets(args, input)} for input in inputs]
    if args.output not in (None, STANDARD_STREAM) and os.path.isdir(args.output) and not _implied_by(args.output):
        raise UsageError(f"-o takes a file: for the folder {args.output}, give --out-dir")
    targets = _targets(args, inputs[0]) if len(inputs) == 1 else []
    if args.variants:
        raise UsageError("--variants needs --out-dir")
    if len(inputs) > 1 or len(targets) > 1:
        may_be_output = len(args.inputs) == 2 and not args.output
        hint = f"; if {args.inputs[1]} is the output, put -o before it" if may_be_output else ""
        raise UsageError(f"several inputs or targets need --out-dir{hint}")
    if _has_map(args, inputs[0], targets[0]) and (args.output in (None, STANDARD_STREAM) or is_special(args.output)):
        raise UsageError("for WGSL, --debug-info needs -o FILE or --out-dir, to write the source map beside it")
    if args.output and args.output != STANDARD_STREAM:
        return [{targets[0]: args.output}]
    if args.sidecar or args.depfile:
        raise UsageError(f"--{'sidecar' if args.sidecar else 'depfile'} needs -o or --out-dir")
    if targets == ["spirv"] and sys.stdout.isatty():
        raise UsageError("SPIR-V is binary: give -o, or redirect standard output")
    return [{targets[0]: STANDARD_STREAM}]


def _has_map(args: Namespace, input: Input, target: str) -> bool:
    return target == "wgsl" and bool(keywords(settled(args, input.path, target=target), "debug_info").get("debug_info"))


def made_from(args: Namespace, input: Input, imported: Iterable[str]) -> list[str]:
    return [input.path, *imported, *files_of_flags(settled(args, input.path))]


def refuse_harm(
    args: Namespace, outputs: Sequence[tuple[Input, dict[str, str]]], inputs: Sequence[Input], imported: Iterable[str]
) -> None:
    written = [
        (path + ending, input.path)
        for input, by_target in outputs
        for target, path in by_target.items()
        for ending in ["", *[".json"] * bool(args.sidecar), *[".map"] * _has_map(args, input, target)]
        if path != STANDARD_STREAM
    ]
    written += [(args.depfile, "the depfile")] if args.depfile else []
    read = dict.fromkeys(path for input in inputs for path in made_from(args, input, ()))
    refuse_overwriting([path for path, _ in written], [*read, *imported])
    refuse_sharing(written)


def write_depfile(args: Namespace, needs: dict[str, list[str]]) -> None:
    if args.depfile:
        write_files({args.depfile: depfile_text(needs)})


def _path_in_folder(args: Namespace, input: Input, target: str) -> str:
    if input.path == STANDARD_STREAM and not args.filename:
        raise UsageError("with --out-dir, standard input needs a --filename")
    relative = os.path.basename(args.filename) if input.path == STANDARD_STREAM else input.relative
    stem = os.path.splitext(relative)[0] + (input.variant and f".{input.variant}")
    return os.path.join(args.out_dir, stem + EXTENSIONS[target])


def write_output(output: Output[Any], path: str, sidecar: bool) -> bool:
    """Whether the code had to be written."""
    files = {path: output.code if isinstance(output.code, bytes) else output.code.encode()}
    if sidecar or output.source_map:
        from .companions import companions

        files |= companions(output, path, sidecar)
    has_changed = path in write_files(files)
    for ending in (".map", ".json") if path != STANDARD_STREAM else ():
        if path + ending not in files and os.path.exists(path + ending):
            from .companions import remove_stale

            remove_stale(path + ending, None if has_changed else output)
    return has_changed
