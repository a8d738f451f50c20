"""Breaks the compiler on purpose, and demands that `verify` names the transform at fault."""

import pytest

import retint
from retint.engine.ir import Loop, ops
from retint.engine.ir.walk import instructions
from retint.engine.transforms import demote_to_helper
from retint.engine.transforms.manager import Transform
from retint.testing import assert_keeps_meaning

BUFFERS = """
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> total: atomic<u32>;
"""
DISCARDING = f"""{BUFFERS}
fn drop(x: f32) {{ if x < 0.5 {{ discard; }} }}
@fragment fn main(@location(0) x: f32) -> @location(0) f32 {{
  let slope = dpdx(x);
  for (var k = 0u; k < a[0]; k++) {{
    out[k].y = atomicAdd(&total, k);
    drop(x + f32(k));
    if a[k] == 7 {{ return 0; }}
  }}
  out[0] = vec4(1);
  return slope;
}}"""


def compute(body):
    return f"{BUFFERS} @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {{\n{body}\n}}"


def test_demote_to_helper_is_proved():
    result = retint.Manager([retint.DemoteToHelper()], verify=True).run(retint.parse(DISCARDING))

    [step] = result.data[retint.Verdicts].steps
    assert (step.transform, step.function, step.result.verdict) == ("DemoteToHelper", "main", "equivalent")
    assert "induction" in step.result.reason


def test_a_store_left_unmasked(monkeypatch):
    is_visible = demote_to_helper._is_visible_write
    monkeypatch.setattr(
        demote_to_helper, "_is_visible_write", lambda inst: is_visible(inst) and inst.args[-1].type.lanes != 4
    )

    with pytest.raises(AssertionError, match=r"DemoteToHelper changed the meaning of 'main': out\[0\]\[\d\] is"):
        assert_keeps_meaning(retint.DemoteToHelper(), DISCARDING)


class ClaimThatLoopsEnd(Transform):
    def apply(self, module, data):
        for inst in instructions(module.functions[-1].body):
            if isinstance(inst, Loop):
                inst.ends = True


@pytest.mark.parametrize(
    "header", ["var k = 0u; k < a[0]; k++", "var k = a[0]; k > 0; k >>= 1", "var k = 1; k < 99; k *= 2"]
)
def test_a_loop_that_does_end(header):
    assert_keeps_meaning(ClaimThatLoopsEnd(), compute(f"for ({header}) {{ out[k].x = 1; }}"))


def test_unknown_is_a_warning_and_fails_the_helper():
    source = compute("for (var k = 0u; k <= a[0]; k++) { out[k].x = 1; }")

    [warning] = retint.Manager([ClaimThatLoopsEnd()], verify=True).run(retint.parse(source)).module.warnings

    assert warning.message.startswith("ClaimThatLoopsEnd is not known to keep the meaning of 'main': a loop is marked")
    assert_keeps_meaning(ClaimThatLoopsEnd(), source, allow_unknown=True)
    with pytest.raises(AssertionError, match="unknown"):
        assert_keeps_meaning(ClaimThatLoopsEnd(), source)


class DropDerivatives(Transform):
    def apply(self, module, data):
        body = module.functions[-1].body
        body[:] = [inst for inst in body if not inst.op.effects & ops.CONVERGENT]


def test_an_unused_derivative_may_go_but_a_barrier_may_not(tmp_path):
    path = tmp_path / "slope.wgsl"
    path.write_text("@fragment fn main(@location(0) x: f32) -> @location(0) f32 { _ = dpdx(x); return x; }")

    assert_keeps_meaning(DropDerivatives(), path)
    with pytest.raises(AssertionError, match="storageBarrier"):
        assert_keeps_meaning(DropDerivatives(), compute("out[i].x = 1; storageBarrier();"))


def test_the_helper_refuses_to_check_nothing():
    with pytest.raises(AssertionError, match="nothing was checked"):
        assert_keeps_meaning(retint.Robustness(), compute("out[i].x = 1;"))
