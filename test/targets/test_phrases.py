"""How labels are read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsoc_ros.papers.datasets.class_folders import read_class_folders
from zsoc_ros.targets.phrases import PhraseError, read
from zsoc_ros.targets.wordnet import spelling, wordnet

READINGS = {
    "Red_Mug": "'mug', red",
    "open wooden door": "'door', open, wooden",
    "my old dark-blue backpack": "'old backpack', blue",
    "red and white flag": "'flag', red, white",
    "blue bottle": "'bottle', blue",
    "black cat": "'cat', black",
    "mug that is not red": "'mug', not red",
    "non-striped shirt": "'shirt', not striped",
    "door that isn't closed": "'door', not closed",
    "person sitting": "'person', sitting",
    "person not wearing a helmet": "'person', without 'helmet'",
    "person wearing no helmet": "'person', without 'helmet'",
    "person with no hard hat": "'person', without 'hard hat'",
    "person without a hat or a coat": "'person', without 'hat', without 'coat'",
    "man in a yellow jacket": "'man', with ('jacket', yellow)",
    "person in a wheelchair": "'person', in 'wheelchair'",
    "person sitting on a chair": "'person', on 'chair'",
    "the cup on the table": "'cup', on 'table'",
    "cup that is not on a table": "'cup', not on 'table'",
    "cup on the table next to a laptop": "'cup', on 'table', next to 'laptop'",
    "chair to the left of the door": "'chair', left of 'door'",
    "cup in the drawer": "'cup', in 'drawer'",
    "coat in a locker": "'coat', in 'locker'",
    "egg on plate": "'egg', on 'plate'",
    "roomba under sofa": "'roomba', under 'sofa'",
    "car in front of the house": "'car', in front of 'house'",
    "blue storage bin": "'storage bin', blue",
    "white bed frame": "'bed frame', white",
    "black coffee mug": "'coffee mug', black",
    "green tea cup": "'tea cup', green",
    "white dish": "'dish', white",
    "empty pizza box": "'pizza box', empty",
    "small white plastic cup": "'cup', small, white, plastic",
    "all the red cups": "'cups', red",
    "red exit sign": "'exit sign', red",
    "pink lady apple that is rotten": "'pink lady apple', rotten",
    "small red handled screwdriver": "'red handled screwdriver', small",
    "screwdriver with a red handle": "'screwdriver', with ('handle', red)",
    "nearest red bull can on the table": "'red bull can', on 'table', the nearest in view",
    "bottle in the middle drawer": "'bottle', in 'middle drawer'",
    "door with a no entry sign": "'door', with 'no entry sign'",
    "leftmost chair": "'chair', the leftmost in view",
    "chair on the right": "'chair', the rightmost in view",
    "top drawer": "'drawer', the highest in view",
    "the nearest exit sign": "'exit sign', the nearest in view",
    "door closest to me": "'door', the nearest in view",
    "largest red box on a shelf": "'box', red, on 'shelf', the largest in view",
    "person in a hoodie": "'person', with 'hoodie'",
    "worker in hi-vis": "'worker', with 'hi-vis'",
    "man in black": "'man', with ('clothes', black)",
    "person never wearing helmet": "'person', without 'helmet'",
    "part in the gripper": "'part', in 'gripper'",
    "cup on the bar": "'cup', on 'bar'",
    "cup on the kitchen island": "'cup', on 'kitchen island'",
    "robot at the charging station": "'robot', next to 'charging station'",
    "cup on the top of the fridge": "'cup', on 'fridge'",
    "bag on the back of the chair": "'bag', on 'back of the chair'",
    "cup at the left of the laptop": "'cup', left of 'laptop'",
    "cup on the left side of the laptop": "'cup', left of 'laptop'",
    "cup on the left side of the table": "'cup', on 'table', the leftmost in view",
    "cup on the left side": "'cup', the leftmost in view",
    "cup on right": "'cup', the rightmost in view",
    "vent above the door": "'vent', above 'door'",
    "black monitor stand": "'monitor stand', black",
    "white dog bed": "'dog bed', white",
    "yellow wheeled bin": "'wheeled bin', yellow",
    "black padded chair": "'padded chair', black",
    "blue label printer": "'label printer', blue",
    "broken exit sign": "'exit sign', broken",
    "left button": "'button', the leftmost in view",
    "person next to stop sign": "'person', next to 'stop sign'",
    "hand on button": "'hand', on 'button'",
    "bolt in bin": "'bolt', in 'bin'",
    "hard drive on desk": "'hard drive', on 'desk'",
    "usb stick in laptop": "'usb stick', in 'laptop'",
    "nearest first aid kit": "'first aid kit', the nearest in view",
}
NAMES = [
    *("hole in one", "jack in the box", "no entry sign", "no entry", "do not enter sign"),
    *("no parking on grass sign", "keep left sign", "left turn sign", "left shoe", "top hat"),
    *("walk in closet", "built-in oven", "all in one printer", "on off switch", "forget me not"),
    *("ship in a bottle", "cup of coffee", "salt and pepper", "first aid kit", "non-stick pan"),
    *("black bear", "black widow", "orange", "tropicana orange juice", "light switch"),
    *("glass of water", "wine glass", "traffic light", "chest of drawers", "crème brûlée"),
    *("middle drawer", "best before label", "gap between shelves", "no parking sign"),
    *("thomas the tank engine", "winnie the pooh toy", "mercedes a class"),
    *("push to open button", "black and decker drill", "pink lady apple", "red velvet cake"),
    *("red-handled screwdriver", "red handled screwdriver", "blue lid box", "steel toe boot"),
    *("tropicana golden grapefruit", "russian blue cat", "green curry", "glass cleaner"),
    *("wet floor sign", "keep off the grass sign", "men at work sign", "how to wash hands poster"),
    *("beans on toast", "2 in 1 shampoo", "3 ring binder", "can opener", "top loading washer"),
    *("standing desk", "least tern", "kitchen knife", "floor lamp", "pair of scissors"),
    *("10 mm bolts", "55 gallon drums", "18650 batteries", "three pin plugs", "7 up cans"),
    *("tuna in olive oil", "olives in brine", "white faced capuchin", "second hand book"),
    *("walk behind mower", "stand on forklift", "spin on oil filter", "screw in bulb"),
    *("side by side fridge", "top load washer", "bottom bracket", "full face helmet"),
    *("wood glue", "glass cutter", "handle with care label", "please wash your hands sign"),
    *("leg of a chair", "type a plug", "pick up truck", "use by label", "left arrow"),
]


@pytest.mark.parametrize(("label", "reading"), READINGS.items())
def test_a_phrase_is_read(label, reading):
    assert read(label).reading == reading


@pytest.mark.parametrize("label", NAMES)
def test_a_name_that_only_looks_like_a_phrase_stays_whole(label):
    assert (read(label).described, read(label).reading) == (label, "")


@pytest.mark.parametrize(
    ("label", "part"),
    [
        ("not a dog", "not a dog"),
        ("no helmet", "no helmet"),
        ("person who is not smiling", "not smiling"),
        ("any fruit except bananas", "except bananas"),
        ("cup between two books", "between two books"),
        ("second chair from the left", "second chair"),
        ("chair nearest the door", "nearest the door"),
        ("nearest chair to the door", "nearest to the door"),
        ("cup on the nearest table", "nearest table"),
        ("cheapest wine", "cheapest wine"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_unless_it_is_quoted(label, part):
    with pytest.raises(PhraseError, match=f"^'{part}.*' in the label is not understood"):
        read(label)
    assert read(f'"{label}"').described == label


@pytest.mark.parametrize(
    ("labels", "cause", "advice"),
    [
        (
            "cup in the kitchen; cup in kitchen; cup on the floor; cup near the kitchen; "
            "cup in the lounge; cup in the warehouse; cup in aisle 5; cup in london; "
            "cup that is not in the office; nearest cup in the corner; cup behind me; "
            "cup in the breakroom; cup in lab 2; cup in the loading bay; cup in the bar; "
            "cup at the loading dock; cup in the middle of the room; cup on the second floor",
            "does not show its place",
            "ask for 'cup'",
        ),
        (
            "how many chairs; where is my cup; is the door open; any cups?; find the cup; "
            "go to the kitchen; can you see a chair; grab the cup; pick up cup; open the door; "
            "put the cup on the table; navigate to the door; follow me; wheres my cup; "
            "i'm looking for my keys; there is a cup; please find the exit sign",
            "a question or an order",
            "name only the thing",
        ),
        (
            "two chairs; 3 chairs; at least two chairs; count the chairs; number of chairs; "
            "table with four chairs; thirty chairs; multiple chairs",
            "not counted",
            "ask for 'chairs'",
        ),
        ("two sheep; at least one person; three office chairs", "not counted", "ask for"),
        ("second chair; the second door on the left; last red box", "not counted", "choose one"),
        ("sign in kitchen", "does not show its place", "ask for 'sign'"),
        ("cup from the kitchen; cup facing the door", "nothing checks", "ask for 'cup'"),
        ("cup upstairs; box that is heavy", "nothing checks", "leave it out"),
        ("least ripe banana; heaviest red box; best apple", "nothing checks", "choose by"),
    ],
)
def test_what_is_not_checked_is_refused_with_the_cause_and_what_to_say(labels, cause, advice):
    for label in labels.split("; "):
        with pytest.raises(PhraseError, match=f"{cause}.*; {advice}"):
            read(label)


def test_the_classes_of_the_data_sets_are_taken_and_none_is_mangled(shared_data):
    for folder in (shared_data / "classes").iterdir():
        for label in read_class_folders(folder).labels.values():
            assert spelling(label).endswith(spelling(read(label).thing))


def test_an_attribute_is_not_its_own_rival():
    red, _ = read("red and white flag").qualities
    assert red.text(red.word) == "red flag"
    assert "blue" in red.attribute.rivals
    assert not {"red", "white"} & {*red.attribute.rivals}


def test_an_llms_look_alikes_are_the_rivals_of_an_unknown_adjective():
    answer = ["shiny bolt", "carriage bolt", "rusty nail", "screw"]
    (rusty,) = read("rusty bolt").with_rivals_from(answer).qualities
    assert [*map(rusty.text, rusty.attribute.rivals)] == ["shiny bolt"]
    assert read("anchor bolt").with_rivals_from(answer).qualities == ()


WORDS = (
    "not no a the red and or on in with without of left nearest to cup sign is that , sitting "
    "two between kitchen 1 - me but old"
)


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=7).map(" ".join))
def test_any_string_of_the_grammars_words_is_read_or_refused(label):
    try:
        assert read(label).thing
    except PhraseError as error:
        assert "not understood" in str(error)


def test_no_noun_of_the_lexicon_is_refused():
    # Its pictures of people, such as 'person in the snow', are phrases and no nouns.
    nouns = (it.text for it in wordnet().words if not it.text.startswith(("person ", "two people")))
    assert all(read(noun).thing for noun in nouns)


@pytest.mark.parametrize(
    ("label", "kinds", "others"),
    [
        ("mouse", ["house mouse", "computer mouse"], ["rat"]),
        ("bats", ["fruit bat", "baseball bat"], ["bird"]),
        ("dog", ["beagle"], ["hot dog"]),
        ("people", ["firefighter", "person wearing a hat"], ["statue"]),
    ],
)
def test_a_word_keeps_its_usual_senses(label, kinds, others):
    assert [each for each in kinds + others if wordnet().is_always(each, label)] == kinds


ROOMS = ("kitchen", "Living_Room", "Bob's den", "zone7", "balcony", "closet", "lab", "lab (2)")


@pytest.mark.parametrize(
    ("label", "reading"),
    [
        ("cup in the kitchen", "'cup', in the room 'kitchen'"),
        ("Roomba in zone7", "'roomba', in the room 'zone7'"),
        ("cup that is inside my living room", "'cup', in the room 'Living_Room'"),
        ("red cup in bob's den", "'cup', red, in the room 'Bob's den'"),
        ("chair on the balcony", "'chair', in the room 'balcony'"),
        ("screw in lab (2)", "'screw', in the room 'lab (2)'"),
        ("cup on a table in the kitchen", "'cup', on 'table', in the room 'kitchen'"),
        ("cup in the kitchen next to a book", "'cup', next to 'book', in the room 'kitchen'"),
        ("cup in the lab on the left", "'cup', in the room 'lab', the leftmost in view"),
        ("cup in the kitchen sink", "'cup', in 'kitchen sink'"),
        ("cup in the gripper", "'cup', in 'gripper'"),
        ("walk in closet", ""),
        ("kitchen knife", ""),
        ('"cup in the kitchen"', ""),
    ],
)
def test_a_room_is_split_off(label, reading):
    assert read(label, ROOMS).reading == reading


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (
            "cup in the attic; cup in the kitchn; cup in zone8; cup in lab 3",
            r"not one of the rooms \(kitchen, Living_Room, ",
        ),
        (
            "cup not in zone7; cup in the lab in the kitchen; cup in the lab or zone7",
            "only ask for one room",
        ),
        ("cup near the kitchen", "does not show its place; ask for 'cup'"),
        ("where is the cup in the kitchen; two cups in the kitchen", "question|not counted"),
    ],
)
def test_any_other_place_is_refused_with_the_rooms(labels, cause):
    for label in labels.split("; "):
        with pytest.raises(PhraseError, match=cause):
            read(label, ROOMS)
