"""The numbers that the SPIR-V and GLSL.std.450 specifications give to names, and the operands of each instruction.

OpenCL's instructions are left out, with most of what only one vendor has. A capability gives those away.
"""

from __future__ import annotations

from typing import NamedTuple


def _numbered(text: str) -> dict[str, int]:
    """Reads `Name=number` words. As in a C enum, a name without a number takes the next one."""
    numbers, number = {}, -1
    for word in text.split():
        name, _, given = word.partition("=")
        numbers[name] = number = int(given, 0) if given else number + 1
    return numbers


def names_of(table: dict[str, int]) -> dict[int, str]:
    return {number: name for name, number in table.items()}


def flags(table: dict[str, int], mask: int) -> list[str]:
    """The names of the bits of a mask, lowest first. One that the table lacks is named by its number."""
    names = names_of(table)
    return [names.get(1 << bit, hex(1 << bit)) for bit in range(mask.bit_length()) if mask >> bit & 1]


MAGIC = 0x07230203
VERSIONS = {f"1.{minor}": 0x10000 | minor << 8 for minor in range(7)}


class Form(NamedTuple):
    """How an instruction's words are read."""

    name: str
    has_type: bool
    has_result: bool
    operands: str
    """Those after the result: `i` for an id, `l` a literal word, `s` a string, and `w` a word whose kind depends on
    those before it. `?` and `*` follow a letter as in a regular expression."""


