"""WGSL's types and their memory layout.

Types are immutable and interned, so `is` compares them: make them with `vector`, `matrix`, `array` and the other
functions here. Only a `Struct` is made by its class, since each declaration is a type of its own.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Final, Literal, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from mypy_extensions import mypyc_attr

from ..diagnostics import Span
from ..recursion import recursive

if TYPE_CHECKING:
    from .values import Override

Space: TypeAlias = Literal[
    "function", "private", "workgroup", "uniform", "storage", "immediate", "handle", "input", "output"
]
"""`input` and `output` are not WGSL's: they hold the stage interface of targets that pass it in globals."""
Access: TypeAlias = Literal["read", "write", "read_write", "atomic"]
"""`atomic` is `read_write` for a texture that also takes atomic operations."""
READ_WRITE: Final = ("read_write", "atomic")
ScalarKind: TypeAlias = Literal["bool", "int", "uint", "float"]

CORE_FORMATS: Final = """
    rgba8unorm rgba8snorm rgba8uint rgba8sint bgra8unorm rgba16uint rgba16sint rgba16float
    r32uint r32sint r32float rg32uint rg32sint rg32float rgba32uint rgba32sint rgba32float"""
TIER_1_FORMATS: Final = """
    r8unorm r8snorm r8uint r8sint rg8unorm rg8snorm rg8uint rg8sint r16unorm r16snorm r16uint r16sint r16float
    rg16unorm rg16snorm rg16uint rg16sint rg16float rgba16unorm rgba16snorm rgb10a2unorm rgb10a2uint rg11b10ufloat"""
"""The texel formats of the language extension `texture_formats_tier1`."""
WIDE_FORMAT: Final = "r64uint"
ATOMIC_FORMATS: Final = ("r32uint", "r32sint", WIDE_FORMAT)


def round_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


@mypyc_attr(allow_interpreted_subclasses=True, weakrefs=True)
class Type:
    """`name` is the WGSL spelling. `size` and `align` are in bytes; a run-time array counts as one element."""

    __slots__ = ("__weakref__", "align", "lanes", "leaves", "name", "pointers", "scalar", "size")
    scalar: Scalar | None
    """What a scalar, vector or matrix is made of; None for every other type."""
    lanes: int
    """1 for a scalar, the width of a vector, and 0 for every other type."""
    leaves: int
    """How many scalars, vectors and columns a walk over its parts meets, if it takes each array's element once."""

    # What holds for every type whose class does not say otherwise. Some are `Any`, since mypyc lets no
    # subclass narrow an attribute.
    count: Any = None
    """How many parts it has, or bytes for a `Buffer`. Only for that and an `Array` may it be an `Override`, or None."""
    is_composite = False
    """Whether an index picks out a `child`."""
    space: Any = None
    """A `Space` for a pointer or a handle, and for no other type."""
    access: Any = None
    """An `Access` where it leads to memory: for a pointer or a texture."""
    is_writable = False
    is_handle = False
    format: str | None = None
    """The texel format of a storage texture."""
    external = False
    """Whether it is `texture_external`."""

    def __init__(self, name: str, size: int = 0, align: int = 1, scalar: Scalar | None = None, lanes: int = 0) -> None:
        self.name = name
        self.size = size
        self.align = align
        self.scalar = scalar
        self.lanes = lanes
        self.leaves = 1
        self.pointers: dict[tuple[Space, Access], Pointer] = {}
        """Those to it, which `pointer` has made."""

    def __repr__(self) -> str:
        return self.name

    @property
    def store(self) -> Type:
        """What a pointer points to. For any other type it is the type itself."""
        return self

    def child(self, index: int = 0) -> Type:
        """The type of a component, column, element or member."""
        raise TypeError(f"{self} has no parts")


