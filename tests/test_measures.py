"""The measures, against published rows, NumPy, and what theory says of a controller that is built by hand."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import Program
from evaluation import PADDLE, TINY_SEARCH, WALK, ball, set_drive, summary, table, write_hand_built

TERCILES = ["all", "light", "medium", "heavy"]
TERMS = ["x_err", "ball_vx", "ball_vy", "paddle_vx", "speed", "speed_x_err", "speed_ball_vx"]

# With these weights the drive is x_err at mass 1, and gain(mass) * (ball_x - 1/2) - (paddle_x - 1/2) at any other.
WEIGHTS = np.linalg.lstsq(np.stack([ball(np.array(1.0)), PADDLE]), [1, -1], rcond=None)[0]


@pytest.fixture(scope="module")
def baselines(module_ctrles: Program) -> Path:
    module_ctrles("eval", "--out", "baselines", "--traces", 150, "--no-gifs")
    return module_ctrles.folder / "baselines"


@pytest.fixture(scope="module")
def hand_built(module_ctrles: Program) -> Path:
    """So few episodes that the recolour test takes every frame that it may."""
    folder = module_ctrles.folder
    write_hand_built(folder / "hand.h5")
    module_ctrles(
        "--model", "hand.h5", "--inputs", "z", *TINY_SEARCH, "--real-eval-every", 0, "--no-eval", "--out", "c"
    )
    set_drive(folder / "c", WEIGHTS)
    module_ctrles("eval", "c", "--episodes", 4, "--holdout-episodes", 0, "--traces", 4, "--no-gifs", "--out", "v2")
    return folder / "v2"


def test_the_published_rows_come_out_exactly(baselines: Path) -> None:
    rows = summary(baselines)
    published = {
        "stay": {"hits": [142, 68, 47, 27], "interceptions": [142, 68, 47, 27], "visits": [317, 162, 101, 54]},
        "oracle": {"hits": [292, 154, 85, 53], "interceptions": [284, 147, 85, 52], "visits": [286, 148, 86, 52]},
    }
    for policy, counts in published.items():
        assert rows.loc[policy].loc[TERCILES, list(counts)].to_dict("list") == counts
    stay, oracle = rows.loc["stay", "all"], rows.loc["oracle", "all"]
    assert [stay.caught, stay.chances, oracle.caught, oracle.chances] == [139, 308, 279, 282]
    assert np.round([stay.gap, oracle.gap], 6).tolist() == [0.278060, 0.069400]
    leads = [stay.lead_a, stay.lead_b, oracle.lead_a, oracle.lead_b]
    assert np.round(leads, 4).tolist() == [5.3451, 31.3028, 5.3099, 8.8310]
    assert np.isnan(stay.sign_agreement)
    assert [stay.sign_frames, oracle.sign_frames, oracle.sign_agreement] == [0, 3378, 1]
    for row, interval in ((stay, [0.389, 0.508]), (oracle, [0.975, 1.010])):
        assert [row.interceptions_per_visit_low, row.interceptions_per_visit_high] == pytest.approx(interval, abs=0.01)
    light, medium, heavy = (rows.loc["stay", tercile] for tercile in TERCILES[1:])
    assert light.mass_max < 0.698994 < medium.mass_min < medium.mass_max < 1.408621 < heavy.mass_min


def test_the_holdout_has_only_the_band(baselines: Path) -> None:
    held = summary(baselines, "holdout").loc["oracle", "all"]
    assert held.episodes == 60
    assert 0.85 <= held.mass_min < held.mass_max <= 1.2


def test_differences_and_shares_are_paired(baselines: Path) -> None:
    draws = np.random.default_rng(0).integers(150, size=(4000, 150))
    with h5py.File(baselines / "eval.h5") as file:
        rates = {
            name: group["caught"][:][draws].sum(1) / group["chances"][:][draws].sum(1)
            for name, group in file["main"].items()
        }
    rows = table(baselines, "differences").query("split == 'main' and measure == 'catch_rate'")
    assert len(rows) == 3
    for row in rows.itertuples():
        low, high = np.percentile(rates[row.policy] - rates[row.against], [2.5, 97.5])
        assert [row.low, row.high] == pytest.approx([low, high], abs=0.008)
        assert row.within_noise == (low < 0 < high)
    oracle = summary(baselines).loc["oracle", "all"]
    assert oracle.catch_rate_low < oracle.catch_rate_of_oracle_low == oracle.catch_rate_of_oracle_high == 1


def test_the_normalised_lead_follows_from_the_traces(baselines: Path) -> None:
    with h5py.File(baselines / "eval.h5") as file:
        states, contacts = file["main/oracle/trace/state"][:], file["main/oracle/trace/contact"][:]
    shares = []
    for episode, c in np.argwhere(np.diff(contacts.astype(int), prepend=0) == 1):
        s = states[episode, : c + 1][::-1]
        lead = np.cumprod(abs(s[0, 0] - s[1:61, 4]) < 0.13).sum()
        if descent := np.cumprod(s[:, 3] < 0).sum():
            shares.append(min(lead / descent, 1))
    assert summary(baselines).loc["oracle", "all"].lead_b_normalised == pytest.approx(np.mean(shares))


def test_colour_moves_neither_the_oracle_nor_the_null(baselines: Path, hand_built: Path) -> None:
    oracle = summary(baselines).loc["oracle"]
    assert (oracle[["recolour_effect", "recolour_flips", "recolour_slope", "recolour_null"]] == 0).all(axis=None)
    assert 290 <= oracle.recolour_frames["all"] <= 300
    controller = summary(hand_built).loc["c", "all"]
    assert controller.recolour_null == 0 < controller.recolour_effect


def approach_frames(folder: Path, first: int) -> tuple[np.ndarray, np.ndarray]:
    """Their states and drives."""
    with h5py.File(folder / "eval.h5") as file:
        states, logits = (file[f"main/c/trace/{name}"][:, first:200].astype(float) for name in ("state", "logits"))
    chosen = (states[..., 3] < 0) & (states[..., 1] < 0.5)
    return states[chosen], logits[chosen] @ [-1, 0, 1]


def drive_in_theory(states: np.ndarray, mass: np.ndarray) -> np.ndarray:
    return ball(mass) @ WEIGHTS * (states[:, 0] - 0.5) - (states[:, 4] - 0.5)


def regression(s: np.ndarray, drive: np.ndarray) -> list[float]:
    """Both R², then the coefficients."""
    x_err, speed = s[:, 0] - s[:, 4], 0.022 / s[:, 7]
    columns = np.c_[x_err, s[:, [2, 3, 5]], speed, speed * x_err, speed * s[:, 2], drive]
    columns = (columns - columns.mean(0)) / columns.std(0)
    plain, full = (np.linalg.lstsq(columns[:, :terms], columns[:, 7], rcond=None) for terms in (5, 7))
    return [*(1 - fit[1][0] / len(s) for fit in (plain, full)), *full[0]]


def test_the_regression_is_that_of_numpy_and_of_the_drive_in_theory(module_ctrles: Program, hand_built: Path) -> None:
    """It takes many masses to tell x_err from its product with speed."""
    module_ctrles("eval", "c", "--episodes", 60, "--holdout-episodes", 0, "--traces", 60, "--no-gifs", "--out", "many")
    many = hand_built.parent / "many"
    s, drive = approach_frames(many, 0)
    theory = drive_in_theory(s, s[:, 7])
    assert abs(drive - theory).max() < 0.25 / 64  # a quarter of a pixel
    reported = summary(many).loc["c", "all"][["r2", "r2_with_products", *(f"coef_{term}" for term in TERMS)]]
    assert reported.tolist() == pytest.approx(regression(s, drive))
    assert reported.tolist() == pytest.approx(regression(s, theory), abs=0.02)


def test_the_recolour_slope_is_that_of_the_drive_in_theory(hand_built: Path) -> None:
    s, _ = approach_frames(hand_built, 8)
    s = s[abs(s[:, 0] - s[:, 4]) > 0.02]
    masses = np.array([[0.5], [1], [2]])
    true = drive_in_theory(s, s[:, 7])
    change = (drive_in_theory(s, masses) - true) / true.std()
    slope = np.polyfit((np.log(masses / s[:, 7]) * np.sign(s[:, 0] - s[:, 4])).ravel(), change.ravel(), 1)[0]
    row = summary(hand_built).loc["c", "all"]
    assert row.recolour_frames == len(s)
    assert abs(slope) > 0.1
    assert [row.recolour_slope, row.recolour_effect] == pytest.approx([slope, abs(change).mean()], rel=0.02)
    assert row.recolour_flips == pytest.approx(np.mean(np.sign(true + change * true.std()) != np.sign(true)), abs=0.02)


def test_where_mass_is_constant_the_drive_is_x_err(module_ctrles: Program, hand_built: Path) -> None:
    module_ctrles("eval", "c", "--world", "box-v1", "--episodes", 12, "--no-gifs", "--out", "v1")
    rows = summary(hand_built.parent / "v1")
    assert set(rows.index.get_level_values("tercile")) == {"all"}
    row = rows.loc["c", "all"]
    assert [row.r2, row.coef_x_err, row.coef_ball_vx, row.coef_paddle_vx] == pytest.approx([1, 1, 0, 0], abs=0.01)
    assert row.sign_agreement == 1
    assert row[["coef_speed", "coef_speed_x_err", "recolour_effect"]].isna().all()


def test_a_random_walk_loses_the_mass_as_fast_as_theory_says(hand_built: Path) -> None:
    rows = table(hand_built, "conservation").set_index(["temperature", "step"]).mass_correlation
    assert (rows[0.0] > 0.999).all()
    rng = np.random.default_rng(0)
    log_masses = np.linspace(np.log(0.5), np.log(2), 300)
    ramp = ball(np.exp(log_masses)) / (np.pi * 0.08**2)
    true = rng.choice(np.flatnonzero((log_masses < np.log(0.85)) | (log_masses > np.log(1.2))), 3000)
    for temperature, step in ((0.5, 200), (1.0, 50), (1.0, 200)):
        seen = np.clip(ramp[true] + rng.normal(size=(3000, 3)) * 255 * WALK * temperature * step**0.5, 0, 237)
        read = ((seen[:, None] - ramp) ** 2).sum(2).argmin(1)
        assert 1 - rows[temperature, step] == pytest.approx(1 - np.corrcoef(true, read)[0, 1], rel=0.35)


def test_every_step_fills_in_the_same_curves(hand_built: Path, ctrles: Program) -> None:
    few = ["--episodes", 1, "--holdout-episodes", 0, "--steps", 1, "--no-gifs"]
    ctrles("eval", hand_built.parent / "c", *few, "--every-step", "--out", ".", ranks=2)
    fine, coarse = (table(f, "conservation").set_index(["temperature", "step"]) for f in (ctrles.folder, hand_built))
    assert list(fine.loc[1.0].index) == list(range(201))
    assert fine.mass_correlation[coarse.index].tolist() == coarse.mass_correlation.tolist()
    assert table(ctrles.folder, "models").useful_horizon[0] == fine.ball_error[0.0].gt(0.08).idxmax()


def test_the_built_in_model_keeps_its_mass(ctrles: Program) -> None:
    ctrles(*TINY_SEARCH, "--real-eval-every", 0, "--precision", "fp32", "--no-eval", "--out", "run")
    ctrles("eval", "run", "--episodes", 1, "--holdout-episodes", 0, "--steps", 1, "--no-gifs", "--out", ".")
    rows = table(ctrles.folder, "conservation").set_index(["temperature", "step"])
    assert rows.mass_correlation[1.0, 150] >= 0.85
    (horizon,) = table(ctrles.folder, "models").useful_horizon
    astray = (rows.ball_error[0.0] > 0.08).cummax()
    assert astray.tolist() == (astray.index >= horizon).tolist() or (horizon == 200 and not astray.any())