# `Name=number:words`, where `t` is the result's type and `r` its id. Without `:words` they are those of the last.
_INSTRUCTIONS = """
    Nop:- Undef:tr SourceContinued:s Source:lli?s? SourceExtension:s Name:is MemberName:ils String:rs Line:ill
    Extension=10:s ExtInstImport:rs ExtInst:trili* MemoryModel=14:ll EntryPoint:lisi* ExecutionMode:ilw* Capability:l
    TypeVoid=19:r TypeBool TypeInt:rll TypeFloat:rll? TypeVector:ril TypeMatrix TypeImage:rilllllll? TypeSampler:r
    TypeSampledImage:ri TypeArray:rii TypeRuntimeArray:ri TypeStruct:ri* TypePointer=32:rli TypeFunction:rii*
    TypeForwardPointer=39:il ConstantTrue=41:tr ConstantFalse Constant:trll* ConstantComposite:tri* ConstantNull=46:tr
    SpecConstantTrue=48 SpecConstantFalse SpecConstant:trll* SpecConstantComposite:tri* SpecConstantOp:trlw*
    Function=54:trli FunctionParameter:tr FunctionEnd:- FunctionCall:trii* Variable=59:trli? ImageTexelPointer:triii
    Load:triw* Store:iiw* CopyMemory CopyMemorySized:iiiw* AccessChain:trii* InBoundsAccessChain PtrAccessChain:triii*
    ArrayLength:tril InBoundsPtrAccessChain=70:triii* Decorate:ilw* MemberDecorate:illw* DecorationGroup:r
    GroupDecorate:ii* GroupMemberDecorate:iw* VectorExtractDynamic=77:trii VectorInsertDynamic:triii
    VectorShuffle:triil* CompositeConstruct:tri* CompositeExtract:tril* CompositeInsert:triil* CopyObject:tri Transpose
    SampledImage=86:trii ImageSampleImplicitLod:triil?i* ImageSampleExplicitLod:triili*
    ImageSampleDrefImplicitLod:triiil?i* ImageSampleDrefExplicitLod:triiili* ImageSampleProjImplicitLod:triil?i*
    ImageSampleProjExplicitLod:triili* ImageSampleProjDrefImplicitLod:triiil?i* ImageSampleProjDrefExplicitLod:triiili*
    ImageFetch:triil?i* ImageGather:triiil?i* ImageDrefGather ImageRead:triil?i* ImageWrite:iiil?i* Image:tri
    ImageQuerySizeLod=103:trii ImageQuerySize:tri ImageQueryLod:trii ImageQueryLevels:tri ImageQuerySamples
    ConvertFToU=109 ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16 ConvertPtrToU
    ConvertUToPtr=120 Bitcast=124 SNegate=126 FNegate IAdd:trii FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod
    FRem FMod VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct Dot
    IAddCarry ISubBorrow UMulExtended SMulExtended Any=154:tri All IsNan IsInf LogicalEqual=164:trii LogicalNotEqual
    LogicalOr LogicalAnd LogicalNot:tri Select:triii IEqual:trii INotEqual UGreaterThan SGreaterThan UGreaterThanEqual
    SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual FOrdEqual FUnordEqual FOrdNotEqual
    FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual
    FOrdGreaterThanEqual FUnordGreaterThanEqual ShiftRightLogical=194 ShiftRightArithmetic ShiftLeftLogical BitwiseOr
    BitwiseXor BitwiseAnd Not:tri BitFieldInsert:triiii BitFieldSExtract:triii BitFieldUExtract BitReverse:tri BitCount
    DPdx=207 DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse EmitVertex=218:- EndPrimitive
    EmitStreamVertex:i EndStreamPrimitive ControlBarrier=224:iii MemoryBarrier:ii AtomicLoad=227:triii AtomicStore:iiii
    AtomicExchange:triiii AtomicCompareExchange:triiiiii AtomicIIncrement=232:triii AtomicIDecrement AtomicIAdd:triiii
    AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor Phi=245:tri* LoopMerge:iilw*
    SelectionMerge:il Label:r Branch:i BranchConditional:iiil* Switch:iiw* Kill:- Return ReturnValue:i Unreachable:-
    ImageSparseSampleImplicitLod=305:triil?i* ImageSparseSampleExplicitLod:triili*
    ImageSparseSampleDrefImplicitLod:triiil?i* ImageSparseSampleDrefExplicitLod:triiili*
    ImageSparseSampleProjImplicitLod:triil?i* ImageSparseSampleProjExplicitLod:triili*
    ImageSparseSampleProjDrefImplicitLod:triiil?i* ImageSparseSampleProjDrefExplicitLod:triiili*
    ImageSparseFetch:triil?i* ImageSparseGather:triiil?i* ImageSparseDrefGather ImageSparseTexelsResident:tri NoLine:-
    ImageSparseRead=320:triil?i* SizeOf:tri ModuleProcessed=330:s ExecutionModeId:ili* DecorateId
    GroupNonUniformElect:tri GroupNonUniformAll:trii GroupNonUniformAny GroupNonUniformAllEqual
    GroupNonUniformBroadcast:triii GroupNonUniformBroadcastFirst:trii GroupNonUniformBallot GroupNonUniformInverseBallot
    GroupNonUniformBallotBitExtract:triii GroupNonUniformBallotBitCount:trili GroupNonUniformBallotFindLSB:trii
    GroupNonUniformBallotFindMSB GroupNonUniformShuffle:triii GroupNonUniformShuffleXor GroupNonUniformShuffleUp
    GroupNonUniformShuffleDown GroupNonUniformIAdd:trilii? GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
    GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax
    GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
    GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor GroupNonUniformQuadBroadcast:triii
    GroupNonUniformQuadSwap CopyLogical=400:tri PtrEqual:trii PtrNotEqual PtrDiff ColorAttachmentReadEXT=4160:trii?
    DepthAttachmentReadEXT:tri? StencilAttachmentReadEXT BitcastExtractEXT=4195:trii TerminateInvocation=4416:-
    SubgroupBallotKHR=4421:tri SubgroupFirstInvocationKHR FmaKHR=4427:triii SubgroupAllKHR:tri SubgroupAnyKHR
    SubgroupAllEqualKHR GroupNonUniformRotateKHR:triiii? SubgroupReadInvocationKHR:trii ExtInstWithForwardRefsKHR:trili*
    TraceRayKHR=4445:iiiiiiiiiii ExecuteCallableKHR:ii ConvertUToAccelerationStructureKHR:tri IgnoreIntersectionKHR:-
    TerminateRayKHR SDot:triil? UDot SUDot SDotAccSat:triiil? UDotAccSat SUDotAccSat TypeCooperativeMatrixKHR:riiiii
    CooperativeMatrixLoadKHR:triii?w* CooperativeMatrixStoreKHR:iiii?w* CooperativeMatrixMulAddKHR:triiiw*
    CooperativeMatrixLengthKHR:tri ConstantCompositeReplicateEXT SpecConstantCompositeReplicateEXT
    CompositeConstructReplicateEXT TypeRayQueryKHR=4472:r RayQueryInitializeKHR:iiiiiiii RayQueryTerminateKHR:i
    RayQueryGenerateIntersectionKHR:ii RayQueryConfirmIntersectionKHR:i RayQueryProceedKHR:tri ReadClockKHR=5056
    GroupNonUniformQuadAllKHR=5110 GroupNonUniformQuadAnyKHR TypeBufferEXT=5115:rl BufferPointerEXT=5119:tri
    AbortKHR=5121:ii MemberDecorateIdEXT=5127:illi* ConstantSizeOfEXT=5129:tri ConstantDataKHR=5147:trl*
    SpecConstantDataKHR PoisonKHR=5158:tr FreezeKHR:tri TypeVectorIdEXT=5288:rii EmitMeshTasksEXT=5294:iiii?
    SetMeshOutputsEXT:ii ReportIntersectionKHR=5334:trii TypeAccelerationStructureKHR=5341:r
    BeginInvocationInterlockEXT=5364:- EndInvocationInterlockEXT DemoteToHelperInvocation=5380 IsHelperInvocationEXT:tr
    AtomicFMinEXT=5614:triiii AtomicFMaxEXT AssumeTrueKHR=5630:i ExpectKHR:trii DecorateString:ilw*
    MemberDecorateString:illw* AtomicFAddEXT=6035:triiii ControlBarrierArriveEXT=6142:iii ControlBarrierWaitEXT
    ArithmeticFenceEXT=6145:tri
"""


