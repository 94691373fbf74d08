// Starting, moving between the views, and keeping up with the server.

const OVERVIEW_GAP_MS = 3000, PLAN_REST_RATIO = 50;
let overview, views, lastList, lastAsked, planVersion, planDue = 0;

async function showRoute({ keepsPlace = false } = {}) {
  const here = route(), view = views.includes(here.view) ? here.view : views[0];
  const cameFromTheMap = document.body.dataset.view === "map";
  document.body.dataset.view = view;
  if (view === "find" || view === "changes") lastList = view;
  for (const name of views) $(`to-${name}`).ariaCurrent = name === view ? "page" : null;
  for (const name of ["find", "changes", "live"]) $(name).hidden = name !== view;
  for (const select of document.querySelectorAll("select.rooms")) select.value = here.room ?? "";
  if (!keepsPlace) $("label").value = here.label ?? "";
  floor.chosenRoom = here.room;
  if (view === "live") showCameras(), watch();
  if (!overview.memory) return;
  // A look at the map leaves the list as it was.
  const asked = JSON.stringify([lastList, { ...here, view: null }]), isSame = asked === lastAsked;
  if (isSame && cameFromTheMap && view !== "map") return;
  lastAsked = asked;
  await (lastList === "find" ? showFound : showChanges)(here);
  if (!keepsPlace && !isSame) $(lastList).scrollTop = 0;
}

function showProblems(problems) {
  const lines = problems.map((it) => notice(it.message, it.is_error ? "error" : "warning"));
  const text = lines.map((it) => it.textContent).join("");
  if (text !== $("problems").textContent) $("problems").replaceChildren(...lines);
}

async function refresh() {
  overview = await call("overview");
  document.title = `${overview.name} · zsoc`;
  const latest = overview.latest_ns ? ` · last view ${when(overview.latest_ns)}` : "";
  $("source").textContent = overview.name + latest;
  showProblems(overview.problems);
  showErrand(overview.search);
  showRooms(overview.rooms);
  if (overview.cameras) showTargets(overview.targets);
  floor.robot = overview.robot;
  floor.redraw();
  const version = overview.views_version;
  if (version && version !== planVersion && Date.now() >= planDue) fetchPlan(version);
}

/** It is costly for a robot that keeps adding views, so a long rest follows. */
async function fetchPlan(version) {
  const started = Date.now();
  planDue = Infinity;
  try {
    await floor.setPlan(await call("plan"));
    planVersion = version;
    planDue = Date.now() + PLAN_REST_RATIO * (Date.now() - started);
  } catch {
    planDue = Date.now() + 5 * OVERVIEW_GAP_MS;
  }
}

async function start() {
  await refresh();
  views = saved ? [saved.changes ? "changes" : "find", "map"] : overview.memory ? ["find", "changes", "map"] : [];
  if (overview.cameras) views.push("live");
  lastList = views[0];
  for (const link of document.querySelectorAll("nav a")) {
    const view = link.id.replace("to-", "");
    link.hidden = !views.includes(view);
    link.onclick = (event) => (event.preventDefault(), go({ view }));
  }
  document.body.classList.toggle("saved", Boolean(saved));
  [$("locked").hidden, $("map").hidden] = [true, !overview.memory];
  document.querySelector("main").hidden = document.querySelector("nav").hidden = false;
  addEventListener("popstate", () => showRoute());
  addEventListener("keydown", onKey);
  document.onvisibilitychange = () => overview.cameras && watch();
  showRoute();
  if (!saved && matchMedia("(hover: hover)").matches) $("label").focus();
  if (!saved) follow();
}

async function follow() {
  // What could not be shown, while the server was away or the models loaded, is asked for again.
  for (let wasReady = overview.is_ready; ; await pause(OVERVIEW_GAP_MS)) {
    if (document.hidden) continue;
    try {
      await refresh();
      if (overview.is_ready && !wasReady) showRoute({ keepsPlace: true });
      wasReady = overview.is_ready;
    } catch (error) {
      if (error instanceof Locked) return location.reload();
      showProblems([{ message: error.message, is_error: true }]);
      wasReady = false;
    }
  }
}

function onKey(event) {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (document.querySelector("dialog[open]")) return;
  const card = target.closest(".card"), cards = shownCards().filter((it) => it.checkVisibility());
  const step = (by) => card && (() => cards[cards.indexOf(card) + by]?.focus());
  const columns = card ? getComputedStyle(card.parentNode).gridTemplateColumns.split(" ").length : 1;
  const press = (name) => card && !event.repeat && (() => card.querySelector(`.verdicts .${name}`)?.click());
  const actions = {
    "/": () => (route().view && route().view !== "find" && go({ view: "find" }), $("label").select(), $("label").focus()),
    "?": () => $("keys").showModal(),
    m: () => ($("map").offsetParent || go({ view: "map" }), $("canvas").focus()),
    u: () => lastUndo?.(),
    y: press("right"),
    n: press("wrong"),
    r: press("rename"),
    enter: target === card && (() => [...card.querySelectorAll(".photo")].at(-1).click()),
    arrowleft: step(-1),
    arrowright: step(1),
    arrowup: step(-columns),
    arrowdown: step(columns),
  };
  let action = !target.matches("input, select") && actions[key.toLowerCase()];
  if (target === $("label") && key === "ArrowDown") action = () => cards[0]?.focus();
  if (action) event.preventDefault(), action();
}

$("show-keys").onclick = () => $("keys").showModal();
onSubmit($("locked"), () => (keepToken($("token").value.trim()), start()), $("token-fault"));

// The token leaves the address bar at once, so that a screenshot or a shared link lacks it.
const given = new URLSearchParams(location.search).get("token");
if (given && !saved) {
  keepToken(given);
  history.replaceState(null, "", location.pathname + location.hash);
}
for (;;) {
  try {
    await start();
    break;
  } catch (error) {
    $("locked").hidden = !(error instanceof Locked);
    showProblems(error instanceof Locked ? [] : [{ message: error.message, is_error: true }]);
    if (error instanceof Locked) break;
    await pause(OVERVIEW_GAP_MS);
  }
}
