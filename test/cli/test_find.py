import json
from contextlib import closing

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from rosbags.highlevel import AnyReader
from support.bags import DELAY_NS, EPOCH_NS, STEP_NS, filmed, write_bag, write_ros1
from support.fakes import BlobDetector, ColourEncoder, scene

from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.schemas import standard_types
from zsoc_ros.sources.image_messages import decode_message, stamp_ns
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.videos import Video

BOX = (20, 40, 60, 100)
MUG, APPLE = scene(("mug", BOX)), scene(("apple", BOX))
# At 10 Hz: a mug that blinks once, a second without it, and the mug again.
FILM = [scene(), MUG, MUG, scene(), MUG, *[APPLE] * 10, MUG]
INTERVALS = [
    "mug from 0:00.10 to 0:00.40, 3 frames, best score 1.00",
    "mug from 0:01.50 to 0:01.50, 1 frame, best score 1.00",
]


@pytest.fixture
def find(zsoc, monkeypatch, tmp_path):
    monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: BlobDetector())
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_encoder", lambda _: ColourEncoder())
    monkeypatch.chdir(tmp_path)
    Image.fromarray(MUG).save("mug.png")
    write_bag("run", filmed(FILM))
    writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for rgb in FILM:
        writer.write(rgb[..., ::-1].copy())
    writer.release()
    rule = "--target mug --negatives apple --no-guard --fixed-threshold 0.8"
    return lambda words: zsoc("find", *words.split(), *rule.split())


def is_drawn_on(rgb):
    red, green, _ = rgb[BOX[3] - 1, 40]
    return green > 100 > red


def test_a_picture_gives_its_boxes(find):
    assert find("mug.png")[:2] == (0, "mug.png: mug 1.00 at [20, 40, 60, 100]\n")


@pytest.mark.parametrize("source", ["run", "clip.avi"])
def test_a_recording_gives_intervals(find, source):
    status, out, _ = find(f"{source} --target cucumber")
    assert status == 0
    assert out.splitlines() == [f"{source}: {line}" for line in (*INTERVALS, "cucumber not found")]


@pytest.mark.parametrize(("source", "epoch_ns"), [("run", EPOCH_NS), ("clip.avi", 0)])
def test_json_gives_each_chosen_frame(find, source, epoch_ns):
    _, out, _ = find(f"{source} --json --start 0,2 --end 0:00.6 --every 2")
    lines = [json.loads(line) for line in out.splitlines()]
    assert [line["time_s"] for line in lines] == [0.2, 0.4, 0.6]
    assert [line["stamp_ns"] - epoch_ns for line in lines] == [n * STEP_NS for n in (2, 4, 6)]
    assert [line["objects"][0]["decisions"][0]["accepted"] for line in lines] == [True, True, False]


def test_a_folder_goes_on_past_bad_files_and_is_drawn_into_another(
    find, tmp_path, tmp_path_factory
):
    for name in ("bad.bag", "bad.jpg", "bad.mp4"):
        (tmp_path / name).write_text("not what its name says")
    out = tmp_path_factory.mktemp("out")
    status, _, errors = find(f". --out {out}")
    assert status == 2
    assert errors.count("Skipped") == 3
    assert "3 of 6 sources" in errors
    assert sorted(path.name for path in out.iterdir()) == ["clip.mp4", "mug.png", "run"]
    assert is_drawn_on(read_picture(out / "mug.png"))
    assert is_drawn_on(read_picture(out / "run/000001_0.100s.jpg"))
    assert len(list((out / "run").iterdir())) == len(FILM)


def test_a_phones_photo_is_searched_and_drawn_as_a_jpeg(find, tmp_path):
    pillow_heif.from_pillow(Image.fromarray(MUG)).save(tmp_path / "mug.heic", quality=-1)
    status, out, _ = find("mug.heic mug.png --out drawn")
    assert (status, out.count("mug 1.00 at [20, 40, 60, 100]")) == (0, 2)
    assert is_drawn_on(read_picture(tmp_path / "drawn/mug.heic.jpg"))
    assert "cannot write .heic files" in find("mug.heic --out drawn.heic")[2]