def _read_forms() -> dict[int, Form]:
    forms, number, words = {}, -1, ""
    for entry in _INSTRUCTIONS.split():
        head, _, new_words = entry.partition(":")
        name, _, given = head.partition("=")
        number, words = int(given) if given else number + 1, new_words or words
        forms[number] = Form(f"Op{name}", "t" in words, "r" in words, words.lstrip("tr-"))
    return forms


FORMS = _read_forms()
"""By opcode."""
OPCODES = {form.name: number for number, form in FORMS.items()}

EXTENDED = _numbered(
    """
    Round=1 RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh
    Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt Determinant MatrixInverse Modf ModfStruct FMin
    UMin SMin FMax UMax SMax FClamp UClamp SClamp FMix IMix Step SmoothStep Fma Frexp FrexpStruct Ldexp PackSnorm4x8
    PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32 UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16
    UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32 Length Distance Cross Normalize FaceForward Reflect Refract FindILsb
    FindSMsb FindUMsb InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset NMin NMax NClamp
    """
)
"""The instructions of GLSL.std.450. All their operands are ids."""

CAPABILITIES = _numbered(
    """
    Matrix Shader Geometry Tessellation Addresses Linkage Kernel Vector16 Float16Buffer Float16 Float64 Int64
    Int64Atomics ImageBasic ImageReadWrite ImageMipmap Pipes=17 Groups DeviceEnqueue LiteralSampler AtomicStorage Int16
    TessellationPointSize GeometryPointSize ImageGatherExtended StorageImageMultisample=27
    UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing StorageBufferArrayDynamicIndexing
    StorageImageArrayDynamicIndexing ClipDistance CullDistance ImageCubeArray SampleRateShading ImageRect SampledRect
    GenericPointer Int8 InputAttachment SparseResidency MinLod Sampled1D Image1D SampledCubeArray SampledBuffer
    ImageBuffer ImageMSArray StorageImageExtendedFormats ImageQuery DerivativeControl InterpolationFunction
    TransformFeedback GeometryStreams StorageImageReadWithoutFormat StorageImageWriteWithoutFormat MultiViewport
    SubgroupDispatch NamedBarrier PipeStorage GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic
    GroupNonUniformBallot GroupNonUniformShuffle GroupNonUniformShuffleRelative GroupNonUniformClustered
    GroupNonUniformQuad ShaderLayer ShaderViewportIndex UniformDecoration TileImageColorReadAccessEXT=4166
    TileImageDepthReadAccessEXT TileImageStencilReadAccessEXT Float8EXT=4212 Float8CooperativeMatrixEXT Float6EXT=4228
    Float4EXT Float8UnsignedE8M0EXT MXInt8EXT BitcastExtractEXT FragmentShadingRateKHR=4422 SubgroupBallotKHR
    DrawParameters=4427 WorkgroupMemoryExplicitLayoutKHR WorkgroupMemoryExplicitLayout8BitAccessKHR
    WorkgroupMemoryExplicitLayout16BitAccessKHR SubgroupVoteKHR StorageBuffer16BitAccess=4433
    UniformAndStorageBuffer16BitAccess StoragePushConstant16 StorageInputOutput16 DeviceGroup MultiView=4439
    VariablePointersStorageBuffer=4441 VariablePointers AtomicStorageOps=4445 SampleMaskPostDepthCoverage=4447
    StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess StoragePushConstant8 DenormPreserve=4464 DenormFlushToZero
    SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ RayQueryProvisionalKHR=4471 RayQueryKHR UntypedPointersKHR
    RayTraversalPrimitiveCullingKHR=4478 RayTracingKHR Float16ImageAMD=5008 ImageGatherBiasLodAMD FragmentMaskAMD
    StencilExportEXT=5013 ImageReadWriteLodAMD=5015 Int64ImageEXT ShaderClockKHR=5055 QuadControlKHR=5087
    BFloat16TypeKHR=5116 BFloat16DotProductKHR BFloat16CooperativeMatrixKHR AbortKHR=5120 DescriptorHeapEXT=5128
    ConstantDataKHR=5146 PoisonFreezeKHR=5156 WeakLinkageAMD=5181 ShaderViewportIndexLayerEXT=5254
    FragmentFullyCoveredEXT=5265 MeshShadingEXT=5283 FragmentBarycentricKHR ComputeDerivativeGroupQuadsKHR=5288
    FragmentDensityEXT=5291 GroupNonUniformPartitionedEXT=5297 ShaderNonUniform=5301 RuntimeDescriptorArray
    InputAttachmentArrayDynamicIndexing UniformTexelBufferArrayDynamicIndexing StorageTexelBufferArrayDynamicIndexing
    UniformBufferArrayNonUniformIndexing SampledImageArrayNonUniformIndexing StorageBufferArrayNonUniformIndexing
    StorageImageArrayNonUniformIndexing InputAttachmentArrayNonUniformIndexing UniformTexelBufferArrayNonUniformIndexing
    StorageTexelBufferArrayNonUniformIndexing RayTracingPositionFetchKHR=5336 VulkanMemoryModel=5345
    VulkanMemoryModelDeviceScope PhysicalStorageBufferAddresses ComputeDerivativeGroupLinearKHR=5350
    RayTracingProvisionalKHR=5353 FragmentShaderSampleInterlockEXT=5363 FragmentShaderShadingRateInterlockEXT=5372
    FragmentShaderPixelInterlockEXT=5378 DemoteToHelperInvocation RayTracingOpacityMicromapKHR=5381
    ShaderInvocationReorderEXT=5388 RayQueryPositionFetchKHR=5391 LongVectorEXT=5425 Shader64BitIndexingEXT
    CooperativeMatrixConversionsEXT=5429 CooperativeMatrixReductionsEXT CooperativeMatrixPerElementOperationsEXT=5432
    CooperativeMatrixGetCoordinateEXT=5438 AtomicFloat32MinMaxEXT=5612 AtomicFloat64MinMaxEXT
    AtomicFloat16MinMaxEXT=5616 ExpectAssumeKHR=5629 DotProductInputAll=6016 DotProductInput4x8Bit
    DotProductInput4x8BitPacked DotProduct RayCullMaskKHR CooperativeMatrixKHR=6022 ReplicatedCompositesEXT=6024
    BitInstructions GroupNonUniformRotateKHR FloatControls2=6029 FMAKHR RayTracingOpacityMicromapExecutionModeKHR=6032
    AtomicFloat32AddEXT AtomicFloat64AddEXT OptNoneEXT=6094 AtomicFloat16AddEXT SplitBarrierEXT=6141
    ArithmeticFenceEXT=6144 GroupUniformArithmeticKHR=6400 IntrinsicSAMSUNG=7041
    """
)