class Scalar(Type):
    """A row of `SCALARS`.

    `width` is in bits, and `digits` is how many of them a float's significand has, with the hidden one. `suffix` ends
    its literals, and below 64 bits its aliases, such as `vec2f`. A shader must enable `extension` to use it.
    """

    __slots__ = (
        *("abstract", "digits", "exponent_bias", "extension", "highest", "is_float", "is_integer", "is_signed"),
        *("kind", "least_normal", "lowest", "mask", "suffix", "width"),
    )  # fmt: skip
    lowest: Any
    highest: Any
    """The least and the greatest finite value, as the `Data` of a constant."""

    def __init__(
        self, name: str, kind: ScalarKind, width: int, suffix: str = "", digits: int = 0, extension: str | None = None
    ) -> None:
        size = 4 if kind == "bool" else width // 8
        super().__init__(name, size, size, self, 1)
        self.kind: ScalarKind = kind
        self.width = width
        self.suffix = suffix
        self.digits = digits
        self.extension = extension
        self.abstract = name.startswith("abstract")
        self.is_float = kind == "float"
        self.is_integer = kind in ("int", "uint")
        self.is_signed = kind in ("int", "float")
        self.mask = (1 << width) - 1
        """With all of its bits set."""
        self.exponent_bias = (1 << (width - digits - 1)) - 1 if self.is_float else 0
        self.least_normal = 2.0 ** (1 - self.exponent_bias) if self.is_float else 0.0
        if self.is_float:
            self.highest = (2 - 2.0 ** (1 - digits)) * 2.0**self.exponent_bias
            self.lowest = -self.highest
        elif self.is_integer:
            self.highest = self.mask >> self.is_signed
            self.lowest = self.highest - self.mask
        else:
            self.lowest, self.highest = False, True


class Vector(Type):
    __slots__ = ("count", "element")
    is_composite = True

    def __init__(self, element: Scalar, count: int) -> None:
        align = element.size * (2 if count == 2 else 4)
        super().__init__(f"vec{count}<{element}>", element.size * count, align, element, count)
        self.element = element
        self.count = count

    def child(self, index: int = 0) -> Scalar:
        return self.element


class Matrix(Type):
    """`count` columns, each an `element` of `rows` components, `stride` bytes apart."""

    __slots__ = ("count", "element", "rows", "stride")
    is_composite = True

    def __init__(self, scalar: Scalar, columns: int, rows: int) -> None:
        self.element = vector(scalar, rows)
        self.count = columns
        self.rows = rows
        self.stride = self.element.align
        super().__init__(f"mat{columns}x{rows}<{scalar}>", columns * self.stride, self.stride, scalar)
        self.leaves = columns

    def child(self, index: int = 0) -> Vector:
        return self.element


class Array(Type):
    """`count` is None for a run-time array. An override-expression as a count gets an `Override` of its own."""

    __slots__ = ("count", "element", "stride")
    is_composite = True

    def __init__(self, element: Type, count: int | Override | None) -> None:
        self.element = element
        self.count = count
        self.stride = round_up(element.size, element.align)
        suffix = "" if count is None else f", {count if isinstance(count, int) else count.name}"
        size = self.stride * (count if isinstance(count, int) else 1)
        super().__init__(f"array<{element}{suffix}>", size, element.align)
        self.leaves = element.leaves

    def child(self, index: int = 0) -> Type:
        return self.element


@dataclass(frozen=True, slots=True)
class IO:
    """How a parameter, result, member or global takes part in a stage's interface."""

    location: int | None = None
    builtin: str | None = None
    interpolation: str | None = None
    sampling: str | None = None
    invariant: bool = False
    blend_src: int | None = None
    depth_mode: str | None = None


@dataclass(slots=True, unsafe_hash=True)
class Member:
    """`explicit_align` and `explicit_size` are the attributes. `offset` is set by the struct. It is never changed."""

    name: str
    type: Type
    explicit_align: int | None
    explicit_size: int | None
    io: IO | None
    span: Span | None
    offset: int

    def __init__(  # One that `dataclass` makes is never compiled.
        self,
        name: str,
        type: Type,
        explicit_align: int | None = None,
        explicit_size: int | None = None,
        io: IO | None = None,
        span: Span | None = None,
        offset: int = 0,
    ) -> None:
        self.name, self.type, self.io, self.span, self.offset = name, type, io, span, offset
        self.explicit_align, self.explicit_size = explicit_align, explicit_size


