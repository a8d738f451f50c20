"""The kernel and its data, which the three examples share. No offset or size is written by hand."""

import math
from pathlib import Path

import numpy as np

import retint

SOURCE = Path(__file__).with_suffix(".wgsl").read_text(encoding="utf-8")
COUNT = 100

shader = retint.reflect(SOURCE)
workgroups = math.ceil(COUNT / shader.entry_points["advance"].workgroup_size[0])

step = shader.zeros("step")
step["turn"]["xyz"] = [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]  # one column in each row
step["gravity"] = [0, -10, 0]
step["seconds"] = 0.5

swarm = shader.zeros("swarm", COUNT)
swarm["particles"]["velocity"][:, 0] = np.arange(COUNT)

contents = {"step": step.tobytes(), "swarm": swarm.tobytes()}


def show(data):
    after = shader.read("swarm", data)
    print(f"moved {after['moved']}, the last to {after['particles'][-1]['position'].tolist()}")
