"""What the invocations of one run share: its inputs, its rules, and the operations that need no invocation."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from ..diagnostics import Span
from ..ir import Op, Override, Term, Type, ops
from ..ir.terms import zero_data
from ..ir.types import Array, Buffer, Pointer, Texture, child_count, smallest_size
from ..options.device import NO_GUARANTEES
from ..recursion import recursive
from ..semantics.algebra import Algebra, Datum
from ..semantics.concrete import CONCRETE
from ..semantics.expansions import expansion
from ..semantics.meanings import Meaning, defined_meaning, lift, meaning
from ..semantics.overloads import argument_roles
from . import textures
from .memory import Memory, Place, RunError, Undefined
from .ports import Port, override_port
from .races import RaceWatch

OutOfRange: TypeAlias = Literal["clamp", "first", "apart", "undefined"]


class Checks(NamedTuple):
    """The accesses out of range that a device makes harmless: a load gives zero, and a store is dropped."""

    buffers: bool = False
    """Only an index into the run-time array of a storage buffer. An atomic there gives an undefined value."""
    texels: bool = False
    """The coordinates, layer and sample of a load."""
    levels: bool = False
    """The level of a load."""
    texel_stores: bool = True


def checks_of(device: Collection[str]) -> Checks:
    """By Vulkan's rules. The compiler has its own table, so that a mistake there cannot vouch for itself."""
    levels = "robust_image_access2" in device
    texels = levels or "robust_image_access" in device
    return Checks("robust_buffer_access" in device, texels, levels, NO_GUARANTEES not in device)


@dataclass
class Launch:
    """The inputs of a run. Each callback is asked only for what the shader uses."""

    resource: Callable[[Port], Datum]
    """Bytes for a buffer, a list of images for a texture, or a sampler."""
    input: Callable[[Port, int], Datum | None]
    """For an input and the number of an invocation: its value, or None to leave a builtin to the interpreter."""
    override: Callable[[Port], Datum | None]
    max_steps: int = 50_000_000
    subgroup_size: int = 4
    out_of_range: OutOfRange = "clamp"
    """What an index past the end names: the last or first element, a location of its own, or nothing at all."""
    algebra: Algebra = field(default=CONCRETE)
    foreign: bool = False
    """Whether an operation without a known meaning may be given an arbitrary one."""
    schedule: int = 0
    """How invocations take turns: 0 in order, 1 in reverse, and any other seeds a turn for each shared access."""
    watchful: bool = False
    """Whether these are `Undefined` too: reading what was never written, using an undefined value, a barrier that only
    some invocations reach, and a loop that repeats itself. Otherwise what is undefined is `filler`."""
    filler: int = 0
    """A byte."""
    checks: Checks = field(default=Checks())
    """The exceptions, where an access out of range is undefined."""
    races: RaceWatch | None = None
    """Is told of each plain access to workgroup memory."""
    count: Callable[[Port], int] = field(default=lambda port: 1)
    """How many elements are bound to a binding array that does not say."""


class Elements(NamedTuple):
    """What a binding array stands for."""

    length: int
    at: Callable[[int], Datum]


