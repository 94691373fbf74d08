"""The words that give a label its structure. The attributes have a file of their own."""

from zsoc_ros.core.choices import Choice
from zsoc_ros.core.targets import RelationKind


def _words(text: str) -> frozenset[str]:
    return frozenset(each.strip() for each in text.split(","))


_RELATIONS: dict[RelationKind | None, str] = {
    "on": "on, on top of, on the top of, upon, atop, riding, riding on",
    "in": "in, inside, inside of, within",
    "with": "with, without, wearing, holding, carrying, having, has, containing, dressed in",
    "next to": "next to, beside, near, near to, close to, by, at, against",
    "under": "under, underneath, below, beneath",
    "above": "above, over",
    "left of": "left of, to the left of, on the left of, at the left of, to left of, "
    "on the left side of",
    "right of": "right of, to the right of, on the right of, at the right of, to right of, "
    "on the right side of",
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
# An article may follow these in a name: 'leg of a chair', 'type a plug'.
BEFORE_ARTICLES = _words("of, off, half, type, grade, class, usb, vitamin")
NUMBERS = _words(
    "two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, fifteen, twenty, dozen, "
    "thirty, forty, fifty, hundred, several, many, few, both, multiple, lots of, couple of"
)
ORDINALS = _words("first, second, third, fourth, fifth, sixth, last, 1st, 2nd, 3rd, 4th, 5th, 6th")
# A number before one of these is part of a name: '10 mm bolts', 'first aid kit'.
MEASURES = _words(
    "mm, cm, m, metre, meter, inch, ft, foot, ml, l, litre, liter, gallon, quart, pint, oz, ounce, "
    "g, gram, kg, lb, pound, ton, v, volt, amp, watt, ohm, gb, degree, gauge, grit, dollar, cent, "
    "euro, hour, day, x, by, up, way, pin, prong, port, core, phase, ring, hole, wheel, drawer, "
    "tier, step, seater, speed, ply, piece, pack, aid"
)
LINKS = _words("that, which, who, is, are, and, but, does")
POSES = _words("standing, sitting, seated, lying, placed, parked, hanging, resting, mounted, left")
# With 'in' or 'on' these make an adjective, as in 'walk in closet'.
VERBS = _words(
    "walk, slip, ride, snap, press, push, pull, check, drop, carry, add, built, pop, step, turn, "
    "spin, weld, crimp, pour, leave, slide, tow, sit, hang, fold, twist, peel, sew, screw, bolt, "
    "plug, clip, stick, roll, drive, iron, strap, sign, lock, clamp, stand, spray, glue, hook"
)
# These verbs are things too: 'screw on cap', but 'screw on table'.
NOUNS_TOO = _words(
    "screw, bolt, plug, clip, stick, roll, drive, iron, strap, sign, lock, clamp, stand, spray, "
    "glue, hook"
)
# A material before a treatment is what it is used on.
MATERIALS = _words("wood, metal, glass, paper, cardboard, fabric, leather, stone, concrete")
TREATMENTS = _words(
    "glue, adhesive, softener, conditioner, cleaner, polish, paint, stain, filler, dye, cutter, "
    "shredder, trimmer, detector, saw, chisel, drill, lathe, punch"
)

# Any words may be written on these.
SIGNS = _words(
    "sign, signs, symbol, sticker, label, notice, icon, logo, poster, tag, marking, button, arrow"
)
# Before one of those, these name its kind, and are not what is written on it.
SIGN_KINDS = _words(
    "exit, stop, start, power, warning, safety, road, street, traffic, neon, name, price, "
    "shipping, barcode"
)
# An attribute or a side just before one of these is the part's: 'red handle pliers', 'left shoe'.
PARTS = _words(
    "handle, grip, lid, cap, top, bottom, door, frame, edge, rim, tip, end, head, neck, nose, toe, "
    "sleeve, collar, sole, strap, blade, roof, stripe, length, tail, wing"
)
# These are parts only as participles: 'white faced capuchin', but 'white face mask'.
BODY_PARTS = _words("face, hair, eye, ear, leg, arm, foot, back, belli, breast, throat, bill")
PAIRED = _words(
    "hand, arm, leg, foot, eye, ear, shoe, boot, glove, turn, angle, triangle, lip, jaw, case, "
    "bunk, load, loader, loading, arrow"
)
# Names and beginnings of names that WordNet lacks, and that parse as phrases.
NAMES = _words(
    "ship in a bottle, message in a bottle, pig in a blanket, pigs in a blanket, toad in the "
    "hole, corn on the cob, bag in box, bag in a box, elf on the shelf, cat in the hat, no entry, "
    "no exit, red bull, big mac, side by side, power over ethernet, voice over ip, handle with "
    "care, bottom bracket, dry erase, full face, full body, open face, open cell, closed cell, "
    "short hair, long hair, small parts"
)

# WordNet's classes. A place has no outline to box, and a crop does not show where it was taken.
PLACES = _words(
    "room, location, establishment, passageway, road, floor, wall, ceiling, grass, snow, sky, "
    "sand, body of water, geological formation, patio, balcony, porch, paved surface, ground, "
    "lawn, path, back, front, corner, background, foreground, lounge, reception, loading dock, icu"
)
# One can see a thing beside these, but not that it is in them.
PREMISES = _words("building, building complex, housing, facility, way, area")
HOLDERS = _words(
    "container, storage space, compartment, cage, island, ledge, stack, dock, charging station, "
    "docking station, hole, doorway, racking"
)
SURFACES = _words("furniture, support, surface")
VOIDS = _words("space, opening")
PREPARATIONS = _words("dish, beverage, foodstuff, formulation")
WORN = _words("clothing, footwear, spectacles, helmet, mask, hoodie, hi-vis, high-vis, ppe")
