"""Concrete inputs to try: made up as the shader asks for them, or taken from a model that the solver found."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random

from ...interpreter import Image, Machine, RunError, Sampler
from ...interpreter.dispatch import Triple
from ...interpreter.memory import Memory, Place
from ...interpreter.ports import Port, override_port, shape
from ...interpreter.textures import as_stored, padded
from ...interpreter.world import least_size
from ...ir import Const, ops
from ...ir.types import (
    SCALARS,
    U32,
    Array,
    Atomic,
    Buffer,
    Pointer,
    Scalar,
    Texture,
    Type,
    array,
    child_count,
    child_offset,
    runtime_tail,
)
from ...semantics.algebra import Datum, scalars_of
from ...semantics.concrete import CONCRETE, to_bits
from ...semantics.symbolic import Sym
from ..solver.query import evaluate
from ..solver.search import edge_values
from .problem import Problem
from .symbolic_values import Address

_MOST_SCALARS = 1 << 14
"""The rest of a large array of fixed length is zeros."""
_PERIOD = 509
"""A buffer's scalars repeat after this many. It is a prime, so that no stride of a shader's is in step with it."""
_LONGEST_ARRAY = 1 << 14
_VARIED = 64
_SCHEDULES = (0, 0, 0, 1, 0, 2, 1)
_SUBGROUP_SIZES = (4, 4, 8, 4, 32)
_ID_BUILTINS = ("local_invocation", "global_invocation", "workgroup_", "num_", "subgroup_", "position")
"""The builtins that must agree with each other, and so are left to the interpreter."""

Hints = dict[str, dict[int, tuple[str, Datum]]]
"""By the key of an input, and by offset: the kind and value of a scalar."""


def hints_from(model: Mapping[Sym, Datum], addresses: Mapping[str, Address]) -> Hints:
    known = evaluate([arg for term in model for arg in term.args], dict(model))
    hints: Hints = {}
    for term, value in model.items():
        address = addresses.get(term.payload)
        if address and len(address.strides) == len(term.args):
            offset = address.offset + sum(known[arg] * n for arg, n in zip(term.args, address.strides, strict=True))
            hints.setdefault(address.key, {}).setdefault(offset, (term.kind, value))
    return hints


def scalars_in(type: Type, size: int, start: int = 0) -> Iterator[tuple[int, Type]]:
    """The offset and type of each scalar, where a run-time array goes on up to `size`."""
    if isinstance(type, Buffer):
        yield from scalars_in(array(U32), size)
    elif isinstance(type, Atomic) or type.lanes == 1:
        yield start, type.element if isinstance(type, Atomic) else type
    else:
        count = child_count(type) or ((size - start) // type.stride if isinstance(type, Array) else 0)
        for k in range(count):
            yield from scalars_in(type.child(k), size, start + child_offset(type, k))


def tail_stride(type: Type) -> int:
    if tail := runtime_tail(type):
        return tail[1]
    return 16 if isinstance(type, Buffer) and type.count is None else 0


class Demands:
    """What the two sides ask of any trial."""

    def __init__(self, problem: Problem) -> None:
        self.notable: dict[str, list[Datum]] = {}
        """By kind: the constants of the shaders."""
        for value in (value for side in problem.sides for value in side.values):
            if isinstance(value, Const) and value.type.scalar:
                self.notable.setdefault(value.type.scalar.name, []).extend(scalars_of(value.data))
        overrides = [override for side in problem.sides for override in side.module.overrides]
        needed = {override_port(override).key for override in overrides if override.default is None}
        self.defaulted = {override_port(override).key for override in overrides} - needed
        """The keys of the overrides that need no value."""
        self.types: dict[str, list[Type]] = {}
        """By key: what each side takes an input or a buffer for."""
        self.in_bytes, self.is_compiled = problem.in_bytes, problem.is_compiled
        ports = [port for side in problem.sides for port in side.ports]
        for port in ports:
            self.types.setdefault(port.key, []).append(port.type.store)
        builtins = [port.builtin or "" for port in ports]
        self.has_workgroups = any(name.startswith(("global_", "workgroup_", "num_workgroups")) for name in builtins)
        self.has_subgroups = any("subgroup" in name for name in builtins) or any(
            side.has(ops.CONVERGENT) for side in problem.sides
        )

    def fitting(self, key: str, size: int) -> int:
        """The fewest bytes from `size` up that hold each side's type, and if they can, whole elements of each."""
        types = self.types[key]
        size = max(size, self.in_bytes.get(key, 0), *map(least_size, types))
        tails = [(least_size(type), stride) for type in types if (stride := tail_stride(type))]
        sizes = range(size + -size % 4, size + 4 + math.lcm(4, *(stride for _, stride in tails)), 4)
        return next((n for n in sizes if all((n - least) % stride == 0 for least, stride in tails)), sizes[0])


