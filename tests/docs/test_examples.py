import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tools import select_software_drivers

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.mark.parametrize("name", ["on_wgpu", "on_opengl", "on_vulkan"])
def test_the_kernel_moves_every_particle(name):
    select_software_drivers()
    done = subprocess.run([sys.executable, "-B", EXAMPLES / f"{name}.py"], capture_output=True, text=True)
    assert done.stdout == "moved 100, the last to [0.0, -2.5, 49.5]\n", done.stderr
