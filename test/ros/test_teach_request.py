"""Where a taught target's distance comes from, and what is refused before any decoding."""

import io
import re
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support.fakes import fake_finder, scene

from zsoc_ros import ZsocError
from zsoc_ros.core.arrays import unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Frame, Observation, Observations, Proposal
from zsoc_ros.ros.requests.services import MAX_PICTURE_BYTES, TeachRequest
from zsoc_ros.tracking.recent_crops import RecentCrops


def taught(vectors=(), **fields):
    recent = RecentCrops()
    for number, vector in enumerate(vectors):
        proposal = Proposal(Box(0, 0, 9, 9), None, 1, id=str(number))
        recent.add(Frame(scene()), Observations(9, 9, 0, (Observation(proposal, vector),)))
    blank = {"images": [], "compressed_images": [], "track_id": "", "distance": 0, "min_score": 0}
    return TeachRequest(SimpleNamespace(label="part", **blank | fields), recent, lambda _: 0)


def test_the_distance_is_estimated_from_recent_tracks_unless_it_is_given():
    rng = np.random.default_rng(0)
    kinds = np.repeat(rng.standard_normal((12, 128)), 6, axis=0)
    vectors = unit(kinds + 0.2 * rng.standard_normal(kinds.shape))
    request = taught(vectors, track_id="0").decoded(fake_finder())
    rates = re.fullmatch(
        r"estimated from 72 recent tracks, for (.*)% TPR and (.*)% TNR", request.remark
    )
    assert (int(rates[1]), int(rates[2])) == (pytest.approx(80, abs=3), 100)
    distances = np.linalg.norm(vectors - vectors[0], axis=1)
    assert distances[1:6].min() < request.distance < 1.2 * distances[1:6].max()
    assert taught(vectors, track_id="0", distance=0.9).decoded(fake_finder()).distance == 0.9


@pytest.mark.parametrize(("count", "cause"), [(39, "there are 39"), (60, "different pictures")])
def test_too_few_tracks_or_copies_of_one_give_no_estimate(count, cause):
    request = taught(unit(np.ones((count, 128))), track_id="0").decoded(fake_finder())
    assert request.distance is None
    assert cause in request.remark


def test_a_photo_is_turned_upright_and_shrunk():
    content, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (1600, 400)).save(content, "JPEG", exif=exif)
    photo = SimpleNamespace(format="", data=content.getvalue())
    (picture,) = taught(compressed_images=[photo]).decoded(fake_finder()).pictures
    assert picture.shape == (800, 200, 3)


def test_too_many_bytes_are_refused_undecoded():
    half = SimpleNamespace(data=range(MAX_PICTURE_BYTES // 2 + 1))
    with pytest.raises(ZsocError, match="compress or shrink"):
        taught(images=[half], compressed_images=[half])