EXTENSIONS = {
    **dict.fromkeys(("ShaderNonUniform", "RuntimeDescriptorArray"), ("SPV_EXT_descriptor_indexing", "1.5")),
    "FragmentBarycentricKHR": ("SPV_KHR_fragment_shader_barycentric", None),
    "DemoteToHelperInvocation": ("SPV_EXT_demote_to_helper_invocation", "1.6"),
    "VulkanMemoryModel": ("SPV_KHR_vulkan_memory_model", "1.5"),
    "CooperativeMatrixKHR": ("SPV_KHR_cooperative_matrix", None),
    "DotProduct": ("SPV_KHR_integer_dot_product", "1.6"),
    "AtomicFloat32AddEXT": ("SPV_EXT_shader_atomic_float_add", None),
    "Int64ImageEXT": ("SPV_EXT_shader_image_int64", None),
}
"""By the capability that they bring, each with the version that has it without, if any."""

DECORATIONS = _numbered(
    """
    RelaxedPrecision SpecId Block BufferBlock RowMajor ColMajor ArrayStride MatrixStride GLSLShared GLSLPacked CPacked
    BuiltIn NoPerspective=13 Flat Patch Centroid Sample Invariant Restrict Aliased Volatile Constant Coherent
    NonWritable NonReadable Uniform UniformId SaturatedConversion Stream Location Component Index Binding DescriptorSet
    Offset XfbBuffer XfbStride FuncParamAttr FPRoundingMode FPFastMathMode LinkageAttributes NoContraction
    InputAttachmentIndex Alignment MaxByteOffset AlignmentId MaxByteOffsetId
    SaturatedToLargestFloat8NormalConversionEXT=4216 NoSignedWrap=4469 NoUnsignedWrap ExplicitInterpAMD=4999
    ArrayStrideIdEXT=5124 OffsetIdEXT UTFEncodedKHR=5145 PerPrimitiveEXT=5271 PerVertexKHR=5285 NonUniform=5300
    RestrictPointer=5355 AliasedPointer HitObjectShaderRecordBufferEXT=5389 CooperativeMatrixTransposeEXT=5440
    CounterBuffer=5634 UserSemantic UserTypeGOOGLE IntrinsicSAMSUNG=7040
    """
)

