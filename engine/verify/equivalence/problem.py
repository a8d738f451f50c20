"""The two functions that are compared, and what their text alone says of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ...analysis.uses import blocks_of, instructions_of, reachable, values_of
from ...diagnostics import Span
from ...interpreter.ports import Port, global_port, input_ports, override_port, shape
from ...interpreter.world import least_size
from ...ir import Block, Const, Function, Global, Inst, Loop, Module, Node, Override, Value, ops
from ...ir.clone import clone
from ...ir.subgroup_matrices import EXTENSION, matrices_in
from ...ir.types import Buffer
from ...ir.walk import rewrite
from ...semantics.algebra import Datum
from .writes import Usage


@dataclass(frozen=True)
class Side:
    module: Module
    function: Function

    @cached_property
    def functions(self) -> list[Function]:
        return reachable(self.module, [self.function])

    @cached_property
    def instructions(self) -> list[Inst]:
        return instructions_of(*self.functions)

    @cached_property
    def values(self) -> list[Value]:
        return values_of(*self.functions)

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.functions)

    @property
    def workgroup_variables(self) -> list[Global]:
        return [variable for variable in self.usage.globals if variable.space == "workgroup"]

    @cached_property
    def ports(self) -> list[Port]:
        """Its inputs, the variables that it uses, and the module's overrides."""
        overrides = [override_port(override) for override in self.module.overrides if override.settable]
        return [*input_ports(self.function), *map(global_port, self.usage.globals), *overrides]

    def least_size(self, port: Port) -> int:
        """The fewest bytes that the host may bind: for a `buffer`, what its largest view takes."""
        functions = self.module.functions if isinstance(port.type.store, Buffer) else []
        views = [
            viewed.least
            for function in functions
            for root, viewed in function.viewed.items()
            if isinstance(root, Global) and global_port(root).key == port.key
        ]
        return max([least_size(port.type.store), *views])

    def see(self, span: Span | None) -> str:
        """What a reason ends in, to point there."""
        at = span and self.module.source.note("", span)
        return f" (see {at.file}:{at.line}:{at.column})" if at else ""

    def copy(self) -> Side:
        module = clone(self.module)
        return Side(module, module.functions[self.module.functions.index(self.function)])

    def zeroed(self) -> Side:
        """A copy in which all that is undefined is zero, as it may be."""
        side = self.copy()
        rewrite(side.module, expand=lambda at, inst: at.terms.zero(inst.type) if inst.op is ops.UNDEFINED else None)
        for variable in side.module.globals:
            variable.starts_undefined = False
        return side

    @property
    def blocks(self) -> list[Block]:
        return blocks_of(*self.functions)

    @cached_property
    def has_undefined(self) -> bool:
        """Whether a value may be undefined, workgroup memory aside."""
        variables = (variable for variable in self.usage.globals if variable.space != "workgroup")
        return any(inst.op is ops.UNDEFINED for inst in self.instructions) or any(v.starts_undefined for v in variables)

    @cached_property
    def uncovered(self) -> str | None:
        """What it has that proofs, trials and the search for races do not know."""
        if EXTENSION in self.module.enables and matrices_in(*{value.type for value in self.values}):
            return "subgroup matrices"
        return "subgroupBarrier" if any(inst.op is ops.SUBGROUP_BARRIER for inst in self.instructions) else None

    @property
    def loops(self) -> int:
        return sum(isinstance(inst, Loop) for inst in self.instructions)

    def has(self, effects: ops.Effects, among: ops.Effects = ops.CONVERGENT | ops.SYNCHRONISES) -> bool:
        """Whether some statement has just these of the effects. `SYNCHRONISES` alone is an atomic."""
        return any(inst.op.effects & among == effects for inst in self.instructions)


