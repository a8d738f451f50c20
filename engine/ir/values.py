"""The two parts of the IR: pure terms, and the skeleton of instructions that they hang from.

A `Term` has no place of its own. It may be worked out wherever the instructions and parameters that it is made of are
in scope, and gives the same value each time. An `Inst` runs once where it stands, and its result is in scope for the
rest of its block, nested blocks included. Values are equal only when they are the same object.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from mypy_extensions import mypyc_attr

from ..diagnostics import Span
from . import ops
from .ops import Op
from .types import BOOL, IO, VOID, Access, Space, Type, pointer

if TYPE_CHECKING:
    from .module import Function

Data: TypeAlias = Any
"""The contents of a constant: a bool, int or float for a scalar, and a tuple of the parts for anything else.

An i32 is signed, and a float is already rounded to its type. An array or struct, at any depth, may be None for all
zeros, so that a huge zero value costs nothing.
"""


@mypyc_attr(serializable=True)  # for `copy`
class Value:
    """`name` is the source's, as a hint: it need be neither unique nor legal in a target."""

    __slots__ = ("depth", "name", "type")

    def __init__(self, type: Type, name: str | None = None) -> None:
        self.type = type
        self.name = name
        self.depth = 0
        """How deeply terms nest in it."""

    def __repr__(self) -> str:
        return f"%{self.name or hex(id(self))}"


class Const(Value):
    """Made by `Terms.const`."""

    __slots__ = ("data",)

    def __init__(self, type: Type, data: Data) -> None:
        self.type = type
        self.name = None
        self.depth = 0
        self.data = data

    def __repr__(self) -> str:
        return f"{self.type}({self.data})"


class Node(Value):
    """An operation on arguments: a term or an instruction."""

    __slots__ = ("args", "op")
    op: Op
    args: tuple[Value, ...]

    def argument_types(self) -> tuple[Type, ...]:
        return tuple(arg.type for arg in self.args)


class Term(Node):
    """Made by `Terms.term`, and never changed but for its name and origins. Only its uses have positions."""

    __slots__ = ("origins", "sibling")

    def __init__(self, op: Op, type: Type, args: tuple[Value, ...], sibling: Term | None) -> None:
        self.sibling = sibling
        """For `Terms` alone: the last term before it with the same arguments."""
        self.op = op
        self.type = type
        self.args = args
        self.name = None
        self.origins: list[Span | Term] = []
        """Each place where it is written, and each term that it was made for: see `positions.py`."""
        depth = 0
        for arg in args:
            if arg.depth > depth:
                depth = arg.depth
        self.depth = depth + 1

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})"


class Param(Value):
    """A parameter of a function, rule or native operation."""

    __slots__ = ("io", "span")

    def __init__(self, type: Type, name: str, span: Span | None = None, io: IO | None = None) -> None:
        super().__init__(type, name)
        self.span = span
        self.io = io


class Override(Value):
    """A pipeline-overridable constant. It is never changed, so copies of a module share it.

    One that is not `settable` only names an override-expression, such as the count of an array.
    """

    __slots__ = ("default", "id", "settable", "span")

    def __init__(
        self,
        type: Type,
        name: str,
        span: Span | None = None,
        default: Value | None = None,
        id: int | None = None,
        settable: bool = True,
    ) -> None:
        super().__init__(type, name)
        self.span = span
        self.default = default
        self.id = id
        self.settable = settable


class Global(Value):
    """A module-scope variable. As a value it is a pointer, but a texture or sampler is the handle itself."""

    __slots__ = ("binding", "elements", "initializer", "io", "qualifiers", "space", "span", "starts_undefined")

    def __init__(
        self,
        name: str,
        space: Space,
        store: Type,
        access: Access = "read_write",
        span: Span | None = None,
        binding: tuple[int, int] | None = None,
        initializer: Value | None = None,
        io: IO | None = None,
    ) -> None:
        super().__init__(store if space == "handle" else pointer(space, store, access), name)
        self.span = span
        self.space: Space = space
        self.binding = binding
        """Group and binding, as in the source."""
        self.initializer = initializer
        """A private variable without one starts as zero."""
        self.starts_undefined = False
        """Whether it starts with anything at all instead: see `Module.is_partial`."""
        self.io = io
        self.qualifiers: tuple[str, ...] = ()
        """`coherent` and `volatile`, for a resource that other workgroups may write while it is read."""
        self.elements: int | None = None
        """For a binding array: how many, or 0 if the host decides. The variable has the type of one of them."""

    @property
    def store(self) -> Type:
        return self.type.store

    def holding(self, store: Type) -> Global:
        """The same buffer, declared with another type."""
        other = copy(self)
        other.type = pointer(self.space, store, self.type.access or "read")
        return other


