"""The soak's verdict, on made-up runs."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

soak = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "soak_record.py"))


def made_up(
    *, mb_a_second=0.0, ms_a_second=0.0, decided=("mug",), sought=("mug",), has_memory=False
):
    events = soak["expected_events"](sought, has_depth=False, has_memory=has_memory)
    record = soak["Record"](1800, events)
    record.counts.update(soak["EVENTS"])
    record.add_targets(SimpleNamespace(revision=1, targets=[SimpleNamespace(label="mug")]))
    header = SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=0))
    decisions = [SimpleNamespace(label=label, accepted=True) for label in decided]
    record.add_decisions(SimpleNamespace(header=header, revision=1, decisions=decisions))
    # Memory climbs during the warm-up, and every tenth result is late.
    record.memory_mb = [(s, min(500 + s, 800) + mb_a_second * s) for s in range(1800)]
    record.age_ms = [(s, (900 if s % 10 == 0 else 60) + ms_a_second * s) for s in range(1800)]
    return record


def test_a_steady_run_passes():
    assert made_up().report()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"mb_a_second": 0.04}, "memory, MB rose"),
        ({"ms_a_second": 0.06}, "output age, ms rose"),
        ({"decided": ("mug", "apple")}, "mix targets"),
        ({"sought": ("mug", "drill")}, "no results that accept 'drill'"),
        ({"has_memory": True}, "no erasures"),
    ],
)
def test_each_fault_fails_it(fault, cause, capsys):
    assert not made_up(**fault).report()
    assert cause in capsys.readouterr().out.splitlines()[-1]
