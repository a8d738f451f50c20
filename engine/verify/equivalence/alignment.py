"""Harmless edits that make two sides more alike before a proof: to names, barriers and copies of loops.

Each is right whether or not it helps, so a wrong guess costs only time.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

from ...analysis.uses import instructions_of
from ...interpreter.ports import is_shared, shape
from ...ir import Call, Const, Global, If, Inst, ops
from ...ir.walk import instructions
from .early_returns import with_early_returns
from .members import with_members_rejoined
from .problem import Problem, Side
from .structure import has_equal_arms
from .zeroing import with_and_without_zeroing

_BARRIERS = frozenset(ops.BUILTINS[f"{space}Barrier"] for space in ("storage", "texture", "workgroup"))
_MOST_GUESSES = 6
"""Of which barriers are the added ones."""


def with_common_names(problem: Problem) -> Problem:
    """A function that is no entry point shares private and workgroup variables with the module's other functions.

    So those keep their names, and only the ones that the other module does not declare are paired, in their order.
    """
    if problem.transformed or problem.before.function.stage:
        return problem
    first, second = ([v for v in side.module.globals if v.space in ("private", "workgroup")] for side in problem.sides)
    kept = {variable.name for variable in first} & {variable.name for variable in second}
    return _paired(problem, *([v for v in variables if v.name not in kept] for variables in (first, second)))


def alignments(problem: Problem) -> Iterator[Problem]:
    """The likeliest first. A proof of any of them is a proof of `problem`."""
    if problem.transformed or not problem.before.function.stage:
        yield _without_copied_loops(problem) if problem.transformed else problem
        return
    if problem.is_compiled:
        problem = with_members_rejoined(problem)
        problem = replace(problem, before=with_early_returns(problem.before), after=with_early_returns(problem.after))
    first, second = (side.workgroup_variables for side in problem.sides)
    read = [
        [v for v in found if v in side.usage.read] for found, side in zip((first, second), problem.sides, strict=True)
    ]
    by_use = _paired(
        problem, *([*dict.fromkeys([*some, *found])] for some, found in zip(read, (first, second), strict=True))
    )
    names_agree = {variable.name for variable in first} & {variable.name for variable in second}
    if problem.is_compiled:
        # Zeroing uses variables in the order of their declarations.
        declared = [
            [v for v in side.module.globals if v in found]
            for side, found in zip(problem.sides, (first, second), strict=True)
        ]
        likely = problem if len(names_agree) == len(second) else _paired(problem, *declared)
        for named in (
            [likely] if len({shape(v.type) for v in first}) == len(first) or likely is problem else [likely, by_use]
        ):
            yield from with_and_without_zeroing(named)
        return
    for named in [by_use, problem] if by_use is not problem and names_agree else [by_use]:
        yield from _with_fewer_barriers(named)


def _without_copied_loops(problem: Problem) -> Problem:
    """Each new `if c { a } else { a }` becomes `if c {}` and `a`, which still works out the condition."""
    if problem.after.loops <= problem.before.loops:
        return problem
    old = {inst.span for inst in problem.before.instructions if isinstance(inst, If)}
    after = problem.after.copy()
    for function in after.functions:
        # Inner blocks go first, so that each arm is compared as it will stay.
        for block in [*(b for inst in instructions_of(function)[::-1] for b in inst.blocks), function.body]:
            for at, inst in reversed(list(enumerate(block))):
                if isinstance(inst, If) and inst.span not in old and has_equal_arms(function, inst):
                    block[at : at + 1] = [If(inst.args[0], [], [], inst.span), *inst.arms[0]]
    return replace(problem, after=Side(after.module, after.function))


def _paired(problem: Problem, first: Sequence[Global], second: Sequence[Global]) -> Problem:
    """Gives each of the second side's variables the name of the first side's next one of its type, if there is one."""
    free, names = list(first), {}
    for variable in second:
        partner = next((v for v in free if (v.space, shape(v.type)) == (variable.space, shape(variable.type))), None)
        if partner:
            free.remove(partner)
        # No identifier has a prime.
        name = partner.name if partner else f"{variable.name}'" if any(v.name == variable.name for v in first) else None
        if name and name != variable.name:
            names[variable] = name
    if not names:
        return problem
    after = problem.after.copy()
    for old, new in zip(problem.after.module.globals, after.module.globals, strict=True):
        new.name = names.get(old, new.name)
    return replace(problem, after=after)


def _barriers(side: Side) -> list[Inst]:
    return [inst for inst in side.instructions if inst.op in _BARRIERS]


def _without(side: Side, chosen: Callable[[Side], Sequence[Inst]]) -> Side:
    if not chosen(side):
        return side
    copy = side.copy()
    gone = set(chosen(copy))
    for block in copy.blocks:
        block[:] = [inst for inst in block if inst not in gone]
    return Side(copy.module, copy.function)


def _touches_shared_memory(inst: Inst) -> bool:
    return any(
        isinstance(step, Call) or (step.op.effects and step.args and is_shared(step.args[0].type))
        for step in instructions([inst])
    )


def _idle_barriers(side: Side) -> list[Inst]:
    """Those with nobody to wait for, or with no shared access before, or after, or since the last of their kind."""
    is_alone = all(isinstance(extent, Const) and extent.data == 1 for extent in side.function.workgroup_size)
    idle = [inst for inst in _barriers(side) if is_alone and inst.op.name == "workgroupBarrier"]
    for block in side.blocks:
        is_body = block is side.function.body
        ordered = set(_BARRIERS) if is_body else set()
        last = max((at for at, inst in enumerate(block) if _touches_shared_memory(inst)), default=-1)
        for at, inst in enumerate(block):
            if inst.op in _BARRIERS:
                idle += [inst] if inst.op in ordered or (is_body and at > last) else []
                ordered.add(inst.op)
            elif _touches_shared_memory(inst):
                ordered.clear()
    return idle


def _with_fewer_barriers(problem: Problem) -> Iterator[Problem]:
    """A barrier that all invocations reach only rules out some orders, so one that is added does no harm."""
    counts = [Counter(inst.op for inst in _barriers(side)) for side in problem.sides]
    if not all(side.module.uniformity_checked for side in problem.sides):
        yield problem
        return
    if counts[0] == counts[1]:
        yield problem
    before, after = (_without(side, _idle_barriers) for side in problem.sides)
    kinds = [inst.op for inst in _barriers(after)]
    extra = Counter(kinds) - Counter(inst.op for inst in _barriers(before))
    if extra:
        candidates = [at for at, kind in enumerate(kinds) if kind in extra]
        guesses = islice(combinations(candidates, extra.total()), 1000)
        for guess in islice((g for g in guesses if Counter(kinds[at] for at in g) == extra), _MOST_GUESSES):
            chosen = partial(_barriers_at, guess)
            yield replace(problem, before=before, after=_without(after, chosen))
    if counts[0] != counts[1] or (before, after) != problem.sides:
        yield replace(problem, before=before, after=after)


def _barriers_at(places: Sequence[int], side: Side) -> list[Inst]:
    barriers = _barriers(side)
    return [barriers[at] for at in places]
