"""Times steps and frames of real environments directly and through the bridge, in turns, on one core.

The time is CPU time, this process's and its children's together, as Linux reports it.
Run with a Python that has gymnasium and pygame: python tests/checks/gym_overhead.py [ID...]
Fails if the bridge adds 15 % or more to an environment's own time.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")

import gymnasium
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EPISODES, STEPS, ROUNDS = 24, 4, 4
DRIVER = """
#include "io/worlds/gym.h"
static struct error err;
static struct world *w;
bool begin(const char *id, const char *python) { return (w = gym_open(id, python, &err)); }
bool restart(size_t n) { return w->reset(w, (uint64_t[WORLD_BATCH]){0}, n, &err); }
bool advance(void)
{
    static uint8_t frames[WORLD_BATCH * FRAME_BYTES];
    static float actions[WORLD_BATCH * MAX_ACTIONS];
    return w->step(w, (double[WORLD_BATCH]){0}, (bool[WORLD_BATCH]){0}, actions, &err) &&
           w->observe(w, frames, NULL, &err);
}
void end(void) { w->close(w); }
"""


def build(folder: str) -> ctypes.CDLL:
    sources = [f"io/worlds/{name}.c" for name in ("gym", "helper", "resize")]
    sources += ["kernels/base/arena.c", "kernels/base/error.c"]
    command = [
        "cc",
        "-O2",
        "-fno-math-errno",
        "-shared",
        "-fPIC",
        "-I.",
        "-o",
        f"{folder}/bridge.so",
        *sources,
        "-xc",
        "-",
    ]
    subprocess.run(command, input=DRIVER, text=True, cwd=ROOT, check=True)
    bridge = ctypes.CDLL(f"{folder}/bridge.so")
    bridge.begin.restype = bridge.restart.restype = bridge.advance.restype = ctypes.c_bool
    return bridge


def cpu_seconds() -> float:
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return (
        sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in children) / 1e9 + time.thread_time()
    )


def overhead(bridge: ctypes.CDLL, name: str) -> float:
    envs = [gymnasium.make(name, render_mode="rgb_array", disable_env_checker=True) for _ in range(EPISODES)]
    action = np.zeros_like(envs[0].action_space.sample())[()]
    assert bridge.begin(name.encode(), sys.executable.encode())
    direct, bridged = [], []
    for _ in range(ROUNDS):
        assert bridge.restart(ctypes.c_size_t(EPISODES))
        for env in envs:
            env.reset(seed=0)
        for _ in range(STEPS):
            start = cpu_seconds()
            for env in envs:
                env.step(action)
                env.render()
            middle = cpu_seconds()
            assert bridge.advance()
            direct.append(middle - start)
            bridged.append(cpu_seconds() - middle)
    bridge.end()
    own, through = (1e3 * statistics.median(times) / EPISODES for times in (direct, bridged))
    print(f"{name}: {own:.2f} ms a frame directly, {through:.2f} ms bridged, {through / own - 1:+.1%}")
    return through / own - 1


os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
with tempfile.TemporaryDirectory() as scratch:
    library = build(scratch)
    sys.exit(max(overhead(library, name) for name in sys.argv[1:] or ["Pendulum-v1", "CartPole-v1"]) >= 0.15)
