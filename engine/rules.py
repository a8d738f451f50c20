"""Rules and native operations as data: what the rule language makes, and what the e-graph and the prover take.

Patterns are IR terms over `Param`s, and may hold operations with effects. A generic declaration stands for one
instance at each choice of its type parameters. Instances are type-checked on demand, since a shader needs few of them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from .diagnostics import Source, Span
from .ir import Node, Op, Param, Term, Type, Value, ops
from .ir.builder import is_pure
from .ir.module import SwitchValue
from .ir.types import Struct, nested_types
from .ir.walk import values_in

T = TypeVar("T")

Settings: TypeAlias = Mapping[str, SwitchValue]
"""What the `if` of a rule may test: `target`, versions such as `shader_model`, and declared switches."""
WIDE_NUMBERS = "64-bit numbers"
"""Beside the switches: false if a module has none, so that their rules need not be read."""

Kind: TypeAlias = Literal["rule", "polyfill", "bound", "fact"]
INFERRING = ("bound", "fact")
"""The kinds whose instances are an `Inference`."""

Tier: TypeAlias = Literal["user", "option", "target", "optimise"]
"""Who asks for a rule. A node that one tier bans is hidden from the later ones."""


class Signature(NamedTuple):
    """An operation at exact types."""

    op: Op
    type: Type
    arguments: tuple[Type, ...]

    @staticmethod
    def of(node: Node) -> Signature:
        return Signature(node.op, node.type, node.argument_types())


@dataclass(frozen=True, eq=False)
class Definition:
    """What a native operation does at one choice of types."""

    params: tuple[Param, ...]
    results: tuple[Value, ...]
    """What it may give: one value, or several where the target's documentation allows any of them."""
    precondition: Value | None = None
    """A bool, or a vector of them that is taken lane by lane."""
    outside: Literal["undefined", "arbitrary"] = "undefined"
    """Outside the precondition: whether anything at all may happen, or only the result (that lane of it) is unknown."""


class Native(Op):  # Not an `ABC`, for which `isinstance` is slow.
    """An operation of a target, such as `hlsl.mul`. With several results, its type is a predeclared struct of them.

    `target` is None for one that every target may hold. `spelling` is a template for the target's printer.
    """

    __slots__ = ("spelling", "target")
    target: str | None
    spelling: str
    """`{0}` and `{1}` stand for arguments, `{type}` for the result type, `{r0}` and `{r1}` for several results."""

    @abstractmethod
    def definition(self, type: Type, arguments: tuple[Type, ...]) -> Definition:
        """The overload with those types."""

    @abstractmethod
    def signatures(self) -> Sequence[Signature]:
        """Every overload."""


@dataclass(frozen=True, eq=False)
class Instance:
    """A rule at one choice of types: `left` may become `right` wherever `condition` holds in every lane."""

    rule: Rule
    label: str
    """The choice, such as `T = vec2<f32>`; empty if the rule is not generic."""
    params: tuple[Param, ...]
    left: Term
    right: Value
    condition: Value | None = None
    constants: frozenset[Param] = frozenset()
    """The parameters that match only constants."""
    waiver: Value | None = None
    """For an approximate rule: its condition or else that an input is NaN, for which such a rule promises nothing."""

    @cached_property
    def matched(self) -> tuple[Param, ...]:
        """The parameters that are on the left side."""
        parts = set(values_in([self.left]))
        return tuple(param for param in self.params if param in parts)

    @cached_property
    def earlier_calls(self) -> tuple[Term, ...]:
        """The calls with effects below the root of the left side. On the right, each stands for its result."""
        parts = values_in([self.left])[:-1]
        return tuple(part for part in parts if isinstance(part, Term) and not is_pure(part.op, part.args))

    @cached_property
    def asked(self) -> tuple[Value, ...]:
        """What must be shown for it to fire: each of the conditions that `&&` joins."""
        parts, pending = [], [self.waiver or self.condition]
        while pending:
            if isinstance(part := pending.pop(), Term) and part.op is ops.AND:
                pending += reversed(part.args)
            elif part:
                parts.append(part)
        return tuple(parts)


Formula: TypeAlias = "int | Param | tuple[str, *tuple[Formula, ...]]"
"""Arithmetic on unbounded integers: a number, or an operator and its operands.

The operators are `low`, `high` and `bits` of a parameter; `+ - * / % & | ^ << >> min max`, where `/` and `%` round
toward zero and `>>` down; `log2`, rounded down; `< <= > >= == !=`; and `&&`. A formula that divides by zero or takes
the logarithm of a number below 1 says nothing. An operator such as `up mul f32 f32` is a limit of a primitive from one
kind to another: see `semantics/float_limits.py`.
"""