class Struct(Type):
    """`predeclared` marks the results of `frexp` and the like, which WGSL text cannot name."""

    __slots__ = ("count", "members", "predeclared", "span")
    is_composite = True

    def __init__(self, name: str, members: Iterable[Member], span: Span | None = None, predeclared: bool = False):
        placed, end, align = [], 0, 1
        for member in members:
            member_align = member.explicit_align or member.type.align
            offset = round_up(end, member_align)
            attributes = member.explicit_align, member.explicit_size, member.io
            placed.append(Member(member.name, member.type, *attributes, member.span, offset))
            end = offset + (member.explicit_size or member.type.size)
            align = max(align, member_align)
        super().__init__(name, round_up(end, align), align)
        self.members = tuple(placed)
        self.count = len(placed)
        self.leaves = sum([member.type.leaves for member in placed])
        self.span = span
        self.predeclared = predeclared

    def child(self, index: int = 0) -> Type:
        return self.members[index].type


class Atomic(Type):
    __slots__ = ("element",)

    def __init__(self, element: Scalar) -> None:
        super().__init__(f"atomic<{element}>", element.size, element.align)
        self.element = element


class Buffer(Type):
    """Untyped bytes, which `bufferView` gives a type. `count` is their number, as for an array."""

    __slots__ = ("count",)

    def __init__(self, count: int | Override | None) -> None:
        suffix = "" if count is None else f"<{count if isinstance(count, int) else count.name}>"
        super().__init__(f"buffer{suffix}", count if isinstance(count, int) else 0, 4)
        self.count = count


class Pointer(Type):
    """A memory view. The IR has no references: lowering makes each load explicit."""

    __slots__ = ("access", "is_writable", "space", "store")
    store: Type

    def __init__(self, space: Space, store: Type, access: Access) -> None:
        super().__init__(f"ptr<{space}, {store}, {access}>" if space == "storage" else f"ptr<{space}, {store}>")
        self.space = space
        self.store = store
        self.access = access
        self.is_writable = access != "read"

    def child(self, index: int = 0) -> Pointer:
        return pointer(self.space, self.store.child(index), self.access)


@mypyc_attr(allow_interpreted_subclasses=True)
class Handle(Type):
    """A resource that is used as it is, with no pointer to it. `resource` is the `kind` of its `Binding`."""

    __slots__ = ("resource",)
    space: Any = "handle"
    is_handle = True

    def __init__(self, name: str, resource: str) -> None:
        super().__init__(name)
        self.resource = resource


class Sampler(Handle):
    __slots__ = ("comparison",)

    def __init__(self, comparison: bool) -> None:
        super().__init__("sampler_comparison" if comparison else "sampler", "sampler")
        self.comparison = comparison


class Texture(Handle):
    """`family` is the name without its template list. `dimension` is `1d`, `2d`, `3d` or `cube`."""

    __slots__ = (
        *("access", "arrayed", "depth", "dimension", "external", "family", "format", "is_writable", "multisampled"),
        "sampled",
    )  # fmt: skip

    def __init__(self, family: str, sampled: Scalar, format: str | None, access: Access) -> None:
        words = family.split("_")
        self.family = family
        self.sampled = sampled
        self.format = format
        self.access = access
        self.is_writable = access != "read"
        self.arrayed = "array" in words
        self.depth = "depth" in words
        self.external = "external" in words
        self.multisampled = "multisampled" in words
        self.dimension = next((word for word in words if word in ("1d", "3d", "cube")), "2d")
        template = f"<{format}, {access}>" if format else "" if self.depth or self.external else f"<{sampled}>"
        super().__init__(family + template, "storage_texture" if format else "texture")


