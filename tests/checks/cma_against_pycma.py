"""Median evaluations to reach 1e-8, ours beside pycma's. Fails above 1.2 times pycma's.

Needs NumPy and cma, and about three minutes of one core:  python tests/checks/cma_against_pycma.py [SEEDS]
"""

import ctypes
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cma
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Cost = Callable[[Array], Array]

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ["sim/search/*.c", "kernels/base/*.c", "kernels/linalg.c", "kernels/random.c"]
TARGET, SIGMA0, LIMIT = 1e-8, 0.5, 1.2


class Settings(ctypes.Structure):
    _fields_ = (
        ("n", ctypes.c_size_t),
        ("popsize", ctypes.c_size_t),
        ("sigma0", ctypes.c_double),
        ("seed", ctypes.c_uint64),
        ("start", ctypes.c_void_p),
    )


def build(folder: Path) -> ctypes.CDLL:
    blas = subprocess.check_output(["pkg-config", "--cflags", "--libs", "openblas", "lapacke"], text=True).split()
    sources = [path for pattern in SOURCES for path in ROOT.glob(pattern)]
    path = folder / "search.so"
    subprocess.run(
        ["cc", "-O2", "-ffp-contract=off", "-shared", "-fPIC", f"-I{ROOT}", "-o", path, *sources, *blas], check=True
    )
    library = ctypes.CDLL(str(path))
    library.cma_new.restype = ctypes.c_void_p
    library.cma_ask.restype = ctypes.POINTER(ctypes.c_float)
    return library


def problems(n: int) -> dict[str, tuple[Cost, Array]]:
    """Each cost of a population [popsize, n], with its start."""
    rotation = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]
    scales = np.logspace(0, 6, n)
    return {
        "sphere": (lambda x: (x**2).sum(1), np.ones(n)),
        "rotated ellipsoid": (lambda x: (x @ rotation) ** 2 @ scales, np.ones(n)),
        "Rosenbrock": (lambda x: (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(1), np.zeros(n)),
    }


def ours(library: ctypes.CDLL, cost: Cost, start: Array, popsize: int, seed: int) -> Iterator[Array]:
    mean = start.astype(np.float32)
    settings = Settings(len(start), popsize, SIGMA0, seed, mean.ctypes.data)
    search = ctypes.c_void_p(library.cma_new(ctypes.byref(settings), ctypes.create_string_buffer(4096)))
    try:
        while True:
            costs = cost(np.ctypeslib.as_array(library.cma_ask(search), (popsize, len(start))).astype(np.float64))
            library.cma_tell(search, (-costs).ctypes)
            yield costs
    finally:
        library.cma_free(search)


def theirs(cost: Cost, start: Array, popsize: int, seed: int) -> Iterator[Array]:
    search = cma.CMAEvolutionStrategy(start, SIGMA0, {"popsize": popsize, "seed": seed, "verbose": -9})
    while True:
        candidates = search.ask()
        costs = cost(np.array(candidates))
        search.tell(candidates, costs.tolist())
        yield costs


def evaluations(generations: Iterator[Array]) -> float:
    """Infinite for a run that settles in a local minimum."""
    spent = 0
    for costs in generations:
        spent += len(costs)
        if costs.min() < TARGET:
            return spent
        if np.ptp(costs) < TARGET / 10 or spent > 500_000:
            break
    return math.inf


def main() -> int:
    seeds = range(1, 1 + (int(sys.argv[1]) if sys.argv[1:] else 9))
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        library = build(Path(folder))
        for n in (10, 40):
            popsize = 4 + int(3 * math.log(n))
            for name, (cost, start) in problems(n).items():
                a = statistics.median(evaluations(ours(library, cost, start, popsize, seed)) for seed in seeds)
                b = statistics.median(evaluations(theirs(cost, start, popsize, seed)) for seed in seeds)
                ratios.append(a / b)
                print(f"{name:18} n = {n}: ours {a:7.0f}, pycma {b:7.0f}, ratio {a / b:.2f}", flush=True)
    return 0 if all(0 < ratio <= LIMIT for ratio in ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
