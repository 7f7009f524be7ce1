"""ctrlES eval: its files, its names, and the worlds that it plays."""

import html
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, Program
from evaluation import TINY_SEARCH, datasets, summary, table, write_hand_built

ODD_NAME = '<b>&"x|y'
RUNS = ["a/seed1", "a/seed2", "b/seed1", "b/seed2"]
SMALL = ["--episodes", 30, "--holdout-episodes", 7, "--steps", 60, "--no-gifs"]
BASELINES = ["stay", "random", "oracle"]


@pytest.fixture(scope="module")
def folder(module_ctrles: Program) -> Path:
    """Two settings with two seeds each, compared."""
    write_hand_built(module_ctrles.folder / "hand.h5")
    checks = ["--real-eval-every", 1, "--real-eval-episodes", 4, "--real-eval-seed-base", 5010, "--real-steps", 30]
    rng = np.random.default_rng(0)
    for run in RUNS:
        setting = ["--inputs", "z" if run[0] == "a" else "zh", "--seed", run[-1]]
        module_ctrles("--model", "hand.h5", *TINY_SEARCH, *checks, *setting, "--no-eval", "--out", run)
        with h5py.File(module_ctrles.folder / run / "run.h5", "r+") as file:  # this model's fitness is flat
            for params in file["controller/params_final"], file["controller/params_best_real"]:
                params[:] = rng.normal(size=len(params))
    done = module_ctrles("eval", *RUNS, *SMALL, "--traces", 8, "--out", "all")
    assert "skipping 4 seeds from 5010" in done.stderr
    return module_ctrles.folder


def test_every_run_gives_two_rows_with_its_settings(folder: Path) -> None:
    rows = summary(folder / "all").xs("all", level="tercile")
    assert list(rows.index) == BASELINES + [run + kind for run in RUNS for kind in ("", ".best_real")]
    assert rows.setting_inputs[RUNS].tolist() == ["z", "z", "zh", "zh"]
    assert rows.setting_seed[RUNS].tolist() == [1, 2, 1, 2]
    budget = rows.loc["a/seed1", ["steps_dream", "steps_fitness", "steps_checks", "steps_evaluation"]]
    assert budget.tolist() == [3 * 4 * 2 * 5, 0, 3 * 4 * 30, 37 * 60]
    assert table(folder / "all", "models").model.tolist() == ["a/seed1"]


def test_runs_that_differ_in_their_seed_alone_are_a_group(folder: Path) -> None:
    groups = table(folder / "all", "groups").query("split == 'main' and tercile == 'light'").set_index("group")
    assert list(groups.index) == ["a/seed*", "a/seed*.best_real", "b/seed*", "b/seed*.best_real"]
    gaps = summary(folder / "all").xs("light", level="tercile").gap[RUNS[2:]]
    assert gaps.std() > 0
    assert groups.loc["b/seed*", ["seeds", "gap", "gap_std"]].tolist() == pytest.approx([2, gaps.mean(), gaps.std()])
    shares = summary(folder / "all").xs("light", level="tercile").catch_rate_of_oracle[RUNS[2:]]
    spread = groups.loc["b/seed*", ["catch_rate_of_oracle", "catch_rate_of_oracle_std"]]
    assert spread.tolist() == pytest.approx([shares.mean(), shares.std()])
    first = (folder / "all/summary.md").read_text().split("## ")[1]
    assert re.findall(r"^\| main \| (\S+)", first.replace("\\", ""), re.MULTILINE) == [*groups.index, *BASELINES]


def test_an_unfinished_run_stays_out_of_its_group(ctrles: Program, folder: Path) -> None:
    for name, run in (("s1", "a/seed1"), ("s2", "a/seed2"), ("early", "a/seed2")):
        shutil.copytree(folder / run, ctrles.folder / name)
    with h5py.File(ctrles.folder / "early/run.h5", "r+") as file:  # as its checkpoint was, a generation before
        for name in [f"{group}/{key}" for group in ("history", "checks") for key in file[group]]:
            file[name] = file.pop(name)[:-1]
    done = ctrles("eval", "s1", "s2", "early", *SMALL, "--world", "box-v1", "--out", ".")
    assert re.findall(r"(\w+) has run only 2 of its 3", done.stderr) == ["early"]
    rows = table(ctrles.folder, "policies").query("kind == 'final'")
    assert rows[["group", "generations"]].values.tolist() == [["s*", 3], ["s*", 3], ["", 2]]


def test_the_seeds_that_chose_best_real_are_skipped_for_all(folder: Path) -> None:
    with h5py.File(folder / "all/eval.h5") as file:
        assert file["skipped_seeds"][:].tolist() == [5010, 5011, 5012, 5013]
        for policy in ("stay", "b/seed2.best_real"):
            assert file[f"main/{policy}/seed"][:].tolist() == [*range(5000, 5010), *range(5014, 5034)]


