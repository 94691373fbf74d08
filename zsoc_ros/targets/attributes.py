"""The attributes that are checked, each with its rivals.

A blue mug is so like a red one that only asking about both tells.
"""

from typing import NamedTuple

# The values of a group exclude one another. Words between two bars are too close to tell apart,
# and the first of them stands for all as a rival.
_GROUPS = {
    "colour": "red maroon | orange | yellow golden gold | green | blue navy turquoise teal "
    "| purple violet | pink | brown | beige tan | black | white | grey gray silver",
    "material": "wooden wood | metal steel metallic aluminium aluminum iron | plastic | glass "
    "| paper cardboard | fabric cloth upholstered | leather | ceramic porcelain "
    "| stone marble concrete | wicker",
    "pattern": "plain | striped stripy | checkered chequered checked plaid | dotted spotted "
    "| floral flowery",
    "plainness": "plain | patterned",
    "shape": "round circular oval | square rectangular",
    "size": "big large huge | small little tiny",
    "height": "tall long | short",
    "opening": "open opened | closed shut",
    "filling": "empty | full filled",
    "damage": "intact unbroken undamaged | broken damaged cracked",
    "dirt": "clean | dirty",
    "wetness": "dry | wet",
    "ripeness": "ripe | unripe | rotten",
    "folding": "folded | unfolded",
    "light": "lit | unlit",
    "posture": "standing | sitting seated | lying fallen",
}
_LOOKS = ("colour", "material", "pattern", "plainness", "shape")
# These look the same on anything, and 'wooden object' tells better than 'wooden chair' does.
_GENERIC = (*_LOOKS, "damage")
# In logits, what a value must lead its rivals by. A yellow onion is rather brown, so a look may
# trail a little. Few things are faulty, so a fault must be plain to see.
_LOOK_LEAD, _STATE_LEAD, _FAULT_LEAD = -0.75, 0.0, 1.0
_FAULTS = ("broken", "dirty", "wet", "rotten")
# Of fruit and vegetables these name a variety, whatever its hue: a red beet is purple, a red
# grapefruit orange and a white cabbage green.
VARIETY_COLOURS = ("red", "white")
# A mug is about as much a 'cup' as a 'mug', so a kind may trail its class a little.
KIND_LEAD = -2.0
SHADES = frozenset(("light", "dark", "pale", "bright", "deep"))


class Attribute(NamedTuple):
    rivals: tuple[str, ...]
    least_lead: float = _STATE_LEAD
    is_generic: bool = False
    colour: str = ""
    is_look: bool = False
    is_material: bool = False


def _attributes() -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for group, text in _GROUPS.items():
        values = [value.split() for value in text.split("|")]
        for value in values:
            rivals = tuple(other[0] for other in values if other is not value)
            lead = _LOOK_LEAD if group in _LOOKS else _STATE_LEAD
            if value[0] in _FAULTS:
                lead = _FAULT_LEAD
            elif {*rivals} <= {*_FAULTS}:
                lead = -_FAULT_LEAD
            colour = value[0] if group == "colour" else ""
            kinds = group in _LOOKS, group == "material"
            attribute = Attribute(rivals, lead, group in _GENERIC, colour, *kinds)
            attributes = dict.fromkeys(value, attribute) | attributes
    return attributes


ATTRIBUTES = _attributes()
