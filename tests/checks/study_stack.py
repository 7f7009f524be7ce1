"""Trains a full-size V and M in PyTorch by the study's recipe, and saves them and their data as the study does.

    python -m tests.checks.study_stack FOLDER

Running it again resumes. tests/checks/study_skill.sh then evolves and scores a controller.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tests.fixtures import box
from tests.fixtures.networks import MDNRNN, VAE, checkpoint, pixels

DATA = {"data/v2/train": (2**32, 150, 0.0), "data/v2/train_mix": (2**32 + 150, 300, 0.5)}
STEPS = 200
VAE_BATCH, VAE_UPDATES = 128, 1_800_000 // 128
RNN_BATCH, RNN_WINDOW, RNN_UPDATES = 64, 32, 10_500

Losses = Callable[[int], dict[str, Tensor]]


def train(net: VAE | MDNRNN, losses: Losses, updates: int, clip: float, path: Path) -> None:
    """Minimises the sum of the losses, keeping what resuming needs beside `path`."""
    adam = torch.optim.Adam(net.parameters(), 1e-3, fused=True)
    progress, first = path.with_name("progress.pt"), 0
    path.parent.mkdir(parents=True, exist_ok=True)
    if progress.exists():
        first, weights, moments, random = torch.load(progress)
        net.load_state_dict(weights)
        adam.load_state_dict(moments)
        torch.set_rng_state(random)
    for update in range(first + 1, updates + 1):
        parts = losses(update)
        adam.zero_grad()
        torch.autograd.backward(torch.stack(list(parts.values())).sum())
        nn.utils.clip_grad_norm_(net.parameters(), clip)
        adam.step()
        if update % 50 == 0 or update == updates:
            report = ", ".join(f"{name} {value.item():.4f}" for name, value in parts.items())
            print(f"{path.name} {update}/{updates}: {report}; {time.process_time():.0f} CPU s", flush=True)
            torch.save((update, net.state_dict(), adam.state_dict(), torch.get_rng_state()), path.with_name("next.pt"))
            path.with_name("next.pt").replace(progress)
    torch.save(checkpoint(net, {"data": list(DATA)}), path)


def gather(root: Path, name: str) -> Tensor:
    return torch.from_numpy(np.concatenate([np.load(root / folder / name, mmap_mode="r") for folder in DATA]))


def train_vae(root: Path) -> VAE:
    vae, frames = VAE(), gather(root, "frames.npy").flatten(0, 1)
    for weight in vae.parameters():
        if weight.dim() == 4:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)

    def losses(update: int) -> dict[str, Tensor]:
        x = pixels(frames[torch.randint(len(frames), (VAE_BATCH,))])
        mu, logvar = vae.encode(x)
        drawn = vae.decode(mu + torch.randn_like(mu) * (logvar / 2).exp())
        divergence = ((mu**2 + logvar.exp() - 1 - logvar) / 2).mean(0)
        return {
            "error": nn.functional.mse_loss(drawn, x, reduction="sum") / VAE_BATCH,
            "divergence": min(1, 12 * update / VAE_UPDATES) * divergence.clamp(min=0.5).sum(),
        }

    print(f"the mean frame's error is {pixels(frames[::97]).var(0).sum():.1f}", flush=True)
    train(vae, losses, VAE_UPDATES, 100, root / "runs/vae_v2/vae.pt")
    return vae


@torch.no_grad()
def encode(vae: VAE, folder: Path) -> None:
    posteriors = [vae.encode(pixels(episode)) for episode in torch.from_numpy(np.load(folder / "frames.npy"))]
    for i, name in enumerate(["mu.npy", "logvar.npy"]):
        np.save(folder / name, torch.stack([posterior[i] for posterior in posteriors]).numpy())


def train_rnn(root: Path) -> None:
    rnn = MDNRNN()
    nn.init.normal_(rnn.mdn.weight, std=0.001)
    nn.init.zeros_(rnn.mdn.bias)
    mu, deviation, states = gather(root, "mu.npy"), (gather(root, "logvar.npy") / 2).exp(), gather(root, "states.npy")
    actions, hits = gather(root, "actions.npy").long(), (gather(root, "events.npy") & 4 != 0).float()
    rewards, hit_weight = 1 - (states[:, 1:, 0] - states[:, 1:, 4]).abs(), 1 / hits.mean() - 1

    def losses(_: int) -> dict[str, Tensor]:
        e = torch.randint(len(mu), (RNN_BATCH, 1))
        t = torch.randint(STEPS - RNN_WINDOW + 1, (RNN_BATCH, 1)) + torch.arange(RNN_WINDOW + 1)
        z, window = torch.normal(mu[e, t], deviation[e, t]), (e, t[:, :-1])
        h = rnn(z[:, :-1], actions[window])[0]
        logits, means, logstd = rnn.mixture(h)
        scaled = (z.diff(dim=1)[:, :, None] - means) / logstd.exp()
        density = -(scaled**2 / 2 + logstd + np.log(2 * np.pi) / 2).sum(-1)
        hit = rnn.hit_head(h)[..., 0]
        return {
            "mixture": -(logits.log_softmax(-1) + density).logsumexp(-1).mean(),
            "hit": nn.functional.binary_cross_entropy_with_logits(hit, hits[window], pos_weight=hit_weight),
            "reward": nn.functional.mse_loss(rnn.reward_head(h)[..., 0], rewards[window]),
        }

    train(rnn, losses, RNN_UPDATES, 1, root / "runs/rnn_v2/rnn.pt")


def main(root: Path) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    for folder, (first_seed, episodes, oracle_share) in DATA.items():
        if not (root / folder / "meta.json").exists():
            box.collect(root / folder, first_seed, episodes, STEPS, oracle_share)
    vae = train_vae(root)
    for folder in DATA:
        encode(vae, root / folder)
    train_rnn(root)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
