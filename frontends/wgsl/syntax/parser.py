"""Runs a grammar's LALR tables over tokens, building nodes as it reduces."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Final

from mypy_extensions import mypyc_attr

from ..problems import Problem, Span
from . import ast, reductions
from .lexer import END, Lexer, Token
from .tables import RULE, load_tables, read_grammar

MAX_OPEN_SYMBOLS: Final = 2000
"""Bounds the parser's stack, and with it the depth of brackets of every kind."""

_ROOM: Final = 32
"""On the stack, for one token and the empty productions that may come before it."""
_BLANK: Final = 1 << 20
"""In a row of actions or of landings."""
_MAX_SYNTAX_ERRORS: Final = 20
_MODULE_SCOPE_KEYWORDS: Final = frozenset(["fn", "struct", "alias", "override"])


@mypyc_attr(native_class=False)
class UnexpectedToken(Problem):
    """A syntax error at `tokens[index]`."""

    index: int


class _Production:
    """`make` is None if it passes its one symbol on."""

    def __init__(self, symbol: str, size: int, make: Callable[..., Any] | None, states: int) -> None:
        self.symbol = symbol
        self.size = size
        self.make = make
        self.landings: list[list[int] | None] = [None] * states
        """The state after it, by the one below it and the next token, past all productions that only pass it on."""


class Parser:
    """A parser for a grammar that builds on WGSL's expressions. One instance serves any number of threads.

    `grammar` is in the notation that expressions.lark describes, and has a rule `start`. `functions` holds what its
    alternatives name besides those of reductions.py, and `patterns` its further kinds of token (see `Lexer`).
    """

    def __init__(
        self,
        grammar: str,
        functions: Mapping[str, Callable[..., Any]] | None = None,
        patterns: Mapping[str, str] | None = None,
    ) -> None:
        self._parts = grammar, functions, patterns
        self._for_wgpu: Parser | None = None
        self._tables = load_tables(f"{read_grammar('expressions.lark')}\n{grammar}")
        self.lexer = Lexer(self._tables.literals, patterns)
        named = {**vars(reductions), **(functions or {})}
        actions = self._tables.actions
        self._productions = [
            _Production(
                symbol, absent.count(False), _maker(named[function] if function else None, absent), len(actions)
            )
            for symbol, function, absent in self._tables.productions
        ]
        self._columns = {symbol: at for at, symbol in enumerate(set().union(*actions), 1)}
        """Column 0 is for the kinds of token that the grammar lacks."""
        self._rows = [self._row(state) for state in actions]

    def _row(self, actions: Mapping[str, int]) -> list[int]:
        row = [_BLANK] * (len(self._columns) + 1)
        for symbol, action in actions.items():
            row[self._columns[symbol]] = action
        return row

    @property
    def for_wgpu(self) -> "Parser":
        grammar, functions, patterns = self._parts
        self._for_wgpu = self._for_wgpu or Parser(f"{grammar}\n{read_grammar('wgpu.lark')}", functions, patterns)
        return self._for_wgpu

    def parse(self, text: str) -> Any:
        """What the rule `start` makes of the text. Raises a `Problem` at the first error."""
        return self.parse_tokens(self.lexer.tokens(text))

    def parse_tokens(self, tokens: list[Any]) -> Any:
        # lark's own loop takes three times as long, mostly in wrappers around tokens and callbacks.
        rows, productions = self._rows, self._productions
        state, top = self._tables.start, 0
        states = [state] * 2 * _ROOM
        values: list[Any] = [None] * 2 * _ROOM
        token: tuple[Any, ...]
        for token in tokens:
            kind: str = token[0]
            column = self._columns.get(kind, 0)
            while (action := rows[state][column]) < 0:
                production = productions[~action]
                make, size = production.make, production.size
                top -= size - 1
                if make is None:
                    pass
                elif size == 1:
                    values[top] = make(values[top])
                elif size == 2:
                    values[top] = make(values[top], values[top + 1])
                elif size == 3:
                    values[top] = make(values[top], values[top + 1], values[top + 2])
                elif size == 4:
                    values[top] = make(values[top], values[top + 1], values[top + 2], values[top + 3])
                elif size == 0:
                    values[top] = make()
                else:
                    values[top] = make(*values[top : top + size])
                state = states[top] = self._landing(production, states[top - 1], kind, column)
            if action == _BLANK:
                if kind == END and state == self._tables.accept:
                    break
                open_rows = [self._tables.actions[one] for one in states[: top + 1]]
                raise self._unexpected(tokens, token, open_rows, values[1 : top + 1])
            top += 1
            state = states[top] = action
            values[top] = token
            if top + _ROOM > len(values):
                states += [state] * _ROOM
                values += [None] * _ROOM
            if top >= MAX_OPEN_SYMBOLS:
                raise Problem("brackets and operators nest too deeply here", Span(token[2], token[2] + len(token[1])))
        return values[1]

    def _landing(self, production: _Production, below: int, kind: str, column: int) -> int:
        known = production.landings[below]
        if known is None:
            known = production.landings[below] = self._row({})
        state = known[column]
        if state == _BLANK:
            actions = self._tables.actions
            state = actions[below][production.symbol]
            while (action := actions[state].get(kind, 0)) < 0 and self._productions[~action].make is None:
                state = actions[below][self._productions[~action].symbol]
            known[column] = state
        return state

    def _unexpected(
        self, tokens: Sequence[Token], token: Token, rows: list[dict[str, int]], values: list[Any]
    ) -> UnexpectedToken:
        from .wording import explain

        index = tokens.index(token)
        expected = sorted(kind for kind in rows[-1] if not kind.startswith(RULE) and self._accepts(rows, kind))
        problem = explain(tokens, index, expected, values)
        unexpected = UnexpectedToken(problem.message, problem.at, *problem.notes)
        unexpected.index = index
        return unexpected

    def _accepts(self, rows: list[dict[str, int]], kind: str) -> bool:
        """Whether a token of this kind can come next. A row alone lists too many, since LALR merges states."""
        rows = rows.copy()
        while (action := rows[-1].get(kind)) is not None and action < 0:
            production = self._productions[~action]
            del rows[len(rows) - production.size :]
            rows.append(self._tables.actions[rows[-1][production.symbol]])
        return action is not None or (kind == END and rows[-1] is self._tables.actions[self._tables.accept])


