import pytest

from zsoc_ros import ZsocError
from zsoc_ros.sources.discovery import discover


def test_a_folder_gives_each_source_once(tmp_path):
    names = (
        "a.JPG notes.txt .hidden/b.png clips/c.mp4 old.bag run/metadata.yaml run/run_0.db3 "
        "cut/cut_0.mcap cut/cut_1.mcap days/day_1.mcap days/day_2.mcap"
    )
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = discover([tmp_path, tmp_path / "a.JPG"])
    assert [(str(source.name), source.kind) for source in found] == [
        ("a.JPG", "picture"),
        ("clips/c.mp4", "video"),
        ("cut", "bag"),
        ("days/day_1.mcap", "bag"),
        ("days/day_2.mcap", "bag"),
        ("old.bag", "bag"),
        ("run", "bag"),
    ]


@pytest.mark.parametrize(
    ("name", "cause"), [("", "holds no"), ("notes.txt", "not a picture"), ("x.bag", "not exist")]
)
def test_what_is_no_source_is_refused(name, cause, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ZsocError, match=cause):
        discover([tmp_path / name])


def test_whatever_is_passed_over_is_counted(tmp_path, caplog):
    names = "a.jpg 1.txt 2.txt 3.txt 4.txt raw/b.CR2 run/run_0.mcap run/site.jpg .DS_Store"
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [str(source.name) for source in discover([tmp_path])] == ["a.jpg", "run"]
    assert [message.replace(f"{tmp_path}/", "") for message in caplog.messages] == [
        "Skipped 4 (.txt: not a picture, a video or a bag): 1.txt, 2.txt, 3.txt and 1 more",
        "Skipped 1 (broken link): gone.jpg",
        "Skipped 1 (link to a folder): loop",
        "Skipped 1 (.cr2: not a picture, a video or a bag): raw/b.CR2",
        "Skipped 1 (in a bag's folder): run/site.jpg",
    ]
