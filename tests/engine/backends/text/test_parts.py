"""Templates, literals and names, each alone."""

import struct
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from retint.engine.backends.text import Namer, ReservedWords, Template, float_text
from retint.engine.backends.text import templates as forms


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("min", forms.PRIMARY),
        ("f({0} + {1})", forms.PRIMARY),
        ("{0}.Load<{type}>({1})", forms.PRIMARY),
        ("-{0}", forms.UNARY),
        ("({type}){0}", forms.UNARY),
        ("f({0}) * {1} + 1", forms.SUM),
        ("{2} ? {1} : {0}", forms.CONDITIONAL),
    ],
)
def test_template_knows_its_outermost_operator(text, form):
    assert Template(text).form == form


@pytest.mark.parametrize(
    ("text", "form", "bracketed"),
    [
        ("f({0})", forms.CONDITIONAL, False),
        ("{0}.x", forms.NUMBER, True),
        ("-{0}", forms.UNARY, True),
        ("{0} - 1", forms.SUM, False),
        ("1 - {0}", forms.SUM, True),
        ("1 + {0} * 2", forms.SUM, True),
        ("{0} & 1", forms.SHIFT, True),
        ("{0} && b", forms.OR, True),
        ("{0} && b", forms.COMPARISON, False),
    ],
)
def test_template_brackets_an_argument_only_where_it_must(text, form, bracketed):
    [(_, _, accepted)] = Template(text).holes
    assert forms.bracket(("e", form), accepted) == ("(e)" if bracketed else "e")


def test_template_tells_how_often_it_evaluates_each_argument():
    assert Template("{2} ? {1} : f({0}, {0})").evaluations == {2: forms.ONCE, 1: forms.PERHAPS, 0: forms.REPEATEDLY}


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
@example(-0.0)
@example(3.4028234663852886e38)
@example(7.038530691851209e-26)
def test_f32_text_rounds_to_the_same_bits_with_or_without_a_double_between(value):
    text = float_text(value, 4)

    assert struct.pack("f", float(text)) == struct.pack("f", value)
    assert abs(float(text)) <= 3.4028234663852886e38
    with np.errstate(over="ignore"):
        neighbours = [float(np.nextafter(np.float32(value), np.float32(end))) for end in (-np.inf, np.inf)]
    assert all(abs(Decimal(text) - Decimal(value)) < abs(Decimal(text) - Decimal(other)) for other in neighbours)


def test_every_f16_has_a_text_that_rounds_back():
    for value in np.arange(0x7C00, dtype="u2").view("f2").tolist():
        assert struct.pack("e", float(float_text(value, 2))) == struct.pack("e", value)


def test_float_text_is_short():
    assert [float_text(float(np.float32(x)), 4) for x in (0.1, 2, 1e-7, 3.14159)] == ["0.1", "2.0", "1e-07", "3.14159"]


def test_names_avoid_reserved_words_prefixes_and_each_other():
    namer = Namer(ReservedWords("float", r"vec\d|Wave\w*", ("gl_",)))
    hints = ["x", "x", "x_1", "float", "vec2", "Waves", "gl_Position", "gl", "a__b", "__c", "é", "Δt", "d_", "d_"]

    assert list(map(namer.claim, hints)) == [
        *("x", "x_1", "x_1_1", "float_1", "vec2_1", "Waves_1", "vgl_Position", "vgl"),
        *("a_b", "c", "e", "u0394t", "d_", "d_1"),
    ]


def test_a_local_name_is_free_again_only_after_its_scope():
    namer = Namer(ReservedWords(""))
    outer = namer.local("i")
    scope = namer.open_scope()
    inner = namer.local("i")
    namer.close_scope(scope)

    assert (outer, inner, namer.local("i")) == ("i", "i_1", "i_1")
