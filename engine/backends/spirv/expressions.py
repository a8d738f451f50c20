"""Writes the instructions that work out values and pointers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Final

from ...diagnostics import CompileError
from ...ir import Const, Global, Node, Op, Override, Term, Type, Value, ops
from ...ir.types import (
    BOOL,
    F16,
    I32,
    I64,
    U32,
    U64,
    VOID,
    Atomic,
    Matrix,
    Pointer,
    Scalar,
    Vector,
    child_count,
    pointer,
    with_scalar,
)
from ...ir.walk import access_path, element_index, root_of
from ...recursion import SHALLOW, deeper
from ...rules import Native
from ...spirv import signatures, spellings
from ...spirv.grammar import MEMORY_SEMANTICS, SCOPES, SEMANTICS, VERSIONS
from ...spirv.signatures import Given
from ...spirv.spellings import Spelling
from ..target import Requirement
from . import descriptor_indexing
from .binary import Code
from .declarations import LAID_OUT_SPACES
from .shared import Shared, Uses

_IN_SUBGROUPS: Final = Requirement(
    "feature", "shaderSubgroupExtendedTypes", "f16, i64 or u64 in a subgroup or quad call"
)
_FENCED: Final = {"storageBarrier": ["storage"], "textureBarrier": ["handle"], "subgroupBarrier": ["storage", "handle"]}


def _scope(place: Value) -> int:
    return SCOPES["Workgroup" if place.type.space == "workgroup" else "Device"]


def _given(node: Node, kind: str, number: int) -> Given:
    """An operand of a spelling. One that the arguments cannot supply is void, which no instruction takes."""
    if kind in ("constant", "literal"):
        return Given(U32 if kind == "constant" else None, number)
    if number >= len(node.args):
        return Given(VOID)
    argument = node.args[number]
    if kind == "scope":
        return Given(U32, _scope(argument)) if isinstance(argument.type, Pointer) else Given(VOID)
    constant = argument.data if isinstance(argument, Const) and argument.type.lanes == 1 else None
    if kind == "argument":
        return Given(argument.type, constant)
    return Given(U32 if argument.type in (I32, U32) else VOID, constant)


class Expressions(Code):
    """A term is worked out at its first use. `ids` holds only what dominates the place being written."""

    def __init__(self, module: Shared, builtins: Mapping[str, Handler]) -> None:
        super().__init__(module.binary)
        self.module = module
        self.declarations = module.declarations
        self.type = module.declarations.type
        self.ids: dict[Value, int] = {}
        self.uses = Uses()
        self._handlers = {**_HANDLERS, **{ops.BUILTINS[name]: handler for name, handler in builtins.items()}}
        self._defined_at: dict[int, int] = {}
        self._spills: dict[int, int] = {}

    def value(self, value: Value) -> int:
        id = self.ids.get(value)
        if id is not None:
            return id
        if isinstance(value, Term):
            return self.define(value, self.operation(value) if value.depth < SHALLOW else deeper(self.operation, value))
        if isinstance(value, Const):
            return self.module.constant(value)
        if isinstance(value, Override):
            return self.module.specialisation.value(value)
        if isinstance(value.type, Pointer):
            id = self.ids[value] = self._access(value)
        else:
            assert isinstance(value, Global)
            id = self.ids[value] = self.result("OpLoad", self.type(value.type), self._variable(value))
        return id

    def define(self, value: Value, id: int) -> int:
        self.ids[value] = id
        if not value.type.lanes:
            self._defined_at.setdefault(id, len(self.words))
        if value.name:
            self.binary.name(id, value.name)
        return id

    def forget(self, count: int) -> None:
        """Leaves a scope that was entered when `ids` had `count` entries."""
        for _ in range(len(self.ids) - count):
            self.ids.popitem()

    def as_scalar_type(self, value: Value, wanted: Scalar) -> int:
        """A scalar operand in the type that an instruction asks for."""
        given = value.type
        assert isinstance(given, Scalar)
        if given is wanted:
            return self.value(value)
        if isinstance(value, Const) and not wanted.is_float:
            return self.declarations.constant(wanted, value.data)
        return self.result(spellings.CONVERSIONS[given.kind, wanted.kind], self.type(wanted), self.value(value))

    def operation(self, node: Node) -> int:
        op = node.op
        if op.traits & ops.ATOMIC:
            self._note_atomic(node)
        handler = self._handlers.get(op)
        if handler:
            return handler(self, node)
        if isinstance(op, Native) and op.target == "spirv":
            return self._spell(node, spellings.parse(op.spelling))
        if isinstance(op, ops.Swizzle):
            vector = self.value(node.args[0])
            return self.result("OpVectorShuffle", self.type(node.type), vector, vector, *op.lanes)
        return self._portable(node)

    def _note_atomic(self, node: Node) -> None:
        place = node.args[0].type
        if not isinstance(place.store, Atomic) or place.store.element in (I32, U32):
            return
        if place.store.element.is_float:
            kind = "Float32AtomicAdd" if node.op.name == "atomicAdd" else "Float32Atomics"
        else:
            kind = "Int64Atomics"
            self.binary.capabilities.add(kind)
        name = f"shader{'Shared' if place.space == 'workgroup' else 'Buffer'}{kind}"
        self.module.requirements[Requirement("feature", name, f"{place.store} in {place.space} memory")] = None

    def _unsupported(self, node: Node) -> CompileError:
        types = ", ".join(str(arg.type) for arg in node.args)
        name = node.op.symbol or node.op.name
        return self.module.source.error(
            f"SPIR-V has no instruction for '{name}' on ({types})", self.module.positions.of(node)
        )

    def _portable(self, node: Node) -> int:
        scalar = (node.args[0].type.scalar if node.args else None) or node.type.scalar
        if node.op.symbol and isinstance(node.type, Matrix):
            raise self._unsupported(node)
        return self._spell(node, spellings.portable(node.op.name, scalar.kind if scalar else ""))

    def _spell(self, node: Node, spelling: Spelling | None) -> int:
        if spelling is None:
            raise self._unsupported(node)
        instruction, extended, listed, capabilities = spelling
        type = self._check_native(node, spelling) if isinstance(node.op, Native) else node.type
        if listed is None:
            operands = list(map(self.value, node.args))
        else:
            operands = [self._operand(node, kind, number) for kind, number in listed]
        if instruction == "OpControlBarrier" and listed and self.module.has_vulkan_model:
            # In that model a barrier passes on no writes unless it says so.
            operands[-1] = self.declarations.u32(listed[-1][1] | SEMANTICS["MakeAvailable"] | SEMANTICS["MakeVisible"])
        if capabilities:
            self.binary.capabilities.update(capabilities)
            if instruction.startswith("OpGroupNonUniform"):
                self.uses.subgroups = True
                if type.scalar in (F16, I64, U64):
                    self.module.requirements[_IN_SUBGROUPS] = None
        if extended:
            return self.result("OpExtInst", self.type(type), self.binary.extended_set, extended, *operands)
        if type is not VOID:
            return self.result(instruction, self.type(type), *operands)
        self.emit(instruction, *operands)
        return 0

    def _check_native(self, node: Node, spelling: Spelling) -> Type:
        """A rule file may spell anything. Gives the instruction's result type."""
        listed = spelling.operands or [("argument", number) for number in range(len(node.args))]
        operands = [_given(node, kind, number) for kind, number in listed]
        whole_choice = self.binary.version >= VERSIONS["1.4"]
        type = signatures.result_type(spelling.instruction, node.type, operands, whole_choice)
        if type is None:
            given = ", ".join(str(each.type or each.number) for each in operands)
            result = "nothing" if node.type is VOID else node.type
            message = f"the spelling of '{node.op.name}' does not fit it: no {spelling.instruction} takes ({given})"
            raise self.module.source.error(f"{message} and gives {result}", self.module.positions.of(node))
        if stage := signatures.only_stage(spelling.instruction, operands):
            self.uses.stages.setdefault(stage, node)
        return type

    def _operand(self, node: Node, kind: str, number: int) -> int:
        if kind == "argument":
            return self.value(node.args[number])
        if kind == "unsigned argument":
            return self.as_scalar_type(node.args[number], U32)
        if kind == "scope":
            return self.declarations.u32(_scope(node.args[0]))
        return self.declarations.u32(number) if kind == "constant" else number

    def _multiply(self, node: Node) -> int:
        left, right = node.args
        if isinstance(left.type, Matrix) or isinstance(right.type, Matrix):
            shapes = type(left.type).__name__, type(right.type).__name__
            return self._spell(node, spellings.parse(spellings.PRODUCTS[shapes]))
        if isinstance(node.type, Vector) and node.type.element.is_float:
            for vector, other in ((left, right), (right, left)):
                if isinstance(other, Term) and other.op is ops.SPLAT:
                    operands = self.value(vector), self.value(other.args[0])
                    return self.result("OpVectorTimesScalar", self.type(node.type), *operands)
        return self._portable(node)

    def _convert(self, node: Node) -> int:
        source, target = node.args[0].type.scalar, node.type.scalar
        assert source and target
        if source is target:
            return self.value(node.args[0])
        if source.is_integer and target.is_integer and source.width != target.width:
            # The sign of the source decides how it is extended, and only an unsigned result may be filled with zeros.
            type = with_scalar(node.type, U64 if source is U32 else target)
            opcode = "OpUConvert" if source is U32 or target is U32 else "OpSConvert"
            resized = self.result(opcode, self.type(type), self.value(node.args[0]))
            return resized if type is node.type else self.result("OpBitcast", self.type(node.type), resized)
        text = "" if isinstance(node.type, Matrix) else spellings.CONVERSIONS.get((source.kind, target.kind), "")
        return self._spell(node, spellings.parse(text))

    def _bitcast(self, node: Node) -> int:
        return self.value(node.args[0]) if node.type is node.args[0].type else self._portable(node)

    def _construct(self, node: Node) -> int:
        if node.args[0].type is node.type:
            return self.value(node.args[0])
        return self.result("OpCompositeConstruct", self.type(node.type), *map(self.value, node.args))

    def _splat(self, node: Node) -> int:
        return self.result("OpCompositeConstruct", self.type(node.type), *[self.value(node.args[0])] * node.type.lanes)

    def _copy(self, node: Node) -> int:
        return self.value(node.args[0])

    def _index(self, node: Node) -> int:
        whole, index = node.args
        if isinstance(index, Const) and 0 <= index.data < (child_count(whole.type) or 0):
            return self.result("OpCompositeExtract", self.type(node.type), self.value(whole), index.data)
        if isinstance(whole.type, Vector):
            return self.result("OpVectorExtractDynamic", self.type(node.type), self.value(whole), self.value(index))
        return self._index_in_memory(node)

    def _index_in_memory(self, node: Node) -> int:
        """Only memory takes an index that is not constant, so the array or matrix is kept in a variable."""
        whole, indices = node.args[0], [self.value(node.args[1])]
        while isinstance(whole, Term) and whole.op is ops.INDEX and not isinstance(whole.args[1], Const):
            indices.insert(0, self.value(whole.args[1]))
            whole = whole.args[0]
        id = self.value(whole)
        if id in self.declarations.composite_constants:
            variable, place = self.module.table(id, whole.type), pointer("private", node.type)
            self.uses.variables[variable] = None
        else:
            if id not in self._spills:
                # The store goes where the value is made, so that a loop which indexes it does not copy it each round.
                self._spills[id] = self.variable(self.type(pointer("function", whole.type)))
                self.insert(self._defined_at[id], "OpStore", self._spills[id], id)
            variable, place = self._spills[id], pointer("function", node.type)
        part = self.result("OpAccessChain", self.type(place), variable, *indices)
        return self.result("OpLoad", self.type(node.type), part)

    def _variable(self, variable: Global) -> int:
        id = self.module.interface.variable(variable)
        self.uses.variables[id] = None
        return id

    def _access(self, place: Value) -> int:
        root, indices = access_path(place)
        operands = list(map(self.value, indices))
        variable = root_of(root) if element_index(root) else root
        if isinstance(variable, Global):
            self._variable(variable)
            if variable in self.module.interface.wrapped:
                operands.insert(0, self.declarations.u32(0))
            return self._chain(root, lambda: self.type(place.type), operands)
        base = self.value(root)
        return self.result("OpAccessChain", self.type(place.type), base, *operands) if operands else base

    def _chain(self, resource: Value, type: Callable[[], int], operands: list[int]) -> int:
        """A pointer into a variable, or into an element of a binding array."""
        variable, index = root_of(resource), element_index(resource)
        assert isinstance(variable, Global)
        base = self._variable(variable)
        if index:
            id, varies = self.value(index), not self.module.invariant[index]
            if not isinstance(index, Const):
                self.binary.capabilities.update(descriptor_indexing.capabilities(variable, varies))
            if varies:  # Vulkan goes by the pointer, but some drivers by the index.
                id = self.mark_varying(self.result("OpCopyObject", self.type(index.type), id), resource)
            operands = [id, *operands]
        return self.mark_varying(self.result("OpAccessChain", type(), base, *operands), resource) if operands else base

    def mark_varying(self, id: int, *resources: Value) -> int:
        """Vulkan must be told of each pointer, image and sampler whose descriptor may differ between invocations."""
        if any((index := element_index(each)) and not self.module.invariant[index] for each in resources):
            self.binary.decorate(id, "NonUniform")
        return id

    def handle_pointer(self, handle: Value) -> int:
        return self._chain(handle, lambda: self.declarations.pointer("handle", self.type(handle.type)), [])

    def _element(self, node: Node) -> int:
        if not node.type.is_handle:
            return self._access(node)
        return self.mark_varying(self.result("OpLoad", self.type(node.type), self.handle_pointer(node)), node)

    def _load(self, node: Node) -> int:
        place = node.args[0]
        operands = self.module.memory_operands(place)
        if place.type.space not in LAID_OUT_SPACES:
            return self.result("OpLoad", self.type(node.type), self.value(place), *operands)
        loaded = self.result("OpLoad", self.declarations.laid_out(node.type), self.value(place), *operands)
        return self.module.layouts.convert(self, loaded, node.type, to_buffer=False)

    def _store(self, node: Node) -> int:
        place, value = node.args
        id = self.value(value)
        if place.type.space in LAID_OUT_SPACES:
            id = self.module.layouts.convert(self, id, value.type, to_buffer=True)
        self.emit("OpStore", self.value(place), id, *self.module.memory_operands(place))
        return 0

    def _array_length(self, node: Node) -> int:
        root, indices = access_path(node.args[0])
        variable = root_of(root)
        assert isinstance(variable, Global)
        member = indices[0].data if indices and isinstance(indices[0], Const) else 0
        block = self._chain(
            root, lambda: self.declarations.pointer("storage", self.module.interface.block(variable)), []
        )
        return self.result("OpArrayLength", self.type(U32), block, member)

    def _compare_exchange(self, node: Node) -> int:
        place, expected, value = map(self.value, node.args)
        scope, relaxed = map(self.declarations.u32, (_scope(node.args[0]), MEMORY_SEMANTICS["Relaxed"]))
        old = self.result(
            "OpAtomicCompareExchange", self.type(node.args[1].type), place, scope, relaxed, relaxed, value, expected
        )
        if expected == self.declarations.u32(0):  # No polyfill sees this test, and Samsung's driver gets `== 0` wrong.
            exchanged = self.result("OpULessThan", self.type(BOOL), old, self.declarations.u32(1))
        else:
            exchanged = self.result("OpIEqual", self.type(BOOL), old, expected)
        return self.result("OpCompositeConstruct", self.type(node.type), old, exchanged)

    def _memory_barrier(self, node: Node) -> int:
        if not self.module.has_vulkan_model:
            self.module.synchronised_spaces |= dict.fromkeys(_FENCED[node.op.name])
        if node.op is ops.SUBGROUP_BARRIER:
            self.binary.capabilities.add("GroupNonUniform")
        return self._portable(node)


Handler = Callable[[Expressions, Node], int]

_HANDLERS: Final[dict[Op, Handler]] = {
    ops.MUL: Expressions._multiply,
    ops.CONVERT: Expressions._convert,
    ops.BITCAST: Expressions._bitcast,
    ops.CONSTRUCT: Expressions._construct,
    ops.SPLAT: Expressions._splat,
    ops.LET: Expressions._copy,
    ops.KEEP: Expressions._copy,
    ops.INDEX: Expressions._index,
    ops.ACCESS: Expressions._access,
    ops.ELEMENT: Expressions._element,
    ops.LOAD: Expressions._load,
    ops.STORE: Expressions._store,
    ops.ARRAY_LENGTH: Expressions._array_length,
    ops.BUILTINS["atomicCompareExchangeWeak"]: Expressions._compare_exchange,
    **{ops.BUILTINS[name]: Expressions._memory_barrier for name in _FENCED},
}
