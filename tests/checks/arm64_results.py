"""Judges the runs that arm64.sh left in the folder that it names."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from evaluation import summary, table
from tiny import outcome

runs = Path(sys.argv[1])
arm, here = runs / "arm64/whole", runs / "here/whole"

with h5py.File(runs / "four/run.h5") as four:
    assert (four["platform/isa"][()], four["platform/precision"][()]) == (b"neon-dot", b"int8")
    assert four["controller/params_final"][:].any()
assert outcome(runs / "one") == outcome(runs / "four")
print("arm64: one rank and four give the same run of the built-in model")

with h5py.File(arm / "run.h5") as ours, h5py.File(here / "run.h5") as theirs:
    assert ours["platform/isa"][()] == b"neon-dot" and len(ours["checks/score"]) == 2
    for name in ("controller/params_final", "history/best", "history/mean", "checks/score"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4, atol=1e-6, err_msg=name)

published = {"stay": [142, 142, 317], "oracle": [292, 284, 286]}
with h5py.File(arm / "eval.h5") as file:
    for policy, counts in published.items():
        assert [file[f"main/{policy}/{name}"][:].sum() for name in ("hits", "interceptions", "visits")] == counts
for read in (summary, lambda run: summary(run, "holdout"), lambda run: table(run, "conservation")):
    ours, theirs = (read(run).select_dtypes("number").drop(columns="wall_s", errors="ignore") for run in (arm, here))
    assert len(ours) > 0
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-3, atol=1e-4)

for name, part in (("report.html", "<svg"), ("report.html", "data:image/gif"), ("summary.md", "\n| ")):
    assert (arm / name).read_text().count(part) == (here / name).read_text().count(part) > 0, part
print("arm64: the whole job agrees with this machine's, and the baselines with their published counts")
