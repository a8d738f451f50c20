"""The operations of the IR, each with its effects, traits and cost. Their overloads and meanings are in `semantics`."""

from __future__ import annotations

from typing import Final, TypeAlias

from mypy_extensions import mypyc_attr

Effects: TypeAlias = int
"""A union of the bits below. Plain integers, because `enum.Flag` is slow to combine."""

PURE: Final = 0
READS: Final = 1
"""Reads the memory or texture that its first argument names."""
WRITES: Final = 2
"""Writes the memory or texture that its first argument names."""
CONVERGENT: Final = 4
"""Depends on which other invocations run it too: derivatives, subgroup operations, barriers."""
SYNCHRONISES: Final = 8
"""Orders this invocation's memory accesses against those of others: barriers and atomics."""
CONTROL: Final = 16
"""Changes what runs next, or must stay where it is for another reason."""

Traits: TypeAlias = int
"""A union of the bits below, which no effect shares. Code asks for a trait, and never goes by an operation's name."""

COMMUTATIVE: Final = 1 << 5
"""The two operands may swap, unless one is a matrix."""
LANEWISE: Final = 1 << 6
"""Each lane of the result comes from that lane of the vector operands alone."""
INEXACT: Final = 1 << 7
"""Where it gives floats, devices may differ by more than the direction of rounding, so it is never folded."""
BY_FORMULA: Final = 1 << 8
"""On floats it inherits its accuracy from a formula, which may be reassociated and fused."""
PACKING: Final = 1 << 9
"""Packs lanes into a word, or unpacks them."""
SIZE: Final = 1 << 10
"""Gives how large a resource is, which is at least 1."""
BUFFER: Final = 1 << 11
"""Takes an untyped buffer."""
TEXTURE: Final = 1 << 12
"""Takes a texture."""
SAMPLES: Final = 1 << 13
GATHERS: Final = 1 << 14
ATOMIC: Final = 1 << 15
DERIVATIVE: Final = 1 << 16
"""Gives the slope of its operand between neighbouring fragments."""
SUBGROUP: Final = 1 << 17
"""Works within a subgroup, or a quad of one."""
SAME_IN_SUBGROUP: Final = 1 << 18
"""Gives every invocation of a subgroup the same result."""
UNIFORM_OPERAND: Final = 1 << 19
"""Its last operand must be uniform."""
SUBGROUP_MATRIX: Final = 1 << 24
"""One of `subgroup_matrices.py`. All its operands must be uniform."""
INHERITED: Final = INEXACT | BUFFER | TEXTURE | SAMPLES | GATHERS | ATOMIC | DERIVATIVE | SUBGROUP
"""The traits that a native operation has if a call in its meaning has them. The others promise too much for that."""

MATRIX_UNIFORMITY: Final = "chromium.subgroup_matrix_uniformity"


@mypyc_attr(allow_interpreted_subclasses=True)
class Op:
    """An operation. Compare with `is`. `symbol` is the WGSL operator, if it is one, and an addition's `cost` is 1."""

    __slots__ = ("cost", "effects", "name", "symbol", "traits")

    def __init__(
        self, name: str, effects: Effects = PURE, symbol: str | None = None, traits: Traits = 0, cost: int = 1
    ) -> None:
        self.name = name
        self.effects = effects
        self.symbol = symbol
        self.traits = traits
        self.cost = cost

    @property
    def uniformity_rule(self) -> str | None:
        """The name by which a `diagnostic` filter knows the uniformity that a call needs. A barrier has none."""
        if self.traits & SUBGROUP_MATRIX:
            return MATRIX_UNIFORMITY
        if self.effects != CONVERGENT:
            return None
        return "subgroup_uniformity" if self.traits & SUBGROUP else "derivative_uniformity"

    def __repr__(self) -> str:
        return self.name


