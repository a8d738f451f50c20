"""What must be shown of one instance of a rule, as symbolic conditions that must be impossible."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from ...ir import Param, Term, Value, ops
from ...ir.types import BOOL, SCALARS, VOID, child_count, integer_holding, is_whole
from ...ir.walk import values_in
from ...rules import Definition, Formula, Inference, Instance, Signature
from ...semantics.algebra import FLOAT_KINDS, UNBOUNDED, Datum, scalars_of
from ...semantics.comparisons import FILTERED_COMPARISONS, comparison_by_gather
from ...semantics.expansions import broadcast_in_words
from ...semantics.float_limits import place_of
from ...semantics.formulas import formula_value
from ...semantics.meanings import defined_meaning, prepare_patterns
from ...semantics.meanings.numeric import convert, is_nan
from ...semantics.symbolic import CHOICE_PREFIX, Sym, Symbolic
from ...semantics.uninterpreted import unknown_value
from .accuracy import GATHERED, Latitude
from .effects import Effects
from .refinement import Freedoms, choices_in, finite, may_differ, specified, usual, variables_in

T = TypeVar("T")

_GUARDED = {
    "textureLoad": "loads another texel",
    "access": "indexes another place",
    **dict.fromkeys(("bufferView", "bufferArrayView"), "makes another view"),
}
"""The calls that may be out of range, and what a right side does that makes one of its own."""


@dataclass(frozen=True)
class Obligation:
    """One way for a rule to be wrong. `failure` is true of the inputs on which it is wrong in that way."""

    complaint: str
    failure: Sym
    compared: tuple[Datum, Datum] | None = None
    """The two values that must agree, where that is what is asked."""
    sampled: bool = False
    """Whether it is only tested on concrete inputs."""


@dataclass
class Claim:
    """An instance in symbolic form."""

    instance: Instance | Inference
    algebra: Symbolic = field(default_factory=Freedoms)
    hypotheses: list[Sym] = field(default_factory=list)
    circumstances: list[Sym] = field(default_factory=list)
    """What else is true of any case that can happen. A proof does without them, and a counterexample must meet them."""
    obligations: list[Obligation] = field(default_factory=list)
    patterns: dict[Value, Datum] = field(default_factory=dict)
    """The value of each parameter and operation in the rule's text."""
    inputs: dict[str, Datum] = field(default_factory=dict)
    results: dict[str, Datum] = field(default_factory=dict)
    """Those two are what a counterexample shows, by the words that it shows them with."""
    doubt: str | None = None
    """Why a difference between the sides would not be a real one: they call functions that the prover cannot relate."""
    obstacle: str | None = None
    """Why nothing can be proved at all."""
    allowances: list[str] = field(default_factory=list)
    """Why lanes that have no obligation are right, though their bits may differ."""
    occasions: list[Sym] = field(default_factory=list)
    """For each lane, where the rule applies to it, if the obligations have that in place of hypotheses."""
    real_text: Callable[[dict[Sym, Datum], Sym], str] | None = None
    """For a claim over the real numbers: a scalar's value on those inputs, as text."""

    def hypothesis_groups(self) -> list[tuple[set[Sym], Sym]]:
        """The hypotheses, joined where they share variables. Each group comes with its variables."""
        return [(shared, self.algebra.all(group)) for shared, group in _joined(self.hypotheses, variables_in)]


def _joined(items: Iterable[T], parts_of: Callable[[T], Iterable[Sym]]) -> list[tuple[set[Sym], list[T]]]:
    """The items in groups, so that no two groups have a part in common. Each group comes with its parts."""
    groups: list[tuple[set[Sym], list[T]]] = []
    for item in items:
        parts = set(parts_of(item))
        joined = [group for group in groups if group[0] & parts]
        groups = [group for group in groups if not group[0] & parts]
        members = [member for _, group in joined for member in group]
        groups.append((parts.union(*(group[0] for group in joined)), [*members, item]))
    return groups


def _conjuncts(condition: Sym) -> Iterator[Sym]:
    if condition.name == "and_":
        for part in condition.args:
            yield from _conjuncts(part)
    else:
        yield condition


