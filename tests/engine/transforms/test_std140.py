import numpy as np
import pytest

import retint
from retint.engine.transforms.std140 import fits_std140
from tests.support import run

STRUCTS = """
    enable f16;
    struct Small { x: f32 }
    struct Aligned { a: f32, @align(16) small: Small, @align(16) b: f32 }
    struct Early { a: f32, small: Small }
    struct Crowded { small: Small, b: f32 }
    struct Turned { a: vec2f, turns: array<mat3x2f, 2> }
"""


@pytest.mark.parametrize(
    ("type", "fits"),
    [(type, True) for type in ("vec3h", "mat2x3f", "array<vec3f, 2>", "Small", "Aligned", "array<Aligned, 2>")]
    + [(type, False) for type in ("mat4x2f", "mat4x4h", "array<f32, 4>", "Early", "Crowded", "array<Turned, 2>")],
)
def test_which_layouts_fit(type, fits):
    [variable] = retint.parse(f"{STRUCTS} @group(0) @binding(0) var<uniform> given: {type};").globals
    assert fits_std140(variable.store) == fits


@pytest.mark.parametrize("target", ["spirv", "glsl"])
@pytest.mark.parametrize(
    ("type", "expression", "word"),
    [
        ("array<f32, 8>", "given[i + 4]", 5),
        ("Crowded", "given.b", 1),
        ("Aligned", "given.b", 8),
        ("array<Turned, 2>", "given[i].turns[i][i + 1].y", 27),
        ("Turned", "transpose(given.turns[i])[0].z", 12),
    ],
)
def test_values_come_from_where_wgsl_puts_them(target, type, expression, word):
    source = f"""{STRUCTS}
        @group(0) @binding(0) var<uniform> given: {type};
        @group(0) @binding(1) var<storage, read_write> output: u32;
        @compute @workgroup_size(1) fn main() {{ let i = output; output = u32({expression}); }}
    """
    assert run(source, target, {"given": np.arange(32, dtype="f4"), "output": [1]})["output"].tolist() == [word]
