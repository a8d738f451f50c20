"""The syntax tree. Every node covers the characters from `start` up to `end`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from mypy_extensions import mypyc_attr

Undecided: TypeAlias = Any
"""What stands for a part in WESL, until its conditions are decided."""


@mypyc_attr(allow_interpreted_subclasses=True)
@dataclass(slots=True, eq=False, repr=False)
class Node:
    """The commonest write out their constructors, since one that `dataclass` makes is never compiled."""

    start: int
    end: int


class Expression(Node):
    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Name(Expression):
    """An identifier with its template arguments. Types and enumerants are names too."""

    text: str
    template: Sequence[Expression] | None

    def __init__(self, start: int, end: int, text: str, template: Sequence[Expression] | None = None) -> None:
        self.start, self.end, self.text, self.template = start, end, text, template


@dataclass(slots=True, eq=False, repr=False)
class Literal(Expression):
    """A number, `true` or `false`, as it was spelled."""

    text: str

    def __init__(self, start: int, end: int, text: str) -> None:
        self.start, self.end, self.text = start, end, text


@dataclass(slots=True, eq=False, repr=False)
class Parenthesised(Expression):
    inner: Expression

    def __init__(self, start: int, end: int, inner: Expression) -> None:
        self.start, self.end, self.inner = start, end, inner


def bare(expression: Expression) -> Expression:
    """The expression without parentheses around it."""
    while isinstance(expression, Parenthesised):
        expression = expression.inner
    return expression


@dataclass(slots=True, eq=False, repr=False)
class Unary(Expression):
    operator: str
    operand: Expression

    def __init__(self, start: int, end: int, operator: str, operand: Expression) -> None:
        self.start, self.end, self.operator, self.operand = start, end, operator, operand


@dataclass(slots=True, eq=False, repr=False)
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression

    def __init__(self, start: int, end: int, operator: str, left: Expression, right: Expression) -> None:
        self.start, self.end, self.operator, self.left, self.right = start, end, operator, left, right


@dataclass(slots=True, eq=False, repr=False)
class Call(Expression):
    callee: Name
    arguments: Sequence[Expression]

    def __init__(self, start: int, end: int, callee: Name, arguments: Sequence[Expression]) -> None:
        self.start, self.end, self.callee, self.arguments = start, end, callee, arguments


@dataclass(slots=True, eq=False, repr=False)
class Index(Expression):
    base: Expression
    index: Expression

    def __init__(self, start: int, end: int, base: Expression, index: Expression) -> None:
        self.start, self.end, self.base, self.index = start, end, base, index


@dataclass(slots=True, eq=False, repr=False)
class Member(Expression):
    """A member of a structure, or a swizzle."""

    base: Expression
    name: str

    def __init__(self, start: int, end: int, base: Expression, name: str) -> None:
        self.start, self.end, self.base, self.name = start, end, base, name

    @property
    def name_span(self) -> Node:
        return Node(self.end - len(self.name), self.end)


@dataclass(slots=True, eq=False, repr=False)
class Attribute(Node):
    name: str
    arguments: Sequence[Expression] | None

    def __init__(self, start: int, end: int, name: str, arguments: Sequence[Expression] | None) -> None:
        self.start, self.end, self.name, self.arguments = start, end, name, arguments


class Statement(Node):
    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Block(Statement):
    attributes: Sequence[Attribute]
    statements: Sequence[Statement]

    def __init__(self, start: int, end: int, attributes: Sequence[Attribute], statements: Sequence[Statement]) -> None:
        self.start, self.end, self.attributes, self.statements = start, end, attributes, statements


class OpenBlock(Block):
    """WESL's `@if(...) { ... }`, whose declarations can be used after it."""

    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Declaration(Statement):
    """A `var`, `let`, `const` or `override`, at any scope. Only `var` has a template."""

    attributes: Sequence[Attribute]
    keyword: str
    template: Sequence[Expression] | None
    name: Name
    type: Name | None
    initialiser: Expression | None

    def __init__(
        self,
        start: int,
        end: int,
        attributes: Sequence[Attribute],
        keyword: str,
        template: Sequence[Expression] | None,
        name: Name,
        type: Name | None,
        initialiser: Expression | None,
    ) -> None:
        self.start, self.end, self.attributes, self.keyword = start, end, attributes, keyword
        self.template, self.name, self.type, self.initialiser = template, name, type, initialiser