class _Sides:
    """Evaluates the patterns of an instance on one set of variables."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        params = claim.instance.params
        constants = claim.instance.constants if isinstance(claim.instance, Instance) else ()
        self.arguments = [unknown_value(claim.algebra.variable, str(param.name), param.type) for param in params]
        self.varying = [
            scalar
            for param, value in zip(params, self.arguments, strict=True)
            if param not in constants
            for scalar in scalars_of(value)
        ]
        # An earlier call ran elsewhere, perhaps with more invocations, so no call that is made here can repeat it.
        self.earlier: dict[Value, Datum] = {}
        for number, call in enumerate(claim.instance.earlier_calls if isinstance(claim.instance, Instance) else ()):
            result = self.earlier[call] = unknown_value(claim.algebra.variable, f"call {number}", call.type)
            self.varying += () if call.op.traits & ops.SAME_IN_SUBGROUP else scalars_of(result)

    def run(self, root: Value, found: Sym | None = None) -> tuple[Datum, Effects, list[tuple[str, Sym]]]:
        """A pattern's value, its effects, and the preconditions that it needs. Its atomic finds `found`, if given."""
        algebra = self.claim.algebra

        def contents(number: int, kind: str) -> Sym:
            return algebra.variable(f"atomic {number}", kind) if found is None else found

        effects = Effects(algebra, self.varying, contents)
        algebra.requirements = []
        given = (*self.claim.instance.params, *self.earlier)
        values = prepare_patterns(algebra, effects.lookup, given, [root])(*self.arguments, *self.earlier.values())
        self.claim.patterns.update(values)
        return values[root], effects, algebra.requirements

    def is_restated(self, call: Term, right: Datum, definition: Definition | None) -> bool:
        """Whether the right side is, step for step, that other way to make the left side's call."""
        if not definition:
            return False
        algebra = self.claim.algebra
        effects = Effects(algebra, self.varying, lambda number, kind: algebra.variable("", kind))
        other_way = defined_meaning(algebra, effects.lookup, definition)
        return bool(right == other_way(*(self.claim.patterns[arg] for arg in call.args)))

    def assume(self, *conditions: Sym) -> None:
        self.claim.hypotheses += [part for condition in conditions for part in _conjuncts(condition)]


def claim_of(instance: Instance | Inference) -> Claim:
    claim = Claim(instance)
    if isinstance(instance, Inference):
        _state_inference(claim, instance)
    else:
        _state_rewrite(claim, instance)
    return claim


def _state_rewrite(claim: Claim, instance: Instance) -> None:
    algebra, sides = claim.algebra, _Sides(claim)
    if instance.condition:
        sides.assume(*scalars_of(sides.run(instance.condition)[0]))
    right, right_effects, needs = sides.run(instance.right)
    # The left side's one atomic step must be matched by one step of the right side. The others must change nothing.
    steps = right_effects.accesses
    step = next((access for access in reversed(steps) if access.new is not access.old), steps[-1] if steps else None)
    left, left_effects, granted = sides.run(instance.left, step.old if step else None)
    sides.assume(*(condition for _, condition in granted), *_constant_indices_in_bounds(claim, instance))

    for name, condition in needs:
        complaint = f"the right side is undefined: the precondition of {name} does not hold"
        claim.obligations += [Obligation(complaint, algebra.not_(part)) for part in _conjuncts(condition)]
    call, (op, type, arg_types) = instance.left, Signature.of(instance.left)
    if instance.rule.needs(FILTERED_COMPARISONS) and sides.is_restated(
        call, right, comparison_by_gather(op, arg_types)
    ):
        claim.allowances.append(GATHERED)
    elif type is not VOID and not sides.is_restated(call, right, broadcast_in_words(op, arg_types)):
        claim.results.update({"left side": left, "right side": right})
        _state_results(claim, instance, left, right)

    for access in left_effects.accesses:
        new = step.new if step else access.old
        claim.inputs["the atomic, before"] = access.old
        claim.results.update({"the atomic, after the left side": access.new, "the atomic, after the right side": new})
        claim.obligations.append(_equality(algebra, "the sides leave different values in the atomic", access.new, new))
        for other in steps:
            claim.obligations.append(
                _equality(algebra, "the sides use different atomics", access.pointer, other.pointer)
            )
    for other in steps:
        if other is not step or not left_effects.accesses:
            claim.inputs["the atomic, at the right side's extra step"] = other.old
            complaint = "the right side changes the atomic in an extra step, which other invocations can see"
            claim.obligations.append(_equality(algebra, complaint, other.old, other.new))
    _state_shared_choices(claim)
    _state_progress(claim, right_effects)
    _compare_calls(claim, left_effects, right_effects)
    if instance.constants and left_effects.calls:
        claim.doubt = claim.doubt or f"the prover does not know what {instance.left.op} gives for a constant"


