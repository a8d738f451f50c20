"""The type and value of a literal."""

import math
import re
import struct

from retint.engine.ir import Data, types
from retint.engine.ir.types import Scalar

from .problems import Problem
from .syntax import ast

_INTEGERS = {"i": (types.I32, 2**31), "u": (types.U32, 2**32)}
_FLOATS = {"f": (types.F32, "f", 3.4028234663852886e38), "h": (types.F16, "e", 65504.0)}
_HEX_FLOAT = re.compile(r"0[xX]([0-9a-fA-F.]+)(?:[pP]([+-]?[0-9]+)([fh]?))?")
_MAX_INTEGER_DIGITS = 20


def read_literal(node: ast.Literal) -> tuple[Scalar, Data]:
    text = node.text
    if text in ("true", "false"):
        return types.BOOL, text == "true"
    is_hex = text[1:2] in ("x", "X")
    if any(mark in text for mark in (".pP" if is_hex else ".eEfh")):
        return _hex_float(node) if is_hex else _rounded(float(text.rstrip("fh")), text[-1], node)
    type, limit = _INTEGERS.get(text[-1], (types.ABSTRACT_INT, 2**63))
    digits = text.rstrip("iu")
    if (not is_hex and len(digits) > _MAX_INTEGER_DIGITS) or (number := int(digits, 0)) >= limit:
        raise _too_large(type, node)
    return type, number


def _rounded(number: float, suffix: str, node: ast.Literal) -> tuple[Scalar, float]:
    if suffix not in _FLOATS:
        if math.isinf(number):
            raise _too_large(types.ABSTRACT_FLOAT, node)
        return types.ABSTRACT_FLOAT, number
    type, code, largest = _FLOATS[suffix]
    if number > largest:
        raise _too_large(type, node)
    return type, struct.unpack(code, struct.pack(code, number))[0]


def _hex_float(node: ast.Literal) -> tuple[Scalar, float]:
    parts = _HEX_FLOAT.fullmatch(node.text)
    assert parts
    digits, exponent, suffix = parts.groups("")
    try:
        number = float.fromhex(f"{digits}p{exponent or 0}")
    except OverflowError:
        number = math.inf
    type, rounded = _rounded(number, suffix, node)
    significant_bits = f"{int(digits.replace('.', ''), 16):b}".strip("0")
    fits_a_double = len(significant_bits) <= 53 and bool(number) == bool(significant_bits)
    if suffix and not (fits_a_double and rounded == number):
        raise Problem(f"this value cannot be represented exactly as '{type}'", node)
    return type, rounded


def _too_large(type: Scalar, node: ast.Literal) -> Problem:
    return Problem(f"this value is too large for '{type}'", node)
