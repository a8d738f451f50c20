"""Workarounds for what FXC, the compiler of shader model 5.1, refuses."""

from __future__ import annotations

from abc import abstractmethod

from ...analysis.uses import running
from ...ir import Block, Builder, Const, Inst, Loop, Module, Selectors, Switch, Value, ops
from ...ir.types import Array, Matrix, Pointer, Struct, Type, Vector
from ...ir.walk import access_path, falls_through, rewrite
from ...recursion import recursive
from ...transforms.manager import DataMap, Transform
from ...transforms.switch_continues import continue_after


def _reach(builder: Builder, place: Value, indices: list[Value]) -> Value:
    for index in indices:
        place = builder.index(place, index)
    return place


def _containers(root: Value, indices: list[Value]) -> list[Type]:
    """The type that each index selects from."""
    assert isinstance(root.type, Pointer)
    types = [root.type.store]
    for index in indices[:-1]:
        types.append(types[-1].child(index.data if isinstance(index, Const) else 0))
    return types


class _ReplaceStores(Transform):
    def apply(self, module: Module, data: DataMap) -> None:
        rewrite(module, expand=lambda builder, inst: self._store(builder, *inst.args) if inst.op is ops.STORE else None)

    @abstractmethod
    def _store(self, builder: Builder, place: Value, value: Value) -> Inst | None:
        """Builds what stands for a store, or gives None to keep it."""

    @recursive
    def _assign(self, builder: Builder, place: Value, value: Value) -> Inst:
        return self._store(builder, place, value) or builder.store(place, value)


class LocalizeStructArrayAssignment(_ReplaceStores):
    """Makes `s.a[i] = v` copy the array out of the struct, change the copy, and store it back.

    FXC cannot assign at a run-time index to an array inside a struct. Only function and private variables are changed:
    other invocations may be writing the rest of a workgroup array.
    """

    def _store(self, builder: Builder, place: Value, value: Value) -> Inst | None:
        root, indices = access_path(place)
        if not indices or not isinstance(root.type, Pointer) or root.type.space not in ("function", "private"):
            return None
        member = None
        for depth, container in enumerate(_containers(root, indices)):
            if isinstance(container, Struct):
                member = depth + 1
            elif member and isinstance(container, Array) and not isinstance(indices[depth], Const):
                whole = _reach(builder, root, indices[:member])
                contents = builder.load(whole)
                copy = builder.var("copy", contents.type, contents)
                self._assign(builder, _reach(builder, copy, indices[member:]), value)
                return self._assign(builder, whole, builder.load(copy))
        return None


class ExpandIndexedStores(_ReplaceStores):
    """Makes a store to a component or column at a run-time index into a `switch` of plain stores."""

    def _store(self, builder: Builder, place: Value, value: Value) -> Inst | None:
        root, indices = access_path(place)
        for depth, (container, index) in enumerate(zip(_containers(root, indices), indices, strict=False)):
            if isinstance(container, Vector | Matrix) and not isinstance(index, Const):
                cases = []
                for number in range(container.count):
                    inner = Builder(builder.terms, span=builder.span)
                    fixed = _reach(inner, root, [*indices[:depth], builder.terms.u32(number), *indices[depth + 1 :]])
                    self._assign(inner, fixed, value)
                    is_last = number == container.count - 1
                    cases.append((Selectors((), default=True) if is_last else Selectors((number,)), inner.block))
                builder.block.append(Switch(index, cases, builder.span))
                return builder.block[-1]
        return None


class SimplifySwitches(Transform):
    """FXC refuses a `continue` inside a `switch`, and drops the body of a `switch` that has nothing but a default."""

    def apply(self, module: Module, data: DataMap) -> None:
        for function in running(module, ops.SWITCH):
            self._simplify(module, function.body)

    @recursive
    def _simplify(self, module: Module, block: Block) -> None:
        changed: Block = []
        for inst in block:
            for inner in inst.blocks:
                self._simplify(module, inner)
            if isinstance(inst, Switch):
                steps = continue_after(module.terms, inst, inst is block[-1])
                changed += [_as_loop(inst) if step is inst and len(inst.blocks) == 1 else step for step in steps]
            else:
                changed.append(inst)
        block[:] = changed


def _as_loop(switch: Switch) -> Loop:
    """A loop of one round, which a `break` leaves just as it did the switch."""
    body = switch.blocks[0]
    if falls_through(body):
        body.append(Inst(ops.BREAK, span=switch.span))
    loop = Loop(body, [], switch.span)
    loop.ends = True
    return loop
