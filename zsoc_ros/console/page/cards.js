// An object's card, and what a person can say of it.

const CARDS_AT_ONCE = 60;

// Pictures are fetched as their cards come into view. The last ones stand in meanwhile.
let scenes = new Map();
const lazily = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((it) => it.isIntersecting)) {
      lazily.unobserve(target);
      target.load();
    }
  },
  { scrollMargin: "400px" },
);

/** `uri` is undefined for a scene that has yet to be fetched, and null if there is none. */
function photo(found, uri, caption) {
  const image = make("img", { alt: caption });
  const button = make("button", { className: "photo", tabIndex: -1 }, image);
  const put = (given) => {
    if (given) image.src = given;
    button.classList.toggle("missing", given === null);
  };
  button.onclick = () => {
    if (!image.src) return;
    [$("enlarged-picture").src, $("enlarged-caption").textContent] = [image.src, caption];
    $("enlarged").showModal();
  };
  put(uri === undefined ? scenes.get(found.id) : uri);
  if (uri === undefined) {
    button.load = async () => {
      const { scene } = await call("scene", { id: found.id }).catch(() => ({ scene: null }));
      if (scenes.size > 10 * CARDS_AT_ONCE) scenes = new Map();
      scenes.set(found.id, scene);
      put(scene);
    };
    lazily.observe(button);
  }
  return button;
}

const isNamed = (found) => found.said.some((it) => it.kind === "is" && it.value === found.name);
/** What Right and Wrong speak of. */
const subjectOf = (found) => found.subject ?? found.label;
const titleOf = (found) => (isNamed(found) ? found.name : subjectOf(found));
const metres = ([x, y]) => `${x.toFixed(1)}, ${y.toFixed(1)} m`;
const placeOf = (found) => found.room || (found.position ? metres(found.position) : "Place unknown");

const wayOf = (found) => `${distance(found.position, found.moved_from).toFixed(1)} m`;

const markerOf = (found, kind, text = `${titleOf(found)} #${found.id}`) => ({
  id: found.id, at: found.position, from: kind === "moved" && found.moved_from, kind, text,
});

/** What all cards share. It lights its marker, and its place leads to the map. */
function cardFrame(found, { pictures, badge, facts }, ...more) {
  const where = make("button", { className: "link", disabled: !found.position }, placeOf(found));
  where.title = "Show it on the map";
  where.onclick = () => {
    if (!$("map").offsetParent) go({ view: "map" });
    floor.centreOn(found.id);
  };
  const card = make(
    "article",
    { className: "card", tabIndex: 0, ariaLabel: `${titleOf(found)} #${found.id}` },
    make("div", { className: "pictures" }, pictures),
    make("div", { className: "heading" },
      make("h3", {}, titleOf(found)), make("span", { className: "id" }, `#${found.id}`), badge),
    make("p", { className: "facts" }, where, ` · ${facts}`),
    ...more,
  );
  card.dataset.id = found.id;
  card.onpointerenter = card.onfocus = () => floor.highlight(found.id);
  card.onpointerleave = card.onblur = () => floor.highlight(null);
  return card;
}

const badgeOf = (text, kind, title = "") => make("span", { className: `badge ${kind}`, title }, text);

function objectCard(found, kind) {
  const score = badgeOf(found.score.toFixed(2), kind, "The score, from 0 to 1");
  const seen = found.present ? when(found.last_seen_ns) : `since ${when(found.gone_at_ns)}`;
  const card = cardFrame(
    found,
    {
      pictures: photo(found, found.scene, `${titleOf(found)} #${found.id}`),
      badge: found.present ? score : badgeOf("Gone", "gone"),
      facts: seen + (found.moved_from ? `, moved here from ${wayOf(found)} away` : ""),
    },
    lastSaid(found),
    !saved && verdicts(found, subjectOf(found)),
    overview.search && found.present && found.position && goButton(found),
  );
  card.classList.add(kind);
  return card;
}