SCALARS: Final = {
    scalar.name: scalar
    for scalar in (
        Scalar("bool", "bool", 1),
        Scalar("abstract-int", "int", 64),
        Scalar("i32", "int", 32, suffix="i"),
        Scalar("u32", "uint", 32, suffix="u"),
        Scalar("abstract-float", "float", 64, digits=53),
        Scalar("f32", "float", 32, suffix="f", digits=24),
        Scalar("f16", "float", 16, suffix="h", digits=11, extension="f16"),
        Scalar("i64", "int", 64, suffix="li", extension="int64"),
        Scalar("u64", "uint", 64, suffix="lu", extension="int64"),
        Scalar("f64", "float", 64, suffix="lf", digits=53, extension="float64"),
    )
}
"""Every scalar type, by name. The numbers stand in the order in which an abstract value prefers them."""
CONCRETE_SCALARS: Final = tuple(scalar for scalar in SCALARS.values() if not scalar.abstract)
INTEGERS: Final = tuple(scalar for scalar in CONCRETE_SCALARS if scalar.is_integer)
FLOATS: Final = tuple(scalar for scalar in CONCRETE_SCALARS if scalar.is_float)
SCALAR_EXTENSIONS: Final = tuple(dict.fromkeys(scalar.extension for scalar in CONCRETE_SCALARS if scalar.extension))

BOOL: Final = SCALARS["bool"]
I32: Final = SCALARS["i32"]
U32: Final = SCALARS["u32"]
F32: Final = SCALARS["f32"]
F16: Final = SCALARS["f16"]
I64: Final = SCALARS["i64"]
U64: Final = SCALARS["u64"]
F64: Final = SCALARS["f64"]
ABSTRACT_INT: Final = SCALARS["abstract-int"]
ABSTRACT_FLOAT: Final = SCALARS["abstract-float"]
WIDE_SCALARS: Final = (I64, U64, F64)
WORD_INTEGERS: Final = (I32, U32)
"""Where WGSL itself asks for 32 bits: for an index, a selector or a texture's coordinates."""
ATOMIC_SCALARS: Final = (*INTEGERS, F32)
TEXEL_SCALARS: Final = (F32, I32, U32)

VOID: Final = Type("void")
SAMPLER: Final = Sampler(comparison=False)
SAMPLER_COMPARISON: Final = Sampler(comparison=True)

T = TypeVar("T", bound=Type)

# Weak, because these may hold a shader's own structs, which must go when the shader does.
_interned: Final[WeakValueDictionary[tuple[object, ...], Any]] = WeakValueDictionary()
_interning: Final = threading.RLock()


def _intern(make: Callable[..., T], *parts: object) -> T:
    key = (make, *parts)
    found: T | None = _interned.get(key)
    if found is None:
        with _interning:
            found = _interned.setdefault(key, make(*parts))
    return found


@cache
def vector(element: Scalar, count: int) -> Vector:
    return _intern(Vector, element, count)


@cache
def matrix(scalar: Scalar, columns: int, rows: int) -> Matrix:
    return _intern(Matrix, scalar, columns, rows)


def array(element: Type, count: int | Override | None = None) -> Array:
    return _intern(Array, element, count)


def atomic(element: Scalar) -> Atomic:
    return _intern(Atomic, element)


def buffer(count: int | Override | None = None) -> Buffer:
    return _intern(Buffer, count)


def pointer(space: Space, store: Type, access: Access = "read_write") -> Pointer:
    key = space, access
    return store.pointers.get(key) or store.pointers.setdefault(key, Pointer(space, store, access))


def texture(family: str, sampled: Scalar = F32) -> Texture:
    return _intern(Texture, family, sampled, None, "read")


def storage_texture(family: str, format: str, access: Access) -> Texture:
    sampled = U32 if format.endswith("uint") else I32 if format.endswith("sint") else F32
    return _intern(Texture, family, U64 if format == WIDE_FORMAT else sampled, format, access)


_predeclared: dict[tuple[object, ...], Struct] = {}


def predeclared_struct(name: str, *members: tuple[str, Type]) -> Struct:
    """The one struct of that name and those members, such as `__frexp_result_f32`."""
    key = (name, *members)
    return _predeclared.get(key) or _predeclared.setdefault(
        key, Struct(name, [Member(*member) for member in members], predeclared=True)
    )


