"""Spells the texture functions, whose arguments SPIR-V packs and orders in its own way."""

from __future__ import annotations

from ...ir import Node, Value, ops
from ...ir.types import F32, U32, U64, Texture, vector
from ...semantics.overloads import by_role
from ...spirv.grammar import ALL_STORAGE_CLASSES, IMAGE_OPERANDS, MEMORY_SEMANTICS, SCOPES
from ...spirv.signatures import coordinate_count
from ...spirv.spellings import OPTIONAL_ARGUMENTS, SAMPLING, portable
from ..target import Requirement
from .expressions import Expressions, Handler

_GATHER_OFFSETS = Requirement(
    "limit", "maxTexelGatherOffset", "a gather with an offset, which only shaderImageGatherExtended guarantees", 7
)


def _arguments(node: Node) -> tuple[Texture, dict[str, Value]]:
    arguments = by_role(node.op, node.argument_types(), node.args)
    texture = arguments["texture"].type
    assert isinstance(texture, Texture)
    return texture, arguments


def _coordinate(code: Expressions, arguments: dict[str, Value]) -> int:
    """The layer is the last lane of the coordinate."""
    coords = arguments["coords"]
    if "array_index" not in arguments:
        return code.value(coords)
    assert coords.type.scalar
    parts = code.value(coords), code.as_scalar_type(arguments["array_index"], coords.type.scalar)
    return code.result("OpCompositeConstruct", code.type(vector(coords.type.scalar, coords.type.lanes + 1)), *parts)


def _image_operands(ids: dict[str, int]) -> list[int]:
    mask, operands = 0, []
    for role, operand in OPTIONAL_ARGUMENTS.items():
        if role in ids:
            mask |= IMAGE_OPERANDS[operand]
            operands.append(ids[role])
    return [mask, *operands] if mask else []


def _sharing(code: Expressions, texture: Texture) -> list[int]:
    """As `Shared.memory_operands`."""
    return [IMAGE_OPERANDS["NonPrivateTexel"]] if code.module.has_vulkan_model and texture.is_writable else []


def _texel(code: Expressions, node: Node, texture: Texture, opcode: str, *operands: int) -> int:
    """Only a comparison gives a scalar. Any other read of a depth texture gives four lanes, of which WGSL has one."""
    if node.type.lanes == 4 or "Dref" in opcode:
        return code.result(opcode, code.type(node.type), *operands)
    texel = code.result(opcode, code.type(vector(texture.sampled, 4)), *operands)
    return code.result("OpCompositeExtract", code.type(node.type), texel, 0)


def _sample(code: Expressions, node: Node) -> int:
    texture, arguments = _arguments(node)
    opcode = SAMPLING[node.op.name]
    ids = {role: code.value(value) for role, value in arguments.items()}
    operands = [_coordinate(code, arguments)]
    if "depth_ref" in ids:
        operands.append(ids["depth_ref"])
    elif opcode == "OpImageGather":
        operands.append(ids.get("component") or code.declarations.u32(0))
    if "level" in ids:
        ids["level"] = code.as_scalar_type(arguments["level"], F32)
    elif opcode == "OpImageSampleDrefExplicitLod":
        ids["level"] = code.declarations.constant(F32, 0.0)
    if "offset" in ids and "Gather" in opcode:
        code.module.requirements[_GATHER_OFFSETS] = None
    # The pair may be used only in the block that makes it, so it is made for each use.
    pair_type = code.declarations.declare_type("OpTypeSampledImage", code.type(texture))
    pair = code.result("OpSampledImage", pair_type, ids["texture"], ids["sampler"])
    code.mark_varying(pair, arguments["texture"], arguments["sampler"])
    return _texel(code, node, texture, opcode, pair, *operands, *_image_operands(ids))


def _load(code: Expressions, node: Node) -> int:
    texture, arguments = _arguments(node)
    ids = {role: code.value(value) for role, value in arguments.items()}
    if texture.format == "bgra8unorm":
        code.binary.capabilities.add("StorageImageReadWithoutFormat")
    operands = ids["texture"], _coordinate(code, arguments), *(_image_operands(ids) or _sharing(code, texture))
    return _texel(code, node, texture, "OpImageRead" if texture.format else "OpImageFetch", *operands)


def _store(code: Expressions, node: Node) -> int:
    texture, arguments = _arguments(node)
    if texture.format == "bgra8unorm":
        code.binary.capabilities.add("StorageImageWriteWithoutFormat")
    image, texel = code.value(arguments["texture"]), code.value(arguments["value"])
    code.emit("OpImageWrite", image, _coordinate(code, arguments), texel, *_sharing(code, texture))
    return 0


def _atomic(code: Expressions, node: Node) -> int:
    texture, arguments = _arguments(node)
    image, scalar, u32 = code.handle_pointer(arguments["texture"]), texture.sampled, code.declarations.u32
    if scalar is U64:
        code.binary.capabilities.add("Int64Atomics")
    pointer = code.declarations.declare_type("OpTypePointer", ALL_STORAGE_CLASSES["Image"], code.type(scalar))
    texel = code.result("OpImageTexelPointer", pointer, image, _coordinate(code, arguments), u32(0))
    code.mark_varying(texel, arguments["texture"])
    spelling = portable(f"atomic{ops.TEXEL_ATOMICS[node.op]}", scalar.kind)
    assert spelling
    scope, order = u32(SCOPES["Device"]), u32(MEMORY_SEMANTICS["Relaxed"])
    return code.result(spelling.instruction, code.type(scalar), texel, scope, order, code.value(arguments["value"]))


def _size(code: Expressions, node: Node) -> int:
    """One query gives the dimensions, and after them the number of layers."""
    texture, arguments = _arguments(node)
    code.binary.capabilities.add("ImageQuery")
    lanes = coordinate_count(texture)
    type, image = code.type(vector(U32, lanes) if lanes > 1 else U32), code.value(arguments["texture"])
    if texture.format or texture.multisampled:
        size = code.result("OpImageQuerySize", type, image)
    else:
        level = code.value(arguments["level"]) if "level" in arguments else code.declarations.u32(0)
        size = code.result("OpImageQuerySizeLod", type, image, level)
    if node.op.name == "textureNumLayers":
        return code.result("OpCompositeExtract", code.type(U32), size, lanes - 1)
    return code.result("OpVectorShuffle", code.type(node.type), size, size, 0, 1) if texture.arrayed else size


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(SAMPLING, _sample),
    "textureLoad": _load,
    "textureStore": _store,
    **{op.name: _atomic for op in ops.TEXEL_ATOMICS},
    "textureDimensions": _size,
    "textureNumLayers": _size,
}
