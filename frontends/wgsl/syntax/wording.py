"""Puts a syntax error into words."""

from collections.abc import Iterator, Sequence

from ..problems import Problem, Span, one_of, suggestion
from . import ast
from .lexer import END, INVALID, Token, why_invalid

_BINARY_OPERATORS = frozenset("+ - * / % << >> < > <= >= == != && || & | ^".split())  # noqa: SIM905
_ASSIGNMENTS = frozenset("+= -= *= /= %= &= |= ^= <<= >>= ++ --".split())  # noqa: SIM905
_CLOSERS = {"(": ")", "[": "]", "{": "}"}

# When the first kind may come next, the phrase stands for all the kinds that follow it.
_PHRASES = [
    ("return", "a statement", "@ ; { ( * & _ NAME var let const const_assert return break continue discard"),
    ("struct", "a declaration", f"@ ; fn var const const_assert override alias struct {END}"),
    ("NUMBER", "an expression", "NAME NUMBER true false ( - ! ~ * &"),
]
_STATEMENT_KEYWORDS = frozenset(["if", "switch", "loop", "for", "while"])
_STATEMENT_STARTS = sorted([*_STATEMENT_KEYWORDS, "var", "let", "const", "return", "break", "continue", "discard"])
_DIRECTIVES = frozenset(["enable", "requires", "diagnostic"])
_PIPE = "pipe the file through 'cpp' into 'retint compile -'"
_PREPROCESSOR = {
    **dict.fromkeys(["import", "include"], f"write 'import package::file::name;' in a .wesl file, or {_PIPE}"),
    **dict.fromkeys(
        ["if", "ifdef", "ifndef", "elif", "else", "endif"],
        f"write '@if(NAME)' and '@else' in a .wesl file and give '-D NAME', or {_PIPE}",
    ),
    "define": f"write a 'const', or 'constants::NAME' in a .wesl file with '-D NAME=VALUE', or {_PIPE}",
    "define_import_path": "a .wesl file has its path from where it is stored, so remove this line",
    "line": "line markers are read from standard input, and from files whose names do not end in .wgsl",
}
_WORDS = {"NAME": "a name", "TEMPLATE_START": "'<'", "TEMPLATE_END": "'>'", END: "the end of the text"}


def explain(tokens: Sequence[Token], index: int, expected: Sequence[str], stack: Sequence[object]) -> Problem:
    """The error for `tokens[index]`, where one of the kinds in `expected` had to come."""
    kind, text, start = tokens[index]
    _, previous, previous_start = tokens[index - 1] if index else ("", "", 0)
    here = Span(start, start + len(text))
    if (foreign := _foreign_syntax(tokens, index)) is not None:
        return Problem(foreign, here)
    if kind == INVALID:
        return Problem(why_invalid(text), here)
    if kind == "-" and tokens[index + 1] == ("-", "-", start + 1):
        kind = text = "--"
    if kind in _BINARY_OPERATORS and (other := _clashing_operator(kind, stack)) is not None:
        mistake = f"chaining '{kind}'" if other == kind else f"mixing '{other}' and '{kind}'"
        return Problem(f"{mistake} needs parentheses", here).that_wgpu_accepts()
    if (special := _common_mistake(kind, previous, expected)) is not None:
        return Problem(special, here)

    wanted = _describe(expected, previous)
    message = f"expected {one_of(wanted)}, found {_WORDS[END] if kind == END else repr(text[:40])}"
    if "+=" in expected and "(" in expected:
        # A statement has begun with a name that is followed by nothing that a name could be followed by.
        declaration = f"; a declaration is written 'var {text}: T'" if kind == "NAME" else ""
        message += suggestion(previous, _STATEMENT_STARTS) or declaration
    elif kind == "NAME":
        message += suggestion(text, [keyword for keyword in expected if keyword.islower()])
    elif text.isidentifier() and "a name" in wanted:
        message += ", which is a keyword"
    if kind == END or wanted == ["';'"]:
        # What is missing belongs after the previous token, which may be lines away.
        here = Span(previous_start + len(previous), previous_start + len(previous))
    opening = _innermost_opening(stack)
    if opening is not None and _CLOSERS[opening[0]] in expected:
        return Problem(message, here, (f"this '{opening[0]}' is still open", Span(opening[2], opening[2] + 1)))
    return Problem(message, here)


