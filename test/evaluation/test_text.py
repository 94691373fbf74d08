import io

from zsoc_ros.evaluation.text import render, table


def test_a_table_is_plain_ascii_where_the_output_is(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    heading, rule, row = render([table(["Method", "F1"], [["ft", "78 ± 1"]])]).splitlines()
    assert (heading.split(), set(rule), row.split()) == (
        ["Method", "F1"],
        {"-"},
        ["ft", "78", "+-", "1"],
    )
