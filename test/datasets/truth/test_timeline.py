from pathlib import Path

import pytest

from zsoc_ros import ZsocError
from zsoc_ros.datasets.truth.intervals import Interval
from zsoc_ros.datasets.truth.timeline import rows_by_source
from zsoc_ros.sources.discovery import SourceFile


def shares(names, paths):
    rows = [Interval(0, 1, "mug", name, "", 2, False) for name in names]
    sources = [SourceFile(Path(path), Path(path), "bag") for path in paths]
    found = rows_by_source(Path("truth.csv"), rows, sources, warn=lambda _: None)
    return {str(source.path): [row.bag for row in own] for source, own in found.items()}


def test_a_name_may_lack_its_suffix_or_come_from_another_machine():
    names = ["RUN", "run.mcap", "D:\\bags\\run.mcap"]
    assert shares(names, ["run.mcap", "walk.mcap"]) == {"run.mcap": names}


def test_folders_tell_bags_of_one_name_apart():
    names = ["day1/run", "day2/run"]
    assert shares(names, names) == {name: [name] for name in names}
    assert shares(names, ["day2/run"]) == {"day2/run": ["day2/run"]}
    with pytest.raises(ZsocError, match="could be day1/run or day2/run"):
        shares(["run"], names)
