"""`retint compile` as a build: many shaders, on every core and through the cache."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from retint.engine.diagnostics import CompileError, Diagnostic
from retint.engine.verify.certificate import Status, summary_of

from ..builds.cache import Cache
from ..builds.jobs import JobResult
from ..builds.many import compile_many
from ..builds.reading import JobReader
from ..wgsl.problems import plural
from .console import FAILED, SUCCESS, Console, wrong_options_as_usage
from .finding import Input
from .outputs import made_from, refuse_harm, write_depfile, write_output
from .planning import by_entry_point, by_target, plan


def build(args: Namespace, console: Console, inputs: Sequence[Input], paths: Sequence[dict[str, str]]) -> int:
    cache = None if args.cache is False else Cache(args.cache_dir)
    reader = JobReader(cache)
    with wrong_options_as_usage():
        planned = plan(args, inputs, paths, reader)
        count = len(planned)
        planned = [part for one in planned for part in by_target(one, args)]
        planned = [part for one in planned for part in by_entry_point(one, reader)] if args.out_dir else planned
    imported = dict.fromkeys(path for one in planned for path in one.imported)
    refuse_harm(args, [(one.input, one.paths) for one in planned], inputs, imported)
    libraries = len(inputs) - count
    jobs, paths = [one.job for one in planned], [one.paths for one in planned]
    unwritten: dict[int, list[Diagnostic]] = {}
    changed: list[bool] = []
    # One shader is compiled in this process, and its checks say more than a bar of one.
    is_one_check = len(jobs) == 1 and jobs[0].options.get("verify", False)
    shaders = console.progress("shaders", is_wanted=not is_one_check)
    with shaders as advance, console.progress_of_checks(is_one_check), wrong_options_as_usage():

        def write_outputs(position: int, result: JobResult) -> None:
            unwritten[position] = []
            for target, output in result.outputs.items():
                try:
                    changed.append(write_output(output, paths[position][target], args.sidecar))
                except CompileError as error:
                    unwritten[position] += error.diagnostics
            advance(len(unwritten), len(jobs))

        results = compile_many(jobs, workers=args.jobs, cache=cache, on_result=write_outputs)
    failed: dict[str, None] = {}
    claims: Counter[Status] = Counter()
    for position, result in enumerate(results):
        console.report([*result.diagnostics, *unwritten[position]])
        if unwritten[position] or not result.ok:
            failed[result.name] = None
        for target, output in result.outputs.items():
            if output.certificate:
                console.report_certificate(result.name, target, output.certificate)
                claims.update(claim.status for claim in output.certificate.claims)
    needs = {path: made_from(args, one.input, one.imported) for one in planned for path in one.paths.values()}
    write_depfile(args, needs)
    if failed and args.variants:
        console.summarise(f"failed: {', '.join(failed)}")
    if args.out_dir or args.watch:
        cached = count - len({result.name for result in results if not result.cached})
        console.summarise(
            f"{plural(count, 'shader')}: {count - len(failed)} compiled ({cached} from the cache), "
            f"{len(failed)} failed; "
            f"{plural(sum(changed), 'output')} written, {len(changed) - sum(changed)} unchanged"
            + (f"; {libraries} with no entry point left out" if libraries else "")
        )
    if claims:
        console.summarise(summary_of(claims))
    return FAILED if failed else SUCCESS
