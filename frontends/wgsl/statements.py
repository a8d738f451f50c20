"""Checks the body of a function and lowers it to the IR's skeleton, with WGSL's behaviour analysis on the way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Final, NoReturn, cast

from retint.engine.diagnostics import Severity
from retint.engine.ir import Block, Function, Inst, Loop, Switch, Term, Value, ops, types
from retint.engine.ir.types import Pointer
from retint.engine.recursion import recursive

from . import assignments, declarations, limits, subgroup_matrices, wgpu_gaps
from .attributes import UNREACHABLE_CODE, filters_within, read_attributes
from .contents import SUBGROUP_MATRIX
from .expressions import ExpressionChecker, text_of
from .predeclared import check_store_type
from .problems import AlreadyReported, Problem, Spanned
from .switches import read_selectors
from .symbols import Meaning, Reference, Symbol
from .syntax import ast

# A behaviour is a union of the ways in which control can leave a statement.
NEXT: Final = 1
RETURN: Final = 2
BREAK: Final = 4
CONTINUE: Final = 8

_LONGEST_RUN: Final = 32
"""How many arms of an `else if` chain nest inside each other before a flag starts a new run."""
_DEPTH_FOR_RUNS: Final = 64
"""Runs grow shorter as the IR's nesting nears this depth, so that chains within chains stay shallow too."""


class _LoopState:
    __slots__ = ("first_continue", "in_continuing")

    def __init__(self) -> None:
        self.first_continue: Spanned | None = None
        self.in_continuing = False