# The skeleton. See `values.py` for the ones that hold blocks.
VAR: Final = Op("var", CONTROL)
"""`(initial value?)`: a pointer to a local variable, which is set each time that this runs, by default to zero."""
LET: Final = Op("let", CONTROL)
"""`(value)`: a copy that no rule sees through, and that is never a const-expression or an override-expression."""
UNDEFINED: Final = Op("undefined", CONTROL)
"""Any value at all, afresh each time that this runs. Only SPIR-V has it: see `Module.is_partial`."""
DEFINE: Final = Op("define", CONTROL)
"""`(term)`: work the term out here, for the uses that follow in scope. Only a hint, left by placement."""
MARK: Final = Op("mark", CONTROL)
"""Does nothing. It stands where something became known, for `PIN` to name. Placement removes both."""
STORE: Final = Op("store", WRITES)
"""`(pointer, value)`"""
CALL: Final = Op("call", CONTROL)
IF: Final = Op("if", CONTROL)
AND_THEN: Final = Op("and_then", CONTROL, "&&")
OR_ELSE: Final = Op("or_else", CONTROL, "||")
RIGHT_OPERAND: Final = Op("right_operand", CONTROL)
"""`(value)`: the last instruction in the block of one of those two, and nowhere else."""
SWITCH: Final = Op("switch", CONTROL)
LOOP: Final = Op("loop", CONTROL)
BREAK: Final = Op("break", CONTROL)
"""Leaves the nearest loop or switch."""
BREAK_IF: Final = Op("break_if", CONTROL)
"""`(condition)`: only as the last instruction of a continuing block."""
CONTINUE: Final = Op("continue", CONTROL)
RETURN: Final = Op("return", CONTROL)
"""`(value?)`"""
UNREACHABLE: Final = Op("unreachable", CONTROL)
"""Ends a block where control never comes, though the structure alone does not show it."""
DISCARD: Final = Op("discard", CONTROL)
"""Control goes on after it, as in WGSL."""
TERMINATORS: Final = frozenset({BREAK, CONTINUE, RETURN, UNREACHABLE})

# Structure. An index is an i32 or u32; that of a struct's member is a u32 constant.
LOAD: Final = Op("load", READS)
"""`(pointer)`: a term when the memory is read-only, otherwise an instruction."""
ACCESS: Final = Op("access")
"""`(pointer, index)`: a pointer to a member, element, column or vector component."""
ELEMENT: Final = Op("element")
"""`(variable, index)`: one resource of a binding array, which is all that a shader can have of it."""
ELEMENT_COUNT: Final = Op("element_count")
"""`(variable)`: how many the host has bound. Only `verify` has it, for the uniform that tells compiled code."""
INDEX: Final = Op("index", cost=0)
"""`(composite, index)`: the same part of a value."""
CONSTRUCT: Final = Op("construct", cost=0)
"""A vector from scalars and vectors, a matrix from its columns, or an array or struct from all its parts."""
SPLAT: Final = Op("splat", cost=0)
"""`(scalar)`: a vector with that value in every lane."""
CONVERT: Final = Op("convert", traits=LANEWISE)
"""`(value)`: WGSL's value conversion to the result type, which has the same shape."""
BITCAST: Final = Op("bitcast", traits=LANEWISE, cost=0)
"""`(value)`: its bits as the result type. It is lanewise only where that has as many lanes."""
PIN: Final = Op("pin", cost=0)
"""`(value, mark)`: the value, but only where `mark` has run, since a guard was dropped for what is known there."""
KEEP: Final = Op("keep")
"""`(value)`: only in rules. The operations written inside it are closed to rewriting and bans."""
OPAQUE: Final = Op("opaque", traits=LANEWISE)
"""`(integer)`: the value, of which neither retint nor the driver's compiler may know anything. Only rules make it."""
SUBGROUP_INVOCATION_ID: Final = Op("subgroup_invocation_id", CONVERGENT, traits=SUBGROUP)
"""The built-in value, for the rules of a target that can ask for it anywhere."""


class Swizzle(Op):
    """`(vector)`: two to four of its lanes. One lane is an `INDEX`."""

    __slots__ = ("lanes",)

    def __init__(self, lanes: tuple[int, ...]) -> None:
        super().__init__("." + "".join("xyzw"[lane] for lane in lanes), cost=0)
        self.lanes = lanes


_swizzles: Final[dict[tuple[int, ...], Swizzle]] = {}


def swizzle(lanes: tuple[int, ...]) -> Swizzle:
    return _swizzles.get(lanes) or _swizzles.setdefault(lanes, Swizzle(lanes))


