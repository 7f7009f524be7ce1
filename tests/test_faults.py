"""`ctrlES train` under signals, stalls, kills and damage. tests/checks/faults.py has the long versions."""

import os
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from conftest import PROGRAM, ROOT, Program
from tiny import CHECKS, DREAM, ENDLESS, generations, outcome, ranks_of, wait_until, write_model

TRAIN = ["--model", "m.h5", "--no-eval", *DREAM, *CHECKS]


@pytest.fixture
def run(tmp_path: Path) -> Path:
    write_model(tmp_path / "m.h5")
    return tmp_path / "run"


def start_endless(ctrles: Program, run: Path, ranks: int) -> "subprocess.Popen[str]":
    job = ctrles.start(*TRAIN, "--generations", ENDLESS, "--out", run, ranks=ranks)
    wait_until(lambda: generations(run), job)
    return job


def assert_carries_on_exactly(ctrles: Program, run: Path) -> None:
    total = generations(run) + 3
    assert "Carrying on" in ctrles(*TRAIN, "--generations", total, "--out", run).stdout
    ctrles(*TRAIN, "--generations", total, "--out", "undisturbed")
    assert outcome(run) == outcome(run.parent / "undisturbed")


@pytest.mark.parametrize(("ranks", "number"), [(1, signal.SIGTERM), (1, signal.SIGINT), (2, signal.SIGUSR1)])
def test_a_signal_saves_and_exits_75(ctrles: Program, run: Path, ranks: int, number: int) -> None:
    job = start_endless(ctrles, run, ranks)
    job.send_signal(number)
    message = job.communicate(timeout=60)[1]
    assert job.returncode == 75
    assert f"stopped after {generations(run)} of" in message
    assert_carries_on_exactly(ctrles, run)


def test_the_shortest_time_limit_still_makes_progress(ctrles: Program, run: Path) -> None:
    message = ctrles(*TRAIN, "--generations", ENDLESS, "--max-minutes", 1e-9, status=75).stderr
    (folder,) = (run.parent / "runs").iterdir()
    assert f"--out runs/{folder.name}" in message
    assert generations(folder) > 0


def test_a_killed_worker_ends_the_job_and_leaves_no_lock(ctrles: Program, run: Path) -> None:
    job = start_endless(ctrles, run, 2)
    assert "another job" in ctrles.refuses(*TRAIN, "--out", run)
    os.kill(ranks_of(job)[1], signal.SIGKILL)
    job.communicate(timeout=60)
    assert job.returncode != 0
    assert_carries_on_exactly(ctrles, run)


def test_a_stalled_worker_is_named_and_changes_nothing(ctrles: Program, run: Path) -> None:
    job = start_endless(ctrles, run, 3)
    os.kill(ranks_of(job)[2], signal.SIGSTOP)
    before = generations(run)
    wait_until(lambda: generations(run) > before + 5, job)
    os.kill(ranks_of(job)[1], signal.SIGUSR1)  # a worker passes it on
    message = job.communicate(timeout=60)[1]
    assert job.returncode == 75
    assert f"rank 2 on {socket.gethostname()[:63]}" in message
    assert_carries_on_exactly(ctrles, run)


def test_a_reader_does_not_get_in_the_way(ctrles: Program, run: Path) -> None:
    ctrles(*TRAIN, "--generations", 2, "--out", run)
    with h5py.File(run / "run.h5") as held:
        for total in 4, 6:
            ctrles(*TRAIN, "--generations", total, "--out", run)
        assert len(held["history/best"][()]) == 2
    assert generations(run) == 6


@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(ctrles: Program, run: Path, keep: float) -> None:
    for total in 2, 6:
        ctrles(*TRAIN, "--generations", total, "--out", run)
    whole = outcome(run)
    os.truncate(run / "run.h5", int(keep * (run / "run.h5").stat().st_size))
    assert "run.h5 is damaged" in ctrles(*TRAIN, "--generations", 6, "--out", run).stderr
    assert outcome(run) == whole
    assert (run / "run.h5.damaged").exists()


def test_a_failed_save_keeps_the_last_checkpoint(ctrles: Program, run: Path) -> None:
    def limit_files() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    ctrles(*TRAIN, "--generations", 2, "--out", run)
    message = ctrles(*TRAIN, "--generations", 4, "--out", run, status=1, preexec_fn=limit_files).stderr
    assert "cannot write" in message
    assert generations(run) == 2
    assert_carries_on_exactly(ctrles, run)


def test_a_newer_checkpoint_is_not_taken_for_a_damaged_one(ctrles: Program, run: Path) -> None:
    for total in 2, 4:
        ctrles(*TRAIN, "--generations", total, "--out", run)
    with h5py.File(run / "run.h5", "a") as f:
        f.attrs["format_version"] = 99
    assert "newer ctrlES" in ctrles.refuses(*TRAIN, "--out", run)
    assert generations(run) == 4


def test_a_failure_on_one_worker_is_one_message_that_names_it(ctrles: Program, run: Path) -> None:
    """As on a node that lacks the user's packages. The second half of the line starts rank 2."""
    write_model(ctrles.folder / "m.h5", world="")
    words = ["--model", "m.h5", "--no-eval", "--fitness", "real", "--popsize", 10, "--rollouts", 7, *CHECKS]
    words += ["--world", "gym:Walk-v0", "--python", sys.executable, "--out", run]
    worker = [":", "-np", 1, "env", "PYTHONPATH=", PROGRAM, *words]
    mock = {"PYTHONPATH": str(ROOT / "tests/worlds"), "PYTHONDONTWRITEBYTECODE": "1"}
    assert "(rank 2 on" in ctrles.refuses(*words, "--generations", ENDLESS, *worker, ranks=2, env=mock, timeout=60)
