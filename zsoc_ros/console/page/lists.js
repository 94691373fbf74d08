// The three lists: what fits a label, all that is there, and what has changed.

const NAMES_AT_FIRST = 14, CHANGES_AT_ONCE = 40;
let showsAllNames = false, changesLimit = CHANGES_AT_ONCE;

const inRoom = (room) => (room ? ` in ${room}` : "");
const heading = (text, remark) => make("h2", {}, text, remark && make("small", {}, remark));
const empty = (title, text) => make("div", { className: "empty" }, make("h2", {}, title), make("p", {}, text));

function unfinished(reply) {
  if (reply.complete) return null;
  const again = !saved && make("button", { className: "link", onclick: () => showRoute() }, "Ask again");
  return notice("the latest views are still being worked on, so more may come", "", again);
}

function showFound({ label = "", room = "", name = "" }) {
  if (saved ? saved.recall : label) {
    const reply = call("recall", { label, room, limit: 0, with_approach: false });
    return fill($("found"), reply, answers);
  }
  return fill($("found"), call("inventory", { room, limit: 0 }), (reply) => inventory(reply, name));
}

function answers(reply) {
  const { objects, maybe, room, labels = [reply.label] } = reply;
  // A card is headed "cup", and not "the nearest cup in the kitchen".
  for (const found of [...objects, ...maybe]) found.subject = reply.subject;
  const kindOf = (it) => (it.present ? "sure" : "gone");
  floor.show([...objects.map((it) => markerOf(it, kindOf(it))), ...maybe.map((it) => markerOf(it, "maybe"))]);
  const quoted = (some) => some.map((it) => `“${it}”`).join(", ");
  const listed = objects.length ? [...objects, ...maybe] : [];
  const unseen = labels.filter((label) => !listed.some((it) => it.label === label));
  const present = objects.filter((it) => it.present).length, gone = objects.length - present;
  const title = `${count(present, "answer")} for ${quoted(labels)}${inRoom(room)}${gone ? `, and ${gone} gone` : ""}`;
  const reading = reply.reading !== labels[0] && reply.reading && `Read as ${reply.reading}`;
  const [miss, advice] = maybe.length
    ? ["No sure answer", reading || "It may be one of these."]
    : ["Not seen", reading || "Try another name for it, or a broader one."];
  return [
    unfinished(reply),
    objects.length ? heading(title, reading) : empty(`${miss}${inRoom(room)}: ${quoted(unseen)}`, advice),
    objects.length && unseen.length && notice(`not seen: ${quoted(unseen)}`),
    cardGrid(objects, (it) => objectCard(it, kindOf(it))),
    maybe.length && heading("Maybe", saved ? "Near misses" : "Near misses. Say which are right, and it learns."),
    cardGrid(maybe, (it) => objectCard(it, "maybe")),
  ];
}

function inventory(reply, name) {
  const counts = Object.entries(reply.counts).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]));
  if (!Object.hasOwn(reply.counts, name)) name = "";
  const objects = reply.objects.filter((it) => !name || it.label === name);
  floor.show(objects.map((it) => markerOf(it, "sure", name ? undefined : it.label)));
  if (!counts.length) {
    const advice = "Things show up here once the robot has passed them.";
    return [unfinished(reply), empty(`Nothing is remembered${inRoom(reply.room)}`, advice)];
  }
  const chips = counts.map(([it, number], place) => {
    const onclick = async () => {
      await go({ name: it === name ? "" : it });
      $("found").querySelectorAll(".chip")[place]?.focus();
    };
    const hidden = !showsAllNames && place >= NAMES_AT_FIRST && it !== name;
    const properties = { className: "chip", ariaPressed: String(it === name), hidden, onclick };
    return make("button", properties, it, make("b", {}, String(number)));
  });
  const rest = chips.filter((it) => it.hidden);
  const more = make("button", { className: "link", hidden: !rest.length }, `${rest.length} more`);
  more.onclick = () => {
    showsAllNames = more.hidden = true;
    for (const chip of rest) chip.hidden = false;
    rest[0].focus();
  };
  return [
    unfinished(reply),
    heading(`${count(reply.objects.length, "thing")}${inRoom(reply.room)}`, "Each under its best everyday name"),
    make("div", { className: "chips" }, chips, more),
    cardGrid(objects, (it) => objectCard(it, "sure")),
  ];
}

