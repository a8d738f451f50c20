"""Functions and modules."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from ..diagnostics import Diagnostic, Source, Span
from .terms import Terms
from .types import IO, VOID, Struct, Type
from .values import Block, Global, Override, Param, Value

Stage: TypeAlias = Literal["compute", "vertex", "fragment"]
SwitchValue: TypeAlias = bool | str | float

DISABLE_UNIFORMITY_ANALYSIS: Final = "chromium_disable_uniformity_analysis"
"""The extension in `Module.enables` that turns the uniformity analysis off."""
BINDING_ARRAYS: Final = "wgpu_binding_array"
WGPU_BUILTINS: Final = {
    "view_index": "multiview",
    **dict.fromkeys(("barycentric", "barycentric_no_perspective"), "shader-barycentrics"),
}
"""The built-in values that only wgpu's dialect has, each with the feature that wgpu needs for it."""
DEPTH_PROMISES: Final = {"less_equal": "less", "greater_equal": "greater", "unchanged": "unchanged"}
"""Each as the `depth_mode` of an `IO`."""
NUMBER_EXTENSIONS: Final = ("int64", "float64", "float32_atomic", "texture_atomic")
UNNAMED_IN_WGPU: Final = (BINDING_ARRAYS, *NUMBER_EXTENSIONS)
"""The extensions that wgpu has without a directive, and refuses one for."""
UNIFORMS_BUFFER: Final = "retint_uniforms"
"""The variable for the values that transforms ask of the host. A comparison knows it by this name."""


@dataclass(frozen=True, slots=True)
class Viewed:
    """What the views of an untyped buffer ask of it, in bytes."""

    least: int
    """The most that one of them needs at offset 0, with one element in a run-time array."""
    needed: int
    """The most that one needs with its constant offset and size. That one is at `span`."""
    span: Span

    def joined(self, other: Viewed | None) -> Viewed:
        if other is None:
            return self
        return replace(self if self.needed > other.needed else other, least=max(self.least, other.least))


class Liberty(NamedTuple):
    """Where a module was read as doing more than its SPIR-V says. It does the same if `assumption` holds."""

    assumption: str
    span: Span | None = None
    bears_on_safety: bool = False
    """Whether anything may happen if it does not."""

    @staticmethod
    def of_depth(mode: str, span: Span | None = None) -> Liberty:
        return Liberty(f"the depth keeps its promise to be {mode}", span)


@dataclass(eq=False, slots=True, repr=False)
class Function:
    """One without a result may run off the end of its body. One with a result never does."""

    name: str
    params: list[Param] = field(default_factory=list)
    result: Type = VOID
    body: Block = field(default_factory=list)
    span: Span | None = None
    stage: Stage | None = None
    """Set for an entry point."""
    result_io: IO | None = None
    workgroup_size: tuple[Value, ...] = ()
    """Three constants or override-expressions, for a compute entry point."""
    subgroup_size: Value | None = None
    early_depth_test: str | None = None
    """`force`, or how `frag_depth` is promised to compare with the fragment's own: one of `DEPTH_PROMISES`."""
    must_use: bool = False
    static_uses: list[Global | Override] = field(default_factory=list)
    """What its source mentions, even in `_ = x` or in code that never runs; for an entry point, its callees' too.

    WebGPU builds layouts and demands overrides from this. Transforms do not keep it up to date.
    """
    override_expressions: list[Value] = field(default_factory=list)
    """Override-expressions that are gone from the body, but whose errors must still stop a pipeline."""
    viewed: dict[Value, Viewed] = field(default_factory=dict)
    """The variables and parameters that its source views, or passes to a function that does. Like `static_uses`."""
    analysed: Any = field(default=None, init=False)
    """Where `analysis/uses.py` keeps its answers."""

    def __repr__(self) -> str:
        return f"fn {self.name}"


@dataclass(eq=False, slots=True, repr=False)
class Module:
    source: Source = field(default_factory=Source)
    terms: Terms = field(default_factory=Terms)
    definitions: dict[Span, Span] = field(default_factory=dict)
    """By the position of a name, the text that it stands for there: its declaration, or what was last assigned."""
    structs: list[Struct] = field(default_factory=list)
    """Those that the source declares. Back ends print the ones that are in use, whether here or not."""
    overrides: list[Override] = field(default_factory=list)
    """Each comes after those that its default mentions."""
    globals: list[Global] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    """Each comes after those that it calls."""
    enables: list[str] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)
    filters: dict[str, str] = field(default_factory=dict)
    """The severity that `diagnostic` directives give each triggering rule."""
    is_partial: bool = False
    """Whether it has SPIR-V's meaning and not WGSL's: anything may happen if an index is out of range, it may hold
    native operations, and variables and values may be undefined.
    Its `atomicCompareExchangeWeak` is strong."""
    is_from_spirv: bool = False
    """Stays set once it is no longer partial."""
    is_from_hlsl: bool = False
    """Whether that SPIR-V says that HLSL was its source."""
    has_split_arrays: bool = False
    """Whether the reader has made the elements of an array of resources into resources of their own."""
    split_samplers: set[tuple[int, int]] = field(default_factory=set)
    """The bindings that the reader has made up for the samplers of combined descriptors."""
    point_size_setters: set[str] = field(default_factory=set)
    """The entry points that it saw store a point size of 1, which is no output."""
    uniformity_checked: bool = True
    checks_uniformity_later: bool = False
    """Whether the check is left to WGSL output, which turns off what it must."""
    needs_subgroup_uniformity: bool = False
    """Whether it passes that check only by the language extension `subgroup_uniformity`."""
    warnings: list[Diagnostic] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    """What reading had to take for granted, which any verdict on the module does too."""
    liberties: list[Liberty] = field(default_factory=list)
    """These stand in the way of a verdict, while it `is_partial`."""
    switches: dict[str, SwitchValue] = field(default_factory=dict)
    """The rule switches that polyfill transforms have set."""
    capabilities: set[str] = field(default_factory=set)
    """What the IR may hold beyond WGSL: see `validate.py`."""
    guards: set[str] = field(default_factory=set)
    """Those that transforms have spelled out, and what they left to the device: see `verify/contract.py`."""
    history: list[type] = field(default_factory=list)
    """The classes of the transforms that have run."""

    @property
    def may_be_wide(self) -> bool:
        """Whether it may have numbers of 64 bits."""
        return "int64" in self.enables or "float64" in self.enables

    @property
    def entry_points(self) -> list[Function]:
        return [function for function in self.functions if function.stage]

    def release(self) -> None:
        """Empties it, so that its parts are freed at once. That saves about 6% of a compile."""
        self.terms.release()
        self.functions, self.globals, self.definitions = [], [], {}
