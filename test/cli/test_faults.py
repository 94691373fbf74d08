"""The command as a process that is interrupted, killed, or out of disk space."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.bags import filmed, write_bag

COMMAND = [sys.executable, Path(__file__).parents[1] / "support" / "fake_models_cli.py"]
RULE = "--target mug --negatives apple --no-guard --fixed-threshold 0.8 --overwrite"
EARLIER = b"an earlier result"


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    noise = np.random.default_rng(0).integers(0, 100, (12, 120, 160, 3), dtype=np.uint8)
    return write_bag(tmp_path_factory.mktemp("bag") / "run", filmed(noise), compression="file")


@pytest.fixture
def find(bag, tmp_path):
    """Write over an earlier result in tmp_path, which is the temporary folder too."""

    def run(name, source=bag, stdout=subprocess.PIPE, **environment):
        (tmp_path / name).write_bytes(EARLIER)
        return subprocess.run(
            [*COMMAND, "find", source, "--out", tmp_path / name, *RULE.split()],
            env={**os.environ, "TMPDIR": str(tmp_path), **environment},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
        )

    return run


def contents(folder):
    return [each.is_file() and each.read_bytes() for each in folder.iterdir()]


@pytest.mark.parametrize(
    ("stage", "number"),
    [
        ("import", signal.SIGINT),
        ("frame", signal.SIGINT),
        ("write", signal.SIGTERM),
    ],
)
def test_a_signal_ends_it_quietly_and_leaves_nothing_behind(find, tmp_path, stage, number):
    done = find("found.mp4", SIGNAL_AT=f"{stage}:{number:d}")
    assert done.returncode == 128 + number
    assert "Traceback" not in done.stderr
    assert contents(tmp_path) == [EARLIER]


def test_the_next_run_clears_away_what_a_killed_one_left(find, tmp_path):
    assert find("found.mcap", SIGNAL_AT=f"frame:{signal.SIGKILL:d}").returncode == -signal.SIGKILL
    assert (tmp_path / "found.mcap").read_bytes() == EARLIER
    assert len(list(tmp_path.glob(".*/**/*.mcap"))) == 2, "the draft, and the unpacked input"
    assert find("found.mcap").returncode == 0
    (result,) = contents(tmp_path)
    assert result.startswith(b"\x89MCAP")


@pytest.mark.parametrize("name", ["found.avi", "found.mcap", "found.db3"])
def test_a_full_disk_is_named_and_keeps_the_earlier_result(find, tmp_path, tmp_path_factory, name):
    noise = np.random.default_rng(0).integers(0, 100, (60, 240, 320, 3), dtype=np.uint8)
    source = write_bag(tmp_path_factory.mktemp("bag") / "run", filmed(noise))
    done = find(name, source, FILE_BYTES="100000")
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith(f"zsoc: cannot write {tmp_path / name}")
    assert "Traceback" not in done.stderr
    assert contents(tmp_path) == [EARLIER]


def test_a_full_disk_under_standard_output_is_named(find):
    with Path("/dev/full").open("w") as full:
        done = find("found.mp4", stdout=full)
    assert done.returncode == 2
    assert done.stderr.endswith("No space left on device\n")
    assert "Traceback" not in done.stderr


def test_a_name_that_the_terminal_cannot_show_is_escaped(find, bag, tmp_path):
    (tmp_path / "café").symlink_to(bag)
    done = find("found.mp4", tmp_path / "café", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stdout) == (0, f"{tmp_path}/caf\\xe9: mug not found\n")
