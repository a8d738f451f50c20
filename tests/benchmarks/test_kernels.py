"""No guard that matters is optimised out of the benchmark's kernels."""

from dataclasses import replace

import numpy as np
import pytest

import retint
from tests.support import run

from .workloads import KERNELS, hostile


def outcome(workload, **options):
    results = run(workload.source, "spirv", workload.resources, workgroups=workload.workgroups, **options)
    return {name: result.tobytes() for name, result in results.items()}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", KERNELS)
def test_hostile_data_gives_the_values_of_unoptimised_code(name, seed):
    workload = hostile(KERNELS[name], seed)
    assert outcome(workload) == outcome(workload, optimise=False)


@pytest.mark.parametrize("name", ["blur", "fluid_step", "path_coverage", "sparse_product"])
def test_hostile_data_reaches_beyond_the_buffers(name):
    """If it did not, more elements after the inputs would change no result."""

    def ends_matter(workload):
        resources = retint.reflect(workload.source).resources
        inputs = [name for name, one in resources.items() if (one.kind, one.access) == ("storage", "read")]
        longer = {name: np.append(data := workload.resources[name].view("u1"), np.zeros_like(data)) for name in inputs}
        before, after = outcome(workload), outcome(replace(workload, resources=workload.resources | longer))
        return any(before[name] != after[name] for name in resources.keys() - inputs)

    assert any(ends_matter(hostile(KERNELS[name], seed)) for seed in range(3))
