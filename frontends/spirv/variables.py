"""Variables outside functions, but for a stage's inputs and outputs."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from retint.engine.ir import Builder, Global, Value, ops
from retint.engine.ir.module import BINDING_ARRAYS
from retint.engine.ir.subgroup_matrices import EXTENSION, matrices_in
from retint.engine.ir.types import U32, Access, Array, Space, Struct, array
from retint.engine.spirv.grammar import EXECUTION_MODELS

from .binary import Instruction, Invalid
from .context import Context
from .descriptor_arrays import HandleArray, Handles, binding_array_count, elements_of
from .handles import declare_handle, qualifiers
from .interface import Interface
from .layouts import Layouts, Path
from .places import Declared, Defined, Place, Variable
from .types import check_lengths, is_storage_buffer, pointee
from .views import Resources, View, scattered

_SPACES: dict[str, Space] = {
    "Private": "private",
    "Workgroup": "workgroup",
    "Uniform": "uniform",
    "StorageBuffer": "storage",
    "PushConstant": "immediate",
}
_DESCRIPTORS = ("UniformConstant", "Uniform", "StorageBuffer")


class Variables:
    def __init__(self, cx: Context, interface: Interface) -> None:
        self.cx = cx
        self.interface = interface
        self._layouts: dict[Space, Layouts] = {}
        self._atomics: dict[int, set[Path]] = defaultdict(set)
        for id, path in cx.facts_of("atomic"):
            self._atomics[id].add(path)
        self._has_vertex_stage = any(e.operands[0] == EXECUTION_MODELS["vertex"] for e in cx.sections.entry_points)

    def declare(self, inst: Instruction) -> Defined:
        cx = self.cx
        storage, type = pointee(cx, inst)
        initial = cx.value(inst.operands[1], cx.type(type.inst.result)) if inst.operands[1:] else None
        if initial and storage not in ("Private", "Workgroup", "Output"):
            raise Invalid(f"a variable in {storage} cannot have an initializer")
        inner = type.parts[0] if type.is_array else type
        if storage != "Private" and EXTENSION in cx.module.enables and inner.ir and matrices_in(inner.ir):
            raise Invalid(f"a variable in {storage} cannot hold a cooperative matrix")
        if not is_storage_buffer(cx, storage, inner) and "volatile" in qualifiers(cx, inst, inner):
            raise Invalid("retint can keep the meaning of the decoration Volatile only in a storage buffer")
        if storage in _DESCRIPTORS and type.is_array:
            return self._array(inst, storage, type)
        if storage == "UniformConstant":
            return declare_handle(cx, inst, type)
        if storage in ("Input", "Output"):
            return Place(self.interface.declare(inst, storage, type, initial), (), type)
        if storage not in _SPACES:
            raise Invalid(f"retint has no variables in the storage class {storage}")
        if storage == "Uniform" and is_storage_buffer(cx, storage, type):
            storage = "StorageBuffer"
        return Place(self._memory(inst, storage, type, initial), (), type)

    def _array(self, inst: Instruction, storage: str, type: Declared) -> Defined:
        cx, [element], ir = self.cx, type.parts, type.ir
        if (count := binding_array_count(cx, storage, type)) is not None:
            return self._binding_array(inst, storage, type, count)
        insts = elements_of(cx, inst, type)
        if storage == "UniformConstant":
            return Handles(tuple([declare_handle(cx, each, element) for each in insts]))
        if ir is None or "Block" not in cx.decorations(element.inst.result):
            raise Invalid("retint has no arrays of arrays of resources")
        views = [self._memory(each, storage, element, None).view for each in insts]
        return Place(Variable(inst.result, storage, type, lambda b: scattered(b, ir, lambda i: views[i](b))), (), type)

    def _binding_array(self, inst: Instruction, storage: str, type: Declared, count: int) -> Defined:
        cx, [element] = self.cx, type.parts
        cx.enable(BINDING_ARRAYS)
        if count >> 31:
            raise Invalid("an array of resources must have fewer than 2^31 elements")
        if storage == "UniformConstant":
            return HandleArray(declare_handle(cx, inst, element, count), cx.terms)
        if is_storage_buffer(cx, storage, element):
            storage = "StorageBuffer"
        # What an access chain goes through needs a type, though no value can have this one.
        whole = Declared(type.inst, array(U32, count or None), type.parts)
        view = self._memory(inst, storage, element, None, count).view
        return Place(Variable(inst.result, storage, whole, view), (), whole)

    def _memory(
        self, inst: Instruction, storage: str, type: Declared, initial: Value | None, elements: int | None = None
    ) -> Variable:
        cx, space = self.cx, _SPACES[storage]
        is_block = space not in ("private", "workgroup")
        if is_block and type.inst.name != "OpTypeStruct":
            raise Invalid("a buffer must be a struct, or an array of them")
        is_resizable = space == "workgroup" and isinstance(type.ir, Array) and type.ir.count is not None
        if type.ir is None or not (type.is_value or is_resizable or space == "storage"):
            raise Invalid(f"a variable in {storage} cannot have the type %{type.inst.result}")
        if space == "workgroup" and "Block" in cx.decorations(type.inst.result):
            raise Invalid("retint has no blocks that share the bytes of workgroup memory")
        if space != "storage":
            check_lengths(type)

        name = cx.unique("variable", cx.name(inst.result) or (type.ir.name if is_block else f"{space}_variable"))
        layouts = self._layouts.setdefault(space, Layouts(cx, space))
        atomics = frozenset([path[elements is not None :] for path in self._atomics[inst.result]])
        [field], view = layouts.of(type, atomics)
        access = self._access(inst, type) if space == "storage" else "read" if is_block else "read_write"
        variable = Global(name, space, field.type, access, inst.span)
        if space == "private":
            self.interface.initialise(variable, initial)
        elif initial and initial is not cx.terms.zero(initial.type):
            raise Invalid("workgroup memory can only start as zero")
        elif space in ("uniform", "storage"):
            variable.binding = cx.binding(inst)
        variable.starts_undefined |= space == "workgroup" and initial is None
        if space == "storage":
            variable.qualifiers = qualifiers(cx, inst, type)
            if "volatile" in variable.qualifiers and access == "read":
                raise Invalid("retint cannot keep the meaning of Volatile in a buffer that is only read")
        cx.module.globals.append(variable)
        if elements is None:
            return Variable(inst.result, storage, type, lambda builder: view(builder, [variable]))
        variable.elements = elements

        def element(builder: Builder, index: Value) -> View:
            return view(builder, [builder.op(ops.ELEMENT, variable.type, variable, index)])

        return Variable(inst.result, storage, type, lambda builder: Resources(builder, partial(element, builder)))

    def _access(self, inst: Instruction, type: Declared) -> Access:
        """WGSL lets no vertex shader see a writable buffer, so there one is `read` until it is seen to be written."""
        cx = self.cx
        if self._atomics[inst.result] or ("written", inst.result) in cx.facts:
            return "read_write"
        assert isinstance(type.ir, Struct)
        members = (cx.decorations(type.inst.result, index) for index in range(type.ir.count))
        is_marked = "NonWritable" in cx.decorations(inst.result) or all("NonWritable" in each for each in members)
        return (
            "read"
            if is_marked or (self._has_vertex_stage and "volatile" not in qualifiers(cx, inst, type))
            else "read_write"
        )
