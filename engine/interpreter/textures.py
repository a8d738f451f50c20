"""Textures and samplers, by WebGPU's ideal formulas: no anisotropy, and no filtering across the edges of a cube."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from operator import eq, ge, gt, le, lt, ne
from typing import Literal, TypeAlias

from ..ir.types import Texture
from ..semantics.algebra import Datum, scalars_of
from ..semantics.concrete import rounding

Texel: TypeAlias = tuple[Datum, Datum, Datum, Datum]
Arguments: TypeAlias = Mapping[str, Datum]
"""The arguments of a texture function, by the names of its parameters."""

_COMPARISONS = {"less": lt, "less-equal": le, "greater": gt, "greater-equal": ge, "equal": eq, "not-equal": ne}
_to_f32, _to_f16 = rounding("f32"), rounding("f16")


@dataclass(frozen=True)
class Sampler:
    """`filter` is for magnifying, minifying and between mip levels. The words are WebGPU's."""

    filter: Literal["nearest", "linear"] = "nearest"
    address: Literal["clamp-to-edge", "repeat", "mirror-repeat"] = "clamp-to-edge"
    compare: Literal["less", "less-equal", "greater", "greater-equal", "equal", "not-equal"] = "less"


@dataclass
class Image:
    """One mip level, or one sample of each texel. `size` is width, height, and depth or layers; x runs fastest."""

    size: tuple[int, int, int]
    texels: list[Texel]

    def position(self, x: int, y: int = 0, z: int = 0) -> int | None:
        width, height, depth = self.size
        return (z * height + y) * width + x if 0 <= x < width and 0 <= y < height and 0 <= z < depth else None

    def __getitem__(self, coords: tuple[int, ...]) -> Texel:
        """The texel at x, y and z."""
        position = self.position(*coords)
        if position is None:
            raise IndexError(f"{coords} is outside an image of size {self.size}")
        return self.texels[position]


Images: TypeAlias = Sequence[Image]


def _clamp(number: Datum, low: Datum, high: Datum) -> Datum:
    return max(low, min(number, high))


def query(name: str, type: Texture, images: Images, args: Arguments) -> Datum:
    if name == "textureNumLayers":
        return images[0].size[2] // (6 if type.dimension == "cube" else 1)
    if name != "textureDimensions":
        return len(images)
    size = images[min(args.get("level", 0) & 0xFFFFFFFF, len(images) - 1)].size
    return size[0] if type.dimension == "1d" else size if type.dimension == "3d" else size[:2]


def address(images: Images, args: Arguments, clamped: bool) -> tuple[Image, int | None]:
    """The texel that a load or store names."""
    wanted = args.get("level", args.get("sample_index", 0)) & 0xFFFFFFFF
    image = images[min(wanted, len(images) - 1)]
    coords = [*scalars_of(args["coords"]), *([args["array_index"]] if "array_index" in args else [])]
    if clamped:
        coords = [min(coord & 0xFFFFFFFF, extent - 1) for coord, extent in zip(coords, image.size, strict=False)]
    return image, image.position(*coords) if clamped or wanted < len(images) else None


def as_stored(format: str, texel: Texel) -> Texel:
    """What a load gives back after a store of `texel` in that format."""
    if format.startswith(("rgb10", "rg11")):
        widths, kind = ((10, 10, 10, 2), format[7:]) if format.startswith("rgb10") else ((11, 11, 10), "ufloat")
    else:
        channels, bits, kind = re.split(r"(\d+)", format)
        widths = (int(bits),) * len(channels)  # type: ignore[assignment]
    stored = [_channel(kind, width, value) for width, value in zip(widths, texel, strict=False)]
    return padded(stored, "int" not in kind)


def padded(channels: Sequence[Datum], floats: bool) -> Texel:
    red, green, blue, alpha = list(channels) + [0, 0, 0, 1][len(channels) :]
    number = _to_f32 if floats else int
    return number(red), number(green), number(blue), number(alpha)


def _channel(kind: str, bits: int, value: Datum) -> Datum:
    most = (1 << bits - kind.startswith("s")) - 1
    if kind.endswith("int"):
        return _clamp(value, -most - 1 if kind == "sint" else 0, most)
    if kind.endswith("norm"):
        return round(_clamp(value, -1 if kind == "snorm" else 0, 1) * most) / most if value == value else 0.0
    if kind == "ufloat" and value <= 0:
        return 0.0
    if kind == "ufloat" and math.isfinite(value):
        unit = 2.0 ** (max(math.frexp(value)[1] - 1, -14) - (bits - 5))
        return _to_f16(round(value / unit) * unit)
    return value if bits == 32 else _to_f16(value)


def _wrap(mode: str, texel: int, extent: int) -> int:
    if mode == "repeat":
        return texel % extent
    if mode == "mirror-repeat":
        return min(texel % (2 * extent), 2 * extent - 1 - texel % (2 * extent))
    return max(0, min(texel, extent - 1))