def with_scalar(shape: Type, scalar: Scalar) -> Type:
    """A scalar, vector or matrix like `shape`, made of `scalar`."""
    if isinstance(shape, Matrix):
        return matrix(scalar, shape.count, shape.rows)
    return vector(scalar, shape.lanes) if shape.lanes > 1 else scalar


def integer_holding(scalar: Scalar, signed: bool) -> Scalar:
    """The narrowest integer type, of a word or more, that has room for the bits of `scalar`."""
    wide_enough = [each for each in INTEGERS if each.is_signed == signed and each.width >= max(scalar.width, 32)]
    return min(wide_enough, key=lambda each: each.width)


def is_whole(type: Type) -> bool:
    """Whether it is an integer or a bool, or a vector of them."""
    return type.lanes > 0 and type.scalar is not None and not type.scalar.is_float


def is_integer(type: Type) -> bool:
    """Whether it is an integer or a vector of them."""
    return type.scalar is not None and type.scalar.is_integer


def is_wide(type: Type) -> bool:
    """Whether it is a scalar, vector or matrix of 64-bit numbers."""
    return type.scalar in WIDE_SCALARS


def child_count(type: Type) -> int | None:
    """How many components, columns, elements or members there are; None when there are none or it is not fixed."""
    return type.count if type.is_composite and isinstance(type.count, int) else None


def ios_in(type: Type, io: IO | None) -> list[IO]:
    """What a parameter, result or variable brings to a stage's interface: its own `io`, or those of its members."""
    ios = [member.io for member in type.members] if isinstance(type, Struct) else [io]
    return [each for each in ios if each]


def child_offset(type: Type, index: int) -> int:
    """Where a component, column, element or member starts, in bytes."""
    if isinstance(type, Struct):
        return type.members[index].offset
    return index * (type.stride if isinstance(type, (Array, Matrix)) else type.child().size)


FEW_LEAVES: Final = 32


def is_large(type: Type) -> bool:
    """Whether it is a struct with too many leaves to write out at each use."""
    return type.leaves > FEW_LEAVES and isinstance(type, Struct)


def outgrows(leaves: int, *types: Type) -> bool:
    """Whether code for that many leaves is out of proportion to the declarations that `types` are made from."""
    return leaves > 1024 and leaves > 16 * sum(each.count for each in nested_types(*types) if isinstance(each, Struct))


def runtime_tail(type: Type) -> tuple[int, int] | None:
    """The offset and stride of the run-time array that a type is, or ends in."""
    offset, last = (type.members[-1].offset, type.members[-1].type) if isinstance(type, Struct) else (0, type)
    return (offset, last.stride) if isinstance(last, Array) and last.count is None else None


def smallest_size(type: Type) -> int:
    """The bytes that a view of this type needs: up to the end of one element, where the length is not fixed."""
    return sum(runtime_tail(type) or (type.size,))


def nested_types(*types: Type) -> list[Type]:
    """Those types and all that they are made of or point to, each once and after its parts."""
    found: dict[Type, None] = {}
    for type in types:
        _add_type(type, found)
    return list(found)


def has_atomics(type: Type) -> bool:
    return any(isinstance(inner, Atomic) for inner in nested_types(type))


def innermost(type: Type) -> Type:
    """What is left of it without the pointer and the arrays around that."""
    type = type.store
    while isinstance(type, Array):
        type = type.element.store
    return type


def _add_type(type: Type, found: dict[Type, None]) -> None:
    if type in found:
        return
    if isinstance(type, Struct):
        _add_members(type, found)
    elif isinstance(type, Pointer):
        _add_type(type.store, found)
    elif isinstance(type, (Vector, Matrix, Array, Atomic)):
        _add_type(type.element, found)
    found[type] = None


@recursive
def _add_members(struct: Struct, found: dict[Type, None]) -> None:
    for member in struct.members:
        _add_type(member.type, found)