class Inst(Node):
    """A step of the skeleton. Transforms may change it in place."""

    __slots__ = ("blocks", "severity", "span")

    def __init__(
        self, op: Op, type: Type = VOID, args: tuple[Value, ...] = (), span: Span | None = None, name: str | None = None
    ) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.name = name
        self.span = span
        self.depth = 0
        self.blocks: tuple[Block, ...] = ()
        self.severity: str | None = None
        """For a call that needs uniformity: the severity that a `diagnostic` filter gives a failure here, if any."""


Block: TypeAlias = list[Inst]
"""Nothing follows one of `ops.TERMINATORS` in a block. Change a block in place: `block[:] = ...`."""


class Call(Inst):
    __slots__ = ("callee",)

    def __init__(self, callee: Function, args: tuple[Value, ...], span: Span | None = None) -> None:
        super().__init__(ops.CALL, callee.result, args, span)
        self.callee = callee


class Branch(Inst):
    """Chooses by its one argument, a bool."""

    __slots__ = ()

    @property
    def arms(self) -> tuple[Block, ...]:
        """What runs if that is true, and what runs if it is false. Only for reading."""
        return self.blocks


class If(Branch):
    __slots__ = ()

    def __init__(self, condition: Value, then: Block, otherwise: Block, span: Span | None = None) -> None:
        super().__init__(ops.IF, VOID, (condition,), span)
        self.blocks = (then, otherwise)

    @property
    def then(self) -> Block:
        return self.blocks[0]

    @property
    def otherwise(self) -> Block:
        return self.blocks[1]


class ShortCircuit(Branch):
    """`&&` or `||`. Its block runs unless the left operand decides the result, and ends in a `RIGHT_OPERAND`."""

    __slots__ = ()

    def __init__(self, op: Op, left: Value, steps: Block, right: Value, span: Span | None = None) -> None:
        super().__init__(op, BOOL, (left,), span)
        self.blocks = ([*steps, Inst(ops.RIGHT_OPERAND, VOID, (right,), span)],)

    @property
    def block(self) -> Block:
        return self.blocks[0]

    @property
    def right(self) -> Value:
        return self.block[-1].args[0]

    @property
    def is_and(self) -> bool:
        return self.op is ops.AND_THEN

    @property
    def arms(self) -> tuple[Block, ...]:
        return (self.block, []) if self.is_and else ([], self.block)


@dataclass(frozen=True, slots=True)
class Selectors:
    """The values that lead to one block of a switch. Exactly one block of each switch is the default."""

    values: tuple[int, ...]
    default: bool = False


class Switch(Inst):
    """`cases[k]` leads to `blocks[k]`. Control never falls from one block into the next."""

    __slots__ = ("cases",)

    def __init__(self, selector: Value, cases: list[tuple[Selectors, Block]], span: Span | None = None) -> None:
        super().__init__(ops.SWITCH, VOID, (selector,), span)
        self.cases = tuple(selectors for selectors, _ in cases)
        self.blocks = tuple(block for _, block in cases)


class Loop(Inst):
    """WGSL's `loop`. A `for` or `while` is one whose body starts with `if condition {} else { break; }`.

    `continuing` sees the results of those instructions of `body` itself that come before any `continue`.
    `form` is the keyword in the source, as a hint. `ends` is set once the loop is known to end. `is_rare`
    marks one that runs too seldom to be worth unrolling.
    """

    __slots__ = ("ends", "form", "is_rare")

    def __init__(self, body: Block, continuing: Block, span: Span | None = None, form: str = "loop") -> None:
        super().__init__(ops.LOOP, VOID, (), span)
        self.blocks = (body, continuing)
        self.form = form
        self.ends = False
        self.is_rare = False

    @property
    def body(self) -> Block:
        return self.blocks[0]

    @property
    def continuing(self) -> Block:
        return self.blocks[1]
