"""The Slurm scripts, against stand-ins that record their arguments. `make test-slurm` uses a real Slurm."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "bin").mkdir()
        for tool, body in {"sbatch": "echo '41;cluster'", "srun": 'exit "${STATUS:-0}"', "scontrol": ""}.items():
            self.tool(tool, body)

    def tool(self, name: str, body: str) -> None:
        path = self.folder / "bin" / name
        path.write_text(f"#!/bin/bash\nprintf '%s\\n' \"$@\" '' >>{name}.log\n{body}\n")
        path.chmod(0o755)

    def calls(self, name: str) -> list[list[str]]:
        log = self.folder / f"{name}.log"
        return [call.split("\n") for call in log.read_text().split("\n\n")[:-1]] if log.exists() else []

    def start(self, script: str, *args: str, **env: str) -> subprocess.Popen[str]:
        env = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", **env}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([ROOT / "slurm" / script, *args], cwd=self.folder, env=env, text=True, **pipes)

    def run(self, script: str, *args: str, status: int = 0, **env: str) -> str:
        job = self.start(script, *args, **env)
        output = job.communicate(timeout=60)[0]
        assert job.returncode == status, output
        return output


@pytest.fixture
def site(tmp_path: Path) -> Site:
    return Site(tmp_path)


def test_options_pass_as_text_and_a_job_keeps_its_folder(site: Site) -> None:
    site.run("run.sh", "--model", "a b;$(c) *", SLURM_JOB_ID="7")
    assert site.calls("srun") == [["--mpi=pmix", "ctrlES", "--model", "a b;$(c) *", "--out", "runs/job-7"]]
    site.run("study.sh", "-N", "2", "--", "--out", "a b")
    assert site.calls("sbatch")[0][1:] == ["-N", "2", str(ROOT / "slurm/run.sh"), "study", "--out", "a b"]


def test_srun_ignores_a_sites_habits(site: Site) -> None:
    site.tool("srun", "echo $SLURM_KILL_BAD_EXIT $SLURM_EXPORT_ENV $SLURM_WAIT")
    assert site.run("run.sh", SLURM_JOB_ID="7", SLURM_KILL_BAD_EXIT="1", SLURM_EXPORT_ENV="NONE") == "0 ALL 15\n"


def test_a_refused_evaluation_names_the_array_that_runs(site: Site) -> None:
    site.tool("sbatch", "[[ $* == *--array* ]] && echo 41")
    (site.folder / "sweep.txt").write_text("plain:\n")
    assert "job 41 trains" in site.run("sweep.sh", "sweep.txt", "1", "out", status=1)


@pytest.mark.parametrize(
    ("status", "restarts", "again"),
    [(0, 0, False), (1, 0, False), (2, 0, False), (75, 9, True), (75, 100, False), (137, 0, True), (137, 3, False)],
)
def test_only_a_stopped_or_killed_job_is_requeued(site: Site, status: int, restarts: int, again: bool) -> None:
    site.run("run.sh", status=status, SLURM_JOB_ID="7", STATUS=str(status), SLURM_RESTART_COUNT=str(restarts))
    assert site.calls("scontrol") == [["requeue", "7"]] * again


def test_the_warning_reaches_the_named_launcher(site: Site) -> None:
    site.tool("launch", "trap 'sleep 0.1; exit 75' USR1; sleep 0.2; echo ready; for i in {1..300}; do sleep 0.1; done")
    job = site.start("run.sh", "--out=x", SLURM_JOB_ID="7", CTRLES_LAUNCHER="launch -v", CTRLES="/a b/ctrlES")
    assert job.stdout.readline() == "ready\n"
    job.send_signal(signal.SIGUSR1)
    assert job.wait(timeout=60) == 75
    assert site.calls("launch") == [["-v", "/a b/ctrlES", "--out=x"]]
    assert site.calls("scontrol") == [["requeue", "7"]]


@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_sweep_trains_each_line_with_each_seed(site: Site, mark: str, end: str) -> None:
    lines = [
        "# it's a sweep",
        "plain:",
        " \t",
        "--temperature\t0.5  # don't # stop",
        'né: --model "a #$(b).h5" --x a#b',
    ]
    (site.folder / "sweep.txt").write_bytes((mark + end.join(lines)).encode())
    site.run("sweep.sh", "sweep.txt", "2", "my runs", "-n", "4", "--", "--lam", "1", "--", "--episodes", "5")
    array, evaluation = site.calls("sbatch")
    settings = {"plain": [], "temperature_0.5": ["--temperature", "0.5"], "né": ["--model", "a #$(b).h5", "--x", "a#b"]}
    runs = [(f"my runs/{name}/seed{seed}", words, seed) for name, words in settings.items() for seed in "01"]
    assert array[:4] == ["--parsable", "-n", "4", "--array=0-5"]
    assert "--dependency=afterok:41" in evaluation
    assert evaluation[6:] == ["eval", *(run[0] for run in runs), "--episodes", "5", "--out", "my runs/eval"]
    for task in range(6):
        ids = {"SLURM_JOB_ID": "41", "SLURM_ARRAY_JOB_ID": "41", "SLURM_ARRAY_TASK_ID": str(task)}
        site.run("run.sh", *array[-2:], status=75, STATUS="75", **ids)
    assert [call[2:] for call in site.calls("srun")] == [
        ["train", "--lam", "1", *words, "--no-eval", "--seed", seed, "--out", folder] for folder, words, seed in runs
    ]
    assert site.calls("scontrol")[-1] == ["requeue", "41_5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"# nothing\n\n", "no settings"),
        (b"--lam 1\n--model 'a\n", "line 2: a quote"),
        (b"--lam 1\n--lam  1\n", "line 2: an earlier setting"),
        (b"--seed 4\n", "--seed"),
        (b"../up: --lam 1\n", "cannot name"),
        (b"temperature 1\n", "starts with 'temperature'"),
        ("--lam 1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_sweep_submits_nothing(site: Site, text: bytes, cause: str) -> None:
    (site.folder / "sweep.txt").write_bytes(text)
    assert cause in site.run("sweep.sh", "sweep.txt", "2", "out", status=2)
    assert not site.calls("sbatch") and not (site.folder / "out").exists()
