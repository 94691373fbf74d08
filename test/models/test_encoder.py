"""Real weights for the default model, and tiny random ones for the other ways to name a model."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image
from support import weights
from support.fakes import cutouts
from support.pictures import CAT, COFFEE
from support.tiny_clip import PREPROCESSING, TINY

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.core.boxes import Cutout, Region
from zsoc_ros.models import hub
from zsoc_ros.models.calibration import DEFAULT_CALIBRATION, find_calibration
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.models.encoders.checkpoint import find_checkpoint
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.settings import EARLIER_MODEL
from zsoc_ros.sources.pictures import read_picture


def in_torch(**settings):
    return Settings(runtime="torch", **settings)


@pytest.mark.needs_weights
def test_siglip_matches_its_own_implementation():
    import transformers

    # In a folder of its own, since `model: auto` heeds a SigLIP in the shared cache.
    settings = in_torch(model=EARLIER_MODEL, device="cpu", model_dir=weights.FOLDER / "siglip")
    folder, ours = find_checkpoint(settings).weights.parent, load_encoder(settings)
    cat = read_picture(CAT)
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(cat, return_tensors="pt")
    # "a photo of a cat", from the sentencepiece model, then the end token as padding.
    tokens = torch.tensor([[262, 266, 1304, 267, 262, 266, 2783] + [1] * 57])
    with torch.inference_mode():
        theirs = transformers.SiglipModel.from_pretrained(folder)(input_ids=tokens, **pixels)
    assert ours.embed_photos([cat])[0] @ theirs.image_embeds[0].numpy() > 0.9999
    assert ours.embed_texts(["A photo of a cat!"])[0] @ theirs.text_embeds[0].numpy() > 0.9999


def test_siglip_2_matches_its_own_implementation_in_any_case(reference_encoder, real_settings):
    import transformers

    folder, cat = find_checkpoint(real_settings).weights.parent, read_picture(CAT)
    # Resampled as we do it, where the repository asks for a bilinear filter.
    pixels = transformers.AutoImageProcessor.from_pretrained(folder, resample=3)(cat)
    # "a mug", then the end token and the padding.
    tokens = torch.tensor([[235250, 24464, 1] + [0] * 61])
    with torch.inference_mode():
        theirs = transformers.SiglipModel.from_pretrained(folder)(
            input_ids=tokens, pixel_values=torch.as_tensor(np.array(pixels["pixel_values"]))
        )
    assert reference_encoder.embed_photos([cat])[0] @ theirs.image_embeds[0].numpy() > 0.9999
    assert reference_encoder.embed_texts(["A Mug"])[0] @ theirs.text_embeds[0].numpy() > 0.9999


def test_a_crop_is_the_same_alone_and_in_a_batch(reference_encoder):
    rgb, regions = read_picture(COFFEE), [Region(100, 0, 500, 400), Region(0, 0, 600, 3)]
    together = reference_encoder.embed_crops(cutouts(rgb, regions))
    assert reference_encoder.embed_crops(cutouts(rgb, regions[:1]))[0] == pytest.approx(
        together[0], abs=1e-5
    )


def test_crops_of_several_images_share_a_batch(reference_encoder):
    both = [Cutout(read_picture(it), Region(20, 10, 200, 150)) for it in (COFFEE, CAT)]
    alone = np.concatenate([reference_encoder.embed_crops([it]) for it in both])
    assert reference_encoder.embed_crops(both) == pytest.approx(alone, abs=1e-5)
    assert alone[0] @ alone[1] < 0.9


def test_a_small_crop_is_enlarged_as_a_photo_is(reference_encoder):
    rgb, region = read_picture(COFFEE), Region(300, 200, 340, 240)
    as_photo = reference_encoder.embed_photos([rgb[region.slices]])[0]
    assert reference_encoder.embed_crops(cutouts(rgb, [region]))[0] @ as_photo > 0.999


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_half_precision_on_cuda_matches_the_reference(reference_encoder):
    encoder, cat = load_encoder(Settings(device="cuda")), read_picture(CAT)
    assert encoder.runtime == "torch-float16"
    regions = [Region(0, 0, 50 + 9 * at, 200) for at in range(5)]
    for embed in (
        lambda it: it.embed_photos([cat]),
        lambda it: it.embed_crops(cutouts(cat, regions)),
        lambda it: it.embed_texts(["a cat", "a dog", "a mug"]),
    ):
        assert (embed(encoder) * embed(reference_encoder)).sum(axis=1).min() > 0.999


def test_a_gpu_fault_while_loading_is_named_and_costs_no_download(real_settings, monkeypatch):
    def fail(*_):
        raise RuntimeError("CUDA error: unknown error")

    monkeypatch.setattr(torch.nn.Module, "to", fail)
    with pytest.raises(ZsocError, match=r"CUDA error.*set device to cpu"):
        load_encoder(replace(real_settings, runtime="torch"))
    assert find_checkpoint(replace(real_settings, offline=True)).weights.is_file()


@pytest.mark.needs_weights
def test_a_missing_gpu_is_named():
    with pytest.raises(ZsocError, match="set device to cpu"):
        load_encoder(Settings(device="cuda:99"))


def test_a_folder_loads_with_its_own_activation_and_preprocessing(tiny):
    model, folder = tiny
    cat = read_picture(CAT)
    pixels = open_clip.image_transform(32, is_train=False, **PREPROCESSING)(Image.fromarray(cat))
    expected = model.encode_image(pixels[None], normalize=True).detach().numpy()
    encoder = load_encoder(in_torch(model=folder, device="cpu"))
    assert encoder.embed_photos([cat]) == pytest.approx(expected, abs=1e-6)
    assert encoder.embed_texts(["a cat"]).shape == (1, 16)


def test_the_ends_of_a_long_crop_count_though_the_model_crops_centres(tiny):
    encoder = load_encoder(in_torch(model=tiny[1]))
    plain, marked = np.zeros((2, 30, 200, 3), np.uint8)
    marked[:, :20] = 255
    long = [Region(0, 0, 200, 20)]
    assert np.allclose(encoder.embed_photos([plain]), encoder.embed_photos([marked]))
    assert not np.allclose(
        encoder.embed_crops(cutouts(plain, long)), encoder.embed_crops(cutouts(marked, long))
    )


@pytest.mark.parametrize("runtime", ["torch", "openvino"])
@pytest.mark.parametrize("mode", ["shortest", "longest", "squash"])
def test_a_whole_frame_is_resized_as_in_training(tiny, tmp_path, mode, runtime):
    model, folder = tiny[0], shutil.copytree(tiny[1], tmp_path / "clip")
    config = {"model_cfg": TINY, "preprocess_cfg": {**PREPROCESSING, "resize_mode": mode}}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    rgb = read_picture(COFFEE)[100:250].copy()
    rgb[:, :150], rgb[:, -150:] = (0, 0, 255), (0, 255, 0)
    encoder = load_encoder(
        Settings(model=folder, cache_dir=tmp_path, device="cpu", runtime=runtime)
    )
    ours = encoder.embed_crops(cutouts(rgb, [Region(0, 0, 50, 50), Region(0, 0, 600, 150)]))[1]

    def cosine(resize_mode):
        prepare = open_clip.image_transform(32, False, resize_mode=resize_mode, **PREPROCESSING)
        theirs = model.encode_image(prepare(Image.fromarray(rgb))[None], normalize=True)
        return ours @ theirs[0].detach().numpy()

    assert max(("shortest", "longest", "squash"), key=cosine) == mode
    assert cosine(mode) > 0.99


def test_hub_names_and_tags_resolve_to_what_they_were_trained_with(tiny, monkeypatch):
    monkeypatch.setattr(hub, "fetch", lambda repo, names, settings: tiny[1] / names[0])
    assert load_encoder(in_torch(model="hf-hub:some/clip")).embed_texts(["a"]).shape == (1, 16)
    for name in ("ViT-B-32/openai", "ViT-B-32-quickgelu/openai"):
        assert find_checkpoint(in_torch(model=name)).recipe["architecture"] == "ViT-B-32-quickgelu"


def test_a_tag_loads_with_its_preprocessing(tiny, monkeypatch, tmp_path):
    (tmp_path / "tiny-quickgelu.json").write_text(json.dumps(TINY))
    open_clip.add_model_config(tmp_path / "tiny-quickgelu.json")
    known = {"hf_hub": "some/clip/", "quick_gelu": True, **PREPROCESSING}
    monkeypatch.setattr(open_clip, "get_pretrained_cfg", lambda *_: known)
    monkeypatch.setattr(hub, "fetch", lambda repo, names, settings: tiny[1] / names[0])
    by_tag, by_folder = (load_encoder(in_torch(model=name)) for name in ("tiny/tag", tiny[1]))
    cat = read_picture(CAT)
    assert by_tag.embed_photos([cat]) == pytest.approx(by_folder.embed_photos([cat]))


def test_weights_that_do_not_say_how_they_were_trained_are_refused(tiny):
    folder = tiny[1]
    with pytest.raises(ZsocError, match="which activation and preprocessing"):
        load_encoder(in_torch(model=folder / "open_clip_model.safetensors"))
    (folder / "open_clip_model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ZsocError, match="damaged"):
        load_encoder(in_torch(model=folder))
    (folder / "open_clip_model.safetensors").unlink()
    with pytest.raises(ZsocError, match="has no weights"):
        load_encoder(in_torch(model=folder))
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": TINY}))
    with pytest.raises(ZsocError, match="preprocess_cfg"):
        load_encoder(in_torch(model=folder))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("/no/such/folder", "does not exist"),
        ("ViT-B-32/opnai", "did you mean 'ViT-B-32/openai'"),
        ("hf-hub:some/clip", "open_clip_config.json of some/clip .offline is set"),
    ],
)
def test_a_model_that_cannot_be_had_is_named(model, cause):
    with pytest.raises(ZsocError, match=cause):
        find_checkpoint(in_torch(model=model, offline=True))


def test_a_threshold_belongs_to_one_model_and_template(tiny, real_encoder, real_settings, tmp_path):
    other = in_torch(model=tiny[1])
    assert find_calibration(find_checkpoint(other).fingerprint, other) is None
    assert find_calibration(real_encoder.fingerprint, Settings(template="a {}")) is None
    with pytest.raises(ZsocError, match="is for google/siglip"):
        Finder(in_torch(model=tiny[1], detector="none", calibration=DEFAULT_CALIBRATION))
    source = find_checkpoint(real_settings).weights.parent
    shutil.copytree(source, tmp_path / "copy", copy_function=os.symlink)
    copied = in_torch(model=tmp_path / "copy")
    assert find_calibration(find_checkpoint(copied).fingerprint, copied)


def test_cached_vectors_need_no_model(tiny, tmp_path, monkeypatch):
    settings, cat = in_torch(model=tiny[1], cache_dir=tmp_path), read_picture(CAT)
    regions = [Region(0, 0, 50, 50), Region(9, 9, 99, 99)]
    first = CachingEncoder(settings).embed_crops(cutouts(cat, regions))
    monkeypatch.delattr("zsoc_ros.models.encoders.caching_encoder.load_encoder")
    assert (CachingEncoder(settings).embed_crops(cutouts(cat, regions[::-1])) == first[::-1]).all()
