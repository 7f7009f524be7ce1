"""Every release opens the files of format version 1 in fixtures/format1, and gets from them what they record.

Never write those files again: see docs/formats.md. When a test here fails, it is the program that must change.
"""

import hashlib
import shlex
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, Program

FROZEN = ROOT / "tests/fixtures/format1"
DIGESTS = {
    "model.h5": "92059c79035ca3e9",
    "run.h5": "3204b35a85337090",
    "eval.h5": "ddcaff71626e4340",
    "unfinished.h5": "2465f29cd0a378af",
}
ANY_SET = pytest.mark.parametrize("isa", [[], ["--isa", "portable"]], ids=["best", "portable"])


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    """A copy of the run's folder. The stored commands were run inside it."""
    return shutil.copytree(FROZEN, tmp_path / FROZEN.name)


def contents(path: Path) -> dict[str, np.ndarray]:
    """Each dataset, and each column of a table."""
    found: dict[str, np.ndarray] = {}

    def visit(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            assert item.attrs["description"], name
            data = item[...]
            found.update({f"{name}/{c}": data[c] for c in data.dtype.names} if data.dtype.names else {name: data})

    with h5py.File(path) as file:
        file.visititems(visit)
    return found


def command_of(name: str) -> list[str]:
    with h5py.File(FROZEN / name) as file:
        return shlex.split(file.attrs["command"].decode())[1:]


def assert_repeats(path: Path, name: str, varying: tuple[str, ...] = (), tolerance: float = 0) -> None:
    """All that the frozen file has is there with its type, shape and value. What starts with `varying` may differ."""
    new = contents(path)
    for key, old in contents(FROZEN / name).items():
        assert new[key].shape == old.shape and new[key].dtype.kind == old.dtype.kind, key
        assert old.dtype.kind == "S" or new[key].dtype == old.dtype, key
        if key.startswith(varying):
            continue
        if old.dtype.kind == "f":
            np.testing.assert_allclose(new[key], old, rtol=tolerance, atol=tolerance, err_msg=key)
        else:
            np.testing.assert_array_equal(new[key], old, err_msg=key)


def test_the_files_are_the_first_release_s() -> None:
    assert {name: hashlib.sha256((FROZEN / name).read_bytes()).hexdigest()[:16] for name in DIGESTS} == DIGESTS


@pytest.mark.parametrize("name", DIGESTS)
def test_info_lists_all_that_h5py_finds(ctrles: Program, name: str) -> None:
    title, command, *lines = ctrles("info", FROZEN / name).stdout.splitlines()
    assert title.endswith("format 1, written by ctrlES 0.1.0") and shlex.split(command)[2:] == command_of(name)
    shown, stored = dict(line[len("  /") :].split(maxsplit=1) for line in lines), contents(FROZEN / name)
    assert shown.keys() == stored.keys()
    for key, data in stored.items():
        words = [f'"{x.decode()}"' if data.dtype.kind == "S" else f"{x:g}" for x in data.flat[:4]]
        by_value = f"= {' '.join(words)}" if words else "(none)"
        by_shape = f"{'text' if data.dtype.kind == 'S' else data.dtype} {list(data.shape)}"
        assert shown[key].startswith((by_value, by_shape)), key


@ANY_SET
def test_the_model_trains_and_is_copied_whole(ctrles: Program, folder: Path, isa: list[str]) -> None:
    ctrles(*command_of("run.h5"), *isa, "--generations", 1, "--out", "new", cwd=folder)
    assert_repeats(folder / "new/model.h5", "model.h5")
    new, old = contents(folder / "new/run.h5"), contents(FROZEN / "run.h5")
    for key in "history/best", "history/mean", "history/worst", "checks/score":
        np.testing.assert_allclose(new[key], old[key][:1], rtol=1e-4, err_msg=key)


@ANY_SET
def test_the_unfinished_run_ends_as_the_finished_one(ctrles: Program, folder: Path, isa: list[str]) -> None:
    before = contents(folder / "unfinished.h5")["history/wall_s"]
    (folder / "unfinished.h5").replace(folder / "run.h5")
    assert "Carrying on after 7 generations" in ctrles(*command_of("run.h5"), *isa, cwd=folder).stdout
    assert_repeats(
        folder / "run.h5", "run.h5", ("history/wall_s", "settings/isa", "platform/isa", "platform/blas"), 1e-4
    )
    np.testing.assert_array_equal(contents(folder / "run.h5")["history/wall_s"][:7], before)


@ANY_SET
def test_the_run_is_evaluated_as_before(ctrles: Program, folder: Path, isa: list[str]) -> None:
    ctrles(*command_of("eval.h5"), *isa, cwd=folder)
    assert (folder / "report.html").exists()
    long_dreams = "conservation/mass_correlation", "conservation/ball_error", "models/useful_horizon"  # chaotic
    assert_repeats(folder / "eval.h5", "eval.h5", ("settings/isa", *long_dreams), 1e-3)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("model.h5", "info model.h5"),
        ("model.h5", "train --model model.h5"),
        ("model.h5", "learn --vae model.h5"),
        ("model.h5", "learn --out model.h5"),
        ("model.h5", "eval ."),
        ("run.h5", "eval ."),
        ("run.h5", "train --init ."),
        ("run.h5", "train --model model.h5 --out ."),
        ("eval.h5", "eval --out ."),
    ],
)
def test_a_newer_format_is_named_and_left_alone(ctrles: Program, folder: Path, name: str, command: str) -> None:
    with h5py.File(folder / name, "r+") as file:
        file.attrs["format_version"] = 2
    before = (folder / name).read_bytes()
    message = ctrles.refuses(*command.split(), cwd=folder)
    assert f"{name}: it has format version 2" in message and "install a newer ctrlES" in message
    assert (folder / name).read_bytes() == before
