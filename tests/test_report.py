"""The page and its figures, read back by real readers and compared with eval.h5."""

import base64
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET
from html.parser import HTMLParser
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, Program
from fixtures import box
from PIL import Image, ImageSequence
from tiny import CHECKS, DREAM, write_model

HOSTILE = '<b>&"x|y'
GROUP = ["g/s1", "g/s2", "g/s3"]
SHORT = ["--episodes", 24, "--holdout-episodes", 9, "--steps", 80]
FILMS = {"real_play", "dream_play", "real_beside_dream"}
SEARCH = {"fitness", "sigma", "real_checks", "dream_against_real"}
DRIVE = {"sign_agreement", "recolour_effect", "recolour_slope"}
SVG = "{http://www.w3.org/2000/svg}"


class Page(HTMLParser):
    """Checks that every element is closed in order, and keeps the texts, addresses and figures."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.open, self.texts, self.addresses, self.figures = [], [], [], set()
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        assert not self.open

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str]]) -> None:
        self.addresses += [value for name, value in attrs if name in ("src", "href", "xlink:href")]
        self.figures |= {value for name, value in attrs if (tag, name) == ("figure", "id")}
        self.open += [] if tag in ("meta", "img") else [tag]

    def handle_endtag(self, tag: str) -> None:
        assert self.open.pop() == tag

    def handle_data(self, data: str) -> None:
        self.texts += [(self.open[-1], data)] if self.open else []

    def within(self, tag: str) -> list[str]:
        return [text for parent, text in self.texts if parent == tag]


def panels(folder: Path, name: str) -> list[ET.Element]:
    return ET.parse(folder / "figures" / f"{name}.svg").getroot().findall(f"{SVG}g")


def texts(panel: ET.Element) -> list[str]:
    return ["".join(text.itertext()) for text in panel.iter(f"{SVG}text")]


def scale(panel: ET.Element, axis: str) -> np.poly1d:
    """From a coordinate to a value, by the tick labels alone."""
    labels = panel.findall(f"{SVG}text[@font-size='11'][@text-anchor='{'middle' if axis == 'x' else 'end'}']/*")
    places = [float(label.get(axis)) - (4 if axis == "y" else 0) for label in labels]
    return np.poly1d(np.polyfit(places, [float(label.text.replace("−", "-")) for label in labels], 1))


def vertices(panel: ET.Element, shape: str) -> np.ndarray:
    """Those of the topmost such shape, as values."""
    points = np.array([p.split(",") for p in panel.findall(SVG + shape)[-1].get("points").split()], float)
    return np.stack([scale(panel, "x")(points[:, 0]), scale(panel, "y")(points[:, 1])])


def sides(path: Path) -> np.ndarray:
    """A film's two episodes, as [2, frames, 64, 64, 3]."""
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        frames = np.array([np.array(frame.convert("RGB"))[::3, ::3] for frame in ImageSequence.Iterator(gif)], int)
    return np.stack([frames[:, :, :64], frames[:, :, -64:]])


@pytest.fixture(scope="module")
def compared(module_ctrles: Program) -> Path:
    model = write_model(module_ctrles.folder / "model.h5")
    runs = {HOSTILE: [], "a/seed1": ["--inputs", "z"], "b/seed1": ["--inputs", "h"]}
    runs |= {name: ["--sigma0", 2, "--seed", seed] for seed, name in enumerate(GROUP)}
    for name, options in runs.items():
        module_ctrles("--model", model, "--out", name, *DREAM, *CHECKS, "--generations", 15, "--no-eval", *options)
    module_ctrles("eval", *runs, *SHORT, "--traces", 24, "--out", "all")
    return module_ctrles.folder / "all"


def test_the_page_needs_nothing_else_and_each_figure_has_a_file(compared: Path) -> None:
    page = Page(compared)
    assert page.figures == {"catch_rate", "conservation", "horizon"} | FILMS | SEARCH | DRIVE
    files = {f"figures/{path.name}" for path in (compared / "figures").iterdir()}
    assert files == {f"figures/{name}.svg" for name in page.figures} | {f"figures/{name}.gif" for name in FILMS}
    assert {address for address in page.addresses if not address.startswith("data:")} == files
    assert not re.search(r"url\(|@import", "".join(page.within("style")))
    embedded = {base64.b64decode(a.split(",")[1], validate=True) for a in page.addresses if a.startswith("data:")}
    assert embedded > {(compared / "figures" / f"{name}.gif").read_bytes() for name in FILMS}
    for name in page.figures:
        assert not re.search(
            r"\b(nan|inf)\b", ET.tostring(ET.parse(compared / "figures" / f"{name}.svg").getroot(), "unicode")
        )


def test_names_stay_text_and_stay_apart(compared: Path) -> None:
    names = {HOSTILE, "a/seed1", "b/seed1", "s*"}
    assert names <= set(Page(compared).within("td"))
    assert names <= set(Page(compared).within("tspan"))
    assert names <= set(texts(panels(compared, "catch_rate")[0]))


def test_a_name_that_is_not_utf8_leaves_the_files_readable(compared: Path, ctrles: Program) -> None:
    name = os.fsdecode(b"caf\xe9 \x07 " + "é漢".encode() * 20)
    shutil.copytree(compared.parent / "a/seed1", ctrles.folder / name)
    ctrles("eval", name, *SHORT, "--no-gifs", "--out", "out")
    shown = "caf\ufffd \ufffd " + "é漢" * 20
    assert shown in Page(ctrles.folder / "out").within("td")
    assert shown in texts(panels(ctrles.folder / "out", "catch_rate")[0])


