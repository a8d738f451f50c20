"""Builds the graph of one function, by the specification's rules for statements, calls and expressions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final, cast

from ...diagnostics import Severity
from ...ir import Block, Branch, Call, Function, Global, Inst, Loop, Term, Value, ops
from ...ir.types import Pointer
from ...ir.walk import instructions, root_of
from ...recursion import recursive
from .builtins import input_scopes, scopes_of_call
from .graph import CALL_SITE, EVERY_SCOPE, WORKGROUP, Graph, Node, Requirement, Summary, argument_bit, contents_bit
from .variables import Variables

# The specification's behaviours: the ways in which control may leave a statement.
NEXT: Final = 1
BREAK: Final = 2
CONTINUE: Final = 4
RETURN: Final = 8

_RANK: Final = {"error": 0, "warning": 1, "info": 2}


def _is_local(value: Value) -> bool:
    return bool(value.type.space == "function")


class Walker:
    """`flow` is the node of the control flow where the walk stands. Each statement's method gives its behaviours."""

    def __init__(
        self,
        function: Function,
        summaries: Mapping[Function, Summary],
        filters: Mapping[str, str],
        cuts: Mapping[Inst, Inst],
        subgroup_scope: bool,
    ) -> None:
        self.summaries = summaries
        self.subgroup_scope = subgroup_scope
        self.cuts = cuts
        self.mended: set[Inst] = set()
        self.filters = filters
        self.graph = Graph()
        self.flow = self.graph.origin(CALL_SITE)
        self.nodes: dict[Value, Node | None] = {}
        self.variables = Variables()
        self.requirements: list[Requirement] = []
        self.summary = Summary(function, self.graph, Node(), {})
        for index, param in enumerate(function.params):
            if function.stage:
                remark = f"the input '{param.name}' may differ between invocations"
                self.nodes[param] = self.graph.origin(input_scopes(function, param), remark, param.span)
                continue
            self.nodes[param] = self.graph.origin(argument_bit(index))
            if _is_local(param):
                self.variables.values[param] = self.graph.origin(contents_bit(index))
                self.summary.outputs[index] = Node()

    def summarise(self) -> Summary:
        summary = self.summary
        if self.block(summary.function.body) & NEXT:
            self.leave()
        self.graph.propagate()
        for requirement in sorted(self.requirements, key=lambda found: _RANK[found.severity]):
            if requirement.node.bits & requirement.scope:
                summary.failures.append(requirement)
                continue
            inputs = requirement.node.bits & ~EVERY_SCOPE
            while inputs:
                summary.needs.setdefault((inputs & -inputs, requirement.scope), requirement)
                inputs &= inputs - 1
        return summary

    def node(self, value: Value) -> Node | None:
        """What a value is made from, if anything. A term has no place, so the control flow joins it at each use."""
        if isinstance(value, Term) and value not in self.nodes:
            parts = self._parts(value.args)
            self.nodes[value] = Node(*parts) if len(parts) > 1 else parts[0] if parts else None
        return self.nodes.get(value)

    def use(self, *values: Value) -> Node:
        parts = self._parts(values)
        return Node(self.flow, *parts) if parts else self.flow

    def _parts(self, values: tuple[Value, ...]) -> list[Node]:
        return [part for value in values if (part := self.node(value))]

    @recursive
    def block(self, block: Block) -> int:
        behaviours = 0
        for inst in block:
            behaviours |= _STATEMENTS.get(inst.op, Walker.operation)(self, inst)
            if not behaviours & NEXT:
                return behaviours
            behaviours &= ~NEXT
        return behaviours | NEXT

    def operation(self, inst: Inst) -> int:
        """A load, a `let`, a right operand, or a call of a built-in function."""
        node = self.use(*inst.args)
        if inst.op.effects & ops.CONVERGENT:
            node = Node(node, self.collective(inst))
        elif inst.op.effects & ops.READS:
            root = root_of(inst.args[0])
            if _is_local(root):
                node = Node(node, self.variables.values[root])
            else:
                node = Node(node, self.graph.origin(EVERY_SCOPE, _shared_memory(root), inst.span))
        self.nodes[inst] = node
        return NEXT

    def collective(self, inst: Inst) -> Node:
        scope, result = scopes_of_call(inst.op)
        rule = inst.op.uniformity_rule
        scope = scope if self.subgroup_scope else WORKGROUP
        level = (inst.severity or self.filters.get(rule, "error")) if rule else "error"
        if level != "off":
            severity = cast(Severity, level)
            self.requirements.append(Requirement(self.graph, self.flow, scope, severity, inst))
            count = len(inst.args)
            uniform = count if inst.op.traits & ops.SUBGROUP_MATRIX else bool(inst.op.traits & ops.UNIFORM_OPERAND)
            for argument in range(count - uniform, count):
                node = self.use(inst.args[argument])
                self.requirements.append(Requirement(self.graph, node, scope, severity, inst, argument))
        return self.graph.origin(result, f"the result of '{inst.op}' may differ between invocations", inst.span)

    def declare(self, inst: Inst) -> int:
        self.variables.values[inst] = self.use(*inst.args)
        return NEXT

    def store(self, inst: Inst) -> int:
        if rest := self.cuts.get(inst):
            self.mended.add(rest)
            return self.block(rest.blocks[0])
        if _is_local(inst.args[0]):
            self.write(inst.args[0], self.use(inst.args[1]))
        return NEXT

    def write(self, place: Value, node: Node) -> None:
        """A write to a part leaves the rest as it was, and which part it is matters too."""
        root = root_of(place)
        self.variables.assign(root, node if place is root else Node(node, self.use(place), self.variables.values[root]))

    def call(self, inst: Inst) -> int:
        assert isinstance(inst, Call)
        callee = self.summaries[inst.callee]
        inputs: dict[int, tuple[Node, int | None]] = {CALL_SITE: (self.flow, None)}
        for index, arg in enumerate(inst.args):
            node = self.use(arg)
            inputs[argument_bit(index)] = node, index
            if _is_local(arg):
                inputs[contents_bit(index)] = Node(node, self.variables.values[root_of(arg)]), index
        for (bit, scope), inner in callee.needs.items():
            node, argument = inputs[bit]
            self.requirements.append(Requirement(self.graph, node, scope, inner.severity, inst, argument, (inner, bit)))

        joined: dict[int, Node] = {}

        def outcome(inside: Node, what: str) -> Node:
            # Outputs that depend on the same inputs share their edges, of which there might be very many.
            if inside.bits not in joined:
                joined[inside.bits] = Node(self.flow, *[node for bit, (node, _) in inputs.items() if inside.bits & bit])
            if not inside.bits & EVERY_SCOPE:
                return joined[inside.bits]
            origin = self.graph.origin(inside.bits & EVERY_SCOPE, f"{what} may differ between invocations", inst.span)
            origin.callee = callee.graph, inside
            return Node(joined[inside.bits], origin)

        name = inst.callee.name
        self.nodes[inst] = outcome(callee.result, f"the result of '{name}'")
        for index, inside in callee.outputs.items():
            self.write(inst.args[index], outcome(inside, f"what '{name}' stores through argument {index + 1}"))
        return NEXT

    def condition(self, inst: Inst) -> Node:
        remark = "control flow depends on this " + ("selector" if inst.op is ops.SWITCH else "condition")
        return Node(self.use(inst.args[0]), remark=remark, span=inst.span)

    def branch(self, inst: Inst) -> int:
        """An `if`, `switch`, `&&` or `||`. Control flow is whole again after it, unless some of it may jump away."""
        if inst in self.mended:
            return NEXT
        variables, start, condition = self.variables, self.flow, self.condition(inst)
        kind = "break" if inst.op is ops.SWITCH else "if"
        outer = variables.open(kind)
        behaviours, ends = 0, []
        for block in inst.arms if isinstance(inst, Branch) else inst.blocks:
            variables.rewind(variables.joins[kind])
            self.flow = condition
            found = self.block(block)
            if found & NEXT:
                variables.arrive(kind)
            behaviours |= found
            ends.append(self.flow)
        variables.close(kind, outer)
        if inst.op is ops.SWITCH and behaviours & BREAK:
            behaviours = behaviours & ~BREAK | NEXT
        self.flow = start if behaviours == NEXT else Node(*ends)
        return behaviours

    def short_circuit(self, inst: Inst) -> int:
        behaviours = self.branch(inst)
        self.nodes[inst] = self.use(inst.args[0], inst.blocks[0][-1])
        return behaviours

    def loop(self, inst: Inst) -> int:
        assert isinstance(inst, Loop)
        variables, start = self.variables, self.flow
        written = {
            root_of(arg): None
            for inner in instructions(inst.continuing, instructions(inst.body))
            if inner.op is ops.STORE or inner.op is ops.CALL
            for arg in inner.args
            if _is_local(arg)
        }
        heads = {variable: Node(variables.values[variable]) for variable in written if variable in variables.values}
        for variable, node in heads.items():
            variables.assign(variable, node)
        self.flow = head = Node(start)
        outside, around = variables.open("break"), variables.open("continue")
        behaviours = self.block(inst.body)
        if behaviours & NEXT:
            variables.arrive("continue")
        variables.close("continue", around)
        if behaviours & (NEXT | CONTINUE):
            behaviours |= self.block(inst.continuing)
            self.flow.users.append(head)
            for variable, node in heads.items():
                variables.values[variable].users.append(node)
        variables.close("break", outside)
        if not behaviours & RETURN:
            self.flow = start
        return behaviours & RETURN | (NEXT if behaviours & BREAK else 0)

    def break_(self, inst: Inst) -> int:
        self.variables.arrive("break")
        return BREAK

    def break_if(self, inst: Inst) -> int:
        self.flow = self.condition(inst)
        return self.break_(inst) | NEXT

    def continue_(self, inst: Inst) -> int:
        self.variables.arrive("continue")
        return CONTINUE

    def return_(self, inst: Inst) -> int:
        self.use(*inst.args).users.append(self.summary.result)
        self.leave()
        return RETURN

    def leave(self) -> None:
        for index, output in self.summary.outputs.items():
            self.variables.values[self.summary.function.params[index]].users.append(output)


def _shared_memory(root: Value) -> str:
    space = root.type.space if isinstance(root.type, Pointer) else "handle"
    what = (
        "a read_write texture"
        if space == "handle"
        else "read_write storage"
        if space == "storage"
        else f"{space} memory"
    )
    verb = "is" if space == "handle" else "is in" if isinstance(root, Global) else "points to"
    return f"'{root.name}' {verb} {what}, so what is read from it may differ between invocations"


_STATEMENTS: Final = {
    ops.VAR: Walker.declare,
    ops.STORE: Walker.store,
    ops.CALL: Walker.call,
    ops.IF: Walker.branch,
    ops.AND_THEN: Walker.short_circuit,
    ops.OR_ELSE: Walker.short_circuit,
    ops.SWITCH: Walker.branch,
    ops.LOOP: Walker.loop,
    ops.BREAK: Walker.break_,
    ops.BREAK_IF: Walker.break_if,
    ops.CONTINUE: Walker.continue_,
    ops.RETURN: Walker.return_,
}
