"""HLSL's words: those that are reserved, and those for the portable operations that it has as they are.

An operation that HLSL defines in another way has no entry, and is left to the rules.
"""

from __future__ import annotations

from ...ir.types import BOOL, F16, F32, F64, I32, I64, U32, U64, VOID, Type
from ..text import OPERATORS, ReservedWords, Spelling
from .textures import TEXTURE_SPELLINGS

SCALARS: dict[Type, str] = {
    BOOL: "bool",
    I32: "int",
    U32: "uint",
    F32: "float",
    F16: "half",
    VOID: "void",
    I64: "int64_t",
    U64: "uint64_t",
    F64: "double",
}

_SAME_NAME = """
    abs acos all any asin atan atan2 ceil cos cosh cross degrees determinant distance dot exp exp2 floor fwidth length
    log log2 max min normalize pow radians reflect refract round saturate sin sinh sqrt step tan tanh
    transpose trunc"""

_RENAMED = {
    "fract": "frac",
    "inverseSqrt": "rsqrt",
    "dpdx": "ddx",
    "dpdxCoarse": "ddx_coarse",
    "dpdxFine": "ddx_fine",
    "dpdy": "ddy",
    "dpdyCoarse": "ddy_coarse",
    "dpdyFine": "ddy_fine",
    "workgroupBarrier": "GroupMemoryBarrierWithGroupSync",
    "storageBarrier": "DeviceMemoryBarrierWithGroupSync",
    "subgroupBarrier": "AllMemoryBarrier",  # A wave's lanes are in step already.
    "textureBarrier": "DeviceMemoryBarrierWithGroupSync",
}

_WAVES = {
    "subgroupAdd": "WaveActiveSum",
    "subgroupMul": "WaveActiveProduct",
    "subgroupMin": "WaveActiveMin",
    "subgroupMax": "WaveActiveMax",
    "subgroupExclusiveAdd": "WavePrefixSum",
    "subgroupExclusiveMul": "WavePrefixProduct",
    "subgroupAll": "WaveActiveAllTrue",
    "subgroupAny": "WaveActiveAnyTrue",
    "subgroupBallot": "WaveActiveBallot",
    "subgroupElect": "WaveIsFirstLane",
    "subgroupBroadcast": "WaveReadLaneAt",
    "subgroupBroadcastFirst": "WaveReadLaneFirst",
    "subgroupShuffle": "WaveReadLaneAt",
    "subgroup_invocation_id": "WaveGetLaneIndex()",
    **{f"subgroup{name} uint": f"WaveActiveBit{name}" for name in ("And", "Or", "Xor")},
    "quadBroadcast": "QuadReadLaneAt",
    "quadSwapDiagonal": "QuadReadAcrossDiagonal",
    "quadSwapX": "QuadReadAcrossX",
    "quadSwapY": "QuadReadAcrossY",
}

ATOMICS = {
    **{f"atomic{name}": (name, "{1}, {r0}") for name in ("Add", "And", "Exchange", "Max", "Min", "Or", "Xor")},
    "atomicCompareExchangeWeak": ("CompareExchange", "{1}, {2}, {r0}"),
}
"""The name after `Interlocked`, and the arguments after the place."""

SPELLINGS: dict[str, Spelling] = {
    **OPERATORS,
    **{name: name for name in _SAME_NAME.split()},
    **_RENAMED,
    **_WAVES,
    **TEXTURE_SPELLINGS,
    **{name: f"Interlocked{intrinsic}({{0}}, {others})" for name, (intrinsic, others) in ATOMICS.items()},
    # Not `.xxx`, which crashes DXC after an element of a matrix.
    "splat": "({type}){0}",
    "div": None,
    "div float": "{0} / {1}",
    **dict.fromkeys(["rem", "shl", "shr", "add int", "sub int", "mul int", "neg int", "abs int", "dot int"]),
    "and bool vector": "({type})({0} & {1})",
    "or bool vector": "({type})({0} | {1})",
}
SPELLINGS["atomicCompareExchangeWeak"] = f"{SPELLINGS['atomicCompareExchangeWeak']}; {{r1}} = {{r0}} == {{1}}"

