"""Rules as egglog text.

A node with k operands is a row of the table `Nk`, whose first columns are its symbol and its context. Each context has
a graph of its own, constants included, and every rule keeps to it. So what a rule gives under a condition can never
leave its branch. A rule with a condition is two egglog rules: one notes each match in a table `Wk`, and the other
fires once the table `Hk` says that the condition holds for those parameters. A node in `Rk` is retired: it can
still be extracted, but no rule sees it.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count, product

from ..ir import Const, Param, Term, Value, ops
from ..recursion import recursive
from ..rules import Instance, Signature
from ..semantics.patterns import commutes
from .symbols import FINAL, KEPT, Label, Seal, Symbols

HIDING_TIERS = ("user", "option")
"""Those whose bans hide a node from the tiers after them."""

PRELUDE = """
(sort V) (ruleset load) (ruleset clear)
(constructor Id (i64) V) (rule ((Id id)) ((delete (Id id))) :ruleset clear)
(relation Constant (V)) (rule ((Constant v)) ((delete (Constant v))) :ruleset clear)
"""


WIDTH = 4
"""Rows with up to this many operands are padded, and all read from one file. Each file costs as much as 100 rows."""
KINDS = {"N": 0, "H": 1, "F": 2}
"""The first column of a row that is read: for a node, a condition that holds, or a node that folds to a constant."""


def declaration(table: str) -> str:
    """A table, with its rules for loading and clearing. Each is declared when it is first needed.

    Rows of ids are read into `Ink`, each after its kind and its number of operands.
    """
    if table.startswith("In"):
        return f"(relation {table} (i64 i64 i64 i64{' i64' * int(table[2:])}))"
    sorts = ["i64", "V", "i64", "i64"] if table == "Fired" else ["i64", "i64", *["V"] * int(table[1:])]
    names = [f"a{column}" for column in range(len(sorts))]
    columns = " ".join(names)
    clear = f"(rule (({table} {columns})) ((delete ({table} {columns}))) :ruleset clear)"
    row = f"({table} {' '.join([*names[:2], *(f'(Id {name})' for name in names[2:])])})"

    def loading(kind: str, actions: str) -> str:
        count = len(names) - 2
        padding = "".join(f" p{column}" for column in range(count, WIDTH))
        line = f"(In{max(count, WIDTH)} {count * len(KINDS) + KINDS[kind]} id {columns}{padding})"
        return f"(rule ({line}) ({actions} (delete {line})) :ruleset load)"

    declared, union = f"(constructor {table} ({' '.join(sorts)}) V) {clear}", f"(union (Id id) {row})"
    if table[0] == "R":
        return declared
    if table[0] != "N":
        return f"(relation {table} ({' '.join(sorts)})) {clear} {loading('H', row) if table[0] == 'H' else ''}"
    if table == "N0":
        return f"{declared} {loading('N', f'{union} (Constant (Id id))')}"
    # Left in a constant's e-class, a node would let rules regroup constants for ever.
    return f"{declared} {loading('N', union)} {loading('F', f'{union} (delete {row})')}"


def inner_seal(instance: Instance) -> Seal:
    """The seal of what the rule writes inside `keep`."""
    return FINAL if instance.rule.tier == "target" else KEPT


def _retires(instance: Instance) -> bool:
    """Or a run of n constants would give every term n forms, and `x + 0` a cycle, which rules would match for ever."""
    is_identity = instance.right in instance.left.args and isinstance(instance.left.args[-1], Const)
    is_simpler = is_identity or len(instance.constants) > 1
    return instance.rule.tier == "optimise" and is_simpler and not instance.condition


class Encoder:
    """Writes one rule instance. `tables` collects the tables that its text needs. The variable `c` is the context."""

    def __init__(self, symbols: Symbols, ruleset: str, number: int, seal: Seal, traced: bool) -> None:
        self.symbols = symbols
        self.ruleset = ruleset
        self.number = number
        self.seal = seal
        self.traced = traced
        self.tables: dict[str, None] = {}
        self._rules = count()
        self._names: dict[Value, str] = {}

    def _rule(self, query: Iterable[str], actions: Iterable[str]) -> str:
        # Each round reports on its rules by name, by default their text. Names that rulesets share keep that short.
        name = next(self._rules)
        return f'(rule ({" ".join(query)}) ({" ".join(actions)}) :ruleset {self.ruleset} :name "{name}")'

    def _name(self, value: Value) -> str:
        return self._names.setdefault(value, f"v{len(self._names)}")

    def _row(self, table: str, first: int, columns: list[str]) -> str:
        table = f"{table}{len(columns)}"
        self.tables[table] = None
        return f"({table} {first} c {' '.join(columns)})"

    def _symbol(self, value: Value, seal: Seal) -> int:
        if isinstance(value, Const):
            return self.symbols.constant(value).number
        return self.symbols.operation(Label(Signature.of(value), seal)).number if isinstance(value, Term) else 0

    @recursive
    def _queries(self, pattern: Value) -> list[list[str]]:
        """The atoms that match `pattern`, once for each order of its commutative operands."""
        if isinstance(pattern, Param):
            return [[]]
        args = pattern.args if isinstance(pattern, Term) else ()
        orders = [args, args[::-1]] if isinstance(pattern, Term) and commutes(pattern) else [args]
        rows = [self._row("N", self._symbol(pattern, self.seal), list(map(self._name, order))) for order in orders]
        return [
            [f"(= {self._name(pattern)} {row})", *(atom for atoms in inner for atom in atoms)]
            for row in dict.fromkeys(rows)
            for inner in product(*map(self._queries, args))
        ]

    @recursive
    def _build(self, value: Value, seal: Seal, kept: Seal, actions: list[str], built: dict[object, str]) -> str:
        """Appends the actions that make `value`, and gives its name."""
        if isinstance(value, Param):
            return self._name(value)
        if isinstance(value, Term) and value.op is ops.KEEP:
            return self._build(value.args[0], kept, kept, actions, built)
        if (value, seal) not in built:
            args = (
                [self._build(arg, seal, kept, actions, built) for arg in value.args] if isinstance(value, Term) else []
            )
            name = built[value, seal] = f"n{len(built)}"
            actions.append(f"(let {name} {self._row('N', self._symbol(value, seal), args)})")
            if isinstance(value, Const):
                actions.append(f"(Constant {name})")
        return built[value, seal]

    def encode(self, instance: Instance) -> str:
        left, rule = instance.left, instance.rule
        root, symbol = self._name(left), self._symbol(left, self.seal)
        operands = list(map(self._name, left.args))
        actions: list[str] = []
        right = self._build(instance.right, self.seal, inner_seal(instance), actions, {})
        actions.append(f"(union {root} {right})")
        if self.traced:
            self.tables["Fired"] = None
            made, seal = instance.right, self.seal
            if isinstance(made, Term) and made.op is ops.KEEP:
                made, seal = made.args[0], inner_seal(instance)
            actions.append(f"(Fired {self.number} {root} {symbol} {self._symbol(made, seal)})")

        constants = [f"(Constant {self._name(param)})" for param in instance.params if param in instance.constants]
        # A rule that takes any two operands needs no second order, which would only shuffle the output.
        takes_any = left.depth == 1 and len(instance.params) == 2 and not (instance.condition or instance.constants)
        queries = self._queries(left)[: 1 if takes_any else None]
        matches = [(query + constants, operands if query[0] == queries[0][0] else operands[::-1]) for query in queries]

        def fire(query: list[str], order: list[str]) -> str:
            """A ban is a node beside the one that matched. Subsuming also hides that one from the later tiers."""
            ban = [f"(union {root} {self._row('N', -symbol, order)})"] if rule.kind == "polyfill" else []
            node = self._row("N", symbol, order)
            hide = [f"(subsume {node})"] if ban and rule.tier in HIDING_TIERS else []
            retire = f"(union {root} {self._row('R', symbol, order)}) (delete {node})" if _retires(instance) else ""
            return self._rule(query, [*actions, *ban, *hide, retire])

        if instance.condition is None:
            return "\n".join(fire(query, order) for query, order in matches)

        params = list(map(self._name, instance.matched))
        columns = [f"o{position}" for position in range(len(operands))] if rule.kind == "polyfill" else []

        def waiting(order: list[str]) -> str:
            return self._row("W", self.number, [root, *order[: len(columns)], *params])

        asks = [self._rule(query, [waiting(order)]) for query, order in matches]
        return "\n".join([*asks, fire([waiting(columns), self._row("H", self.number, params)], columns)])
