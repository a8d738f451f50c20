"""The guards that remain, each with the fact that would have removed it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..analysis.range import full_range
from ..diagnostics import Diagnostic, Source
from ..egraph.trace import Saturation
from ..ir import Const, Loop, Term, Value, ops
from ..rules import Signature
from .changes import Written, firings, is_bounds_guard, operand_words, result_of
from .wording import expression

_KINDS = {ops.DIV: "division", ops.REM: "division", ops.SHL: "shift", ops.SHR: "shift", ops.CONVERT: "conversion"}


@dataclass(frozen=True)
class Guard:
    """`kind` is `bounds`, `division`, `shift`, `conversion` or `loop`."""

    where: Diagnostic
    kind: str
    missing: str
    known: tuple[str, ...] = ()

    def __str__(self) -> str:
        known = "".join(f"\n  {fact}" for fact in self.known)
        return f"{self.where.place}{self.kind} guard: nothing shows that {self.missing}{known}"


def guards(source: Source, saturation: Saturation, written: Written, loops: bool) -> Iterator[Guard]:
    """`loops` says whether loops are bounded."""
    for old in saturation.values:
        if isinstance(old, Loop) and loops and not old.ends:
            missing = "a counter rises or falls on every round without wrapping round"
            yield Guard(source.note("", old.span), "loop", missing)
        if not isinstance(old, Term):
            continue
        new = result_of(saturation, old)
        if is_bounds_guard(old, written):
            if (
                isinstance(new, Term)
                and new.op is ops.MIN
                and new not in [result_of(saturation, arg) for arg in old.args]
            ):
                words = operand_words(source, saturation, old, written)
                index, last = old.args
                limit = f"at most {words[last]}" if isinstance(last, Const) else "below the length"
                yield Guard(
                    source.note("", old.span), "bounds", f"`{words[index]}` is {limit}", _known(saturation, old, words)
                )
        elif old.op in _KINDS and not isinstance(new, Const):
            steps = firings(saturation, old)
            rules = saturation.extraction.graph.selection.rules.rewrites_at(Signature.of(old))
            plain = next((one for one in rules if one.condition and one.rule.tier == "target"), None)
            if plain and plain.condition and steps and steps[0].instance.rule.kind == "polyfill":
                words = operand_words(source, saturation, old, written)
                params = {param: words[arg] for param, arg in zip(plain.left.args, old.args, strict=True)}
                missing = expression(plain.condition, params, source)
                yield Guard(source.note("", old.span), _KINDS[old.op], f"`{missing}`", _known(saturation, old, words))


def _known(saturation: Saturation, old: Term, words: dict[Value, str]) -> tuple[str, ...]:
    pins, facts = saturation.preparation.pins, []
    for arg in old.args:
        full = full_range(arg.type)
        if pins and full and not isinstance(arg, Const) and words[arg] != "last":
            low, high, _ = pins.ranges.within(arg, pins.home(old) or pins.flow.everywhere)
            if (low, high) != full[:2]:
                facts.append(f"`{words[arg]}` is from {low} to {high}")
    return tuple(facts)
