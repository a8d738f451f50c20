"""SingleEntryPoint, CanonicalizeEntryPointIO, external textures, added uniforms and bindings."""

import numpy as np
import pytest

import retint
from tests.support import Sampler, run, tint, validate

TWO_STAGES = """
    @group(0) @binding(0) var<uniform> a: vec4f;
    @group(1) @binding(0) var<uniform> b: vec4f;
    @group(1) @binding(1) var<uniform> c: vec4f;
    fn only_vertex() -> vec4f { return b; }
    @vertex fn place() -> @builtin(position) vec4f { return only_vertex(); }
    @fragment fn shade() -> @location(0) vec4f { return a + c; }
"""


def slots(output):
    return {binding.name: binding.slot for bindings in output.bindings.values() for binding in bindings}


def test_one_entry_point_is_kept_with_what_it_uses():
    module = retint.SingleEntryPoint("shade").run(retint.parse(TWO_STAGES)).module
    assert [each.name for each in (*module.globals, *module.functions)] == ["a", "c", "shade"]


def test_an_unknown_entry_point_lists_the_others():
    with pytest.raises(retint.CompileError, match=r"no entry point named 'only_vertex'.*'place', 'shade'"):
        retint.compile(TWO_STAGES, target="wgsl", entry_point="only_vertex")


def test_stages_that_are_compiled_apart_get_different_slots():
    found = [slots(retint.compile(TWO_STAGES, target="glsl", entry_point=name)) for name in ("place", "shade")]
    assert found == [{"b": 1}, {"a": 0, "c": 2}]


def test_bindings_move_and_clashes_are_errors():
    module = retint.parse(TWO_STAGES)
    moved = retint.RemapBindings({(0, 0): (2, 3), "b": 1}).run(module).module
    assert [each.binding for each in moved.globals] == [(2, 3), (1, 1), (1, 1)]
    with pytest.raises(retint.CompileError, match=r"'a' and 'c' are both at @group\(1\) @binding\(1\)"):
        retint.RemapBindings({"a": (1, 1)}).run(module)
    with pytest.raises(retint.CompileError, match="'a' and 'c' are both given slot 1"):
        retint.compile(module, target="wgsl", bindings={(0, 0): (1, 1)})


def test_the_struct_style_sorts_locations_and_needs_no_wrapper():
    source = """
        struct In { @location(2) late: f32, @builtin(front_facing) front: bool }
        struct Out { @builtin(frag_depth) depth: f32, @location(0) late: vec4f }
        @fragment fn main(given: In, @location(1) late: f32, @builtin(position) at: vec4f) -> Out {
            if given.front { return Out(given.late, at); }
            return Out(late, vec4(0));
        }
    """
    module = retint.CanonicalizeEntryPointIO("structs").run(retint.parse(source)).module
    [entry] = module.functions
    assert [member.io.location for member in entry.params[0].type.members] == [1, 2]
    assert [param.io.builtin for param in entry.params[1:]] == ["position", "front_facing"]
    assert [member.name for member in entry.result.members] == ["late", "depth"]
    tint(retint.compile(module, target="wgsl").code)


@pytest.mark.parametrize("target", ["hlsl", "spirv", "glsl"])
def test_linear_indices(target):
    source = """
        @group(0) @binding(0) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size(2, 3) fn main(
            @builtin(global_invocation_index) index: u32, @builtin(workgroup_index) group: u32,
        ) { output[index] = group; }
    """
    groups = run(source, target, {"output": np.zeros((2, 6, 6), "u4")}, workgroups=(3, 2, 2))["output"]
    assert (groups == np.arange(12).reshape(2, 2, 3).repeat(3, axis=1).repeat(2, axis=2)).all()


EXTERNAL = """
    @group(0) @binding(0) var video: texture_external;
    @group(0) @binding(1) var nearest: sampler;
    @group(0) @binding(2) var<storage, read_write> output: array<vec4f, 3>;
    fn fetch(frame: texture_external, at: vec2u) -> vec4f { return textureLoad(frame, at); }
    @compute @workgroup_size(1) fn main() {
        output[0] = fetch(video, vec2(9, 0));
        output[1] = textureSampleBaseClampToEdge(video, nearest, vec2(-1, 0.5));
        output[2] = vec4f(textureDimensions(video).xyxy);
    }
"""


@pytest.mark.parametrize("target", ["hlsl", "spirv", "glsl"])
def test_the_parts_of_an_external_texture_are_reported(target):
    bindings = {binding.name: binding for binding in validate(EXTERNAL, target).bindings["main"]}
    assert (bindings["video"].source, bindings["video_plane1"].source) == ((0, 0), None)
    assert {field.name: field.offset for field in bindings["video_params"].layout}["converts_colour"] == 276


@pytest.mark.parametrize(
    ("planes", "converts", "loaded", "sampled"),
    [(1, 0, [2, 0, 0, 7], [1, 0, 0, 7]), (2, 0, [2, 3, 5, 1], [1, 3, 5, 1]), (2, 1, [14, 6, 2, 1], [14, 6, 0.5, 1])],
)
def test_an_external_texture_follows_its_parameters(planes, converts, loaded, sampled):
    steps = [retint.MultiplanarExternalTexture(), retint.RemapBindings({"video_plane1": 3, "video_params": 4})]
    module = retint.Manager(steps).run(retint.parse(EXTERNAL)).module
    identity = [1, 0, 0, 0, 0, 1, 0, 0]
    floats = [
        *[*identity, 0, 0, 1, 1],  # yuv_to_rgb adds 1 to blue
        *[2, 1, 0, 0, 0, 0, 0, 0],  # decode squares
        *[0, 0, 1, 3, 0, 1, 0, 3, 1, 0, 0, 0],  # gamut swaps red and blue, and adds 3 to red and green
        *[1, 1, 0, 0.5, 99, 0, 0, 0],  # encode halves
        *identity * 2,
        *[0.25, 0.5, 0.75, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 1],
    ]
    resources = {
        "video": np.array([[[1, 0, 0, 7], [2, 0, 0, 7]]], "f4"),
        "video_plane1": np.array([[[3, 4]]], "f4"),
        "video_params": np.array([*np.array(floats, "f4").view("u4"), 2, 1, planes, converts, 0, 0], "u4"),
        "nearest": Sampler(),
        "output": np.zeros((3, 4), "f4"),
    }
    assert np.allclose(run(module, "spirv", resources)["output"], [loaded, sampled, [2, 1, 2, 1]], atol=1e-3)


def test_what_lowering_and_printing_do_in_place_of_transforms():
    source = """
        var<private> cells: array<i32, 4>;
        var<private> calls: i32;
        fn next() -> i32 { calls++; return calls; }
        @group(0) @binding(0) var<storage, read_write> output: vec2i;
        @compute @workgroup_size(1) fn main() {
            cells[next()] += 5;
            let used_once = calls * 100 + next() * 10 + calls;
            output = vec2(cells[1], used_once);
        }
    """
    assert run(source, "glsl", {"output": [0, 0]})["output"].tolist() == [5, 122]
    assert "used_once" not in retint.compile(source, target="glsl").code


@pytest.mark.parametrize("target", ["hlsl", "spirv", "msl"])
def test_an_interface_that_is_already_in_variables_is_a_clear_error(target):
    module = retint.parse("@vertex fn main(@location(0) p: vec4f) -> @builtin(position) vec4f { return p; }")
    with pytest.raises(retint.CompileError, match="already in variables"):
        retint.compile(retint.CanonicalizeEntryPointIO("globals").run(module).module, target=target)
