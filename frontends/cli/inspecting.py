"""`retint check`, `reflect` and `explain`."""

from __future__ import annotations

from argparse import Namespace

import retint
from retint.engine.diagnostics import CompileError
from retint.engine.options import COMPILING

from ..wgsl.problems import plural
from .arguments import keywords
from .console import FAILED, SUCCESS, Console, json_text, print_ir, wrong_options_as_usage
from .finding import find_inputs, with_variants
from .project import settled
from .sources import STANDARD_STREAM, load_module
from .stray_overrides import stray_overrides


def check(args: Namespace, console: Console) -> int:
    inputs = with_variants(find_inputs(args, console), args.variants)
    console.report(stray_overrides(args, [input.path for input in inputs]))
    failed = []
    for input in inputs:
        try:
            module = load_module(input.path, args, input.defines)
        except CompileError as error:
            console.report(error.diagnostics)
            failed.append(input.label)
            continue
        console.report(module.warnings)
        if args.dump_ir:
            from retint.engine.ir.dump import dump

            print_ir("parse", dump(module))
    if failed and args.variants:
        console.summarise(f"failed: {', '.join(failed)}")
    if failed and len(inputs) > 1:
        console.summarise(f"{len(failed)} of {plural(len(inputs), 'shader')} failed")
    return FAILED if failed else SUCCESS


def reflect(args: Namespace, console: Console) -> int:
    console.stdout_is_taken = True
    module = load_module(args.input, args)
    console.report([*stray_overrides(args, [args.input]), *module.warnings])
    with wrong_options_as_usage():
        reflection = retint.reflect(module, **keywords(args, "overrides"))
    print(json_text(reflection.to_json()), end="")
    return SUCCESS


def explain(args: Namespace, console: Console) -> int:
    from .. import api
    from .destinations import files_of_flags, refuse_overwriting, write_files

    console.stdout_is_taken = True
    args = settled(args, args.input, target=args.settings.target(args.target))
    options = keywords(args, *COMPILING)
    written = [] if args.svg in (None, STANDARD_STREAM) else [args.svg]
    refuse_overwriting(written, [args.input, *files_of_flags(args)])
    with wrong_options_as_usage():
        api.check_options(args.target, **options)
    module = load_module(args.input, args)
    refuse_overwriting(written, module.source.imported)
    console.report([*stray_overrides(args, [args.input]), *module.warnings])
    explanation = retint.explain(module, target=args.target, **options)
    if args.svg != STANDARD_STREAM:
        print(json_text(explanation.to_json()) if console.as_json else f"{explanation}\n", end="")
    if args.svg:
        write_files({args.svg: explanation.svg().encode()})
    return SUCCESS