@dataclass(slots=True, eq=False, repr=False)
class Assignment(Statement):
    """`target = value`. `operator` is the "+" of `+=`, and a phony assignment has no target."""

    target: Expression | None
    operator: str | None
    value: Expression

    def __init__(
        self, start: int, end: int, target: Expression | None, operator: str | None, value: Expression
    ) -> None:
        self.start, self.end, self.target, self.operator, self.value = start, end, target, operator, value


@dataclass(slots=True, eq=False, repr=False)
class Step(Statement):
    """An increment ("+") or a decrement ("-")."""

    target: Expression
    operator: str


@dataclass(slots=True, eq=False, repr=False)
class CallStatement(Statement):
    call: Call


@dataclass(slots=True, eq=False, repr=False)
class Return(Statement):
    value: Expression | None


@dataclass(slots=True, eq=False, repr=False)
class Jump(Statement):
    """`break`, `continue` or `discard`."""

    keyword: str


@dataclass(slots=True, eq=False, repr=False)
class ConstAssert(Statement):
    condition: Expression


@dataclass(slots=True, eq=False, repr=False)
class If(Statement):
    """A whole `if` ... `else if` ... `else` chain, with a condition and a body for each arm."""

    attributes: Sequence[Attribute]
    arms: list[tuple[Expression, Block]]
    otherwise: Block | None


@dataclass(slots=True, eq=False, repr=False)
class Default(Node):
    """The `default` selector."""


@dataclass(slots=True, eq=False, repr=False)
class Case(Node):
    selectors: Sequence[Expression | Default]
    body: Block


@dataclass(slots=True, eq=False, repr=False)
class Switch(Statement):
    attributes: Sequence[Attribute]
    selector: Expression
    body_attributes: Sequence[Attribute]
    cases: Sequence[Case]


@dataclass(slots=True, eq=False, repr=False)
class Continuing(Node):
    body: Block
    break_if: Expression | Undecided | None


@dataclass(slots=True, eq=False, repr=False)
class Loop(Statement):
    attributes: Sequence[Attribute]
    body: Block
    continuing: Continuing | Undecided | None


@dataclass(slots=True, eq=False, repr=False)
class For(Statement):
    """A `for` loop, or a `while` loop, which has a condition only."""

    attributes: Sequence[Attribute]
    keyword: str
    initialiser: Statement | Undecided | None
    condition: Expression | None
    update: Statement | Undecided | None
    body: Block


@dataclass(slots=True, eq=False, repr=False)
class Field(Node):
    """A parameter or a member of a structure."""

    attributes: Sequence[Attribute]
    name: Name
    type: Name

    def __init__(self, start: int, end: int, attributes: Sequence[Attribute], name: Name, type: Name) -> None:
        self.start, self.end, self.attributes, self.name, self.type = start, end, attributes, name, type


@dataclass(slots=True, eq=False, repr=False)
class Struct(Node):
    name: Name
    members: Sequence[Field]


@dataclass(slots=True, eq=False, repr=False)
class Alias(Node):
    name: Name
    type: Name


@dataclass(slots=True, eq=False, repr=False)
class Function(Node):
    attributes: Sequence[Attribute]
    name: Name
    parameters: Sequence[Field]
    result_attributes: Sequence[Attribute]
    result: Name | None
    body: Block


@dataclass(slots=True, eq=False, repr=False)
class Directive(Node):
    """`enable`, `requires` or `diagnostic`."""

    keyword: str
    arguments: Sequence[Expression]


GlobalDeclaration = Declaration | Struct | Alias | Function


@dataclass(slots=True, eq=False, repr=False)
class TranslationUnit:
    directives: Sequence[Directive]
    declarations: Sequence[GlobalDeclaration | ConstAssert]
