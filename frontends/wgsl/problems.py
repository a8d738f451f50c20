"""What the front end finds wrong, placed by character offsets until it is reported."""

from collections.abc import Iterable
from typing import Final, NamedTuple, Self, TypeAlias

from .syntax.ast import Node

WGPU_ACCEPTS: Final = "wgpu accepts this, and so does retint with '--dialect wgpu' or 'dialect=\"wgpu\"'"


class Span(NamedTuple):
    start: int
    end: int


Spanned: TypeAlias = Node | Span
"""What covers the characters from `start` up to `end`."""


class Problem(Exception):
    """An error in the text. Each note is a remark and the place that it is about, if any."""

    def __init__(self, message: str, at: Spanned, *notes: tuple[str, Spanned | None]) -> None:
        super().__init__(message)
        self.message = message
        self.at = at
        self.notes = notes

    def that_wgpu_accepts(self) -> Self:
        self.notes = (*self.notes, (WGPU_ACCEPTS, None))
        return self

    @property
    def is_accepted_by_wgpu(self) -> bool:
        return (WGPU_ACCEPTS, None) in self.notes


class AlreadyReported(Exception):
    """Abandons a statement or declaration that mentions something whose own error has been recorded."""


class TooManyErrors(Exception):
    """Ends the check early."""


def place_of(span: tuple[int, int] | None) -> Span:
    """The position of a piece of IR."""
    return Span(*span or (0, 0))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A "did you mean" to end a message with, or nothing when no known name is close."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in known if candidate != name}
    close = get_close_matches(name[:100].lower(), by_lower_case, n=1, cutoff=0.7)
    return f"; did you mean '{by_lower_case[close[0]]}'?" if close else ""


def one_of(choices: Iterable[str]) -> str:
    """The choices as a phrase: "a, b or c"."""
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last