def parse_wgsl(text: str, problems: list[Problem]) -> ast.TranslationUnit | None:
    """See `parse_declarations`."""
    parser = _wgsl_parser()
    try:
        tokens = parser.lexer.tokens(text)
    except Problem as problem:
        problems.append(problem)
        return None
    unit: ast.TranslationUnit | None = parse_declarations(parser, tokens, problems)
    return unit


def parse_declarations(parser: Parser, tokens: list[Token], problems: list[Problem]) -> Any:
    """What `parser` makes of a module, or None. `problems` gains the first syntax error of each declaration.

    There is a tree even then, if wgpu accepts them all.
    """
    made = _parse_past_errors(parser, tokens, problems)
    if lifted := [problem for problem in problems if problem.is_accepted_by_wgpu]:
        problems.clear()
        made = _parse_past_errors(parser.for_wgpu, tokens, problems)
        problems += lifted
    return made


def _parse_past_errors(parser: Parser, tokens: list[Token], problems: list[Problem]) -> Any:
    try:
        while len(problems) < _MAX_SYNTAX_ERRORS:
            try:
                made = parser.parse_tokens(tokens)
            except UnexpectedToken as unexpected:
                problems.append(unexpected)
                later = range(unexpected.index + 1, len(tokens))
                resume = next((at for at in later if tokens[at][0] in _MODULE_SCOPE_KEYWORDS), None)
                if resume is None:
                    break
                tokens = tokens[resume:]
            else:
                return None if problems else made
    except Problem as problem:
        problems.append(problem)
    return None


@cache
def _wgsl_parser() -> Parser:
    return Parser(read_grammar("module.lark"))


def _maker(function: Callable[..., Any] | None, absent: tuple[bool, ...]) -> Any:
    """The function of a production, given None in place of each optional symbol that is absent."""
    if function is None:
        if absent != (False,):
            raise ValueError("an alternative needs a function unless it has exactly one symbol")
        return None
    gaps = [at for at, missing in enumerate(absent) if missing]
    if not gaps:
        return function

    def with_gaps(*present: Any) -> Any:
        arguments = list(present)
        for at in gaps:
            arguments.insert(at, None)
        return function(*arguments)

    return with_gaps