RESERVED = ReservedWords(
    _SAME_NAME
    + """
    alignas alignof and and_eq asm asm_fragment attributes auto bitand bitor break case catch cbuffer centroid char
    char16_t char32_t class column_major compile compile_fragment compl const const_cast constexpr continue decltype
    default delete discard do dynamic_cast else enum explicit export extern false for friend fxgroup globallycoherent
    goto groupshared if in indices inline inout interface line lineadj linear long matrix mutable namespace new noexcept
    nointerpolation noperspective not not_eq nullptr operator or or_eq out packoffset payload pixelfragment point
    precise primitives private protected public register reinterpret_cast reordercoherent return row_major sample
    sampler sampler_state shared short signed sizeof snorm stateblock stateblock_state static static_assert static_cast
    std string struct switch tbuffer template this thread_local throw triangle triangleadj true try typedef typeid
    typename typeof uniform union unorm unsigned using vector vertexfragment vertices virtual vk void volatile wchar_t
    while xor xor_eq center dx hlsl NULL int8_t4_packed uint8_t4_packed ext_result_id ext_type integral_constant

    BlendState Buffer CompileShader ComputeShader ConstantBuffer DepthStencilState DepthStencilView DomainShader
    GeometryShader HullShader Hullshader InputPatch LineStream OutputPatch PointStream RasterizerState RayDesc RayQuery
    RaytracingAccelerationStructure RenderTargetView ResourceDescriptorHeap SamplerComparisonState
    SamplerDescriptorHeap SamplerState TextureBuffer TriangleStream BuiltInTriangleIntersectionAttributes
    GlobalRootSignature LocalRootSignature ProceduralPrimitiveHitGroup RaytracingPipelineConfig
    RaytracingPipelineConfig1 RaytracingShaderConfig SpirvOpaqueType SpirvType StateObjectConfig
    SubobjectToExportsAssociation SubpassInput SubpassInputMS TriangleHitGroup ALL_MEMORY BARRIER_SEMANTIC_FLAG
    DEVICE_SCOPE GROUP_SCOPE GROUP_SHARED_MEMORY GROUP_SYNC MEMORY_TYPE_FLAG NODE_INPUT_MEMORY NODE_OUTPUT_MEMORY
    RAY_FLAG UAV_MEMORY D3D10_COMPILER D3DX D3DX_VERSION DIRECT3D HLSL_VERSION

    abort asdouble asfloat asfloat16 asint asint16 asuint asuint16 clamp clip countbits ddx ddx_coarse ddx_fine ddy
    ddy_coarse ddy_fine dot2add dot4add_i8packed dot4add_u8packed dst errorf f16tof32 f32tof16 faceforward firstbithigh
    firstbitlow fma fmod frac frexp isfinite isinf isnan ldexp lerp lit log10 mad modf msad4 mul noise pack_clamp_s8
    pack_clamp_u8 pack_s8 pack_u8 printf rcp reversebits rsqrt select sign sincos smoothstep source_mark unpack_s8s16
    unpack_s8s32 unpack_u8u16 unpack_u8u32 Barrier CheckAccessFullyMapped D3DCOLORtoUBYTE4 DispatchMesh IsHelperLane
    NonUniformResourceIndex TraceRay
    """,
    pattern=r"""(?x)
        (bool|dword|half|float|double|u?int|(u?int|float)(16|32|64)_t|min1[026](float|u?int))([1-4](x[1-4])?)?
      | (?i: asm|decl|pass|technique(1[01])?|(pixel|vertex)shader|(texture|sampler)([123]d|cube)?
           | dword|float|matrix|string|vector )
      | tex([123]D|CUBE)(bias|grad|lod|proj)?
      | _[A-Z]\w*
      | (?=[A-Z]) (  # Most names then need try none of these.
            (RW|RasterizerOrdered|Feedback|Append|Consume)?
            (Texture([123]D|Cube)(MS)?(Array)?|(ByteAddress|Structured)?Buffer)
          | (Wave(Active|Get|Is|Match|Matrix|Multi|Prefix|Read)|Quad(Read|All|Any))\w*
          | (Interlocked|EvaluateAttribute|GetRenderTarget)\w*
          | (All|Device|Group)MemoryBarrier(WithGroupSync)?
          | (RAY_FLAG|COMMITTED|CANDIDATE|HIT_KIND|SAMPLER_FEEDBACK|RAYTRACING_PIPELINE|STATE_OBJECT_FLAGS?)_\w+
          | (RW)?(Dispatch|Empty|Group|Thread)?Node(Input|Output)(Array|Records?)? )
    """,
)
