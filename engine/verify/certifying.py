"""Checks a whole compile: from end to end where that can be proved, and otherwise step by step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ..analysis.uses import values_of
from ..deadline import time_left, time_limit
from ..diagnostics import CompileError, Diagnostic
from ..interpreter.ports import input_ports, output_ports
from ..ir import Builder, Function, Node, Term, Value, ops
from ..ir.types import I32, I64, U64
from ..ir.walk import rewrite
from ..rules import Native, Signature
from ..semantics.comparisons import comparison_by_gather
from ..semantics.patterns import filled_in
from . import progress
from .audit import Audit, audit_function, checks_of
from .certificate import Certificate, Claim, Status
from .equivalence import Equivalence, Hosting, Problem, Side, compare_hosted, roots
from .equivalence.assumptions import IN_RANGE
from .equivalence.direct3d import restore_atomic_stores
from .equivalence.hosting import Reported, as_hosted
from .equivalence.supplied import is_value
from .ports import COUNTED, sizes_by_binding, sizes_by_key, with_ports
from .steps import Unchecked, as_compiled, check_step, difference, doubt, has_use_for, is_a_break, side_of
from .trail import Snapshot, Step, Trail

_WAIVERS = {
    "indices": "no index or view is out of range, in the source or the output, since they have no guards",
    "texels": "no texel or level is out of range, in the source or the output, since they have no guards",
    "zeros": "workgroup memory starts as zeros or is written before it is read, since nothing zeroes it",
    "loops": "each loop ends, since nothing bounds them",
    "shuffles": "a shuffle reads only from active invocations, since it has no guard",
    "division": "the driver divides integers as WGSL does",
    "conversion": "the driver converts floats to integers as WGSL does",
    "comparisons": "each comparison sampler filters, on one level, and may weigh the texels as the output does",
}
_UNGUARDED = {
    "divideInRange": ("division", ops.DIV),
    "remainderInRange": ("division", ops.REM),
    "toSignedInRange": ("conversion", ops.CONVERT),
    "toUnsignedInRange": ("conversion", ops.CONVERT),
}
"""What the host vouches that each of these is, without that guard."""


class Unreadable(Exception):
    """The output should have been read back, and could not be."""


@dataclass(frozen=True)
class Printed:
    """The last step, which makes the output."""

    name: str
    read: Callable[[Function], tuple[Side, Sequence[Reported]]]
    """Gives an entry point as the output has it, and its bindings. Raises `Unchecked` or `Unreadable`."""
    is_recompiled: bool = False
    """Whether that goes through another compiler, whose SPIR-V need not have the target's interface."""
    device: frozenset[str] = frozenset()
    waived: frozenset[str] = frozenset()
    """The guards that the output is not meant to have."""
    is_guarded_later: bool = False
    own_natives: frozenset[str] = frozenset()
    """The names of those that the user has declared."""
    gives_point_size: bool = False


class _Outcome(NamedTuple):
    claim: Claim
    warning: Diagnostic | None = None


def certify(trail: Trail, printed: Printed, timeout: float | None) -> tuple[Certificate, list[Diagnostic]]:
    """Raises a `CompileError` if the output is different or unsafe. What is unknown gets a warning."""
    outcomes: list[_Outcome] = []
    functions = roots(trail.last.module)
    if "comparisons" in printed.waived:
        _as_gathers(trail)
    with time_limit(timeout) as clock:
        for function in functions:
            outcomes += _Certifier(trail, printed, function).run()
    outcomes += _of_lost_functions(trail)
    # One obstacle often stops many checks, and the certificate lists them all.
    firsts = {(one.claim.function, one.claim.reason): one.warning for one in reversed(outcomes) if one.warning}
    claims, warnings = tuple(one.claim for one in outcomes), list(firsts.values())[::-1]
    return Certificate(claims, tuple(trail.idle), clock.has_struck and bool(warnings)), warnings


def _as_gathers(trail: Trail) -> None:
    """Gives each depth comparison that rules have replaced the meaning that the host vouches for, in every step."""
    left = {Signature.of(value) for value in values_of(*trail.last.module.functions) if isinstance(value, Node)}

    def gathered(builder: Builder, call: Node) -> Value | None:
        signature = Signature.of(call)
        if signature in left or not (way := comparison_by_gather(call.op, signature.arguments)):
            return None
        return filled_in(builder.terms, way.results[0], dict(zip(way.params, call.args, strict=True)))

    for step in trail.steps:
        rewrite(step.before.module, change=partial(gathered, Builder(step.before.module.terms)), expand=gathered)


def _of_lost_functions(trail: Trail) -> Iterable[_Outcome]:
    for name, contract, before, after in trail.steps:
        kept = {function.name for function in after.module.entry_points}
        for function in before.module.entry_points:
            if function.name not in kept and contract.entry_point in (None, function.name):
                yield _Outcome(Claim(function.name, "equivalent", (name,), "unchecked", "it removes the entry point"))


