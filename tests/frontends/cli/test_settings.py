"""retint.toml."""

import json
import os

import pytest

from retint.engine.options import COMPILING, READING
from retint.settings import read_settings
from tests.support.binaries import from_glsl
from tests.support.manual import code_blocks

SHADER = """@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    data[id.x] = lib::numbers::base + constants::A + constants::B;
}"""
SETTINGS = """target = ["wgsl", "spirv"]
device = ["robust_buffer_access"]
rules = "mine.rules"
[packages]
lib = "../lib"
[defines]
A = 20
B = 3
"""


@pytest.fixture
def game(project):
    files = {
        "game/retint.toml": SETTINGS,
        "game/mine.rules": "",
        "game/deep/main.wesl": SHADER,
        "lib/numbers.wesl": "const base = 100u;",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    return project / "game"


def test_every_command_takes_the_nearest_file_and_flags_win(game, retint_command, monkeypatch):
    assert b"123u" in retint_command("compile game/deep/main.wesl").out
    assert b"124u" in retint_command("compile game/deep/main.wesl -D B=4").out
    assert b"123u" in retint_command("compile - --filename game/deep/piped.wesl", SHADER.encode()).out
    assert b"123u" in retint_command("compile - --project game/retint.toml", SHADER.encode()).out
    assert b"numthreads" in retint_command("compile game/deep/main.wesl -t hlsl").out
    assert retint_command("compile game/deep/main.wesl -o a.metal").status == 0
    assert "metal" in (game / "../a.metal").read_text()
    assert "there is no package 'lib'" in retint_command("check game/deep/main.wesl --no-project").err
    for command in ("check game blur.wgsl", "reflect game/deep/main.wesl"):
        assert retint_command(command).status == 0, command
    monkeypatch.chdir(game / "deep")
    assert b"Left to the device" in retint_command("explain main.wesl -t spirv").out
    assert b"Left to the device" not in retint_command("explain main.wesl").out
    assert retint_command("rules").status == 0


def test_a_build_gives_each_shader_its_own_project_and_depends_on_it(game, retint_command):
    build = "compile game blur.wgsl --out-dir out --depfile out/deps"
    assert retint_command(build).status == 0
    assert sorted(os.listdir("out/deep")) == ["main.spv", "main.wgsl"]
    needs = dict(line.partition(":")[::2] for line in (game / "../out/deps").read_text().splitlines())
    assert {"game/retint.toml", "game/mine.rules", "lib/numbers.wesl"} < set(needs["out/deep/main.spv"].split())
    assert needs["out/blur.hlsl"] == " blur.wgsl"
    (game / "retint.toml").write_text(SETTINGS.replace("20", "50"))
    assert "2 compiled (1 from the cache)" in retint_command(build).err
    assert "153u" in (game / "../out/deep/main.wgsl").read_text()
    assert "would overwrite the input" in retint_command("compile game/deep/main.wesl -t wgsl -o game/retint.toml").err


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("optimise = true\n  robustnes = false", 2, "did you mean 'robustness'?"),
        ("\ufeff# é\r\ntarget = 'dxil'\r\n", 2, "expected hlsl"),
        ("optimise = 'no'", 1, "expected true or false"),
        ("device = ['quantum']", 1, "unknown device 'quantum'"),
        ("features = ['f16', 'f8']", 1, "unknown feature 'f8'"),
        ("verify = true\ndxc = './evil'", 2, "only a flag may name a program"),
        ("\n[defines]\nA = 'text'", 2, "with a number, true or false"),
        ("[packages.a]\nb = 'fn f() {}'", 1, "expected a string"),
        ('rules = "a\\u0000"', 1, "expected a string"),
        ("loop-bounding = true\nloop_bounding = true", 2, "given twice"),
        ("\n[target.msl]\ndevice = 'apple'", 2, "go in a table such as [msl]"),
        ("device = { msl = 'apple' }", 1, "go in a table such as [msl]"),
        ("device = 'amd'\n[msl]\n# device = 'arm'\ndevice = 'quantum'", 4, "unknown device 'quantum'"),
        ("[msl]\ndefines = { A = 1 }", 2, "holds for all targets"),
        ("[hlsl]\ndxc = './evil'", 2, "only a flag may name a program"),
        ("\nmsl = true", 2, "expected a table"),
        ("\n[spriv]\ndevice = 'arm'", 2, "did you mean 'spirv'?"),
        ("\ntarget = ", 2, "this is not TOML"),
        ("\ntarget = spirv\n", 2, "this is not TOML"),
    ],
)
def test_a_mistake_is_an_error_at_its_line(project, retint_command, text, line, words):
    (project / "retint.toml").write_bytes(text.encode())
    ran = retint_command("check shaders --format json")
    [error] = json.loads(ran.out)
    assert (ran.status, error["file"], error["line"]) == (1, "retint.toml", line)
    assert words in error["message"]


