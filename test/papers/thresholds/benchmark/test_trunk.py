import pytest
from skimage import data

from zsoc_ros import Settings
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.papers.thresholds.benchmark.trunk import Trunk


@pytest.mark.needs_weights
def test_the_real_resnet_tells_pictures_apart_and_runs_once_on_each(monkeypatch):
    trunk = Trunk("timm/resnet50.a1_in1k", Settings(device="cpu"))
    photos = [data.chelsea(), data.chelsea()[:, ::-1], data.coffee()]
    cat, mirrored, cup = vectors = trunk.embed_photos(photos)
    assert vectors.shape == (3, 2048)
    assert cat @ mirrored > 0.9
    assert cat @ cup < 0.5
    monkeypatch.delattr(Trunk, "_features")
    assert (trunk.embed_photos(photos[::-1]) == vectors[::-1]).all()


def test_another_librarys_model_is_refused(tmp_path):
    folder = tmp_path / "hub" / "other--model"
    folder.mkdir(parents=True)
    (folder / "config.json").write_text('{"model_type": "siglip"}')
    (folder / "model.safetensors").touch()
    with pytest.raises(ZsocError, match="timm cannot load other/model"):
        Trunk("other/model", Settings(device="cpu", model_dir=str(tmp_path), offline=True))
