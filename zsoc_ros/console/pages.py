"""The page as one file: as the server sends it, or saved with one answer inside."""

import secrets
from pathlib import Path

import jinja2

from zsoc_ros.console import replies
from zsoc_ros.console.plan import floor_plan
from zsoc_ros.console.replies import Reply
from zsoc_ros.memory.answers import Answer, Changes
from zsoc_ros.perception.finder import Finder
from zsoc_ros.support.files import atomic_path, read_text

_FOLDER = Path(__file__).parent / "page"
# They share one scope, in this order.
_SCRIPTS = ("basics", "map", "rooms", "cards", "lists", "live", "main")


def page(saved: Reply | None = None) -> str:
    """`saved` holds a reply for each of the `Desk`'s methods that the page will call."""
    template = jinja2.Environment(autoescape=True).from_string(read_text(_FOLDER / "index.html"))
    return template.render(
        nonce=secrets.token_hex(16),
        style=read_text(_FOLDER / "style.css"),
        script="\n".join(read_text(_FOLDER / f"{name}.js") for name in _SCRIPTS),
        saved=saved,
    )


def save_answer(path: Path, finder: Finder, answer: Answer, room: str) -> None:
    """It is for the finder's targets, or an inventory if there are none."""
    frame = finder.memory().file.frame
    if labels := [it.label for it in finder.targets]:
        reply = replies.of_answer(answer, frame, with_pictures=True, with_approach=False)
        _save(path, finder, recall=reply | {"labels": labels, "room": room})
    else:
        reply = replies.of_inventory(answer, frame, with_pictures=True)
        _save(path, finder, inventory=reply | {"room": room})


def save_changes(
    path: Path, finder: Finder, changes: Changes, since_ns: int, until_ns: int | None, room: str
) -> None:
    frame = finder.memory().file.frame
    reply = replies.of_changes(changes, frame, finder.rooms, with_pictures=True)
    reply["not_seen_again"] = [replies.of_object(it, True) for it in changes.not_seen_again]
    _save(path, finder, changes=reply | {"since_ns": since_ns, "until_ns": until_ns, "room": room})


def _save(path: Path, finder: Finder, **saved: Reply) -> None:
    file = finder.memory().file
    saved |= {"overview": replies.of_memory(file, finder.rooms), "plan": floor_plan(file)}
    with atomic_path(path) as draft:
        draft.touch(mode=0o600)  # It shows the rooms, as the memory does.
        draft.write_text(page(saved), encoding="utf-8")