def test_a_file_that_came_with_a_shader_does_not_weaken_a_verdict(project, retint_command):
    (project / "a.wgsl").write_text("""override last = 99u;
        @group(0) @binding(0) var<storage, read_write> data: array<f32>;
        @compute @workgroup_size(1) fn main() { data[last] = data[0] + 0.1 + 0.2; }
        @compute @workgroup_size(1) fn decoy() {}""")
    (project / "b.wgsl").write_text((project / "a.wgsl").read_text().replace("0.1 + 0.2", "(0.1 + 0.2)"))
    for line, setting in [
        ("audit a.wgsl", "device = 'robust_buffer_access'"),
        ("audit a.wgsl", "overrides = { last = 0 }"),
        ("audit a.wgsl", "entry_point = 'decoy'"),
        ("equiv a.wgsl b.wgsl", "fast_math = true"),
        ("equiv a.wgsl b.wgsl", "entry_point = 'decoy'"),
    ]:
        (project / "retint.toml").write_text(setting)
        ran = retint_command(line)
        assert ran.status == 1 and f"ignores this file's {setting.split()[0]}" in ran.err, setting
        assert retint_command(f"{line} --project retint.toml").status == 0, setting


def test_a_verdict_states_the_overrides_that_it_holds_for(project, retint_command):
    (project / "a.wgsl").write_text("""override last = 99u; var<private> table: array<u32, 4>;
        @compute @workgroup_size(1) fn main() { table[last] = 1; }""")
    (project / "retint.toml").write_text("overrides = { last = 3, of_another = 1 }")
    for line in ("audit a.wgsl", "equiv a.wgsl a.wgsl"):
        for flags in ("--project retint.toml", "--override last=3"):
            verdict = json.loads(retint_command(f"{line} {flags} --format json").out)
            assert [one for one in verdict["assumptions"] if "override" in one] == ["the override 'last' is 3"]


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ("overrides = { 7 = 2 }", "--override width=5"),
        ("overrides = { width = 2 }", "--override 7=5"),
        ("overrides = { 7 = 2 }\n[hlsl]\noverrides = { width = 5 }", ""),
        ("overrides = { 7 = 2 }\n[hlsl]\noverrides = { width = 5 }", "--override other=1"),
        ("overrides = { 7 = 2 }\n[hlsl]\noverrides = { width = 3 }", "--override 7=5"),
    ],
)
def test_the_upper_of_an_overrides_name_and_id_wins(project, retint_command, settings, flags):
    (project / "a.wgsl").write_text("""@id(7) override width = 1u; override other = 1u;
        @compute @workgroup_size(width) fn main() {}""")
    sized = """layout(constant_id = 7) const int width = 1; layout(constant_id = 8) const int other = 1;
        layout(binding = 0) buffer Data { int data; };
        void main() { int row[width]; row[data] = other; data = row[0]; }"""
    (project / "b.spv").write_bytes(from_glsl(sized))
    (project / "retint.toml").write_text(settings)
    assert b"numthreads(5," in retint_command(f"compile a.wgsl -t hlsl {flags}").out
    assert b"row[5]" in retint_command(f"compile b.spv -t hlsl {flags}").out


