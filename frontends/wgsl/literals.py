"""The type and value of a literal."""

import math
from typing import Final

from retint.engine.ir import Data, types
from retint.engine.ir.types import Scalar
from retint.engine.semantics.concrete import rounding

from .context import Context
from .problems import Problem
from .syntax import ast

_OF_SUFFIX: Final = {scalar.suffix: scalar for scalar in types.CONCRETE_SCALARS if scalar.suffix}
_LETTERS: Final = "abcdefghijklmnopqrstuvwxyz"
_MAX_INTEGER_DIGITS: Final = 20


def read_literal(cx: Context, node: ast.Literal) -> tuple[Scalar, Data]:
    text = node.text
    if text in ("true", "false"):
        return types.BOOL, text == "true"
    is_hex = text.startswith(("0x", "0X"))
    # After the digits of a hexadecimal number, `f` is one more of them, unless they are those of its exponent.
    digits = text.rstrip(_LETTERS[6:] if is_hex and "p" not in text.lower() else _LETTERS)
    has_point = "." in digits or ("p" if is_hex else "e") in digits.lower()
    type = _OF_SUFFIX.get(text[len(digits) :]) or (types.ABSTRACT_FLOAT if has_point else types.ABSTRACT_INT)
    if type.is_float:
        return type, _hex_float(cx, digits, type, node) if is_hex else _rounded(cx, float(digits), type, node)
    if (not is_hex and len(digits) > _MAX_INTEGER_DIGITS) or (number := int(digits, 0)) > type.highest:
        raise _too_large(type, node)
    return type, number


def _rounded(cx: Context, number: float, type: Scalar, node: ast.Literal) -> float:
    rounded = number if type.abstract else rounding(type.name)(number)
    if number > type.highest:
        if math.isinf(rounded):
            raise _too_large(type, node)
        cx.unless_wgpu(_too_large(type, node))
    return float(rounded)


def _hex_float(cx: Context, digits: str, type: Scalar, node: ast.Literal) -> float:
    try:
        number = float.fromhex(digits)
    except OverflowError:
        number = math.inf
    rounded = _rounded(cx, number, type, node)
    significand = digits.lower().partition("p")[0].replace(".", "")
    significant_bits = f"{int(significand, 16):b}".strip("0")
    fits_a_double = len(significant_bits) <= types.ABSTRACT_FLOAT.digits and bool(number) == bool(significant_bits)
    if not type.abstract and not (fits_a_double and rounded == number):
        raise Problem(f"this value cannot be represented exactly as '{type}'", node)
    return rounded


def _too_large(type: Scalar, node: ast.Literal) -> Problem:
    return Problem(f"this value is too large for '{type}'", node)
