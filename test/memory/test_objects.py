"""How boxes become objects, on drives through a made-up room."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import room
from support.fakes import COLOURS, BlobScanner, ColourEncoder, fake_finder, scene
from support.patrols import AGAIN, APPLE, AWAY, DAY_NS, MUG, OTHER_MUG, THERE, jumped, only
from support.room import Block, Drive, thing

from zsoc_ros.core.arrays import unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.memory.answers import Question
from zsoc_ros.memory.association import chromaticity
from zsoc_ros.memory.objects import EVENT, MapObject
from zsoc_ros.memory.sightings import SIGHTING


@pytest.fixture(params=["with the open detector", "without"])
def scanner(request):
    """Objects are matched by the open detector's vectors, or else by CLIP's."""
    return None if request.param == "without" else BlobScanner()


def test_two_mugs_a_metre_apart_are_two_objects_with_no_target_ever_set(finder, drive):
    drive([MUG, OTHER_MUG, APPLE], *THERE)
    mugs = finder.recall("mug")
    places = np.array([it.position for it in mugs])
    assert sorted(places[:, 1].round(1)) == [-0.5, 0.5]
    assert np.abs(places[:, [0, 2]] - (2.9, 0.45)).max() < 0.06
    assert all(it.present and it.label == "mug" for it in mugs)
    assert mugs[0].last_seen_ns - mugs[0].first_seen_ns == 2 * 10**9
    assert mugs[0].picture[..., 2].max() > 240
    assert len({it.id for it in (*mugs, only(finder.recall("apple")))}) == 3
    assert finder.recall("cucumber") == []
    assert not finder.targets


def test_a_long_thing_seen_in_parts_from_many_places_is_one(finder, drive):
    bench = Block((3, 0, 0.4), (0.5, 2.6, 0.5), "cucumber")
    drive([bench], (0, 0, 0), *((1.6, y, 0) for y in (-0.9, -0.45, 0, 0.45, 0.9)), (1, 2.4, -0.8))
    assert only(finder.recall("cucumber")).size[1] > 1.5


def test_a_long_things_box_holds_both_ends_whichever_was_seen_more_often():
    rows = np.zeros(9, SIGHTING)
    rows["angles"], rows["size"], rows["camera"][:, 1] = 0.2, 1.0, range(9)
    rows["position"] = [(3, 0.5, 0)] * 5 + [(3, 1.5, 0)] * 4
    known = MapObject(sightings=rows, history=np.zeros(1, EVENT)).summary()
    assert (known["position"][1], known["size"][1]) == pytest.approx((1, 2))


@pytest.mark.parametrize(("tint", "is_same"), [(60, True), (220, False)], ids=["turned", "other"])
def test_an_id_does_not_pass_to_a_like_thing_in_its_place(
    finder, drive, monkeypatch, tint, is_same
):
    def blended(encoder, photos):
        directions = encoder.embed_texts([f"a photo of a {it}" for it in COLOURS])
        return unit(np.array([np.percentile(it, 90, axis=(0, 1)) for it in photos]) @ directions)

    monkeypatch.setattr(ColourEncoder, "embed_photos", blended)
    drive([MUG], *THERE)
    finder.memory().catch_up()
    (before,) = finder.memory().file.objects.summaries()["id"].tolist()
    drive.stamp_ns += DAY_NS
    drive([MUG._replace(paint=(tint, tint, 255))], *THERE)
    finder.memory().catch_up()
    known = finder.memory().file.objects.summaries()
    assert (known["id"][known["state"]["present"]].tolist() == [before]) == is_same
    assert known["state"]["present"].sum() == 1


@pytest.fixture
def all_look_alike(monkeypatch):
    def with_one_look(scanner, rgb):
        found = scan(scanner, rgb)
        found.embeddings[:] = scanner.embed_queries(["a photo of a mug"])
        return found

    scan = BlobScanner.scan
    monkeypatch.setattr(BlobScanner, "scan", with_one_look)


@pytest.mark.parametrize("paint", ["mug", "apple"])
def test_seen_from_another_side_a_thing_of_another_colour_does_not_get_its_id(
    finder, drive, all_look_alike, paint
):
    drive([mug := thing("mug", 3, 0.5, 0.12)], *THERE)
    before = only(finder.recall("mug"))
    drive.stamp_ns += DAY_NS
    drive([mug._replace(paint=paint)], (3, -1, math.pi / 2))
    finder.memory().catch_up()
    known = finder.memory().file.objects.summaries()
    (seen,) = known["id"][known["last"]["stamp_ns"] > before.last_seen_ns].tolist()
    assert (str(seen) == before.id) == (paint == "mug")


def test_a_picture_in_night_mode_has_no_colour_to_go_by(finder, drive):
    drive([MUG], THERE[0])
    file, box = finder.memory().file, Box(10, 10, 30, 30)
    view = file.view(file.viewpoints()[0])
    red = replace(view, rgb=np.full_like(view.rgb, (200, 20, 40)))
    grey = replace(view, rgb=view.rgb[..., [2, 2, 2]])
    assert chromaticity(red, box) == pytest.approx([0.72, 0.10, 0.17], abs=0.01)
    assert np.isnan(chromaticity(grey, box)).all()


def test_a_small_things_id_does_not_pass_to_a_new_neighbour_while_it_is_hidden(
    finder, drive, all_look_alike
):
    mug = thing("mug", 3, 0.5, 0.12)
    drive([mug], *THERE)
    before = only(finder.recall("mug"))
    drive.stamp_ns += DAY_NS
    board = Block((2.7, 0.47, 0.5), (0.02, 0.3, 0.6), (60, 60, 60))
    drive([mug, board, thing("apple", 3, 0.17, 0.12)], *THERE)
    assert only(finder.recall("mug")).position == before.position
    assert only(finder.recall("apple")).id != before.id


def test_many_looks_from_one_spot_do_not_outvote_the_others():
    rows = np.zeros(9, SIGHTING)
    rows["angles"], rows["size"] = 0.2, 0.6
    rows["camera"][:, 1] = [1, 2, 3, 4, 5, 0, 0, 0, 0]
    rows["position"] = [(3, 0, 0)] * 5 + [(3, 0.7, 0)] * 4
    found = MapObject(sightings=rows, history=np.zeros(1, EVENT))
    assert found.summary()["position"] == pytest.approx((3, 0, 0), abs=0.01)


def test_an_id_lasts_across_more_views_another_name_and_a_restart(finder, drive, path):
    drive([MUG, APPLE], THERE[0])
    first = only(finder.recall("mug"))
    drive([MUG, APPLE], *THERE[1:])
    again = fake_finder(memory_file=path)
    assert only(again.recall("apple")).id != first.id
    assert only(again.recall("mug")).id == first.id
    again.teach_target("my cup", [scene(("mug", (20, 20, 90, 90)))], distance=0.5)
    assert (only(again.recall("my cup")).id, len(again.targets)) == (first.id, 1)


def test_a_camera_on_its_side_gives_the_same_place_and_an_upright_picture(path):
    finder = fake_finder(memory_file=path, image_rotation="90")
    rgb, depth_m = room.render([Block((3, 0.5, 0.45), (0.2, 0.2, 0.5), "mug")], THERE[0])
    (focal, _, x), (_, _, y), _ = room.INTRINSICS
    roll = np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    finder.stream().update(
        np.rot90(rgb),
        1,
        depth=np.rot90(depth_m),
        camera=[[focal, 0, y], [0, focal, x], [0, 0, 1]],
        pose=room.camera_pose(*THERE[0]) @ roll,
    )
    found = only(finder.recall("mug"))
    assert found.position == pytest.approx((2.9, 0.5, 0.45), abs=0.05)
    assert found.picture.shape[0] > 1.5 * found.picture.shape[1]


def test_twins_close_together_stay_two_under_a_localisation_error(finder, drive):
    twins = [thing("mug", 3, 0.2, 0.12), thing("mug", 3, -0.2, 0.12)]
    drive(twins, *THERE)
    before = {it.id: it.position[1] > 0 for it in finder.recall("mug")}
    for error_m in (0.12, -0.1, 0.14):
        drive.stamp_ns, drive.map_error = drive.stamp_ns + DAY_NS, jumped(0, error_m, 0)
        drive(twins, *AGAIN)
    after = finder.recall("mug")
    assert {it.id: it.position[1] > 0 for it in after} == before
    assert [it.present for it in after] == [True, True]


def test_two_sides_of_a_thing_answer_as_one_under_the_id_that_was_given_first(finder, drive):
    bench = Block((2, 0, 0.4), (1.2, 1.2, 0.6), "cucumber")
    drive([bench], (-0.8, 0, 0))
    first = only(finder.recall("cucumber"))
    drive([bench], *((x, 0, math.pi) for x in (4.4, 4.9, 5.4)))
    assert len(finder.memory().file.objects) > 1
    assert only(finder.recall("cucumber")).id == first.id


def test_neighbours_keep_their_ids_whatever_is_asked_between(finder, drive):
    drive([MUG, thing("apple", 3, 0.2)], *THERE)
    ids = [only(finder.recall(label)).id for label in ("mug", "apple", "mug", "apple")]
    assert ids[:2] == ids[2:]
    assert ids[0] != ids[1]


def test_another_thing_in_its_place_does_not_get_its_id(finder, drive):
    drive([MUG], *THERE)
    mug = only(finder.recall("mug"))
    drive([MUG._replace(paint="apple")], *AWAY, *THERE)
    assert only(finder.recall("apple")).id != mug.id
    assert [(it.id, it.present) for it in finder.recall("mug")] == [(mug.id, False)]


def test_a_person_in_front_does_not_move_it(finder, drive):
    drive([MUG], *THERE)
    before = only(finder.recall("mug"))
    # The fake detector needs the mug's rim all round.
    hand = Block((2.0, 0.31, 0.47), (0.02, 0.1, 0.1))
    drive([MUG, hand], *AWAY, *[THERE[0]] * 3)
    after = only(finder.recall("mug"))
    assert (after.id, after.last_seen_ns > before.last_seen_ns) == (before.id, True)
    assert math.dist(after.position, before.position) < 0.05


def test_what_rides_on_the_robot_is_not_left_along_its_path(finder, drive):
    for step in range(6):
        x = -1 + 0.6 * step
        drive([thing("mug", x + 0.8, 0.1, 0.1)] * (step != 2), (x, 0, 0))
    assert only(finder.recall("mug")).position[0] == pytest.approx(2.8, abs=0.1)


def as_glass(rgb, depth_m):
    return rgb, np.where(rgb.max(axis=2) > 127, np.nan, depth_m)


def test_a_thing_without_depth_has_no_place_until_several_views_give_one(finder, drive):
    drive.sense = as_glass
    drive([MUG], THERE[0])
    answer = finder.recall("mug")
    assert (answer, only(answer.maybe).position) == ([], None)
    drive([MUG], (0.8, -0.5, 0.3), (1.2, -0.8, 0.6))
    placed = only(finder.recall("mug"))
    assert placed.id == answer.maybe[0].id
    assert math.dist(placed.position, MUG.centre) < 0.15


def test_a_sharp_frame_takes_the_place_of_a_blurred_one(finder, drive):
    drive.sense = lambda rgb, depth_m: (cv2.blur(rgb, (11, 1)), depth_m)
    drive([MUG], (0.5, 0, 0))
    drive.sense = lambda *exact: exact
    drive([MUG], (0.55, 0, 0.05))
    assert only(finder.memory().file.viewpoints()).stamp_ns == drive.stamp_ns


def test_a_larger_thing_of_like_looks_that_hides_it_does_not_take_it_over(finder, drive):
    small = thing("mug", 3, 0.5, 0.12)
    drive([small], *THERE)
    before = only(finder.recall("mug"))
    drive([small, thing("mug", 2.9, 0.5, 0.29)], *AWAY, *THERE)
    hidden = only(finder.memory().recall([], Question(id=before.id)))
    assert (hidden.present, hidden.size) == (True, before.size)


def test_a_live_box_says_which_remembered_object_it_is(finder, drive, reopen):
    twins, new = [thing("mug", 3, 0.2), thing("mug", 3, -0.2)], thing("mug", 3, 0.9)
    drive(twins, *THERE)
    left, right = sorted(finder.recall("mug"), key=lambda it: -it.position[1])
    (later := reopen()).set_target("mug")
    drive = Drive(later.stream())
    drive.stamp_ns += DAY_NS
    drive.map_error = jumped(0, 0.1, 0)
    seen = sorted(drive([*twins, new], THERE[0]).accepted, key=lambda it: it.box.x0)
    assert [it.to_json()["remembered_id"] for it in seen] == [None, left.id, right.id]
    assert not {it.id for it in seen} & {left.id, right.id}


def test_two_live_boxes_never_get_one_remembered_id(finder, drive):
    own, new = thing("mug", 3, 0.1, 0.12), thing("mug", 3, -0.1, 0.12)
    drive([own], *THERE)
    key = only(finder.recall("mug")).id
    for label in ("mug", "largest mug"):
        finder.set_target(label, add=True)
    seen = sorted(drive([own, new], (2, 0, 0)).accepted, key=lambda it: it.box.x0)
    assert [it.remembered_id for it in seen] == [key, None]


def test_a_gone_objects_id_does_not_pass_to_a_larger_one_that_takes_its_place(finder, drive):
    drive([thing("mug", 3, 0.5, 0.12)], *THERE)
    small = only(finder.recall("mug"))
    for blocks, robots in (([], AGAIN), ([thing("mug", 3, 0.5, 0.36)], THERE)):
        drive.stamp_ns += DAY_NS
        drive(blocks, *robots)
    found = [(it.id, it.present) for it in finder.recall("mug")]
    assert found == [(only(finder.inventory()).id, True), (small.id, False)]


def test_a_part_that_a_view_lacks_does_not_end_the_thing_that_it_boxes(finder, drive):
    bench = Block((2, 0, 0.4), (1.2, 1.2, 0.6), "cucumber")
    drive([bench], (-0.8, 0, 0), *((x, 0, math.pi) for x in (4.4, 4.9, 5.4)))
    only(finder.recall("cucumber"))
    file = finder.memory().file
    front = file.objects.get(1)
    front.miss(file.latest())
    file.objects.put(front)
    assert only(finder.recall("cucumber")).present
