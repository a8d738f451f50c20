"""Runs the rules so that no tier sees a node before the earlier tiers have had the chance to ban it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from ..rules import Bound, Instance, Rule
from .encoding import HIDING_TIERS
from .session import Session
from .symbols import Seal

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


def _phase(rule: Rule) -> str:
    if rule.kind == "bound":
        return "bounds"
    return rule.tier if rule.kind == "polyfill" else "optimise"


class Schedule:
    """`decide` evaluates the conditions that rules wait for, and tells whether any has turned out to hold."""

    def __init__(
        self,
        egglog: Session,
        chosen: Collection[tuple[Instance | Bound, Seal]],
        traced: bool,
        loaded: int,
        decide: Callable[[], bool],
    ) -> None:
        self.egglog = egglog
        self.decide = decide
        self.bans_wait = any(
            one.rule.kind == "polyfill" and one.rule.tier in HIDING_TIERS and one.condition for one, _ in chosen
        )
        self.rules = {egglog.ruleset(instance, seal, traced): instance.rule for instance, seal in chosen}
        phases = set(map(_phase, self.rules.values()))
        # The built-in rules cannot grow without end, so with those alone there is no need to count nodes.
        self.budget = node_budget(loaded) if any(rule.tier == "user" for rule in self.rules.values()) else None
        # A polyfill's condition needs the bounds, so they run with each tier.
        self.hiding = [self._command(tier, "bounds") for tier in HIDING_TIERS if tier in phases]
        self.everything = self._command("optimise", "target", "bounds")
        self.required = self._command("target", "bounds")

    @property
    def hides(self) -> bool:
        return bool(self.hiding)

    def _command(self, *phases: str) -> Any:
        return self.egglog.command([name for name, rule in self.rules.items() if _phase(rule) in phases])

    def _exceeds(self, budgets: int) -> bool:
        if not self.budget:
            return False
        return sum(size for name, size in self.egglog.sizes() if name[0] == "N") > budgets * self.budget

    def _round(self, command: Any, earlier: list[Any]) -> bool:
        """Finishes the earlier tiers and runs `command`. Tells whether that changed anything."""
        if earlier:
            self._finish(earlier[-1], earlier[:-1])
        self.egglog.wear += len(self.rules)
        [output] = self.egglog.egraph.run_program(*command)
        updated: bool = output.report.updated
        return updated

    def _finish(self, command: Any, earlier: list[Any]) -> None:
        for _ in range(POLYFILL_ROUNDS):
            if not self._round(command, earlier) and not (self.bans_wait and self.decide()):
                return
            if self._exceeds(10):
                break
        polyfills = {name: rule for name, rule in self.rules.items() if rule.kind == "polyfill"}
        firing = [rule for name, rule in polyfills.items() if self.egglog.run(f"(run {name} 1)")[0].report.updated]
        raise Unfinished(firing or list(polyfills.values()))

    def run(self) -> None:
        """Ends with a call of `decide`."""
        for _ in range(EVALUATIONS):
            self._saturate()
            if not self.decide():
                return

    def _saturate(self) -> None:
        for _ in range(OPTIMISING_ROUNDS):
            if not self._round(self.everything, self.hiding):
                return
            if self._exceeds(1):
                break
        self._finish(self.required, self.hiding)
