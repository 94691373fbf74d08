// From a node: its picture with the boxes, its targets, and sending the robot.

// Each picture costs a browser five times what it costs the node, and they may share a processor.
const PICTURE_GAP_MS = 500, LONGEST_GAP_MS = 2000, PICTURE_REST_RATIO = 4;
let shownTargets, isWatching = false;

/** Each picture is asked for after the last has come, so a busy robot or a slow link gives fewer. */
async function watch() {
  if (isWatching) return;
  isWatching = true;
  let after = "";
  while (!$("live").hidden && !document.hidden) {
    const { camera = "" } = route(), started = Date.now();
    const chosen = overview.cameras.includes(camera) ? camera : overview.cameras[0];
    const reply = await call("live", { camera: chosen, after }).catch((error) => ({ fault: error.message }));
    showPicture(reply);
    after = reply.key ?? "";
    const rest = Math.max(PICTURE_REST_RATIO * (Date.now() - started), PICTURE_GAP_MS);
    await pause(Math.min(rest, LONGEST_GAP_MS));
  }
  isWatching = false;
}

function showPicture({ picture, aspect, boxes, fault }) {
  $("screen").classList.toggle("stale", Boolean(fault));
  $("no-picture").textContent = fault ? sentence(fault) : "";
  if (!picture) return;
  Object.assign($("picture"), { src: picture, hidden: false });
  $("picture").style.setProperty("--aspect", aspect);
  $("boxes").replaceChildren(...boxes.map(({ box: [x0, y0, x1, y1], text }) => {
    const outline = make("div", { className: x0 > 0.6 ? "far-right" : "" }, make("span", {}, text));
    outline.classList.toggle("at-top", y0 < 0.08);
    outline.style.inset = [y0, 1 - x1, 1 - y1, x0].map((it) => `${100 * it}%`).join(" ");
    return outline;
  }));
}

function showCameras() {
  const { cameras } = overview, chosen = route().camera ?? cameras[0];
  const chip = (camera) => {
    const onclick = () => go({ camera });
    return make("button", { className: "chip", ariaPressed: String(camera === chosen), onclick }, camera);
  };
  $("cameras").replaceChildren(...(cameras.length > 1 ? cameras.map(chip) : []));
}

function showTargets(labels) {
  if (JSON.stringify(labels) === JSON.stringify(shownTargets)) return;
  shownTargets = labels;
  const chip = (label) => {
    const onclick = () => changeTargets("remove_target", { label }).catch(complain);
    const remove = make("button", { className: "quiet", ariaLabel: `Remove ${label}`, onclick }, icon("wrong"));
    return make("li", { className: "chip" }, label, remove);
  };
  const none = make("li", { className: "none" }, "Nothing yet. Add a name, and its boxes show up above.");
  $("targets").replaceChildren(...(labels.length ? labels.map(chip) : [none]));
}

async function changeTargets(name, fields) {
  const { targets, reading } = await call(name, fields);
  showTargets(targets);
  if (reading && reading !== fields.label) toast(`read as ${reading}`);
}

function goButton({ id }) {
  const send = async () => showErrand(await call("go_to_object", { id }));
  return make("div", { className: "verdicts" }, actionButton("go", send, "Send the robot"));
}

let shownErrand;

/** There is no `search` unless the node's console_drives is set. */
function showErrand(search) {
  if (JSON.stringify(search) === shownErrand) return;
  shownErrand = JSON.stringify(search);
  const onclick = () => call("stop").then((it) => toast(it.message), complain);
  const stop = search?.state === "searching" && make("button", { className: "link", onclick }, "Stop the robot");
  $("errand").replaceChildren(...(search?.message ? [notice(search.message, "", stop)] : []));
}

onSubmit($("add-target"), async () => {
  await changeTargets("set_target", { label: $("target").value.trim(), add: true });
  $("target").value = "";
});
