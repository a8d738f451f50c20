"""Values as short WGSL-like text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from ..diagnostics import Diagnostic, Span
from ..ir import Const, Global, Node, Term, Value, ops
from ..ir.dump import constant_text
from ..ir.positions import Positions
from ..ir.types import BOOL

_MAX_QUOTE = 40


def _has_operator(text: str) -> bool:
    """Whether there is a space outside all brackets."""
    depths = accumulate((letter in "([") - (letter in ")]") for letter in text)
    return any(letter == " " and not depth for letter, depth in zip(text, depths, strict=True))


@dataclass(frozen=True)
class Wording:
    """The words for the values that something at `span` uses. Elsewhere the same values may go by other names."""

    positions: Positions
    span: Span | None

    @property
    def where(self) -> Diagnostic:
        return self.positions.module.source.note("", self.span)

    def quoted(self, value: Value) -> str | None:
        """The source's own words for a value, cut short."""
        if isinstance(value, Const):
            is_filled = value.type.lanes > 1 and len(set(value.data)) == 1
            return constant_text(value.data[0] if is_filled else value.data)
        span = self._written_at(value)
        if span is None:
            if isinstance(value, Term):
                return value.args[0].name if value.op is ops.LOAD and isinstance(value.args[0], Global) else None
            return value.name
        text = " ".join(self.positions.module.source.text_at(span).split())
        if len(text) <= _MAX_QUOTE:
            return text
        return value.name if value.name and f".{value.name}" in text else f"{text[: _MAX_QUOTE - 3]}..."

    def brief(self, value: Value) -> str:
        """Those, or else its outermost operations."""
        return self.quoted(value) or self.expression(value, {}, 2)

    def _written_at(self, value: Value) -> Span | None:
        positions = self.positions
        if not positions.module.source.is_nested:
            return None  # A line of SPIR-V is no expression.
        if not isinstance(value, Term):
            return None if value.name else positions.of(value)
        # What a transform made has the position of what it was made for, and so no words of its own.
        places = [place for place in positions.find(value, self.span) if place != self.span]
        return positions.named(self.span).get(places[0], places[0]) if places and self.span else None

    def expression(self, value: Value, words: Mapping[Value, str], levels: int = 8, nested: bool = False) -> str:
        """`words` gives the text for the values at which to stop."""
        if value in words:
            text = words[value]
            return f"({text})" if nested and _has_operator(text) else text
        if not isinstance(value, Node) or not value.depth or not levels:
            return self.quoted(value) or "..."
        op = value.op
        if op is ops.PIN:
            return self.expression(value.args[0], words, levels, nested)
        is_part = isinstance(op, ops.Swizzle) or op is ops.INDEX
        args = [self.expression(arg, words, levels - 1, bool(op.symbol) or is_part) for arg in value.args]
        if is_part:
            return args[0] + (f"[{args[1]}]" if op is ops.INDEX else op.name)
        if op is ops.BITCAST:
            return f"bitcast<{value.type}>({args[0]})"
        if op is ops.LOAD:
            return args[0]
        if not op.symbol:
            return f"{value.type if op in (ops.CONVERT, ops.CONSTRUCT, ops.SPLAT) else op}({', '.join(args)})"
        symbol = op.symbol * 2 if op in (ops.AND, ops.OR) and value.type is BOOL else op.symbol
        if len(args) == 1:
            return f"{symbol}({args[0]})" if args[0].startswith("-") else symbol + args[0]
        text = f" {symbol} ".join(args)
        return f"({text})" if nested else text
