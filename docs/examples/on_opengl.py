"""Runs the kernel as GLSL on OpenGL. Needs `pip install moderngl numpy`."""

import sys

import moderngl
from particles import SOURCE, contents, show, workgroups

import retint

output = retint.compile(SOURCE, target="glsl", glsl_version="460")
headless = {"backend": "egl"} if sys.platform == "linux" else {}
context = moderngl.create_context(standalone=True, require=450, **headless)

buffers = {}
for binding in output.bindings["advance"]:
    buffer = buffers[binding.name] = context.buffer(contents[binding.name])
    bind = buffer.bind_to_uniform_block if binding.kind == "uniform" else buffer.bind_to_storage_buffer
    bind(binding.slot)

context.compute_shader(output.code).run(workgroups)
context.memory_barrier()
show(buffers["swarm"].read())
