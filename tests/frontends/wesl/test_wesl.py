"""WESL through the library: what each form links to, by the value that it leaves in a buffer, and what is refused."""

import pytest

import retint
from tests.support import TARGETS, run, validate

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n"
LIBRARY = {
    "package.wesl": "const top = 1u;",
    "maths": "import super::deep::er::four; fn two() -> u32 { return 2; } fn six() -> u32 { return two() + four; }",
    "deep/er.wgsl": "const four = 4u; struct Pair { a: u32, b: u32 } alias Word = u32; var<private> count: u32;",
    "deep::est": "const eight = super::er::four * super::super::maths_base::two;",
    "maths_base": "const two = 2u; private const hidden = 9u; const shown = hidden;",
    "common": "fn min(a: u32, b: u32) -> u32 { return a + b; }",
    "prelude": "public import package::maths::{two as couple, six}; @!wildcardable;",
    "ping": "import super::pong::down; const one = 1u; fn up() -> u32 { return down(); }",
    "pong": "import super::ping::one; fn down() -> u32 { return one + 10; }",
    "halves": "enable f16; const seven = 7u; fn half(x: u32) -> u32 { return u32(f16(x) / 2); }",
    "broken": "const fine = 3u; fn unused() { missing::thing(); }",
    "asserting": "const_assert 1 > 2; const value = 1u;",
}


def shader(header, body):
    return f"{header}\n{OUT}@compute @workgroup_size(1) fn main() {{ {body} }}"


def left(header, body, modules=LIBRARY, **defines):
    module = retint.parse(shader(header, body), packages={"lib": modules}, defines=defines)
    return int.from_bytes(retint.run(module, {"out": bytes(4)}).buffers["out"], "little")


def refusal(text, modules=LIBRARY, **keywords):
    with pytest.raises(retint.CompileError) as caught:
        retint.check(text, packages={"lib": modules}, **keywords)
    return caught.value.diagnostics[0]


@pytest.mark.parametrize(
    ("header", "body", "expected"),
    [
        ("import lib::maths::six;", "out[0] = six();", 6),
        ("import lib::maths::six as other;", "out[0] = other();", 6),
        ("import lib::{maths::{two, six,}, deep::er};", "out[0] = two() * six() + er::four;", 16),
        ("import {lib::top, lib::deep};", "out[0] = top + deep::est::eight;", 9),
        ("import lib as l;", "out[0] = l :: /* between */ maths::two();", 2),
        ("import lib::maths::*; fn two() -> u32 { return 20; }", "out[0] = six() + two();", 26),
        ("import lib::prelude::*; import lib::maths::*;", "out[0] = couple() + six();", 8),
        ("@diagnostic(off, unsupported_wildcard) import lib::maths_base::*;", "out[0] = shown;", 9),
        ("import lib::common::min;", "out[0] = min(3u, 4u);", 7),
        ("import lib::{common};", "out[0] = common::min(3u, 4u) + min(30u, 40u);", 37),
        ("", "let p = array<lib::deep::er::Pair, lib::maths_base::two>(); out[0] = p[1].b + 5;", 5),
        ("", "lib::deep::er::count = 4; lib::deep::er::count++; out[0] = lib::deep::er::count;", 5),
        ("import lib::maths;", "let maths = 1u; let two = 5u; let four = 0u; out[0] = maths + maths::six();", 7),
        ("@if(true) diagnostic(off, wildcard_shadow,); import lib::top;", "out[0] = top;", 1),
        ("import lib::maths::two;", "@if(true) { let two = 1; let max = 1; } out[0] = max(two(), 1);", 2),
        ("import lib::ping::up;", "out[0] = up();", 11),
        ("import lib::halves::half;", "out[0] = half(8);", 4),
        ("import lib::broken::fine; import lib::asserting::value; import no::such::thing;", "out[0] = fine;", 3),
    ],
)
def test_a_name_leads_to_its_declaration(header, body, expected):
    assert left(header, body) == expected


CHAIN = "@if(A) {} @elif(B && !C) {} @else {}"


