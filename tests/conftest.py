"""Runs the program as a user would. CTRLES and BUILD name another build of it, and MPIRUN another launcher."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("CTRLES", ROOT / "ctrlES")).resolve()
UNIT_TESTS = ROOT / os.environ.get("BUILD", "build/release") / "tests/unit"
MPIRUN = [os.environ.get("MPIRUN", "mpirun"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]

# Every test stays on one machine, and MPI starts several times faster when it need not look for a network.
ONE_MACHINE = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^tcp,openib,ofi,uct", "OMPI_MCA_ess_singleton_isolated": "1"}


class Program:
    """ctrlES, run in one folder. One rank runs with no launcher."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.started: list[subprocess.Popen[str]] = []

    def start(
        self, *args: object, ranks: int = 1, env: Mapping[str, str] | None = None, **popen: Any
    ) -> subprocess.Popen[str]:
        """Starts a job in a session of its own. It is ended with the test."""
        launcher = [*MPIRUN, "-np", str(ranks)] if ranks > 1 else []
        defaults = {
            "cwd": self.folder,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        job = subprocess.Popen(
            [*launcher, str(PROGRAM), *map(str, args)],
            env={**os.environ, **ONE_MACHINE, **(env or {})},
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            **{**defaults, **popen},
        )
        self.started.append(job)
        return job

    def __call__(
        self, *args: object, status: int | None = 0, timeout: float = 300, **start: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs a job to its end, and checks its exit code unless `status` is None."""
        job = self.start(*args, **start)
        out, err = job.communicate(timeout=timeout)
        assert status in (None, job.returncode), f"{job.args} exited with {job.returncode}:\n{out}\n{err}"
        return subprocess.CompletedProcess(job.args, job.returncode, out, err)

    def refuses(self, *args: object, **start: Any) -> str:
        """Checks for exit code 2 and exactly one message, and returns that message."""
        err = self(*args, status=2, **start).stderr
        messages = [line for line in err.splitlines() if line.startswith("ctrlES: ")]
        assert len(messages) == 1, err
        return messages[0]

    def end_jobs(self) -> None:
        for job in self.started:
            job.terminate()  # mpirun passes this on to its ranks
            try:
                job.wait(timeout=10)
            except subprocess.TimeoutExpired:
                job.kill()


@pytest.fixture
def ctrles(tmp_path: Path) -> Iterator[Program]:
    """The program, in the test's own tmp_path."""
    program = Program(tmp_path)
    yield program
    program.end_jobs()


@pytest.fixture(scope="module")
def module_ctrles(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Program]:
    """The program, in a folder that a module's tests share."""
    program = Program(tmp_path_factory.mktemp("shared"))
    yield program
    program.end_jobs()