BUILT_INS = _numbered(
    """
    Position PointSize ClipDistance=3 CullDistance VertexId InstanceId PrimitiveId InvocationId Layer ViewportIndex
    TessLevelOuter TessLevelInner TessCoord PatchVertices FragCoord PointCoord FrontFacing SampleId SamplePosition
    SampleMask FragDepth=22 HelperInvocation NumWorkgroups WorkgroupSize WorkgroupId LocalInvocationId
    GlobalInvocationId LocalInvocationIndex WorkDim GlobalSize EnqueuedWorkgroupSize GlobalOffset GlobalLinearId
    SubgroupSize=36 SubgroupMaxSize NumSubgroups NumEnqueuedSubgroups SubgroupId SubgroupLocalInvocationId VertexIndex
    InstanceIndex SubgroupEqMask=4416 SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask BaseVertex=4424
    BaseInstance DrawIndex PrimitiveShadingRateKHR=4432 DeviceIndex=4438 ViewIndex=4440 ShadingRateKHR=4444
    BaryCoordNoPerspAMD=4992 BaryCoordNoPerspCentroidAMD BaryCoordNoPerspSampleAMD BaryCoordSmoothAMD
    BaryCoordSmoothCentroidAMD BaryCoordSmoothSampleAMD BaryCoordPullModelAMD FragStencilRefEXT=5014 SamplerHeapEXT=5122
    ResourceHeapEXT FullyCoveredEXT=5264 BaryCoordKHR=5286 BaryCoordNoPerspKHR FragSizeEXT=5292 FragInvocationCountEXT
    PrimitivePointIndicesEXT PrimitiveLineIndicesEXT PrimitiveTriangleIndicesEXT CullPrimitiveEXT=5299 LaunchIdKHR=5319
    LaunchSizeKHR WorldRayOriginKHR WorldRayDirectionKHR ObjectRayOriginKHR ObjectRayDirectionKHR RayTminKHR RayTmaxKHR
    InstanceCustomIndexKHR ObjectToWorldKHR=5330 WorldToObjectKHR HitKindKHR=5333 HitTriangleVertexPositionsKHR=5335
    IncomingRayFlagsKHR=5351 RayGeometryIndexKHR CullMaskKHR=6021
    """
)

