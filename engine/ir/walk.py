"""Ways to look through the IR and to change it. For what a whole function holds, ask `analysis/uses.py`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Final

from ..recursion import SHALLOW, deeper, recursive
from . import ops
from .builder import Builder
from .module import Module
from .terms import Terms
from .values import Block, Inst, Loop, Node, Switch, Term, Value

_IN_CONDITIONS: Final = frozenset({ops.LOAD, ops.MARK, ops.AND_THEN, ops.OR_ELSE, ops.RIGHT_OPERAND})


def instructions(block: Block, found: list[Inst] | None = None) -> list[Inst]:
    """Every instruction in `block` and the blocks within it, in the order of the source."""
    found = [] if found is None else found
    pending = block[::-1]
    while pending:
        inst = pending.pop()
        found.append(inst)
        if inst.blocks:
            for inner in reversed(inst.blocks):
                for nested in reversed(inner):
                    pending.append(nested)
    return found


def values_in(roots: Iterable[Value]) -> list[Value]:
    """Those instructions or values and every value that they use through terms: each once, after its arguments."""
    found: dict[Value, None] = {}
    for root in roots:
        if isinstance(root, Node):
            _add_values(root.args, found)
        found[root] = None
    return list(found)


def _add_values(args: tuple[Value, ...], found: dict[Value, None]) -> None:
    for arg in args:
        if arg not in found:
            if isinstance(arg, Term):
                _add_values(arg.args, found) if arg.depth < SHALLOW else deeper(_add_values, arg.args, found)
            found[arg] = None


def root_of(place: Value) -> Value:
    """The variable or parameter that a pointer leads into."""
    while isinstance(place, Term):
        place = place.args[0]
    return place


def access_path(place: Value) -> tuple[Value, list[Value]]:
    """Where a chain of `ACCESS` terms starts, and its indices from there."""
    indices = []
    while isinstance(place, Term) and place.op is ops.ACCESS:
        place, index = place.args
        indices.append(index)
    indices.reverse()
    return place, indices


def element_index(resource: Value) -> Value | None:
    """Which element of a binding array it is, if it is one."""
    return resource.args[1] if isinstance(resource, Term) and resource.op is ops.ELEMENT else None


@recursive
def jumps(block: Block, op: ops.Op) -> bool:
    """Whether a `BREAK`, `BREAK_IF` or `CONTINUE`, as `op` says, leaves `block` for a statement around it."""
    return any(
        inst.op is op
        or (
            not isinstance(inst, Loop)
            and not (op is ops.BREAK and isinstance(inst, Switch))
            and any(jumps(inner, op) for inner in inst.blocks)
        )
        for inst in block
    )


def before_continue(body: Block) -> int:
    """How many instructions of a loop's body are sure to have run when its continuing block does."""
    for index, inst in enumerate(body):
        if (inst.blocks or inst.op is ops.CONTINUE) and jumps([inst], ops.CONTINUE):
            return index
    return len(body)


def leading_test(loop: Loop) -> int | None:
    """Where the `if` that only breaks stands in the body, if nothing but its condition comes before it."""
    for position, inst in enumerate(loop.body):
        if inst.op is ops.IF and [step.op for block in inst.blocks for step in block] == [ops.BREAK]:
            return position
        if any(step.op not in _IN_CONDITIONS for step in instructions([inst])):
            return None
    return None


def while_test(loop: Loop) -> int | None:
    """The `leading_test`, if it is `if condition {} else { break; }` and only loads come before it."""
    position = leading_test(loop)
    if position is None or loop.body[position].blocks[0]:
        return None
    return position if all(inst.op is ops.LOAD for inst in loop.body[:position]) else None


@recursive
def falls_through(block: Block, loops_end: bool = False) -> bool:
    """Whether control may reach the end of `block`, by its structure alone.

    With `loops_end`, even a loop without a `break` may be left, as it may once it has been bounded.
    """
    if not block:
        return True
    last = block[-1]
    if isinstance(last, Loop):
        return loops_end or jumps(last.body, ops.BREAK) or any(inst.op is ops.BREAK_IF for inst in last.continuing)
    if isinstance(last, Switch) and any(jumps(inner, ops.BREAK) for inner in last.blocks):
        return True
    if last.blocks:
        return any(falls_through(inner, loops_end) for inner in last.blocks)
    return last.op not in ops.TERMINATORS


class Substitution:
    """Rebuilds terms from the leaves up, each once.

    `replaced` gives the new value for an old one, and may be added to along the way. `change` sees each term, with its
    arguments already replaced, and gives its replacement or None. It must make terms only, and what it gives is final.
    """

    __slots__ = ("change", "replaced", "terms")

    def __init__(
        self,
        terms: Terms,
        replaced: Mapping[Value, Value] | None = None,
        change: Callable[[Term], Value | None] | None = None,
    ) -> None:
        self.terms = terms
        self.replaced = dict(replaced or {})
        self.change = change

    def __call__(self, value: Value) -> Value:
        return self.replaced.get(value) or (self._rebuilt(value) if isinstance(value, Term) else value)

    def _rebuilt(self, value: Term) -> Value:
        args = self.all(value.args) if value.depth < SHALLOW else deeper(self.all, value.args)
        term = value if args is value.args else self.terms.term(value.op, value.type, args, value)
        new = (self.change and self.change(term)) or term
        if new is not value and isinstance(new, Term):
            new.name = new.name or value.name
            # One that may be a part of the old term has positions of its own.
            if new is not term and (new.depth >= term.depth or not new.origins):
                new.origins.append(term)
        self.replaced[value] = new
        return new

    def all(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        """The same tuple, if nothing in it changes."""
        new: list[Value] | None = None
        for at, value in enumerate(values):
            one = self.replaced.get(value) or (self._rebuilt(value) if isinstance(value, Term) else value)
            if one is not value:
                new = new or list(values)
                new[at] = one
        return values if new is None else tuple(new)

    @recursive
    def apply(self, block: Block, expand: Callable[[Builder, Inst], Value | None] | None = None) -> None:
        """Replaces the arguments of every instruction in `block`, in place and in order.

        `expand` then sees each instruction, before the blocks within it. It may build what should come first and give
        None to keep the instruction, or give the value that stands for it (any value, if it had no result).
        """
        builder = Builder(self.terms) if expand else None
        for inst in block:
            if inst.args:
                inst.args = self.all(inst.args)
            if expand and builder:
                builder.span = inst.span
                new = expand(builder, inst)
                if new is not None:
                    self.replaced[inst] = new
                    if inst.name and not new.name and isinstance(new, (Term, Inst)):
                        new.name = inst.name
                    continue
                builder.block.append(inst)
            for inner in inst.blocks:
                if inner:
                    self.apply(inner, expand)
        if builder:
            block[:] = builder.block


def rewrite(
    module: Module,
    replaced: Mapping[Value, Value] | None = None,
    change: Callable[[Term], Value | None] | None = None,
    expand: Callable[[Builder, Inst], Value | None] | None = None,
) -> None:
    """Applies one `Substitution` to the body of every function."""
    substitution = Substitution(module.terms, replaced, change)
    for function in list(module.functions):
        substitution.apply(function.body, expand)
