"""The graph of what depends on what in one function, and what callers need to know of it.

The specification asks which nodes can reach a source of non-uniformity or an input of the function. Here each of
those is one bit, and the bits flow along the edges the other way, so that one pass answers every such question.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import Final

from ...diagnostics import Severity, Span
from ...ir import Function, Inst

WORKGROUP: Final = 1
"""May differ within a workgroup, or within a draw."""
SUBGROUP: Final = 2
"""May differ within a subgroup."""
EVERY_SCOPE: Final = WORKGROUP | SUBGROUP
CALL_SITE: Final = 4
"""Depends on the control flow of the call."""


def argument_bit(index: int) -> int:
    """Depends on that argument: for a pointer, on where it points."""
    return 8 << 2 * index


def contents_bit(index: int) -> int:
    """Depends on what that argument, a pointer to a local variable, points to."""
    return 16 << 2 * index


class Node:
    """A point in the control flow, or a value. One with a `remark` is worth naming when a failure passes through it."""

    __slots__ = ("bits", "callee", "is_pending", "remark", "span", "users")

    def __init__(self, *sources: Node, remark: str = "", span: Span | None = None) -> None:
        self.bits = 0
        self.is_pending = False
        """Whether its users have yet to hear of some of its bits."""
        self.users: list[Node] = []
        self.remark = remark
        self.span = span
        self.callee: tuple[Graph, Node] | None = None
        """Where the story goes on, if a callee is what makes it non-uniform."""
        for source in sources:
            source.users.append(self)


class Graph:
    def __init__(self) -> None:
        self._origins: list[tuple[Node, int]] = []
        self._causes: dict[int, dict[Node, Node | None]] = {}

    def origin(self, bits: int, remark: str = "", span: Span | None = None) -> Node:
        """A node where those bits start."""
        node = Node(remark=remark, span=span)
        self._origins.append((node, bits))
        return node

    def propagate(self) -> None:
        for node, bits in self._origins:
            node.bits = bits
        queue = [node for node, _ in self._origins]
        for node in queue:
            node.is_pending = False
            for user in node.users:
                bits = user.bits | node.bits if user.bits else node.bits
                if bits != user.bits:
                    user.bits = bits
                    if not user.is_pending:
                        user.is_pending = True
                        queue.append(user)

    def cause(self, node: Node, bit: int) -> Node | None:
        """The next node with a remark on a shortest path from `node` back to where `bit` starts."""
        if bit not in self._causes:
            causes: dict[Node, Node | None] = {origin: None for origin, bits in self._origins if bits & bit}
            pending = deque(causes)
            while pending:
                source = pending.popleft()
                for user in source.users:
                    if user not in causes:
                        causes[user] = source if source.remark else causes[source]
                        pending.append(user)
            self._causes[bit] = causes
        return self._causes[bit][node]


@dataclass(frozen=True, slots=True)
class Requirement:
    """`node` must be uniform in `scope` for the sake of the call `at`."""

    graph: Graph
    node: Node
    scope: int
    severity: Severity
    at: Inst
    argument: int | None = None
    """Which argument of the call it is about; None for the control flow."""
    inner: tuple[Requirement, int] | None = None
    """If the callee is the user's: its own requirement, and the bit of the input through which that comes here."""


@dataclass(slots=True)
class Summary:
    function: Function
    graph: Graph
    result: Node
    outputs: dict[int, Node]
    """For each parameter that points to a local variable: what the variable holds on return."""
    needs: dict[tuple[int, int], Requirement] = field(default_factory=dict)
    """For the bit of an input, and a scope: the most severe requirement that it be uniform."""
    failures: list[Requirement] = field(default_factory=list)
