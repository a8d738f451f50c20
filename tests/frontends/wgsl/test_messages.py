"""What errors say, where they point, and how many one run finds."""

import pytest

from retint.engine.diagnostics import CompileError
from retint.wgsl import parse_module


def diagnostics(source, **options):
    with pytest.raises(CompileError) as refusal:
        parse_module(source, **options)
    return refusal.value.diagnostics


def underlined(diagnostic):
    return diagnostic.source_line[diagnostic.column - 1 :][: diagnostic.width]


@pytest.mark.parametrize(
    ("statement", "marked", "words"),
    [
        ("let a = normalise(v);", "normalise", "did you mean 'normalize'?"),
        ("let a = lihgt;", "lihgt", "did you mean 'light'?"),
        ("let a = light.color;", "color", "did you mean 'colour'?"),
        ("var a: float3;", "float3", "WGSL has 'vec3f'"),
        ("let a: f32 = 1u;", "1u", "convert it with 'f32(...)'"),
        ("let a = vec2f(1, 2i);", "2i", "must have the type 'f32'"),
        ("let a = v[1 + 2];", "1 + 2", "the index 3 is out of bounds"),
        ("let a = i32(v.x) / (1 - 1);", "(1 - 1)", "division by zero"),
        ("retrun 1;", "1", "did you mean 'return'?"),
        ("f32 a = 1;", "a", "a declaration is written 'var a: T'"),
        ("let a = true ? 1 : 2;", "?", "select(b, a, c)"),
        ("let a: vec3<f32 = v;", "<", "no closing '>'"),
        ("let a = ;", ";", "expected an expression, found ';'"),
        ("let a: = 1;", "=", "expected a type, found '='"),
        ("let loop = 1;", "loop", "expected a name, found 'loop', which is a keyword"),
        ("if true return;", "return", "expected '{', found 'return'"),
        ("--v.x;", "-", "WGSL has no prefix '--'"),
        ("let a\u00a0= 1;", "a\u00a0", "invalid character (U+00A0)"),
    ],
)
def test_error_marks_the_cause_and_says_what_to_do(statement, marked, words):
    [error] = diagnostics(f"struct Light {{ colour: vec3f }}\nfn f(v: vec3f, light: Light) {{\n  {statement}\n}}")
    assert (error.line, underlined(error)) == (3, marked)
    assert words in error.message


def test_missing_semicolon_is_reported_where_it_belongs():
    [error] = diagnostics("fn f() {\n  let a = 1\n\n  let b = 2;\n}")
    assert (error.line, error.column, error.message) == (2, 12, "expected ';', found 'let'")


def test_unclosed_bracket_gets_a_note():
    [error] = diagnostics("fn f() {\n  if true {\n    return;\n")
    assert error.message == "expected a statement or '}', found the end of the text"
    assert [(note.line, note.message) for note in error.notes] == [(2, "this '{' is still open")]


def test_failed_call_lists_the_nearest_overload_first():
    [error] = diagnostics("fn f(t: texture_3d<f32>) { _ = textureLoad(t, vec3f(), 0); }")
    assert "textureLoad(texture_3d<f32>, vec3<f32>, abstract-int)" in error.message
    assert "texture_3d<T>, coords: vec3<int>" in error.notes[0].message


def test_aliasing_error_shows_both_accesses():
    source = """fn copy(to: ptr<function, i32>, source: ptr<function, i32>) {
        let value = *source;
        *to = value;
    }
    fn f() { var a = 1; copy(&a, &a); }"""
    [error] = diagnostics(source)
    assert (error.line, [note.line for note in error.notes]) == (5, [3, 2])


def test_independent_errors_come_in_one_run_and_consequences_do_not():
    source = """const size = missing;
    alias Row = array<f32, size>;
    fn f(row: Row) {}
    fn g() -> i32 {
        let a = 1 + true;
        let b = a * 2;
        if 1 {
            let c: u32 = -1;
        }
        return b;
    }
    struct S { a: i32, a: i32 }"""
    assert [error.line for error in diagnostics(source)] == [1, 5, 7, 8, 12]


def test_each_declaration_gets_its_first_syntax_error():
    assert [error.line for error in diagnostics("fn f() { let; let; }\nfn g() {}\nstruct S { a }")] == [1, 3]


def test_errors_stop_at_a_hundred():
    assert len(diagnostics("fn f() {" + "_ = 1 + true;" * 500 + "}")) == 100


@pytest.mark.parametrize(
    ("directive", "severities"),
    [
        ("", ["warning"]),
        ("diagnostic(info, chromium.unreachable_code);", ["info"]),
        ("diagnostic(off, chromium.unreachable_code);", []),
    ],
)
def test_unreachable_code_is_reported_once_as_filtered(directive, severities):
    module = parse_module(directive + "fn f() { return; let a = 1; let b = 2; }")
    assert [warning.severity for warning in module.warnings] == severities


def test_misspelled_diagnostic_rule_is_a_warning():
    [warning] = parse_module("diagnostic(off, derivative_uniformty); diagnostic(off, vendor.rule);").warnings
    assert "did you mean 'derivative_uniformity'?" in warning.message
