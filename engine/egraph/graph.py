"""Saturates in egglog what a `Loader` holds, and reads the e-graph back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..analysis.flow import Context
from ..ir import Value
from .classes import EClass, ENode, Firing
from .encoding import KINDS, WIDTH
from .feedback import Feedback, Foldable, Match
from .loading import Loader
from .schedule import Schedule
from .session import Session, session
from .symbols import Symbol

Rows = dict[int, list[str]]


class Contradiction(Exception):
    """Two different constants are in one e-class, so some rule is wrong, or it fired in code that can never run."""


class _Classes:
    """By egglog's own value for each."""

    def __init__(self) -> None:
        self.all: dict[object, EClass] = {}

    def of(self, value: object) -> EClass:
        eclass = self.all.get(value)
        if eclass is None:
            eclass = self.all[value] = EClass()
        return eclass


def _add_row(rows: Rows, kind: str, id: int, first: int, context: Context, operands: list[int]) -> None:
    line = f"{len(operands) * len(KINDS) + KINDS[kind]}\t{id}\t{first}\t{context.number}"
    for operand in operands:
        line += f"\t{operand}"
    rows.setdefault(max(len(operands), WIDTH), []).append(line + "\t0" * (WIDTH - len(operands)))


class EGraph:
    def __init__(self, loader: Loader, traced: bool = False) -> None:
        self.loader = loader
        self.terms = loader.terms
        self.traced = traced
        self.by_id: list[EClass] = []
        self.classes: list[EClass] = []
        self._contexts = {context.number: context for _, context in loader.values}

    def class_of(self, value: Value, context: Context) -> EClass | None:
        """None unless it was loaded when the e-graph was last read."""
        id = self.loader.ids.get(context.key(value), len(self.by_id))
        return self.by_id[id] if id < len(self.by_id) else None

    def saturate(self) -> None:
        loader = self.loader
        if not loader.values:
            return
        chosen = list(loader.selection.chosen.values())
        with session(len(chosen)) as egglog:
            schedule = Schedule(egglog, chosen, self.traced, len(loader.values), lambda: self._feed_back(egglog))
            egglog.declare({"N0", *[f"N{count}" for count in {len(operands) for _, _, operands in loader.nodes}]})
            with egglog.scope(schedule.hides):
                self._load(egglog)
                schedule.run()

    def release(self) -> None:
        """Cuts the cycles among the e-classes that were last read, which the collector would have to find."""
        for eclass in self.classes:
            eclass.nodes.clear()

    def _load(self, egglog: Session) -> None:
        """Hands over what the loader has gathered since the last time."""
        loader, symbols = self.loader, egglog.symbols
        rows: Rows = {}
        for id, constant in loader.constants:
            _add_row(rows, "N", id, symbols.constant(constant).number, loader.values[id][1], [])
        for table, nodes in (("N", loader.nodes), ("F", loader.folded)):
            for id, label, operands in nodes:
                _add_row(rows, table, id, symbols.operation(label).number, loader.values[id][1], operands)
        for instance, seal, context, params in loader.permits:
            if (instance, seal) in loader.selection.chosen:
                _add_row(rows, "H", 0, egglog.number_of(instance, seal, self.traced), context, params)
        loader.constants, loader.nodes, loader.folded, loader.permits = [], [], [], []
        egglog.load({f"In{width}": lines for width, lines in rows.items()})

    def _feed_back(self, egglog: Session) -> bool:
        """Reads the e-graph back, and loads what only Python can work out about it. Tells whether there was any."""
        foldable, matches = self._read(egglog)
        if not (foldable or matches) or not Feedback(self.loader, self.classes).give(foldable, matches):
            return False
        self._load(egglog)
        return True

    def _read(self, egglog: Session) -> tuple[list[Foldable], list[Match]]:
        """Gives the nodes that may have only constants for operands, and the matches that wait for their conditions."""
        self.release()
        frozen: dict[str, Any] = egglog.egraph.freeze().functions
        tables: dict[str, list[Any]] = {"N": [], "R": [], "W": [], "H": []}
        for name, table in frozen.items():
            if name[0] in tables:
                tables[name[0]] += table.rows
        number: Callable[[object], int] = egglog.egraph.value_to_i64
        symbols, classes = egglog.symbols.by_number, _Classes()
        self.by_id = [EClass() for _ in self.loader.values]
        for row in frozen["Id"].rows:
            id = number(row.inputs[0])
            self.by_id[id] = classes.all.setdefault(row.output, self.by_id[id])
        for id, eclass in enumerate(self.by_id):
            eclass.ids.append(id)

        nodes: list[tuple[Symbol, object, tuple[EClass, ...], EClass]] = []
        banned: set[tuple[int, tuple[EClass, ...]]] = set()
        for row in tables["N"] + tables["R"]:
            inputs: list[object] = row.inputs
            first, children = number(inputs[0]), tuple(classes.of(one) for one in inputs[2:])
            if first < 0:
                banned.add((-first, children))
            elif children:
                nodes.append((symbols[first], inputs[1], children, classes.of(row.output)))
            else:
                self._settle(classes.of(row.output), symbols[first])
        foldable = []
        for symbol, context, children, eclass in nodes:
            assert symbol.op
            is_legal = (symbol.number, children) not in banned and self.loader.selection.is_available(symbol.op)
            eclass.nodes.append(ENode(symbol, children, is_legal))
            if children[-1].constant and children[0].constant and not eclass.constant:
                foldable.append((eclass, eclass.nodes[-1], self._contexts[number(context)]))

        allowed = {tuple(row.inputs) for row in tables["H"]}
        matches: list[Match] = []
        for row in tables["W"]:
            inputs = row.inputs
            instance, seal = egglog.instances[number(inputs[0])]
            params = inputs[len(inputs) - len(instance.matched) :]
            if not allowed or tuple(inputs[:2] + params) not in allowed:
                where, root = self._contexts[number(inputs[1])], classes.of(inputs[2])
                matches.append((instance, seal, where, root, [classes.of(one) for one in params]))
        for row in frozen["Fired"].rows if self.traced and "Fired" in frozen else ():
            rule, key, left, right = row.inputs
            firing = Firing(egglog.instances[number(rule)][0], symbols[number(left)], symbols.get(number(right)))
            classes.of(key).firings += (firing,)
        self.classes = list(dict.fromkeys(self.by_id + list(classes.all.values())))
        return foldable, matches

    def _settle(self, eclass: EClass, symbol: Symbol) -> None:
        if eclass.constant:
            raise Contradiction
        eclass.constant = self.terms.const(symbol.type, symbol.data)
