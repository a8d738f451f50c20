"""Ranges against brute force."""

import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from retint.engine.analysis.range import ALL_BITS, either, exactly, tightened
from retint.engine.analysis.ranges import narrowed
from retint.engine.analysis.transfer import transfer_for
from retint.engine.ir import Terms, Value, ops
from retint.engine.ir.types import BOOL, I32, U32
from retint.engine.options import Options
from retint.engine.semantics.evaluate import evaluator
from retint.rules.library import rule_set

RELATIONS = {
    ops.LT: operator.lt,
    ops.LE: operator.le,
    ops.GT: operator.gt,
    ops.GE: operator.ge,
    ops.EQ: operator.eq,
    ops.NE: operator.ne,
}
ARITHMETIC = [ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.REM, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.SHR, ops.MIN, ops.MAX]
_CENTRES = {U32: (4, 32, 2**16, 2**31, 2**32 - 5), I32: (0, 4, 32, 2**16, 2**31 - 5, 4 - 2**31)}


def samples(type):
    """A few numbers near zero and near the places where `type` wraps round."""
    near = st.sampled_from(_CENTRES[type]).flatmap(lambda centre: st.integers(centre - 4, centre + 4))
    return st.lists(near, min_size=1, max_size=4)


def hull(numbers):
    return tightened(*either(*map(exactly, numbers)))


def holds(known, number):
    return known.low <= number <= known.high and not number & ALL_BITS & ~known.bits


@given(st.integers(-20, 40), st.integers(-20, 40), st.integers(0, 63), st.booleans())
def test_tightening_loses_no_number(low, high, bits, high_bits):
    bits |= (ALL_BITS - 63) * high_bits
    members = [number for number in range(low, high + 1) if not number & ALL_BITS & ~bits]
    assert all(holds(tightened(low, high, bits), number) for number in members)


@settings(max_examples=300)
@given(st.sampled_from([U32, I32]).flatmap(lambda type: st.tuples(samples(type), samples(type))))
def test_narrowing_keeps_every_number_that_can_pass_the_test(pair):
    own, other = pair
    for relation, passes in RELATIONS.items():
        known = narrowed(hull(own), relation, hull(other))
        assert hull(own).low <= known.low <= known.high <= hull(own).high
        assert all(holds(known, one) for one in own for another in other if passes(one, another))


@given(st.integers(-6, 6), st.integers(0, 6), st.integers(-6, 6), st.integers(0, 6))
def test_narrowing_an_interval_is_exact_unless_nothing_is_left(low, width, other_low, other_width):
    own, other = tightened(low, low + width), tightened(other_low, other_low + other_width)
    for relation, passes in RELATIONS.items():
        others = range(other.low, other.high + 1)
        left = [one for one in range(own.low, own.high + 1) if any(passes(one, another) for another in others)]
        assert narrowed(own, relation, other)[:2] == ((left[0], left[-1]) if left else own[:2])


@settings(max_examples=150)
@given(st.sampled_from([U32, I32]).flatmap(lambda type: st.tuples(st.just(type), samples(type), samples(type))))
def test_the_range_of_a_result_holds_every_result(drawn):
    type, lefts, rights = drawn
    rules = rule_set(Options(), "wgsl")
    for op in (*ARITHMETIC, *RELATIONS):
        is_shift = op in (ops.SHL, ops.SHR)
        numbers = [number & ALL_BITS for number in rights] if is_shift else rights
        left, right = Value(type), Value(U32 if is_shift else type)
        term = Terms().term(op, BOOL if op in RELATIONS else type, (left, right))
        known = transfer_for(rules).apply(rules, term, {left: hull(lefts), right: hull(numbers)}.get)
        compute = evaluator(op, (left.type, right.type), term.type)
        assert all(holds(known, compute(one, other)) for one in lefts for other in numbers), op
