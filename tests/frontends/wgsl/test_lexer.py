"""The loop over characters, which a compiled install uses, finds the tokens that the regular expression finds."""

from hypothesis import given, settings
from hypothesis import strategies as st

from retint.wgsl.syntax.lexer import Lexer

SYMBOLS = "( ) [ ] { } , ; . : :: @ _ = == < << <= > >> >>= - -- -> + ++ & && | ! != % * ^ ~"
PIECES = [*SYMBOLS.split(), "fn", "09", "0x", *"xefup01é猫?\x01\x7f \t\n\v\f\r\x85\u200e"]


def tokens(text, scans_plain_tokens):
    lexer = Lexer([*SYMBOLS.split(), "fn"])
    lexer.scans_plain_tokens = scans_plain_tokens
    return lexer.tokens(text)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_both_ways_find_the_same_tokens(text):
    assert tokens(text, True) == tokens(text, False)
