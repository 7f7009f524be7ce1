"""ctrlES learn, on a box with a large ball and on a mock Gymnasium, both of which take seconds to learn."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import MPIRUN, ONE_MACHINE, ROOT, UNIT_TESTS, Program
from fixtures import box
from tiny import ENDLESS, ranks_of, wait_until

Arrays = dict[str, np.ndarray]

WORLD = ["--ball-radius", 0.15]
V = ["--channels", 8, "--vae-rate", 0.002, "--vae-batch", 4, "--vae-updates", 1000]
M = ["--hidden", 32, "--rnn-updates", 400, "--rnn-batch", 16, "--window", 12, "--rnn-rate", 0.01]
BOX = ["learn", *WORLD, "--episodes", 120, "--steps", 40, "--pool", 120, *V, *M]

WALK = ["learn", "--python", sys.executable, "--episodes", 45, "--z", 8, "--channels", 8, "--vae-batch", 4]
WALK += ["--vae-updates", 300, "--vae-rate", 0.002, "--hidden", 16, "--rnn-updates", 400]
WALK += ["--rnn-rate", 0.02, "--rnn-batch", 16]
GYM = {"PYTHONPATH": f"{ROOT / 'tests/worlds'}{os.pathsep}."}

# A user's module. It notes each reset, pays as PAY says, and takes continuous actions if SMOOTH is set.
MODULE = """
import os, signal, gymnasium, numpy

class Mine(gymnasium.Walk):
    if "SMOOTH" in os.environ:
        action_space = gymnasium.Box(numpy.array([-1.4]), numpy.array([1.4]))

    def reset(self, seed):
        with open("resets", "a") as log:
            print(seed, file=log)
        if str(len(open("resets").readlines())) == os.environ.get("STOP_AT"):
            os.kill(os.getppid(), signal.SIGUSR1)
        self.seed, self.place, self.steps = seed, 2 + seed % 12, 0
        return None, {}

    def step(self, action):
        _, place, *rest = super().step(round(numpy.sum(action)))
        return None, eval(os.environ.get("PAY", "place")), *rest

