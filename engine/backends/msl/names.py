"""Keeps the shader's names apart from Metal's, whatever its headers declare.

The shader stands in a namespace of its own, where its names hide Metal's. So only the keywords need be reserved, and
the library's names that a spelling may use, be it the printer's or that of a user's rule.
"""

from __future__ import annotations

import re

from ...ir.types import Atomic, Matrix, Type, innermost
from ..text import ReservedWords

NAMESPACE = "retint"

_CPP = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete do
    double dynamic_cast else enum explicit export extern false final float for friend goto if inline int long main
    mutable namespace new noexcept not not_eq nullptr operator or or_eq override private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast std struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile
    wchar_t while xor xor_eq assert offsetof defined NULL"""

_KEYWORDS_AND_TYPES = """
    constant device fragment kernel object_data ray_data thread threadgroup threadgroup_imageblock vertex
    access address array array_ref atomic bias border_color command_buffer compare_func component compute_command coord
    fast filter fixed_array gradient2d gradient3d gradientcube imageblock interpolant interpolation level lod_clamp
    mag_filter matrix max_anisotropy mem_flags memory_order memory_scope mesh metal min_filter min_lod_clamp
    mip_filter packed_vec simd simdgroup make_filled_simdgroup_matrix
    patch_control_point precise primitive_type ptrdiff_t r_address raytracing render_command s_address sampler size_t
    t_address topology uniform vec visible_function_table numeric_limits enable_if conditional
    HUGE_VALF HUGE_VALH INFINITY MAXFLOAT MAXHALF NAN"""

_FUNCTIONS = """
    abs absdiff acos acosh addsat all any as_type asin asinh atan atan2 atanh ceil clamp clz copysign cos cosh cospi
    cross ctz determinant dfdx dfdy discard_fragment distance distance_squared divide dot exp exp10 exp2 extract_bits
    fabs faceforward fdim floor fma fmax fmax3 fmedian3 fmin fmin3 fmod fract frexp fwidth get_num_samples
    get_sample_position hadd ilogb insert_bits is_function_constant_defined is_null_texture isfinite isinf isnan
    isnormal isordered isunordered ldexp length length_squared log log10 log2 mad24 madhi madsat make_uniform max max3
    median3 min min3 mix modf mul24 mulhi nextafter normalize popcount pow powr reflect refract reverse_bits rhadd rint
    rotate round rsqrt saturate select sign signbit sin sincos sinh sinpi smoothstep sqrt step subsat tan tanh tanpi
    threadgroup_barrier transpose trunc"""

_FAMILIES = "|".join(
    [
        r"(packed_)?(bool|u?char|u?short|u?int|u?long|half|bfloat|float|double)(\d+(x\d)?)?",
        r"u?int(\d+|ptr)_t",
        r"(texture|depth)([123]d|cube|_buffer)(_ms)?(_array)?",
        r"(r|rg|rgb|rgba|srgba)\d\w*(norm|a2|f|e5)",
        r"(atomic|memory_order|memory_scope|simd|simdgroup)_\w+",
        r"quad_(all|and|any|ballot|max|min|or|product|sum|vote|xor|(active|broadcast|is_|prefix_|shuffle)\w*)",
        r"pack_(float|half)_to_\w+|unpack_\w+_to_(float|half)",
        r"(FLT|HALF|DBL|BFLT|METAL|M|FP)_[A-Z\d_]+|U?(S?CHAR|SHRT|INT|LONG)_(MIN|MAX|BIT)",
    ]
)

# C++ keeps many names that start with an underscore. The rest are free for the printer's own use.
RESERVED = ReservedWords(
    f"{_CPP} {_KEYWORDS_AND_TYPES} {_FUNCTIONS} {NAMESPACE} retint_zero", _FAMILIES, prefixes=("_",)
)

_CAPITALS = re.compile(r"[A-Z](?<!\w.)[A-Z\d_]*\b")  # With `\b` first it would be tried at every character.


def undefine_macros(code: str) -> str:
    """No namespace stops a macro. Those that are not C++'s own are named in capitals, so `#undef` each such name."""
    return "\n".join([f"#undef {name}" for name in sorted(set(_CAPITALS.findall(code))) if name not in RESERVED])


def draws_in_library(argument: Type) -> bool:
    """Whether C++ would also look among Metal's functions for an unqualified callee, as the type is Metal's class."""
    argument = innermost(argument)
    return argument.is_handle or isinstance(argument, Matrix | Atomic)
