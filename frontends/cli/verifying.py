"""`retint prove`, `retint equiv` and `retint audit`."""

from __future__ import annotations

import shlex
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict

import retint
from retint.engine.diagnostics import CompileError, Diagnostic
from retint.engine.ir import Module

from .arguments import AUDITED, COMPARED, keywords
from .console import FAILED, SUCCESS, UNKNOWN, Console, UsageError, json_text, wrong_options_as_usage
from .project import settled
from .sources import STANDARD_STREAM, load_module, read_input
from .stray_overrides import stray_overrides


def prove(args: Namespace, console: Console) -> int:
    console.stdout_is_taken = True
    for path in args.inputs:
        if path.endswith((".wgsl", ".wesl", ".spv")):
            raise UsageError(f"{path} is a shader, and this proves rules: 'retint audit' proves a shader safe")
    proofs: list[retint.Proof] = []
    has_errors = False
    for path in args.inputs or [None]:
        try:
            source = None if path is None else read_input(path)
            with console.progress("rules") as advance:
                text, filename = (source.text, source.filename) if source else (None, "")
                proofs += retint.prove(text, filename=filename, progress=advance, jobs=args.jobs)
        except CompileError as error:
            console.report(error.diagnostics)
            has_errors = True
    verdicts = Counter(proof.verdict for proof in proofs)
    if console.as_json:
        print(json_text([asdict(proof) for proof in proofs]), end="")
    else:
        for proof in proofs:
            # The built-in rules are hundreds, so only those that need a look are shown.
            if args.inputs or proof.verdict != "proved" or proof.notes:
                print(proof)
        if not proofs and not has_errors:
            console.summarise("there are no rules to prove")
        if len(proofs) > 1:
            print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
            if restating := sum(proof.restates for proof in proofs):
                print(f"{restating} of the proofs needed no solver, because the rule restates the definition")
    return FAILED if has_errors else _status(verdicts)


def equiv(args: Namespace, console: Console) -> int:
    console.stdout_is_taken = True
    if args.before == args.after == STANDARD_STREAM:
        raise UsageError("standard input can stand for only one of the two shaders")
    before, after = (_load_to_judge(path, args, console, COMPARED) for path in (args.before, args.after))
    with wrong_options_as_usage():
        given = keywords(args, *COMPARED, "after_entry_point", "function", "timeout")
        result = retint.equivalent(before, after, supplied=dict(getattr(args, "supplied", ())), **given)
    if console.as_json:
        example = result.counterexample and str(result.counterexample)
        verdict = {"verdict": result.verdict, "model": result.model, "reason": result.reason, "counterexample": example}
        race = {"race": str(result.race)} if result.race else {}
        print(json_text({**verdict, **_scope(result), **race}), end="")
    else:
        print(result)
    return _status([result.verdict])


def audit(args: Namespace, console: Console) -> int:
    console.stdout_is_taken = True
    module = _load_to_judge(args.input, args, console, AUDITED)
    with wrong_options_as_usage():
        result = retint.audit(module, sizes=dict(args.size), **keywords(args, *AUDITED, "timeout"))
    if console.as_json:
        verdict = {"verdict": result.verdict, "reason": result.reason, "findings": [*map(_finding, result.findings)]}
        print(json_text({**verdict, **_scope(result)}), end="")
    else:
        print(result)
        if result.verdict != "safe" and result.functions:
            sys.stdout.flush()
            console.summarise(_remedy(args, module.is_from_spirv))
    return _status([result.verdict])


def _remedy(args: Namespace, is_spirv: bool) -> str:
    if not is_spirv:
        return "note: this is the source without the guards that a compile adds"
    alone = " --no-project" if args.settings.path else ""  # That file could turn the guards off.
    return f"note: to add guards, run: retint compile {shlex.quote(args.input)} -o guarded.spv --verify{alone}"


def _load_to_judge(path: str, args: Namespace, console: Console, options: Collection[str]) -> Module:
    """Says what a project's file that was only found has decided, and which of `options` it may not."""
    module, settings = load_module(path, args), settled(args, path).settings
    if not settings.path:
        return module
    of_targets = {name for table in settings.tables.values() for name in table}
    if unused := [name for name in options if name in of_targets and not hasattr(args, name)]:
        message = f"the verdict is for no one target, so it ignores a target's own {' and '.join(unused)}: give a flag"
        console.report([Diagnostic("info", message, settings.path)])
    if args.project:
        console.report(stray_overrides(args, [path]))
        return module
    if withheld := [name for name in settings.withheld if name in options and not hasattr(args, name)]:
        message = f"the verdict ignores this file's {' and '.join(withheld)}: if you trust it, name it with --project"
        console.report([Diagnostic("info", message, settings.path)])
    if (chosen := [name for name in ("packages", "defines") if name in settings.keywords]) and not module.is_from_spirv:
        module.assumptions.append(f"the shader is linked with the {' and '.join(chosen)} of {settings.path}")
    return module


def _scope(result: retint.Audit | retint.Equivalence) -> dict[str, object]:
    """What the verdict is about, and what it takes for granted."""
    functions = {name: one.verdict for name, one in result.functions.items()}
    return {"functions": functions, "assumptions": list(result.assumptions)}


def _finding(finding: retint.Finding) -> dict[str, object]:
    at = finding.at
    place = at and {"file": at.file, "line": at.line, "column": at.column, "text": at.source_line.strip()}
    return {"message": finding.message, "at": place, "replayed": finding.replayed, "with": list(finding.summary)}


def _status(verdicts: Iterable[str]) -> int:
    found = set(verdicts)
    return FAILED if found & {"refuted", "different", "unsafe"} else UNKNOWN if "unknown" in found else SUCCESS
