import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import retint
from tests.support import run, tint

SOURCE = "@compute @workgroup_size(1) fn main() {}"
MANUAL = Path(__file__).parents[3] / "docs/transforms.md"


@dataclass
class Trail:
    steps: tuple = ()


class Mark(retint.Transform):
    def __init__(self, mark):
        self.mark = mark

    def apply(self, module, data):
        module.functions[0].name += self.mark
        data.add(Trail((*data.ensure(Trail).steps, self.mark)))


class AfterMark(Mark):
    requires = (Mark,)


class Refuse(retint.Transform):
    def apply(self, module, data):
        raise module.source.error("no", module.functions[0].span)


def test_transforms_run_in_order_and_managers_nest():
    manager = retint.Manager([Mark("a"), retint.Manager([Mark("b"), Mark("c")])])
    manager.add(Mark("d"))
    result = manager.run(retint.parse(SOURCE), retint.DataMap(Trail(("given",))))
    assert result.module.functions[0].name == "mainabcd"
    assert result.data[Trail].steps == ("given", "a", "b", "c", "d")


def test_the_callers_module_and_data_are_unchanged():
    module, data = retint.parse(SOURCE), retint.DataMap()
    Mark("a").run(module, data)
    assert module.functions[0].name == "main"
    assert Trail not in data


def test_a_failure_stops_the_run_and_names_the_transform():
    dumped = []
    manager = retint.Manager([Mark("a"), Refuse(), Mark("b")], dump=lambda name, text: dumped.append((name, text)))
    with pytest.raises(retint.CompileError) as raised:
        manager.run(retint.parse(SOURCE))
    [error] = raised.value.diagnostics
    assert (error.line, error.notes[-1].message) == (1, "in the transform Refuse")
    assert [name for name, text in dumped if "maina" in text] == ["Mark"]


def test_a_wrong_order_is_an_error_and_earlier_runs_count():
    module = retint.parse(SOURCE)
    with pytest.raises(retint.CompileError, match="Mark must run before AfterMark"):
        retint.Manager([AfterMark("b"), Mark("a")]).run(module)
    assert AfterMark("b").run(Mark("a").run(module).module).module.functions[0].name == "mainab"


def test_validation_catches_a_broken_transform():
    class ForgetVariables(retint.Transform):
        def apply(self, module, data):
            module.globals.clear()

    module = retint.parse("var<private> x: u32; fn f() { x = 1; }")
    with pytest.raises(retint.CompileError) as raised:
        retint.Manager([ForgetVariables()], validate=True).run(module)
    assert raised.value.diagnostics[0].notes[-1].message == "in the transform ForgetVariables"


def test_the_examples_in_the_manual_run(capsys):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S):
        exec(example, names)
        tint(capsys.readouterr().out)
    source = """
        @group(0) @binding(0) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) { values[i] = i; }
    """
    counted = names["CountStores"]().run(retint.parse(source)).module
    assert run(counted, "spirv", {"values": [0] * 5, "stores": [0]})["stores"].tolist() == [5]


def test_the_marker_for_uniformity_shows_only_in_wgsl():
    module = retint.DisableUniformityAnalysis().run(retint.parse(SOURCE)).module
    twice = retint.DisableUniformityAnalysis().run(module).module
    assert retint.compile(twice, target="wgsl").code.count("enable chromium_disable_uniformity_analysis;") == 1
    assert retint.compile(module, target="glsl").code == retint.compile(SOURCE, target="glsl").code
