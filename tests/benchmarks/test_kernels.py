"""No guard that matters is optimised out of the benchmark's kernels."""

import pytest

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
def test_hostile_data_shows_a_missing_guard(name):
    """lavapipe drops an access beyond a buffer, where a guard would have moved it to the last element."""
    workloads = (hostile(KERNELS[name], seed) for seed in range(3))
    assert any(outcome(workload) != outcome(workload, buffer_guards=False) for workload in workloads)