@pytest.mark.parametrize(("defines", "expected"), [({"A": 0}, 1), ({"B": True, "A": False}, 2), ({"B": 1, "C": 1}, 3)])
@pytest.mark.parametrize(
    ("header", "body", "part"),
    [
        ("$", "out[0] = x;", "const x = #u;"),
        ("$", "out[0] = x + y;", "{ const x = #u; @if(true) const y = 0u; }"),
        ("$", "out[0] = x;", "import lib::m#::x;"),
        ("$", "out[0] = f();", "@must_use fn f() -> u32 { return #; }"),
        ("", "$", "out[0] = #;"),
        ("", "$", "(out[0]) += #;"),
        ("", "$", "if true { out[0] = #; } else { return; }"),
        ("", "$ out[0] = x;", "let x = #u;"),
        ("", "$ out[0] = x;", "{ let x = #u; }"),
        ("", "switch 0 { $ }", "default { out[0] = #; }"),
        ("", "loop { out[0]++; continuing { $ } }", "break if out[0] == #;"),
        ("", "loop { if out[0] > 0 { break; } $ }", "continuing { out[0] = #; }"),
    ],
)
def test_a_condition_picks_one_of_a_chain(header, body, part, defines, expected):
    chain = CHAIN.format(*(part.replace("#", digit) for digit in "123"))
    modules = {f"m{number}": f"const x = {number}u;" for number in (1, 2, 3)}
    assert left(header.replace("$", chain), body.replace("$", chain), modules, **defines) == expected


@pytest.mark.parametrize("is_set", [False, True])
def test_members_parameters_directives_and_parts_of_a_for_may_go(is_set):
    header = """@if(A) enable f16;
        struct S { a: u32, @size(16) @if(A) b: f16, }
        fn f(@if(A) a: u32, @else b: u32, @if(A) c: u32) -> u32 { @if(A) return a + c; @else return b; }
        @if(A) const_assert S(1, 2).b == 2; @else const_assert S(1).a == 1;"""
    body = """var i = 3u; var n = 0u;
        for (@if(A) var i = 0u; i + n < 5; @if(A) i++) { n++; }
        @if(A) out[0] = f(n, 10); @else out[0] = f(n);"""
    assert left(header, body, A=is_set) == (13 if is_set else 2)


def test_a_number_is_an_abstract_constant():
    body = "var a: array<f32, constants::N>; a[0] = constants::N; out[0] = N + u32(a[0] * constants::HALF);"
    assert left("import constants::N;", body, N=4, HALF=0.5) == 6


def test_a_conditional_block_keeps_its_scope_where_only_that_is_valid():
    assert left("", "let x = 1u; @if(A) { let x = 2u; } @if(A) { let y = 3; } let y = 4u; out[0] = x + y;", A=True) == 5


@pytest.mark.parametrize(
    ("header", "body", "message"),
    [
        ("import lib::maths::sixx;", "_ = sixx();", "'lib::maths' declares no 'sixx'; did you mean 'six'?"),
        ("", "_ = lib::maths::four;", "it only imports that"),
        ("", "_ = lib::nowhere::x;", "the package 'lib' has no nowhere.wesl"),
        ("", "_ = other::x;", "there is no package 'other'; give its folder"),
        ("", "_ = super::super::x;", "'super' leads out of the package"),
        ("import lib;", "_ = lib;", "'lib' is a package"),
        ("", "_ = lib::maths_base::hidden;", "'hidden' is private"),
        ("import lib::maths::*; import lib::maths_base::*;", "_ = two;", "two wildcard imports give 'two'"),
        ("import lib::maths::two; const two = 1;", "", "'two' is already declared"),
        ("import lib::maths::two; import lib::maths_base::two;", "", "'two' is already declared"),
        ("const a = 1; import lib::top;", "", "imports must come before"),
        ("import *;", "", "a wildcard needs a module"),
        ("import lib::{};", "", "expected"),
        ("", "_ = lib::asserting::value;", "this 'const_assert' fails"),
        ("", "_ = constants::N;", "'N' is not among the defines"),
        ("@else const a = 1;", "", "'@else' must come straight after"),
        ("@if(A) const a = 1; @else const a = 2; @else const a = 3;", "", "'@else' must come straight after"),
        ("@if(A) @if(B) const a = 1;", "", "only one '@if'"),
        ("@if(A == 1) const a = 1;", "", "a condition is made of flags"),
        ("struct S { @if(A) a: u32 }", "", "has no member with these defines"),
        ("fn f() -> @if(A) u32 { return 1; }", "", "expected"),
        ("const x = 1u;", "@if(true) { let x = 2u; } out[0] = x;", "linkers disagree on which 'x'"),
        ("", "let lib::top = 2u;", "a name without '::'"),
        ("@fragment private fn f() {}", "", "cannot be 'private'"),
        ("@group(0) @binding(1) private var s: sampler;", "", "cannot be 'private'"),
        ("private override n: u32;", "", "needs a default"),
        ("/* open", "", "never closed"),
    ],
)
def test_a_mistake_is_named_at_its_place(header, body, message):
    found = refusal(shader(header, body))
    assert message in found.message
    assert found.line