def test_a_group_is_one_line_with_its_spread(compared: Path) -> None:
    with h5py.File(compared / "eval.h5") as f:
        best = np.array([f[f"runs/{Path(name).name}/history/best"] for name in GROUP])
    *singles, group = panels(compared, "fitness")
    assert len(singles) == 3
    assert singles[0].find(f"{SVG}polygon") is None
    mean, spread, pixel = best.mean(0), best.std(0, ddof=1), abs(scale(group, "y")[1])
    np.testing.assert_allclose(vertices(group, "polyline")[0], range(15), atol=0.02)
    np.testing.assert_allclose(vertices(group, "polyline")[1], mean, atol=pixel / 4)
    np.testing.assert_allclose(
        vertices(group, "polygon")[1], np.r_[mean + spread, (mean - spread)[::-1]], atol=pixel / 4
    )


def test_marks_stand_at_the_catch_rates(compared: Path) -> None:
    with h5py.File(compared / "eval.h5") as f:
        summary = f["summary"][:]
    panel = panels(compared, "catch_rate")[1]
    names = panel.findall(f"{SVG}text[@text-anchor='end']/*")
    marks = [
        (*map(float, re.match(r"M(\S+) ([\d.]+)", p.get("d")).groups()), p.get("fill"))
        for p in panel.iter(f"{SVG}path")
    ]
    for policy in ("stay", "a/seed1"):
        middle = next(float(name.get("y")) - 4 for name in names if name.text == policy)
        near = sorted((y, x, fill) for x, y, fill in marks if abs(y - middle) < 24)
        for shown, reference in (policy, False), ("oracle", True):
            rates = summary[(summary["split"] == b"holdout") & (summary["policy"] == shown.encode())]["catch_rate"]
            places = [x for _, x, fill in near if (fill == "#888888") == reference]
            np.testing.assert_allclose(scale(panel, "x")(places), rates, atol=0.002)


def test_the_films_show_the_episodes_that_their_captions_name(compared: Path) -> None:
    with h5py.File(compared / "eval.h5") as f:
        mass, seeds, states = (f[f"main/{HOSTILE}/{name}"][:] for name in ("mass", "seed", "trace/state"))
    captions = " ".join(Page(compared).within("figcaption"))
    real, both = sides(compared / "figures/real_play.gif"), sides(compared / "figures/real_beside_dream.gif")
    for frames, episode, words, tolerance in (
        (real[0], mass.argmin(), "lightest ball", 12),
        (real[1], mass.argmax(), "heaviest", 12),
        (both[0], 0, "first episode of split main", 48),  # it shares its palette with a dream of random colours
    ):
        assert f"{words} (seed {seeds[episode]}, mass {mass[episode]:.2f}" in captions
        errors = abs(frames - box.draw(np.delete(states[episode], 6, axis=1).astype(float)))
        assert errors.max() <= tolerance
        assert errors.mean() < 1


def test_a_later_report_leaves_no_stale_figure(compared: Path, ctrles: Program) -> None:
    out = shutil.copytree(compared, ctrles.folder / "out")
    (out / "figures/mine.svg").write_text("<svg/>")
    ctrles("eval", *SHORT, "--no-gifs", "--out", out)
    page = Page(out)
    assert page.figures == {"catch_rate", "sign_agreement"}
    assert {path.name for path in (out / "figures").iterdir()} == {f"{name}.svg" for name in page.figures | {"mine"}}


def test_one_step_of_the_box_leaves_only_a_film(ctrles: Program) -> None:
    ctrles("eval", "--world", "box-occluded", "--episodes", 1, "--steps", 1, "--out", "out")
    assert Page(ctrles.folder / "out").figures - {"sign_agreement"} == {"real_play"}
    assert sides(ctrles.folder / "out/figures/real_play.gif").shape == (2, 2, 64, 64, 3)


@pytest.mark.parametrize("name", ["report.html", "figures/fitness.svg", "figures/real_play.gif", "figures"])
def test_someone_elses_file_is_kept(ctrles: Program, name: str) -> None:
    theirs = ctrles.folder / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    assert name in ctrles.refuses("eval", *SHORT, "--out", "out")
    assert theirs.read_text() == "mine"
    assert not (ctrles.folder / "out/eval.h5").exists()


def test_another_world_shows_returns_and_nothing_of_the_box(ctrles: Program) -> None:
    build = ["cc", "-shared", "-fPIC", f"-I{ROOT}/io/worlds", "-o", "libcatch.so", ROOT / "docs/examples/catch.c"]
    subprocess.run(build, cwd=ctrles.folder, check=True)
    model = write_model(ctrles.folder / "model.h5", world="")
    ctrles("--model", model, "--world", "./libcatch.so", "--out", "run", *DREAM, *CHECKS, "--generations", 5)
    page = Page(ctrles.folder / "run")
    assert page.figures == {"return", "length"} | FILMS | SEARCH
    assert not re.search(r"\b(ball|mass|paddle|oracle|interceptions)\b", " ".join(text for _, text in page.texts))
    with h5py.File(ctrles.folder / "run/eval.h5") as f:
        returns, seeds = f["main/run/return"][:], f["main/run/seed"][:]
    assert f"the lowest (seed {seeds[returns.argmin()]}," in " ".join(page.within("figcaption"))


def test_a_score_in_the_dream_shows_only_the_dream(compared: Path, ctrles: Program) -> None:
    ctrles("eval", compared.parent / "a/seed1", "--temperature", 0.5, 1, "--episodes", 8, "--out", "out")
    assert Page(ctrles.folder / "out").figures == {"return", "length", "dream_play"} | SEARCH
    assert len(panels(ctrles.folder / "out", "return")) == 2