EXECUTION_MODES = _numbered(
    """
    Invocations SpacingEqual SpacingFractionalEven SpacingFractionalOdd VertexOrderCw VertexOrderCcw PixelCenterInteger
    OriginUpperLeft OriginLowerLeft EarlyFragmentTests PointMode Xfb DepthReplacing DepthGreater=14 DepthLess
    DepthUnchanged LocalSize LocalSizeHint InputPoints InputLines InputLinesAdjacency Triangles InputTrianglesAdjacency
    Quads Isolines OutputVertices OutputPoints OutputLineStrip OutputTriangleStrip VecTypeHint ContractionOff
    Initializer=33 Finalizer SubgroupSize SubgroupsPerWorkgroup SubgroupsPerWorkgroupId LocalSizeId LocalSizeHintId
    NonCoherentColorAttachmentReadEXT=4169 NonCoherentDepthAttachmentReadEXT NonCoherentStencilAttachmentReadEXT
    SubgroupUniformControlFlowKHR=4421 PostDepthCoverage=4446 DenormPreserve=4459 DenormFlushToZero
    SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ EarlyAndLateFragmentTestsAMD=5017
    StencilRefReplacingEXT=5027 StencilRefUnchangedFrontAMD=5079 StencilRefGreaterFrontAMD StencilRefLessFrontAMD
    StencilRefUnchangedBackAMD StencilRefGreaterBackAMD StencilRefLessBackAMD QuadDerivativesKHR=5088
    RequireFullQuadsKHR ArithmeticPoisonKHR=5157 OutputLinesEXT=5269 OutputPrimitivesEXT DerivativeGroupQuadsKHR=5289
    DerivativeGroupLinearKHR OutputTrianglesEXT=5298 PixelInterlockOrderedEXT=5366 PixelInterlockUnorderedEXT
    SampleInterlockOrderedEXT SampleInterlockUnorderedEXT ShadingRateInterlockOrderedEXT
    ShadingRateInterlockUnorderedEXT Shader64BitIndexingEXT=5427 MaximallyReconvergesKHR=6023 FPFastMathDefault=6028
    OpacityMicromapIdKHR=6031
    """
)

ALL_EXECUTION_MODELS = _numbered(
    """
    Vertex TessellationControl TessellationEvaluation Geometry Fragment GLCompute Kernel TaskNV=5267 MeshNV
    RayGenerationKHR=5313 IntersectionKHR AnyHitKHR ClosestHitKHR MissKHR CallableKHR TaskEXT=5364 MeshEXT
    """
)

ALL_STORAGE_CLASSES = _numbered(
    """
    UniformConstant Input Uniform Output Workgroup CrossWorkgroup Private Function Generic PushConstant AtomicCounter
    Image StorageBuffer TileImageEXT=4172 CallableDataKHR=5328 IncomingCallableDataKHR RayPayloadKHR=5338
    HitAttributeKHR IncomingRayPayloadKHR=5342 ShaderRecordBufferKHR PhysicalStorageBuffer=5349
    TaskPayloadWorkgroupEXT=5402 HitObjectAttributeEXT=5411
    """
)
ALL_DIMENSIONS = _numbered("1D 2D 3D Cube Rect Buffer SubpassData TileImageDataEXT=4173")
ADDRESSING_MODELS = _numbered("Logical Physical32 Physical64 PhysicalStorageBuffer64=5348")
MEMORY_MODELS = _numbered("Simple GLSL450 OpenCL Vulkan")
SCOPES = _numbered("CrossDevice Device Workgroup Subgroup Invocation QueueFamily ShaderCallKHR")
GROUP_OPERATIONS = _numbered(
    """
    Reduce InclusiveScan ExclusiveScan ClusteredReduce PartitionedReduceEXT=6 PartitionedInclusiveScanEXT
    PartitionedExclusiveScanEXT
    """
)