@pytest.mark.parametrize(
    "modules",
    [{"a": "const x = super::b::y;", "b": "const y = super::a::x;"}, {"a": "public import super::a::x;"}],
)
def test_a_circle_of_declarations_is_refused(modules):
    assert refusal("const c = lib::a::x;", modules).file.startswith("lib/")


def test_an_error_is_in_its_own_file_with_the_chain_of_imports():
    modules = {"a.wesl": "\nimport super::b::g;\nfn f() { g(); }", "b.wesl": "\r\n\r\nfn g() { let é: u32 = 1.5; }"}
    found = refusal("import lib::a::f;\nfn main() { f(); }", modules, filename="main.wesl")
    assert (found.file, found.line, found.column) == ("lib/b.wesl", 3, 23)
    assert [(note.file, note.line) for note in found.notes] == [("lib/a.wesl", 2), ("main.wesl", 1)]


TWINS = {
    name: f"""struct Data {{ v: array<{type}, 2> }}
        @group(0) @binding({binding}) var<storage> data: Data;
        override scale = {binding}u;
        fn get_{name}() -> u32 {{ return helper(data) * scale; }}
        fn helper(given: Data) -> u32 {{ return u32(given.v[1]); }}"""
    for name, type, binding in (("a", "u32", 1), ("b", "f32", 2))
}


@pytest.mark.parametrize("sum", ["first() + lib::b::get_b()", "lib::b::get_b() + first()"])
def test_names_stay_short_and_do_not_depend_on_the_order_of_uses(sum):
    module = retint.parse(shader("import lib::a::get_a as first;", f"out[0] = {sum};"), packages={"lib": TWINS})
    reflection = retint.reflect(module)
    assert {name: found.binding for name, found in reflection.resources.items()} == {"out": 0, "a_data": 1, "b_data": 2}
    assert set(reflection.overrides) == {"a_scale", "b_scale"}
    assert {"first", "get_b"} <= {function.name for function in module.functions}


@pytest.mark.parametrize("step", [1, -1])
def test_names_through_re_exports_and_like_modules_do_not_depend_on_the_order_either(step):
    modules = {f"{name}/x": "override n = 1u;" for name in "abc"} | {"all": "public import super::c::x::n;"}
    header = "import lib::all::n as hidden; public import lib::all::n as shown; override first = lib::c::x::n;"
    sum = " + ".join(["lib::a::x::n", "lib::b::x::n", "hidden"][::step])
    module = retint.parse(shader(header, f"out[0] = {sum};"), packages={"lib": modules})
    done = retint.run(module, {"out": bytes(4)}, overrides={"x_n": 10, "b_x_n": 20, "shown": 40})
    assert done.buffers["out"][0] == 70
    assert [each.name for each in module.overrides if "x_n" in each.name] == ["x_n", "b_x_n"][::step]


def test_the_host_cannot_set_a_private_override():
    modules = {"a": "override n = 1u; private override m = n; @id(0) private override k = m * 2; override sum = k + n;"}
    module = retint.parse(shader("", "out[0] = lib::a::sum;"), packages={"lib": modules})
    assert set(retint.reflect(module).overrides) == {"n", "sum"}
    assert retint.run(module, {"out": bytes(4)}, overrides={"n": 5}).buffers["out"][0] == 15


def test_lib_is_one_ordinary_module_that_stands_in_for_the_package():
    modules = {"lib": "var<private> n = super::a::x;", "a": "const x = 4u;"}
    assert left("", "lib::lib::n++; out[0] = lib::n;", modules) == 5


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_runs_a_linked_shader(target):
    header = "import lib::{a::get_a, b::get_b, common};"
    text = shader(header, "out[0] = common::min(get_a(), get_b()) + min(out[0], 100u);")
    module = retint.parse(text, packages={"lib": TWINS | LIBRARY})
    assert run(module, target, {"out": [500], "a_data": [0, 3], "b_data": [0, 0x40A00000]})["out"].tolist() == [113]


