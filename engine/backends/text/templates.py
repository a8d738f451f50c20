"""Precedence, and the templates that spell operations.

Every language gets WGSL's rules for brackets. They are also right in C, and they ask for brackets just where a C
compiler would warn or a reader would hesitate, as in `(a << 8u) | b`.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final, TypeAlias

from ...ir import Op, ops

Expr: TypeAlias = tuple[str, int]
"""Text, and the form of its outermost operator: one of the bits below. A union of them says what a place accepts."""

PRIMARY, NUMBER, UNARY, PRODUCT, SUM, SHIFT, COMPARISON, BIT_AND, BIT_OR, BIT_XOR, AND, OR, CONDITIONAL = (
    1 << bit for bit in range(13)
)
ANY: Final = -1
POSTFIX_OPERAND: Final = PRIMARY
UNARY_OPERAND: Final = PRIMARY | NUMBER
_FACTOR: Final = UNARY_OPERAND | UNARY
_ADDEND: Final = _FACTOR | PRODUCT
_COMPARED: Final = _ADDEND | SUM
_LOGICAL: Final = _COMPARED | COMPARISON
_BRANCH: Final = ~CONDITIONAL

# For each binary operator, from the tightest: its form, and what it accepts on its left and on its right.
_BINARY: Final = {
    symbol: row
    for symbols, row in {
        "* / %": (PRODUCT, _ADDEND, _FACTOR),
        "+ -": (SUM, _COMPARED, _ADDEND),
        "<< >>": (SHIFT, _FACTOR, _FACTOR),
        "< <= > >= == !=": (COMPARISON, _COMPARED, _COMPARED),
        "&": (BIT_AND, _FACTOR | BIT_AND, _FACTOR),
        "|": (BIT_OR, _FACTOR | BIT_OR, _FACTOR),
        "^": (BIT_XOR, _FACTOR | BIT_XOR, _FACTOR),
        "&&": (AND, _LOGICAL | AND, _LOGICAL),
        "||": (OR, _LOGICAL | OR, _LOGICAL),
        "? :": (CONDITIONAL, _BRANCH, _BRANCH),
    }.items()
    for symbol in symbols.split()
}

_HOLE: Final = re.compile(r"\{(\d+|r\d|type|scalar|args)\}")
_SPACED_OPERATOR: Final = re.compile(rf" ({'|'.join(map(re.escape, _BINARY))}) ")
_OPERATOR_AT_END: Final = re.compile(_SPACED_OPERATOR.pattern + "$")
_INNERMOST_BRACKETS: Final = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_SHORT_CIRCUIT: Final = re.compile(r" (&&|\|\||\?) ")

# How often a template evaluates an argument.
ONCE: Final = 0
PERHAPS: Final = 1
REPEATEDLY: Final = 2


def bracket(expr: Expr, accepted: int) -> str:
    """The text of `expr`, for a place that accepts those forms."""
    text, form = expr
    return text if form & accepted else f"({text})"


class Spelled(Op):
    """An operation that a back end's own transform makes, with its template. No rule knows its meaning."""

    __slots__ = ("spelling",)

    def __init__(self, name: str, spelling: str, effects: ops.Effects = ops.PURE) -> None:
        super().__init__(name, effects)
        self.spelling = spelling


class Template:
    """Text with holes: `{0}` for an argument, `{args}` for all of them, `{type}` and `{scalar}` for the result's type
    and what that is made of, and `{r0}` for a result that a statement assigns. A bare name is a call.

    A binary operator must have a space on each side: that is how it differs from `-x` and `Load<T>`.
    """

    __slots__ = ("evaluations", "form", "holes", "is_statement", "operator", "tail", "text")

    def __init__(self, text: str) -> None:
        if re.fullmatch(r"[A-Za-z_][\w:]*", text):
            text += "({args})"
        self.text = text
        *pieces, self.tail = _HOLE.split(text)
        self.form = _outermost_form(text)
        self.is_statement = "{r0}" in text or ";" in text
        simple = re.fullmatch(r"\{0\} (\S+) \{1\}", text)
        self.operator = simple[1] if simple else None
        """Set when the whole template is one binary operator."""

        self.holes: list[tuple[str, int | str, int]] = []
        """The text before each hole, the hole, and the forms that it accepts."""
        self.evaluations: dict[int, int] | None = None if "{args}" in text else {}
        """For each argument that it mentions. None stands for all of them, once each."""
        for before, found in zip(pieces[::2], _HOLE.finditer(text), strict=True):
            hole = int(found[1]) if found[1].isdigit() else found[1]
            self.holes.append((before, hole, _accepted_between(text[: found.start()], text[found.end() :])))
            if isinstance(hole, int) and self.evaluations is not None:
                skippable = self.is_statement or _SHORT_CIRCUIT.search(text, 0, found.start())
                # What is mentioned after another statement has run must have a name, just as what is mentioned twice.
                needs_name = hole in self.evaluations or ";" in text[: found.start()]
                self.evaluations[hole] = REPEATEDLY if needs_name else PERHAPS if skippable else ONCE


template = lru_cache(maxsize=4096)(Template)


def _accepted_between(before: str, after: str) -> int:
    accepted = ANY
    if operator := _OPERATOR_AT_END.search(before):
        accepted &= _BINARY[operator[1]][2]
    elif before.endswith(")"):
        accepted &= _FACTOR
    elif before.endswith(("-", "+", "!", "~", "*", "&")):
        accepted &= UNARY_OPERAND
    if operator := _SPACED_OPERATOR.match(after):
        accepted &= _BINARY[operator[1]][1]
    elif after.startswith((".", "[", "->")):
        accepted &= POSTFIX_OPERAND
    return accepted


def _outermost_form(text: str) -> int:
    if _HOLE.fullmatch(text):
        return 0
    emptied = 1
    while emptied:
        text, emptied = _INNERMOST_BRACKETS.subn("@", text)
    if forms := [_BINARY[symbol][0] for symbol in _SPACED_OPERATOR.findall(text)]:
        # In a mix that WGSL forbids, C's loosest operator is not always the last in the table.
        return max(forms) if len({form for form in forms if form > SUM}) < 2 else CONDITIONAL
    is_cast = re.match(r"@[\w{@]", text)
    return UNARY if is_cast or text[0] in "-+!~*&" else PRIMARY
