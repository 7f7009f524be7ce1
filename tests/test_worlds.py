"""Gymnasium and plug-in worlds, through the program. GYM_PYTHON names an interpreter with gymnasium and pygame."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from conftest import ROOT, Program

MOCK = {"PYTHONPATH": str(ROOT / "tests/worlds"), "PYTHONDONTWRITEBYTECODE": "1"}
PYTHON = ["--python", sys.executable]
LEARN = "learn --out m.h5 --episodes 24 --z 4 --channels 4 --hidden 8 --vae-updates 400 --vae-batch 8 --rnn-updates 400"
LEARN_CATCH = """learn --out m.h5 --episodes 150 --steps 90 --z 6 --channels 8 --vae-updates 1000 --vae-batch 4
--vae-rate 0.002 --hidden 24 --rnn-updates 600 --rnn-batch 16 --window 6 --rnn-rate 0.01"""
WALK = ["--world", "gym:mine:Walk-v0", *PYTHON]
TRAIN = "train --model m.h5 --fitness real --popsize 4 --rollouts 3 --generations 3 --real-eval-every 0 --no-eval"


def history(run: Path) -> list[float]:
    with h5py.File(run / "run.h5") as f:
        return [*f["history/mean"], *f["controller/params_final"]]


@pytest.fixture(scope="module")
def learned(module_ctrles: Program) -> Path:
    (module_ctrles.folder / "mine.py").write_text("")
    module_ctrles(*LEARN.split(), *WALK, env=MOCK)
    return module_ctrles.folder / "m.h5"


def test_a_module_must_be_named_again_and_real_fitness_is_the_same_on_any_ranks(ctrles: Program, learned: Path) -> None:
    shutil.copy(learned, ctrles.folder)
    (ctrles.folder / "mine.py").write_text("open('imported', 'w').close()")
    (ctrles.folder / "numpy.py").write_text("raise SystemExit('a file that nobody named was run')")
    assert "--world" in ctrles.refuses(*TRAIN.split(), *PYTHON, env=MOCK)
    assert not (ctrles.folder / "imported").exists()
    for ranks in (1, 3):
        ctrles(*TRAIN.split(), *WALK, "--out", ranks, ranks=ranks, env=MOCK)
    assert (ctrles.folder / "imported").exists()
    assert history(ctrles.folder / "1") == history(ctrles.folder / "3")
    assert len(set(history(ctrles.folder / "1")[:3])) > 1


def test_an_exception_ends_every_rank_with_one_message(ctrles: Program) -> None:
    job = ctrles("eval", "--world", "gym:FaultyRaise", *PYTHON, ranks=2, env=MOCK, status=1)
    assert job.stderr.count("ValueError: the wheel came off") == 1


def test_the_example_builds_against_the_header_alone_is_learned_and_must_be_named_again(ctrles: Program) -> None:
    for source in ("io/worlds/ctrles_world.h", "docs/examples/catch.c"):
        shutil.copy(ROOT / source, ctrles.folder)
    subprocess.run(["cc", "-shared", "-fPIC", "-I.", "-o", "libcatch.so", "catch.c"], cwd=ctrles.folder, check=True)
    ctrles(*LEARN_CATCH.split(), "--world", "./libcatch.so")  # which fails unless V and M beat their baselines
    with h5py.File(ctrles.folder / "m.h5") as f:
        assert f["pool/length"][:].min() < f["pool/length"][:].max() == 90
        assert "rnn/done_head.weight" in f
    assert "--world" in ctrles.refuses(*TRAIN.split())
    ctrles(*TRAIN.split(), "--world", "./libcatch.so", "--out", "run")
    assert any(history(ctrles.folder / "run"))


@pytest.mark.skipif("GYM_PYTHON" not in os.environ, reason="GYM_PYTHON is not set")
def test_real_gymnasium_gives_its_endings_and_limits(ctrles: Program) -> None:
    for name in ("CartPole-v1", "Pendulum-v1"):
        python = os.environ["GYM_PYTHON"]
        ctrles("eval", "--world", f"gym:{name}", "--python", python, "--episodes", 4, "--no-gifs", "--out", name)
    with h5py.File(ctrles.folder / "CartPole-v1/eval.h5") as f:
        assert list(f["main/random/return"]) == list(f["main/random/length"])
        assert max(f["main/random/length"]) < 100
    with h5py.File(ctrles.folder / "Pendulum-v1/eval.h5") as f:
        assert list(f["main/random/length"]) == [200] * 4
        assert max(f["main/random/return"]) < 0
