"""Gets a module from SPIR-V, which trusts its author, through WGSL's uniformity analysis."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ...analysis.uniformity import failures
from ...analysis.uniformity.builtins import input_scopes
from ...analysis.uniformity.graph import EVERY_SCOPE, Requirement
from ...analysis.uniformity.report import report
from ...analysis.uses import blocks_of, globals_by_function, instructions_of, running
from ...diagnostics import CompileError
from ...ir import Call, Const, Function, Global, Inst, Module, Param, Term, Value, ops
from ...ir.module import DISABLE_UNIFORMITY_ANALYSIS
from ...ir.types import pointer
from ...ir.walk import access_path, root_of, values_in
from ...transforms.tidy.parameters import declare_instead

_BARRIER = ops.BUILTINS["workgroupBarrier"]
_ROUNDS = 4
"""Of the analysis, each of which may show failures that others hid. After those, every function gets its filters."""
_ADVICE = "no filter allows this; if it is safe, 'uniformity_analysis=False' gives WGSL that Chrome refuses by default"


def add_filters(module: Module) -> None:
    """Turns the analysis off in each function that has a call which fails it. A barrier that does is an error."""
    if DISABLE_UNIFORMITY_ANALYSIS in module.enables:
        return
    home = {inst: each for each in module.functions for inst in instructions_of(each) if inst.op.uniformity_rule}
    for number in range(_ROUNDS + 1):
        found = failures(module, subgroup_scope=False)
        if barriers := [failure for failure in found if _builtin(failure) not in home]:
            note = module.source.note(_ADVICE, None)
            raise CompileError(replace(each, notes=(*each.notes, note)) for each in report(module.source, barriers))
        if not found:
            break
        failing = {(home[inst], inst.op.uniformity_rule) for inst in map(_builtin, found)}
        for inst, function in home.items():
            if number == _ROUNDS - 1 or (function, inst.op.uniformity_rule) in failing:
                inst.severity = "off"
    module.uniformity_checked = True


def _builtin(failure: Requirement) -> Inst:
    while failure.inner:
        failure = failure.inner[0]
    return failure.at


def load_uniformly(module: Module) -> None:
    """Makes `workgroupUniformLoad` of a load from a fixed place that stands alone between two barriers."""
    for function in running(module, _BARRIER):
        for block in blocks_of(function):
            shared = [inst for inst in block if not _is_local_step(inst)]
            needless = set()
            for before, load, after in zip(shared, shared[1:], shared[2:], strict=False):
                if (before.op, load.op, after.op) == (_BARRIER, ops.LOAD, _BARRIER) and before not in needless:
                    root, indices = access_path(load.args[0])
                    if root.type.space == "workgroup" and all(isinstance(index, Const) for index in indices):
                        load.op = ops.BUILTINS["workgroupUniformLoad"]
                        needless |= {before, after}
            block[:] = [inst for inst in block if inst not in needless]


def _is_local_step(inst: Inst) -> bool:
    return inst.op is ops.VAR or (inst.op in (ops.LOAD, ops.STORE) and inst.args[0].type.space == "function")


def pass_inputs(module: Module) -> None:
    """A private copy of a uniform built-in value becomes a parameter, since WGSL takes no such variable for uniform."""
    if len(module.entry_points) != 1 or not running(module, ops.CALL):
        return
    [entry] = module.entry_points
    insts = instructions_of(*module.functions)
    if entry.stage != "compute" or not any(inst.op.effects & ops.CONVERGENT for inst in insts):
        return
    writes = Counter(root_of(arg) for inst in insts if inst.op is not ops.LOAD for arg in inst.args if arg.type.space)
    stores: dict[Value, Inst] = {}
    for inst in entry.body:
        if inst.op is ops.STORE and isinstance(inst.args[0], Global) and inst.args[0].space == "private":
            if writes[inst.args[0]] == 1 and all(_is_uniform(entry, part) for part in values_in(inst.args[1:])):
                stores[inst.args[0]] = inst
        elif inst.op is not ops.VAR:
            break
    used = {
        function: [each for each in stores if each in found] for function, found in globals_by_function(module).items()
    }
    entry.body[:] = [inst for inst in entry.body if inst not in stores.values()]
    for function in module.functions:
        values: dict[Value, Value] = {each: stores[each].args[1] for each in used[function]}
        if function is not entry:
            params = {each: Param(each.type.store, each.name or "input", function.span) for each in values}
            function.params += params.values()
            values = {**params}
        for inst in instructions_of(function):
            if isinstance(inst, Call):
                inst.args += tuple([values[each] for each in used[inst.callee]])
        copies: dict[Value, Value] = {
            each: Inst(ops.VAR, pointer("function", value.type), (value,), function.span, each.name)
            for each, value in values.items()
        }
        declare_instead(module, function, copies)
    module.globals[:] = [variable for variable in module.globals if variable not in stores]


def _is_uniform(entry: Function, part: Value) -> bool:
    if isinstance(part, Param):
        return input_scopes(entry, part) != EVERY_SCOPE
    return isinstance(part, Term | Const)
