"""Removes pointer and handle parameters, by making a copy of the callee for each thing that it is given."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable

from ..analysis.invariance import Invariance
from ..analysis.uses import instructions_of, values_of
from ..ir import Call, Const, Function, Global, Module, Param, Term, Type, Value, ops
from ..ir.clone import Cloner
from ..ir.types import Buffer, Pointer, Space, Struct
from ..ir.walk import root_of
from ..recursion import recursive
from .manager import DataMap, Transform

MODULE_SPACES: tuple[Space, ...] = ("storage", "uniform", "workgroup", "private", "immediate")

# A chain of functions that each pass on two members doubles the copies at every step.
_MOST_COPIES, _COPIES_PER_CALL = 4096, 16


class DirectVariableAccess(Transform):
    """Makes callees reach module-scope variables by name, and passes only the indices.

    It applies to pointers into `spaces`, to pointers to untyped buffers, and with `handles` to textures and samplers.
    In the `function` space, the whole variable is passed beside the indices.
    """

    def __init__(self, spaces: Collection[Space] = MODULE_SPACES, handles: bool = False) -> None:
        self.spaces = spaces
        self.handles = handles

    def apply(self, module: Module, data: DataMap) -> None:
        if any(isinstance(param.type, Pointer) for function in module.functions for param in function.params):
            _drop_unused_pointers(module)
        specialise(module, self._applies)

    def _applies(self, type: Type) -> bool:
        if isinstance(type, Pointer):
            return type.space in self.spaces or isinstance(type.store, Buffer)
        return self.handles and type.is_handle


def _drop_unused_pointers(module: Module) -> None:
    """WGSL lets an unused pointer alias memory that the callee writes, which copying it back out would undo."""
    kept: dict[Function, list[bool]] = {}
    for function in module.functions:
        for inst in instructions_of(function):
            if isinstance(inst, Call) and inst.callee in kept:
                inst.args = tuple([arg for arg, keep in zip(inst.args, kept[inst.callee], strict=True) if keep])
        if any(isinstance(param.type, Pointer) for param in function.params):
            used = set(values_of(function))
            kept[function] = [param in used or not isinstance(param.type, Pointer) for param in function.params]
            function.params = [param for param, keep in zip(function.params, kept[function], strict=True) if keep]


def specialise(module: Module, applies: Callable[[Type], bool]) -> None:
    """Replaces each function that has a parameter whose type `applies` with the copies that its calls need."""
    generic = {function for function in module.functions if any(applies(param.type) for param in function.params)}
    if not generic:
        return
    copies: dict[Hashable, Function] = {}
    ordered: list[Function] = []
    calls = sum(isinstance(inst, Call) for inst in instructions_of(*module.functions))
    most = max(_MOST_COPIES, _COPIES_PER_CALL * calls)

    @recursive
    def visit(function: Function) -> None:
        for inst in instructions_of(function):
            if isinstance(inst, Call) and inst.callee in generic:
                site = _CallSite(module, inst, applies)
                if site.key not in copies:
                    if len(copies) == most:
                        message = f"this target needs a copy of '{inst.callee.name}' for each thing that it is given"
                        raise module.source.error(f"{message}, and the module needs over {most} copies", inst.span)
                    copies[site.key] = site.copy_callee()
                    visit(copies[site.key])
                inst.callee, inst.args = copies[site.key], tuple(site.arguments)
        ordered.append(function)

    for function in module.functions:
        if function not in generic:
            visit(function)
    module.functions = ordered


class _CallSite:
    """Splits the arguments of a call into what is built into the callee's copy, and what is still passed."""

    def __init__(self, module: Module, call: Call, applies: Callable[[Type], bool]) -> None:
        self.terms = module.terms
        self.callee = call.callee
        self.arguments: list[Value] = []
        self.params: list[Param] = []
        self.stand_ins: dict[Value, Value] = {}
        self.shape: list[Hashable] = [call.callee]
        for param, argument in zip(call.callee.params, call.args, strict=True):
            if applies(param.type):
                self.stand_ins[param] = self._narrowed(self._rebuild(argument, param), param.type)
                self.shape.append(None)
            else:
                self.stand_ins[param] = self._pass(argument, param.name or "", param)
        self.key = tuple(self.shape)

    def _pass(self, argument: Value, name: str, origin: Param) -> Param:
        self.arguments.append(argument)
        self.params.append(Param(argument.type, name, origin.span))
        self.shape.append(argument.type)
        return self.params[-1]

    def _rebuild(self, place: Value, param: Param) -> Value:
        """The same pointer, as the copy of the callee works it out."""
        if isinstance(place, Global):
            self.shape.append(place)
            return place
        if not isinstance(place, Term):
            return self._pass(place, param.name or "", param)
        base, *steps = place.args
        args = [self._rebuild(base, param)]
        self.shape += [place.op, place.type]
        for step in steps:
            # An index that the callee works out for itself is still seen to be the same in every invocation.
            is_member = isinstance(step, Const) and isinstance(base.type.store, Struct)
            if is_member or (place.op is ops.ELEMENT and Invariance()[step]):
                self.shape.append(step)
                args.append(step)
            else:
                # A literal index is an i32, which would make a second copy beside the one for a u32.
                index = self.terms.u32(step.data) if isinstance(step, Const) and step.data >= 0 else step
                args.append(self._pass(index, f"{param.name}_index", param))
        return self.terms.term(place.op, place.type, tuple(args), place)

    def _narrowed(self, place: Value, type: Type) -> Value:
        """A buffer is as long as the shortest parameter that it has gone through. A `CONVERT` records that."""
        if place.type is type or type.store.count is None:
            return place
        return self.terms.term(ops.CONVERT, type, (place,))

    def copy_callee(self) -> Function:
        cloner = Cloner(self.terms)
        cloner.values.update(self.stand_ins)
        copy = cloner.function(self.callee)
        copy.params = self.params
        roots = map(root_of, self.stand_ins.values())
        copy.name = "_".join([copy.name, *(root.name or "" for root in roots if isinstance(root, Global))])
        return copy