def test_an_entry_point_of_another_module_needs_a_public_import():
    packages = {"lib": {"passes": "@fragment public fn shade() -> @location(0) vec4f { return vec4f(); }"}}
    assert not retint.parse("import lib::passes::shade;", packages=packages).entry_points
    module = retint.parse("public import lib::passes::shade as main;", packages=packages)
    assert list(validate(module, "spirv").entry_points) == ["main"]


def test_directives_of_an_imported_module_reach_only_as_far_as_needed():
    assert not retint.parse(shader("", "out[0] = lib::halves::seven;"), packages={"lib": LIBRARY}).enables
    slope = "fn slope(x: f32) -> f32 { if x > 0 { return dpdx(x); } return 0; }"
    main = "@fragment fn main(@location(0) x: f32) { _ = lib::a::slope(x); }"
    validate(retint.parse(main, packages={"lib": {"a": f"diagnostic(off, derivative_uniformity); {slope}"}}), "wgsl")
    quiet = {"a": "diagnostic(off, derivative_uniformity); fn slope(x: f32) -> f32 { return x; }"}
    assert "uniform" in refusal(main + slope + "@fragment fn f(@location(0) x: f32) { _ = slope(x); }", quiet).message


def test_explain_points_into_the_imported_file():
    module = retint.parse(
        shader("", "out[0] = lib::a::at(out[1]);"),
        packages={"lib": {"a": "var<private> t: array<u32, 4>;\nfn at(i: u32) -> u32 { return t[i]; }"}},
    )
    explanation = retint.explain(module, target="spirv")
    assert "lib/a:2:" in str(explanation)
    assert explanation.svg()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def check_file(path, **keywords):
    return retint.check(path.read_text(encoding="utf-8"), filename=str(path), **keywords)


def test_a_manifest_gives_the_root_and_the_dependencies(tmp_path):
    write(
        tmp_path,
        {
            "app/wesl.toml": '[package]\nroot = "./src"\n[dependencies]\nmine = { path = "../lib" }\nnpm = {}',
            "app/src/post/main.wesl": "const_assert package::a::x + super::b::x + mine::c::x == 7;",
            "app/src/a.wesl": "\ufeffconst x = 1;",
            "app/src/a.wgsl": "const x = 100;",
            "app/src/post/b.wgsl": "const x = 2;",
            "lib/wesl.toml": '[package]\nedition = "2026_pre"',
            "lib/shaders/c.wesl": "const x = package::a::x;",
            "lib/shaders/a.wesl": "const x = 4;",
        },
    )
    assert check_file(tmp_path / "app/src/post/main.wesl") == []


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("[package\n", "this is not TOML"),
        ('[package]\nroot = "/etc"', "must be a relative path"),
        ('[package]\nroot = "../other"', "within this folder"),
        ('root = "missing"', "must be a folder"),
        ("[package]\ninclude = 1", "must be a list"),
        ('[dependencies]\nx = { path = ".." }', "has no wesl.toml"),
    ],
)
def test_a_bad_manifest_is_an_error(tmp_path, manifest, message):
    write(tmp_path, {"app/wesl.toml": manifest, "app/main.wesl": ""})
    with pytest.raises(retint.CompileError, match=message):
        check_file(tmp_path / "app/main.wesl")


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        ('[package]\nexlude = ["test"]', [(2, "'exlude' is ignored; did you mean 'exclude'?")]),
        ("\nRoot = '.'", [(2, "'Root' is ignored; did you mean 'root'?")]),
        ("\n[dependancies]", [(2, "'dependancies' is ignored; did you mean 'dependencies'?")]),
        ("[dependencies]\na = {}\nb = { paht = '..' }", [(3, "'paht' is ignored; did you mean 'path'?")]),
        ("root = '.'\n[package]", [(1, "'root' is ignored; it belongs in [package]")]),
        ("[package]\n[package.dependencies]", [(2, "'dependencies' is ignored; write a table [dependencies]")]),
        ("edition = '2026_pre'\nroot = '.'\ndependencies = 'auto'", []),
        ("[package]\npackage-manager = 'npm'\ninclude-dirs = []\n[dev-dependencies]\n[tool.mine]\nrot = 1", []),
        ("[dependencies]\nrot = { version = '1' }", []),
    ],
)
def test_only_a_likely_slip_in_a_manifest_gets_a_warning(tmp_path, manifest, expected):
    write(tmp_path, {"wesl.toml": manifest, "main.wesl": ""})
    assert [(one.line, one.message) for one in check_file(tmp_path / "main.wesl")] == expected


