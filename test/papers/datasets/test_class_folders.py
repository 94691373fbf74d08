from collections import Counter

import pytest
from support.class_folders import PaintEncoder, class_folders, paint, use_encoder

from zsoc_ros import Settings
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.papers.datasets.class_folders import read_class_folders, read_labels
from zsoc_ros.papers.datasets.embedding import embed_dataset


def test_nested_folders_are_a_taxonomy(tmp_path):
    for name in ["Fruit/Apple/Pink-Lady/a.JPG", "Fruit/passion_fruit/b.Png", "Milk/c.jpeg"]:
        paint(tmp_path / name)
    dataset = read_class_folders(tmp_path)
    leaves = dataset.taxonomy.leaves
    assert [dataset.labels[leaf] for leaf in leaves] == ["Pink Lady", "passion fruit", "Milk"]
    assert dataset.labels["Fruit", "Apple"] == "Apple"
    assert not dataset.skipped


def test_what_is_no_picture_of_a_class_is_skipped_and_counted(tmp_path, monkeypatch, caplog):
    root = class_folders(tmp_path / "set")
    (root / "empty").mkdir()
    (root / "broken").mkdir()
    (root / "apple/loop").symlink_to(root)
    (root / "apple/gone.png").symlink_to(root / "nowhere")
    for name in ["apple/notes.txt", "apple/.DS_Store", "mug/bad.jpg", "broken/cut.png"]:
        (root / name).write_text(name)
    paint(root / "cover.png")
    use_encoder(PaintEncoder(), monkeypatch.setattr)
    encoder = CachingEncoder(Settings(cache_dir=str(tmp_path / "cache")))
    data = embed_dataset(read_class_folders(root), encoder)
    assert data.summary()["skipped"] == {
        "circular link": 1,
        "stray file": 1,
        "picture beside class folders": 1,
        "empty class": 2,
        "unreadable picture": 3,
    }
    assert Counter(leaf for leaf, _ in data.dataset.samples) == dict.fromkeys(
        [("apple",), ("cucumber",), ("mug",)], 4
    )
    assert data.images[-1] @ encoder.embed_texts(["a photo of a mug"])[0] == pytest.approx(1)
    assert "bad.jpg" in caplog.text


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    class Interrupted(PaintEncoder):
        def embed_photos(self, photos):
            if self.photo_count:
                raise ZsocError("the GPU fell over")
            return super().embed_photos(photos)

    dataset = read_class_folders(class_folders(tmp_path / "set", count=15))
    settings = Settings(cache_dir=str(tmp_path / "cache"))
    first = use_encoder(Interrupted(), monkeypatch.setattr)
    with pytest.raises(ZsocError, match="GPU"):
        embed_dataset(dataset, CachingEncoder(settings))
    second = use_encoder(PaintEncoder(), monkeypatch.setattr)
    assert len(embed_dataset(dataset, CachingEncoder(settings)).images) == 45
    assert second.photo_count == 45 - first.photo_count < 45


def test_too_few_classes_are_refused_by_name(tmp_path):
    with pytest.raises(ZsocError, match="no class"):
        read_class_folders(tmp_path)
    paint(tmp_path / "apple/0.png")
    with pytest.raises(ZsocError, match="only the class 'apple'"):
        read_class_folders(tmp_path)


def test_a_labels_file_must_name_every_class(tmp_path):
    class_folders(tmp_path, {"n01": (9, 0, 0), "n02": (0, 9, 0)}, count=1)
    (tmp_path / "labels.tsv").write_text("folder\tlabel\nn01\tT-shirt\n")
    with pytest.raises(ZsocError, match="no label for the folder 'n02'"):
        read_class_folders(tmp_path)
    (tmp_path / "labels.tsv").write_text("n01\tT-shirt\nN02\tsock\n")
    assert read_class_folders(tmp_path).labels == {("n01",): "T-shirt", ("n02",): "sock"}


@pytest.mark.parametrize(
    "text",
    [
        "a\tred, ripe apple\nb\tmug",
        "\ufeffMy classes\r\n\r\nFolder\tLabel\r\n a \tred, ripe apple\t\r\nb\tmug\r\n\t\r\n",
        'label,folder,count\n"red, ripe apple",a,3\nmug,b,4\n',
        "# exported\na;red, ripe apple\nb;mug\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "table").write_text(text)
    assert read_labels(tmp_path / "table") == {"a": "red, ripe apple", "b": "mug"}


@pytest.mark.parametrize("text", ["a\tx\nb mug", "a\tx\na\ty", "a\tx\nb\t", "a,x\nb,y,z"])
def test_a_bad_line_is_named(tmp_path, text):
    (tmp_path / "table").write_text(text)
    with pytest.raises(ZsocError, match="line 2"):
        read_labels(tmp_path / "table")


def test_stray_quotes_in_a_table_of_labels_lose_no_line(tmp_path):
    (tmp_path / "labels.tsv").write_text('a\t"mug\nb\tdisk 5"\nc\tpen\n')
    with pytest.raises(ZsocError, match="line 2: a quote takes in the lines above"):
        read_labels(tmp_path / "labels.tsv")
