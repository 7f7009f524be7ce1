"""A model with random weights that trains in milliseconds, and ways to watch a run of it."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

# Small enough to be quick, and large enough that every rank of seven gets pieces.
DREAM = ["--popsize", 10, "--rollouts", 7, "--dream-steps", 20]
CHECKS = ["--real-eval-every", 4, "--real-eval-episodes", 5, "--real-steps", 40]
ENDLESS = 10**7


def write_model(path: Path, seed: int = 0, z: int = 3, hidden: int = 12, world: str = "box-v2") -> Path:
    rng = np.random.default_rng(seed)
    layers = {f"vae/enc.{2 * i}": (2 << i, 1 << i if i else 3, 4, 4) for i in range(4)}
    layers |= {f"vae/dec.{6 - 2 * i}": (2 << i, 1 << i if i else 3, 4, 4) for i in range(4)}
    layers |= {"vae/to_latent": (2 * z, 256), "vae/from_latent": (256, z), "rnn/mdn": (2 * (1 + 2 * z), hidden)}
    layers |= {"rnn/reward_head": (1, hidden), "rnn/hit_head": (1, hidden)}
    with h5py.File(path, "w") as f:
        for name, shape in layers.items():
            f[f"{name}.weight"] = rng.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)
            f[f"{name}.bias"] = np.zeros(shape[1] if "dec" in name else shape[0])
        for name, inputs in ("ih", z + 3), ("hh", hidden):
            f[f"rnn/lstm.weight_{name}_l0"] = rng.normal(0, inputs**-0.5, (4 * hidden, inputs))
            f[f"rnn/lstm.bias_{name}_l0"] = np.zeros(4 * hidden)
        f["pool/z"] = rng.normal(0, 0.1, (24, 21, z))
        f["pool/actions"] = rng.integers(0, 3, (24, 20))
        f["pool/log_mass"] = rng.normal(0, 0.3, 24)
        if world:
            f["world/name"] = world
    return path


def outcome(folder: Path) -> dict[str, bytes]:
    """All of a run that must not depend on ranks, faults or breaks."""
    with h5py.File(folder / "run.h5") as f:
        names = [f"{group}/{name}" for group in ("controller", "history", "checks") for name in f[group]]
        return {name: f[name][()].tobytes() for name in names if name != "history/wall_s"}


def generations(folder: Path) -> int:
    """Those in the last checkpoint."""
    if not (folder / "run.h5").exists():
        return 0
    with h5py.File(folder / "run.h5") as f:
        return len(f["history/best"])


def wait_until(condition: Callable[[], object], job: "subprocess.Popen[str]") -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert job.poll() is None, job.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ranks_of(job: "subprocess.Popen[str]") -> list[int]:
    """The process ids of the ranks that a launcher has started so far, which it does in order."""
    children = subprocess.run(["pgrep", "-P", str(job.pid)], capture_output=True, text=True, check=False)
    return sorted(map(int, children.stdout.split()), key=lambda pid: (pid < job.pid, pid))
