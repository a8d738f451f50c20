"""Terms are shared within a module and never between modules, and the dump shows it."""

from dataclasses import fields

import retint
from retint.engine.ir import Call, Override, Terms
from retint.engine.ir.clone import clone
from retint.engine.ir.dump import dump
from retint.engine.ir.types import F32, I32, U32, vector
from retint.engine.ir.walk import instructions, values_in

SOURCE = """
override step = 2u;
var<private> total = 1u;
fn twice(x: u32) -> u32 { return (x * x + step) / (x * x + step); }
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
    while total < 9u {
        switch i { case 1, default: { total += twice(i); } }
    }
}
"""


def changeable_parts(module):
    insts = [inst for function in module.functions for inst in instructions(function.body)]
    parts = [module.terms, *module.globals, *module.functions, *values_in(insts)]
    parts += [block for inst in insts for block in inst.blocks]
    parts += [inst.callee for inst in insts if isinstance(inst, Call)]
    for owner in (module, *module.functions):
        members = [getattr(owner, field.name) for field in fields(owner)]
        parts += [member for member in members if isinstance(member, list | dict | set)]
    for function in module.functions:
        parts += [*function.params, *function.static_uses]
    return {id(part): part for part in parts if not isinstance(part, Override)}


def test_a_clone_is_equal_and_shares_nothing_that_can_change():
    module = retint.parse(SOURCE)
    copy = clone(module)
    assert dump(copy) == dump(module)
    assert not changeable_parts(copy).keys() & changeable_parts(module).keys()


def test_constants_are_one_object_only_if_type_and_bits_agree():
    const = Terms().const
    assert const(F32, 0.0) is const(F32, 0.0) is not const(F32, -0.0)
    assert const(vector(F32, 2), (1.0, 0.0)) is not const(vector(F32, 2), (1.0, -0.0))
    assert const(U32, 1) is const(U32, 1) is not const(I32, 1)


def test_the_dump():
    assert dump(retint.parse(SOURCE)) == TEXT


TEXT = """\
override @step: u32 = 2u
var @total: ptr<private, u32> = 1u

fn twice(%x: u32) -> u32 {
  %1: u32 := add(mul(%x, %x), @step)
  return(div(%1, %1))
}

@compute(4i, 1i, 1i) fn main(%i: u32 @builtin(local_invocation_index)) {
  loop {
    %2: u32 = load(@total)
    if(lt(%2, 9u)) {
    else:
      break
    }
    switch(%i) {
    case 1, default:
      %3: u32 = load(@total)
      %4: u32 = call twice(%i)
      store(@total, add(%3, %4))
    }
  }
}
"""
