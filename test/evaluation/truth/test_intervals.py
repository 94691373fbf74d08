from pathlib import Path

import pytest

from zsoc_ros import ZsocError
from zsoc_ros.core.labels import plain
from zsoc_ros.evaluation.truth.intervals import Interval, read_intervals, rows_by_source
from zsoc_ros.sources.discovery import SourceFile

PLAIN = "start,end,label\n1.5,62.25,coffee mug\n70,71,apple\n"
SAME = {
    "semicolons and decimal commas": "start;end;label\n1,5;62,250;coffee mug\n70;71;apple\n",
    "quoted decimal commas": 'start,end,label\n"1,5","62,25","coffee mug"\n70,71,apple',
    "tabs": PLAIN.replace(",", "\t"),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "empty rows and cells": "\n,,\n" + PLAIN.replace("\n", ",,\n,,,\n\n"),
    "a title": "Run 7; seen by the front camera, Monday\nsep=,\n" + PLAIN,
    "comments": PLAIN + "# 80,90,bowl\n",
    "letter case": PLAIN.upper(),
    "minutes": "start,end,label\n0:01.5,01:02.25,Coffee_Mug\n0:01:10,1:11,apple",
    "units, notes and order": "Label, Note, End (s), start_time\ncoffee mug, red, 62.25 s, 1.5\n"
    "apple,, 71, 70",
    "a note of two lines": 'start,end,label,note\n1.5,62.25,coffee mug,"red,\nsmall, left, 2"\n'
    "70,71,apple",
    "exponents": "start,end,label\n1.5E+00,6.225000000000000000e+01,coffee mug\n7e1,71,apple",
    "a label of two lines": PLAIN.replace("coffee mug", '"coffee\nmug"'),
    "a comment from a spreadsheet": PLAIN + "#check!,,\n",
    "no headings": PLAIN.partition("\n")[2],
    "headings again": PLAIN.replace("70,", "start,end,label\n70,"),
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "truth.csv").write_bytes(text.encode(encoding))
    return read_intervals(tmp_path / "truth.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_intervals(form, encoding, tmp_path):
    text = SAME[form] if encoding == "utf-8" else SAME[form].lstrip("\ufeff")
    rows = [(it.start_ns, it.end_ns, plain(it.label)) for it in read(tmp_path, text, encoding)]
    assert rows == [(1.5e9, 62.25e9, "coffee mug"), (70e9, 71e9, "apple")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a row of headings"),
        ("from,to,label\n1,2,mug", "needs a row of headings"),
        ("start,end,label\n", "has no interval"),
        ("start,end,label,end\n1,2,mug,3", "two columns are headed 'end'"),
        ("start,end,label,bags\n1,2,mug,a", "did you mean 'bag'"),
        ("start,end,label\n\n1,5,2,5,mug", "line 3: it has more cells"),
        ("start,end,label,bag\n1,2,5,mug", "line 2: .* decimal commas"),
        ("start;end;label\n1,500;2,000;mug", "line 2: '1,500' could be"),
        ('start,end,label\n1,2,"mug\n3,4,cup\n', "line 2: a quote is not closed"),
        ('1,2,"mug\n3,4,cup"\n5,6,pen', "line 1: a quote is not closed"),
        ('start;end;label;note\n1;2;mug;"big\n3;4;cup;\n', "line 2: a quote is not closed"),
        ('note,label,start,end\n"big,mug,1,2\n5",cup,3,4\n', "line 2: a quote is not closed"),
        ('start,end,label,"note\n1,2,mug,5"\n3,4,cup', "line 1: a quote is not closed"),
        ("start,end,label\n1,2,mug\n#VALUE!,4,cup", "line 3: '#VALUE!' is not a time"),
        ("start;end;label\n1;2;mug\n#N/A;#N/A;cup", "line 3: '#N/A' is not a time"),
        ("start,end,label\n5,2,mug", "line 2: it ends at 2, before"),
        ("start,end,label\n5,,mug", "line 2: the end is empty"),
        ("start,end,label\n5,6", "line 2: the label is empty"),
        ("start,end,label\n-1,6,mug", "line 2: '-1' is not a time"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, cause, tmp_path):
    with pytest.raises(ZsocError, match=cause):
        read(tmp_path, text)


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


def test_a_fleets_recordings_are_matched_by_name():
    """Comparing each name with each recording would take hours."""
    names = [f"day{number}/run" for number in range(20_000)]
    assert shares(names, [f"{name}.mcap" for name in names]) == {f"{n}.mcap": [n] for n in names}
