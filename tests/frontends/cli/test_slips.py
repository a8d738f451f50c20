"""What newcomers get wrong, and what they are told."""

import json
import os
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import retint

from .conftest import SHADER

VARIED = "@compute @workgroup_size(1) fn main() { @if(BROKEN) { _ = missing; } }"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("compile blur.wgsl --fastmath", "did you mean '--fast-math'?"),
        ("compile blur.wgsl --shadermodel=6.0", "did you mean '--shader-model'?"),
        ("compile blur.wgsl -t metal", "invalid choice"),
        ("prove blur.wgsl", "'retint audit' proves a shader safe"),
        ("compile blur.wgsl blur.spv", "if blur.spv is the output, put -o before it"),
        ("compile blur.wgsl -o shaders", "for the folder shaders, give --out-dir"),
        ("compile shaders -o build", "several inputs or targets need --out-dir"),
        ("audit blur.wgsl bad.wgsl", "one shader at a time"),
    ],
)
def test_wrong_usage_is_told_in_a_line_or_two(retint_command, line, words):
    ran = retint_command(line)
    assert ran.status == 2 and words in ran.err and len(ran.err.splitlines()) <= 2


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("a.spv", b"", "this is not a SPIR-V binary: it is empty"),
        ("a.spv", b"DXBC\xff\x01", "does not start with the magic number"),
        ("a.comp", b"#version 450\nvoid main() {}", "glslangValidator -V"),
        ("a.hlsl", b"Texture2D t;", "dxc -spirv"),
        ("a.spvasm", b"; SPIR-V\nOpCapability Shader", "spirv-as"),
        ("a.txt", b"; SPIR-V\nOpCapability Shader", "spirv-as"),
        ("a.geom", b"\n#version 450", "glslangValidator -V"),
    ],
)
def test_a_file_in_another_form_gets_no_verdict(retint_command, name, contents, words):
    Path(name).write_bytes(contents)
    ran = retint_command(f"audit {name}")
    assert (ran.status, ran.out) == (1, b"") and words in ran.err


def test_an_empty_pipe_is_not_safe(retint_command):
    ran = retint_command("audit -")
    assert (ran.status, ran.err) == (3, "")


def test_a_folder_of_binaries_names_its_flag(retint_command):
    os.mkdir("theirs")
    assert "--spv" not in retint_command("check theirs").err
    Path("theirs/a.spv").touch()
    assert "give --spv" in retint_command("check theirs").err


def test_a_verdict_in_json_names_its_entry_points(retint_command):
    Path("two.wgsl").write_text(f"{SHADER} @compute @workgroup_size(1) fn idle() {{}}")
    audit = json.loads(retint_command("audit two.wgsl --format json").out)
    assert audit["functions"] == {"main": "unsafe", "idle": "safe"}
    comparison = json.loads(retint_command("equiv two.wgsl two.wgsl -e idle --format json").out)
    assert comparison["functions"] == {"idle": "equivalent"}


@pytest.mark.parametrize("text", ["[" * 100_000, "1" * 5000], ids=["deep", "long"])
def test_json_beyond_pythons_limits_is_an_error(retint_command, text):
    Path("sets.json").write_text(text)
    ran = retint_command("check blur.wgsl --variants sets.json")
    assert ran.status == 1 and ran.err.startswith("sets.json")


def test_an_unsafe_binary_comes_with_the_command_that_mends_it(retint_command):
    Path("their file.spv").write_bytes(retint.compile(SHADER, "spirv", robustness=False).code)
    Path("retint.toml").write_text("robustness = false")
    ran = retint_command("audit 'their file.spv'")
    assert ran.status == 1
    assert retint_command(shlex.join(shlex.split(ran.err.partition("run: retint")[2]))).status == 0
    assert retint_command("audit guarded.spv").status == 0


@pytest.mark.parametrize("place", ["-o out/blur.wgsl", "--out-dir out"])
def test_what_described_an_earlier_output_goes(retint_command, place):
    def left_by(flags):
        assert retint_command(f"compile blur.wgsl -t wgsl {place} {flags}").status == 0
        return {name.removeprefix("blur.wgsl") for name in os.listdir("out")} - {""}

    assert left_by("--debug-info --sidecar") == {".json", ".map"}
    assert left_by("") == {".json"}
    assert left_by("--minify") == set()
    Path("out/blur.wgsl.json").write_bytes(retint_command("reflect blur.wgsl").out)
    Path("out/blur.wgsl.map").write_text("notes of my own")
    assert left_by("") == {".json", ".map"}


def test_a_sidecar_goes_when_only_the_slots_change(retint_command):
    Path("a.wgsl").write_text("""@group(0) @binding(0) var<uniform> colour: vec4f;
        @fragment fn main() -> @location(0) vec4f { return colour; }""")
    line = "compile a.wgsl --glsl-version 330 -o a.glsl"
    assert retint_command(f"{line} --sidecar").status == retint_command(line).status == 0
    code = Path("a.glsl").read_text()
    assert os.path.exists("a.glsl.json")
    assert retint_command(f"{line} --binding 0:0=3").status == 0
    assert Path("a.glsl").read_text() == code and not os.path.exists("a.glsl.json")


