"""The outside validators for SPIR-V, GLSL and WGSL. Each returns nothing or raises `Rejected`."""

import atexit
import functools
import json
import subprocess
import tempfile
from pathlib import Path

from .tools import Rejected, call, downloaded, program

_GLSL_SUFFIXES = {"vertex": "vert", "fragment": "frag", "compute": "comp"}


def spirv_val(binary, environment="vulkan1.1"):
    call("spirv-val", "--target-env", environment, "-", code=binary)


def spirv_dis(binary):
    return call("spirv-dis", "-", code=binary).decode()


def glslang(*shaders):
    """Validates (code, stage) pairs. Starting glslang takes most of its time, so pass many at once."""
    with tempfile.TemporaryDirectory() as folder:
        codes = {Path(folder, f"{n}.{_GLSL_SUFFIXES[stage]}"): code for n, (code, stage) in enumerate(shaders)}
        for path, code in codes.items():
            path.write_text(code, encoding="utf-8")
        try:
            call("glslangValidator", *codes)
        except Rejected as refusal:
            # glslang prints each file's name above that file's messages.
            before_error = refusal.message.partition("ERROR")[0]
            culprit = max(codes, key=lambda path: before_error.rfind(str(path)))
            raise Rejected("glslang", refusal.message, codes[culprit]) from None


@functools.cache
def _tint_server():
    command = [program("node"), Path(__file__).with_name("tint.mjs"), downloaded("node_modules/webgpu")]
    server = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
    )
    atexit.register(server.communicate)
    return server


def tint(source):
    server = _tint_server()
    print(json.dumps(source), file=server.stdin, flush=True)
    answer = next((line.removeprefix("ERRORS ") for line in server.stdout if line.startswith("ERRORS ")), None)
    if not answer:
        _tint_server.cache_clear()
        raise RuntimeError("Tint's process ended")
    if errors := json.loads(answer):
        raise Rejected("Tint", "\n".join(errors), source)
