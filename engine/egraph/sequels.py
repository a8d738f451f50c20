"""Tells whether constants that were just folded could let a rule fire. If not, egglog need not run again.

Like `sites.py` it may only err by saying that they could.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from ..ir import Const, Term, Value
from ..semantics.patterns import commutes
from .classes import EClass, ENode, Users
from .selection import Recipe, Selection

_MISFITS: Final = 0
_FITS_AS_BEFORE: Final = 1
_FITS_ANEW: Final = 2


def may_have_sequel(folded: set[EClass], classes: Sequence[EClass], users: Users, selection: Selection) -> bool:
    level, seen = list(folded), set(folded)
    for _ in range(max([recipe.left.depth for recipe in selection.chosen.values()], default=0)):
        above = [use for eclass in level for use in users.get(eclass, ()) if not use[0].constant]
        for _, node in above:
            for recipe in selection.recipes[node.symbol.label] if node.symbol.label else ():
                if recipe.key in selection.chosen and _node_fit(recipe, recipe.left, node, folded) == _FITS_ANEW:
                    return True
        level = list({eclass for eclass, _ in above} - seen)
        seen.update(level)
    return _has_twins(classes)


def _has_twins(classes: Sequence[EClass]) -> bool:
    """Whether two e-classes have a node that is the same but for the e-classes of its constants. They would merge."""
    owners: dict[object, EClass] = {}
    for eclass in classes:
        for node in () if eclass.constant else eclass.nodes:
            if any(child.constant for child in node.children):
                key = (node.symbol, tuple(child.constant or child for child in node.children))
                if owners.setdefault(key, eclass) is not eclass:
                    return True
    return False


def _node_fit(recipe: Recipe, pattern: Term, node: ENode, folded: set[EClass]) -> int:
    if node.symbol.op is not pattern.op or len(node.children) != len(pattern.args):
        return _MISFITS
    best = _MISFITS
    for children in [node.children, node.children[::-1]] if commutes(pattern) else [node.children]:
        fits = [_fit(recipe, part, children[at], folded) for at, part in enumerate(pattern.args)]
        if _MISFITS not in fits:
            best = max(best, *fits)
    return best


def _fit(recipe: Recipe, pattern: Value, eclass: EClass, folded: set[EClass]) -> int:
    constant = eclass.constant
    if isinstance(pattern, Const):
        if not constant or constant.data != pattern.data:
            return _MISFITS
    elif isinstance(pattern, Term):
        if eclass not in folded:
            return max([_node_fit(recipe, pattern, node, folded) for node in eclass.nodes], default=_MISFITS)
    elif not constant and pattern in recipe.constants:
        return _MISFITS
    return _FITS_ANEW if eclass in folded else _FITS_AS_BEFORE
