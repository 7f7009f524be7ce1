"""ctrlES's Gymnasium helper: plays a batch of episodes for gym.c, which runs this text with `python -c TEXT ID`."""

import sys

# The current folder may hold files from anywhere. It is searched only for a module that the user names.
sys.path[:] = filter(None, sys.path)

# ruff: noqa: E402
import mmap
import os
import random
import re
import signal
import socket
import struct
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

MOST_FIELDS = 32
NAME_BYTES = 56
SETTINGS = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "OMP_NUM_THREADS": "1",
}


class Refusal(Exception):
    """A failure whose text says it all."""


def reply(data: bytes = b"", sign: int = 1) -> None:
    channel.sendall(struct.pack("q", sign * len(data)) + data)


def numbers(info: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in info.items():
        if isinstance(value, Mapping):
            yield from numbers(value, f"{prefix}{key}.")
        elif isinstance(value, (int, float)):
            yield f"{prefix}{key}", float(value)
        elif isinstance(value, (np.ndarray, np.generic)) and value.size == 1 and value.dtype.kind in "biuf":
            yield f"{prefix}{key}", float(value.item())


class Player:
    """One environment, and the episode that it is playing."""

    def __init__(self, name: str) -> None:
        self.env: Any = gymnasium.make(name, render_mode="rgb_array", disable_env_checker=True)
        self.space: Any = self.env.action_space
        self.discrete = isinstance(self.space, gymnasium.spaces.Discrete)
        if not self.discrete and not isinstance(self.space, gymnasium.spaces.Box):
            raise Refusal(f"its actions are {self.space}; wrap it so that they are Discrete or a Box")

    def seed_globals(self) -> None:
        """Episodes take turns, so one that draws from the global generators would otherwise depend on the others."""
        random.seed(self.seed | self.steps << 64)
        np.random.seed((self.seed & 0xFFFFFFFF, self.seed >> 32, self.steps))

    def reset(self, seed: int) -> None:
        self.seed, self.steps = seed, 0
        self.terminal = self.ended = self.drawn = False
        self.seed_globals()
        _, self.info = self.env.reset(seed=seed)

    def action(self, values: Any) -> Any:
        if self.discrete:
            return int(self.space.start) + int(values[0])
        values = values if self.space.dtype.kind == "f" else values.round()
        return values.reshape(self.space.shape).clip(self.space.low, self.space.high).astype(self.space.dtype)

    def step(self, values: Any) -> bytes:
        reward = 0.0
        if not self.ended:
            self.steps += 1
            self.seed_globals()
            _, reward, terminal, cut, self.info = self.env.step(self.action(values))
            self.terminal, self.ended, self.drawn = bool(terminal), bool(terminal or cut), False
        return struct.pack("2d", np.asarray(reward).item(), self.ended)

    def send_frame(self) -> None:
        if self.drawn:
            reply(struct.pack("2Q", 0, 0))
            return
        image = self.env.render()
        frame = np.asarray(image)
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
            given = "None" if image is None else f"{frame.dtype} {list(frame.shape)}"
            raise Refusal(f"render() gave {given}; in the rgb_array mode it must give uint8 [height, width, 3]")
        if frame.size <= len(shared):  # gym.c refuses the others
            np.ndarray(frame.shape, np.uint8, shared)[:] = frame
        reply(struct.pack("2Q", *frame.shape[:2]))
        self.drawn = True

    def send_outcome(self) -> None:
        fields: dict[str, float] = {}
        for key, value in numbers(self.info):
            name = re.sub(r"^\.|^$|[^A-Za-z0-9_.-]", "_", key)[: NAME_BYTES - 1]
            if name in fields or len(fields) == MOST_FIELDS:
                warnings.warn(f"only the first {MOST_FIELDS} distinctly named info fields are stored", stacklevel=1)
            else:
                fields[name] = value
        reply(struct.pack("2Q", self.terminal, len(fields)))
        reply(b"".join(struct.pack(f"{NAME_BYTES}sd", name.encode(), value) for name, value in fields.items()))


class Batch:
    def __init__(self, name: str) -> None:
        self.name = name
        self.players = [Player(name)]
        self.playing: list[Player] = []

    def describe(self) -> None:
        first = self.players[0]
        size = first.space.n if first.discrete else first.space.low.size
        reply(struct.pack("3Q", size, not first.discrete, first.env.spec.max_episode_steps or 0))
        if not first.discrete:
            reply(first.space.low.astype(np.float32).tobytes())
            reply(first.space.high.astype(np.float32).tobytes())

    def reset(self, request: bytes) -> None:
        seeds = np.frombuffer(request, np.uint64).tolist()
        while len(self.players) < len(seeds):
            self.players.append(Player(self.name))
        self.playing = self.players[: len(seeds)]
        for i, player in enumerate(self.playing):
            player.reset(seeds[i])
        reply()

    def step(self, request: bytes) -> None:
        actions = np.frombuffer(request, np.float32).reshape(len(self.playing), -1)
        reply(b"".join(player.step(actions[i]) for i, player in enumerate(self.playing)))

    def frame(self, request: bytes) -> None:
        self.playing[int.from_bytes(request, sys.byteorder)].send_frame()

    def outcomes(self, _: bytes) -> None:
        for player in self.playing:
            player.send_outcome()

    def serve(self) -> None:
        requests = channel.makefile("rb")
        try:
            self.describe()
            while header := requests.read(16):
                kind, size = struct.unpack("2Q", header)
                (self.reset, self.step, self.frame, self.outcomes)[kind](requests.read(size))
        finally:
            for player in self.players:
                with suppress(Exception):
                    player.env.close()


def explain(error: BaseException) -> str:
    if isinstance(error, Refusal):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        missing = getattr(error.__cause__, "name", error.name) or error
        return f"{sys.executable} has no module {missing}; install it, or name another interpreter with --python"
    text = f"{type(error).__name__}: {error}"
    if type(error).__module__ == "gymnasium.error":
        return text
    places = [place for place in traceback.extract_tb(error.__traceback__) if place.filename != "<string>"]
    return text + "".join(f"\n  at {place.filename}:{place.lineno}, in {place.name}" for place in places[:-6:-1])


channel = socket.socket(fileno=3)
channel.set_inheritable(False)
shared = mmap.mmap(4, 0)
os.close(4)
sys.stdout = sys.stderr

# These come blocked. Handlers keep them harmless here, while programs that an environment starts get the defaults.
for number in (signal.SIGUSR1, signal.SIGTERM):
    signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
for setting in SETTINGS.items():
    os.environ.setdefault(*setting)

try:
    reply()
    import gymnasium
    import numpy as np

    if ":" in sys.argv[-1]:
        sys.path.insert(0, os.getcwd())
    Batch(sys.argv.pop()).serve()
except BaseException as failure:
    with suppress(OSError):
        reply(explain(failure).encode(errors="replace"), sign=-1)