def _constant_indices_in_bounds(claim: Claim, instance: Instance) -> Iterator[Sym]:
    """No valid shader has a constant index that is out of bounds."""
    for part in values_in([instance.left]):
        if isinstance(part, Term) and part.op is ops.INDEX and part.args[1] in instance.constants:
            index = claim.patterns[part.args[1]]
            s = claim.algebra.of(index.kind)
            yield from (s.le(s.const(0), index), s.lt(index, s.const(child_count(part.args[0].type))))


def _compare_calls(claim: Claim, left: Effects, right: Effects) -> None:
    if [label for label, _ in left.events] != [label for label, _ in right.events] or len(left.accesses) > 1:
        claim.obstacle = "the sides have different effects, which the prover cannot compare"
        return
    for (label, before), (_, after) in zip(left.events, right.events, strict=True):
        name = label.partition("(")[0]
        claim.results.update({f"left side's {name}": tuple(before[1:]), f"right side's {name}": tuple(after[1:])})
        complaint = f"the sides give {name} different arguments"
        claim.obligations += [_equality(claim.algebra, complaint, *pair) for pair in zip(before, after, strict=True)]
    strangers = dict.fromkeys(name for call, name in right.calls.items() if call not in left.calls)
    if strangers:
        claim.doubt = f"the prover does not know what the right side's {' and '.join(strangers)} gives"
    # Guards are in place before rules apply, so each must be one of the left side's even if its result is dropped.
    algebra = claim.algebra
    for own, name in right.calls.items():
        if name in _GUARDED:
            twins = (algebra.same(own.args, call.args) for call in left.calls if _is_one_function(call, own))
            claim.obligations.append(Obligation(f"the right side {_GUARDED[name]}", algebra.not_(algebra.any(twins))))


def _is_one_function(a: Sym, b: Sym) -> bool:
    return bool(a.payload == b.payload) and [arg.kind for arg in a.args] == [arg.kind for arg in b.args]


def _equality(algebra: Symbolic, complaint: str, left: Datum, right: Datum) -> Obligation:
    return Obligation(complaint, may_differ(algebra, left, right), (left, right))


def _state_results(claim: Claim, instance: Instance, left: Datum, right: Datum) -> None:
    algebra, tolerance = claim.algebra, instance.rule.tolerance
    latitude = Latitude(algebra, instance.left, claim.patterns)
    for lane, (original, replacement) in enumerate(zip(scalars_of(left), scalars_of(right), strict=True)):
        exact = _equality(algebra, "the sides differ", original, replacement)
        if exact.failure is algebra.false or original.kind not in FLOAT_KINDS:
            claim.obligations.append(exact)
        elif (reasons := latitude.reasons(lane, replacement)) is not None:
            claim.allowances += reasons
        elif tolerance is None:
            claim.obligations.append(exact)
        else:
            far = may_differ(algebra, original, replacement, partial(_close, algebra, tolerance))
            failure = algebra.all([finite(algebra, usual(algebra, original)), specified(algebra, original), far])
            claim.obligations.append(Obligation(f"the sides differ by more than {tolerance}", failure, sampled=True))


def _close(algebra: Symbolic, tolerance: float, left: Sym, right: Sym) -> Sym:
    s = algebra.of("f32" if left.kind == "f16" else left.kind)
    exact, approximate = (convert(algebra.of(left.kind), s, side) for side in (left, right))
    size = s.select(s.lt(s.abs(exact), s.const(1.0)), s.const(1.0), s.abs(exact))
    near = s.le(s.abs(s.sub(approximate, exact)), s.mul(s.const(tolerance), size))
    return algebra.any([algebra.same(left, right), algebra.all([near, s.le(size, s.const(s.type.highest))])])


def _compared(claim: Claim) -> list[tuple[Datum, Datum]]:
    return list(dict.fromkeys(obligation.compared for obligation in claim.obligations if obligation.compared))


def _state_shared_choices(claim: Claim) -> None:
    """Results that hang on one choice of the left side, such as the flag and the memory of an exchange."""
    for _, pairs in _joined(_compared(claim), lambda pair: choices_in(pair[0])):
        if len(pairs) > 1:
            complaint = "the left side allows each of these results, but not all at once"
            claim.obligations.append(_equality(claim.algebra, complaint, *zip(*pairs, strict=True)))