class World:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.steps_left = launch.max_steps
        self.indeterminate = False
        """Whether some invocation has used a value that the specification leaves open."""
        self.has_undefined = False
        """Whether any undefined value has been made."""
        self.changes = 0
        """Goes up when memory that invocations share changes, or another may have had a turn."""
        self.stray: tuple[str, Span | None] | None = None
        """The first store to an element out of range: which element, and where."""
        self.out_of_range = False
        """Whether any index has been."""
        self.reach: dict[Memory, int] = {}
        """For a buffer whose run-time array was too short: the size in bytes that would have done."""
        self.parts_at_barrier = False
        """Whether only some invocations of a workgroup have reached one."""
        self.visited: set[int] = set()
        """The `id` of each block that has been entered."""
        self.computes: dict[Term, Meaning] = {}
        self._meanings: dict[tuple[Op, Type, tuple[Type, ...]], Meaning] = {}

    @recursive
    def override(self, override: Override, evaluate: Callable[..., Datum]) -> Datum:
        given = self.launch.override(override_port(override)) if override.settable else None
        if given is None and override.default is None:
            raise RunError(f"the override '{override.name}' needs a value")
        return evaluate(override.default) if given is None else given

    def prepare(self, term: Term) -> Meaning:
        found = self.computes[term] = self.meaning(term.op, term.argument_types(), term.type)
        return found

    def meaning(self, op: Op, arg_types: tuple[Type, ...], type: Type) -> Meaning:
        """Of an operation that changes nothing and waits for nobody."""
        key = (op, type, arg_types)
        found = self._meanings.get(key)
        if found is None:
            if op is ops.INDEX:
                found = self._checked_index(arg_types[0], type)
            else:
                found = meaning(self.launch.algebra, op, arg_types, type, self._reader)
            self._meanings[key] = found
        return found

    def _checked_index(self, whole: Type, part: Type) -> Meaning:
        count = child_count(whole) or 0

        def index(parts: Datum, index: int) -> Datum:
            if not 0 <= index < count and self._strays(index, count):
                return lift(CONCRETE, part, zero_data(part))
            return parts[index if 0 <= index < count else self._clamped(count)]

        return index

    def _clamped(self, count: int) -> int:
        return 0 if self.launch.out_of_range == "first" else count - 1

    def _strays(self, index: int, count: int, is_checked: bool = False) -> bool:
        self.out_of_range = True
        if is_checked:
            return True
        if self.launch.out_of_range == "undefined":
            elements = "is 1 element" if count == 1 else f"are {count} elements"
            raise Undefined(f"uses the index {index} where there {elements}")
        return self.launch.out_of_range == "apart"

    def _reader(self, op: Op, arg_types: tuple[Type, ...], type: Type) -> Meaning:
        if definition := expansion(op, type, arg_types):
            return defined_meaning(self.launch.algebra, self.meaning, definition)
        store = arg_types[0].store if arg_types and isinstance(arg_types[0], Pointer) else type
        if op is ops.LOAD:
            return lambda place: place.load(type)
        if op is ops.ACCESS:
            return lambda place, index: self._access(store, place, index)
        if op is ops.ELEMENT:
            return self._element
        if op is ops.ELEMENT_COUNT:
            return lambda elements: elements.length
        if op is ops.ARRAY_LENGTH:
            return lambda place: place.length(store)
        if ops.BUILTINS.get(op.name) is not op:
            return self.foreign(op, type)
        if op.name == "bufferLength":
            return lambda place: place.end - place.offset
        if isinstance(type, Pointer):
            return lambda place, *span: self._view(type.store, place, *span)
        roles = argument_roles(op, arg_types)
        texture = arg_types[roles.index("texture")]
        assert isinstance(texture, Texture)
        return lambda *args: self.read_texture(op, texture, dict(zip(roles, args, strict=True)))

    def _element(self, elements: Elements, index: int) -> Datum:
        if not 0 <= index < elements.length:
            self._strays(index, elements.length)
            index = self._clamped(elements.length)
        return elements.at(index)

    def _access(self, type: Type, place: Place, index: int) -> Place:
        count = place.length(type)
        if 0 <= index < count:
            return place.part(type, index)
        is_runtime = isinstance(type, Array) and type.count is None
        if isinstance(type, Array) and is_runtime:
            self.reach[place.memory] = max(self.reach.get(place.memory, 0), place.offset + (index + 1) * type.stride)
        if not self._strays(index, count, is_runtime and place.memory.shared and self.launch.checks.buffers):
            return place.part(type, self._clamped(count))
        memory, key = place.memory, (place.offset, type.size, index & 0xFFFFFFFF)
        if key not in memory.beyond:
            memory.beyond[key] = Memory(
                f"element {index} in {memory.name}", type.child(), type.child().size, memory.shared
            )
            memory.beyond[key].is_stand_in = True
        return memory.beyond[key].whole()

    def _view(self, type: Type, place: Place, offset: int, size: int | None = None) -> Place:
        start = place.offset + (offset & 0xFFFFFFFF & -type.align)
        end = place.end if size is None else start + (size & 0xFFFFFFFF)
        if end > place.end or start + least_size(type) > end:
            if self.launch.watchful:
                raise Undefined("makes a view that does not fit its buffer")
            self.indeterminate = True
            return Memory("an invalid view", type, least_size(type)).whole()
        return Place(place.memory, start, end)

    def read_texture(self, op: Op, type: Texture, args: dict[str, Datum]) -> Datum:
        name, images = op.name, args["texture"]
        if name == "textureLoad":
            image, position = textures.address(images, args, clamped=False)
            if position is None:
                self.out_of_range = True
                image, position = textures.address(images, args, self.launch.out_of_range == "clamp")
            texel = textures.padded((0, 0, 0, 0), type.sampled.is_float)
            if position is not None:
                texel = image.texels[position]
            elif self.launch.out_of_range == "undefined":
                checks = self.launch.checks
                if not (checks.texels if 0 <= args.get("level", 0) < len(images) else checks.levels):
                    raise Undefined("loads a texel that is out of range")
            return texel[0] if type.depth else texel
        if name == "textureSampleBaseClampToEdge":
            args["sampler"] = textures.Sampler(args["sampler"].filter)
        if op.traits & ops.SAMPLES:
            return textures.sample(type, images, args)
        if op.traits & ops.GATHERS:
            return textures.gather(type, images, args)
        if self.launch.out_of_range == "undefined" and not 0 <= args.get("level", 0) < len(images):
            raise Undefined("asks for the size of a level that is out of range")
        return textures.query(name, type, images, args)

    def foreign(self, op: Op, type: Type) -> Meaning:
        """Some function of the arguments, the same in every run."""
        if not self.launch.foreign:
            raise RunError(f"the interpreter does not know the operation '{op}'")
        if isinstance(type, Pointer):
            return lambda *args: Memory(f"{op}{tuple(map(described, args))}", type.store, type.store.size).whole()

        def scatter(type: Type, seed: int) -> Datum:
            if type.lanes == 1:
                return CONCRETE.of(type.name).const(seed % 2 if type.name == "bool" else 64 * (1 + seed % 7))
            return tuple(scatter(type.child(k), zlib.crc32(b"%d" % k, seed)) for k in range(child_count(type) or 0))

        return lambda *args: scatter(type, zlib.crc32(repr((op.name, *map(described, args))).encode()))


def described(value: Datum) -> Datum:
    """An argument in a form that can be compared with one from another run."""
    if isinstance(value, Place):
        return value.memory.name, value.offset
    return "a texture" if isinstance(value, list) else value


def least_size(type: Type) -> int:
    """The fewest bytes that can hold the type: with one element, if it ends in a run-time array."""
    return max(type.size, 4) if isinstance(type, Buffer) and type.count is None else smallest_size(type)
