"""Concrete inputs to try: made up as the shader asks for them, or taken from a model that the solver found."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from random import Random

from ...ir.types import U32, Array, Atomic, Buffer, Pointer, Struct, Texture, Type, array, child_count, child_offset
from ...semantics.algebra import Value
from ...semantics.concrete import CONCRETE, to_bits
from ...semantics.symbolic import Term
from ..formula import evaluate
from ..interface import Port
from ..interpreter import Image, Sampler
from ..interpreter.memory import Memory
from ..interpreter.textures import as_stored, padded
from ..interpreter.world import least_size
from ..search import edge_values
from .values import Address

_MOST_SCALARS = 2048
"""The rest of a large buffer is zeros."""
_LONGEST_ARRAY = 4096
_ID_BUILTINS = ("local_invocation", "global_invocation", "workgroup_", "num_", "subgroup_", "position")
"""The builtins that must agree with each other, and so are left to the interpreter."""

Hints = dict[str, dict[int, tuple[str, Value]]]
"""By the key of an input, and by offset: the kind and value of a scalar."""


def hints_from(model: Mapping[Term, Value], addresses: Mapping[str, Address]) -> Hints:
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
    last = type.members[-1].type if isinstance(type, Struct) else type
    if isinstance(last, Array | Buffer) and last.count is None:
        return last.stride if isinstance(last, Array) else 16
    return 0


@dataclass
class Trial:
    """One set of inputs. Each is made when it is first asked for, and is then the same for both sides."""

    seed: int
    notable: Mapping[str, Sequence[Value]]
    """By kind: the constants of the shaders."""
    defaulted: Container[str]
    """The keys of the overrides that need no value."""
    hints: Hints = field(default_factory=dict)
    data: dict[str, tuple[Port, bytes]] = field(default_factory=dict)
    """Each buffer, input and override, as bytes."""
    buffers: set[str] = field(default_factory=set)
    handles: dict[str, tuple[Port, Value]] = field(default_factory=dict)
    steps: int = 0
    """How many the interpreter has spent on it."""

    def hinted(self, key: str, offset: int = 0) -> Value | None:
        return self.hints.get(key, {}).get(offset, (None, None))[1]

    def _scalar(self, kind: str, random: Random) -> Value:
        """Most trials keep to tame numbers, with which indices stay in range and floats stay finite."""
        if kind == "bool":
            return random.random() < 0.5
        wild = (0.0, 0.0, 0.3, 0.8)[self.seed % 4]
        if random.random() < wild:
            near = [CONCRETE.of(kind).const(n + random.randint(-1, 2)) for n in self.notable.get(kind, ())]
            bits = [CONCRETE.of(kind).const(random.getrandbits(32))] if kind in ("i32", "u32") else []
            return random.choice(
                random.choice([edge_values(kind), near or edge_values(kind), bits or edge_values(kind)])
            )
        if kind in ("i32", "u32"):
            return random.randint(-2 if kind == "i32" and self.seed % 2 else 0, 9 if self.seed % 2 else 3)
        return CONCRETE.of(kind).const(random.uniform(-2, 4) if self.seed % 2 else random.random())

    def _bytes(self, port: Port, key: str) -> bytes:
        if key not in self.data:
            random, hints = Random(f"{self.seed} {key}"), self.hints.get(key, {})
            type = port.type.store if isinstance(port.type, Pointer) else port.type
            size = least_size(type)
            if stride := tail_stride(type):
                length = self.hinted(f"length of {key}")
                if length is None:
                    length = max([random.choice((8, 16, 64)), *(offset // stride + 1 for offset in hints)])
                size += (min(length, _LONGEST_ARRAY) - 1) * stride
            memory = Memory(port.name, type, size)
            chosen = [
                (at, scalar.name, self._scalar(scalar.name, random))
                for at, scalar in islice(scalars_in(type, size), _MOST_SCALARS)
            ]
            for at, kind, value in [*chosen, *((at, *hint) for at, hint in hints.items() if at < size)]:
                width = 2 if kind == "f16" else 4
                memory.data[at : at + width] = to_bits(kind, value).to_bytes(width, "little")
            self.data[key] = port._replace(type=type), bytes(memory.data)
        return self.data[key][1]

    def resource(self, port: Port) -> Value:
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
            floats = type.sampled.kind == "float"
            texels = [
                padded([random.random() if floats else random.randint(0, 9) for _ in range(4)], floats)
                for _ in range(size[0] * size[1] * size[2])
            ]
            images.append(Image(size, [as_stored(type.format, texel) for texel in texels] if type.format else texels))
        return images

    def input(self, port: Port, number: int) -> Value | None:
        """Invocation 0 is the one that is compared; the others are its neighbours in a quad."""
        if port.builtin and port.builtin.startswith(_ID_BUILTINS):
            return None
        key = (
            f"{port.key} of neighbour {number}" if number and "flat" not in port.key and not port.builtin else port.key
        )
        return value_of(port.type, self._bytes(port, key))

    def override(self, port: Port) -> Value | None:
        is_set = self.hinted(f"set {port.key}")
        if is_set is False or (is_set is None and port.key in self.defaulted and self.seed % 2 == 0):
            return None
        return value_of(port.type, self._bytes(port, port.key))


def value_of(type: Type, data: bytes) -> Value:
    return Memory("", type, bytearray(data)).whole().load(type)
