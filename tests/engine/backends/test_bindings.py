import pytest

import retint
from tests.support import TARGETS

SOURCE = """
@group(1) @binding(0) var<storage, read_write> unused: u32;
@group(1) @binding(1) var<storage, read_write> results: vec4f;
@group(0) @binding(2) var albedo: texture_2d<f32>;
@group(0) @binding(3) var nearest: sampler;
@group(0) @binding(4) var video: texture_external;
var<private> total: vec4f;
@compute @workgroup_size(1) fn main() { total.x = 1; results = total; }
"""


def warnings(target, bindings, **options):
    return [warning.message for warning in retint.compile(SOURCE, target, bindings=bindings, **options).warnings]


@pytest.mark.parametrize("target", TARGETS)
def test_a_key_that_matches_no_resource_is_a_warning(target):
    assert warnings(target, {(1, 7): 0, "result": 1, "total": 2}) == [
        "a slot is given for @group(1) @binding(7), but the module has no such resource",
        "a slot is given for 'result' (did you mean 'results'?), but the module has no such resource",
        "a slot is given for 'total', but the module has no such resource",
    ]


@pytest.mark.parametrize("entry_point", [None, "main"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_key_for_another_entry_point_or_target_is_no_warning(target, entry_point):
    keys = [(1, 0), (1, 1), "albedo", "albedo_nearest", "video_plane1", "retint_uniforms", "retint_buffer_sizes"]
    assert warnings(target, {key: 8 + slot for slot, key in enumerate(keys)}, entry_point=entry_point) == []


def test_glsl_slots_do_not_depend_on_naming_the_only_entry_point():
    assert retint.compile(SOURCE, "glsl").bindings == retint.compile(SOURCE, "glsl", entry_point="main").bindings
