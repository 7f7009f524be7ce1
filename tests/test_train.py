"""`ctrlES train`: its results, its settings, and carrying a run on."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import Program
from tiny import CHECKS, DREAM, outcome, write_model

BASE = ["--model", "m.h5", "--no-eval"]
TRAIN = [*BASE, *DREAM, *CHECKS]
REAL = [*BASE, *CHECKS, "--fitness", "real", "--popsize", 6, "--rollouts", 3]


@pytest.fixture(autouse=True)
def model(tmp_path: Path) -> Path:
    return write_model(tmp_path / "m.h5")


def read(folder: Path, name: str) -> np.ndarray:
    with h5py.File(folder / "run.h5") as f:
        return f[name][()]


def files(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("settings", [TRAIN, REAL], ids=["dream", "real"])
def test_any_number_of_ranks_gives_the_same_bits(ctrles: Program, tmp_path: Path, settings: list) -> None:
    for ranks in 1, 2, 3, 4, 7:
        ctrles(*settings, "--generations", 6, "--out", ranks, ranks=ranks)
        assert outcome(tmp_path / str(ranks)) == outcome(tmp_path / "1")
    assert read(tmp_path / "1", "controller/params_final").any()


def test_a_population_sent_in_parts_gives_the_same_bits(ctrles: Program, tmp_path: Path) -> None:
    for ranks in 1, 3:
        ctrles(*BASE, *CHECKS, "--popsize", 75, "--rollouts", 5, "--generations", 3, "--out", ranks, ranks=ranks)
    assert outcome(tmp_path / "3") == outcome(tmp_path / "1")


@pytest.mark.parametrize("popsize", [10, 75])
def test_fitness_rises(ctrles: Program, tmp_path: Path, popsize: int) -> None:
    """It would not if returns reached the wrong candidates."""
    settings = ["--popsize", popsize, "--rollouts", 7, "--dream-steps", 20, "--temperature", 0, "--real-eval-every", 0]
    ctrles(*BASE, *settings, "--generations", 60, "--out", "a")
    best, mean, worst = (read(tmp_path / "a", f"history/{name}") for name in ("best", "mean", "worst"))
    assert (best >= mean - 1e-9).all()
    assert (mean >= worst - 1e-9).all()
    assert mean[-20:].mean() - mean[0] > 0.5 * (best[0] - mean[0])


def test_a_run_records_its_checks_samples_and_platform(ctrles: Program, tmp_path: Path) -> None:
    said = ctrles(*TRAIN, "--generations", 10, "--isa", "portable", "--precision", "int8").stdout
    (run,) = (tmp_path / "runs").iterdir()
    assert "portable, int8" in said
    assert (read(run, "platform/isa"), read(run, "platform/precision")) == (b"portable", b"int8")
    assert list(read(run, "checks/generation")) == [0, 4, 8, 9]
    assert [read(run, f"samples/{kind}") for kind in ("dream", "fitness", "checks")] == [10 * 70 * 20, 0, 4 * 5 * 40]
    assert (np.diff(read(run, "history/wall_s")) > 0).all()


def test_best_real_is_the_mean_at_the_latest_best_check(ctrles: Program, tmp_path: Path) -> None:
    settings = [*BASE, *DREAM, "--real-eval-every", 2, "--real-eval-episodes", 12, "--real-steps", 100]
    ctrles(*settings, "--generations", 14, "--out", "a")
    score, generation = read(tmp_path / "a", "checks/score"), read(tmp_path / "a", "checks/generation")
    assert len(set(score)) > 1
    ctrles(*settings, "--generations", generation[score == score.max()][-1] + 1, "--out", "b")
    best, final = read(tmp_path / "a", "controller/params_best_real"), read(tmp_path / "b", "controller/params_final")
    assert np.array_equal(best, final)


def test_every_setting_changes_the_run(ctrles: Program, tmp_path: Path) -> None:
    variants = ["", "--seed 1", "--inputs z", "--inputs h", "--reward hit", "--reward mix", "--reward mix --lam 2"]
    variants += ["--temperature 0.5", "--warmup 3", "--pin-mass", "--sigma0 0.1", "--precision int8"]
    for i, variant in enumerate(variants):
        precision = [] if "precision" in variant else ["--precision", "fp32"]
        ctrles(*TRAIN, *variant.split(), *precision, "--generations", 3, "--out", i)
    assert len({tuple(outcome(tmp_path / str(i)).values()) for i in range(len(variants))}) == len(variants)


def test_an_extended_run_equals_one_that_was_that_long(ctrles: Program, tmp_path: Path) -> None:
    ctrles(*TRAIN, "--generations", 11, "--out", "whole")
    for generations, ranks in (3, 1), (5, 2), (11, 1):
        ctrles(*TRAIN, "--generations", generations, "--out", "é parts", ranks=ranks)
    assert outcome(tmp_path / "é parts") == outcome(tmp_path / "whole")
    before = files(tmp_path / "whole")
    assert "are done" in ctrles(*TRAIN, "--generations", 11, "--out", "whole").stdout
    assert files(tmp_path / "whole") == before


def test_another_run_is_refused_and_nothing_changes(ctrles: Program, tmp_path: Path, model: Path) -> None:
    ctrles(*TRAIN, "--generations", 3, "--out", "a")
    before = files(tmp_path / "a")
    message = ctrles.refuses(*TRAIN, "--seed", 4, "--temperature", 0.5, "--out", "a", ranks=2)
    assert "--seed was 0 and is now 4" in message
    assert "--temperature was 1 and is now 0.5" in message
    assert "3 generations already" in ctrles.refuses(*TRAIN, "--generations", 2, "--out", "a")
    write_model(model, seed=1)
    assert "another model" in ctrles.refuses(*TRAIN, "--out", "a")
    assert files(tmp_path / "a") == before


def test_a_change_of_instruction_set_is_mentioned(ctrles: Program, tmp_path: Path) -> None:
    ctrles(*TRAIN, "--generations", 1, "--out", "a")
    if read(tmp_path / "a", "platform/isa") == b"portable":
        pytest.skip("this CPU has one instruction set")
    assert "bits may differ" in ctrles(*TRAIN, "--generations", 2, "--isa", "portable", "--out", "a").stderr


@pytest.mark.parametrize("name", ["model.h5", "run.h5"])
def test_a_file_of_another_origin_is_kept(ctrles: Program, tmp_path: Path, name: str) -> None:
    (tmp_path / "a").mkdir()
    write_model(tmp_path / "a" / name, seed=1)
    before = files(tmp_path / "a")
    assert "will not be overwritten" in ctrles.refuses(*TRAIN, "--out", "a")
    assert files(tmp_path / "a") == before


def test_init_starts_from_a_run_with_its_model_and_inputs(ctrles: Program, tmp_path: Path) -> None:
    ctrles(*TRAIN, "--inputs", "h", "--generations", 5, "--out", "a")
    ctrles(*DREAM, *CHECKS, "--no-eval", "--init", "a", "--sigma0", 1e-6, "--generations", 1, "--out", "b")
    first, second = (read(tmp_path / run, "controller/params_final") for run in "ab")
    assert np.abs(first).max() > 0.1
    assert np.allclose(first, second, atol=1e-4)
    assert "sees h, not z" in ctrles.refuses("--init", "a", "--inputs", "z")
    assert "12 units" in ctrles.refuses("--init", "a", "--model", write_model(tmp_path / "wide.h5", hidden=20))


@pytest.mark.parametrize(
    ("words", "notice"),
    [
        ("--world box-v1", "own world is box-v2"),
        ("--ball-radius 0.1", "radius 0.08"),
        ("--mass-holdout 0.8 1", "did not hold out all of 0.8 to 1"),
        ("--mass-holdout 1 1.3", "did not hold out all of 1 to 1.3"),
        ("--mass-from-color --mass-holdout 0.85 1.2", ""),
        ("--mass-from-color", ""),
    ],
)
def test_a_world_that_the_model_did_not_learn_is_mentioned(ctrles: Program, words: str, notice: str) -> None:
    said = ctrles(*TRAIN, *words.split(), "--precision", "fp32", "--generations", 1).stderr
    assert notice in said if notice else not said


def test_a_dream_needs_no_world_and_no_vae(ctrles: Program, tmp_path: Path, model: Path) -> None:
    with h5py.File(model, "a") as f:
        del f["vae"]
    assert "need V" in ctrles.refuses(*TRAIN, "--out", "a")
    ctrles(*BASE, *DREAM, "--real-eval-every", 0, "--generations", 2, "--out", "a")
    with h5py.File(model, "a") as f:
        del f["world"]
    assert "no real checks" in ctrles("--model", model, *DREAM, "--generations", 2, "--out", "b").stderr
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")
    assert "controller/params_best_real" not in outcome(tmp_path / "a")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--model none.h5", "none.h5"),
        ("--model m.h5 --warmup 20", "--warmup 20"),
        ("--model m.h5 --rnn rnn.pt", "--model"),
        ("--init none", "none does not exist"),
    ],
)
def test_bad_input_leaves_no_folder(ctrles: Program, tmp_path: Path, words: str, cause: str) -> None:
    assert cause in ctrles.refuses(*words.split(), "--out", "a/b")
    assert not (tmp_path / "a").exists()


def test_a_rank_alone_in_a_slurm_job_says_so(ctrles: Program) -> None:
    assert "running as one rank" in ctrles(*TRAIN, "--generations", 1, env={"SLURM_NTASKS": "4"}).stderr
