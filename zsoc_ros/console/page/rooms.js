// Choosing, drawing, changing and deleting rooms.

function showRooms(rooms) {
  if (JSON.stringify(rooms) === JSON.stringify(floor.rooms) && $("find-room").length) return;
  floor.rooms = rooms;
  floor.redraw();
  const names = Object.keys(rooms).sort((a, b) => a.localeCompare(b));
  for (const select of document.querySelectorAll("select.rooms")) {
    select.replaceChildren(new Option("All rooms", ""), ...names.map((it) => new Option(it, it)));
    select.value = route().room ?? "";
    select.hidden = !names.length;
    select.onchange = () => go({ room: select.value });
  }
  const chip = (name) => {
    const onclick = () => editRoom({ name, corners: structuredClone(rooms[name]) });
    return make("button", { className: "chip", ariaLabel: `Edit ${name}`, onclick }, name, icon("rename"));
  };
  $("room-chips").replaceChildren(...names.map(chip));
}

/** No draft ends the editing. */
function editRoom(draft) {
  floor.draft = draft;
  [$("room-form").hidden, $("room-list").hidden] = [!draft, Boolean(draft)];
  floor.redraw();
  if (!draft) return $("draw-room").focus();
  $("room-name").value = draft.name;
  [$("room-remove").hidden, $("room-back").hidden] = [!draft.name, Boolean(draft.name)];
  floor.onDraft();
  $("canvas").focus();
}

floor.onDraft = () => {
  const corners = floor.draft.corners.length;
  $("room-hint").textContent =
    corners < 2
      ? "Mark the room's corners along its walls. Two opposite corners make a rectangle."
      : "Drag a corner to move it, or mark more. Then name the room and save it.";
  [$("room-save").disabled, $("room-back").disabled] = [corners < 2, !corners];
  floor.redraw();
};

async function changeRooms(name, fields, undo) {
  const { rooms, message } = await call(name, fields);
  showRooms(rooms);
  editRoom(null);
  toast(message, { undo });
  await go({ room: Object.hasOwn(rooms, route().room) ? route().room : "" });
}

onSubmit($("room-form"), () => {
  const replaces = floor.draft.name, name = $("room-name").value, corners = floor.rooms[replaces];
  const undo = replaces && (() => changeRooms("save_room", { name: replaces, corners, replaces: name }));
  return changeRooms("save_room", { name, corners: floor.outline, replaces }, undo);
});

$("room-remove").onclick = () => {
  const { name } = floor.draft, corners = floor.rooms[name];
  const undo = () => changeRooms("save_room", { name, corners });
  changeRooms("remove_room", { name }, undo).catch(complain);
};
$("draw-room").onclick = () => editRoom({ name: "", corners: [] });
$("room-cancel").onclick = () => editRoom(null);
$("room-back").onclick = () => (floor.draft.corners.pop(), floor.onDraft());
$("map").onkeydown = (event) => {
  if (event.key === "Escape" && floor.draft) editRoom(null);
};
addEventListener("beforeunload", (event) => {
  if (floor.draft?.corners.length && !floor.draft.name) event.preventDefault();
});
