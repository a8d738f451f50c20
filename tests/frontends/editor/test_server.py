"""`retint lsp`, through the protocol. Most tests share one server, each in a folder of its own."""

import asyncio
import sys
from unittest.mock import patch

import pytest
import pytest_asyncio
from lsprotocol import types

from retint.cli import main
from retint.editor.workspace import Workspace
from retint.wesl import syntax
from tests.support.editor import PATIENCE, editing, place
from tests.support.manual import code_blocks

pytestmark = pytest.mark.asyncio(loop_scope="module")

LIGHTS = """// A lamp. ``` <b>[x](y)
struct Light {
    colour: vec3f,
    reach: vec2f,
}
const COUNT = 4u * 2;
@group(0) @binding(1) var<uniform> light: Light;
fn dim(by: f32) -> vec3f { return light.colour * by; }
"""
MAIN = """import package::lights::{dim as fade, light, COUNT};
import package::lights;
@fragment fn main() -> @location(0) vec4f {
    let shade = fade(light.reach.x);
    @if(NEVER) { let light = 1.0; return vec4f(shade * light); }
    return vec4f(shade * lights::dim(max(2.0, 0.5)), f32(COUNT));
}
fn unused() { @if(NEVER) _ = light.reach * HALF; }
@if(NEVER) const HALF = 0.5;
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def editor():
    async with editing() as editor:
        yield editor
        assert editor.client.messages == []  # pygls would show an exception there.


@pytest.fixture
def lights(tmp_path):
    (tmp_path / "lights.wesl").write_text(LIGHTS)
    return tmp_path / "lights.wesl"


def code(text):
    return f"```wgsl\n{text}\n```"


async def test_diagnostics_follow_imports_and_unsaved_files(editor, lights):
    shader, new = lights.with_name("main.wesl"), lights.with_name("new.wesl")
    editor.type(shader, MAIN)
    assert await editor.diagnostics(shader) == []

    editor.type(lights, LIGHTS.replace("* by", "* bye") + "fn spare() { let a: u32 = 1.5; }")
    assert [one.range.start.line for one in await editor.diagnostics(lights)] == [7, 8]
    [error] = await editor.diagnostics(shader)
    assert error.message == "lights.wesl:8:50: 'bye' is not declared; did you mean 'by'?"
    assert (error.range.start.line, place(error.related_information[0].location)) == (0, ("lights.wesl", 7, 49))
    editor.close(lights)
    assert await editor.diagnostics(shader) == await editor.diagnostics(lights) == []

    editor.type(shader, "const a = package::new::b;")
    assert "there is no module" in (await editor.diagnostics(shader))[0].message
    editor.type(new, "const b = 1;")
    assert await editor.diagnostics(shader) == []
    assert [path.name for path in lights.parent.iterdir()] == ["lights.wesl"]


async def test_wgsl_gets_a_browsers_verdict(editor, tmp_path):
    shader = tmp_path / "a.wgsl"
    editor.type(
        shader,
        "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {\n"
        "    if i > 0 {\n workgroupBarrier(); } }",
    )
    [error] = await editor.diagnostics(shader)
    assert (error.range.start.line, error.severity) == (2, types.DiagnosticSeverity.Error)
    assert "uniform" in error.message and error.related_information
    for length in range(30):
        editor.type(shader, "import a::b;" + " " * length)
    editor.type(shader, "fn f() { return; return; }")
    [warning] = await editor.diagnostics(shader, lambda found: "WESL" not in found[0].message)
    assert warning.severity == types.DiagnosticSeverity.Warning


async def test_the_projects_file_is_followed_and_runs_nothing(editor, lights):
    folder, program = lights.parent / "game", lights.with_name("program")
    program.write_text(f"#!/bin/sh\ntouch {program}.ran")
    program.chmod(0o755)
    folder.mkdir()
    editor.type(shader := folder / "a.wgsl", "const_assert lib::lights::COUNT == constants::N;")
    assert "is WESL" in (await editor.diagnostics(shader))[0].message
    settings = "verify = true\npackages.lib = '..'\ndefines.N = 8\n"
    (folder / "retint.toml").write_text(f"{settings}dxc = '{program}'")
    [error] = await editor.diagnostics(shader)
    assert place(error.related_information[0].location) == ("retint.toml", 3, 0)
    assert not await editor.hints(shader)
    (folder / "retint.toml").write_text(settings)
    await editor.diagnostics(shader, lambda found: not found)
    lights.write_text("const COUNT = 9;")
    assert "fails" in (await editor.diagnostics(shader))[0].message
    assert sorted(path.name for path in lights.parent.rglob("*")) == ["game", "lights.wesl", "program", "retint.toml"]


async def test_hovers(editor, lights):
    editor.type(shader := lights.with_name("main.wesl"), MAIN)
    for marker, said in {
        "COUNT));": "const COUNT: u32 = 8",
        "shade =": "let shade: vec3<f32>",
        "fade(": "fn fade(by: f32) -> vec3<f32>",
        "reach.x": "Light.reach: vec2<f32>  // offset 16, size 8, padding 8",
        "HALF;": "@if(NEVER) const HALF = 0.5;",
        "x);": "x: f32",
        "light.reach.x": "@group(0) @binding(1) var<uniform> light: Light  // size 32, align 16",
        "max(": "max(...) -> abstract-float = 2.0",
    }.items():
        assert await editor.hover(shader, marker) == code(said)
    assert await editor.hover(shader, "fn main") is None
    editor.type(lights, LIGHTS)
    assert await editor.hover(lights, "Light;") == (
        "````wgsl\n// A lamp. ``` <b>[x](y)\nstruct Light {  // size 32, align 16\n"
        "    colour: vec3<f32>,  // offset 0, size 12, padding 4\n"
        "    reach: vec2<f32>,  // offset 16, size 8, padding 8\n}\n````"
    )
    assert await editor.hover(lights, "colour:") == code("Light.colour: vec3<f32>  // offset 0, size 12, padding 4")


async def test_definitions_and_references_cross_modules(editor, lights):
    lights.with_name("relay.wesl").write_text("public import package::lights::dim as darken;")
    lights.with_name("far.wesl").write_text("import package::relay::*;\nfn f() { darken(1); let dim = 1; }")
    editor.type(shader := lights.with_name("main.wesl"), MAIN)
    assert (
        await editor.definition(shader, "fade(") == await editor.definition(shader, "dim as") == ("lights.wesl", 7, 3)
    )
    assert await editor.definition(shader, "reach.x") == ("lights.wesl", 3, 4)
    assert await editor.definition(shader, "lights;") == ("lights.wesl", 0, 0)
    assert await editor.definition(shader, "light); }") == ("main.wesl", 4, 21)
    assert await editor.definition(shader, "vec4f") is None
    assert await editor.references(shader, "fade(") == [
        ("far.wesl", 1, 9),
        ("lights.wesl", 7, 3),
        *[("main.wesl", *at) for at in [(0, 25), (0, 32), (3, 16), (5, 33)]],
        *[("relay.wesl", 0, at) for at in (31, 38)],
    ]
    assert await editor.references(shader, "reach.x", False) == [("main.wesl", 3, 27), ("main.wesl", 7, 35)]
    assert [line for _, line, _ in await editor.references(shader, "shade =")] == [3, 4, 5]


@pytest.mark.parametrize(
    "typed",
    ["let more = light.", "let more = fade(light", "if light {", "let more = missing + light;", "light }}", "light /*"],
)
async def test_names_are_found_while_the_text_has_an_error(editor, lights, typed):
    editor.type(shader := lights.with_name("main.wesl"), MAIN.replace("    @if(NEVER) {", f"{typed}\n@if(NEVER) {{"))
    assert await editor.diagnostics(shader)
    if "/*" not in typed:
        assert await editor.definition(shader, types.Position(4, typed.index("light"))) == ("lights.wesl", 6, 35)
    assert await editor.hover(shader, "shade =") == code("let shade: vec3<f32>")
    assert await editor.hover(shader, "COUNT));") == code("const COUNT: u32 = 8")
    assert [one.name for one in await editor.outline(shader)] == ["main", "unused", "HALF"]


async def test_the_outline_has_members(editor, lights):
    editor.type(lights, LIGHTS)
    struct, *others = await editor.outline(lights)
    assert [one.name for one in (struct, *struct.children, *others)] == [
        "Light",
        "colour",
        "reach",
        "COUNT",
        "light",
        "dim",
    ]
    assert (struct.range.end.line, struct.selection_range.start.character) == (4, 7)


async def test_guards_are_hints_with_the_missing_fact(editor, tmp_path):
    [text] = code_blocks("guards.md", "wgsl lookup.wgsl")
    editor.type(shader := tmp_path / "lookup.wgsl", text)
    (tmp_path / "retint.toml").write_text("target = 'spirv'")
    [hint] = await editor.hints(shader)
    assert [hint.label] == code_blocks("editor.md", "text")[0].splitlines()
    assert hint.position == types.Position(7, len(text.split("\n")[7]))
    assert "from 0 to 63" in hint.tooltip

    editor.type(shader, text.replace("/ width", ""))
    stale = asyncio.ensure_future(editor.hints(shader))
    await asyncio.sleep(0.05)
    editor.type(shader, text.replace("[lane] /", "[lane % 32] /"))
    assert [one.label for one in await stale] == ["division guard unless `width != 0`"]
    editor.type(shader, text.replace("@group(0) @binding(1) var<uniform>", "override"))
    assert "guards unknown for spirv" in (await editor.hints(shader))[0].label
    (tmp_path / "retint.toml").write_text("target = 'spirv'\n[spirv]\noverrides = { width = 2 }")
    editor.type(shader, text.replace("@group(0) @binding(1) var<uniform>", " override"))
    assert [one.label for one in await editor.hints(shader)] == ["bounds guard unless `lane` is at most 31"]


async def test_rules_get_verdicts_while_shaders_are_still_checked(editor, tmp_path):
    hard = "rule hard(a: u32, b: u32) { (a & b) * (a | b) + (a & ~b) * (~a & b) => a * b }\n"
    quick = "polyfill wrong(x: i32) { abs(x) => min(x, -x) }\npolyfill right(x: i32) { abs(x) => max(x, -x) }\n"
    editor.type(rules := tmp_path / "a.rules", quick + hard)
    [error] = await editor.diagnostics(rules, bool)
    assert error.message.startswith("refuted: the sides differ\n  for   x = 1")
    assert (error.range.start.character, error.range.end.character) == (9, 14)
    editor.type(shader := tmp_path / "a.wgsl", "fn f() {}")
    assert await editor.diagnostics(shader) == []
    assert await editor.hover(rules, "hard") == "```text\nproving...\n```"

    editor.type(rules, f"\n{quick}")
    assert [(hint.position.line, hint.label) for hint in await editor.hints(rules)] == [(1, "refuted"), (2, "proved")]
    assert "for   x = 1" in await editor.hover(rules, "wrong")
    editor.type(rules, "rule near(x: u32) { x / 4u => x >> 3u }\n@fast_math rule real(x: f32) { x + x - x => x }")
    assert "real" in (await editor.hints(rules))[1].label
    [error] = await editor.diagnostics(rules)
    assert "try   rule near(x: u32) { x / 4u => x >> 2u }" in error.message
    editor.type(rules, f"{quick}rule half(")
    await editor.diagnostics(rules, lambda found: found and "expected" in found[0].message)
    assert [one.name for one in await editor.outline(rules)] == ["wrong", "right"]


async def test_odd_requests_get_answers(editor, tmp_path):
    shader = tmp_path / "a b%é.wesl"
    for text in ["", "\0", "\ud800", "(" * 3000, '#line 9 "other"\nconst a = b;', "struct S { a: S } alias T = T;"]:
        editor.type(shader, text)
        assert bool(await editor.diagnostics(shader)) == bool(text)
        assert await editor.hover(shader, types.Position(99, 99)) is None
        assert await editor.outline(shader) is not None
    editor.close(shader)
    assert await editor.hover(shader, types.Position(0, 0)) is await editor.hints(shader) is None


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 38), ("utf-16", 27), ("utf-32", 24)])
async def test_positions_are_in_the_editors_encoding(encoding, column, editor, tmp_path):
    async def check(editor):
        (tmp_path / "other.wesl").write_text("\ufeffconst नमस्ते = 1;")
        editor.type(
            shader := tmp_path / "a.wesl",
            "\ufeffconst 𐐀 = 1;\r\n/*😀é*/\u2028\f\x85const é𐐀 = 𐐀 + oops;\rconst c = package::other::नमस्ते;",
        )
        [error] = await editor.diagnostics(shader)
        assert error.range == types.Range(types.Position(1, column), types.Position(1, column + 4))
        assert await editor.definition(shader, types.Position(1, column - 3)) == (
            "a.wesl",
            0,
            9 if "8" in encoding else 7,
        )
        assert await editor.definition(shader, types.Position(2, 27)) == ("other.wesl", 0, 6)
        return await editor.hover(shader, types.Position(2, 27))

    if encoding == "utf-16":
        await check(editor)
        return
    general = types.GeneralClientCapabilities(position_encodings=[encoding])
    async with editing(capabilities=types.ClientCapabilities(general=general)) as other:
        assert await check(other) == "const नमस्ते: abstract-int = 1"


async def test_an_editor_is_told_to_ask_for_hints_again_when_an_import_changes(tmp_path):
    hints = types.WorkspaceClientCapabilities(inlay_hint=types.InlayHintWorkspaceClientCapabilities(True))
    async with editing("-t", "spirv", capabilities=types.ClientCapabilities(hints)) as editor:

        async def labels_once(wanted):
            while True:
                refreshes = editor.refreshes
                if [hint.label for hint in await editor.hints(shader)] == wanted:
                    return
                while editor.refreshes == refreshes:
                    await asyncio.sleep(0.02)

        editor.type(sizes := tmp_path / "sizes.wesl", "const MASK = 15u;")
        text = "var<private> a: array<u32, 8>; fn f(i: u32) -> u32 { return a[i & package::sizes::MASK]; }"
        editor.type(shader := tmp_path / "a.wesl", text)
        async with asyncio.timeout(PATIENCE):
            await labels_once(["bounds guard unless `i & package::sizes::MASK` is at most 7"])
            refreshes = editor.refreshes
            editor.type(sizes, "const MASK = 7u;")
            await labels_once([])
        assert editor.refreshes > refreshes


async def test_a_keystroke_parses_only_its_own_file(lights):
    workspace, uri = Workspace({}, None, None), lights.with_name("main.wesl").as_uri()
    assert workspace.check(workspace.document(uri, "wesl", 1, MAIN)) == []
    with patch.object(syntax, "tokens_of", wraps=syntax.tokens_of) as lexing:
        for count in range(1, 20):
            assert workspace.check(workspace.document(uri, "wesl", 1, MAIN + "\t" * count)) == []
    assert lexing.call_count == 19


async def test_a_missing_extra_is_explained(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert main(["lsp"]) == 2
    assert "retint[lsp]" in capsys.readouterr().err
