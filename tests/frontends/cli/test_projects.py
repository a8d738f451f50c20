"""Builds of WESL projects, and text from a C preprocessor."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

import retint
from retint.wesl import syntax
from tests.support.tools import call

MAIN = """import package::maths::scale;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() {
    data[0] = scale;
    @if(EXTRA) data[1] = shared::numbers::extra * constants::EXTRA;
}"""
BUILD = "compile game --package shared=shared -t wgsl --out-dir out"


@pytest.fixture
def game(project):
    files = {
        "game/main.wesl": MAIN,
        "game/maths.wgsl": "const scale = 111u;",
        "shared/numbers.wesl": "const extra = 2u;",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    return project


def test_a_folder_build_leaves_out_libraries_and_follows_imports(game, retint_command):
    assert "1 shader: 1 compiled (0 from the cache)" in (ran := retint_command(BUILD)).err
    assert "1 with no entry point left out" in ran.err
    assert os.listdir("out") == ["main.wgsl"]
    assert "(1 from the cache)" in retint_command(BUILD).err
    for name, number in (("maths.wgsl", "222u"), ("maths.wesl", "333u")):
        (game / "game" / name).write_text(f"const scale = {number};")
        assert "(0 from the cache)" in retint_command(BUILD).err
        assert number in (game / "out/main.wgsl").read_text()


def test_a_build_from_the_cache_parses_nothing(game, retint_command):
    assert retint_command(BUILD).status == 0
    syntax.parser_at.cache_clear()
    with patch.object(syntax, "tokens_of", side_effect=AssertionError):
        assert "(1 from the cache)" in retint_command(BUILD).err


def test_an_imported_wgsl_file_is_a_library_and_another_is_not(game, retint_command):
    (game / "game/alone.wgsl").write_text("fn f() {}")
    assert retint_command("compile game -t wgsl --out-dir out").status == 0
    assert sorted(os.listdir("out")) == ["alone.wgsl", "main.wgsl"]


def test_a_manifest_leaves_files_out_of_a_build(game, retint_command):
    (game / "game/wesl.toml").write_text('[package]\nroot = "."\nexclude = ["**/test"]')
    (game / "game/test").mkdir()
    (game / "game/test/bad.wesl").write_text("not a shader")
    assert retint_command(BUILD).status == 0


@pytest.mark.parametrize("line", [BUILD, "check shaders", "compile game/main.wesl --cache"])
def test_a_slip_in_a_manifest_is_told_once_in_every_run(game, retint_command, line):
    (game / "wesl.toml").write_text("[package]\nroot = 'game'\nexlude = ['test']")
    for _ in range(2):
        ran = retint_command(line)
        assert ran.status == 0 and ran.err.count("did you mean 'exclude'?") == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_variant_gives_an_output(game, retint_command, jobs):
    (game / "sets.json").write_text(json.dumps({"plain": {}, "extra": {"EXTRA": 21}}))
    assert retint_command(f"{BUILD} --variants sets.json -j {jobs}").status == 0
    assert "42u" in (game / "out/main.extra.wgsl").read_text()
    assert "42u" not in (game / "out/main.plain.wgsl").read_text()


@pytest.mark.parametrize("sets", ["[]", '{"../up": {}}', '{"a": {"B": "text"}}', "{"])
def test_bad_variants_are_an_error(game, retint_command, sets):
    (game / "sets.json").write_text(sets)
    assert retint_command(f"{BUILD} --variants sets.json").err.startswith("sets.json:")


@pytest.mark.parametrize(
    "flags", ["-o game/maths.wgsl", "--cache -o game/maths.wgsl", "-o a.spv --depfile game/maths.wgsl"]
)
def test_an_imported_file_is_never_overwritten(game, retint_command, flags):
    assert "would overwrite" in retint_command(f"compile game/main.wesl {flags}").err
    assert (game / "game/maths.wgsl").read_text() == "const scale = 111u;"


def test_a_define_must_be_an_identifier(game, retint_command):
    assert "NAME is an identifier" in retint_command(f"{BUILD} -D HIGH-QUALITY").err


RECIPES = {
    "make": ("Makefile", "a.spv:\n\t{command}\n-include a.d\n"),
    "ninja": ("build.ninja", "rule r\n  command = {command}\n  depfile = a.d\n  deps = gcc\nbuild a.spv: r\n"),
}


@pytest.mark.parametrize(("tool", "flags"), [("make", ""), ("ninja", "--cache")])
def test_a_depfile_rebuilds_when_an_import_changes(game, tool, flags):
    imported = (game / "shared").rename(game / "odd #1 $x") / "numbers.wesl"
    command = f"{sys.executable} -m retint compile game/main.wesl -D EXTRA=3 --package 'shared=odd #1 $$x'"
    name, text = RECIPES[tool]
    (game / name).write_text(text.format(command=f"{command} {flags} -o a.spv --depfile a.d"))
    call(tool)
    first = (game / "a.spv").read_bytes()
    assert b"retint" not in call(tool)
    imported.write_text("const extra = 5u;")
    os.utime(imported, (later := (game / "a.spv").stat().st_mtime + 5, later))
    call(tool)
    assert (game / "a.spv").read_bytes() != first


def test_a_module_is_parsed_once_and_workers_need_no_disk(game):
    class WithoutDisk(ThreadPoolExecutor):
        def submit(self, *arguments):
            if (game / "shared").exists():
                for folder in ("game", "shared"):
                    (game / folder).rename(game / f"gone-{folder}")
            return super().submit(*arguments)

    syntax.parser_at.cache_clear()
    jobs = retint.variants("game/main.wesl", defines={"EXTRA": [False, 1, 2]}, packages={"shared": "shared"})
    with WithoutDisk(1) as executor, patch.object(syntax, "tokens_of", wraps=syntax.tokens_of) as lexing:
        results = retint.compile_many(jobs, executor)
    assert [result.name for result in results] == [f"game/main.wesl[EXTRA={value}]" for value in (False, 1, 2)]
    assert len({result.outputs["hlsl"].code for result in results}) == 3
    assert lexing.call_count == 4  # The three files, and the empty text that options are checked with.


def test_a_build_follows_imports_through_preprocessed_files(game, retint_command):
    (game / "game/main.wesl").write_text(f'# 1 "main.in"\n{MAIN}')
    (game / "game/maths.wesl").write_text('# 7 "gr\\303\\266\\303\\237e.h"\nconst scale = missing;')
    assert "größe.h:7:15: error: 'missing'" in retint_command(BUILD).err


@pytest.mark.parametrize("flags", ["", "--filename main.wgsl"])
def test_a_preprocessor_gives_the_positions(project, retint_command, flags):
    (project / "common.h").write_text("// a comment\n#define N 4\nfn f() { let a = missing; }\n")
    (project / "main.wgsl").write_text('#include "common.h"\n#if N > 2\n' + "\n" * 20 + "const b = absent;\n#endif\n")
    errors = retint_command(f"check - {flags}", stdin=call("cpp", "main.wgsl")).err
    assert "common.h:3:18: error: 'missing'" in errors
    assert "main.wgsl:23:11: error: 'absent'" in errors
