"""Loads terms into egglog, saturates them, and reads the e-graph back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..analysis.range import Range, constant_range, exactly, full_range
from ..ir import Const, Term, Terms, Value, ops
from ..rules import Bound, Instance, Native, Rule, RuleSet, Signature
from .folding import evaluate
from .selection import Selection
from .session import Session, session
from .symbols import Symbol

OPTIMISING_ROUNDS = 16
POLYFILL_ROUNDS = 200
"""Far more than any chain of polyfills needs. Those that are not done by then make new work for ever."""
EVALUATIONS = 4
"""How often saturation goes on after constants have decided more conditions."""


def node_budget(loaded: int) -> int:
    """Optimising rules stop at this size. Polyfills may go on to ten times it."""
    return 5_000 + 30 * loaded


class Unfinished(Exception):
    """The polyfills do not end. `rules` are those that were still firing."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules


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
        self.range_of: Callable[[Value], Range | None] = lambda value: full_range(value.type)
        """What is known of a loaded integer or bool."""
        self.traced = traced
        self.ids: dict[Value, int] = {}
        self.reach: dict[Value, int] = {}
        """The terms that are nodes, and how many levels from each are. The other loaded values are leaves."""
        self.class_of: dict[Value, EClass] = {}
        self.classes: list[EClass] = []
        self._assumed: set[Value] = set()

    def offer(self, term: Term) -> None:
        """Loads `term` if a rule may fire on it, or if it needs one."""
        reach = self.selection.candidates(term).reach
        if reach or (isinstance(term.op, Native) and not self._is_available(term.op)):
            self.add(term, reach or 1)

    def add(self, value: Value, reach: int) -> None:
        """Loads `value`, with that many levels of terms as nodes."""
        if isinstance(value, Term) and reach > self.reach.get(value, 0) and value.op is not ops.PIN:
            if value not in self.reach:
                self.selection.add(value)
            self.reach[value] = reach
            for arg in value.args:
                self.add(arg, reach - 1)
        self.ids.setdefault(value, len(self.ids))

    def assume(self, condition: Term) -> None:
        """Makes a condition true. It must be about fresh leaves only."""
        self.add(condition, 1)
        self._assumed.add(condition)

    def _is_available(self, op: object) -> bool:
        return not isinstance(op, Native) or op.target in (None, self.selection.rules.target)

    def saturate(self) -> None:
        """Fills in `classes` and `class_of`."""
        if not self.ids:
            return
        chosen = self.selection.chosen
        with session(len(chosen)) as egglog:
            rulesets: dict[str, list[str]] = {}
            for instance, seal in chosen:
                rulesets.setdefault(_phase(instance.rule), []).append(egglog.ruleset(instance, seal, self.traced))
            rows = self._rows(egglog, self.ids)
            egglog.declare(["N0", *(relation[2:] for relation in rows if relation != "InRange")])
            with egglog.scope():
                schedule = _Schedule(egglog, rulesets, node_budget(len(self.ids)))
                for _ in range(EVALUATIONS):
                    egglog.load(rows)
                    schedule.run()
                    waiting = self._read(egglog)
                    rows = self._decide(egglog, waiting)
                    if not rows:
                        break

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
                    symbol = symbols.operation(Signature.of(value))
                    rows.setdefault(f"InN{len(value.args)}", []).append(f"{id}\t{symbol.number}{operands}\n")
                known = exactly(True) if value in self._assumed else self.range_of(value)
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

    def _decide(self, egglog: Session, conditions: Sequence[EClass]) -> dict[str, list[str]]:
        """Evaluates conditions on constants, which ranges alone may not decide. Gives rows for those that hold."""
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
            return {}
        constants = dict.fromkeys(constant for _, args, result in steps for constant in (*args, result))
        for constant in constants:
            self.add(constant, 0)
        rows = self._rows(egglog, constants)
        for node, args, result in steps:
            operands = "".join(f"\t{self.ids[arg]}" for arg in args)
            rows.setdefault(f"InN{len(args)}", []).append(f"{self.ids[result]}\t{node.symbol.number}{operands}\n")
        return rows


class _Classes(dict[Any, EClass]):
    def __missing__(self, key: Any) -> EClass:
        eclass = self[key] = EClass()
        return eclass


def _phase(rule: Rule) -> str:
    if rule.kind == "bound":
        return "bounds"
    return rule.tier if rule.kind == "polyfill" else "offers"


class _Schedule:
    """Runs the rules so that no tier sees a node before the earlier tiers have had the chance to ban it."""

    def __init__(self, egglog: Session, rulesets: dict[str, list[str]], budget: int) -> None:
        self.egglog = egglog
        self.budget = budget
        self.rulesets = rulesets
        self.commands: dict[str, Any] = {}
        # A polyfill's condition needs the bounds, so they run with each tier.
        self.hiding = [self._combine(tier, "bounds") for tier in ("user", "option") if tier in rulesets]
        self.everything = self._combine("offers", "target", "bounds")
        self.count = egglog.egraph.parse_program("(print-size)")

    def _combine(self, *phases: str) -> str:
        name = "_".join(("all", *phases))
        if name not in self.commands:
            members = [ruleset for phase in phases for ruleset in self.rulesets.get(phase, ())]
            self.egglog.run(f"(unstable-combined-ruleset {name} {' '.join(members)})")
            self.commands[name] = self.egglog.egraph.parse_program(f"(run {name} 1)")
        return name

    def _size(self) -> int:
        [sizes] = self.egglog.egraph.run_program(*self.count)
        return sum(size for name, size in sizes.sizes if name[0] == "N")

    def _round(self, ruleset: str, earlier: list[str]) -> bool:
        """Finishes the earlier tiers and runs `ruleset` once. Tells whether that changed anything."""
        if earlier:
            self._finish(earlier[-1], earlier[:-1])
        [output] = self.egglog.egraph.run_program(*self.commands[ruleset])
        updated: bool = output.report.updated
        return updated

    def _finish(self, ruleset: str, earlier: list[str]) -> None:
        for _ in range(POLYFILL_ROUNDS):
            if not self._round(ruleset, earlier):
                return
            if self._size() > 10 * self.budget:
                break
        names = [name for tier in ("user", "option", "target") for name in self.rulesets.get(tier, ())]
        firing = [name for name in names if self.egglog.run(f"(run {name} 1)")[0].report.updated]
        raise Unfinished([self.egglog.instances[int(name[1:])].rule for name in firing or names])

    def run(self) -> None:
        for _ in range(OPTIMISING_ROUNDS):
            if not self._round(self.everything, self.hiding):
                return
            if self._size() > self.budget:
                break
        self._finish(self._combine("target", "bounds"), self.hiding)