def test_a_slip_in_a_manifest_comes_with_the_error_that_it_causes(tmp_path):
    write(tmp_path, {"wesl.toml": "rot = 'src'", "src/a.wesl": "const x = 1;", "b.wesl": "const y = package::a::x;"})
    with pytest.raises(retint.CompileError, match=r"(?s)there is no module.*did you mean 'root'"):
        check_file(tmp_path / "b.wesl")


def test_the_shader_is_one_module_with_its_own_import(tmp_path):
    main = shader("var<private> n = 5u;", "package::sub::util::bump(); out[0] = n;")
    write(tmp_path, {"sub/main.wesl": "stale text on disk", "sub/util.wesl": "fn bump() { super::main::n++; }"})
    module = retint.parse(main, filename=str(tmp_path / "sub/main.wesl"), packages={"game": tmp_path})
    assert retint.run(module, {"out": bytes(4)}).buffers["out"][0] == 6


def test_a_shader_is_not_taken_for_another_file_of_its_name(tmp_path):
    text = "const x = 2; const_assert package::%sx == 1;"
    files = {"wesl.toml": "", "shaders/package.wesl": "const x = 1;", "shaders/a.wesl": "const x = 1;"}
    write(tmp_path, files | {"shaders/lib.wesl": text % "", "tests/a.wesl": text % "a::"})
    assert check_file(tmp_path / "shaders/lib.wesl") == check_file(tmp_path / "tests/a.wesl") == []


def test_a_package_is_one_under_a_symbolic_link_or_another_name(tmp_path):
    files = {
        "store/app/wesl.toml": '[dependencies]\na = { path = "../lib" }\nb = { package = "linked" }',
        "store/app/shaders/main.wesl": "const s: a::m::S = b::m::S();",
        "store/lib/wesl.toml": "",
        "store/lib/shaders/m.wesl": "struct S { x: u32 }",
    }
    write(tmp_path, files)
    (tmp_path / "app").symlink_to("store/app")
    (tmp_path / "other").symlink_to("store/lib")
    assert check_file(tmp_path / "app/shaders/main.wesl", packages={"linked": tmp_path / "other"}) == []


def test_nothing_is_read_outside_the_folders(tmp_path, monkeypatch):
    write(tmp_path, {"secret.wesl": "const x = 1;", "in/main.wesl": "const y = super::super::secret::x;"})
    monkeypatch.chdir(tmp_path)
    assert "there is no module" in refusal("const y = package::secret::x;").message
    assert retint.check("const y = package::secret::x;", filename="main.wesl") == []
    with pytest.raises(retint.CompileError, match="leads out of the package"):
        check_file(tmp_path / "in/main.wesl")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("import a::b;", "is WESL"),
        ("const a = b::c;", "is WESL"),
        ("const a = package::c;", "is WESL"),
        ("@if(A) const a = 1;", "is WESL"),
        ("#import bevy_pbr::mesh", "write 'import package::file::name;'"),
        ("fn f() {\n#ifdef A\n#endif\n}", "write '@if"),
        ('#line 3 "a"\n', "line markers are read from standard input"),
    ],
)
def test_a_wgsl_file_is_told_what_to_do(text, advice):
    with pytest.raises(retint.CompileError, match=advice):
        retint.check(text, filename="a.wgsl")


def test_long_chains_of_modules_and_conditions_need_no_deep_stack():
    modules = {f"m{n}": f"fn f() -> u32 {{ return super::m{n + 1}::f() + 1; }}" for n in range(1200)}
    modules["m1200"] = f"@if({' && '.join(['A'] * 3000)}) fn f() -> u32 {{ return 0; }}"
    assert (
        len(retint.parse("fn g() { _ = lib::m0::f(); }", packages={"lib": modules}, defines={"A": 1}).functions) == 1202
    )
