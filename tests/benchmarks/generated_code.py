"""What the guards cost in the kernels that retint, Tint and naga compile: in operations, and in time on lavapipe."""

import argparse
import os
import re
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import vulkan as vk

import retint
from tests.support import spirv_dis, vulkan_device, webgpu_device
from tests.support.jobs import Shader, describe_job
from tests.support.tools import call, select_software_drivers

from .peers import tint_spirv
from .tables import print_table
from .workloads import KERNELS, typical

UNGUARDED = dict.fromkeys(("robustness", "division_guards", "conversion_guards", "loop_bounding"), False)

_NO_WORK = re.compile(
    r"Op(Function\w*|Return|Unreachable|Label|Branch|\w+Merge|Phi|Variable|Undef|(No)?Line"
    r"|AccessChain|Composite\w+|VectorShuffle|Bitcast|CopyObject|CopyLogical)"
)
"""The instructions that only give structure, or name a value or place that is already there."""


def operations(binary):
    """How many instructions do work after `spirv-opt -O`."""
    assembly = spirv_dis(call("spirv-opt", "-O", "-o", "-", "-", code=binary))
    functions = assembly[assembly.index("OpFunction ") :]
    return sum(not _NO_WORK.fullmatch(name) for name in re.findall(r"\bOp\w+", functions))


def compile_all(workload, with_tint):
    """The SPIR-V of each compiler, with guards and without, by the heading of its column."""
    source, entry_point, shaders = workload.source, workload.entry_point, {}
    for heading, options in (("retint", {}), ("retint, no guards", UNGUARDED)):
        output = retint.compile(source, "spirv", entry_point=entry_point, **options)
        shaders[heading] = Shader(output.code, output.entry_points[entry_point])
    if with_tint:
        shaders["Tint"] = tint_spirv(source, entry_point, guarded=True)
        shaders["Tint, no guards"] = tint_spirv(source, entry_point, guarded=False)
    return shaders


def _on_vulkan(job, cleanup):
    """Runs the job once. Gives its buffers, and a function that runs it again."""
    submission = vulkan_device._Submission(job, cleanup)
    queue = vk.vkGetDeviceQueue(submission.device, 0, 0)

    def submit():
        vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[submission.commands])], None)
        vk.vkQueueWaitIdle(queue)

    return submission.run()[0], submit


def _on_wgpu(job):
    device, [shader] = webgpu_device._device(), job.shaders.values()
    bound = {slot: webgpu_device._create(device, resource)[1] for (_, slot), resource in job.resources.items()}
    stage = {"module": device.create_shader_module(code=shader.code), "entry_point": shader.entry_point}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": slot, "resource": resource} for slot, resource in bound.items()]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    marker = device.create_buffer(size=4, usage="COPY_SRC")

    def submit():
        commands = device.create_command_encoder()
        encoder = commands.begin_compute_pass()
        encoder.set_pipeline(pipeline)
        encoder.set_bind_group(0, group)
        encoder.dispatch_workgroups(*job.workgroups)
        encoder.end()
        device.queue.submit([commands.finish()])
        device.queue.read_buffer(marker)  # to wait

    submit()
    return submit


def milliseconds(workload, shaders, runs):
    """The least time of a dispatch for each shader, and last for naga's. They take turns, to share any noise."""
    job = describe_job(workload.source, workload.resources, workload.workgroups, (1, 1), 0, 0)
    jobs = [replace(job, shaders={"compute": shader}) for shader in shaders.values()]
    with ExitStack() as cleanup:
        results, submits = zip(*[_on_vulkan(one, cleanup) for one in jobs], strict=True)
        for heading, result in zip(shaders, results, strict=True):
            _require_same_work(job, heading, results[0], result)
        submits += (_on_wgpu(replace(job, shaders={"compute": Shader(workload.source, workload.entry_point)})),)
        times = [[_seconds(submit) for submit in submits] for _ in range(runs)]
    return (np.min(times, axis=0) * 1000).tolist()


def _require_same_work(job, heading, expected, found):
    """A rough check of the bindings. Some results may differ, since compilers may round floats in other ways."""
    for slot, contents in expected.items():
        first, second = (np.frombuffer(raw, np.float32) for raw in (contents, found[slot]))
        with np.errstate(all="ignore"):
            share = np.isclose(first, second, rtol=1e-4, atol=0, equal_nan=True).mean()
        if share < 0.99:
            raise AssertionError(f"{heading} gives other values in {job.names[slot]}")


def _seconds(submit):
    start = time.process_time()
    submit()
    return time.process_time() - start


def _print_with_means(heading, rows, base):
    """`base` is the column that the last row compares the others with."""
    means = [geometric_mean(row[column] / row[base] for row in rows) for column in range(1, len(heading))]
    print_table(heading, [*rows, [f"Geometric mean, over {heading[base]}", *(f"{mean:.2f}" for mean in means)]])


def report(workloads, with_tint, runs):
    compiled = {name: compile_all(workload, with_tint) for name, workload in workloads.items()}
    columns = list(next(iter(compiled.values())))
    counts = [[name, *(operations(shader.code) for shader in shaders.values())] for name, shaders in compiled.items()]
    _print_with_means(["Operations", *columns], counts, len(columns))
    times = [[name, *milliseconds(workloads[name], shaders, runs)] for name, shaders in compiled.items()]
    _print_with_means(["Milliseconds", *columns, "naga"], times, len(columns))


def select_tools(environment):
    """Debian's lavapipe is too old for Dawn, and its assembler for what Tint writes."""
    select_software_drivers()
    os.environ["LP_NUM_THREADS"] = "1"
    if environment:
        [manifest] = environment.glob("share/vulkan/icd.d/lvp_icd*.json")
        os.environ["VK_ICD_FILENAMES"] = str(manifest)
        os.environ["PATH"] = os.pathsep.join([str(environment / "bin"), os.environ["PATH"]])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(KERNELS), help="by default, all of them")
    parser.add_argument("--tools", type=Path, help="a conda environment with mesa-lavapipe and spirv-tools, for Tint")
    parser.add_argument("--runs", type=int, default=25)
    args = parser.parse_args(arguments)
    select_tools(args.tools)
    workloads = typical()
    report({name: workloads[name] for name in args.kernels}, bool(args.tools), args.runs)


if __name__ == "__main__":
    main()