class BodyLowering:
    """Lowers one function. An error is added to `cx.remarks`, and the next statement is checked all the same."""

    def __init__(self, cx: ExpressionChecker, function: Function) -> None:
        self._cx = cx
        self._builder = cx.builder
        self._function = function
        self._shadowed: dict[str, Symbol | None] = {}
        """For each name that the innermost scope declares, what it means outside."""
        self._targets: list[_LoopState | None] = []
        """The loops and, as None, the switches around the current statement."""
        self._braces = 0
        self._depth = 0
        self._has_errors = False

    def lower(self, node: ast.Function) -> None:
        cx, function = self._cx, self._function
        outer_filters = cx.filters
        try:
            cx.filters = filters_within(cx, node.attributes)
            for param, field in zip(function.params, node.parameters, strict=True):
                self._declare(field.name, "parameter", param)
            self._builder.block = function.body
            behaviour = self._contents(node.body)
        finally:
            cx.filters = outer_filters
            self._close_scope({})
        if node.result and behaviour & NEXT and not self._has_errors:
            message = f"'{function.name}' can reach its end without returning a value"
            raise Problem(message, ast.Node(node.end - 1, node.end))
        if node.result and cx.features.avoid_wgpu_gaps:
            wgpu_gaps.check_ending(node.body)

    def _declare(self, name: ast.Name, kind: str, meaning: Meaning | None) -> None:
        scope = self._cx.scope
        if name.text not in self._shadowed:
            self._shadowed[name.text] = scope.get(name.text)
        elif scope[name.text] not in self._cx.left_open:
            raise declarations.redeclared(name, scope[name.text].at)
        scope[name.text] = Symbol(kind, name, meaning)
        if self._cx.findings is not None:
            self._cx.findings.names[name] = scope[name.text]

    def _open_scope(self) -> dict[str, Symbol | None]:
        outer, self._shadowed = self._shadowed, {}
        return outer

    def _close_scope(self, outer: dict[str, Symbol | None]) -> None:
        scope = self._cx.scope
        for name, symbol in self._shadowed.items():
            if symbol is None:
                del scope[name]
            else:
                scope[name] = symbol
        self._shadowed = outer

    def _filter(self, attributes: Sequence[ast.Attribute]) -> None:
        """Applies the attributes of a statement, until `_statement` or `_contents` puts the filters back."""
        if attributes:
            read_attributes(attributes, ["diagnostic"], "a statement")
            if self._cx.features.avoid_wgpu_gaps:
                raise wgpu_gaps.gap("'@diagnostic' on a statement; put it on the function", attributes[0])
            self._cx.filters = filters_within(self._cx, attributes)

    def _report(self, problem: Problem | AlreadyReported) -> None:
        self._has_errors = True
        if isinstance(problem, Problem):
            self._cx.report(problem)

    def _statement(self, node: ast.Statement) -> int:
        cx = self._cx
        block, filters = self._builder.block, cx.filters
        try:
            return _LOWERINGS[node.__class__](self, node) or NEXT
        except (Problem, AlreadyReported) as problem:
            self._report(problem)
            if isinstance(node, ast.Declaration) and node.name.text not in self._shadowed:
                self._declare(node.name, node.keyword, None)
            return NEXT
        finally:
            self._builder.block, cx.filters = block, filters

    @recursive
    def _contents(self, node: ast.Block, then: Callable[[int], int] | None = None) -> int:
        """Lowers a block's statements in the current scope. `then` gets their behaviour, and lowers what ends it."""
        limits.check_limit(self._braces + 1, limits.BRACE_DEPTH, "the depth of braces", node)
        cx, builder = self._cx, self._builder
        block, filters = builder.block, cx.filters
        self._filter(node.attributes)
        self._braces += 1
        try:
            behaviour = NEXT
            for statement in node.statements:
                if behaviour & NEXT:
                    behaviour = behaviour & ~NEXT | self._statement(statement)
                    continue
                if builder.block is block:
                    self._warn_unreachable(statement)
                    builder.block = self._dropped()
                self._statement(statement)
            return then(behaviour) if then else behaviour
        finally:
            self._braces -= 1
            builder.block, cx.filters = block, filters

    def _dropped(self) -> Block:
        self._cx.facts.dropped.append([])
        return self._cx.facts.dropped[-1]

    def _warn_unreachable(self, statement: ast.Statement) -> None:
        severity = self._cx.filters.get(UNREACHABLE_CODE, "warning")
        if severity != "off" and not self._has_errors:
            self._cx.remarks.append((cast(Severity, severity), Problem("this code is unreachable", statement)))

    def _block(self, node: ast.Block, then: Callable[[int], int] | None = None) -> int:
        outer = self._open_scope()
        try:
            return self._contents(node, then)
        finally:
            self._close_scope(outer)

    def _open_block(self, node: ast.OpenBlock) -> int:
        """WESL's specification gives it a scope, and Bevy's linker none. Whatever only one of them allows is taken."""
        scope, outer = self._cx.scope, self._open_scope()
        try:
            return self._contents(node)
        finally:
            declared = {name: scope[name] for name in self._shadowed}
            self._close_scope(outer)
            for name, symbol in declared.items():
                hidden = scope.get(name)
                if name in outer and hidden not in self._cx.left_open:
                    continue
                if hidden and hidden.kind not in ("fn", "struct", "alias"):
                    symbol = Symbol(symbol.kind, symbol.at, None, partial(_two_readings, symbol, hidden))
                outer.setdefault(name, hidden)
                scope[name] = symbol
                self._cx.left_open[symbol] = hidden

    def _nested(self, node: ast.Block, block: Block, then: Callable[[int], int] | None = None) -> int:
        """Lowers a block of the source into a block of the IR."""
        outer, self._builder.block = self._builder.block, block
        self._depth += 1
        try:
            return self._block(node, then)
        finally:
            self._depth -= 1
            self._builder.block = outer

    def _emit(self, op: ops.Op, at: Spanned, *args: Value) -> None:
        self._builder.block.append(Inst(op, types.VOID, args, (at.start, at.end)))

    def _condition(self, node: ast.Expression, keyword: str) -> Value:
        """A wrong condition is reported and stood in for, so that the blocks under it are still checked."""
        try:
            condition = self._cx.expect(self._cx.value(node), types.BOOL, f"the condition of '{keyword}'", node)
        except (Problem, AlreadyReported) as problem:
            self._report(problem)
            condition = self._cx.terms.boolean(True)
        self._builder.span = (node.start, node.end)
        return condition

    def _declaration(self, node: ast.Declaration) -> None:
        cx, name = self._cx, node.name
        if node.keyword == "const":
            self._declare(name, "const", declarations.constant(cx, node))
            return
        if node.template and declarations.variable_template(cx, node)[0] != "function":
            raise Problem("a variable in a function must be in the 'function' address space", node.template[0])
        if (
            node.keyword == "let"
            and node.initialiser
            and not node.type
            and (array := cx.binding_array(node.initialiser))
        ):
            self._declare(name, "let", array)
            return
        resource_uses = cx.resource_uses
        type, value = declarations.typed_initialiser(cx, node)
        self._builder.span = (name.start, name.end)
        text = cx.definitions[name.start, name.end] = text_of(node.initialiser or name)
        if node.keyword == "var":
            if type.scalar is None:
                check_store_type(cx, type, "function", "read_write", node.type or name)
                if value is None and cx.contents[type] & SUBGROUP_MATRIX:
                    value = subgroup_matrices.zero(cx, type, name)
            variable = self._builder.var(name.text, type, value)
            cx.assigned[variable] = text
            assert isinstance(variable.type, Pointer)
            self._declare(name, "var", Reference(variable, variable.type))
            return
        assert value
        declarations.check_value_type(cx, type, name)
        if type.is_handle:
            cx.require("texture_and_sampler_let", "a texture or sampler in a 'let'", name)
        elif cx.is_early(value) or (cx.resource_uses > resource_uses and value.depth and not isinstance(type, Pointer)):
            # A read keeps its place, since with the guards off nothing else could show where it is safe.
            value = self._builder.inst(ops.LET, type, value)
        if value.name is None and isinstance(value, (Term, Inst)):
            value.name = name.text
        self._declare(name, "let", value)
        cx.scope[name.text].text = text

    def _assignment(self, node: ast.Assignment) -> None:
        assignments.assign(self._cx, node)

    def _step(self, node: ast.Step) -> None:
        assignments.step(self._cx, node)

    def _call(self, node: ast.CallStatement) -> None:
        self._cx.call(node.call, is_statement=True)

    def _const_assert(self, node: ast.ConstAssert) -> None:
        declarations.const_assert(self._cx, node)

    def _return(self, node: ast.Return) -> int:
        name, result = self._function.name, self._function.result
        if any(loop and loop.in_continuing for loop in self._targets):
            raise Problem("'return' is not allowed in a 'continuing' block", node)
        if node.value is None:
            if result is not types.VOID:
                raise Problem(f"'{name}' must return a value of the type '{result}'", node)
            self._emit(ops.RETURN, node)
        elif result is types.VOID:
            raise Problem(f"'{name}' has no return type, so it cannot return a value", node.value)
        else:
            value = self._cx.expect(self._cx.value(node.value), result, "the returned value", node.value)
            self._emit(ops.RETURN, node, value)
        return RETURN

    def _jump(self, node: ast.Jump) -> int:
        if node.keyword == "discard":
            self._cx.facts.stage_limits.setdefault(("fragment",), ("'discard'", node))
            self._emit(ops.DISCARD, node)
            return NEXT
        if node.keyword == "break":
            if not self._targets:
                raise Problem("'break' must be inside a loop or a switch", node)
            if (loop := self._targets[-1]) and loop.in_continuing:
                raise Problem("'break' cannot leave a 'continuing' block; end the block with 'break if'", node)
            self._emit(ops.BREAK, node)
            return BREAK
        loop = next(filter(None, reversed(self._targets)), None)
        if loop is None:
            raise Problem("'continue' must be inside a loop", node)
        if loop.in_continuing:
            raise Problem("'continue' is not allowed in a 'continuing' block", node)
        loop.first_continue = loop.first_continue or node
        self._emit(ops.CONTINUE, node)
        return CONTINUE

    def _if(self, node: ast.If) -> int:
        self._filter(node.attributes)
        builder, terms = self._builder, self._cx.terms
        outer, depth = builder.block, self._depth
        run = max(1, min(_LONGEST_RUN, _DEPTH_FOR_RUNS - depth))
        builder.span = (node.start, node.end)
        unmatched = builder.var("unmatched", types.BOOL) if len(node.arms) > run else None
        behaviour = 0
        try:
            for number, (condition, body) in enumerate(node.arms):
                if unmatched and number and number % run == 0:
                    cut = builder.store(unmatched, terms.boolean(True))
                    builder.block = outer
                    self._cx.cuts[cut] = rest = builder.if_(builder.load(unmatched))
                    builder.block = rest.then
                    builder.store(unmatched, terms.boolean(False))
                self._depth = depth + number % run
                branch = builder.if_(self._condition(condition, "if"))
                behaviour |= self._nested(body, branch.then)
                builder.block = branch.otherwise
            behaviour |= self._nested(node.otherwise, builder.block) if node.otherwise else NEXT
        finally:
            builder.block, self._depth = outer, depth
        if unmatched and not behaviour & NEXT:
            self._emit(ops.UNREACHABLE, node)
        return behaviour

    def _switch(self, node: ast.Switch) -> int:
        self._filter(node.attributes)
        selector = self._cx.value(node.selector)
        self._filter(node.body_attributes)
        selector, cases = read_selectors(self._cx, selector, node)
        switch = Switch(selector, [(selectors, []) for selectors in cases], (node.selector.start, node.selector.end))
        self._builder.block.append(switch)
        behaviour = 0
        self._targets.append(None)
        try:
            for case, block in zip(node.cases, switch.blocks, strict=True):
                behaviour |= self._nested(case.body, block)
        finally:
            self._targets.pop()
        return behaviour & ~BREAK | NEXT if behaviour & BREAK else behaviour

    def _loop(self, node: ast.Loop) -> int:
        self._filter(node.attributes)
        self._builder.span = (node.start, node.end)
        loop = self._builder.loop()
        tail = partial(self._continuing, node.continuing, loop) if node.continuing else None
        return self._loop_behaviour(self._loop_body(node.body, loop, tail), node)

    def _for(self, node: ast.For) -> int:
        self._filter(node.attributes)
        builder = self._builder
        outer = self._open_scope()
        try:
            if node.initialiser:
                self._statement(node.initialiser)
            builder.span = (node.start, node.end)
            loop = builder.loop(node.keyword)
            if node.condition:
                builder.block = loop.body
                builder.break_unless(self._condition(node.condition, node.keyword))
            behaviour = self._loop_body(node.body, loop)
            if node.update:
                builder.block = loop.continuing if behaviour & (NEXT | CONTINUE) else self._dropped()
                self._statement(node.update)
        finally:
            self._close_scope(outer)
        return self._loop_behaviour(behaviour | (BREAK if node.condition else 0), node)

    def _loop_body(self, body: ast.Block, loop: Loop, then: Callable[[int], int] | None = None) -> int:
        self._targets.append(_LoopState())
        try:
            return self._nested(body, loop.body, then)
        finally:
            self._targets.pop()

    def _continuing(self, node: ast.Continuing, loop: Loop, body_behaviour: int) -> int:
        """Lowers a continuing block in the scope of its loop's body, and gives the behaviour of the two."""
        state, scope = self._targets[-1], self._cx.scope
        assert state
        state.in_continuing = True
        for name in self._shadowed if state.first_continue else ():
            symbol = scope[name]
            if symbol.at and state.first_continue and symbol.at.start > state.first_continue.start:
                scope[name] = Symbol(symbol.kind, symbol.at, None, partial(_bypassed, state.first_continue, symbol.at))

        def break_if(behaviour: int) -> int:
            if node.break_if is None:
                return behaviour
            self._emit(ops.BREAK_IF, node.break_if, self._condition(node.break_if, "break if"))
            return behaviour | BREAK

        is_reached = body_behaviour & (NEXT | CONTINUE)
        behaviour = self._nested(node.body, loop.continuing if is_reached else self._dropped(), break_if)
        return body_behaviour | behaviour if is_reached else body_behaviour

    def _loop_behaviour(self, inside: int, at: Spanned) -> int:
        behaviour = inside & RETURN | (NEXT if inside & BREAK else 0)
        if not behaviour and not self._has_errors:
            self._cx.unless_wgpu(Problem("this loop never ends: it has no 'break' or 'return' that can be reached", at))
            return RETURN
        return behaviour or NEXT


