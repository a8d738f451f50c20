"""Types and constants, each declared once.

Vulkan wants offsets and strides on what is in a buffer, and forbids them elsewhere. So an array or struct has a plain
type, which all values have, and a laid-out one for buffers. `layouts.py` converts between the two.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ...ir import Data, Override, Type
from ...ir.subgroup_matrices import USES, SubgroupMatrix
from ...ir.types import (
    BOOL,
    U32,
    U64,
    VOID,
    Array,
    Atomic,
    Matrix,
    Pointer,
    Sampler,
    Scalar,
    Space,
    Struct,
    Texture,
    Vector,
    innermost,
)
from ...recursion import recursive
from ...semantics.concrete import float_to_bits
from ...spirv.grammar import BASIC_FORMATS, DIMENSIONS, EXTENDED_FORMATS, SCOPES, STORAGE_CLASSES
from .binary import Binary, append

LAID_OUT_SPACES: Final = frozenset({"uniform", "storage", "immediate"})


def _words(type: Scalar, number: Data) -> tuple[int, ...]:
    """The low word comes first. A signed integer that does not fill its word is extended."""
    bits = float_to_bits(type.name, number) if type.is_float else int(number)
    return tuple([bits >> start & U32.mask for start in range(0, type.width, 32)])


class Declarations:
    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self.composite_constants: set[int] = set()
        self.length_of: Callable[[Override], int]
        """Set by `Specialisation`."""
        self._plain: dict[Type, int] = {}
        self._laid_out: dict[Type, int] = {}
        self._declared: dict[tuple[object, ...], int] = {}

    def declare_type(self, opcode: str, *operands: int) -> int:
        """A type without decorations."""
        id = self._declared.get((opcode, operands))
        if id is None:
            id = self._declared[opcode, operands] = self._new_type(opcode, *operands)
        return id

    def type(self, type: Type) -> int:
        id = self._plain.get(type)
        if id is None:
            id = self._plain[type] = self._plain_type(type)
        return id

    def laid_out(self, type: Type) -> int:
        id = self._laid_out.get(type)
        if id is None:
            id = self._laid_out[type] = self._laid_out_type(type)
        return id

    def stored_in(self, space: Space, type: Type) -> int:
        return self.laid_out(type) if space in LAID_OUT_SPACES else self.type(type)

    def pointer(self, space: Space, pointee: int) -> int:
        return self.declare_type("OpTypePointer", STORAGE_CLASSES[space], pointee)

    def constant(self, type: Type, data: Data) -> int:
        operands: tuple[int, ...] = ()
        if data is None:
            opcode = "OpConstantNull"
        elif type is BOOL:
            opcode = "OpConstantTrue" if data else "OpConstantFalse"
        elif isinstance(type, Scalar):
            opcode, operands = "OpConstant", _words(type, data)
        else:
            opcode = "OpConstantComposite"
            operands = tuple([self.constant(type.child(index), part) for index, part in enumerate(data)])
        type_id = self.type(type)
        id = self._declared.get((opcode, type_id, operands))
        if id is None:
            id = self._declared[opcode, type_id, operands] = self.binary.new_id()
            append(self.binary.declarations, opcode, type_id, id, *operands)
            if not type.lanes:
                self.composite_constants.add(id)
        return id

    def component(self, matrix: SubgroupMatrix) -> int:
        if not matrix.component.is_narrow:
            return self.type(matrix.child())
        self.binary.capabilities.add("Int8")
        return self.declare_type("OpTypeInt", 8, int(matrix.child().is_signed))

    def specialisation_constant(self, type: Type, default: Data) -> int:
        assert isinstance(type, Scalar)
        type_id, id = self.type(type), self.binary.new_id()
        if type is BOOL:
            append(self.binary.declarations, f"OpSpecConstant{bool(default)}", type_id, id)
        else:
            append(self.binary.declarations, "OpSpecConstant", type_id, id, *_words(type, default))
        return id

    def u32(self, number: int) -> int:
        return self.constant(U32, number)

    def variable(self, space: Space, pointee: int, *initializer: int) -> int:
        pointer, id = self.pointer(space, pointee), self.binary.new_id()
        append(self.binary.declarations, "OpVariable", pointer, id, STORAGE_CLASSES[space], *initializer)
        return id

    def _new_type(self, opcode: str, *operands: int) -> int:
        id = self.binary.new_id()
        append(self.binary.declarations, opcode, id, *operands)
        return id

    @recursive
    def _plain_type(self, type: Type) -> int:
        if isinstance(type, Pointer):
            return self.pointer(type.space, self.stored_in(type.space, type.store))
        if isinstance(type, (Vector, Matrix)):
            opcode = "OpTypeVector" if isinstance(type, Vector) else "OpTypeMatrix"
            return self.declare_type(opcode, self.type(type.element), type.count)
        if isinstance(type, Array):
            return self._array(type, self.type(type.element))
        if isinstance(type, Struct):
            return self._struct(type, [self.type(member.type) for member in type.members])
        if isinstance(type, SubgroupMatrix):
            shape = SCOPES["Subgroup"], type.rows, type.columns, USES.index(type.use)
            return self.declare_type("OpTypeCooperativeMatrixKHR", self.component(type), *map(self.u32, shape))
        if isinstance(type, Atomic):
            return self.type(type.element)
        if isinstance(type, Texture):
            return self._image(type)
        if isinstance(type, Sampler):
            return self.declare_type("OpTypeSampler")
        if type is VOID or type is BOOL:
            return self.declare_type("OpTypeVoid" if type is VOID else "OpTypeBool")
        assert isinstance(type, Scalar)
        if type.width != 32:
            self.binary.capabilities.add(f"{'Float' if type.is_float else 'Int'}{type.width}")
        if type.is_float:
            return self.declare_type("OpTypeFloat", type.width)
        return self.declare_type("OpTypeInt", type.width, int(type.is_signed))

    @recursive
    def _laid_out_type(self, type: Type) -> int:
        if isinstance(type, Array):
            id = self._array(type, self.laid_out(type.element))
            self.binary.decorate(id, "ArrayStride", type.stride)
            return id
        if not isinstance(type, Struct):
            return self.type(type)
        id = self._struct(type, [self.laid_out(member.type) for member in type.members])
        for index, member in enumerate(type.members):
            self.binary.decorate_member(id, index, "Offset", member.offset)
            inner = innermost(member.type)
            if isinstance(inner, Matrix):
                self.binary.decorate_member(id, index, "ColMajor")
                self.binary.decorate_member(id, index, "MatrixStride", inner.stride)
        return id

    def _array(self, type: Array, element: int) -> int:
        if type.count is None:
            return self._new_type("OpTypeRuntimeArray", element)
        length = self.u32(type.count) if isinstance(type.count, int) else self.length_of(type.count)
        return self._new_type("OpTypeArray", element, length)

    def _struct(self, type: Struct, members: list[int]) -> int:
        id = self._new_type("OpTypeStruct", *members)
        self.binary.name(id, type.name)
        for index, member in enumerate(type.members):
            self.binary.name_member(id, index, member.name)
        return id

    def _image(self, type: Texture) -> int:
        capabilities, format = self.binary.capabilities, 0
        if type.dimension == "1d":
            capabilities.add("Image1D" if type.format else "Sampled1D")
        if type.dimension == "cube" and type.arrayed:
            capabilities.add("SampledCubeArray")
        if type.format in EXTENDED_FORMATS:
            capabilities.add("Int64ImageEXT" if type.sampled is U64 else "StorageImageExtendedFormats")
            format = EXTENDED_FORMATS[type.format]
        elif type.format:
            format = BASIC_FORMATS[type.format]
        shape = DIMENSIONS[type.dimension], type.depth, type.arrayed, type.multisampled
        id = self.declare_type("OpTypeImage", self.type(type.sampled), *shape, 2 if type.format else 1, format)
        if type.format and not format:
            self.binary.name(id, type.format)  # For the reader, since the format is Unknown.
        return id