def _foreign_syntax(tokens: Sequence[Token], index: int) -> str | None:
    """What to do about a preprocessor's directive, or about WESL in a file that is read as WGSL."""
    kind, text, _ = tokens[index]
    following = tokens[index + 1][1] if kind != END else ""
    if text == "#":
        advice = _PREPROCESSOR.get("line" if following.isdecimal() else following)
        return f"WGSL has no preprocessor; {advice}" if advice else "invalid character '#': WGSL has no preprocessor"
    is_condition = index and tokens[index - 1][0] == "@" and kind in ("if", "else")
    if is_condition or (kind == INVALID and (text in ("::", "import") or following == "::")):
        what = f"'@{text}'" if is_condition else "'import'" if text == "import" else "a path with '::'"
        return f"{what} is WESL: end the file's name in .wesl, or give a package or a define"
    return None


def _common_mistake(kind: str, previous: str, expected: Sequence[str]) -> str | None:
    if kind in ("++", "--") and "NAME" in expected:
        return f"WGSL has no prefix '{kind}'"
    if kind == "<" and previous.isidentifier():
        return "this template list has no closing '>'"
    if "struct" in expected and kind in _DIRECTIVES:
        return "directives must come before all declarations"
    if "struct" in expected and kind == "let":
        return "'let' is only allowed in a function; use 'const' here"
    if (kind == "if" and previous == "break") or (previous == ";" and list(expected) == [";", "}"]):
        return "'break if' must be the last statement of a 'continuing' block"
    if previous == "}" and list(expected) == ["}"]:
        return "'continuing' must be the last statement of a loop"
    if kind == "}" and previous == "{" and "NAME" in expected and "{" not in expected:
        return "a structure needs at least one member"
    return None


def _clashing_operator(kind: str, stack: Sequence[object]) -> str | None:
    """The last binary operator, or the earlier one that is the trouble in `a && b < c || d`."""
    pending = list(_pending_operators(stack))
    other_logical = {"&&": "||", "||": "&&"}.get(kind)
    return other_logical if other_logical in pending else next(iter(pending), None)


def _pending_operators(stack: Sequence[object]) -> Iterator[str]:
    """Those of the expression with which the stack ends, the last first."""
    at = len(stack) - 1
    while at >= 0 and isinstance(operand := stack[at], ast.Expression):
        if isinstance(operand, ast.Binary):
            yield operand.operator
        before = stack[at - 1] if at > 1 and isinstance(stack[at - 2], ast.Expression) else None
        if not (isinstance(before, tuple) and before and before[0] in _BINARY_OPERATORS):
            return
        yield before[0]
        at -= 2


def _innermost_opening(stack: Sequence[object]) -> Token | None:
    tokens = (item for item in reversed(stack) if isinstance(item, tuple) and len(item) == 3)
    return next((token for token in tokens if token[0] in _CLOSERS), None)


def _describe(expected: Sequence[str], previous: str) -> list[str]:
    """What may come next, without the ways to merely go on with what is already complete."""
    if previous == "@":
        return ["the name of an attribute"]
    phrases = []
    left = dict.fromkeys(expected)
    for telltale, phrase, covered in _PHRASES:
        if telltale in left:
            phrases.append(phrase)
            hidden = {*covered.split(), *_STATEMENT_KEYWORDS, *_DIRECTIVES}
            left = dict.fromkeys(kind for kind in left if kind not in hidden)
    optional = {"@", "TEMPLATE_START", "[", "."} | _BINARY_OPERATORS | _ASSIGNMENTS
    if "." in left and "+=" not in left:
        optional |= {"("}
    needed = [kind for kind in left if kind not in optional] or ([] if phrases else list(left))
    words = {**_WORDS, "NAME": "a type"} if previous in (":", "->") else _WORDS
    return phrases + [words.get(kind) or (f"a {kind.lower()}" if kind.isupper() else f"'{kind}'") for kind in needed]