class _Certifier:
    """For one entry point."""

    def __init__(self, trail: Trail, printed: Printed, function: Function) -> None:
        self.trail, self.printed, self.function = trail, printed, function
        self.module = trail.last.module
        self.output: Side | None = None
        self.bindings: Sequence[Reported] = ()
        self._checked: dict[int, _Outcome] = {}

    def run(self) -> list[_Outcome]:
        steps, name = self.trail.steps, self.printed.name
        try:
            self.output = self._read()
        except (Unchecked, Unreadable) as reason:
            warning = self._warning(f"the output for '{self.function.name}' is not checked: {reason}")
            last = _Outcome(self._unchecked(name, reason).claim, warning if isinstance(reason, Unreadable) else None)
            return [*self._each(steps), last, *self._safety()]
        # One proof can span the steps after the last that changes what the function means.
        start = max((at + 1 for at, step in enumerate(steps) if is_a_break(step, self.function.name)), default=0)
        start = start if self.output.module.is_partial else len(steps)
        with _half_the_time():
            safety = self._safety()
        return [*self._each(steps[:start]), *self._whole_or_each(steps[start:]), *safety]

    def _read(self) -> Side:
        if not self.function.stage:
            raise Unchecked("only an entry point can be read back")
        read, self.bindings = self.printed.read(self.function)
        if self.printed.gives_point_size and self.function.stage == "vertex" and not _sets_point_size(read):
            raise self.module.source.error(f"'{self.function.name}' has lost its point size", self.function.span)
        output, waived = read.copy(), self.printed.waived
        restore_atomic_stores(output)

        def vouched_for(term: Term) -> Value | None:
            guard, op = _UNGUARDED.get(term.op.name, ("", term.op))
            # No option takes away the guard of a signed remainder, or any of a 64-bit integer.
            scalar = term.type.scalar
            is_guarded = guard not in waived or scalar in (I64, U64) or (op is ops.REM and scalar is I32)
            return None if is_guarded else output.module.terms.term(op, term.type, term.args, term)

        if not waived.isdisjoint(("division", "conversion")):
            rewrite(output.module, change=vouched_for)
        for variable in output.module.globals:
            variable.starts_undefined &= not (variable.space == "workgroup" and "zeros" in waived)
        return output

    def _whole_or_each(self, steps: Sequence[Step]) -> list[_Outcome]:
        if not steps:
            return [self._to_output(self.trail.last, [])]
        try:
            with _half_the_time():
                whole = self._to_output(steps[0].before, steps)
        except CompileError:
            self._blame()
            raise
        if whole.claim.status == "proved":
            return [whole]
        chain = [*self._each(steps), self._to_output(self.trail.last, [])]
        # A run from end to end says something of a step that could not be run alone.
        is_telling = whole.claim.status == "run" and any(one.claim.status == "unchecked" for one in chain)
        return [*chain, whole] if is_telling else chain

    def _blame(self) -> None:
        """Raises the error of the first step that breaks its contract, if one is seen to."""
        self._each(self.trail.steps)
        if self.output:
            self._to_output(self.trail.last, [])

    def _each(self, steps: Sequence[Step]) -> list[_Outcome]:
        progress.expect(sum(id(step) not in self._checked for step in steps))
        for step in steps:
            if id(step) not in self._checked:
                self._checked[id(step)] = self._step(step)
                progress.advance()
        return [self._checked[id(step)] for step in steps]

    def _step(self, step: Step) -> _Outcome:
        try:
            with _half_the_time():
                result = check_step(step, self.function.name)
        except Unchecked as reason:
            return self._unchecked(step.name, reason)
        # What the step before has proved is no assumption of the whole.
        if step.before.module.guards >= {"indices", "texels"} and not self.printed.device:
            result = replace(result, assumptions=tuple(one for one in result.assumptions if one != IN_RANGE))
        natives = {value.op for value in side_of(step.after, self.function.name).values if isinstance(value, Term)}
        own = sorted(op.name for op in natives if isinstance(op, Native) and op.name in self.printed.own_natives)
        return self._judged([step.name], result, [f"'{name}' does what its declaration says" for name in own])

    def _to_output(self, start: Snapshot, steps: Sequence[Step]) -> _Outcome:
        """Compares the output with the function as it was before `steps`."""
        printed, source = self.printed, side_of(start, self.function.name)
        assert self.output
        source, assumed = with_ports(start, source.function, source)
        restore_atomic_stores(source)
        is_direct3d = any(contract.interface == "direct3d" for contract in start.contracts)
        if is_direct3d and any(port.builtin == "position" for port in input_ports(source.function)):
            return self._unchecked(printed.name, "DXC's SPIR-V takes the position as Vulkan gives it")
        if any(len({is_value(source, value.name) for value in one.layout}) > 1 for one in self.bindings):
            return self._unchecked(printed.name, "an added buffer holds both known values and others")
        is_lowered = not self.output.module.is_partial
        problem = Problem(source, self.output, lowered=is_lowered, waived=printed.waived, device=printed.device)
        problem = replace(problem, is_ours=not printed.is_recompiled, sizes=sizes_by_key(start, source))
        progress.expect(1)
        result = compare_hosted(problem, self._hosting(source, steps))
        progress.advance()
        found = result.counterexample
        if printed.is_recompiled and found and not (found.before or found.after or found.summary):
            result = Equivalence("unknown", f"{found.message}, but that SPIR-V need not have the target's interface")
        assumed += [*self.output.module.assumptions, *self._waivers(source)]
        return self._judged([*(step.name for step in steps), printed.name], result, assumed)

    def _hosting(self, source: Side, steps: Sequence[Step] = ()) -> Hosting:
        odd = {one.name for one in self.bindings if not all(is_value(source, value.name) for value in one.layout)}
        counted = [name for step in steps for name in COUNTED.get(step.contract.interface or "", ())]
        return replace(Hosting.reported(self.bindings, as_they_are=odd), counted=counted)

    def _waivers(self, side: Side) -> list[str]:
        """The assumptions that stand for the guards that are off."""
        if self.printed.is_guarded_later:
            return ["whatever compiles the output adds the guards that WGSL asks for"]
        return [text for guard, text in _WAIVERS.items() if guard in self.printed.waived and has_use_for(guard, side)]

    def _judged(self, names: Sequence[str], result: Equivalence, assumed: Sequence[str]) -> _Outcome:
        culprit = names[0] if len(names) == 1 else "the compile"
        if result.verdict == "different":
            raise difference(culprit, self.module, self.function, result)
        worded = (one.replace("the first shader", "the source") for one in result.assumptions)
        assumptions = tuple(dict.fromkeys([*worded, *assumed]))
        claim = Claim(self.function.name, "equivalent", tuple(names), _status(result), result.reason, assumptions)
        claim = replace(claim, model=result.model)
        return _Outcome(claim, None if claim.status == "proved" else doubt(culprit, self.module, self.function, result))

    def _unchecked(self, step: str, reason: Exception | str) -> _Outcome:
        return _Outcome(Claim(self.function.name, "equivalent", (step,), "unchecked", str(reason)))

    def _warning(self, message: str) -> Diagnostic:
        return self.module.source.diagnostic("warning", message, self.function.span)

    def _safety(self) -> list[_Outcome]:
        """Of the output, or else of what was printed."""
        printed, name = self.printed, self.function.name
        if printed.is_guarded_later or not self.function.stage:
            return []
        source, supplied = with_ports(self.trail.last, self.function, Side(self.module, self.function))
        side, last = as_compiled(source), self.trail.steps[-1].name if self.trail.steps else "parsing"
        if self.output:
            (side, supplied), last = as_hosted(source, self.output, self._hosting(source)), printed.name
        progress.expect(1)
        audit = audit_function(side, checks_of(printed.device), sizes_by_binding(self.trail.last, side), printed.waived)
        progress.advance()
        if audit.verdict == "unsafe":
            self._blame()
            found = audit.findings[0]
            notes = [replace(found.at, message="this is where it happens")] if found.at else []
            notes += [self.module.source.note(f"with {line}", None) for line in found.summary]
            raise self.module.source.error(
                f"'{name}' is unsafe after {last}: {found.message}", source.function.span, notes
            )
        gaps = [finding.message for finding in audit.findings if not finding.race]
        reason, assumed = "; ".join([*gaps[:1], audit.reason]), (*audit.assumptions, *supplied, *self._waivers(source))
        doubts = [f"'{name}' is not known to be safe: {reason}"] if audit.verdict == "unknown" else []
        doubts += [f"'{name}' has {finding.message}" for finding in audit.findings if finding.race]
        claim = Claim(name, "safe", (last,), _status(audit), reason, assumed)
        return [_Outcome(claim, self._warning("; ".join(doubts)) if doubts else None)]


def _sets_point_size(side: Side) -> bool:
    is_output = any(port.builtin == "point_size" for port in output_ports(side.function))
    return is_output or side.function.name in side.module.point_size_setters


def _status(result: Equivalence | Audit) -> Status:
    return "proved" if result.verdict != "unknown" else "run" if result.runs else "unchecked"


def _half_the_time() -> AbstractContextManager[object]:
    """So that one hard check does not starve the rest."""
    return time_limit(max(time_left() / 2, 1e-9))
