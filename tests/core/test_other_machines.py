"""Read-only installs, quotas, and processors on which the vector loops have not run."""

import os
import subprocess
import sys

import numpy as np
import pytest

from napari_linearseg.core.runtime import pooling, turning
from napari_linearseg.core.runtime.lanes import LANES

RUNTIME = "napari_linearseg.core.runtime"


def printed(code, **variables):
    own = {name: value for name, value in os.environ.items() if name != "LINEARSEG_THREADS"}
    run = subprocess.run([sys.executable, "-c", code], env=own | variables, capture_output=True)
    return (run.stdout or run.stderr).decode().strip()


def test_loops_run_with_nowhere_to_cache_them(tmp_path):
    code = f"""
from numba.core import caching
caching.CacheImpl._locator_classes[1:] = []
import numpy as np
from {RUNTIME}.patches import coordinates
print(coordinates(np.array([7]), 2, 3))
"""
    assert printed(code, NUMBA_CACHE_DIR="", TMPDIR=str(tmp_path)) == "[[1 0 1]]"
    assert not any(tmp_path.iterdir())


def test_the_thread_count_follows_a_quota_or_the_variable():
    code = f"from {RUNTIME}.parallel import CORES; print(CORES)"
    assert printed("import joblib; joblib.cpu_count = lambda: 37;" + code) == "37"
    assert printed(code, LINEARSEG_THREADS="5") == "5"
    assert "LINEARSEG_THREADS must be a whole number" in printed(code, LINEARSEG_THREADS="all")


@pytest.mark.parametrize("is_limited", [True, False])
def test_a_blas_that_is_loaded_later_is_limited_too_and_set_back(is_limited):
    code = f"""
import numpy, threadpoolctl
from {RUNTIME}.parallel import in_parallel, single_threaded_blas
def counts(_=None):
    return [i["num_threads"] for i in threadpoolctl.threadpool_info() if i["user_api"] == "blas"]
with single_threaded_blas():
    import scipy.linalg
    threadpoolctl.ThreadpoolController().select(num_threads=[*range(2, 999)]).limit(limits=2)
    (during,) = in_parallel(counts, [0])
print(during == ([1] * len(during) if {is_limited} else counts()), len(set(counts())) <= 1)
"""
    variables = {"LINEARSEG_LIMIT_BLAS": str(int(is_limited)), "OPENBLAS_NUM_THREADS": "2"}
    assert printed(code, **variables) == "True True"


def test_the_variable_chooses_the_plain_loops():
    code = f"from {RUNTIME} import pooling as p, turning as t;"
    code += "print(p.pooled is p._plain, t.turned_patches is t._plain)"
    assert printed(code, LINEARSEG_PLAIN_LOOPS="1") == "True True"


@pytest.mark.parametrize("depth", [1, 3])
def test_plain_pooling_equals_the_vectorised(depth):
    rng = np.random.default_rng(0)
    padded = rng.normal(size=(5, 20, 40)).astype(np.float32)
    taps = np.ascontiguousarray(np.argwhere(np.ones((depth, 5, 5))), np.int32)
    points = np.ascontiguousarray(np.argwhere(np.ones((3, 16, 35)))[:-3], np.int32)
    weights = pooling.in_threes(rng.normal(size=(4, 3, len(taps))).astype(np.float32))
    found = np.zeros((2, 7, -(-len(points) // LANES) * LANES), np.float32)
    for loop, out in zip((pooling._plain, pooling._vectorised), found, strict=True):
        loop(padded, points, taps, weights, np.float32(0.5), out)
    np.testing.assert_allclose(*found[..., : len(points)], atol=1e-4)


@pytest.mark.parametrize("stride", [(1, 1, 1), (2, 4, 4)])
def test_plain_turning_equals_the_vectorised(stride):
    rng = np.random.default_rng(0)
    padded = turning.paired(rng.normal(size=(3, 8, 40, 40)))
    points = rng.integers(0, (5, 20, 20), (200, 3)).astype(np.int32)
    frames = rng.uniform(-1, 1, (200, 2, 2)).astype(np.float32)
    taps = np.ascontiguousarray((np.argwhere(np.ones((3, 5, 5))) - (1, 2, 2)).T, np.float32)
    found = np.zeros((2, 200, 5 + 4 * 75), np.float32)
    for loop, out in zip((turning._plain, turning._vectorised), found, strict=True):
        loop(padded, (1, 8, 8), stride, points, frames, taps, out, 5)
    np.testing.assert_allclose(*found, atol=1e-4)
