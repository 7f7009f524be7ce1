"""As much of Gymnasium as the bridge uses, with small environments. Put this folder on PYTHONPATH."""

import importlib
import os
import random
import signal
import time
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np


@dataclass
class Discrete:
    n: int
    start: int = 0


@dataclass
class Box:
    low: Any
    high: Any

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.low.shape, self.low.dtype


spaces = SimpleNamespace(Discrete=Discrete, Box=Box)


class Walk:
    """A bar walks from the middle of 16 cells and earns its place. Either edge ends the episode."""

    action_space: Any = Discrete(3, start=-1)
    spec = SimpleNamespace(max_episode_steps=12)

    def reset(self, seed: int) -> tuple[None, dict[str, Any]]:
        self.seed, self.place, self.steps = seed, 6 + seed % 4, 0
        return None, {}

    def step(self, action: Any) -> tuple[None, Any, bool, bool, dict[str, Any]]:
        assert 0 < self.place < 15 and self.steps < 12
        self.place += action
        self.steps += 1
        info = {"steps": self.steps, "a/b": {"seed": np.uint64(self.seed)}, "text": "x", "row": np.zeros(2)}
        return None, np.float32(self.place), self.place in (0, 15), self.steps == 12, info

    def render(self) -> Any:
        frame = np.zeros((160, 50, 3), np.uint8)
        frame[10 * self.place : 10 * self.place + 10] = (255, 100, 7)
        return frame.transpose(1, 0, 2)

    def close(self) -> None:
        pass


class Careless(Walk):
    """Prints, draws from the global generators, takes a matrix as its action, and says too much."""

    action_space = Box(np.full((2, 1), -1.0), np.array([[2.0], [3.0]]))

    def step(self, action: Any) -> tuple[None, Any, bool, bool, dict[str, Any]]:
        print(".", end="")
        os.write(1, b".")
        assert action.dtype == np.float64
        reward = action[1] * 10 + random.random() + np.random.rand()
        return None, reward, False, False, {f"{i:02}" + 60 * "x": i for i in range(40)}


class Faulty(Walk):
    """Goes wrong in the way that its id names."""

    def __init__(self, fault: str) -> None:
        self.fault = fault
        odd = {"Tuple": (), "Unbounded": Box(np.zeros(1), np.full(1, np.inf)), "Wide": Discrete(1000)}
        self.action_space = odd.get(fault, self.action_space)

    def step(self, action: Any) -> tuple[None, Any, bool, bool, dict[str, Any]]:
        if self.fault in ("Crash", "Stuck") and os.fork() == 0:
            time.sleep(60)
            os._exit(0)
        if self.fault == "Crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "Stuck":
            os.write(int(os.environ["STUCK_FD"]), b"!")
            sum(range(10**10))  # holds the interpreter's lock
        if self.fault == "Raise":
            raise ValueError("the wheel came off")
        return None, np.nan if self.fault == "Nan" else 0, False, False, {}

    def render(self) -> Any:
        odd = {"Blind": None, "Float": np.zeros((4, 4, 3)), "Huge": np.zeros((1, 5000, 3), np.uint8)}
        return odd.get(self.fault, super().render())


def make(name: str, render_mode: str, disable_env_checker: bool) -> Walk:
    assert render_mode == "rgb_array"
    module, _, name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    if name.startswith("Faulty"):
        return Faulty(name.removeprefix("Faulty"))
    return {"Walk-v0": Walk, "Careless-v0": Careless}[name]()