@pytest.mark.parametrize("command", ["check", "compile --out-dir out"])
def test_the_variant_that_fails_is_named(retint_command, command):
    Path("a.wesl").write_text(VARIED)
    Path("sets.json").write_text('{"good": {"BROKEN": false}, "bad": {}}')
    ran = retint_command(f"{command} a.wesl -D BROKEN --variants sets.json")
    assert ran.status == 1 and "failed: a.wesl[bad]\n" in ran.err


def test_a_missing_package_is_not_taken_for_a_type_that_it_holds(retint_command):
    Path("a.wesl").write_text("import lighting::Light;\nvar<private> sun: Light;")
    assert "--package lighting=FOLDER" in retint_command("check a.wesl").err


def test_the_library_is_given_a_path_or_an_output():
    for call, path in [(retint.check, "blur.wgsl"), (retint.audit, "out/blur.spv"), (retint.prove, "mine.rules")]:
        with pytest.raises(retint.CompileError, match="this looks like a path"):
            call(path)
        with pytest.raises(TypeError, match="read the file first"):
            call(Path(path))
    with pytest.raises(TypeError, match="give its 'code'"):
        retint.audit(retint.compile(SHADER, "spirv"))


def test_only_a_good_verdict_is_true():
    assert retint.audit(retint.compile(SHADER, "spirv").code) and not retint.audit(SHADER) and not retint.audit("")
    assert retint.equivalent(SHADER, SHADER) and not retint.equivalent(SHADER, SHADER.replace("4u", "5u"))
    rules = "rule right(x: u32) { x * 2 => x + x }\nrule wrong(x: u32) { x * 3 => x + x }"
    assert list(map(bool, retint.prove(rules))) == [True, False]


def test_a_misspelt_keyword_is_refused_with_a_module_too():
    module = retint.parse(SHADER)
    for call in (retint.check, retint.reflect, retint.run, retint.audit, partial(retint.equivalent, module)):
        with pytest.raises(TypeError, match="unknown option 'workgroup'"):
            call(module, workgroup=2)


def test_a_run_says_what_it_takes():
    data = {"data": bytes(1024)}
    assert retint.run(SHADER, data, workgroups=np.array([2, 1])) == retint.run(SHADER, data, workgroups=2)
    with pytest.raises(ValueError, match="whole numbers, not 2"):
        retint.run(SHADER, data, workgroups=128 / 64)
    with pytest.raises(ValueError, match="give its name, or"):
        retint.run(SHADER, {0: bytes(4)})
    with pytest.raises(TypeError, match="must be a mapping"):
        retint.run(SHADER, [bytes(4)])
    with pytest.raises(TypeError, match="must be a mapping"):
        retint.run(SHADER, data, inputs=[1])
    with pytest.raises(ValueError, match="more invocations than the 1 set"):
        retint.run(SHADER, data, inputs=[{}])


def test_calls_cannot_give_a_pointer_different_values():
    run = partial(retint.run, "fn add(p: ptr<function, u32>, n: u32) -> u32 { *p += n; return *p; }", function="add")
    assert run(inputs=[{"p": 10, "n": 1}, {"p": np.uint32(10), "n": 2}, {"n": 3}]).results == [11, 13, 16]
    with pytest.raises(ValueError, match="all calls share 'p'"):
        run(inputs=[{"p": 10, "n": 1}, {"p": 20, "n": 2}])


@pytest.mark.parametrize("given", [[], np.ones((1, 1, 4), bool), np.ones((1, 1, 4), complex)])
def test_a_texture_needs_a_level_of_numbers(given):
    with pytest.raises((TypeError, retint.RunError), match="'t'"):
        retint.run("fn f(t: texture_2d<f32>) { _ = textureDimensions(t); }", function="f", inputs={"t": given})


def test_every_call_checks_its_options_as_a_compile_does():
    assert retint.equivalent(SHADER, SHADER, device=None)
    for call in (retint.reflect, retint.run, retint.audit, partial(retint.equivalent, SHADER)):
        with pytest.raises(TypeError, match="overrides must be a mapping"):
            call(SHADER, overrides=[1])


@pytest.mark.parametrize("data", [8, [1, 2, 3, 4]])
def test_a_size_or_a_list_is_not_read_as_bytes(data):
    with pytest.raises(TypeError, match="bytes-like"):
        retint.reflect(SHADER).read("data", data)


def test_a_define_may_have_one_value():
    jobs = retint.variants("a", "{TYPE} {WIDTH} {HDR}".format, {"TYPE": "f32", "WIDTH": [1, 2], "HDR": True})
    assert [job.source for job in jobs] == ["f32 1 True", "f32 2 True"]