function lastSaid(found) {
  if (!found.said.length) return null;
  const { kind, value } = found.said.at(-1);
  const text = { is: `It is “${value}”`, is_not: `It is not “${value}”`, same_as: `Same as #${value}` };
  const undo = !saved && actionButton("link", () => correct(found, "undo"), "Undo");
  return make("p", { className: `said ${kind}` }, make("span", {}, text[kind]), undo);
}

function verdicts(found, subject) {
  const last = found.said.findLast((it) => it.value.toLowerCase() === subject.toLowerCase());
  const say = (kind) => () => correct(found, kind, subject);
  const right = actionButton("right", say("is"), icon("right"), "Right");
  const wrong = actionButton("wrong", say("is_not"), icon("wrong"), "Wrong");
  [right.title, wrong.title] = [`It is “${subject}”`, `It is not “${subject}”`];
  right.disabled = last?.kind === "is";
  const rename = actionButton("rename", async () => askName(found), icon("rename"), "Rename");
  return make("div", { className: "verdicts" }, right, wrong, rename);
}

let isCorrecting = false;

/** The cards move up after a correction, so a double click must not reach the next one. */
function actionButton(className, action, ...content) {
  const onclick = async (event) => {
    if (isCorrecting || event.detail > 1) return;
    isCorrecting = true;
    await action().catch(complain);
    isCorrecting = false;
  };
  return make("button", { className, onclick }, ...content);
}

const shownCards = () => [...document.querySelectorAll("section:not([hidden]) .card")];

async function correct(found, kind, value = "") {
  const { message } = await call("correct", { id: found.id, kind, value });
  $("rename").close();
  toast(message, { undo: kind !== "undo" && (() => correct(found, "undo")) });
  const place = shownCards().findIndex((it) => it.dataset.id === found.id);
  await showRoute({ keepsPlace: true });
  const cards = shownCards();
  const next = cards.find((it) => it.dataset.id === found.id) ?? cards[place] ?? cards.at(-1);
  next?.focus({ preventScroll: true });
}

function askName(found) {
  [$("new-name").value, $("same-id").value, $("rename-fault").textContent] = [titleOf(found), "", ""];
  $("rename-picture").hidden = !scenes.get(found.id);
  if (scenes.get(found.id)) $("rename-picture").src = scenes.get(found.id);
  const others = floor.markers.filter((it) => it.id !== found.id).slice(0, 200);
  $("shown-ids").replaceChildren(...others.map((it) => new Option(it.text, it.id)));
  const otherId = () => $("same-id").value.replace("#", "").trim();
  onSubmit($("rename-form"), () => correct(found, "is", $("new-name").value), $("rename-fault"));
  onSubmit($("same-form"), () => correct(found, "same_as", otherId()), $("rename-fault"));
  $("rename").showModal();
  $("new-name").select();
}

/** A long list is made a part at a time, as it is scrolled to or its markers are picked. */
function cardGrid(items, cardOf, className = "") {
  const grid = make("div", { className: `cards ${className}` }), end = make("span", { className: "end" });
  let next = 0;
  end.load = (until = next + CARDS_AT_ONCE) => {
    end.before(...items.slice(next, until).map(cardOf));
    next = Math.max(next, until);
    if (next < items.length) lazily.observe(end);
    else end.remove();
  };
  grid.reveal = (id) => end.load(items.findIndex((it) => (it.object ?? it).id === id) + 1);
  grid.append(end);
  end.load(Math.max(CARDS_AT_ONCE, Math.min(shownCards().length, 10 * CARDS_AT_ONCE)));
  return grid;
}

floor.onPick = async (id) => {
  if (route().view === "map") await go({ view: lastList });
  for (const grid of document.querySelectorAll("section:not([hidden]) .cards")) grid.reveal(id);
  const card = shownCards().find((it) => it.dataset.id === id);
  card?.closest("details")?.setAttribute("open", "");
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "center" });
};
