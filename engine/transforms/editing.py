"""Steps that several transforms take on the IR."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy

from ..analysis.uses import blocks_of, globals_by_function
from ..ir import Block, Builder, Const, Function, Global, Inst, Module, Node, Override, Param, Term, Type, Value, ops
from ..ir.types import IO, U32, VOID, Struct, child_count
from ..ir.walk import falls_through
from ..recursion import SHALLOW, deeper, recursive

Lowering = Callable[[Builder, Node], "Value | None"]


class TermBuilder(Builder):
    """For the `change` of a `Substitution`, which has no block: it never cuts a deep term with a `let`."""

    __slots__ = ()

    def op(self, op: ops.Op, type: Type, *args: Value) -> Value:
        return self.terms.term(op, type, args, self.origin or self.span)


def count_of(builder: Builder, composite: Value) -> Value:
    """How many elements, columns or components a value has, or the memory that a pointer leads to. A u32."""
    count = composite.type.store.count
    if count is None:
        return builder.op(ops.ARRAY_LENGTH, U32, composite)
    return builder.convert(count, U32) if isinstance(count, Override) else builder.terms.u32(count)


def part(builder: Builder, composite: Value, index: Value | int) -> Value:
    """One member, element or column, taken straight from a constructor or a zero value where it can be."""
    if isinstance(index, int):
        if isinstance(composite, Term) and composite.op is ops.CONSTRUCT and not composite.type.lanes:
            return composite.args[index]
    elif isinstance(composite, Const) and composite.data is None:
        return builder.terms.zero(composite.type.child())
    return builder.index(composite, index)


@recursive
def for_each_part(builder: Builder, type: Type, visit: Callable[[Value | int], object]) -> None:
    """Calls `visit` with the index of each part, or once inside a loop over them if there are many."""
    count = child_count(type)
    assert count is not None
    if isinstance(type, Struct) or type.scalar or (count <= 4 and type.child().scalar):
        for number in range(count):
            visit(number)
    else:
        with builder.counting(builder.terms.u32(0), count) as index:
            visit(index)


def find_builtin(builder: Builder, entry: Function, name: str) -> Value | None:
    """A built-in input of an entry point, if it takes that one."""
    for param in entry.params:
        if param.io and param.io.builtin == name:
            return param
        if isinstance(param.type, Struct):
            for index, member in enumerate(param.type.members):
                if member.io and member.io.builtin == name:
                    return builder.index(param, index)
    return None


def builtin_input(builder: Builder, entry: Function, name: str, type: Type) -> Value:
    """A built-in input of an entry point, which gains a parameter if it does not take that value yet."""
    if found := find_builtin(builder, entry, name):
        return found
    entry.params.append(Param(type, name, entry.span, IO(builtin=name)))
    return entry.params[-1]


def keep_builtin_in(module: Module, variable: Global, name: str) -> None:
    """`set_on_entry`, to a built-in input."""
    set_on_entry(module, variable, lambda builder, entry: builtin_input(builder, entry, name, variable.store))


def set_on_entry(module: Module, variable: Global, value: Callable[[Builder, Function], Value]) -> None:
    """Declares a private variable that functions read, and has their entry points put what `value` builds there."""
    used = globals_by_function(module)
    if any(variable in variables for variables in used.values()):
        module.globals.append(variable)
    for entry in module.entry_points:
        if variable in used[entry]:
            builder = Builder(module.terms, span=entry.span)
            builder.store(variable, value(builder, entry))
            entry.body[:0] = builder.block


def at_each_exit(module: Module, function: Function, build: Callable[[Builder, Inst], object]) -> None:
    """Lets `build` add instructions before each `return`, which it is given, and at the end of the body."""
    for block in blocks_of(function)[::-1]:
        if block and block[-1].op is ops.RETURN:
            leave = block.pop()
            build(Builder(module.terms, block, leave.span), leave)
            block.append(leave)
    if falls_through(function.body):
        build(Builder(module.terms, function.body, function.span), Inst(ops.RETURN))


def lower(module: Module, lowering: Lowering, functions: Iterable[Function] | None = None) -> None:
    """Offers every term and instruction, with its arguments already replaced, to `lowering`.

    That gives the value to stand for it, or None to keep it. Unlike a `Substitution`, it may build instructions for a
    term: they go before the first use in each scope.
    """
    for function in list(module.functions if functions is None else functions):
        _Lowerer(Builder(module.terms), lowering).block(function.body)


class _Lowerer:
    def __init__(self, builder: Builder, lowering: Lowering) -> None:
        self.builder = builder
        self.lowering = lowering
        self.results: dict[Value, Value] = {}
        self.in_scope: dict[Value, Value] = {}

    def value(self, old: Value) -> Value:
        if not isinstance(old, Term):
            return self.results.get(old, old)
        new = self.in_scope.get(old)
        if new is None:
            args = self.all(old.args) if old.depth < SHALLOW else deeper(self.all, old.args)
            term = old if args is old.args else self.builder.terms.term(old.op, old.type, args, old)
            new = self.in_scope[old] = self.offer(term, old.name) or term
            term.name = term.name or old.name
        return new

    def all(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        """The same tuple, if nothing in it changes."""
        if all(self.value(value) is value for value in values):
            return values
        return tuple(self.value(value) for value in values)

    def offer(self, node: Node, name: str | None) -> Value | None:
        self.builder.origin = node if isinstance(node, Term) else None
        new = self.lowering(self.builder, node)
        if name and isinstance(new, Node) and not new.name:
            new.name = name
        return new

    @recursive
    def block(self, block: Block) -> None:
        old, outer, known = block[:], self.builder.block, len(self.in_scope)
        block.clear()
        self.builder.block = block
        for inst in old:
            self.builder.span = inst.span
            inst.args = self.all(inst.args)
            new = self.offer(inst, inst.name)
            if new is not None:
                self.results[inst] = new
                continue
            block.append(inst)
            for inner in inst.blocks:
                if inner:
                    self.block(inner)
        self.builder.block = outer
        while len(self.in_scope) > known:
            self.in_scope.popitem()


def only_if(builder: Builder, inst: Inst, condition: Value) -> Value:
    """A copy of `inst` that runs under a condition. Its result is otherwise zero."""
    result = None if inst.type is VOID else builder.var(None, inst.type)
    moved = copy(inst)
    with builder.inside(builder.if_(condition).then):
        builder.block.append(moved)
        if result:
            builder.store(result, moved)
    return builder.load(result) if result else moved
