"""Text to tokens: comments, words and numbers, then the discovery of template lists."""

import re
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import Any, Final

from retint.engine.ir.reserved import RESERVED_WORDS
from retint.engine.ir.types import FLOATS, INTEGERS

from ..problems import Problem, Span

Token = tuple[str, str, int]
"""Its kind, its text and its offset. The kind of a keyword or a symbol is its text."""

END: Final = "$END"
INVALID: Final = "INVALID"
QUALIFIERS: Final = ("coherent", "volatile")
"""wgpu's attributes that are reserved words."""

_LINE_BREAKS: Final = r"\n\v\f\r\x85\u2028\u2029"
_BLANKS: Final = rf" \t{_LINE_BREAKS}\u200e\u200f"
# Any character outside ASCII may join a word here; str.isidentifier then applies Unicode's XID classes.
_WORD: Final = rf"[^\x00-@\[-^`{{-\x7f{_BLANKS}][^\x00-/:-@\[-^`{{-\x7f{_BLANKS}]*"
_INTEGER_SUFFIX, _FLOAT_SUFFIX = ("|".join(each.suffix for each in kind if each.suffix) for kind in (INTEGERS, FLOATS))
_ANY_SUFFIX: Final = f"{_INTEGER_SUFFIX}|{_FLOAT_SUFFIX}"
_NUMBER: Final = (
    rf"0[xX](?:[0-9a-fA-F]*\.[0-9a-fA-F]+|[0-9a-fA-F]+\.)(?:[pP][+-]?[0-9]+(?:{_FLOAT_SUFFIX})?)?"
    rf"|0[xX][0-9a-fA-F]+(?:[pP][+-]?[0-9]+(?:{_FLOAT_SUFFIX})?|(?:{_INTEGER_SUFFIX})?)"
    rf"|(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?:{_FLOAT_SUFFIX})?"
    rf"|[0-9]+(?:[eE][+-]?[0-9]+(?:{_FLOAT_SUFFIX})?|(?:{_ANY_SUFFIX})?)"
)
_SYMBOL: Final = r"::|<<=?|>>=?|&&|\|\||\+\+|--|->|[-+*/%&|^<>=!]="
_LEADING_ZERO: Final = re.compile(rf"0[0-9]+(?:{_ANY_SUFFIX})?")
_FOREIGN_CHARACTERS: Final = {"?": "for 'c ? a : b', WGSL has 'select(b, a, c)'"}
_BLOCK_COMMENT_MARK: Final = re.compile(r"/\*|\*/")

_TAB: Final = 9
_RETURN: Final = 13
_SPACE: Final = 32
_ZERO: Final = 48
_NINE: Final = 57

_TEMPLATE_OWNERS: Final = frozenset(["NAME", "var"])
_STATEMENT_MARKS: Final = frozenset([";", "{", ":", "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<="])
_RULE_MARKS: Final = frozenset(["=>", "when", "or"])
"""Kinds of token that end an expression in the rule language, and that WGSL does not have."""
_TEMPLATE_MARKS: Final = _STATEMENT_MARKS | _RULE_MARKS | {">", ">>", ">=", ">>=", "(", "[", ")", "]", "&&", "||", END}


class Lexer:
    """Splits text into the tokens of one grammar.

    `literals` are the grammar's keywords and symbols. `patterns` maps further kinds of token to regular expressions
    without capturing groups; these win over WGSL's own tokens and over comments.
    """

    def __init__(self, literals: Iterable[str], patterns: Mapping[str, str] | None = None) -> None:
        self._literals = {literal: literal for literal in literals}
        self._patterns = [(kind, re.compile(pattern)) for kind, pattern in (patterns or {}).items()]
        self.scans_plain_tokens = not patterns and not isinstance(_end_of_plain_token, FunctionType)
        """A loop over characters beats the regular expression only where it is compiled."""
        extra = "".join(f"{pattern.pattern}|" for _, pattern in self._patterns)
        token = rf"{extra}{_WORD}|{_NUMBER}|{_SYMBOL}|."
        self._match: Callable[[str, int], Any] = re.compile(rf"[{_BLANKS}]+()|{token}").match
        self._find_comment = re.compile(rf"{extra}(//[^{_LINE_BREAKS}]*|/\*)").search

    def tokens(self, text: str, base: int = 0) -> list[Token]:
        """Every token, and then END, at offsets from `base`. What is no token is INVALID, which no grammar accepts."""
        if (null := text.find("\0")) >= 0:
            message = "the text holds a null character; if the file is UTF-16, save it as UTF-8"
            raise Problem(message, Span(base + null, base + null + 1))
        text = self._without_comments(text, base)
        known, at = dict(self._literals), 0
        kinds: list[str] = []
        tokens: list[Token] = []
        while at < len(text):
            start, code = at, ord(text[at])
            at += 1
            if code == _SPACE or _TAB <= code <= _RETURN:
                continue
            at = _end_of_plain_token(text, at, code) if self.scans_plain_tokens else 0
            if not at:
                found = self._match(text, start)
                at = found.end()
                if found.lastindex:
                    continue
            word = text[start:at]
            kind = known.get(word)
            if kind is None:
                kind = known[word] = self._kind(word)
            if kind == INVALID and word in QUALIFIERS and kinds[-1:] == ["@"]:
                kind = "NAME"
            kinds.append(kind)
            tokens.append((kind, word, base + start))
        kinds.append(END)
        tokens.append((END, "", base + len(text)))
        splits = _discover_templates(tokens, kinds)
        if "--" in text:
            splits |= _double_minuses(tokens, kinds)
        if not splits:
            return tokens
        pieces: list[Token] = []
        at = 0
        for split in sorted(splits):
            pieces += tokens[at:split] + splits[split]
            at = split + 1
        return pieces + tokens[at:]

    def _kind(self, text: str) -> str:
        for kind, pattern in self._patterns:
            if pattern.fullmatch(text):
                return kind
        if text.isidentifier():
            return INVALID if text in RESERVED_WORDS or text.startswith("__") or text == "_" else "NAME"
        return "NUMBER" if text[0] in ".0123456789" and not _LEADING_ZERO.fullmatch(text) else INVALID

    def _without_comments(self, text: str, base: int) -> str:
        """The text with spaces where its comments were, so that offsets stay as they are."""
        pieces = []
        copied = searched = 0
        while found := self._find_comment(text, searched):
            start, searched = found.span()
            if found[1]:
                if found[1] == "/*":
                    searched = _block_comment_end(text, start, base)
                pieces += [text[copied:start], " " * (searched - start)]
                copied = searched
        return "".join([*pieces, text[copied:]])