def test_traces_agree_with_the_episodes(folder: Path) -> None:
    with h5py.File(folder / "all/eval.h5") as file:
        episodes, trace = file["main/b/seed1"], file["main/b/seed1/trace"]
        assert (trace["state"].shape, trace["z"].shape) == ((8, 61, 8), (8, 60, 6))
        assert np.array_equal(trace["logits"][:].argmax(2), trace["action"])
        assert np.array_equal(trace["contact"][:].sum(1), episodes["hits"][:8])
        assert np.array_equal(trace["state"][:, 0, 7], episodes["mass"][:8])
        assert len(file["holdout/stay/trace/state"]) == 7


def test_ranks_change_nothing(module_ctrles: Program, folder: Path) -> None:
    module_ctrles("eval", *RUNS, *SMALL, "--traces", 8, "--out", "three", ranks=3)
    one, three = (datasets(folder / out / "eval.h5") for out in ("all", "three"))
    assert [name for name in {*one, *three} if one.get(name) != three.get(name)] == ["settings/out"]


def test_names_stay_text_and_stay_apart(ctrles: Program, folder: Path) -> None:
    paths = [ODD_NAME, "x/oracle", "x/é r", "y/é r.best_real"]
    for path in paths:
        shutil.copytree(folder / "a/seed1", ctrles.folder / path)
    seen = ["--mass-holdout", 0.6, 0.7, "--holdout-episodes", 1]  # so that the split's description names the runs
    shown = ctrles("eval", *paths, *seen, "--episodes", 2, "--steps", 9, "--out", "out").stdout
    assert table(ctrles.folder / "out", "policies").query("kind == 'final'").policy.tolist() == paths
    assert f" {ODD_NAME} " in shown
    markdown = (ctrles.folder / "out/summary.md").read_text()
    assert r'| \<b\>\&"x\|y |' in markdown
    assert "<b>" not in markdown
    assert f"new to {ODD_NAME}" in html.unescape(page := (ctrles.folder / "out/report.html").read_text())
    assert ODD_NAME not in page
    assert "twice" in ctrles.refuses("eval", "x/oracle", "x/../x/oracle/")


@pytest.mark.parametrize("name", ["summary.md", "eval.h5", "report.html"])
def test_files_of_others_are_left_alone(ctrles: Program, name: str) -> None:
    (ctrles.folder / name).write_text("mine")
    assert name in ctrles.refuses("eval", "--out", ".")
    assert [(path.name, path.read_text()) for path in ctrles.folder.iterdir()] == [(name, "mine")]


def test_a_missing_run_leaves_no_folder(ctrles: Program, folder: Path) -> None:
    assert "name the folder" in ctrles.refuses("eval", folder / "a/seed1/run.h5")
    assert "nowhere" in ctrles.refuses("eval", "nowhere", ranks=2)
    assert not list(ctrles.folder.iterdir())


def test_a_holdout_split_names_the_runs_that_it_may_not_be_new_to(ctrles: Program) -> None:
    def doubted(*words: object) -> list[str]:
        shown = ctrles(
            "eval", *words, "--episodes", 1, "--holdout-episodes", 1, "--steps", 1, "--no-gifs", "--out", "."
        )
        names = table(ctrles.folder, "policies").query("kind == 'final' and holdout_is_new == 0").run.tolist()
        for text in shown.stderr, *((ctrles.folder / page).read_text() for page in ("summary.md", "report.html")):
            assert f"may not be new to {', '.join(names)}, whose" in " ".join(text.split())
        return names

    for name, world in ("v2.h5", "box-v2"), ("v1.h5", "box-v1"), ("unknown.h5", None):
        write_hand_built(ctrles.folder / name, world)
    runs = {
        "moved": "--model v2.h5 --mass-holdout 0.6 0.7 --real-eval-every 0",
        "again": "--model moved/model.h5 --inputs z --real-eval-every 0",
        "checked": "--model v2.h5 --mass-from-color --real-eval-episodes 1 --real-steps 1",
        "one": "--model v1.h5 --real-eval-every 0",
        "unknown": "--model unknown.h5 --world box-v2 --real-eval-every 0",
    }
    for name, words in runs.items():
        ctrles(*TINY_SEARCH, *words.split(), "--no-eval", "--out", name)
    with h5py.File(ctrles.folder / "again/model.h5") as file:
        assert file["world/mass_holdout"][:].tolist() == [0.6, 0.7]
    assert doubted(*runs) == ["moved", "again", "checked", "unknown"]
    assert doubted(*runs, "--mass-holdout", 0.9, 1.1) == ["checked", "one", "unknown"]


