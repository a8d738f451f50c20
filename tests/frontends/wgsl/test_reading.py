"""Files as people save them, and positions in text that a preprocessor made."""

import pytest

from retint.engine.diagnostics import CompileError
from retint.wgsl import parse_module

LINES = ["// größe", "const größe = 1;", "\tconst b = c;"]


def first_error(source, **options):
    with pytest.raises(CompileError) as refusal:
        parse_module(source, **options)
    return refusal.value.diagnostics[0]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r", "\v", "\f", "\x85", "\u2028", "\u2029"])
@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig"])
def test_every_line_break_ends_a_comment_and_counts_as_one_line(line_break, encoding):
    text = line_break.join(LINES)
    error = first_error(text.encode(encoding) if encoding else text)
    assert (error.line, error.column, error.source_line) == (3, 12, LINES[2])


def test_byte_order_mark_in_a_string_takes_no_column():
    assert first_error("\ufeffconst a = b;").column == 11


@pytest.mark.parametrize("source", ["", b"", b"\xef\xbb\xbf", " \u200e\n", "// only a comment", "/* /* */ */", ";"])
def test_file_without_declarations_is_an_empty_module(source):
    module = parse_module(source)
    assert (module.functions, module.globals, module.warnings) == ([], [], [])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["// größe\n", "fn f() {} // é"])
def test_other_encodings_are_refused_by_name(encoding, text):
    assert "as UTF-8" in first_error(text.encode(encoding)).message


def test_utf16_without_a_mark_is_named_as_the_cause():
    assert "UTF-16" in first_error("fn f() {}".encode("utf-16-le")).message


def test_wrong_byte_is_located():
    error = first_error(b"\xef\xbb\xbf" + "// ü\n// ü".encode() + b"\xe9\n")
    assert (error.line, error.column) == (2, 5)


@pytest.mark.parametrize(
    "line_map",
    [
        [("common.wgsl", 7), ("main.wgsl", 40)],
        {1: ("common.wgsl", 7), 2: ("main.wgsl", 40)},
        lambda line: ("common.wgsl", 7) if line == 1 else ("main.wgsl", 40),
    ],
)
def test_line_map_moves_errors_and_notes_into_the_users_files(line_map):
    error = first_error("const a = 1;\nconst a = 2;", line_map=line_map)
    assert [(found.file, found.line) for found in (error, *error.notes)] == [("main.wgsl", 40), ("common.wgsl", 7)]


def test_line_without_an_origin_keeps_the_filename():
    error = first_error("\nconst a = b;", filename="out.wgsl", line_map=[("a.wgsl", 5)])
    assert (error.file, error.line) == ("out.wgsl", 2)
