"""The words that give a label its structure. The attributes have a file of their own."""

from zsoc_ros.core.choices import Choice
from zsoc_ros.core.targets import RelationKind


def _words(text: str) -> frozenset[str]:
    return frozenset(each.strip() for each in text.split(","))


_RELATIONS: dict[RelationKind | None, str] = {
    "on": "on, on top of, upon, atop, riding, riding on",
    "in": "in, inside, inside of, within",
    "with": "with, without, wearing, holding, carrying, having, has, containing, dressed in",
    "next to": "next to, beside, near, near to, close to, by, at, against",
    "under": "under, underneath, below, beneath",
    "above": "above, over",
    "left of": "left of, to the left of, on the left of, to left of",
    "right of": "right of, to the right of, on the right of, to right of",
    "in front of": "in front of",
    "behind": "behind",
    # Nothing checks these.
    None: "between, among, opposite, facing, around, across, outside, from, far from, away from, "
    "except, excluding, other than, instead of, apart from, but, nearest, closest, farthest, "
    "furthest, nearest to, closest to, farthest from, furthest from, than",
}
RELATIONS = {words: kind for kind, text in _RELATIONS.items() for words in _words(text)}
_CHOICES: dict[Choice, str] = {
    "nearest": "nearest, closest, nearer",
    "farthest": "farthest, furthest, farther",
    "largest": "largest, biggest, larger, bigger",
    "smallest": "smallest, tiniest, smaller",
    "tallest": "tallest, taller",
    "leftmost": "leftmost, left-most, left",
    "rightmost": "rightmost, right-most, right",
    "highest": "highest, topmost, top-most, uppermost, top, upper",
    "lowest": "lowest, bottommost, bottom-most, bottom, lower",
}
CHOICES = {word: choice for choice, text in _CHOICES.items() for word in _words(text)}
SIDES = _words("left, right, top, bottom, upper, lower")

ARTICLES = _words("a, an, the, any, some, all, every, my, your, our, his, her, its, their")
PRONOUNS = _words("me, us, you, him, them, it, this, that, there, here")
NUMBERS = _words(
    "two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, fifteen, twenty, dozen, "
    "several, many, few, both"
)
LINKS = _words("that, which, who, is, are, and, but, does")
POSES = _words("standing, sitting, seated, lying, placed, parked, hanging, resting, mounted, left")
# With 'in' or 'on' these make an adjective, as in 'plug in heater'.
VERBS = _words(
    "walk, plug, clip, slip, stick, roll, drive, ride, screw, snap, press, iron, strap, bolt, "
    "push, pull, check, sign, drop, lock, clamp, carry, add, built, pop, step, turn"
)

# Any words may be written on these.
SIGNS = _words(
    "sign, signs, symbol, sticker, label, notice, icon, logo, poster, tag, marking, button, arrow"
)
# An attribute or a side just before one of these is the part's: 'red handle pliers', 'left shoe'.
PARTS = _words(
    "handle, grip, lid, cap, top, bottom, door, frame, edge, rim, tip, end, head, neck, nose, toe, "
    "sleeve, collar, sole, strap, blade, wheel, seat, roof, stripe, label, length, tail, wing"
)
PAIRED = _words(
    "hand, arm, leg, foot, eye, ear, shoe, boot, glove, turn, angle, triangle, lip, jaw, case, "
    "bunk, loader, loading"
)
# Names that WordNet lacks, and that parse as phrases.
NAMES = _words(
    "ship in a bottle, message in a bottle, pig in a blanket, pigs in a blanket, toad in the "
    "hole, corn on the cob, bag in box, bag in a box, elf on the shelf, cat in the hat, no entry, "
    "no exit, red bull"
)

# WordNet's classes. A place has no outline to box, and a crop does not show where it was taken.
PLACES = _words(
    "room, location, establishment, passageway, road, floor, wall, ceiling, grass, snow, sky, "
    "sand, body of water, geological formation, patio, balcony, porch, paved surface, ground, "
    "lawn, path, back, front, corner, background, foreground, lounge, reception"
)
# One can see a thing beside these, but not that it is in them.
PREMISES = _words("building, building complex, housing, facility, way, area")
HOLDERS = _words("container, storage space, compartment, cage")
VOIDS = _words("space, opening")
PREPARATIONS = _words("dish, beverage, foodstuff, formulation")
WORN = ("clothing", "footwear", "spectacles", "helmet", "mask")
