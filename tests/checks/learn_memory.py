"""Checks that learn stays under 4 GB on 3,000 Gymnasium episodes, over four ranks and their helpers.

Run it from the top of the tree, with a Python that has Gymnasium and pygame. Options are passed on to learn.
"""

import subprocess
import sys
import tempfile
import time

LIMIT_GB = 4


def resident_gb(root: int) -> float:
    """Of a process and its descendants, counting shared pages once for each."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    rows = [tuple(map(int, line.split())) for line in table.splitlines()]
    family = {root}
    while children := {pid for pid, parent, _ in rows if parent in family} - family:
        family |= children
    return sum(kib for pid, _, kib in rows if pid in family) * 1024 / 1e9


def main() -> None:
    with tempfile.TemporaryDirectory(dir="build") as folder:
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "4"]
        world = ["--world", "gym:Pendulum-v1", "--python", sys.executable, "--episodes", "3000"]
        job = subprocess.Popen([*launcher, "./ctrlES", "learn", *world, "--out", f"{folder}/model.h5", *sys.argv[1:]])
        peak = 0.0
        while job.poll() is None:
            peak = max(peak, resident_gb(job.pid))
            time.sleep(1)
    print(f"peak memory {peak:.2f} GB")
    sys.exit(job.returncode or int(peak >= LIMIT_GB))


if __name__ == "__main__":
    main()