# Operators. A scalar beside a vector is splatted first, so only a product with a matrix mixes shapes.
# `&&` and `||` become AND and OR when the right side is safe to evaluate anyway, and otherwise a `ShortCircuit`.
NEG: Final = Op("neg", symbol="-", traits=LANEWISE)
NOT: Final = Op("not", symbol="!", traits=LANEWISE)
COMPLEMENT: Final = Op("complement", symbol="~", traits=LANEWISE)
ADD: Final = Op("add", symbol="+", traits=LANEWISE | COMMUTATIVE)
SUB: Final = Op("sub", symbol="-", traits=LANEWISE)
MUL: Final = Op("mul", symbol="*", traits=LANEWISE | COMMUTATIVE, cost=2)
"""A product of a matrix with a vector or a matrix is made of `dot`, and has its traits instead."""
DIV: Final = Op("div", symbol="/", traits=LANEWISE | INEXACT, cost=8)
REM: Final = Op("rem", symbol="%", traits=LANEWISE | INEXACT | BY_FORMULA, cost=8)
AND: Final = Op("and", symbol="&", traits=LANEWISE | COMMUTATIVE)
OR: Final = Op("or", symbol="|", traits=LANEWISE | COMMUTATIVE)
XOR: Final = Op("xor", symbol="^", traits=LANEWISE | COMMUTATIVE)
SHL: Final = Op("shl", symbol="<<", traits=LANEWISE)
SHR: Final = Op("shr", symbol=">>", traits=LANEWISE)
EQ: Final = Op("eq", symbol="==", traits=LANEWISE | COMMUTATIVE)
NE: Final = Op("ne", symbol="!=", traits=LANEWISE | COMMUTATIVE)
LT: Final = Op("lt", symbol="<", traits=LANEWISE)
LE: Final = Op("le", symbol="<=", traits=LANEWISE)
GT: Final = Op("gt", symbol=">", traits=LANEWISE)
GE: Final = Op("ge", symbol=">=", traits=LANEWISE)
COMPARISONS: Final = frozenset({EQ, NE, LT, LE, GT, GE})
UNARY: Final = {op.symbol: op for op in (NEG, NOT, COMPLEMENT)}
BINARY: Final = {op.symbol: op for op in (ADD, SUB, MUL, DIV, REM, AND, OR, XOR, SHL, SHR, EQ, NE, LT, LE, GT, GE)}

BUILTINS: Final = {"bitcast": BITCAST}
"""WGSL's built-in functions by name, with WGSL's arguments."""


def _declare(names: str, traits: Traits = 0, effects: Effects = PURE, cost: int = 1) -> None:
    BUILTINS.update({name: Op(name, effects, traits=traits, cost=cost) for name in names.split()})


_declare("all any dot4U8Packed dot4I8Packed frexp modf transpose")
_declare("abs ceil floor ldexp quantizeToF16 round saturate select sign step trunc", LANEWISE)
_declare("countLeadingZeros countOneBits countTrailingZeros firstLeadingBit firstTrailingBit", LANEWISE)
_declare("extractBits insertBits reverseBits", LANEWISE)
_declare("min max", LANEWISE | COMMUTATIVE)
_declare("clamp", LANEWISE, cost=2)
_declare("fract", LANEWISE | BY_FORMULA)

_declare("cos exp exp2 inverseSqrt log log2 sin", LANEWISE | INEXACT, cost=4)
_declare("atan atan2", LANEWISE | INEXACT, cost=8)
_declare("degrees radians", LANEWISE | INEXACT | BY_FORMULA)
_declare("fma mix", LANEWISE | INEXACT | BY_FORMULA, cost=2)
_declare("smoothstep sqrt", LANEWISE | INEXACT | BY_FORMULA, cost=4)
_declare("acos acosh asin asinh atanh cosh pow sinh tan tanh", LANEWISE | INEXACT | BY_FORMULA, cost=8)
_declare("faceForward", INEXACT | BY_FORMULA)
_declare("dot", INEXACT | BY_FORMULA | COMMUTATIVE, cost=2)
_declare("cross distance length normalize", INEXACT | BY_FORMULA, cost=4)
_declare("determinant reflect refract", INEXACT | BY_FORMULA, cost=8)

