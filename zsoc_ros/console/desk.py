"""All that the console can be asked, as methods that take and return JSON.

A method marked `@tool` is an MCP tool, whose description is its docstring. The page may call those
too, and the ones marked `@for_the_page`, at /api/NAME. The node adds its own in ros/console.py.
"""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import Field

from zsoc_ros.console import replies
from zsoc_ros.console.plan import floor_plan
from zsoc_ros.console.replies import Reply
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.core.targets import ExampleTarget, TargetRequest
from zsoc_ros.geometry.approach import Planner
from zsoc_ros.geometry.positions import Point
from zsoc_ros.geometry.rooms import read_rooms, write_rooms
from zsoc_ros.memory.answers import Question
from zsoc_ros.memory.corrections import Correction
from zsoc_ros.perception.finder import Finder
from zsoc_ros.sources.times import parse_moment
from zsoc_ros.targets.phrases import as_name, read

MAX_WAITING, MAX_PICTURES = 12, 500

Label = Annotated[
    str,
    Field(description="In English, such as 'drill', 'red mug' or 'cup in the kitchen'."),
]
Room = Annotated[str, Field(description="Only in this room. A wrong name gives the list of rooms.")]
Limit = Annotated[int, Field(ge=0, description="List at most so many. 0: all.")]
Pictures = Annotated[bool, Field(description="Add a picture of each, with the object outlined.")]
Time = Annotated[str, Field(description="ISO 8601, or an age such as '1d' or '30m'.")]
Method = TypeVar("Method", bound=Callable[..., Reply])


class Offer(NamedTuple):
    is_tool: bool
    is_read_only: bool = False


def _marked(offer: Offer) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        method.__dict__["offer"] = offer
        return method

    return mark


def tool(*, is_read_only: bool) -> Callable[[Method], Method]:
    return _marked(Offer(is_tool=True, is_read_only=is_read_only))


for_the_page = _marked(Offer(is_tool=False))


