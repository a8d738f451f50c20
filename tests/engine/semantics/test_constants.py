import math
from random import Random

import pytest

from retint.engine.ir import ops
from retint.engine.ir.types import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, F16, F32, I32, U32, array, matrix, vector
from retint.engine.semantics.algebra import map_scalars, scalars_of
from retint.engine.semantics.concrete import CONCRETE
from retint.engine.semantics.constants import EvaluationError, check_arguments, convert_constant, evaluate_constant
from retint.engine.semantics.overloads import resolve
from retint.engine.semantics.signatures import forms
from tests.support import tint

AI, AF = ABSTRACT_INT, ABSTRACT_FLOAT
CALL = {**ops.BUILTINS, **ops.BINARY, "neg": ops.NEG, "~": ops.COMPLEMENT}
ERROR = object()


def constant(name, types, *args):
    types = types if isinstance(types, tuple) else (types,) * len(args)
    return evaluate_constant(CALL[name], types, resolve(CALL[name], types, True).result, args)


@pytest.mark.parametrize(
    ("name", "types", "args", "expected"),
    [
        ("+", I32, (2**31 - 1, 1), -(2**31)),
        ("+", AI, (2**63 - 1, 1), ERROR),
        ("*", AI, (2**32, 2**30), 2**62),
        ("neg", AI, (-(2**63),), -(2**63)),
        ("/", I32, (-7, 2), -3),
        ("%", I32, (-7, 2), -1),
        ("/", U32, (1, 0), ERROR),
        ("%", I32, (-(2**31), -1), ERROR),
        ("/", (vector(AI, 2), AI), ((1, -(2**63)), -1), ERROR),
        ("<<", (I32, U32), (-1, 31), -(2**31)),
        ("<<", (I32, U32), (1, 31), ERROR),
        ("<<", U32, (2, 31), ERROR),
        (">>", U32, (1, 32), ERROR),
        ("<<", (AI, U32), (0, 2**32 - 1), 0),
        ("<<", (AI, U32), (1, 63), ERROR),
        (">>", (AI, U32), (-5, 200), -1),
        ("/", F32, (1.0, 0.0), ERROR),
        ("*", F32, (2.0**100, 2.0**100), ERROR),
        ("*", AF, (2.0**100, 2.0**100), 2.0**200),
        ("+", F16, (65504.0, 1.0), ERROR),
        ("%", F16, (60000.0, 0.5), 0.0),
        ("%", F32, (-7.5, 2.0), -1.5),
        ("sqrt", AF, (-1.0,), ERROR),
        ("log", F32, (0.0,), ERROR),
        ("pow", AF, (-2.0, 2.0), ERROR),
        ("tanh", F32, (1000.0,), 1.0),
        ("round", AF, (2.5,), 2.0),
        ("clamp", I32, (0, 2, 1), ERROR),
        ("normalize", vector(F32, 2), ((0.0, 0.0),), ERROR),
        ("refract", (vector(AF, 2), vector(AF, 2), AF), ((1.0, 0.0), (0.0, 1.0), 2.0), (0.0, 0.0)),
        ("ldexp", (AF, AI), (1.0, -(2**40)), 0.0),
        ("frexp", AF, (2.0**1000,), (0.5, 1001)),
        ("extractBits", (I32, U32, U32), (-1, 0, 32), -1),
        ("insertBits", U32, (0, 0xFFFFFFFF, 28, 4), 0xF0000000),
        ("quantizeToF16", F32, (65505.0,), ERROR),
        ("pack2x16float", vector(F32, 2), ((1.0, 1e5),), ERROR),
        ("unpack2x16float", U32, (0x7C00,), ERROR),
    ],
)
def test_values_and_errors(name, types, args, expected):
    if expected is ERROR:
        with pytest.raises(EvaluationError):
            constant(name, types, *args)
    else:
        assert constant(name, types, *args) == expected


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (-1, AI, U32, ERROR),
        (2**31, AI, I32, ERROR),
        (-1, I32, U32, 2**32 - 1),
        (1e20, F32, I32, 2147483520),
        (1e20, F32, U32, 4294967040),
        (1e20, AF, I32, 2147483647),
        (-3.9, F32, I32, -3),
        (3.4028235e38, AF, F32, ERROR),
        (65505, I32, F16, ERROR),
        (-0.0, F32, BOOL, False),
        # Through a double, the last bit would be lost and the tie would go down.
        (2**60 + 2**36 + 1, AI, F32, 2.0**60 + 2.0**37),
        (((1, 2), (3, 4)), array(vector(AI, 2), 2), array(vector(F16, 2), 2), ((1.0, 2.0), (3.0, 4.0))),
        (None, array(AI, 10**9), array(F32, 10**9), None),
    ],
)
def test_conversions(value, source, target, expected):
    if expected is ERROR:
        with pytest.raises(EvaluationError, match="cannot be represented"):
            convert_constant(value, source, target)
    else:
        assert repr(convert_constant(value, source, target)) == repr(expected)


