"""Values as short WGSL-like text."""

from __future__ import annotations

from collections.abc import Mapping

from ..diagnostics import Source
from ..ir import Const, Global, Node, Param, Value, ops
from ..ir.dump import constant_text
from ..ir.types import BOOL

_MAX_QUOTE = 40


def quoted(source: Source, value: Value) -> str | None:
    """The source's own words for a value, if they are short."""
    if isinstance(value, Const):
        return constant_text(value.data[0] if value.type.lanes > 1 and len(set(value.data)) == 1 else value.data)
    if not value.name and isinstance(value, Node) and value.op is ops.LOAD and isinstance(value.args[0], Global):
        return value.args[0].name
    if value.name or isinstance(value, Param) or not value.span:
        return value.name
    text = " ".join(source.text[slice(*value.span)].split())
    return text if len(text) <= _MAX_QUOTE else f"{text[: _MAX_QUOTE - 3]}..."


def expression(value: Value, words: Mapping[Value, str], source: Source, levels: int = 8, nested: bool = False) -> str:
    """`words` gives the text for the values at which to stop."""
    if value in words:
        return (
            f"({words[value]})" if nested and " " in words[value] and not words[value].endswith(")") else words[value]
        )
    if not isinstance(value, Node) or not value.depth or not levels:
        return quoted(source, value) or "..."
    op = value.op
    if op is ops.PIN:
        return expression(value.args[0], words, source, levels, nested)
    args = [expression(arg, words, source, levels - 1, bool(op.symbol)) for arg in value.args]
    if op is ops.LOAD:
        return args[0]
    if not op.symbol:
        return f"{value.type if op in (ops.CONVERT, ops.CONSTRUCT, ops.SPLAT) else op}({', '.join(args)})"
    symbol = op.symbol * 2 if op in (ops.AND, ops.OR) and value.type is BOOL else op.symbol
    text = f"{symbol}{args[0]}" if len(args) == 1 else f" {symbol} ".join(args)
    return f"({text})" if nested and len(args) > 1 else text
