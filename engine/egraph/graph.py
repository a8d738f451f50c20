"""Loads terms into egglog, saturates them, and reads the e-graph back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..analysis.range import constant_range, exactly, full_range
from ..ir import Const, Term, Terms, Value, ops
from ..rules import Bound, Instance, RuleSet, Signature
from .folding import evaluate
from .schedule import Schedule
from .selection import Selection
from .session import Session, session
from .symbols import OPEN, Seal, Symbol


class Contradiction(Exception):
    """Two different values are in one e-class, so some rule or fact is wrong."""


class ENode(NamedTuple):
    symbol: Symbol
    children: tuple[EClass, ...]
    legal: bool


class Firing(NamedTuple):
    """`right` is None when the right side is one of the operands."""

    instance: Instance | Bound
    left: Symbol
    right: Symbol | None


@dataclass(eq=False, slots=True)
class EClass:
    nodes: list[ENode] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    """The loaded values that are in it, in the order of loading."""
    constant: Const | None = None
    firings: list[Firing] = field(default_factory=list)


class EGraph:
    """With `traced`, each e-class lists the rules that fired on it."""

    def __init__(self, terms: Terms, rules: RuleSet, traced: bool = False) -> None:
        self.terms = terms
        self.selection = Selection(rules)
        self.traced = traced
        self.ids: dict[Value, int] = {}
        self.reach: dict[Value, int] = {}
        """The terms that are nodes, and how many levels from each are. The other loaded values are leaves."""
        self.class_of: dict[Value, EClass] = {}
        self.classes: list[EClass] = []
        self.seals: dict[Value, Seal] = {}
        """For the terms that a rule wrote inside `keep` when it replaced a call."""
        self._assumed: set[Value] = set()

    def offer(self, term: Term) -> None:
        """Loads `term` if a rule may fire on it, or if it needs one."""
        reach = 1 if term in self.seals else self.selection.candidates(term).reach
        if reach or not self._is_available(term.op):
            self.add(term, reach or 1)

    def add(self, value: Value, reach: int) -> None:
        """Loads `value`, with that many levels of terms as nodes."""
        reach = min(reach, value.depth)
        if isinstance(value, Term) and reach > self.reach.get(value, 0) and value.op is not ops.PIN:
            if value not in self.reach:
                self.selection.add(value, self.seals.get(value, OPEN))
            self.reach[value] = reach
            for arg in value.args:
                self.add(arg, reach - 1)
        self.ids.setdefault(value, len(self.ids))

    def assume(self, condition: Term) -> None:
        """Makes a condition true. It must be about fresh leaves only."""
        self.add(condition, 1)
        self._assumed.add(condition)

    def _is_available(self, op: object) -> bool:
        """Only a `Native` has a target. Asking for that is far quicker than `isinstance` with an abstract class."""
        return getattr(op, "target", None) in (None, self.selection.rules.target)

    def saturate(self) -> None:
        """Fills in `classes` and `class_of`."""
        if not self.ids:
            return
        chosen = self.selection.chosen
        with session(len(chosen)) as egglog:
            schedule = Schedule(egglog, chosen, self.traced, len(self.ids), lambda: self._decide(egglog))
            rows = self._rows(egglog, self.ids)
            egglog.declare(["N0", *(relation[2:] for relation in rows if relation != "InRange")])
            with egglog.scope(schedule.hides):
                egglog.load(rows)
                schedule.run()

    def _rows(self, egglog: Session, values: Iterable[Value]) -> dict[str, list[str]]:
        rows: dict[str, list[str]] = {}
        ids, symbols = self.ids, egglog.symbols
        for value in values:
            id = ids[value]
            if isinstance(value, Const):
                rows.setdefault("InN0", []).append(f"{id}\t{symbols.constant(value).number}\n")
                known = full_range(value.type) and constant_range(value)
            else:
                if value in self.reach and isinstance(value, Term):
                    operands = "".join([f"\t{ids[arg]}" for arg in value.args])
                    symbol = symbols.operation(Signature.of(value), self.seals.get(value, OPEN))
                    rows.setdefault(f"InN{len(value.args)}", []).append(f"{id}\t{symbol.number}{operands}\n")
                known = exactly(True) if value in self._assumed else self.selection.range_of(value)
                if known and known.low == known.high:
                    constant = symbols.constant(self.terms.filled(value.type, known.low))
                    rows.setdefault("InN0", []).append(f"{id}\t{constant.number}\n")
            if known:
                rows.setdefault("InRange", []).append(f"{id}\t{known.low}\t{known.high}\t{known.bits}\n")
        return rows

    def _read(self, egglog: Session) -> list[EClass]:
        """Reads the e-graph back, and gives the conditions that rules still wait for."""
        tables = egglog.egraph.freeze().functions
        number, symbols = egglog.egraph.value_to_i64, egglog.symbols.by_number
        classes: dict[Any, EClass] = _Classes()

        loaded = list(self.ids)
        by_id = {number(row.inputs[0]): classes[row.output] for row in tables["Id"].rows}
        self.class_of = {value: by_id.get(id) or EClass() for id, value in enumerate(loaded)}
        for value, eclass in self.class_of.items():
            eclass.values.append(value)

        rows = []
        for name, table in tables.items():
            if name[0] == "N":
                for row in table.rows:
                    symbol, *children = row.inputs
                    rows.append((number(symbol), tuple([classes[child] for child in children]), classes[row.output]))
        banned = {(-symbol, children) for symbol, children, _ in rows if symbol < 0}
        complete = {egglog.symbols.operation(*key) for key in self.selection.complete}
        usable = {symbol for symbol in complete if self._is_available(symbol.op)}
        for symbol_number, operands, eclass in rows:
            if symbol_number > 0:
                symbol = symbols[symbol_number]
                if symbol.op:
                    legal = symbol in usable and (symbol_number, operands) not in banned
                    eclass.nodes.append(ENode(symbol, operands, legal))
                else:
                    self._settle(eclass, self.terms.const(symbol.type, symbol.data))

        highs = {row.inputs[0]: number(row.output) for row in tables["High"].rows}
        for row in tables["Low"].rows:
            [key], low = row.inputs, number(row.output)
            if low > highs[key]:
                raise Contradiction
            if low == highs[key]:
                eclass = classes[key]
                if not eclass.constant:
                    type = eclass.nodes[0].symbol.type if eclass.nodes else eclass.values[0].type
                    eclass.constant = self.terms.filled(type, low)

        if self.traced and "Fired" in tables:
            for row in tables["Fired"].rows:
                rule, key, left, right = row.inputs
                firing = Firing(egglog.instances[number(rule)], symbols[number(left)], symbols.get(number(right)))
                classes[key].firings.append(firing)
        self.classes = list(dict.fromkeys([*self.class_of.values(), *classes.values()]))
        conditions = [classes[row.inputs[1]] for name, table in tables.items() if name[0] == "W" for row in table.rows]
        return [condition for condition in conditions if not condition.constant]

    @staticmethod
    def _settle(eclass: EClass, constant: Const) -> None:
        if eclass.constant and eclass.constant is not constant:
            raise Contradiction
        eclass.constant = constant

    def _decide(self, egglog: Session) -> bool:
        """Reads the e-graph back, and evaluates the conditions that ranges have not decided. Loads those that hold."""
        conditions = self._read(egglog)
        values: dict[EClass, Const | None] = {}
        steps: list[tuple[ENode, list[Const], Const]] = []

        def value_of(eclass: EClass) -> Const | None:
            if eclass.constant and not eclass.nodes:
                return eclass.constant
            if eclass not in values:
                values[eclass] = None
                for node in eclass.nodes:
                    args = [arg for arg in map(value_of, node.children) if arg]
                    if len(args) == len(node.children) and node.symbol.op:
                        values[eclass] = result = evaluate(self.terms, node.symbol.op, node.symbol.type, args)
                        if result:
                            steps.append((node, args, result))
                            break
            return values[eclass] or eclass.constant

        results = [value_of(condition) for condition in conditions]
        if not any(result and constant_range(result).low for result in results):
            return False
        constants = dict.fromkeys(constant for _, args, result in steps for constant in (*args, result))
        for constant in constants:
            self.add(constant, 0)
        rows = self._rows(egglog, constants)
        for node, args, result in steps:
            operands = "".join(f"\t{self.ids[arg]}" for arg in args)
            rows.setdefault(f"InN{len(args)}", []).append(f"{self.ids[result]}\t{node.symbol.number}{operands}\n")
        egglog.load(rows)
        return True


class _Classes(dict[Any, EClass]):
    def __missing__(self, key: Any) -> EClass:
        eclass = self[key] = EClass()
        return eclass