function showChanges({ since, from = "", until = "", room = "" }) {
  const periods = [["1h", "The last hour"], ["1d", "The last 24 hours"], ["7d", "The last 7 days"]];
  const visit = overview.visit;
  if (visit) periods.unshift(["visit", `The latest visit, from ${when(visit.start_ns)}`]);
  periods.push(["between", "Between two times…"]);
  $("since").replaceChildren(...periods.map(([value, text]) => new Option(text, value)));
  since = $("since").value = periods.some(([it]) => it === since) ? since : visit ? "visit" : "1d";
  [$("between").hidden, $("from").value, $("until").value] = [since !== "between", from, until];
  let times = { since: since === "visit" ? visit.since : since };
  if (since === "between") {
    const advice = () => (floor.show([]), [empty("From when?", "Leave the end empty for now.")]);
    if (!$("from").value) return fill($("changed"), Promise.resolve(), advice);
    const exact = (input) => input.value && new Date(input.value).toISOString();
    times = { since: exact($("from")), until: exact($("until")) };
  }
  const reply = call("changes", { ...times, room, limit: changesLimit, with_pictures: true });
  return fill($("changed"), reply, changes);
}

function changes(reply) {
  const { changes: some, not_seen_again: unknown, total } = reply;
  const markers = some.map((it) => markerOf(it.object, it.kind));
  const period = `From ${when(reply.since_ns)} until ${reply.until_ns ? when(reply.until_ns) : "the last view"}`;
  const onclick = () => ((changesLimit += CHANGES_AT_ONCE), showRoute({ keepsPlace: true }));
  const details = make(
    "details",
    { hidden: !unknown.length },
    make("summary", {}, heading(
      `${count(unknown.length, "thing")} not seen again`,
      "The robot got no clear look at their places, so nothing is known of them.",
    )),
    cardGrid(unknown, (it) => cardFrame(it, {
      pictures: photo(it, it.scene, `${it.label} #${it.id}`), facts: when(it.last_seen_ns),
    })),
  );
  details.ontoggle = () =>
    floor.show([...markers, ...(details.open ? unknown : []).map((it) => markerOf(it, "maybe", it.label))]);
  floor.show(markers);
  const title = `${total ? count(total, "change") : "No changes"}${inRoom(reply.room)}`;
  return [
    unfinished(reply),
    total ? heading(title, period) : empty(title, `${period}.`),
    cardGrid(some, changeCard, "pairs"),
    total > some.length && make("button", { onclick }, `Show earlier ones (${total - some.length})`),
    details,
  ];
}

function changeCard(change) {
  const { object: found, kind } = change;
  const side = (uri, word) =>
    make("figure", {}, photo(found, uri, `${word}: ${titleOf(found)} #${found.id}`), make("figcaption", {}, word));
  const otherRoom = change.from_room !== found.room && change.from_room;
  const origin = kind === "moved" ? `, from ${otherRoom || `${wayOf(found)} away`}` : "";
  return cardFrame(found, {
    pictures: [side(change.before, "Before"), side(change.after, "After")],
    badge: badgeOf(kind[0].toUpperCase() + kind.slice(1), kind),
    facts: when(change.at_ns) + origin,
  });
}

$("search").onsubmit = (event) => {
  event.preventDefault();
  if (matchMedia("(hover: none)").matches) $("label").blur(); // A phone's keyboard hides the cards.
  go({ label: $("label").value.trim(), name: "" });
};
$("label").oninput = () => !$("label").value && route().label && go({ label: "" });
$("since").onchange = () => go({ since: $("since").value });
// Not at each digit, since the year 0002 is on the way to 2026.
$("between").onchange = ({ target }) =>
  (!target.value || target.value >= "1970") && go({ from: $("from").value, until: $("until").value });
