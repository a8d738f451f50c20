"""Limits on extensions, and the preset for wgpu, which is held against wgpu itself."""

import functools

import pytest
import wgpu

import retint
from retint.engine.diagnostics import CompileError
from retint.wgsl import parse_module
from retint.wgsl.features import ENABLE_EXTENSIONS, LANGUAGE_EXTENSIONS
from tests.support import tint, webgpu_device

BOUND = "@group(0) @binding(0) var"
COMPUTE = "@compute @workgroup_size(1) fn main"

USES = [
    ("f16", "enable f16; const a = 1h;"),
    ("subgroups", "enable subgroups; fn f() { _ = subgroupAdd(1u); }"),
    ("readonly_and_readwrite_storage_textures", f"{BOUND} t: texture_storage_2d<r32uint, read>;"),
    ("readonly_and_readwrite_storage_textures", "fn f() { textureBarrier(); }"),
    ("packed_4x8_integer_dot_product", "fn f(a: u32) { _ = dot4U8Packed(a, a); }"),
    ("unrestricted_pointer_parameters", "fn f(p: ptr<workgroup, i32>) {}"),
    ("pointer_composite_access", "fn f(p: ptr<function, vec2f>) { p.x = 1; }"),
    ("uniform_buffer_standard_layout", f"{BOUND}<uniform> u: array<f32, 4>;"),
    ("uniform_buffer_standard_layout", f"struct A {{ a: f32 }} struct B {{ a: f32, b: A }} {BOUND}<uniform> u: B;"),
    ("uniform_buffer_standard_layout", f"struct A {{ a: f32 }} struct B {{ a: A, b: f32 }} {BOUND}<uniform> u: B;"),
    ("subgroup_id", f"enable subgroups; {COMPUTE}(@builtin(num_subgroups) count: u32) {{}}"),
    ("subgroup_uniformity", "enable subgroups; fn f() { if subgroupAny(true) { _ = subgroupAdd(1u); } }"),
    ("texture_and_sampler_let", "fn f(s: sampler) { let copy = s; }"),
    ("texture_formats_tier1", f"{BOUND} t: texture_storage_2d<r8unorm, write>;"),
    ("linear_indexing", f"{COMPUTE}(@builtin(workgroup_index) index: u32) {{}}"),
    ("immediate_address_space", "var<immediate> a: i32;"),
    ("fragment_depth", "@fragment fn f() -> @builtin(frag_depth, less) f32 { return 0; }"),
    ("buffer_view", "var<workgroup> bytes: buffer<16>;"),
    ("swizzle_assignment", "fn f() { var v: vec4f; v.xy = vec2f(); }"),
]
WGPU_GAPS = [
    f"{BOUND} t: texture_external;",
    "fn f(t: texture_external) {}",
    "fn f(t: texture_storage_2d<r32uint, write>) { textureStore(t, vec2(0), vec4(1)); }",
    "fn f(t: texture_storage_1d<r32uint, read_write>) { let same = t; textureStore(same, 0, vec4(1)); }",
    "enable f16; var<immediate> a: f16;",
    "enable f16; fn f(a: u32) -> vec2h { return bitcast<vec2h>(a); }",
    "enable f16; fn f(a: f16) -> i32 { return frexp(a).exp; }",
    "const a = smoothstep(0f, 1f, 0.5f);",
    "fn f() -> f32 { return mix(1.0, 2.0, 0.5); }",
    "fn f() { @diagnostic(off, derivative_uniformity) {} }",
    "fn f(a: bool) -> i32 { if a { return 1; } else { loop { return 2; } } }",
]
NEAR_WGPU_GAPS = [
    "fn f(t: texture_storage_1d<r32uint, read_write>) -> vec4u { return textureLoad(t, textureDimensions(t)); }",
    f"{BOUND} t: texture_storage_1d<r32uint, write>; fn f() {{ let same = t; textureStore(same, 0, vec4(1)); }}",
    "fn f() -> f32 { return mix(1f, 2.0, 0.5); }",
    "fn f() -> i32 { loop { return 1; } return 2; }",
]
DIRECTIVES = [f"enable {name};" for name in ENABLE_EXTENSIONS] + [f"requires {name};" for name in LANGUAGE_EXTENSIONS]
DIRECTIVES.remove("enable draw_index;")  # It needs a native feature, with which test_stage_extensions.py loads it.


def accepts(source, features):
    try:
        parse_module(source, features=features)
    except CompileError:
        return False
    return True


@functools.cache
def wgpu_device():
    adapter = webgpu_device._device().adapter
    wanted = {"shader-f16", "clip-distances", "dual-source-blending", "primitive-index", "immediates"}
    return adapter.request_device_sync(required_features=sorted(wanted & adapter.features))


def loads_in_wgpu(source):
    try:
        wgpu_device().create_shader_module(code=source)
    except wgpu.GPUValidationError:
        return False
    return True


@pytest.mark.parametrize(("extension", "source"), USES)
def test_use_needs_its_own_extension_and_no_other(extension, source):
    tint(source)
    assert accepts(source, [extension, "subgroups"])
    assert not accepts(source, [name for name in ENABLE_EXTENSIONS + LANGUAGE_EXTENSIONS if name != extension])


def test_pointer_to_a_part_is_an_unrestricted_argument():
    source = "fn g(p: ptr<function, i32>) {} fn f() { var a = array(1); var b = 1; g(&%s); }"
    assert accepts(source % "b", "none")
    assert not accepts(source % "a[0]", "none")


@pytest.mark.parametrize("source", [*DIRECTIVES, *(source for _, source in USES), *WGPU_GAPS, *NEAR_WGPU_GAPS])
def test_wgpu_preset_agrees_with_wgpu(source):
    assert accepts(source, None)
    assert accepts(source, "wgpu") == loads_in_wgpu(source)


def test_presets_and_extensions_add_up():
    assert accepts("enable f16, subgroups;", "wgpu, subgroups")


def test_unknown_feature_is_the_callers_mistake():
    with pytest.raises(ValueError, match="did you mean 'subgroups'"):
        parse_module("", features=["subgroup"])


@pytest.mark.parametrize(
    ("directive", "options"),
    [("enable chromium_disable_uniformity_analysis;", {}), ("", {"uniformity_analysis": False})],
)
def test_both_ways_to_turn_uniformity_analysis_off_mean_the_same(directive, options):
    source = "var<private> p: bool; fn f() { if p { workgroupBarrier(); } }"
    assert not accepts(source, None)
    assert not parse_module(directive + source, **options).uniformity_checked


def test_features_may_be_an_iterator():
    source = "enable f16; @compute @workgroup_size(1) fn main() {}"
    assert retint.equivalent(source, source, features=iter(["f16"])).verdict == "equivalent"
    jobs = retint.variants("a", lambda n: source, {"n": [1, 2]}, "wgsl", features=(name for name in ["f16"]))
    assert [result.ok for result in retint.compile_many(jobs)] == [True, True]
