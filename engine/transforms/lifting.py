"""Makes an ordinary module of one that has SPIR-V's meaning."""

from __future__ import annotations

from collections.abc import Callable

from ..analysis.uses import instructions_of
from ..ir import Builder, Const, Function, Global, Inst, Module, Node, Param, Term, Terms, Value, ops
from ..ir.types import BOOL, U32, VOID, Atomic
from ..ir.walk import values_in
from ..rules import Instance, RuleSet, Signature
from ..semantics.algebra import scalars_of
from ..semantics.folding import fold
from ..semantics.patterns import Binding, filled_in, fits
from ..verify.contract import Contract
from .editing import keep_builtin_in, lower
from .manager import DataMap, Transform

_COMPARE_EXCHANGE = ops.BUILTINS["atomicCompareExchangeWeak"]
_THROUGH_ATOMICS = {ops.LOAD: ops.BUILTINS["atomicLoad"], ops.STORE: ops.BUILTINS["atomicStore"]}
_LARGEST_INLINE = 14
"""A right side with more values in it becomes a function, which has the name of the rule."""


class Lift(Transform):
    """Native operations become portable ones by `rules`, and what is undefined becomes zero.

    WGSL's operations are total, so the usual guards then make the module safe.
    """

    contract = Contract("results")

    def __init__(self, rules: Callable[[], RuleSet]) -> None:
        self.rules = rules

    def apply(self, module: Module, data: DataMap) -> None:
        if not module.is_partial:
            return
        lifter = _Lifter(module, self.rules())
        lower(module, lifter)
        module.functions[:0] = lifter.functions.values()
        keep_builtin_in(module, lifter.own_id, "subgroup_invocation_id")
        for inst in instructions_of(*module.functions):
            if inst.op is ops.VAR and inst.args == (module.terms.zero(inst.type.store),):
                inst.args = ()
        for variable in module.globals:
            variable.starts_undefined = False
        module.capabilities -= {"native_operations", "placement"}
        module.is_partial = False


def lifting_rule(rules: RuleSet, terms: Terms, node: Node) -> tuple[Instance, Binding] | None:
    """The first rule that fits, with a condition that its constants meet."""
    for instance in rules.rewrites_at(Signature.of(node)) if node.op.name in rules.rewritten else ():
        for binding in fits(instance.left, node, instance.constants):
            holds = instance.condition and filled_in(terms, instance.condition, binding)
            if holds is None or (isinstance(holds, Const) and all(scalars_of(holds.data))):
                return instance, binding
    return None


class _Lifter:
    def __init__(self, module: Module, rules: RuleSet) -> None:
        self.terms = module.terms
        self.rules = rules
        self.own_id = Global("subgroup_invocation", "private", U32)
        self.functions: dict[Instance, Function] = {}

    def __call__(self, builder: Builder, node: Node) -> Value | None:
        op = node.op
        if op is ops.UNDEFINED:
            return self.terms.zero(node.type)
        if op is ops.DEFINE:
            return node
        if op in _THROUGH_ATOMICS and isinstance(node.args[0].type.store, Atomic):
            return builder.op(_THROUGH_ATOMICS[op], node.type, *node.args)
        if op is _COMPARE_EXCHANGE:
            return _exchange_strongly(builder, node)
        found = lifting_rule(self.rules, self.terms, node)
        if found is None:
            return None
        instance, binding = found
        if isinstance(node, Inst) or len(values_in([instance.right])) <= _LARGEST_INLINE:
            return self._build(builder, instance.right, binding, node)
        if instance not in self.functions:
            params = [Param(param.type, param.name or "", builder.span) for param in instance.params]
            function = self.functions[instance] = Function(instance.rule.name, params, node.type, span=builder.span)
            inner = Builder(self.terms, function.body, builder.span)
            result = self._build(inner, instance.right, dict(zip(instance.params, params, strict=True)), node)
            inner.inst(ops.RETURN, VOID, result)
        return builder.call(self.functions[instance], *(binding[param] for param in instance.params))

    def _build(self, builder: Builder, pattern: Value, built: Binding, replaced: Node) -> Value:
        """Unlike `filled_in`, it makes the instructions for calls with effects."""
        for part in values_in([pattern]):
            if isinstance(part, Const):
                built[part] = self.terms.const(part.type, part.data)
            elif isinstance(part, Term):
                args = [built[arg] for arg in part.args]
                if part.op is ops.SUBGROUP_INVOCATION_ID:
                    new = builder.load(self.own_id)
                else:
                    new = args[0] if part.op is ops.KEEP else builder.op(part.op, part.type, *args)
                if isinstance(new, Term):
                    new.name = new.name or part.name
                    new = fold(self.terms, new) or new
                elif isinstance(new, Inst) and isinstance(replaced, Inst):
                    new.severity = replaced.severity
                built[part] = new
        return built[pattern]


def _exchange_strongly(builder: Builder, node: Node) -> Value:
    """WGSL's exchange may fail although the values are equal, so it is tried until it succeeds or they differ."""
    expected = node.args[1]
    old = builder.var("old_value", expected.type)
    loop = builder.loop()
    loop.ends = True
    with builder.inside(loop.body):
        result = builder.op(node.op, node.type, *node.args)
        found = builder.index(result, 0)
        builder.store(old, found)
        is_done = builder.op(ops.OR, BOOL, builder.index(result, 1), builder.binary(ops.NE, found, expected))
        builder.if_(is_done).then.append(Inst(ops.BREAK, span=builder.span))
    found = builder.load(old)
    return builder.construct(node.type, found, builder.binary(ops.EQ, found, expected))