def _state_progress(claim: Claim, right: Effects) -> None:
    """A weak exchange may fail now and then, but not always. Left alone, the sides must agree where none does."""
    algebra = claim.algebra

    def failures(value: Datum) -> list[Sym]:
        return [one for one in choices_in(value) if one.payload == f"{CHOICE_PREFIX}atomicCompareExchangeWeak"]

    undisturbed = [algebra.same(step.old, right.accesses[0].old) for step in right.accesses]
    for original, replacement in _compared(claim):
        if isinstance(original, Sym) and failures(original):
            strong = algebra.substitute(original, dict.fromkeys(failures(original), algebra.false))
            calm = [*undisturbed, *map(algebra.not_, failures((original, replacement)))]
            failure = algebra.all([*calm, may_differ(algebra, strong, replacement)])
            complaint = "the right side can never make this exchange, so a loop that retries it would not end"
            claim.obligations.append(Obligation(complaint, failure, (strong, replacement)))


class _Ranges:
    """The formulas of a bound, over variables for what is known of each operand."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.numbers = claim.algebra.of(UNBOUNDED)
        self.hypotheses: list[Sym] = []
        """What the formulas evaluated so far take for granted."""

    def number(self, scalar: Sym) -> Datum:
        return place_of(self.claim.algebra, scalar, scalar.kind)

    def holds(self, fact: str, limit: Datum, scalar: Sym) -> Datum:
        algebra, z = self.claim.algebra, self.numbers
        s = algebra.of(scalar.kind)
        nan = is_nan(s, scalar) if s.is_float else algebra.false
        if fact != "bits":
            number = self.number(scalar)
            return algebra.of("bool").or_(nan, z.le(limit, number) if fact == "low" else z.le(number, limit))
        pattern = self.number(nan if s.is_float else scalar)
        if s.is_signed:
            pattern = z.and_(pattern, z.const(s.type.mask))
        return z.eq(z.and_(pattern, limit), pattern)

    def value(self, formula: Formula) -> Datum:
        return formula_value(self.claim.algebra, formula, self._field, self.hypotheses)

    def _field(self, name: str, param: Value) -> Datum:
        lanes, label = scalars_of(self.claim.patterns[param]), f"{_title(name, param)}({param.name})"
        type = SCALARS[lanes[0].kind]
        if type.is_float:
            type = BOOL if name == "bits" else integer_holding(type, signed=True)
        elif name == "bits":
            type = integer_holding(type, signed=False)
        limit = self.claim.inputs[label] = self.number(self.claim.algebra.variable(label, type.name))
        enclosed = [self.holds(name, limit, lane) for lane in lanes]
        self.hypotheses += enclosed
        self.claim.circumstances += enclosed
        return limit


def _state_inference(claim: Claim, inference: Inference) -> None:
    algebra, sides = claim.algebra, _Sides(claim)
    for pattern in inference.premises or (inference.left,):
        value, _, granted = sides.run(pattern)
        sides.assume(*(condition for _, condition in granted), *(scalars_of(value) if inference.premises else ()))
    if not inference.premises:
        claim.results["result"] = claim.patterns[inference.left]
    ranges = _Ranges(claim)
    if inference.condition is not None:
        sides.assume(ranges.value(inference.condition))
    known = ranges.hypotheses
    for number, conclusion in enumerate(inference.conclusions, 1):
        value, _, needs = sides.run(conclusion)
        for truth in (*(condition for _, condition in needs), *scalars_of(value)):
            failure = algebra.all([*known, algebra.not_(truth)])
            claim.obligations.append(Obligation(f"conclusion {number} is false", failure))
    for subject, name, formula in inference.limits:
        ranges = _Ranges(claim)
        limit = ranges.value(formula)
        title = _title(name, subject)
        is_named = isinstance(subject, Param)
        if inference.premises and not is_named:
            needs = sides.run(subject)[2]
            claim.obligations += [Obligation("what it limits is undefined", algebra.not_(need)) for _, need in needs]
        is_named = is_named and bool(inference.premises)
        whose = f"'{subject.name}'" if is_named else "the result"
        claim.results[f"new {title}({subject.name})" if is_named else title] = limit
        for lane in scalars_of(claim.patterns[subject]):
            # What is known of the other lanes says nothing of this one, and would make each lane a new question.
            unused = set(scalars_of(tuple(sides.arguments))).difference(variables_in(lane))
            relevant = [
                given
                for given in dict.fromkeys(known + ranges.hypotheses)
                if inference.premises or unused.isdisjoint(variables_in(given))
            ]
            failure = algebra.all([*relevant, algebra.not_(ranges.holds(name, limit, lane))])
            claim.obligations.append(Obligation(f"{whose} is outside its '{title}'", failure))


def _title(field: str, subject: Value) -> str:
    """What the rule's text calls a field of a range."""
    return "nan" if field == "bits" and not is_whole(subject.type) else field
