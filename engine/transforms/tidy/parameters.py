"""Passes values where SPIR-V passes variables."""

from __future__ import annotations

from collections import Counter, defaultdict

from ...analysis.uses import blocks_of, instructions_of
from ...ir import Block, Call, Function, Inst, Module, Param, Term, Value, ops
from ...ir.types import Pointer, pointer
from ...ir.walk import Substitution, root_of


def pass_values(module: Module) -> None:
    """A parameter takes a value if every call gives it a variable that was made for that call alone."""
    calls: dict[Function, list[Call]] = defaultdict(list)
    temporaries: set[Value] = set()
    passed: set[Value] = set()
    blocks: list[Block] = []
    for function in reversed(module.functions):
        replaced: dict[Value, Value] = {}
        for index, param in enumerate(function.params):
            if not isinstance(param.type, Pointer):
                continue
            if not (calls[function] and all(call.args[index] in temporaries for call in calls[function])):
                for call in calls[function]:
                    if call.args[index].name == "param":  # What glslang calls them all.
                        call.args[index].name = param.name
                continue
            value = function.params[index] = Param(param.type.store, param.name or "", param.span)
            replaced[param] = Inst(ops.VAR, param.type, (value,), param.span, param.name)
            for call in calls[function]:
                variable = call.args[index]
                assert isinstance(variable, Inst)
                passed.add(variable)
                start = variable.args[0] if variable.args else module.terms.zero(value.type)
                call.args = (*call.args[:index], start, *call.args[index + 1 :])
        declare_instead(module, function, replaced)
        insts = instructions_of(function)
        if not any(inst.op is ops.CALL for inst in insts):
            continue
        mentions = Counter(root_of(arg) for inst in insts for arg in inst.args if isinstance(arg.type, Pointer))
        for block in blocks_of(function):
            blocks.append(block)
            single = {inst for inst in block if inst.op is ops.VAR and mentions[inst] == 1}
            for inst in block:
                if isinstance(inst, Call):
                    calls[inst.callee].append(inst)
                    temporaries.update(single.intersection(inst.args))
    for block in blocks if passed else ():
        block[:] = [inst for inst in block if inst not in passed]


def declare_instead(module: Module, function: Function, variables: dict[Value, Value]) -> None:
    """Starts the function with those local variables, in place of the pointers that they stand for."""
    if variables:

        def in_function_space(term: Term) -> Value | None:
            if term.op is ops.ACCESS and term.args[0].type.space != term.type.space:
                return module.terms.term(ops.ACCESS, pointer("function", term.type.store), term.args)
            return None

        Substitution(module.terms, variables, in_function_space).apply(function.body)
        function.body[:0] = [variable for variable in variables.values() if isinstance(variable, Inst)]
