import json
from dataclasses import replace

import pytest
from support.fakes import ColourEncoder
from support.llm_server import fake_llm

from zsoc_ros import Settings
from zsoc_ros.core.labels import prompt
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.targets.lexicon import LEXICON_DIR, Lexicon, vectors_name
from zsoc_ros.targets.maker import TargetMaker


@pytest.fixture(scope="module")
def lexicon(real_encoder, real_settings):
    return Lexicon(real_encoder, real_settings)


def test_the_default_models_vectors_are_shipped_small_and_true(
    lexicon, real_encoder, real_settings
):
    assert (LEXICON_DIR / vectors_name(real_encoder, lexicon.words)).stat().st_size < 10_000_000
    words = lexicon.words[::2500]
    # They are made in the default runtime, as the labels are that they meet.
    reference = load_encoder(replace(real_settings, runtime="openvino"))
    fresh = reference.embed_texts([prompt("a photo of a {}", word) for word in words])
    assert (fresh * lexicon.vectors[::2500]).sum(axis=1).min() > 0.9995


@pytest.mark.parametrize(
    ("label", "look_alike", "relatives"),
    [
        ("bus", "streetcar", {"school bus", "minibus", "public transport"}),
        ("pug", "french bulldog", {"dog"}),
        ("sofas", "armchair", {"sofa", "love seat", "furniture"}),
    ],
)
def test_the_nearest_words_are_look_alikes_and_not_relatives(
    lexicon, real_encoder, label, look_alike, relatives
):
    nearest = lexicon.nearest(label, real_encoder.embed_texts([f"a photo of a {label}"])[0], 30)
    assert look_alike in nearest
    assert not relatives & set(nearest)


def test_the_parent_of_a_label_that_wordnet_lacks_is_no_negative(real_encoder, tmp_path):
    with fake_llm("cat, animal, Siamese cat, rabbit") as llm:
        settings = Settings(llm_url=llm.url, cache_dir=tmp_path, negative_count=2)
        target = TargetMaker(real_encoder, settings).make(TargetRequest("Birman"))
    assert target.negatives == ("siamese cat", "rabbit")


def test_another_models_vectors_are_made_once_and_mended_if_damaged(tmp_path):
    def texts_embedded():
        encoder = ColourEncoder()
        Lexicon(encoder, Settings(cache_dir=tmp_path, model_dir=tmp_path / "none")).load()
        return len(encoder.texts)

    assert texts_embedded() > 10_000
    assert texts_embedded() == 0
    file = next(tmp_path.glob("lexicon/*"))
    for damaged in (b"rubbish", file.read_bytes()[:-500] + bytes(500)):
        file.write_bytes(damaged)
        assert texts_embedded() > 10_000


@pytest.mark.needs_weights
def test_the_negatives_command(zsoc):
    status, out, err = zsoc("negatives", "Coffee_Mug", "--negative-count", "4", "--json")
    reply = json.loads(out)
    assert (status, reply["source"], len(reply["negatives"])) == (0, "lexicon", 4)
    assert "Negatives come from the lexicon" in err
