"""The e-graph as it is read back from egglog."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from ..ir import Const
from ..rules import Instance
from .symbols import Symbol


class ENode:
    __slots__ = ("children", "legal", "symbol")

    def __init__(self, symbol: Symbol, children: tuple[EClass, ...], legal: bool) -> None:
        self.symbol = symbol
        self.children = children
        self.legal = legal


class Firing(NamedTuple):
    """`right` is None when the right side is one of the operands."""

    instance: Instance
    left: Symbol
    right: Symbol | None


class EClass:
    """`ids` are those of the loaded values that are in it. It has `firings` only in a graph that is traced."""

    __slots__ = ("constant", "firings", "ids", "nodes")

    def __init__(self) -> None:
        self.nodes: list[ENode] = []
        self.ids: list[int] = []
        self.constant: Const | None = None
        self.firings: tuple[Firing, ...] = ()


Users: TypeAlias = dict[EClass, list[tuple[EClass, ENode]]]
"""The nodes that have each e-class for an operand, with their own e-classes."""
