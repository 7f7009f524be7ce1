"""Time ctrlES and its fastest peer in turns, on the same cores, and print the median ratios.

    make bench [PEER_PYTHON=ENV/bin/python] [BENCH="vae rnn --rounds 3"]

Needs the environment that peers.py describes, and an idle machine. The first run of a row tries all its peers and
notes the fastest in the --choices file; delete that file to choose again.
"""

from __future__ import annotations

import argparse
import functools
import json
import math
import os
import shlex
import signal
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import peers

SIZES = {"popsize": 32, "rollouts": 16, "steps": 150, "z": 16, "hidden": 256}
COMPILE_SECONDS = 120
Timer = Callable[[], float]


@dataclass(frozen=True)
class Row:
    job: str
    least: float | None = None
    goal: float | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    only: str = ""  # text that the peer's name must hold
    against: str = "peer"  # or "peak", or "ranks": half as many of them


ROWS = {
    "dream": Row("dream", 2.5, 3),
    "dream-large": Row("dream", 2, 3, {"hidden": 512, "z": 64, "popsize": 64}),
    "dream-small": Row("dream", 2, 3, {"popsize": 8, "rollouts": 2}),
    "dream-odd": Row("dream", 2, 3, {"hidden": 200, "z": 10, "rollouts": 5}),
    "dream-fp32": Row("dream", 1.3, 1.5, options=("--precision", "fp32"), only="fp32"),
    "dream-avx2": Row("dream", 0.7, 0.8, options=("--isa", "avx2"), against="peak"),
    "real": Row("real", 2.5, 4),
    "real-dense": Row("real", options=("--dense",)),
    "cma": Row("cma", 6, 10),
    "vae": Row("vae", 1, 2),
    "rnn": Row("rnn", 1, 2),
    "crowded": Row("dream", 1 / 1.1, 1 / 1.03, against="ranks"),
}


def run_bench(o: argparse.Namespace, ranks: int, job: str, row: Row, figure: str = "seconds") -> float:
    """The number that `ctrlES bench` prints after `figure`."""
    sizes = [f"--{name}={value}" for name, value in row.sizes.items()]
    repeats = "--repeats=5" if job == "dream" else "--repeats=1"
    command = [*shlex.split(o.launcher), "-np", str(ranks), o.program, "bench", job, repeats, *sizes, *row.options]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return float(next(line for line in output.splitlines() if line.startswith(figure + " ")).split()[1])


def seconds_within(job: Callable[[], object], limit: float) -> float:
    """Infinite if the job outlasts the limit. Without the right instructions, bf16 takes many minutes or fails."""

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, limit if math.isfinite(limit) else 0)
    try:
        return peers.seconds(job)
    except (TimeoutError, RuntimeError):
        return math.inf
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def fastest_peer(jobs: dict[str, Callable[[], object]]) -> str:
    times: dict[str, float] = {}
    for name, job in jobs.items():
        limit = 2 * min(times.values(), default=math.inf) + 1
        compiles = "compile" in name or "jax" in name
        took = seconds_within(job, limit + (COMPILE_SECONDS if compiles else 1))
        if math.isfinite(took):
            took = seconds_within(job, limit)
        if took < limit / 1.5:
            took = min(took, peers.seconds(job))
        times[name] = took
        print(f"  {name:24}", f"{took:.4f} s" if math.isfinite(took) else "too slow, or cannot run here", flush=True)
    return min(times, key=times.__getitem__)


def peer_timer(row: Row, choices_file: Path) -> tuple[str, Timer]:
    sizes = argparse.Namespace(**SIZES | row.sizes)
    jobs = {name: job for name, job in getattr(peers, row.job)(sizes) if row.only in name}
    choices = json.loads(choices_file.read_text()) if choices_file.exists() else {}
    key = f"{row.job} {row.sizes} {row.only}"
    if key in choices:
        jobs[choices[key]]()
    else:
        choices[key] = fastest_peer(jobs)
        choices_file.write_text(json.dumps(choices, indent=1))
    return choices[key], functools.partial(peers.seconds, jobs[choices[key]])


def seconds_at_peak(o: argparse.Namespace, ranks: int, row: Row) -> float:
    """What the dream's 8-bit products would take: the gates, 5 logits, 2 heads and one component."""
    n = argparse.Namespace(**SIZES | row.sizes)
    products: int = n.popsize * n.rollouts * n.steps * n.hidden * (4 * n.hidden + peers.K + 2 + 2 * n.z)
    return products / 1e9 / run_bench(o, ranks, "peak", row, "int8")


def compare(name: str, o: argparse.Namespace) -> bool:
    row = ROWS[name]
    ranks = 2 * o.ranks if row.against == "ranks" else o.ranks
    other: Timer
    if row.against == "peer":
        label, other = peer_timer(row, o.choices)
    elif row.against == "peak":
        label, other = "the int8 peak", functools.partial(seconds_at_peak, o, ranks, row)
    else:
        label, other = f"{o.ranks} ranks, not {ranks}", functools.partial(run_bench, o, o.ranks, row.job, row)
    pairs = [(run_bench(o, ranks, row.job, row), other()) for _ in range(o.rounds)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = [b / a for a, b in pairs]
    ratio = statistics.median(ratios)
    verdict = ""
    if row.least and row.goal:
        verdict = "goal met" if ratio >= row.goal else "met" if ratio >= row.least else "MISSED"
        verdict += f" (at least {row.least:.2f}, goal {row.goal:.2f})"
    spread = f"[{min(ratios):.2f}, {max(ratios):.2f}]"
    print(f"{name:12} {ours:9.4f} {theirs:9.4f}  {label:19} {ratio:6.2f} {spread:14} {verdict}", flush=True)
    return ratio >= (row.least or 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--program", default="./ctrlES")
    parser.add_argument("--launcher", default="mpirun --allow-run-as-root --oversubscribe --bind-to none")
    parser.add_argument("--ranks", type=int, default=os.cpu_count(), help="by default one a CPU, as the peers take")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    parser.add_argument("--choices", type=Path, default=Path("build/peers.json"))
    o = parser.parse_args()
    if unknown := [name for name in o.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(ROWS)}")
    print(f"{'row':12} {'ctrlES, s':>9} {'other, s':>9}  {'other':19} {'ratio':>6} range")
    met = [compare(name, o) for name in o.rows or ROWS]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
