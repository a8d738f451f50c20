from random import Random

import pytest

from retint.engine.ir import ops
from retint.engine.ir.types import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    BOOL,
    F16,
    F32,
    I32,
    SAMPLER,
    SAMPLER_COMPARISON,
    U32,
    Member,
    Struct,
    array,
    atomic,
    matrix,
    pointer,
    storage_texture,
    texture,
    vector,
)
from retint.engine.semantics.conversions import conversion_rank, frexp_result, modf_result
from retint.engine.semantics.overloads import argument_roles, nearest_overloads, resolve
from retint.engine.semantics.signatures import forms
from tests.support import Rejected, tint

AI, AF = ABSTRACT_INT, ABSTRACT_FLOAT
CALL = {**ops.BUILTINS, **ops.BINARY}


@pytest.mark.parametrize(
    ("name", "arguments", "constant", "params", "result"),
    [
        ("+", (AI, AI), True, (AI, AI), AI),
        ("+", (AI, AF), True, (AF, AF), AF),
        ("+", (AI, F16), False, (F16, F16), F16),
        ("*", (AI, vector(U32, 3)), False, (U32, vector(U32, 3)), vector(U32, 3)),
        ("*", (matrix(F32, 2, 3), vector(AI, 2)), False, (matrix(F32, 2, 3), vector(F32, 2)), vector(F32, 3)),
        ("<<", (AI, U32), True, (AI, U32), AI),
        ("<<", (AI, U32), False, (I32, U32), I32),
        ("select", (AI, AF, BOOL), False, (F32, F32, BOOL), F32),
        ("sqrt", (AI,), True, (AF,), AF),
        ("countOneBits", (AI,), True, (I32,), I32),
        ("ldexp", (AF, AI), True, (AF, AI), AF),
        ("ldexp", (AF, I32), True, (F32, I32), F32),
        ("frexp", (vector(AI, 2),), True, (vector(AF, 2),), frexp_result(vector(AF, 2))),
    ],
)
def test_abstract_arguments_take_the_best_conversion(name, arguments, constant, params, result):
    overload = resolve(CALL[name], arguments, constant)
    assert (overload.params, overload.result) == (params, result)


@pytest.mark.parametrize(
    ("source", "target", "rank"),
    [
        (AI, U32, 4),
        (AF, I32, None),
        (I32, F32, None),
        (vector(AF, 2), vector(F16, 2), 2),
        (vector(AF, 2), vector(F32, 3), None),
        (array(AI, 2), array(F32, 2), 6),
        (array(AI, 2), array(F32, 3), None),
        (frexp_result(AF), frexp_result(F16), 2),
        (frexp_result(AF), modf_result(F32), None),
    ],
)
def test_conversion_rank(source, target, rank):
    assert conversion_rank(source, target) == rank


def test_every_operation_that_wgsl_can_write_has_overloads():
    assert [op for op in (*CALL.values(), *ops.UNARY.values()) if not forms(op.name)] == []


def test_arguments_are_found_by_role():
    types = (texture("texture_depth_2d_array"), SAMPLER_COMPARISON, vector(F32, 2), U32, F32, vector(I32, 2))
    roles = ("texture", "sampler", "coords", "array_index", "depth_ref", "offset")
    assert argument_roles(CALL["textureSampleCompare"], types) == roles
    assert resolve(CALL["textureSampleCompare"], types).constant_params == (5,)


def test_a_template_picks_the_result():
    assert resolve(ops.BITCAST, (U32,), False, vector(F16, 2)).result is vector(F16, 2)
    assert resolve(ops.BITCAST, (U32,), False, F16) is None
    assert resolve(ops.BITCAST, (U32,)) is None


def test_uniform_loads_need_a_constructible_type_or_an_atomic():
    def load(type):
        overload = resolve(CALL["workgroupUniformLoad"], (pointer("workgroup", type),))
        return overload and overload.result

    wide = Struct("S", [Member("a", F32)])
    for _ in range(40):
        wide = Struct("S", [Member("a", wide), Member("b", wide)])
    assert (load(wide), load(atomic(I32)), load(array(atomic(I32), 2))) == (wide, I32, None)


def test_the_nearest_overload_has_the_texture_that_was_given():
    nearest, *_ = nearest_overloads(CALL["textureSample"], (texture("texture_3d"), SAMPLER, vector(F32, 2)))
    assert nearest == "textureSample(texture: texture_3d<f32>, sampler: sampler, coords: vec3<f32>) -> vec4<f32>"


SCALARS = [BOOL, I32, U32, F32, F16]
SHAPES = ["1d", "2d", "2d_array", "3d", "cube", "cube_array"]
TYPES = [
    *SCALARS,
    *(vector(scalar, lanes) for scalar in SCALARS for lanes in (2, 3, 4)),
    *(matrix(F32, columns, rows) for columns, rows in ((2, 2), (2, 3), (3, 2), (4, 4))),
    SAMPLER,
    SAMPLER_COMPARISON,
]
TEXTURES = [
    *(texture(f"texture_{shape}", scalar) for shape in (*SHAPES, "multisampled_2d") for scalar in (F32, I32)),
    *(texture(f"texture_depth_{shape}") for shape in ("2d", "2d_array", "cube", "cube_array", "multisampled_2d")),
    *(storage_texture(f"texture_storage_{s}", "r32uint", access) for s in SHAPES[:4] for access in ("read", "write")),
    texture("texture_external"),
]


def calls(op, random):
    """Argument types that fit each form, found by growing a guess, and near misses of them."""
    for form in forms(op.name):
        for _ in range(3):
            types = [random.choice(TYPES + TEXTURES) for _ in form.parameters]
            for position, parameter in enumerate(form.parameters):
                head = parameter.text.partition("<")[0]
                alike = [type for type in TYPES + TEXTURES if type.name == parameter.text]
                alike = alike or [type for type in TYPES + TEXTURES if type.name.partition("<")[0] == head]
                earlier = [types[k] for k in range(position) if form.parameters[k].text == parameter.text]
                integers = [type for type in alike or SCALARS if "int" in parameter.text and type.scalar in (I32, U32)]
                types[position] = random.choice(earlier or integers or alike or TYPES[:20])
            yield tuple(types)
        if types:
            yield (*types[:-1], random.choice(TYPES))
            yield (*types, random.choice((vector(I32, 2), vector(I32, 3), I32)))[: len(types) + (op.symbol is None)]


def test_tint_accepts_the_same_calls():
    random, accepted, disagreements = Random(1), 0, []
    for op in CALL.values():
        if op is ops.SUBGROUP_BARRIER or op in ops.TEXEL_ATOMICS:  # Only wgpu has them.
            continue
        if any(form.template or "ptr" in str(form.parameters) for form in forms(op.name)):
            continue
        for types in calls(op, random):
            overload = resolve(op, types)
            args = [f"{t}()" if overload and k in overload.constant_params else f"p{k}" for k, t in enumerate(types)]
            call = f" {op.symbol} ".join(args) if op.symbol else f"{op}({', '.join(args)})"
            binding = "" if overload and not overload.result else f"let r: {overload.result} = " if overload else "_ = "
            if overload and "__" in str(overload.result):
                binding = "_ = "
            params = ", ".join(f"p{k}: {type}" for k, type in enumerate(types))
            try:
                tint(f"enable f16, subgroups; fn f({params}) {{ {binding}{call}; }}")
                fits = True
            except Rejected as error:
                fits = not overload and "no matching" not in str(error)
            accepted += fits
            if fits != bool(overload):
                disagreements.append((op, types))
    assert disagreements == []
    assert accepted > 500
