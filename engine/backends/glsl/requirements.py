"""What a shader that has been printed needs of the driver and of the context."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...ir import Global
from ...ir.types import Array, Texture, round_up
from ...transforms.single_entry_point import Declared
from ...transforms.words import UNIFORM_SPACES
from ..bindings import identity, values_to_supply
from ..target import Binding, Requirement
from .limits import limits
from .printer import GlslPrinter
from .versions import EXTENSIONS, VERSIONS, WEBGL


def requirements(printer: GlslPrinter, bindings: Sequence[Binding], declared: Declared) -> list[Requirement]:
    api, number = VERSIONS[printer.version]
    linking = f", so the other stage must have glsl_version {printer.version!r} too"
    is_linked_es = printer.is_es and printer.entry.stage != "compute"
    return [
        Requirement("version", api, f"the shader is GLSL {printer.version}{linking * is_linked_es}", number),
        *_extensions(printer),
        *limits(printer),
        *_slots(printer),
        *_drawing(printer),
        *_textures(printer),
        *_buffer_sizes(printer, declared),
        *values_to_supply({printer.entry.name: bindings}),
    ]


def _state(name: str, value: int | str, reason: str) -> Requirement:
    return Requirement("state", name, reason, value)


def _extensions(printer: GlslPrinter) -> Iterator[Requirement]:
    for name in printer.extensions:
        yield Requirement("extension", name, f"the shader uses {EXTENSIONS[name].gives}")
    if printer.entry.stage != "compute" and any("subgroup" in name for name in printer.extensions):
        stage = f"GL_{printer.entry.stage}_SHADER_BIT".upper()
        yield Requirement("feature", "GL_SUBGROUP_SUPPORTED_STAGES_KHR", "this stage uses subgroups", stage)


def _slots(printer: GlslPrinter) -> Iterator[Requirement]:
    for variable, (_, slot) in () if "bindings" in printer.abilities else printer.resources.slots.items():
        call = "glUniform1i" if variable.space == "handle" else "glUniformBlockBinding"
        yield _state(printer.host_name(variable), slot, f"the shader cannot state this slot: set it with {call}")


def _drawing(printer: GlslPrinter) -> Iterator[Requirement]:
    is_vertex = printer.entry.stage == "vertex"
    builtins = {variable.io.builtin: variable for variable in printer.module.globals if variable.io}
    if is_vertex:
        flipped = "the shader negates y, so row 0 is the top of the image: flip it when presenting it"
        yield _state("GL_CLIP_ORIGIN", "GL_LOWER_LEFT", flipped)
        yield _state("GL_CLIP_DEPTH_MODE", "GL_NEGATIVE_ONE_TO_ONE", "the shader maps depth onto -w to w")
    if is_vertex or "front_facing" in builtins:
        yield _state("GL_FRONT_FACE", "GL_CW", "negating y reverses the winding: GL_CW is WebGPU's 'ccw', GL_CCW 'cw'")
    if "point_size" in builtins and not printer.is_es:
        yield _state("GL_PROGRAM_POINT_SIZE", "GL_TRUE", "the shader sets the size of a point")
    if distances := builtins.get("clip_distances"):
        assert isinstance(distances.store, Array) and isinstance(distances.store.count, int)
        for index in range(distances.store.count):
            yield _state(f"GL_CLIP_DISTANCE{index}", "GL_TRUE", "the shader writes clip_distances")
    flat = [each for each in printer.varyings if each.io and each.io.interpolation == "flat"]
    if first := [each.name or "" for each in flat if each.io and each.io.sampling != "either"]:
        reason = f"the first vertex gives {_listed(first)}; with @interpolate(flat, either) any may"
        if printer.is_es:
            vendor = "WEBGL" if printer.version == WEBGL else "GL_ANGLE"
            yield Requirement("extension", f"{vendor}_provoking_vertex", reason)
        yield _state("GL_PROVOKING_VERTEX", "GL_FIRST_VERTEX_CONVENTION", reason)


def _textures(printer: GlslPrinter) -> Iterator[Requirement]:
    resources = printer.resources
    unsampled = {uniform for (_, sampler), uniform in resources.combined.items() if sampler is None}
    lines, cubes, unfiltered = [], [], []
    for variable, (_, unit) in resources.slots.items():
        texture, name = variable.type, variable.name or ""
        if not isinstance(texture, Texture):
            continue
        if texture.dimension == "1d":
            lines.append(name)
        if texture.format == "bgra8unorm":
            yield _state(f"GL_IMAGE_BINDING_FORMAT[{unit}]", "GL_RGBA8", f"'{name}' is bgra8unorm: hold blue first")
        if texture.dimension == "cube" and variable not in unsampled:
            cubes.append(name)
        if _has_own_filters(variable, variable in unsampled):
            unfiltered.append(name)
    if lines:
        yield _state("GL_TEXTURE_TARGET", "GL_TEXTURE_2D", f"hold the 1D {_listed(lines)} as 2D, one texel high")
    # OpenGL ES always filters across the edges.
    if cubes and not printer.is_es:
        yield _state("GL_TEXTURE_CUBE_MAP_SEAMLESS", "GL_TRUE", f"the shader samples {_listed(cubes)}")
    if unfiltered:
        reason = f"no sampler goes with {_listed(unfiltered)}, and other filters can leave a texture incomplete"
        yield _state("GL_TEXTURE_MIN_FILTER", "GL_NEAREST_MIPMAP_NEAREST", reason)
        yield _state("GL_TEXTURE_MAG_FILTER", "GL_NEAREST", reason)


def _has_own_filters(variable: Global, is_unsampled: bool) -> bool:
    """Whether the texture's own filters decide if it is complete, and its format may be one that has no filtering."""
    texture = variable.type
    assert isinstance(texture, Texture)
    if texture.format:
        return texture.format.endswith(("int", "32float"))
    return is_unsampled and not texture.multisampled


def _buffer_sizes(printer: GlslPrinter, declared: Declared) -> Iterator[Requirement]:
    """A std140 block is a multiple of 16 bytes long, which the variable of the source may not be."""
    in_source = {identity(each): each.store.size for each in declared.globals if each.space in UNIFORM_SPACES}
    for variable, (_, slot) in printer.resources.slots.items():
        if (size := in_source.get(identity(variable), 0)) % 16:
            reason = f"bind at least this many bytes for '{variable.name}', which has {size} in WGSL"
            yield _state(f"GL_UNIFORM_BUFFER_SIZE[{slot}]", round_up(size, 16), reason)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