class Desk:
    """Any thread may call it. It keeps no finder, so that a node can free its models."""

    def __init__(self, finder: Callable[[], Finder]) -> None:
        """`finder` may wait for the models, or raise ZsocError."""
        self._finder = finder
        self._turn, self._places = threading.Lock(), threading.BoundedSemaphore(MAX_WAITING)
        self._planning, self._editing = threading.Lock(), threading.Lock()
        self._plan: tuple[str, Reply] = "", {}
        self._visit: tuple[str, Reply | None] = "", None

    def offers(self) -> Iterator[tuple[Callable[..., Reply], Offer]]:
        for _, method in inspect.getmembers(self, inspect.ismethod):
            if offer := getattr(method, "offer", None):
                yield method, offer

    @tool(is_read_only=True)
    def recall(
        self,
        label: Label,
        room: Room = "",
        order: Literal["surest", "nearest", "latest"] = "surest",
        limit: Limit = 5,
        with_pictures: Pictures = False,
        with_approach: Annotated[bool, Field(description="Plan where to stand.")] = True,
    ) -> Reply:
        """Ask where the robot has seen something. It does not move.

        `objects` fit the label, and `maybe` holds the near misses, most of which are wrong. One
        that is not `present` has gone from there. `position` is x, y and z in metres in `frame`,
        and `approach` is a pose from which to see it. `reading` says how the label was understood.
        """
        notes: list[str] = []
        request = TargetRequest.checked(label)
        with self._asking() as finder:
            target, memory = finder.target_for(request), finder.memory()
            question = Question(order, limit=limit, room=room)
            about = [target], question, *self._surroundings()
            answer = memory.recall(*about, note=notes.append, with_pictures=False)
            _check_pictures(with_pictures * (len(answer) + len(answer.maybe)))
            reply = replies.of_answer(answer, memory.file.frame, with_pictures, with_approach)
            return understood(finder, target.label) | {"room": room, **reply, "notes": notes}

    @tool(is_read_only=True)
    def inventory(
        self, room: Room = "", limit: Limit = 50, with_pictures: Pictures = False
    ) -> Reply:
        """List what is there, with no label. `counts` covers all of it, whatever the limit.

        Each thing has its best everyday name, which may be wrong. To find a particular thing,
        use recall.
        """
        with self._asking() as finder:
            memory = finder.memory()
            answer = memory.recall([], Question(room=room), with_pictures=False)
            _check_pictures(with_pictures * len(answer[: limit or None]))
            reply = replies.of_inventory(answer, memory.file.frame, with_pictures, limit)
            return {"room": room, "rooms": [*finder.rooms.polygons], **reply}

    @tool(is_read_only=True)
    def changes(
        self,
        since: Time,
        until: Time = "",
        room: Room = "",
        limit: Limit = 20,
        with_pictures: Pictures = False,
    ) -> Reply:
        """List what appeared, went or moved between two times, the latest first.

        An empty `until` is now. The places of the things in `not_seen_again` got no clear look,
        so nothing is known of them. Pictures come in pairs, from before and from after.
        """
        with self._asking() as finder:
            memory = finder.memory()
            since_ns, until_ns = parse_moment(since), parse_moment(until) if until else None
            changes = memory.changes(since_ns, until_ns, room, with_pictures=with_pictures)
            _check_pictures(with_pictures * 2 * len(changes[: limit or None]))
            about = memory.file.frame, finder.rooms, with_pictures, limit
            asked = {"since_ns": since_ns, "until_ns": until_ns, "room": room}
            return asked | replies.of_changes(changes, *about)

    @tool(is_read_only=False)
    def correct(
        self,
        id: Annotated[str, Field(description="Of a remembered object.")],
        kind: Literal["is", "is_not", "same_as", "undo"],
        value: Annotated[str, Field(description="A label, or for 'same_as' an id.")] = "",
    ) -> Reply:
        """Tell the memory what an object is, or is not, or that two are one.

        It is stored, and the robot's later answers and live results follow it, also for things
        that look the same. 'is' can give a name such as "Bob's mug". 'undo' takes back the last
        that was said of the object.
        """
        with self._asking() as finder:
            return {"message": finder.memory().correct(id, Correction(kind, value))}

    @for_the_page
    def overview(self) -> Reply:
        """The page asks every few seconds, so it must be cheap."""
        finder = self._finder()
        reply = replies.of_memory(file := finder.memory().file, finder.rooms)
        if reply["views_version"] != self._visit[0]:
            self._visit = reply["views_version"], replies.latest_visit(file)
        if fault := finder.rooms_file.fault:
            reply["problems"] = [{"message": fault, "is_error": True}]
        return reply | {"visit": self._visit[1], "is_ready": True}

    @for_the_page
    def plan(self) -> Reply:
        with self._planning:
            file = self._finder().memory().file
            if (version := replies.views_version(file)) != self._plan[0]:
                self._plan = version, floor_plan(file)
            return self._plan[1]

    @for_the_page
    def scene(self, id: str) -> Reply:
        return {"scene": replies.picture_uri(self._finder().memory().scene(id))}

    @for_the_page
    def save_room(self, name: str, corners: list[tuple[float, float]], replaces: str = "") -> Reply:
        name = clean_label(name, "room's name")

        def change(polygons: dict[str, Any], named: Callable[[str], str]) -> None:
            polygons.pop(named(replaces), None)
            if named(name) in polygons:
                raise ZsocError(f"there is a room '{name}' already; choose another name")
            polygons[name] = corners

        return self._change_rooms(change, f"saved '{name}' in")

    @for_the_page
    def remove_room(self, name: str) -> Reply:
        return self._change_rooms(
            lambda polygons, named: polygons.pop(named(name), None), f"deleted '{name}' from"
        )

    def _surroundings(self) -> tuple[Planner | None, Point | None]:
        """What plans where to stand, and where the robot is. The memory has defaults for both."""
        return None, None

    @contextmanager
    def _asking(self) -> Iterator[Finder]:
        """One question at a time, so that any number of clients take one core at most."""
        if not self._places.acquire(blocking=False):
            raise ZsocError(f"{MAX_WAITING} questions are waiting; ask again later")
        try:
            with self._turn:
                yield self._finder()
        finally:
            self._places.release()

    def _change_rooms(self, change: Callable[..., object], done: str) -> Reply:
        finder = self._finder()
        if not (path := finder.rooms_file.path):
            raise ZsocError("there is no file to keep rooms in; set rooms_file")
        with self._editing:
            # From the file, so that one with a typing error is refused and not overwritten.
            rooms = read_rooms(path) if path.exists() else finder.rooms
            polygons = dict(rooms.polygons)
            change(polygons, rooms.named)
            write_rooms(path, polygons)
        return {"rooms": replies.of_rooms(finder.rooms), "message": f"{done} {path.name}"}


def understood(finder: Finder, label: str) -> Reply:
    """`subject` is what Right and Wrong speak of: a 'cup in the kitchen' is a cup anywhere."""
    is_taught = isinstance(finder.targets.named(label), ExampleTarget)
    phrase = as_name(label) if is_taught else read(label, tuple(finder.rooms.polygons))
    return {"label": label, "reading": phrase.reading or label, "subject": phrase.subject or label}


def _check_pictures(count: int) -> None:
    if count > MAX_PICTURES:
        raise ZsocError(f"that is {count} pictures, over {MAX_PICTURES}; set a limit or a room")