@dataclass(frozen=True)
class Problem:
    before: Side
    after: Side
    transformed: bool = False
    """A transform made `after` from `before`. Then positions match, each invocation must do what it did, and unused
    loops may be gone."""
    guarded: bool = False
    """Indices have been clamped, so one that is out of range is undefined behaviour."""
    device: frozenset[str] = frozenset()
    """The names in `device=`, which say what compiled code may leave to it."""
    idle_loops: frozenset[Loop] = frozenset()
    """Those of `after` that change only local variables, and need no counterpart if they end."""
    is_folded: bool = False
    """Whether to allow for SPIRV-Tools' optimiser, which reassociates floats and takes short arrays apart."""
    over_reals: bool = False
    """Floats are taken for real numbers, so rounding is no difference."""
    lowered: bool = False
    """`after` is on its way to being compiled code, and is compared as that."""
    is_ours: bool = False
    """retint alone made `after`, so it is held to exact floats."""
    waived: frozenset[str] = frozenset()
    """The guards that compiled code is not meant to have: see `waivers.py`."""
    overrides: Mapping[str, Datum] = field(default_factory=dict, compare=False)
    """By key: the value that an override is known to have, or None for its default."""
    sizes: Mapping[str, int] = field(default_factory=dict, compare=False)
    """By key: the fewest bytes that the host binds, where the types no longer say."""

    @property
    def is_compiled(self) -> bool:
        """Whether a side is SPIR-V. WGSL then has its guards, and SPIR-V must do without."""
        return not self.transformed and any(map(self.is_bare, self.sides))

    @property
    def may_fold(self) -> bool:
        """Whether a compiler has had a hand in it that may reassociate or fuse floats."""
        return self.is_compiled and not (self.is_ours or self.lowered)

    def is_bare(self, side: Side) -> bool:
        """Whether it must keep its accesses in range by itself."""
        return side.module.is_partial or (self.lowered and side is self.after)

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.before, self.after

    @cached_property
    def fuses(self) -> bool:
        """Whether compiled code has a fused multiply-add where its source has none."""
        before, after = (any(isinstance(v, Node) and v.op.name == "fma" for v in side.values) for side in self.sides)
        return self.may_fold and self.after.module.is_partial and after and (self.is_folded or not before)

    @cached_property
    def is_collective(self) -> bool:
        """Whether one invocation alone says nothing: it depends on others, or may have no counterpart."""
        first, second = (
            [n.data if isinstance(n, Const) else None for n in side.function.workgroup_size] for side in self.sides
        )
        return first != second or any(side.has(ops.CONVERGENT, ops.CONVERGENT) for side in self.sides)

    @cached_property
    def in_bytes(self) -> dict[str, int]:
        """By key: the memory that has no type, or another on each side, and the fewest bytes that will do for both."""
        users: dict[str, list[tuple[Side, Port]]] = {}
        for side in self.sides:
            for port in side.ports:
                if port.type.space in ("storage", "uniform", "immediate", "workgroup"):
                    users.setdefault(port.key, []).append((side, port))
        # HLSL finds each word by its address, even where its type looks like the source's.
        by_address = ["storage"] if any(side.module.is_from_hlsl for side in self.sides) else []
        return {
            key: max(self.sizes.get(key, 0), *(side.least_size(port) for side, port in found))
            for key, found in users.items()
            if (len({shape(port.type) for _, port in found}) > 1 and not self._differs_in_length(found))
            or key in self.sizes
            or any(isinstance(port.type.store, Buffer) or port.type.space in by_address for _, port in found)
        }

    def _differs_in_length(self, users: list[tuple[Side, Port]]) -> bool:
        """Whether an array's length has gone from an override to its value, which the proof checks."""
        return bool(self.overrides) and any(isinstance(port.type.store.count, Override) for _, port in users)

    @cached_property
    def unseen_workgroup_memory(self) -> set[str]:
        """The workgroup variables that one side never reads. What is stored there need not agree."""
        before, after = ({global_port(found).key for found in side.usage.read} for side in self.sides)
        keys = {global_port(variable).key for side in self.sides for variable in side.workgroup_variables}
        return keys - (before & after) if self.before.function.stage else set()