def test_bitcasts():
    assert evaluate_constant(ops.BITCAST, (AI,), U32, (-1,)) == 2**32 - 1
    assert evaluate_constant(ops.BITCAST, (vector(F16, 2),), U32, ((1.0, -2.0),)) == 0xC0003C00
    for source, target, value in ((AI, U32, 2**32), (AI, U32, -(2**31) - 1), (U32, F32, 0x7F800000)):
        with pytest.raises(EvaluationError):
            evaluate_constant(ops.BITCAST, (source,), target, (value,))


@pytest.mark.parametrize(
    ("name", "types", "bad", "good", "position"),
    [
        ("/", (vector(I32, 2),) * 2, (None, (1, 0)), ((1, 0), None), 1),
        ("<<", (U32, U32), (None, 32), (None, 31), 1),
        ("clamp", (F32,) * 3, (None, 2.0, 1.0), (None, 2.0, None), 1),
        ("smoothstep", (F32,) * 3, (1.0, 1.0, None), (2.0, 1.0, None), 0),
        ("extractBits", (U32,) * 3, (None, 30, 3), (None, 40, None), 1),
        ("ldexp", (F16, I32), (None, 17), (None, 16), 1),
        ("quadBroadcast", (F32, I32), (None, 4), (None, 3), 1),
        ("subgroupShuffle", (F32, I32), (None, -1), (None, None), 1),
    ],
)
def test_some_constant_arguments_are_enough_for_an_error(name, types, bad, good, position):
    check_arguments(CALL[name], types, good)
    with pytest.raises(EvaluationError) as caught:
        check_arguments(CALL[name], types, bad)
    assert caught.value.argument == position


def random_value(type, random):
    if type.lanes != 1:
        return tuple(random_value(type.child(), random) for _ in range(type.count))
    if type is F32:
        return CONCRETE.of("f32").const(random.choice((random.uniform(-1, 1), random.uniform(-4, 4), 2.5)))
    number = random.choice((random.randint(-2, 20), random.getrandbits(32)))
    return CONCRETE.of(type.name).const(number % 2 if type is BOOL else number)


def literal(type, value):
    if type.lanes == 1:
        return f"{type}({str(value).lower()})"
    return f"{type}({', '.join(literal(type.child(), part) for part in value)})"


def argument_types(op):
    shapes = [*(t for s in (BOOL, I32, U32, F32) for t in (s, *(vector(s, n) for n in (2, 3, 4)))), matrix(F32, 2, 3)]
    shapes += [matrix(F32, n, n) for n in (2, 3, 4)]
    for count in {len(form.parameters) for form in forms(op.name)}:
        guesses = [(a,) * k + (b,) * (count - k) for a in shapes for b in shapes for k in range(1, count + 1)]
        yield from (types for types in dict.fromkeys(guesses) if resolve(op, types))


def assertions(text, type, value):
    if type.lanes == 1:
        if type is F32:
            return [f"const_assert abs({text} - {value}) <= {2e-5 * max(1, abs(value))};"]
        return [f"const_assert {text} == {literal(type, value)};"]
    names = [f".{member.name}" for member in getattr(type, "members", ())] or [f"[{k}]" for k in range(len(value))]
    return [line for k, part in enumerate(value) for line in assertions(text + names[k], type.child(k), part)]


@pytest.mark.parametrize(
    "op", [op for op in CALL.values() if "const" in forms(op.name)[0].attributes and op is not ops.BITCAST], ids=str
)
def test_tint_computes_the_same_constants(op):
    random, lines = Random(op.name), []
    choices = list(argument_types(op))
    for types in random.choices(choices, k=60):
        args, result = [random_value(type, random) for type in types], resolve(op, types).result
        if op.name in ("quantizeToF16", "pack2x16float"):
            # Either direction of rounding is allowed, and Tint takes the other.
            args = [map_scalars(CONCRETE.of("f16").const, args[0])]
        try:
            value = evaluate_constant(op, types, result, args)
        except EvaluationError:
            continue
        assert all(map(math.isfinite, scalars_of(value)))
        texts = list(map(literal, types, args))
        call = f"{op.symbol or op}({', '.join(texts)})"
        lines += assertions(f"({f' {op.symbol} '.join(texts) if op.symbol and texts[1:] else call})", result, value)
    assert lines
    tint("\n".join(lines))