@dataclass
class Trial:
    """One set of inputs. Each is made when it is first asked for, and is then the same for both sides."""

    seed: int
    demands: Demands
    max_steps: int
    """For each run."""
    hints: Hints = field(default_factory=dict)
    steps_to_confirm: int = 0
    """What `max_steps` may rise to, once one invocation alone has shown a difference."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The fewest bytes that some buffers are to have."""
    data: dict[str, tuple[Port, bytes]] = field(default_factory=dict)
    """Each buffer, input and override, as bytes."""
    buffers: set[str] = field(default_factory=set)
    handles: dict[str, tuple[Port, Datum]] = field(default_factory=dict)
    steps: int = 0
    """How many the interpreter has spent on it."""
    longest_run: int = 0
    reach: dict[str, int] = field(default_factory=dict)
    """For each buffer that was too short: the bytes that would have done."""
    scale: int = 0
    """How large its tame integers get, if not just a few units."""
    _noise: dict[tuple[str, int], bytes] = field(default_factory=dict)

    @property
    def work(self) -> int:
        """Its steps, and about as many as it took to make its inputs."""
        return self.steps + sum(min(len(data), 1 << 16) for _, data in self.data.values()) // 8

    @property
    def schedule(self) -> int:
        return _SCHEDULES[self.seed % len(_SCHEDULES)]

    @property
    def subgroup_size(self) -> int:
        hinted = self.hinted("@builtin(subgroup_size)")
        if hinted in (4, 8, 16, 32, 64, 128):
            return int(hinted)
        return _SUBGROUP_SIZES[self.seed % len(_SUBGROUP_SIZES)] if self.demands.has_subgroups else 4

    def _triple(self, builtin: str) -> list[int | None]:
        return [self.hinted(f"@builtin({builtin})", 4 * axis) for axis in range(3)]

    def workgroups(self) -> tuple[Triple, Triple]:
        """The one to look at, and how many there are."""
        x, y, z = (min(at or 0, 65534) for at in self._triple("workgroup_id"))
        if self.demands.has_workgroups and not self.hints:
            x, y, z = x + self.seed % 3, y + (self.seed % 11 == 4), z + (self.seed % 11 == 9)
        counts = zip((x, y, z), self._triple("num_workgroups"), strict=True)
        width, height, depth = (max(at + 1, min(count or 0, 65535)) for at, count in counts)
        return (x, y, z), (width, height, depth)

    def local_id(self, size: Triple) -> Triple:
        random, hinted = Random(self.seed), self._triple("local_invocation_id")
        # Where sizes are small, only the first invocations have work to do.
        ends = [random.choice((1, n)) if self.scale else n for n in size]
        x, y, z = (
            random.randrange(end) if at is None else at % n for at, n, end in zip(hinted, size, ends, strict=True)
        )
        return x, y, z

    def pixel(self) -> tuple[int, int]:
        random, hinted = Random(self.seed), self._triple("position")[:2]
        x, y = (int(at) if at is not None and 0 <= at < 16384 else random.randrange(4) for at in hinted)
        return x, y

    def note(self, machine: Machine, steps: int) -> None:
        """Learns from a run that has ended."""
        self.longest_run = max(self.longest_run, steps)
        for key, (port, place) in machine.resources.items():
            size = machine.world.reach.get(place.memory, 0) if isinstance(place, Place) else 0
            if size and len(place.memory.data) < size <= _LONGEST_ARRAY * tail_stride(port.type.store):
                self.reach[key] = max(self.reach.get(key, 0), size)

    def lengthened(self, spare: int = 1) -> Trial:
        """The same, with buffers that hold what its runs reached for, `spare` times over."""
        data = {key: held for key, held in self.data.items() if key not in self.reach}
        sizes = self.sizes | {key: spare * size for key, size in self.reach.items()}
        return replace(self, sizes=sizes, data=data, steps=0, reach={})

    def varied(self, other: Trial) -> Trial:
        """`other` with this one's inputs, but for some of the first scalars of each, which it makes anew."""
        random, data = Random(other.seed), {}
        for key, (port, held) in self.data.items():
            changed, scalars = bytearray(held), list(islice(scalars_in(port.type, len(held)), _VARIED))
            for at, scalar in random.sample(scalars, random.randint(0, len(scalars) // 4 + bool(scalars))):
                changed[at : at + scalar.size] = _encoded(scalar.name, other._scalar(scalar.name, random))
            data[key] = port, bytes(changed)
        return replace(other, data=data, sizes=self.sizes, handles=dict(self.handles))

    def noise(self, type: Type, size: int) -> bytes:
        """Contents for a variable, the same for all of its shape."""
        key = shape(type), size
        if key not in self._noise:
            self._fill(data := bytearray(size), type, Random(self.seed))
            self._noise[key] = bytes(data)
        return self._noise[key]

    def hinted(self, key: str, offset: int = 0) -> Datum | None:
        return self.hints.get(key, {}).get(offset, (None, None))[1]

    def _scalar(self, kind: str, random: Random) -> Datum:
        """Most trials keep to tame numbers, with which indices stay in range and floats stay finite."""
        if kind == "bool":
            return random.random() < 0.5
        type, wild = SCALARS[kind], (0.0, 0.0, 0.3, 0.8)[self.seed % 4]
        if random.random() < wild:
            near = [CONCRETE.of(kind).const(n + random.randint(-1, 2)) for n in self.demands.notable.get(kind, ())]
            bits = [CONCRETE.of(kind).const(random.getrandbits(type.width))] if type.is_integer else []
            edges = [x for x in edge_values(kind) if not self.demands.is_compiled or _is_ordinary(type, x)]
            return random.choice(random.choice([edges, near or edges, bits or edges]))
        if self.scale and type.is_integer:
            # Just past one of the shader's constants, a count often starts another round or tile.
            if (
                random.random() < 0.15
                and 0 < (known := random.choice(self.demands.notable.get(kind, [0]))) < self.scale
            ):
                return known + 1
            most = self.scale if self.seed % 5 < 3 else random.choice((1, 4, self.scale))
            return random.randint(-2 if type.is_signed and self.seed % 2 else 0, most)
        if self.scale and self.seed % 5 % 2 == 0:
            # Sums and products of these are exact, and some are equal.
            return random.randrange(-64, 200) / 16
        if type.is_integer:
            return random.randint(-2 if type.is_signed and self.seed % 2 else 0, 9 if self.seed % 2 else 3)
        return CONCRETE.of(kind).const(random.uniform(-2, 4) if self.seed % 2 else random.random())

    def _bytes(self, port: Port, key: str) -> bytes:
        if key not in self.data:
            random, hints, type = Random(f"{self.seed} {key}"), self.hints.get(key, {}), port.type.store
            size = least_size(type)
            if stride := tail_stride(type):
                length = self.hinted(f"length of {key}")
                if length is None:
                    length = max([random.choice((8, 16, 64)), *(offset // stride + 1 for offset in hints)])
                size += (min(length, _LONGEST_ARRAY) - 1) * stride
            size = self.demands.fitting(port.declared_key, max(size, self.sizes.get(key, 0)))
            if (words := self.hinted(f"length of the words of {key}")) and key not in self.sizes:
                size = 4 * max(min(words, _LONGEST_ARRAY), -(-self.demands.in_bytes.get(port.declared_key, 0) // 4))
            memory = Memory(port.name, type, size)
            for view in {shape(view): view for view in reversed(self.demands.types[port.declared_key])}.values():
                self._fill(memory.data, view, random)
            for at, (kind, value) in hints.items():
                encoded = _encoded(kind, value)
                if at + len(encoded) <= size:
                    memory.data[at : at + len(encoded)] = encoded
            self.data[key] = port._replace(type=type), bytes(memory.data)
        return self.data[key][1]

    def _fill(self, data: bytearray, type: Type, random: Random) -> None:
        made: dict[tuple[int, Type], bytes] = {}
        start, stride = runtime_tail(type) or (len(data), 0)
        end = min(len(data), start + _PERIOD * stride)
        for number, (at, scalar) in enumerate(islice(scalars_in(type, end), _MOST_SCALARS)):
            key = number % _PERIOD, scalar
            if key not in made:
                made[key] = _encoded(scalar.name, self._scalar(scalar.name, random))
            data[at : at + scalar.size] = made[key]
        if end < len(data):
            data[start:] = (data[start:end] * (len(data) // (end - start) + 1))[: len(data) - start]

    def _value(self, port: Port, key: str) -> Datum:
        if len({type.scalar for type in self.demands.types[port.key]}) > 1:
            raise RunError(f"'{port.name}' has different types on the two sides")
        return value_of(port.type, self._bytes(port, key))

    def count(self, port: Port) -> int:
        """Of a binding array that has none. Its last element is made, so that a counterexample shows the count."""
        count = min(self.hinted(f"length of the binding array {port.key}") or 1 + self.seed % 4, _LONGEST_ARRAY)
        self.resource(port.element(count - 1))
        return int(count)

    def resource(self, port: Port) -> Datum:
        if isinstance(port.type, Pointer):
            self.buffers.add(port.key)
            return self._bytes(port, port.key)
        if port.key not in self.handles:
            random = Random(f"{self.seed} {port.key}")
            if isinstance(port.type, Texture):
                self.handles[port.key] = port, self._images(port.type, random)
            else:
                filter, address = random.choice(("nearest", "linear")), random.choice(("repeat", "clamp-to-edge"))
                self.handles[port.key] = port, Sampler(filter, address)  # type: ignore[arg-type]
        return self.handles[port.key][1]

    def _images(self, type: Texture, random: Random) -> list[Image]:
        layers = (6 if type.dimension == "cube" else 1) * (2 if type.arrayed else 1)
        extents = (
            [4] * 4
            if type.multisampled
            else [4]
            if type.format or type.external or type.dimension == "1d"
            else [4, 2, 1]
        )
        images = []
        for n in extents:
            size = (n, 1 if type.dimension == "1d" else n, n if type.dimension == "3d" else layers)
            floats = type.sampled.is_float
            texels = [
                padded([random.random() if floats else random.randint(0, 9) for _ in range(4)], floats)
                for _ in range(size[0] * size[1] * size[2])
            ]
            images.append(Image(size, [as_stored(type.format, texel) for texel in texels] if type.format else texels))
        return images

    def input(self, port: Port, number: int) -> Datum | None:
        """Invocation 0 is the one that is compared; the others are its neighbours in a quad."""
        if port.builtin and port.builtin.startswith(_ID_BUILTINS):
            return None
        varies = number and "flat" not in port.manner and not port.builtin
        return self._value(port, neighbour_key(port, number) if varies else port.key)

    def override(self, port: Port) -> Datum | None:
        is_set = self.hinted(f"set {port.key}")
        if is_set is False or (is_set is None and port.key in self.demands.defaulted and self.seed % 2 == 0):
            return None
        return self._value(port, port.key)


def _is_ordinary(type: Scalar, value: Datum) -> bool:
    """A compiler may assume that no float overflows, and may flush the smallest to zero."""
    return not type.is_float or not value or type.least_normal**0.25 < abs(value) < type.highest**0.25


def neighbour_key(port: Port, number: int) -> str:
    return f"{port.key} of neighbour {number}"


def _encoded(kind: str, value: Datum) -> bytes:
    return to_bits(kind, value).to_bytes(SCALARS[kind].size, "little")


def value_of(type: Type, data: bytes) -> Datum:
    return Memory("", type, bytearray(data)).whole().load(type)
