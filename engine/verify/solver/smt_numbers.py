"""Integers and bit-vectors as SMT-LIB spells them."""

from __future__ import annotations

from ...ir.types import SCALARS


def integer(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def integer_range(kind: str) -> tuple[str, str]:
    return integer(SCALARS[kind].lowest), integer(SCALARS[kind].highest)


def bit_vector(width: int, value: int) -> str:
    return f"(_ bv{value % 2**width} {width})"


def resized(bits: str, old: int, new: int, signed: bool = False) -> str:
    if new > old:
        return f"((_ {'sign' if signed else 'zero'}_extend {new - old}) {bits})"
    return bits if new == old else f"((_ extract {new - 1} 0) {bits})"
