"""What the tests of evaluation share: its tables as pandas reads them, and a model that is built by hand."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

BACKGROUND = np.array([18.0, 18, 22])
PADDLE = (np.array([70, 150, 235]) - BACKGROUND) * 0.26 * 0.045  # its colour times its area
BALL_AREA = np.pi * 0.08**2
WALK = 0.01  # the deviation of each step that M's latents take, at temperature 1
TINY_SEARCH = ["--generations", 3, "--popsize", 4, "--rollouts", 2, "--dream-steps", 5]


def table(folder: Path, name: str) -> pd.DataFrame:
    with h5py.File(folder / "eval.h5") as file:
        frame = pd.DataFrame(file[name][:])
    for column in frame.select_dtypes(object):
        frame[column] = frame[column].str.decode("utf-8")
    return frame


def summary(folder: Path, split: str = "main") -> pd.DataFrame:
    return table(folder, "summary").query("split == @split").set_index(["policy", "tercile"])


def datasets(path: Path) -> dict[str, str]:
    """Every value of a file, in a form that can be compared."""
    found: dict[str, str] = {}

    def visit(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            found[name] = repr(np.asarray(item[()]).tolist())

    with h5py.File(path) as file:
        file.visititems(visit)
    return found


def ball(mass: np.ndarray) -> np.ndarray:
    """[..., 3]: the ball's colour times its area."""
    ramp = np.array([[250, 220, 80], [235, 90, 70], [150, 40, 200]])
    colour = np.stack([np.interp(np.log2(mass), [-1, 0, 1], channel) for channel in ramp.T], axis=-1)
    return (np.round(colour) - BACKGROUND) * BALL_AREA


def hand_built_vae() -> dict[str, np.ndarray]:
    """z[:3] is each channel's integral of (x - 1/2) * colour, and z[3:] the ball's colour over 255.

    Each layer adds up 2 x 2 cells: channels 0 to 2 their colour, and 3 to 5 its moment about the cell's left pixel. The
    decoder fills the frame with the ball's colour.
    """
    v = {"background": np.broadcast_to(BACKGROUND[:, None, None] / 255, (3, 64, 64))}
    widths = [3, 6, 12, 24, 48]
    for layer in range(4):
        enc = v[f"enc.{2 * layer}.weight"] = np.zeros((widths[layer + 1], widths[layer], 4, 4))
        dec = v[f"dec.{6 - 2 * layer}.weight"] = np.zeros_like(enc)
        v[f"enc.{2 * layer}.bias"] = np.zeros(widths[layer + 1])
        v[f"dec.{6 - 2 * layer}.bias"] = np.zeros(widths[layer])
        for c in range(3):
            enc[c, c, 1:3, 1:3] = dec[c, c, 1:3, 1:3] = 1
            enc[3 + c, c, 1:3, 2] = 2**layer
            if layer:
                enc[3 + c, 3 + c, 1:3, 1:3] = 1
    to_latent, from_latent = np.zeros((12, 48, 4, 4)), np.zeros((48, 4, 4, 6))
    for c in range(3):
        to_latent[c, c] = (16 * np.arange(4) + 0.5 - 32) * 255 / 64**3
        to_latent[c, 3 + c] = 255 / 64**3
        to_latent[3 + c, c] = 1 / 64**2 / BALL_AREA
        from_latent[c, :, :, 3 + c] = 1
    v["to_latent.weight"], v["from_latent.weight"] = to_latent.reshape(12, -1), from_latent.reshape(-1, 6)
    v["to_latent.bias"] = np.r_[np.zeros(3), -PADDLE / 255 / BALL_AREA, np.zeros(6)]
    v["from_latent.bias"] = np.zeros(48 * 16)
    return v


def write_hand_built(path: Path, world: str | None = "box-v2", **heads: float) -> None:
    """M ignores its inputs: each latent takes a random walk, and each head gives its constant."""
    rnn = {"lstm.weight_ih_l0": np.zeros((16, 9)), "lstm.weight_hh_l0": np.zeros((16, 4))}
    rnn |= {"lstm.bias_ih_l0": np.zeros(16), "lstm.bias_hh_l0": np.zeros(16), "mdn.weight": np.zeros((13, 4))}
    rnn["mdn.bias"] = np.r_[np.zeros(7), np.full(6, np.log(WALK))]
    for head, constant in {"reward": 0.25, **heads}.items():
        rnn |= {f"{head}_head.weight": np.zeros((1, 4)), f"{head}_head.bias": np.array([constant])}
    with h5py.File(path, "w") as file:
        for group, tensors in (("vae", hand_built_vae()), ("rnn", rnn)):
            for name, tensor in tensors.items():
                file[f"{group}/{name}"] = tensor.astype(np.float32)
        file["pool/z"] = np.random.default_rng(0).normal(size=(4, 13, 6)).astype(np.float32)
        file["pool/actions"] = np.ones((4, 12), np.int64)
        if world:
            file["world/name"] = world


def set_drive(run: Path, weights: np.ndarray) -> None:
    """Makes weights . z[:3] the drive of a run with --inputs z."""
    with h5py.File(run / "run.h5", "r+") as file:
        file["controller/z_mean"][:], file["controller/z_std"][:] = 0, 1
        file["controller/params_final"][:] = np.r_[-weights / 2, np.zeros(9), weights / 2, np.zeros(6)]