# For each face of a cube: the axis and sign of the direction that gives u, and of the one that gives v.
_FACES = ((2, -1, 1, -1), (2, 1, 1, -1), (0, 1, 2, 1), (0, 1, 2, -1), (0, 1, 1, -1), (0, -1, 1, -1))


def _on_face(face: int, direction: Sequence[float]) -> tuple[float, float]:
    u_axis, u_sign, v_axis, v_sign = _FACES[face]
    major = abs(direction[face // 2]) or 1.0
    return (u_sign * direction[u_axis] / major + 1) / 2, (v_sign * direction[v_axis] / major + 1) / 2


def _finite(value: Datum) -> tuple[float, ...]:
    return tuple(_clamp(lane, -1e9, 1e9) if lane == lane else 0.0 for lane in scalars_of(value))


class _Lookup:
    """One sample or gather, with its layer and its place in that layer worked out."""

    def __init__(self, type: Texture, images: Images, args: Arguments) -> None:
        self.images, self.args = images, args
        self.sampler: Sampler = args["sampler"]
        self.coords = _finite(args["coords"])
        self.slopes = [_finite(args[name]) for name in ("ddx", "ddy") if name in args]
        faces = 6 if type.dimension == "cube" else 1
        self.layer = _clamp(args.get("array_index", 0), 0, images[0].size[2] // faces - 1) * faces
        self.address = "clamp-to-edge" if faces == 6 else self.sampler.address
        if faces == 6:
            direction = self.coords
            axis = max((2, 1, 0), key=lambda axis: abs(direction[axis]))
            face = 2 * axis + (direction[axis] < 0)
            self.layer += face
            self.coords = _on_face(face, direction)
            moved = [_on_face(face, [d + s for d, s in zip(direction, slope, strict=True)]) for slope in self.slopes]
            self.slopes = [(u - self.coords[0], v - self.coords[1]) for u, v in moved]

    def texel(self, image: Image, coords: Sequence[int]) -> Texel:
        offsets = scalars_of(self.args.get("offset", (0, 0, 0)))
        wrapped = [_wrap(self.address, c + o, n) for c, o, n in zip(coords, offsets, image.size, strict=False)]
        texel = image[(*wrapped, self.layer) if len(wrapped) == 2 else tuple(wrapped)]
        if "depth_ref" in self.args:
            return (float(_COMPARISONS[self.sampler.compare](self.args["depth_ref"], texel[0])), 0.0, 0.0, 1.0)
        return texel

    def scaled(self, image: Image) -> list[float]:
        return [coord * extent for coord, extent in zip(self.coords, image.size, strict=False)]

    def taps(self, image: Image, weight: float) -> list[tuple[float, Texel]]:
        if self.sampler.filter == "nearest":
            return [(weight, self.texel(image, [math.floor(at) for at in self.scaled(image)]))]
        axes = []
        for at in self.scaled(image):
            low, fraction = divmod(at - 0.5, 1)
            axes.append(((int(low), 1 - fraction), (int(low) + 1, fraction)))
        return [
            (weight * math.prod(share for _, share in corner), self.texel(image, [coord for coord, _ in corner]))
            for corner in product(*axes)
        ]

    def level(self) -> float:
        level: float = _finite(self.args.get("level", 0))[0]
        if self.slopes:
            size = self.images[0].size
            longest = max(math.hypot(*(s * n for s, n in zip(slope, size, strict=False))) for slope in self.slopes)
            level = math.log2(longest or 1e-30) + _clamp(_finite(self.args.get("bias", 0.0))[0], -16, 15.99)
        return max(0.0, min(level, len(self.images) - 1.0))


def sample(type: Texture, images: Images, args: Arguments) -> Datum:
    """Any of the sampling functions. An implicit level of detail comes as `ddx` and `ddy`."""
    lookup = _Lookup(type, images, args)
    level = lookup.level()
    low, fraction = (math.ceil(level + 0.5) - 1, 0.0) if lookup.sampler.filter == "nearest" else divmod(level, 1)
    taps = lookup.taps(images[int(low)], 1 - fraction) + (
        lookup.taps(images[int(low) + 1], fraction) if fraction else []
    )
    colour = tuple(_to_f32(sum(weight * texel[k] for weight, texel in taps if weight)) for k in range(4))
    return colour[0] if type.depth else colour


def gather(type: Texture, images: Images, args: Arguments) -> Datum:
    lookup = _Lookup(type, images, args)
    x, y = (math.floor(at - 0.5) for at in lookup.scaled(images[0]))
    corners = ((x, y + 1), (x + 1, y + 1), (x + 1, y), (x, y))
    return tuple(lookup.texel(images[0], corner)[args.get("component", 0)] for corner in corners)
