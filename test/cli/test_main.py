import pytest

from zsoc_ros.cli.main import main


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["negatives", ""], "the label is empty"),
        (["negatives", "mug", "--alpha", "2"], "alpha must be a number from 0 to 1"),
        (["negatives", "mug", "--min-scor", "1"], "did you mean '--min-score'"),
        (["negatives", "mug", "--config", "/no/such.yaml"], "cannot read /no/such.yaml"),
        (["negatives"], "LABEL"),
        (["search"], "invalid choice"),
    ],
)
def test_bad_input_is_one_line_and_status_2(zsoc, arguments, cause):
    status, out, err = zsoc(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_a_misspelt_setting_in_the_parameter_file_is_named(zsoc, tmp_path):
    (tmp_path / "robot.yaml").write_text("zsoc:\n  ros__parameters:\n    alpah: 1\n")
    _, _, err = zsoc("negatives", "mug", "--config", tmp_path / "robot.yaml")
    assert "robot.yaml: there is no setting 'alpah'; did you mean 'alpha'?" in err


def test_the_help_shows_a_commands_own_flags_before_the_settings(capsys):
    with pytest.raises(SystemExit):
        main(["find", "--help"])
    first, _, settings = capsys.readouterr().out.partition("\nsettings:")
    assert "--depth-topic" in first
    assert "--min-score" not in first
    assert "--min-score" in settings
