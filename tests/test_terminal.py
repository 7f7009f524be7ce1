"""Help, the version, and progress on a terminal and in a log."""

import os
import pty
import re
import shlex
import termios
from contextlib import suppress

import pytest
from conftest import Program

JOB = "--generations 3 --popsize 4 --rollouts 1 --dream-steps 5 --real-eval-every 0 --no-eval".split()


@pytest.mark.parametrize("command", ["train", "eval", "learn", "study", "info", "bench"])
def test_help_has_examples_that_use_real_options(ctrles: Program, command: str) -> None:
    assert re.search(rf"^  {command} +\w", ctrles("--help").stdout, re.MULTILINE)
    text = ctrles(command, "--help").stdout
    examples = text.split("For example:\n")[1].split("\n\n")[0]
    used = {word for word in shlex.split(examples) if word.startswith("--")}
    assert "ctrlES" in examples and used <= set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE))


def test_the_version_names_the_libraries_once(ctrles: Program) -> None:
    text = ctrles("--version", ranks=2).stdout
    assert [len(re.findall(rf"^{name} v?\d", text, re.MULTILINE)) for name in ("ctrlES", "Open MPI", "HDF5")] == [1] * 3


def test_a_log_gets_plain_lines_and_quiet_gets_none(ctrles: Program) -> None:
    text = ctrles(*JOB, ranks=2).stdout
    assert text.count(" 3/3 ") == 1 and "\x1b" not in text and "[#" not in text
    assert "3/3" not in ctrles(*JOB, "--quiet").stdout
    assert len(list(ctrles.folder.glob("runs/*/run.h5"))) == 2


def test_a_terminal_gets_a_bar(ctrles: Program) -> None:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 60))
    job = ctrles.start(*JOB, stdout=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal's output
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert job.wait() == 0
    assert b"[" + b" " * 20 + b"] 0/3" in shown and b"\r\x1b[K" in shown and b"[" + b"#" * 20 + b"] 3/3" in shown