def _bypassed(jump: Spanned, declared: Spanned, name: ast.Name) -> NoReturn:
    message = f"this 'continue' skips the declaration of '{name.text}', which the 'continuing' block uses"
    raise Problem(message, jump, (f"'{name.text}' is declared here", declared), ("and it is used here", name))


def _two_readings(inner: Symbol, outer: Symbol, name: ast.Name) -> NoReturn:
    message = f"WESL's linkers disagree on which '{name.text}' this is; rename one"
    raise Problem(message, name, ("this one is in a block with a condition", inner.at), ("this is the other", outer.at))


_LOWERINGS: Final[dict[type, Callable[[BodyLowering, Any], int | None]]] = {
    ast.Declaration: BodyLowering._declaration,
    ast.Assignment: BodyLowering._assignment,
    ast.Step: BodyLowering._step,
    ast.CallStatement: BodyLowering._call,
    ast.ConstAssert: BodyLowering._const_assert,
    ast.Return: BodyLowering._return,
    ast.Jump: BodyLowering._jump,
    ast.Block: BodyLowering._block,
    ast.OpenBlock: BodyLowering._open_block,
    ast.If: BodyLowering._if,
    ast.Switch: BodyLowering._switch,
    ast.Loop: BodyLowering._loop,
    ast.For: BodyLowering._for,
}
