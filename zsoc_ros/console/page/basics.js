// What every view needs: elements, calls to the server, times, and messages.

const $ = (id) => document.getElementById(id);

/** Strings among the children become text, so no label is ever read as markup. */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function icon(name) {
  const copy = document.querySelector(".icon").cloneNode(true);
  copy.firstChild.setAttribute("href", `#icon-${name}`);
  return copy;
}

const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;
const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
const notice = (text, kind = "", ...more) =>
  make("p", { className: `notice ${kind}` }, sentence(text), ...more);
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

// The server

class Locked extends Error {}

// Not a cookie, which would also go to every other port of this host.
let token = "";
try {
  token = saved ? "" : localStorage.token ?? "";
} catch {} // A browser may forbid storage. The token then lasts until the page is closed.

function keepToken(given) {
  token = given;
  try {
    localStorage.token = given;
  } catch {}
}

/** Call the method of that name of the server's `Desk`. */
async function call(name, fields = {}) {
  if (saved) return saved[name];
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
  const request = { method: "POST", headers, body: JSON.stringify(fields) };
  const reply = await fetch(`api/${name}`, request).catch(() => {
    throw new Error("the server does not answer; is it running?");
  });
  if (reply.status === 401) throw new Locked("that is not the token");
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** Fill `place` with what `render` makes of a reply, unless a later call has overtaken it. */
async function fill(place, reply, render) {
  place.awaited = reply;
  place.ariaBusy = "true";
  const draw = await reply.then(
    (value) => () => render(value),
    (error) => () => (floor.show([]), [notice(error.message, "error")]),
  );
  if (place.awaited !== reply) return;
  place.replaceChildren(...draw().flat().filter(Boolean));
  place.ariaBusy = "false";
}

// Times

// A stamp before the year 2000 is of a simulator's clock, or counts from the robot's start.
const isDate = (stampNs) => stampNs >= 946684800e9;

function when(stampNs) {
  if (!isDate(stampNs)) return `${(stampNs / 1e9).toFixed(0)} s`;
  const date = new Date(stampNs / 1e6);
  const midnight = (it) => new Date(it).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(Date.now()) - midnight(date)) / 864e5);
  const year = saved || date.getFullYear() !== new Date().getFullYear() ? "numeric" : undefined;
  const day =
    (!saved && ["today", "yesterday"][days]) ||
    date.toLocaleDateString([], { day: "numeric", month: "short", year });
  return `${day}, ${date.toLocaleTimeString([], { timeStyle: "short" })}`;
}

// Messages

let toastTimer, lastUndo;

function toast(text, { undo, isError = false } = {}) {
  const hide = () => $("toast").replaceChildren();
  if (!isError) {
    lastUndo = undo && (() => ((lastUndo = undefined), undo().catch(complain)));
  }
  const button = undo && make("button", { onclick: () => lastUndo?.() }, "Undo");
  const className = isError ? "error" : "";
  $("toast").replaceChildren(make("div", { className }, make("span", {}, sentence(text)), button));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hide, undo || isError ? 10000 : 4000);
}

const complain = (error) => toast(error.message, { isError: true });

/** Run `action` in place of sending the form. A fault is shown in `faultPlace`, or as a toast. */
function onSubmit(form, action, faultPlace) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      if (faultPlace) faultPlace.textContent = sentence(error.message);
      else complain(error);
    }
    form.ariaBusy = "false";
  };
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close").onclick = () => dialog.close();
  dialog.onpointerdown = ({ clientX: x, clientY: y, target }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
  };
}

// Where the user is. It stands in the address, so that Back and Reload work.

const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function go(changes) {
  const parts = Object.entries({ ...route(), ...changes }).filter(([, value]) => value);
  const hash = `#${new URLSearchParams(parts)}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
  return showRoute();
}
