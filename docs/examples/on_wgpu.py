"""Runs the kernel on WebGPU, with every layout taken from reflection. Needs `pip install wgpu numpy`."""

import wgpu
from particles import SOURCE, contents, shader, show, workgroups

device = wgpu.gpu.request_adapter_sync().request_device_sync(required_features=shader.features)
[entries] = shader.bind_group_layouts("advance")
group_layout = device.create_bind_group_layout(entries=entries)
pipeline = device.create_compute_pipeline(
    layout=device.create_pipeline_layout(bind_group_layouts=[group_layout]),
    compute={"module": device.create_shader_module(code=SOURCE), "entry_point": "advance"},
)

buffers, bound = {}, []
for name, resource in shader.resources.items():
    buffers[name] = device.create_buffer_with_data(data=contents[name], usage=f"{resource.kind.upper()}|COPY_SRC")
    bound.append({"binding": resource.binding, "resource": {"buffer": buffers[name]}})

commands = device.create_command_encoder()
compute = commands.begin_compute_pass()
compute.set_pipeline(pipeline)
compute.set_bind_group(0, device.create_bind_group(layout=group_layout, entries=bound))
compute.dispatch_workgroups(workgroups)
compute.end()
device.queue.submit([commands.finish()])
show(device.queue.read_buffer(buffers["swarm"]))