class Limit(NamedTuple):
    """One field of the `Range` of `subject`: `low`, `high` or `bits`."""

    subject: Value
    field: str
    formula: Formula


@dataclass(frozen=True, eq=False)
class Inference:
    """A `bound` or a `fact` at one choice of types. It adds to what is known, and rewrites nothing.

    Wherever `left` occurs, every premise is true in every lane and `condition` holds, the limits hold and the
    conclusions are true. A fact's `left` is its one premise, or if it has several, its one conclusion: those are
    tried only when that is asked. A bound on any value of a type has `keep(x)` there.
    """

    rule: Rule
    label: str
    params: tuple[Param, ...]
    left: Term
    limits: tuple[Limit, ...]
    condition: Formula | None = None
    premises: tuple[Term, ...] = ()
    conclusions: tuple[Value, ...] = ()


@dataclass(eq=False)
class Rule(ABC):
    """A `rule` offers an equal form, and a `polyfill` also bans its left side. A `bound` gives the range of a result,
    and a `fact` says what follows from conditions that are in force."""

    name: str
    kind: Kind
    tier: Tier
    source: Source
    span: Span
    root: str
    """The name of the operation at the root of its left side."""
    doc: str = ""
    assumption: str | None = None
    """The reason after `assume`."""
    tolerance: float | None = None
    """For an approximate rule: the error allowed, relative to the result or to 1, whichever is larger."""
    is_fast_math: bool = False
    """Whether it need only hold over the real numbers."""

    @property
    @abstractmethod
    def targets(self) -> tuple[str, ...]:
        """Empty for every target."""

    @abstractmethod
    def needs(self, switch: str) -> bool:
        """Whether it is in force only while that switch is on."""

    @abstractmethod
    def instances(self) -> Sequence[Instance | Inference]:
        """All of them. Each is one object for the life of the rule."""

    @abstractmethod
    def instances_at(self, signature: Signature) -> Sequence[Instance | Inference]:
        """Those whose left side has this root."""


@dataclass(eq=False)
class RuleSet:
    """The rules in force for one target and one choice of settings. Reuse it, since look-ups are cached by it."""

    target: str
    rules: Sequence[Rule]
    estimates: Callable[[], Sequence[Rule]] = field(default=tuple, kw_only=True)
    """Gives the further bounds that serve only the conditions of a user's rules."""
    over_reals: bool = field(default=False, kw_only=True)
    """Whether look-ups give the `@fast_math` rules, in place of the other rules and polyfills."""
    _rewrites: dict[str, list[Rule]] = field(init=False, default_factory=dict)
    _inferences: dict[str, list[Rule]] = field(init=False, default_factory=dict)
    _kept: dict[object, Any] = field(init=False, default_factory=dict)
    rewritten: set[str] = field(init=False, default_factory=set)
    """The names of the operations at which a rule or a polyfill is rooted."""
    bounded: set[str] = field(init=False, default_factory=set)
    """The same for bounds."""
    approximated: set[str] = field(init=False, default_factory=set)
    """The same for approximate rules."""

    def __post_init__(self) -> None:
        for rule in self.rules:
            if rule.kind in INFERRING:
                self._inferences.setdefault(rule.root, []).append(rule)
            elif rule.is_fast_math == self.over_reals:
                self._rewrites.setdefault(rule.root, []).append(rule)
        self.rewritten = set(self._rewrites)
        self.bounded = {rule.root for rule in self.rules if rule.kind == "bound"}
        self.approximated = {rule.root for rule in self.rules if rule.tolerance is not None}

    def kept(self, kind: Callable[[RuleSet], T]) -> T:
        """The one object of that class for this rule set, for work that is worth keeping from module to module."""
        found: T = self._kept.get(kind) or self._kept.setdefault(kind, kind(self))
        return found

    def with_estimates(self) -> RuleSet:
        return RuleSet(self.target, [*self.rules, *self.estimates()])

    def rewrites_at(self, signature: Signature) -> list[Instance]:
        return [one for one in _instances_at(self._rewrites, signature) if isinstance(one, Instance)]

    def inferences_at(self, signature: Signature) -> list[Inference]:
        return [one for one in _instances_at(self._inferences, signature) if isinstance(one, Inference)]


def _instances_at(by_root: Mapping[str, list[Rule]], signature: Signature) -> list[Instance | Inference]:
    parts = nested_types(signature.type, *signature.arguments)
    if any(isinstance(part, Struct) and not part.predeclared for part in parts):  # No rule can name a shader's own.
        return []
    return [instance for rule in by_root.get(signature.op.name, ()) for instance in rule.instances_at(signature)]
