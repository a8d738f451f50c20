"""`retint compile`: one shader to a file or a stream, or a build of many into a folder."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from retint.engine.options import COMPILING

from .arguments import keywords
from .console import SUCCESS, Console, UsageError, print_ir, wrong_options_as_usage
from .finding import Input, find_inputs, with_variants
from .outputs import made_from, output_paths, refuse_harm, write_depfile, write_output
from .project import settled
from .sources import STANDARD_STREAM, parse_input, read_shader_input
from .stray_overrides import stray_overrides


def compile_inputs(args: Namespace, console: Console) -> int:
    if args.watch:
        from .watching import watch

        console.stdout_is_taken = True  # Each build has a console of its own.
        watch(args)
    inputs = with_variants(find_inputs(args, console, skipped=args.out_dir), args.variants)
    paths = output_paths(args, inputs)
    console.stdout_is_taken = STANDARD_STREAM in paths[0].values()
    console.report(stray_overrides(args, [input.path for input in inputs]))
    if args.dump_ir or not (args.out_dir or args.cache or args.cache_dir):
        return _compile_here(args, console, inputs, paths)
    from .building import build

    return build(args, console, inputs, paths)


def _compile_here(args: Namespace, console: Console, inputs: Sequence[Input], paths: Sequence[dict[str, str]]) -> int:
    """The short way for one output, which loads nothing that builds need."""
    from .. import api

    if len(inputs) > 1 or args.variants:
        raise UsageError("--dump-ir needs a single input")
    by_target = {target: settled(args, inputs[0].path, target=target) for target in paths[0]}
    with wrong_options_as_usage():
        for target, own in by_target.items():
            api.check_options(target, **keywords(own, *COMPILING))
    shader = read_shader_input(inputs[0].path, args)
    for target, path in paths[0].items():
        # For each target, since its own overrides may size the types of SPIR-V.
        module, options = parse_input(shader, by_target[target]), keywords(by_target[target], *COMPILING)
        refuse_harm(args, [(inputs[0], paths[0])], inputs, module.source.imported)
        with console.progress_of_checks(options.get("verify", False)):
            output = api.compile(module, target=target, dump=print_ir if args.dump_ir else None, **options)
        console.report(output.warnings)
        if output.certificate:
            console.report_certificate(module.source.filename, target, output.certificate)
            console.summarise(str(output.certificate))
        write_output(output, path, args.sidecar)
    write_depfile(args, {path: made_from(args, inputs[0], module.source.imported) for path in paths[0].values()})
    return SUCCESS