def test_the_cache_knows_which_of_a_name_and_an_id_won(project, retint_command):
    (project / "a.wgsl").write_text("@id(7) override width = 1u; @compute @workgroup_size(width) fn main() {}")
    for lower, upper in ("7 = 2", "width = 5"), ("width = 5", "7 = 2"):
        (project / "retint.toml").write_text(f"overrides = {{ {lower} }}\n[hlsl]\noverrides = {{ {upper} }}")
        assert retint_command("compile a.wgsl -t hlsl --out-dir out").status == 0
        assert f"numthreads({upper[-1]}," in (project / "out/a.hlsl").read_text()
    (project / "retint.toml").write_text("overrides = { 7 = 2, width = 5 }")
    assert "given a value twice" in retint_command("compile a.wgsl -t hlsl").err


def test_an_override_is_for_the_shaders_that_declare_it(project, retint_command):
    (project / "shaders/plain.wgsl").write_text("@compute @workgroup_size(1) fn main() {}")
    (project / "retint.toml").write_text("overrides = { width = 12 }")
    assert retint_command("compile shaders --out-dir out").status == 0
    assert "numthreads(12," in (project / "out/first.hlsl").read_text()
    for command in ("compile", "reflect", "explain"):
        assert retint_command(f"{command} shaders/plain.wgsl").status == 0
    assert "no override 'width'" in retint_command("compile shaders --out-dir out --no-project --override width=12").err


@pytest.mark.parametrize(
    "line", ["compile shaders --out-dir out", "compile blur.wgsl", "check shaders", "reflect blur.wgsl"]
)
def test_an_override_that_no_shader_declares_gets_a_warning(project, retint_command, line):
    (project / "shaders/notes.wgsl").write_text("// We once had an override widht.\nconst depth = 1;")
    (project / "retint.toml").write_text("[overrides]\nwidht = 12\nwidth = 4\n[msl]\noverrides = { depth = 2, 9 = 1 }")
    for _ in range(2):  # The second build is from the cache.
        ran = retint_command(line)
        assert ran.status == 0
        assert [one for one in ran.err.splitlines() if "warning" in one] == [
            "retint.toml:2:1: warning: no shader of this project declares the override 'widht'; did you mean 'width'?",
            "retint.toml:5:15: warning: no shader of this project declares the override 'depth'",
            "retint.toml:5:26: warning: no shader of this project declares the override '9'",
        ]


def test_an_override_of_any_shader_in_the_project_gets_no_warning(game, retint_command):
    files = {
        "retint.toml": "packages.lib = '../lib'\noverrides = { near = 1, 7 = 1, fog_density = 1, alias = 1, far = 1 }",
        "wesl.toml": "[dependencies]\nother = { path = '../shaders' }",
        "../shaders/wesl.toml": "",
        "../shaders/far.wesl": "override far: u32;",
        "other/a.wesl": "import lib::fog::density as alias;\n@id(3 + 4) override /* in metres */ near: f32;",
        "../lib/fog.wesl": "override density: f32;",
        "deep/plain.wgsl": "",
    }
    (game / "other").mkdir()
    for name, text in files.items():
        (game / name).write_text(text)
    assert retint_command("check game/deep/plain.wgsl") == (0, b"", "")


def test_a_specialisation_constant_is_declared_too(project, retint_command):
    (project / "a.spv").write_bytes(from_glsl("layout(constant_id = 3) const int taps = 1; void main() {}"))
    (project / "retint.toml").write_text("overrides = { taps = 2, 3 = 2, tapps = 2 }")
    assert retint_command("check a.spv").err.count("warning") == 1