def _end_of_plain_token(text: str, at: int, first: int) -> int:
    """Of an ASCII word or a token of one character, or else 0."""
    if not _is_letter(first):
        following = ord(text[at]) if at < len(text) else _SPACE
        is_last = following <= _SPACE or _is_separator(following)
        is_alone = is_last or _is_separator(first) or (_is_letter(following) and not _ZERO <= first <= _NINE)
        return at if _SPACE < first < 128 and is_alone else 0
    while at < len(text):
        code = ord(text[at])
        if not (_is_letter(code) or _ZERO <= code <= _NINE):
            return at if code < 128 else 0
        at += 1
    return at


def _is_letter(code: int) -> bool:
    return ord("a") <= code <= ord("z") or ord("A") <= code <= ord("Z") or code == ord("_")


def _is_separator(code: int) -> bool:
    """Whether it is a token that is part of no other."""
    return code in (ord("("), ord(")"), ord(","), ord(";"), ord("["), ord("]"), ord("{"), ord("}"))


def why_invalid(text: str) -> str:
    """What is wrong with a token of the kind INVALID."""
    if text in RESERVED_WORDS:
        return f"'{text}' is a reserved word"
    if text.isidentifier():
        return "an identifier must not be '_' or start with two underscores"
    if _LEADING_ZERO.fullmatch(text):
        return "a number must not start with a zero"
    if text in _FOREIGN_CHARACTERS:
        return f"invalid character '{text}': {_FOREIGN_CHARACTERS[text]}"
    character = next(char for at, char in enumerate(text) if not (f"a{char}" if at else char).isidentifier())
    shown = f"'{character}' " if character.isprintable() else ""
    return f"invalid character {shown}(U+{ord(character):04X})"


def _block_comment_end(text: str, start: int, base: int) -> int:
    depth = 0
    for mark in _BLOCK_COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise Problem("this block comment is never closed", Span(base + start, base + start + 2))


def _discover_templates(tokens: list[Token], kinds: list[str]) -> dict[int, list[Token]]:
    """Marks each `<` and `>` that encloses a template list, by the algorithm of the specification.

    Returns the pieces of each token that has to be split, such as a `>>` that closes two lists.
    """
    splits: dict[int, list[Token]] = {}
    at = 0
    while at < len(kinds):
        if kinds[at] != "<":
            at += 1
            continue
        # Nothing is carried past the point where no list is pending, so each scan can start afresh at a `<`.
        pending: list[tuple[int, int]] = []
        depth = 0
        while True:
            kind = kinds[at]
            if kind == "<":
                if kinds[at - 1] in _TEMPLATE_OWNERS:
                    pending.append((at, depth))
            elif kind not in _TEMPLATE_MARKS:
                pass
            elif kind[0] == ">":
                pieces: list[Token] = []
                start = tokens[at][2]
                while kind[:1] == ">" and pending and pending[-1][1] == depth:
                    opening = pending.pop()[0]
                    tokens[opening] = ("TEMPLATE_START", "<", tokens[opening][2])
                    pieces.append(("TEMPLATE_END", ">", start))
                    kind, start = kind[1:], start + 1
                if kind in ("=", ">>="):
                    pending.clear()
                if pieces and kind:
                    pieces.append((kind, kind, start))
                if len(pieces) == 1:
                    tokens[at] = pieces[0]
                elif pieces:
                    splits[at] = pieces
            elif kind in ("(", "["):
                depth += 1
            elif kind in (")", "]", "&&", "||"):
                while pending and pending[-1][1] >= depth:
                    pending.pop()
                depth -= kind in (")", "]")
            else:
                pending.clear()
            at += 1
            if not pending:
                break
    return splits


def _double_minuses(tokens: list[Token], kinds: list[str]) -> dict[int, list[Token]]:
    """Finds each `--` that is no decrement, as in `a--b`."""
    return {
        at: [("-", "-", tokens[at][2]), ("-", "-", tokens[at][2] + 1)]
        for at, kind in enumerate(kinds)
        if kind == "--" and kinds[at + 1] not in (";", ")", "}", END)
    }