def test_overwriting_leaves_no_frame_of_the_earlier_run(find, tmp_path):
    find("run --out drawn")
    (tmp_path / "drawn/run/notes.txt").touch()
    assert "add --overwrite" in find("run --out drawn --end 0")[2]
    assert find("run --out drawn --end 0 --overwrite")[0] == 0
    left = sorted(path.name for path in (tmp_path / "drawn/run").iterdir())
    assert left == ["000000_0.000s.jpg", "notes.txt"]


@pytest.mark.parametrize("suffix", ["mp4", "avi", "MKV", "mov", "webm"])
def test_a_video_keeps_the_pace_and_every_frame_whatever_its_size(find, tmp_path, suffix):
    write_bag("sizes", filmed([MUG, MUG, scene(width=51, height=77), MUG, MUG]))
    assert find(f"sizes --every 2 --out drawn.{suffix}")[0] == 0
    video = Video(tmp_path / f"drawn.{suffix}")
    assert video.rate_hz == pytest.approx(5)
    assert [is_drawn_on(shot.decode()) for shot in video.shots()] == [True, False, True]


@pytest.mark.parametrize("name", ["found.mcap", "found.db3"])
def test_a_new_bag_has_detections_at_the_original_stamps(find, name, tmp_path):
    write_ros1("old.bag", filmed(FILM[:3]))
    assert find(f"old.bag --out {name}")[0] == 0
    # By the definitions in the file alone, as a viewer reads it.
    with AnyReader([tmp_path / name]) as reader:
        accepted = reader.topics["/zsoc/accepted"].connections
        found = [(t, reader.deserialize(d, c.msgtype)) for c, t, d in reader.messages(accepted)]
        assert reader.typestore.hash_rihs01(accepted[0].msgtype) == (
            "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
        )
    stamps = [EPOCH_NS + number * STEP_NS for number in range(3)]
    assert [(time - DELAY_NS, stamp_ns(it.header)) for time, it in found] == [
        (s, s) for s in stamps
    ]
    assert [len(message.detections) for _, message in found] == [0, 1, 1]
    (detection,) = found[1][1].detections
    center, box = detection.bbox.center.position, detection.bbox
    assert (center.x, center.y, box.size_x, box.size_y) == (40, 70, 40, 60)
    assert (detection.header.frame_id, detection.results[0].hypothesis.class_id) == (
        "camera",
        "mug",
    )
    with closing(Bag(tmp_path / name)) as bag:
        kept = [decode_message(each.content) for each in bag.messages(["/image"])]
        drawn = list(bag.messages(["/zsoc/debug_image/compressed"]))
    assert np.array_equal(kept, FILM[:3])
    assert is_drawn_on(decode_message(drawn[1].content))
    assert not list(tmp_path.glob(".*"))


def test_the_3d_type_is_upstreams_too():
    assert standard_types().hash_rihs01("vision_msgs/msg/Detection3DArray") == (
        "RIHS01_793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("mug.png --out mug.png --overwrite", "is an input"),
        ("run --out run/run.mcap --overwrite", "is an input"),
        ("run --out run/drawn", "inside one"),
        ("run --out clip.avi", "add --overwrite"),
        ("run clip.avi --out both.mp4", "exactly one video or bag"),
        ("run --out one.jpg", "exactly one picture"),
        ("run --out new.bag", "use .mcap, .db3"),
        ("run --out mug.png/x.mcap", "cannot write"),
        ("run --topic /rear", "it has /image (colour)"),
        ("run --start 9 --out late.mcap", "it lasts 0:01.50"),
        ("run --start 1 --end 0.5", "before the start"),
        ("run --every 0", "1 or more"),
        ("run --end soon", "not a time"),
        ("clip.avi --topic /image", "no source is a bag"),
        ("mug.png --every 2", "pictures have no times"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(find, words, cause, tmp_path):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    status, out, errors = find(words)
    (complaint,) = (line for line in errors.splitlines() if not line.startswith("INFO"))
    assert (status, out) == (2, "")
    assert cause in complaint
    assert files() == before
