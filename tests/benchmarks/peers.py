"""Tint, by way of Dawn, and naga, by way of wgpu."""

import json
import re
import time
from pathlib import Path

from tests.support import webgpu_device
from tests.support.jobs import Shader
from tests.support.tools import call, downloaded, program


def _dawn(source, *arguments):
    # Dawn prints through C's buffers, which Node does not flush.
    command = ["-o0", program("node"), Path(__file__).with_name("tint.mjs"), downloaded("node_modules/webgpu")]
    return call("stdbuf", *command, *arguments, code=source).decode()


def tint_spirv(source, entry_point, guarded):
    """What Dawn gives its Vulkan driver. It numbers the bindings of each group from 0, in order."""
    printed = _dawn(source, "guarded" if guarded else "unguarded", entry_point)
    assembly = printed[printed.index("; SPIR-V") : printed.rindex("OpFunctionEnd")] + "OpFunctionEnd"
    binary = call("spirv-as", "--target-env", "spv1.4", "-o", "-", "-", code=assembly)
    return Shader(binary, re.search(r'OpEntryPoint .*"(\w+)"', assembly)[1])


def tint_seconds(source, runs):
    """How long each run of Tint's front end took."""
    return json.loads(_dawn(source, "time", runs).splitlines()[-1])


def naga_seconds(source, runs):
    """How long each run of naga's front end took."""
    device, seconds = webgpu_device._device(), []
    for _ in range(runs):
        start = time.perf_counter()
        device.create_shader_module(code=source)
        seconds.append(time.perf_counter() - start)
    return seconds
