"""The checks that a device can make in the place of a guard, and the record of those that are left to it."""

from __future__ import annotations

from collections.abc import Set
from enum import StrEnum

from ..analysis.uses import instructions_of
from ..ir import Global, Module, Node, Term, Type, Value, ops
from ..ir.types import Buffer, Texture, has_atomics
from ..ir.walk import access_path
from ..options.device import NO_GUARANTEES
from .manager import DataMap
from .usage import operands


class Check(StrEnum):
    runtime_index = "an index into a run-time array"
    fixed_index = "an index into a part of a storage buffer that has a fixed size"
    load_coordinates = "the coordinates of a textureLoad"
    load_layer = "the layer of a textureLoad"
    load_level = "the level of a textureLoad"
    load_sample = "the sample of a textureLoad"
    storage_coordinates = "the coordinates of a textureLoad from a storage texture"
    storage_layer = "the layer of a textureLoad from a storage texture"
    store_coordinates = "the coordinates of a textureStore"
    store_layer = "the layer of a textureStore"
    workgroup_zero = "the first value of workgroup memory"


_OF_BUFFERS = frozenset({Check.runtime_index, Check.fixed_index})
_IN_STORAGE_TEXTURE = {Check.load_coordinates: Check.storage_coordinates, Check.load_layer: Check.storage_layer}
TEXEL_LOADS = frozenset({*_IN_STORAGE_TEXTURE, *_IN_STORAGE_TEXTURE.values()})
"""Those of a texel's place within one level."""
TEXEL_STORES = frozenset({Check.store_coordinates, Check.store_layer})

_DEVICE_NAMES = {
    **dict.fromkeys(_OF_BUFFERS, "robust_buffer_access"),
    **dict.fromkeys((*TEXEL_LOADS, Check.load_sample), "robust_image_access"),
    Check.load_level: "robust_image_access2",
}


def device_names(checks: Set[Check]) -> set[str]:
    """The least that a Vulkan device must have to make them, which is how a contract says it."""
    names = {_DEVICE_NAMES[check] for check in checks if check in _DEVICE_NAMES}
    return names | {NO_GUARANTEES} if TEXEL_STORES.isdisjoint(checks) else names


class LeftToDevice(dict[Check, list[Value]]):
    """Output: the accesses, or the variables, that rely on each check. They are as they were before any guard."""

    def may_stray(self, term: Term) -> bool:
        """Whether it may be a read that only the device keeps in range.

        That must not run where the source would not: Vulkan lets it spoil the reads that are within 16 bytes of it.
        """
        if len(term.args) < 2:
            return False
        if term.op.traits & (ops.TEXTURE | ops.SIZE | ops.SAMPLES | ops.GATHERS) == ops.TEXTURE:
            return not self.keys().isdisjoint({*TEXEL_LOADS, Check.load_level, Check.load_sample})
        if term.args[0].type.space != "storage":
            return False
        # A back end that reads at byte offsets has made the buffer a run-time array.
        return Check.fixed_index in self or (Check.runtime_index in self and term.args[0].type.store.count is None)


class DeviceChecks:
    """Says whether the device makes a check. Each yes is recorded, since the guard is then left out."""

    def __init__(self, module: Module, given: Set[Check], data: DataMap) -> None:
        self._given = given
        self._left = data.ensure(LeftToDevice)
        self._has_views = any(each.space == "storage" and isinstance(each.store, Buffer) for each in module.globals)
        self._read_atomics = set() if given.isdisjoint(_OF_BUFFERS) else _read_atomics(module)

    def takes(self, check: Check, access: Value) -> bool:
        if check in self._given:
            self._left.setdefault(check, []).append(access)
        return check in self._given

    def takes_index(self, access: Node) -> bool:
        """Of an `ACCESS` or `INDEX`."""
        base = access.args[0]
        if base.type.space != "storage":
            return False
        # An atomic out of range gives an undefined value on every target, which may be another program's data.
        if access.type in self._read_atomics:
            return False
        # A view may become part of an array of fixed size, and a parameter may be a view.
        if self._has_views and not isinstance(access_path(base)[0], Global):
            return False
        return self.takes(Check.runtime_index if base.type.store.count is None else Check.fixed_index, access)

    def takes_load(self, check: Check, load: Node) -> bool:
        texture = load.args[0].type
        assert isinstance(texture, Texture)
        # Planes of zeros would be converted to a colour that WGSL does not allow.
        return not texture.external and self.takes(_IN_STORAGE_TEXTURE[check] if texture.format else check, load)


def _read_atomics(module: Module) -> set[Type]:
    """The types of the pointers that lead to an atomic whose result is used, or to a call that may use one."""
    users = [inst for inst in instructions_of(*module.functions) if inst.op.traits & ops.ATOMIC or inst.op is ops.CALL]
    places = [(inst, arg) for inst in users for arg in inst.args if _holds_atomic(arg)]
    used = operands(module) if places else ()
    found: set[Type] = set()
    for inst, place in places:
        while isinstance(place, Node) and (inst.op is ops.CALL or inst in used):
            found.add(place.type)
            place = place.args[0]
    return found


def _holds_atomic(place: Value) -> bool:
    return place.type.space == "storage" and has_atomics(place.type.store)