PLATFORMS = """target = ["spirv", "hlsl", "wgsl", "glsl"]
device = "robust_buffer_access"
overrides = { width = 12 }
[spirv]
device = "qualcomm"
[wgsl]
overrides = { width = 7 }
rules = "web.rules"
debug_info = true
"""


def test_a_target_has_options_of_its_own(project, retint_command):
    (project / "retint.toml").write_text(PLATFORMS)
    (project / "web.rules").write_text("")
    assert "1 shader: 1 compiled" in retint_command("compile blur.wgsl --out-dir out --depfile deps").err
    assert retint_command("compile blur.wgsl --out-dir dumped --dump-ir").status == 0
    for target, ending, device in [("spirv", "spv", "qualcomm"), ("hlsl", "hlsl", "robust_buffer_access")]:
        line = f"compile blur.wgsl -t {target}"
        expected = retint_command(f"{line} --no-project --device {device} --override width=12").out
        assert retint_command(line).out == expected
        assert [(project / folder / f"blur.{ending}").read_bytes() for folder in ("out", "dumped")] == [expected] * 2
    assert "workgroup_size(7" in (project / "out/blur.wgsl").read_text()
    assert {"blur.wgsl.map", "blur.glsl"} < set(os.listdir("out")) and "web.rules" in (project / "deps").read_text()
    assert "would overwrite the input" in retint_command("compile blur.wgsl -t wgsl -o web.rules").err
    assert b"robustBufferAccess" not in retint_command("explain blur.wgsl").out
    assert b"robustBufferAccess" in retint_command("explain blur.wgsl --device robust_buffer_access").out


def test_a_verdict_takes_no_table_of_a_target(project, retint_command):
    (project / "retint.toml").write_text("[spirv]\ndevice = 'robust_buffer_access'")
    for flags in ("", "--project retint.toml"):
        ran = retint_command(f"audit blur.wgsl {flags}")
        assert ran.status == 1 and "ignores a target's own device" in ran.err


def test_a_verdict_names_the_file_that_chose_the_variant(game, retint_command):
    (game / "deep/main.wesl").write_text(SHADER.replace("id.x", "0"))
    for line in ("audit game/deep/main.wesl", "equiv game/deep/main.wesl game/deep/main.wesl"):
        ran = retint_command(line)
        assert ran.status == 0 and b"linked with the packages and defines of game/retint.toml" in ran.out


def test_an_output_of_no_known_kind_does_not_get_the_first_of_several_targets(game, retint_command):
    assert "give -t" in retint_command("compile game/deep/main.wesl -o main.frag").err
    (game / "retint.toml").write_text(SETTINGS.replace('"wgsl", "spirv"', '"glsl"'))
    assert retint_command("compile game/deep/main.wesl -o main.comp").status == 0


def test_values_are_read_as_their_flags_are(project):
    (project / "retint.toml").write_text("""
        shader-model = 6.2
        glsl_version = 330
        vertex_buffers = ["12,0=float32x3@0"]
        polyfills = ["a", "b=full"]
        bindings = { "0:1" = 5, extra = "2:3" }
        overrides = { width = 0x10, 7 = true }""")
    keywords = dict(read_settings("retint.toml").keywords)
    assert keywords.pop("vertex_buffers")[0]["array_stride"] == 12
    assert keywords == {
        "shader_model": "6.2",
        "glsl_version": "330",
        "polyfills": {"a": True, "b": "full"},
        "bindings": {(0, 1): 5, "extra": (2, 3)},
        "overrides": {"width": 16, "7": True},
    }


def test_the_file_in_the_manual_is_read(project):
    (project / "retint.toml").write_text(*code_blocks("projects.md", "toml"))
    settings = read_settings("retint.toml")
    assert settings.targets == ("spirv", "msl") and settings.for_target("msl").keywords["device"] == "apple"
    assert {"packages", "defines", "dialect", "device"} <= settings.keywords.keys() <= (READING | COMPILING).keys()