_declare("pack4x8snorm pack4x8unorm pack2x16snorm pack2x16unorm pack2x16float unpack2x16float", PACKING)
_declare("pack4xI8 pack4xU8 pack4xI8Clamp pack4xU8Clamp unpack4xI8 unpack4xU8", PACKING)
_declare("unpack4x8snorm unpack4x8unorm unpack2x16snorm unpack2x16unorm", PACKING | INEXACT)

_declare("arrayLength", SIZE)
_declare("bufferView bufferArrayView bufferLength", BUFFER)

_declare("textureDimensions textureNumLayers textureNumLevels textureNumSamples", TEXTURE | SIZE)
_declare("textureLoad", TEXTURE, READS)
_declare("textureStore", TEXTURE, WRITES)
_declare("textureAtomicAdd textureAtomicAnd textureAtomicMax textureAtomicMin", TEXTURE, READS | WRITES)
_declare("textureAtomicOr textureAtomicXor textureAtomicExchange", TEXTURE, READS | WRITES)
_declare("textureGather textureGatherCompare", TEXTURE | GATHERS)
_declare("textureSampleCompareLevel textureSampleGrad textureSampleLevel", TEXTURE | SAMPLES)
_declare("textureSampleBaseClampToEdge", TEXTURE | SAMPLES)
_declare("textureSample textureSampleBias textureSampleCompare", TEXTURE | SAMPLES, CONVERGENT)

_declare("atomicLoad", ATOMIC, READS | SYNCHRONISES)
_declare("atomicStore", ATOMIC, WRITES | SYNCHRONISES)
_declare("atomicAdd atomicSub atomicMax atomicMin atomicAnd atomicOr atomicXor", ATOMIC, READS | WRITES | SYNCHRONISES)
_declare("atomicExchange atomicCompareExchangeWeak", ATOMIC, READS | WRITES | SYNCHRONISES)
_declare("storageBarrier textureBarrier workgroupBarrier", effects=CONVERGENT | SYNCHRONISES)
_declare("subgroupBarrier", SUBGROUP, CONVERGENT | SYNCHRONISES)
_declare("workgroupUniformLoad", UNIFORM_OPERAND, CONVERGENT | SYNCHRONISES | READS)

_declare("dpdx dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine", DERIVATIVE | LANEWISE, CONVERGENT)
_declare("fwidth fwidthCoarse fwidthFine", DERIVATIVE | LANEWISE, CONVERGENT)

_EXCHANGE: Final = SUBGROUP | LANEWISE
_declare("subgroupElect", SUBGROUP, CONVERGENT)
_declare("subgroupBallot", SUBGROUP | SAME_IN_SUBGROUP, CONVERGENT)
_declare("subgroupAdd subgroupMul subgroupMax subgroupMin", _EXCHANGE | SAME_IN_SUBGROUP, CONVERGENT)
_declare("subgroupAll subgroupAny subgroupAnd subgroupOr subgroupXor", _EXCHANGE | SAME_IN_SUBGROUP, CONVERGENT)
_declare("subgroupBroadcast subgroupBroadcastFirst", _EXCHANGE | SAME_IN_SUBGROUP, CONVERGENT)
_declare("subgroupExclusiveAdd subgroupExclusiveMul subgroupInclusiveAdd subgroupInclusiveMul", _EXCHANGE, CONVERGENT)
_declare("subgroupShuffle quadBroadcast quadSwapDiagonal quadSwapX quadSwapY", _EXCHANGE, CONVERGENT)
_declare("subgroupShuffleDown subgroupShuffleUp subgroupShuffleXor", _EXCHANGE | UNIFORM_OPERAND, CONVERGENT)


def builtins_with(traits: Traits) -> frozenset[Op]:
    """Those that have any of them."""
    return frozenset(op for op in BUILTINS.values() if op.traits & traits)


MIN: Final = BUILTINS["min"]
MAX: Final = BUILTINS["max"]
SELECT: Final = BUILTINS["select"]
ARRAY_LENGTH: Final = BUILTINS["arrayLength"]
SUBGROUP_BARRIER: Final = BUILTINS["subgroupBarrier"]
TEXEL_ATOMICS: Final = {
    op: name.removeprefix("textureAtomic") for name, op in BUILTINS.items() if "textureAtomic" in name
}
"""With what each does, such as `Add`. They give the old texel. WGSL text cannot use that, and has no exchange."""