def test_the_occluded_box_has_a_baseline_that_waits(ctrles: Program) -> None:
    ctrles("eval", "--world", "box-occluded", "--no-gifs", "--out", ".")
    rates = summary(ctrles.folder).xs("all", level="tercile").catch_rate
    assert rates["wait_and_see"] == pytest.approx(0.49, abs=0.06)
    assert rates["oracle"] > 0.97


def test_another_world_has_returns_and_its_own_fields(ctrles: Program) -> None:
    write_hand_built(ctrles.folder / "hand.h5", world="gym:Walk-v0")
    env = {"PYTHONPATH": str(ROOT / "tests/worlds")}
    ctrles("--model", "hand.h5", *TINY_SEARCH, "--python", sys.executable, "--out", "run", env=env, ranks=2)
    rows = summary(ctrles.folder / "run").xs("all", level="tercile")
    assert list(rows.index) == ["random", "run", "run.best_real"]
    assert "catch_rate" not in rows
    with h5py.File(ctrles.folder / "run/eval.h5") as file:
        episodes = file["main/random"]
        assert rows.loc["random", "return"] == pytest.approx(episodes["return"][:].mean())
        assert rows.length_low["random"] < episodes["length"][:].mean() < rows.length_high["random"] < 12
        assert np.array_equal(episodes["info/steps"], episodes["length"])


def test_a_model_without_a_world_is_scored_in_its_dream(ctrles: Program) -> None:
    write_hand_built(ctrles.folder / "hand.h5", world=None)
    ctrles("--model", "hand.h5", *TINY_SEARCH, "--real-eval-every", 0, "--no-eval", "--out", "run")
    assert "inside their dreams" in ctrles("eval", "run", "--episodes", 20, "--steps", 8, "--out", "out").stderr
    rows = table(ctrles.folder / "out", "summary")
    assert rows.split.tolist() == ["dream_tau0.5", "dream_tau1", "dream_tau1.5"]
    assert rows[["return", "length"]].values.tolist() == [[8 * 0.25, 8]] * 3


def test_dreams_that_end_are_shorter(ctrles: Program) -> None:
    write_hand_built(ctrles.folder / "hand.h5", done=1)
    ctrles("--model", "hand.h5", *TINY_SEARCH, "--real-eval-every", 0, "--no-eval", "--out", "run")
    ctrles("eval", "run", "--temperature", 0, 2, "--out", "out")
    rows = table(ctrles.folder / "out", "summary")
    assert rows[["split", "length"]].values.tolist() == [["dream_tau0", 1], ["dream_tau2", 1]]


def test_the_example_of_the_docs_runs(folder: Path) -> None:
    section = (ROOT / "docs/formats.md").read_text().split("\n## eval.h5")[1].split("\n## ")[0]
    (example,) = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    done = subprocess.run([sys.executable, "-c", example], cwd=folder / "all", capture_output=True, text=True)
    assert "b/seed2.best_real" in done.stdout, done.stderr
    assert f"the oracle caught {summary(folder / 'all').caught['oracle', 'all']}" in done.stdout


def test_a_best_real_plays_for_itself_unless_it_is_the_final_mean(ctrles: Program, folder: Path) -> None:
    for name, sign in (("same", 1), ("opposite", -1)):
        shutil.copytree(folder / "a/seed1", ctrles.folder / name)
        with h5py.File(ctrles.folder / name / "run.h5", "r+") as file:
            file["controller/params_best_real"][:] = sign * file["controller/params_final"][:]
    ctrles("eval", "same", "opposite", *SMALL, "--traces", 1, "--world", "box-v1", "--out", ".")
    with h5py.File(ctrles.folder / "eval.h5") as file:
        logits = {name: file[f"main/{name}/trace/logits"][0, 0] for name in file["main"] if name not in BASELINES}
    assert np.array_equal(logits["same"], logits["same.best_real"])
    assert np.array_equal(logits["same"], -logits["opposite.best_real"])
    gaps = summary(ctrles.folder).xs("all", level="tercile").gap
    assert gaps["same"] == gaps["same.best_real"] == gaps["opposite"] != gaps["opposite.best_real"]


def test_a_table_mixes_our_runs_with_controller_pt_files(ctrles: Program, folder: Path) -> None:
    shutil.copytree(ROOT / "tests/fixtures/study", ctrles.folder, dirs_exist_ok=True)
    runs = [folder / "a/seed1", "runs/ctrl_v2", "--ctrl", "runs/ctrl_v1/controller.pt"]
    assert "different worlds" in ctrles("eval", *runs, *SMALL[2:], "--episodes", 2, "--out", "out").stderr
    rows = table(ctrles.folder / "out", "policies").query("kind == 'best_real'")
    assert rows.policy.tolist() == ["seed1.best_real", "ctrl_v2.best_real", "ctrl_v1.best_real"]
    assert rows.model.tolist()[:2] == ["seed1", "ctrl_v2"]
