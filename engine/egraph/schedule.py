"""Runs the rules so that no tier sees a node before the earlier tiers have had the chance to ban it."""

from __future__ import annotations

from collections.abc import Callable

from ..rules import Rule
from .encoding import HIDING_TIERS
from .selection import Recipe
from .session import Session

OPTIMISING_ROUNDS = 16
FAST_MATH_ROUNDS, FAST_MATH_THRIFT = 4, 10
"""Regrouping has no end, and the round that passes the budget passes it by far. So it gets that part of the nodes."""
POLYFILL_ROUNDS = 200
"""Far more than any chain of polyfills needs. Those that are not done by then make new work for ever."""
FEEDBACKS = 8
"""How often saturation goes on after constants and conditions have been worked out."""


def node_budget(loaded: int) -> int:
    """Optimising rules stop at this size. Polyfills may go on to ten times it."""
    return 5_000 + 30 * loaded


class Unfinished(Exception):
    """The polyfills do not end. `rules` are those that were still firing."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules


def _phase(rule: Rule) -> str:
    return rule.tier if rule.kind == "polyfill" else "optimise"


class Schedule:
    """`feed_back` folds constants and decides the conditions that rules wait for. It tells whether it found any."""

    def __init__(
        self,
        egglog: Session,
        chosen: list[Recipe],
        traced: bool,
        loaded: int,
        feed_back: Callable[[], bool],
    ) -> None:
        self.egglog = egglog
        self.feed_back = feed_back
        self.rules = {egglog.number_of(one.instance, one.seal, traced): one.instance.rule for one in chosen}
        phases: dict[str, list[int]] = {"optimise": [], "target": []}
        for number, rule in self.rules.items():
            phases.setdefault(_phase(rule), []).append(number)
        is_fast_math = any(rule.is_fast_math for rule in self.rules.values())
        self.budget = node_budget(loaded) // (FAST_MATH_THRIFT if is_fast_math else 1)
        self.rounds = FAST_MATH_ROUNDS if is_fast_math else OPTIMISING_ROUNDS
        self.may_grow = is_fast_math or any(rule.tier == "user" for rule in self.rules.values())
        self.hiding = [egglog.combined(frozenset(phases[tier])) for tier in HIDING_TIERS if tier in phases]
        self.bans_wait = self.hides and any(
            _phase(one.instance.rule) in HIDING_TIERS and one.instance.condition for one in chosen
        )
        self.everything = egglog.combined(frozenset(phases["optimise"] + phases["target"]))
        self.required = egglog.combined(frozenset(phases["target"]))

    @property
    def hides(self) -> bool:
        return bool(self.hiding)

    def _exceeds(self, budgets: int) -> bool:
        # The exact built-in rules cannot grow without end, so with those alone there is no need to count nodes.
        sizes = self.egglog.sizes() if self.may_grow else ()
        return sum(size for name, size in sizes if name[0] == "N") > budgets * self.budget

    def _rounds(self, ruleset: str, earlier: list[str], most: int = 1) -> int:
        """Finishes the earlier tiers and runs `ruleset`. Gives the number of rounds that changed something."""
        updated = bool(earlier) and self._finish(earlier[-1], earlier[:-1])
        report = self.egglog.repeat(f"(run {ruleset} {most})")[0].report
        ran = len(report.iterations) if report.updated and most > 1 else 1
        self.egglog.wear += len(self.rules) * ran
        # All but the last changed something. If that was the last allowed, it may have too.
        return most if ran == most and (updated or report.updated) else ran - 1

    def _finish(self, ruleset: str, earlier: list[str]) -> bool:
        for rounds in range(POLYFILL_ROUNDS):
            if not self._rounds(ruleset, earlier):
                # A ban's condition must be decided before a later tier takes the node.
                is_final = not (rounds and self.bans_wait and self.feed_back())
                if is_final or not self._rounds(ruleset, earlier):
                    return rounds > 0
            if self._exceeds(10):
                break
        polyfills = {f"r{number}": rule for number, rule in self.rules.items() if rule.kind == "polyfill"}
        firing = [rule for name, rule in polyfills.items() if self.egglog.run(f"(run {name} 1)")[0].report.updated]
        raise Unfinished(firing or list(polyfills.values()))

    def run(self) -> None:
        """`feed_back`, which also reads the e-graph back, is called after the last change."""
        self._saturate()
        for remaining in reversed(range(FEEDBACKS)):
            if not self.feed_back() or not remaining or not self._saturate():
                return

    def _saturate(self) -> bool:
        """Tells whether that changed anything."""
        # With nothing to do between rounds, egglog runs them all by itself.
        step = 1 if self.hiding or self.may_grow else self.rounds
        for done in range(0, self.rounds, step):
            if (changing := self._rounds(self.everything, self.hiding, step)) < step:
                return done + changing > 0
            if self._exceeds(1):
                break
        self.everything = self.required  # The optimising rules have had their budget.
        self._finish(self.required, self.hiding)
        return True