# The bits of masks.
IMAGE_OPERANDS = _numbered(
    """
    None=0 Bias=1 Lod=2 Grad=4 ConstOffset=8 Offset=0x10 ConstOffsets=0x20 Sample=0x40 MinLod=0x80
    MakeTexelAvailable=0x100 MakeTexelVisible=0x200 NonPrivateTexel=0x400 VolatileTexel=0x800 SignExtend=0x1000
    ZeroExtend=0x2000 Nontemporal=0x4000 Offsets=0x10000
    """
)
MEMORY_OPERANDS = _numbered(
    """
    None=0 Volatile=1 Aligned=2 Nontemporal=4 MakePointerAvailable=8 MakePointerVisible=0x10 NonPrivatePointer=0x20
    AliasScopeINTELMask=0x10000 NoAliasINTELMask=0x20000
    """
)
SEMANTICS = _numbered(
    """
    Relaxed=0 Acquire=2 Release=4 AcquireRelease=8 SequentiallyConsistent=0x10 UniformMemory=0x40 SubgroupMemory=0x80
    WorkgroupMemory=0x100 CrossWorkgroupMemory=0x200 AtomicCounterMemory=0x400 ImageMemory=0x800 OutputMemory=0x1000
    MakeAvailable=0x2000 MakeVisible=0x4000 Volatile=0x8000
    """
)
FUNCTION_CONTROLS = _numbered("None=0 Inline=1 DontInline=2 Pure=4 Const=8")
LOOP_CONTROLS = _numbered(
    """
    None=0 Unroll=1 DontUnroll=2 DependencyInfinite=4 DependencyLength=8 MinIterations=0x10 MaxIterations=0x20
    IterationMultiple=0x40 PeelCount=0x80 PartialCount=0x100
    """
)

# What a spelling may name.
SPELT_SCOPES = {name: SCOPES[name] for name in ("Device", "Workgroup", "Subgroup")}
MEMORY_SEMANTICS = _numbered("Relaxed=0 UniformMemory=0x48 WorkgroupMemory=0x108 ImageMemory=0x808 AllMemory=0x948")
"""Each kind of memory comes with the AcquireRelease bit."""
LITERALS = _numbered("Reduce=0 InclusiveScan ExclusiveScan PackedVectorFormat4x8Bit=0")

# The rest are keyed by WGSL's word for the same thing.
EXECUTION_MODELS = _numbered("vertex=0 fragment=4 compute")
STORAGE_CLASSES = _numbered("handle=0 input uniform output workgroup private=6 function immediate=9 storage=12")
DIMENSIONS = _numbered("1d=0 2d 3d cube")
BASIC_FORMATS = _numbered(
    """
    bgra8unorm=0 rgba32float rgba16float r32float rgba8unorm rgba8snorm
    rgba32sint=21 rgba16sint rgba8sint r32sint rgba32uint=30 rgba16uint rgba8uint r32uint
    """
)
"""SPIR-V has no name for `bgra8unorm`, so it is `Unknown`."""
EXTENDED_FORMATS = _numbered(
    """
    rg32float=6 rg16float rg11b10ufloat r16float rgba16unorm rgb10a2unorm rg16unorm rg8unorm r16unorm r8unorm
    rgba16snorm rg16snorm rg8snorm r16snorm r8snorm rg32sint=25 rg16sint rg8sint r16sint r8sint
    rgb10a2uint=34 rg32uint rg16uint rg8uint r16uint r8uint r64uint
    """
)

DEBUG_INFO = "NonSemantic.Shader.DebugInfo.100"
DEBUG_INSTRUCTIONS = _numbered(
    """
    CompilationUnit=1 TypeBasic TypeArray=5 TypeVector TypeFunction=8 TypeComposite=10 TypeMember GlobalVariable=18
    Function=20 Scope=23 LocalVariable=26 Declare=28 Value Expression=31 Source=35 FunctionDefinition=101
    SourceContinued Line NoLine EntryPoint=107 TypeMatrix"""
)