gymnasium.Walk = Mine
"""
MINE = [*WALK, "--world", "gym:mine:Walk-v0"]


def arrays(path: Path, groups: Sequence[str] = ("vae", "rnn", "pool", "features")) -> Arrays:
    with h5py.File(path) as f:
        return {f"{group}/{name}": f[group][name][()] for group in groups for name in f[group]}


def follow(model: Arrays) -> tuple[np.ndarray, Arrays, np.ndarray]:
    """M along the pool: the h before each step, each head's output after it, and which steps are real."""
    z, actions = model["pool/z"], np.eye(3)[model["pool/actions"]]
    weight = np.hstack([model["rnn/lstm.weight_ih_l0"], model["rnn/lstm.weight_hh_l0"]])
    bias = model["rnn/lstm.bias_ih_l0"] + model["rnn/lstm.bias_hh_l0"]
    c = np.zeros((len(z), len(bias) // 4))
    h = [c]
    for t in range(actions.shape[1]):
        gates = np.hstack([z[:, t], actions[:, t], h[-1]]) @ weight.T + bias
        i, f, _, o = np.split(1 / (1 + np.exp(-gates)), 4, axis=1)
        c = f * c + i * np.tanh(np.split(gates, 4, axis=1)[2])
        h.append(o * np.tanh(c))
    h = np.stack(h, 1)
    names = [name.removesuffix(".bias") for name in model if name.endswith("_head.bias")]
    heads = {name[4:-5]: h[:, 1:] @ model[f"{name}.weight"][0] + model[f"{name}.bias"] for name in names}
    return h[:, :-1], heads, np.arange(actions.shape[1]) < model["pool/length"][:, None]


def wait_for_line(job: "subprocess.Popen[str]", start: str) -> None:
    assert any(line.startswith(start) for line in job.stdout), job.communicate()


def updates_saved(path: Path, network: bytes) -> int:
    with h5py.File(path) as f:
        return f["fit/updates"][()] if "fit/network" in f and f["fit/network"][()] == network else 0


@pytest.fixture(scope="module")
def learned(module_ctrles: Program) -> Path:
    module_ctrles(*BOX, "--out", "box.h5")
    return module_ctrles.folder / "box.h5"


@pytest.fixture
def mine(ctrles: Program) -> Program:
    (ctrles.folder / "mine.py").write_text(MODULE)
    return ctrles


def test_the_model_holds_its_world_pool_and_statistics(learned: Path) -> None:
    assert os.listdir(learned.parent) == ["box.h5"]
    model = arrays(learned, ("vae", "rnn", "pool", "features", "world", "training/held_out"))
    assert (model["world/name"], model["world/ball_radius"]) == (b"box-v2", 0.15)
    np.testing.assert_allclose(model["vae/background"][:, 0, 0] * 255, [18, 18, 22], atol=1e-4)
    mass = np.exp(model["pool/log_mass"])
    assert len(set(mass)) == 120 and ((mass >= 0.5) & (mass < 0.85) | (mass > 1.2) & (mass <= 2)).all()
    h, heads, _ = follow(model)
    assert set(heads) == {"reward", "hit", "mass"}
    np.testing.assert_allclose(model["features/h_std"], h.std((0, 1)), atol=1e-4)
    np.testing.assert_allclose(model["features/z_mean"], model["pool/z"][:, :-1].mean((0, 1)), atol=1e-4)
    assert np.corrcoef(heads["mass"][:, 10], model["pool/log_mass"])[0, 1] > 0.7
    for network in "vae", "reward":
        assert model[f"training/held_out/{network}_error"] < 0.6 * model[f"training/held_out/{network}_baseline"]
    with h5py.File(learned) as f:
        assert f["training/real_steps"][()] == (120 + 12) * 40


def test_gradients_on_three_ranks_match_those_on_one() -> None:
    command = [*MPIRUN, "-np", "3", UNIT_TESTS / "test_fit"]
    subprocess.run(command, env=os.environ | ONE_MACHINE, check=True, timeout=120)


def test_a_given_v_is_kept_with_its_world_on_any_number_of_ranks(ctrles: Program, learned: Path) -> None:
    data = ["--episodes", 120, "--steps", 40, "--pool", 120]
    ctrles("learn", *data, *M, "--vae", learned, "--mass-weight", 0, "--out", "é a/m.h5", ranks=3)
    ours = ctrles.folder / "é a/m.h5"
    np.testing.assert_equal(arrays(ours, ["vae", "pool", "world"]), arrays(learned, ["vae", "pool", "world"]))
    assert set(follow(arrays(ours))[1]) == {"reward", "hit"}
    with h5py.File(ours) as f:
        assert "training/world" not in f


def test_a_band_that_v_saw_is_not_recorded_as_new(ctrles: Program, learned: Path) -> None:
    command = ["learn", "--episodes", 120, "--steps", 40, *M, "--vae", learned]
    ctrles(*command, "--mass-holdout", 0.5, 0.7, "--out", "m.h5")
    with h5py.File(ctrles.folder / "m.h5") as mixed, h5py.File(learned) as pure:
        assert mixed["training/world/name"][()] == b"" and "training/world" not in pure


def test_stops_and_a_kill_change_no_bit(ctrles: Program, learned: Path) -> None:
    command, checkpoint = [*BOX, "--out", "m.h5"], ctrles.folder / "m.h5.checkpoint"
    assert "same command" in ctrles(*command, "--max-minutes", 1e-6, status=75).stderr
    for line, how in (
        ("training V", signal.SIGTERM),
        ("training V 1000/", signal.SIGKILL),
        ("training M", signal.SIGUSR1),
    ):
        job = ctrles.start(*command)
        wait_for_line(job, line)
        job.send_signal(how)
        assert job.wait() == (-how if how == signal.SIGKILL else 75)
    assert "--hidden was 32 and is now 33" in ctrles.refuses(*command, "--hidden", 33)
    damaged = bytearray(checkpoint.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    checkpoint.write_bytes(damaged)
    done = ctrles(*command, "--world", "box-v2")
    assert "damaged" in done.stderr and "Carrying on from update" in done.stdout
    np.testing.assert_equal(arrays(ctrles.folder / "m.h5"), arrays(learned))
    assert not checkpoint.exists()


def test_a_stalled_rank_ends_the_job_at_its_checkpoint(ctrles: Program) -> None:
    command, checkpoint = [*BOX, "--vae-updates", ENDLESS, "--out", "m.h5"], ctrles.folder / "m.h5.checkpoint"
    job = ctrles.start(*command, "--patience", 3, ranks=2)
    wait_until(lambda: checkpoint.exists() and updates_saved(checkpoint, b"V"), job)
    assert "m.h5" in ctrles.refuses(*command)
    os.kill(ranks_of(job)[1], signal.SIGSTOP)
    assert "has not answered" in job.communicate(timeout=60)[1] and job.returncode == 75
    wait_for_line(ctrles.start(*command), f"Carrying on from update {updates_saved(checkpoint, b'V')} of V")


def test_nothing_is_overwritten(ctrles: Program, learned: Path) -> None:
    model = shutil.copy(learned, ctrles.folder / "m.h5")
    assert "finished already" in ctrles(*BOX, "--out", model).stderr
    assert "--seed was 0 and is now 1" in ctrles.refuses(*BOX, "--out", model, "--seed", 1)
    assert model.read_bytes() == learned.read_bytes()
    for name in "a.h5", "b.h5.checkpoint":
        (ctrles.folder / name).write_text("notes")
        assert name in ctrles.refuses(*BOX, "--out", name[:4])
        assert (ctrles.folder / name).read_text() == "notes"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--world box-v3", "unknown world"),
        ("--mass-holdout 0.5 2", "next to no mass"),
        ("--mass-only 1 1.0000001", "next to none"),
        ("--world box-v1 --mass-only 0.6 0.7", "use --world box-v2"),
        ("--world box-v1 --mass-from-color", "means --world box-v2"),
        ("--world gym:Walk-v0 --ball-radius 0.1", "for the box"),
        ("--ball-radius 0.045", "paddle's height"),
        ("--vae gone.h5", "gone.h5"),
        ("--vae gone.h5 --z 8", "no effect"),
        ("--data gone", "gone"),
        ("--policy gone", "--policy"),
        ("--episodes 1000000 --steps 10000", "GB of memory"),
        ("--out new/", "not a folder"),
    ],
)
def test_bad_input_leaves_nothing(ctrles: Program, options: str, cause: str) -> None:
    assert cause in ctrles.refuses("learn", "--out", "new/m.h5", *options.split())
    assert not os.listdir(ctrles.folder)


def test_networks_that_learned_nothing_fail(ctrles: Program, learned: Path) -> None:
    assert "V is no better than the mean frame" in ctrles(*BOX, "--vae-updates", 1, status=1).stderr
    idle_m = ["learn", *WORLD, "--episodes", 20, "--vae", learned, *M, "--rnn-updates", 1]
    assert "no better than a constant" in ctrles(*idle_m, status=1).stderr
    assert not os.listdir(ctrles.folder)


def test_data_folders_of_different_lengths(ctrles: Program, learned: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(box, "RADIUS", 0.15)
    folders = [ctrles.folder / "a", ctrles.folder / "b"]
    box.collect(folders[0], 0, 40, 12, 0)
    box.collect(folders[1], 100, 30, 20, 0.5)
    command = ["learn", "--data", *folders, "--vae", learned, *M]
    ctrles(*command, "--out", "frames.h5")
    model = arrays(ctrles.folder / "frames.h5", ("rnn", "pool", "world"))
    assert model["world/ball_radius"] == 0.15 and list(model["pool/length"]) == 36 * [12] + 27 * [20]
    states = np.load(folders[0] / "states.npy")[:9, 1:]
    assert abs(follow(model)[1]["reward"][:9, :12] - (1 - abs(states[..., 0] - states[..., 4]))).mean() < 0.07

    (folders[0] / "frames.npy").unlink()
    assert "frames.npy" in ctrles.refuses(*command)
    for folder in folders:
        mu = 10 * np.pad(np.load(folder / "states.npy"), [(0, 0), (0, 0), (0, 9)])
        np.save(folder / "mu.npy", mu)
        np.save(folder / "logvar.npy", np.full_like(mu, -5))
    ctrles(*command, "--out", "latents.h5")
    np.testing.assert_equal(arrays(ctrles.folder / "latents.h5")["pool/z"][36], mu[0])


def test_an_outside_world_is_learned_in_its_own_units_and_played_once(mine: Program) -> None:
    command = [*MINE, "--out", "m.h5"]
    env = GYM | {"PAY": "100 * place - 5000"}
    mine(*command, env=env | {"STOP_AT": "20"}, status=75)
    mine(*command, env=env, ranks=2)
    seeds = np.loadtxt(mine.folder / "resets", dtype=np.int64)
    assert seeds.min() >= 2**32 and len(set(seeds)) == 45 + 4 and len(seeds) <= 45 + 4 + 1
    assert not list(mine.folder.glob("m.h5?*"))
    model = arrays(mine.folder / "m.h5")
    _, heads, real = follow(model)
    place = 2 + np.unique(seeds)[:45, None] % 12 + np.cumsum(model["pool/actions"] - 1, 1)
    assert abs(heads["reward"] - (100 * place - 5000))[real].mean() < 60
    ended = np.isin(place, (0, 15))
    assert (ended & real).any(1).tolist() == ended[np.arange(45), model["pool/length"] - 1].tolist()
    assert (heads["done"] > 0)[real & ended].mean() > 0.8 and (heads["done"] > 0)[real & ~ended].mean() < 0.1


def test_a_failed_network_costs_only_its_own_training(mine: Program) -> None:
    def resets() -> int:
        return len((mine.folder / "resets").read_text().split())

    command = [*MINE, "--out", "m.h5"]
    for plays in 1, 2:  # the same command starts afresh, since only a mended world could help it
        assert "V is no better" in mine(*command, "--vae-updates", 1, env=GYM, status=1).stderr
        assert resets() == plays * 49
    assert "no better than a constant" in mine(*command, "--rnn-updates", 1, env=GYM, status=1).stderr
    done = mine(*command, env=GYM)
    assert "training V" not in done.stdout and resets() == 2 * 49
    assert not list(mine.folder.glob("m.h5?*"))
    mine(*MINE, "--out", "straight.h5", env=GYM)
    np.testing.assert_equal(arrays(mine.folder / "m.h5"), arrays(mine.folder / "straight.h5"))


def test_other_episodes_keep_nothing_of_a_failed_job(mine: Program) -> None:
    mine(*MINE, "--out", "m.h5", "--rnn-updates", 1, env=GYM, status=1)
    assert "training V" in mine(*MINE, "--out", "m.h5", "--episodes", 40, env=GYM).stdout
    assert len((mine.folder / "resets").read_text().split()) == 49 + 44
    assert not list(mine.folder.glob("m.h5?*"))


def test_a_constant_reward_needs_endings_that_cost_something(mine: Program) -> None:
    assert "every step earned 0" in mine(*MINE, "--out", "m.h5", env=GYM | {"PAY": "0"}, status=1).stderr
    assert not list(mine.folder.glob("m.h5*"))
    mine(*MINE, "--out", "m.h5", env=GYM | {"PAY": "0.1"})
    assert (follow(arrays(mine.folder / "m.h5"))[1]["reward"] == np.float32(0.1)).all()


def test_a_second_round_plays_the_evolved_controller(mine: Program) -> None:
    env = GYM | {"SMOOTH": ""}
    mine(*MINE, "--out", "first.h5", env=env)
    train = ["--model", "first.h5", "--generations", 15, "--warmup", 1, "--dream-steps", 3, "--out", "run"]
    mine("train", *train, "--real-eval-every", 0, "--no-eval")
    (mine.folder / "resets").unlink()
    assert "name it again with --world" in mine.refuses(*WALK, "--policy", "run", env=env)
    assert not (mine.folder / "resets").exists()
    mine(*MINE, "--policy", "run", "--out", "second.h5", env=env)
    first, second = (arrays(mine.folder / name)["pool/actions"] for name in ("first.h5", "second.h5"))
    np.testing.assert_equal(first[:15, 0], second[:15, 0])
    assert abs(first[15:, 0].mean()) < 0.5 < second[15:, 0].mean() <= 1.4
