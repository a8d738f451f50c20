"""What HLSL, GLSL and MSL share beyond WGSL: declarators, `switch`, and loops without `continuing`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import ClassVar, Final

from ...ir import Const, Function, Inst, Loop, Module, Param, Switch, Term, Value, ops
from ...ir.types import BOOL, VOID, Array, Pointer, Struct, Type
from ...ir.walk import jumps
from ...rules import Signature
from .expressions import LONGEST_INLINE
from .statements import LoopParts, Printer, name_hint, named_by
from .templates import PRIMARY, Expr, Template

_LEAVES_CASE: Final = (ops.BREAK, ops.CONTINUE, ops.RETURN)


def braced(fields: Sequence[str]) -> str:
    """The body of a struct or a block, given the declarator of each field."""
    return "".join(["{\n", *[f"    {field};\n" for field in fields], "}"])


def struct_text(name: str, fields: Sequence[str]) -> str:
    return f"struct {name} {braced(fields)};"


class CPrinter(Printer):
    condition_format = "({})"
    max_loop_steps = 4
    constant_qualifier: ClassVar[str] = "const"
    """For a constant at module scope."""
    has_array_suffixes: ClassVar[bool] = True
    """Whether an array is declared as `T name[4]`."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.helper_declarations: list[str] = []
        """The functions that the printer has added."""
        self._helpers: dict[object, str] = {}

    def program(self, preamble: str, variables: str) -> str:
        """The whole file, given the declarations of the module's variables."""
        functions = [self.function(function) for function in self.module.functions]
        constants = "\n".join(self.constant_declarations)
        return self.join(
            [preamble, *self.type_declarations, constants, variables, *self.helper_declarations, *functions]
        )

    # Declarations

    def declarator(self, type: Type, name: str) -> str:
        while self.has_array_suffixes and isinstance(type, Array):
            name, type = f"{name}[{type.count or ''}]", type.element
        return f"{self.type_name(type)} {name}"

    def initialiser(self, value: Value) -> str:
        """What follows the `=` of a declaration."""
        return self.text(value)

    def declaration(self, name: str, type: Type, value: Value | None, variable: bool) -> str:
        return f"{self.declarator(type, name)} = {self.initialiser(value or self.module.terms.zero(type))}"

    def struct_declaration(self, struct: Struct, name: str, members: Sequence[str]) -> str:
        return struct_text(name, [self.declarator(struct.child(index), each) for index, each in enumerate(members)])

    def parameter(self, type: Type, name: str) -> str:
        return (
            f"inout {self.declarator(type.store, name)}" if isinstance(type, Pointer) else self.declarator(type, name)
        )

    def function_header(self, function: Function) -> str:
        params = ", ".join([self.parameter(param.type, self.name_of(param)) for param in function.params])
        return f"{self.type_name(function.result)} {self.function_names[function]}({params})"

    def constant(self, const: Const) -> Expr:
        literal = super().constant(const)
        return self.module_constant(const, literal[0]) if self.is_table(const, literal) else literal

    def built_constant(self, const: Const) -> Expr:
        """For one that cannot be declared at module scope. If it is long, a function gives it."""
        literal = self.literal(const.type, const.data)
        if len(literal[0]) <= LONGEST_INLINE:
            return literal
        name = self.helper(const, const.name or "table", const.type, [], lambda _: [f"return {literal[0]};"])
        return f"{name}()", PRIMARY

    def module_constant(self, const: Const, initialiser: str) -> Expr:
        name = self.namer.claim(const.name or ("zeros" if const.data is None else "table"))
        declarator = self.declarator(const.type, name)
        self.constant_declarations.append(f"{self.constant_qualifier} {declarator} = {initialiser};")
        return name, PRIMARY

    def helper(
        self,
        key: object,
        hint: str,
        result: Type,
        types: Sequence[Type],
        body: Callable[[list[Param]], list[str]],
        hints: Sequence[str] = (),
    ) -> str:
        """The name of an added function, one for each `key`. `body` gives its lines, given its parameters,
        which are named after `hints`.
        """
        if key not in self._helpers:
            name = self._helpers[key] = self.namer.claim(hint)
            scope = self.open_scope()
            params = [Param(type, name) for type, name in zip(types, cycle(hints or "abcd"))]
            header = ", ".join([self.parameter(param.type, self.name(param)) for param in params])
            lines = "".join([f"    {line}\n" for line in body(params)])
            self.helper_declarations.append(f"{self.type_name(result)} {name}({header}) {{\n{lines}}}")
            self.close_scope(scope)
        return self._helpers[key]

    # Templates that are statements

    def call_of_statement(self, term: Term, statement: Template) -> Expr:
        def body(params: list[Param]) -> list[str]:
            result = self.namer.local("result")
            filled = self.render(statement, term.type, params, self.results(result, term.type))[0]
            return [f"{self.declarator(term.type, result)};", f"{filled};", f"return {result};"]

        signature = Signature.of(term)
        name = self.helper(signature, term.op.name.rpartition(".")[2], term.type, signature.arguments, body)
        return f"{name}({self.arguments(term.args)})", PRIMARY

    def statement_template(self, inst: Inst, spelling: Template) -> None:
        self.assign_by_template(inst, spelling, inst.args)

    def assign_by_template(self, inst: Inst, spelling: Template | str, args: Sequence[Value]) -> None:
        if inst in self.predeclared:
            self.adopt(inst, self.predeclared[inst])
        elif inst.type is not VOID:
            self.line(f"{self.declarator(inst.type, self.name(inst))};")
        results = [] if inst.type is VOID else self.results(self.name_of(inst), inst.type)
        for statement in self.render(spelling, inst.type, args, results)[0].split("; "):
            self.line(statement + ";")

    # Control flow

    def switch(self, switch: Switch) -> None:
        selector = switch.args[0]
        outer = self.open(f"switch ({self.text(selector)})")
        for selectors, block in zip(switch.cases, switch.blocks, strict=True):
            labels = [f"case {self.literal(selector.type, value)[0]}:" for value in selectors.values]
            *others, last = labels + ["default:"] * selectors.default
            for label in others:
                self.line(label)
            scope = self.open(last)
            self.statements(self.present(block))
            if not block or block[-1].op not in _LEAVES_CASE:
                self.line("break;")
            self.close(scope)
        self.close(outer)

    def break_if(self, inst: Inst) -> None:
        scope = self.open(f"if ({self.text(inst.args[0])})")
        self.line("break;")
        self.close(scope)

    def general_loop(self, loop: Loop, parts: LoopParts) -> None:
        if [inst.op for inst in parts.continuing] == [ops.BREAK_IF] and not parts.shared:
            self.nested(f"{self.loop_attribute(loop)}do", parts.body, "")
            self.line(f"}} while ({self.condition(parts.continuing[0].args[0], negated=True)});")
        elif parts.continuing and jumps(loop.body, ops.CONTINUE):
            self._loop_with_continuing_first(loop, parts)
        else:
            scope = self.open(f"{self.loop_attribute(loop)}while ({self.loop_condition(parts.test) or 'true'})")
            self.statements(parts.body[bool(parts.test) :])
            if parts.continuing:
                self.continuing(loop, parts)
            self.close(scope)

    def _loop_with_continuing_first(self, loop: Loop, parts: LoopParts) -> None:
        """`continue` can only go to the top, so `continuing` stands there, and the first round skips it."""
        for inst in parts.shared:
            _, type = named_by(inst)
            name = self.predeclared[inst] = self.namer.local(name_hint(inst))
            self.line(self.declaration(name, type, None, variable=True) + ";")
        again = self.namer.local("again")
        start = f"{self.declarator(BOOL, again)} = false"
        scope = self.open(f"{self.loop_attribute(loop)}for ({start};; {again} = true)")
        inner = self.open(f"if ({again})")
        for inst in parts.shared:
            self.adopt(named_by(inst)[0], self.predeclared[inst])
        self.continuing(loop, parts)
        self.close(inner)
        self.statements(parts.body)
        self.close(scope)
