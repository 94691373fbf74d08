"""What needs no running Ray."""

import pickle
import socket
from pathlib import Path

import pytest
from support.bags import filmed, moving_mug, write_bag
from support.fakes import fake_finder

from zsoc_ros import Settings, ZsocError
from zsoc_ros.core.errors import ModelError
from zsoc_ros.support.cache import code_key
from zsoc_ros.workers.pool import share_out
from zsoc_ros.workers.worker import Job, work

CORES, ONE_GPU, TWO_GPUS = {"CPU": 8}, {"CPU": 4, "GPU": 1}, {"CPU": 4, "GPU": 2}


@pytest.mark.parametrize(
    ("nodes", "count", "threads", "is_open", "wants_gpu", "expected"),
    [
        ([CORES, CORES], 99, 1, True, True, (16, 0)),
        ([CORES, CORES], 99, 3, True, True, (4, 0)),
        ([CORES, TWO_GPUS, ONE_GPU], 99, 1, True, True, (3, 1)),
        ([CORES, TWO_GPUS, ONE_GPU], 99, 1, True, False, (16, 0)),
        ([ONE_GPU], 3, 1, False, True, (3, 0.3333)),
        ([TWO_GPUS], 8, 1, False, True, (4, 0.25)),
        ([CORES, {"GPU": 1}], 2, 1, False, True, (2, 0)),
    ],
)
def test_workers_fit_the_nodes(nodes, count, threads, is_open, wants_gpu, expected):
    count, share = share_out(nodes, count, threads, is_open=is_open, wants_gpu=wants_gpu)
    assert (count, share["GPU"]) == expected and share["CPU"] == threads


def test_a_worker_that_fits_no_node_is_refused():
    with pytest.raises(ZsocError, match="has 9 cores"):
        share_out([CORES, CORES], 2, 9, is_open=False, wants_gpu=True)


def inverse(number):
    print("working")
    return 1 / number


def start(_settings):
    return inverse


def outcome(item, **changes):
    job = Job(start, Settings(), code_key("."), Path.cwd(), None)._replace(**changes)
    return work(pickle.dumps(job), Path(), pickle.dumps(item))


def test_an_unforeseen_error_costs_only_its_recording():
    failed, done = outcome(0), outcome(2)
    assert isinstance(failed.error, ZsocError) and "ZeroDivisionError" in str(failed.error)
    assert (done.value, done.error, done.said[0]) == (0.5, None, (None, "working"))


def test_a_worker_does_not_write_to_a_folder_of_its_own(tmp_path):
    error = outcome(1, marker=tmp_path / "made by the driver").error
    assert isinstance(error, ModelError)
    assert f"cannot see the folder {tmp_path}" in str(error) and "shared folder" in str(error)


def test_other_code_is_warned_of_and_another_model_refused():
    ((_, warning),) = outcome(1, code=b"other").said_on_loading
    assert "another release" in warning
    finder = fake_finder()
    with pytest.raises(ZsocError, match="differs from the driver's"):
        finder.adopt(finder.targets, "another fingerprint")


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "run", filmed(moving_mug(2)))


@pytest.mark.parametrize("verb", [["find"], ["evaluate", "--false-per-minute", "1"]])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--workers 0", "must be from 1 to"),
        ("--workers 100000", "on this machine"),
        ("--ray-address ray://127.0.0.1:10001", "HOST:PORT"),
        ("--ray-address 127.0.0.1", "HOST:PORT"),
        ("--ray-address 127.0.0.1:99999", "HOST:PORT"),
        ("--ray-address 127.0.0.1:{closed}", "no Ray cluster answers"),
    ],
)
def test_bad_flags_are_refused(zsoc, bag, verb, flags, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        flags = flags.format(closed=closed.getsockname()[1])
        status, _, err = zsoc(*verb, bag, "--target", "mug", *flags.split())
    assert status == 2 and cause in err


def test_without_ray_the_flags_say_what_to_install(zsoc, bag, monkeypatch):
    monkeypatch.setattr("zsoc_ros.workers.options.find_spec", lambda _name: None)
    for flags in (["--workers", 2], ["--ray-address", "auto"]):
        status, _, err = zsoc("find", bag, "--target", "mug", *flags)
        assert status == 2 and "pip install '.[ray]'" in err


def test_a_memory_is_not_built_by_workers(zsoc, bag, tmp_path):
    words = ["--depth-topic", "/depth", "--target-frame", "map", "--workers", 2]
    status, _, err = zsoc("find", bag, *words, "--memory-file", tmp_path / "memory.db")
    assert status == 2 and "by one process" in err and not (tmp_path / "memory.db").exists()
