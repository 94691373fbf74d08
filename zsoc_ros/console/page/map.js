// The map: the floor from above, the rooms, and a marker for each card.

const MARKER_PX = 6, REACH_PX = 18, DRAG_PX = 8;
const LEAST_SCALE = 0.5, MOST_SCALE = 1500;

class FloorMap {
  /** Each is { id, text, kind, at: [x, y], from }, the most important first. */
  markers = [];
  rooms = {};
  /** The room that is being drawn: { name, corners }. */
  draft = null;
  robot = null;
  chosenRoom = "";
  onPick = () => {};
  onDraft = () => {};

  #plan = { path: [] };
  #picture = null;
  #centre = [0, 0];
  #scale = 50; // Pixels a metre.
  #isMoved = false;
  #highlighted = null;
  #pointers = new Map();
  #gesture = null;
  #isDue = false;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.#refit()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.redraw();
    canvas.onpointerdown = (event) => this.#onPress(event);
    canvas.onpointermove = (event) => this.#onMove(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    // Not when the finger lifts, since its click would then land on whatever has taken the map's place.
    canvas.onclick = () => this.#gesture?.isTap && this.#onTap(this.#gesture);
    canvas.onkeydown = (event) => this.#onKey(event);
    canvas.onfocus = canvas.onblur = () => this.redraw();
    canvas.onwheel = (event) => {
      event.preventDefault();
      const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
      this.zoom(Math.exp(-steps / 500), [event.offsetX, event.offsetY]);
    };
  }

  async setPlan(plan) {
    const picture = plan.picture && make("img", { src: plan.picture });
    await picture?.decode();
    [this.#plan, this.#picture] = [plan, picture];
    this.#refit();
  }

  show(markers) {
    this.markers = markers.filter((it) => it.at);
    this.#refit();
  }

  highlight(id) {
    this.#highlighted = id;
    this.redraw();
  }

  centreOn(id) {
    const marker = this.markers.find((it) => it.id === id);
    if (!marker) return;
    [this.#centre, this.#isMoved] = [marker.at.slice(0, 2), true];
    this.#scale = Math.max(this.#scale, 80);
    this.highlight(id);
  }

  fit() {
    this.#isMoved = false;
    this.#refit();
  }

  zoom(factor, around = this.#middle) {
    const before = this.#toMap(around);
    this.#scale = Math.min(Math.max(this.#scale * factor, LEAST_SCALE), MOST_SCALE);
    const after = this.#toScreen(before);
    this.#pan(around[0] - after[0], around[1] - after[1]);
  }

  redraw() {
    if (!this.#isDue) requestAnimationFrame(() => ((this.#isDue = false), this.#draw()));
    this.#isDue = true;
  }

  /** Two corners stand for a rectangle. */
  get outline() {
    const { corners } = this.draft;
    if (corners.length !== 2) return corners;
    const [[x0, y0], [x1, y1]] = corners;
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
  }

  // Where things are

  get #middle() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  get #view() {
    return [0, 0, this.canvas.clientWidth, this.canvas.clientHeight];
  }

  #toScreen([x, y]) {
    const [left, top] = this.#middle;
    return [left + (x - this.#centre[0]) * this.#scale, top - (y - this.#centre[1]) * this.#scale];
  }

  #toMap([x, y]) {
    const [left, top] = this.#middle;
    return [this.#centre[0] + (x - left) / this.#scale, this.#centre[1] - (y - top) / this.#scale];
  }

  #pan(right, down) {
    this.#centre = [this.#centre[0] - right / this.#scale, this.#centre[1] + down / this.#scale];
    this.#isMoved = true;
    this.redraw();
  }

  /** All is kept in view until the user moves the map. */
  #refit() {
    const points = [this.#plan.corners ?? [], this.#plan.path, ...Object.values(this.rooms)].flat();
    points.push(...this.markers.map((it) => it.at));
    if (!this.#isMoved && !this.draft && points.length && this.canvas.clientWidth) {
      const [low, high] = extent(points);
      const scales = this.#middle.map((half, axis) => (2 * half - 32) / (high[axis] - low[axis]));
      this.#centre = low.map((it, axis) => (it + high[axis]) / 2);
      this.#scale = Math.min(Math.max(Math.min(...scales), LEAST_SCALE), 200);
    }
    this.redraw();
  }

  /** Return the index of the nearest of `points` that a finger at `spot` would mean, or -1. */
  #nearest(points, spot) {
    const gaps = points.map((it) => distance(this.#toScreen(it), spot));
    return gaps.indexOf(gaps.reduce((a, b) => Math.min(a, b), REACH_PX));
  }

  #markerAt(spot) {
    return this.markers[this.#nearest(this.markers.map((it) => it.at), spot)];
  }

  // Fingers, the mouse and keys

  #onPress(event) {
    if (event.button) return;
    const spot = [event.offsetX, event.offsetY];
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, spot);
    const isAlone = this.#pointers.size === 1;
    const corner = isAlone && this.draft ? this.#nearest(this.draft.corners, spot) : -1;
    this.#gesture = { start: spot, corner, isTap: isAlone };
  }

  #onMove(event) {
    const spot = [event.offsetX, event.offsetY], last = this.#pointers.get(event.pointerId);
    if (!last) {
      const marker = !this.draft && this.#markerAt(spot);
      this.canvas.style.cursor = this.draft ? "crosshair" : marker ? "pointer" : "";
      return marker && this.highlight(marker.id);
    }
    const gesture = this.#gesture;
    gesture.isTap &&= distance(spot, gesture.start) < DRAG_PX;
    if (gesture.isTap) return;
    const [, other] = [...this.#pointers].find(([id]) => id !== event.pointerId) ?? [];
    this.#pointers.set(event.pointerId, spot);
    if (other) {
      this.zoom(distance(spot, other) / (distance(last, other) || 1), other);
    } else if (this.draft && gesture.corner >= 0) {
      this.draft.corners[gesture.corner] = this.#toMap(spot);
      this.redraw();
    } else {
      this.#pan(spot[0] - last[0], spot[1] - last[1]);
    }
  }

  #onTap({ start, corner }) {
    const marker = this.#markerAt(start);
    if (this.draft && corner < 0) this.#addCorner(start);
    else if (this.draft) $("room-name").focus();
    else if (marker) this.onPick(marker.id);
  }

  #onKey(event) {
    const step = event.shiftKey ? 5 : 30;
    const action = {
      ArrowLeft: () => this.#pan(step, 0),
      ArrowRight: () => this.#pan(-step, 0),
      ArrowUp: () => this.#pan(0, step),
      ArrowDown: () => this.#pan(0, -step),
      "+": () => this.zoom(1.4),
      "=": () => this.zoom(1.4),
      "-": () => this.zoom(1 / 1.4),
      0: () => this.fit(),
      " ": () => this.draft && this.#addCorner(this.#middle),
      Enter: () => this.draft && $("room-name").focus(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  #addCorner(spot) {
    const { name, corners } = this.draft, corner = this.#toMap(spot);
    // A saved room is closed already, so the corner goes into the wall that it bends least.
    const detours = corners.map((it, at) => {
      const next = corners[(at + 1) % corners.length];
      return distance(it, corner) + distance(corner, next) - distance(it, next);
    });
    corners.splice(name ? detours.indexOf(Math.min(...detours)) + 1 : corners.length, 0, corner);
    this.onDraft();
  }

  // Drawing

  #draw() {
    const { canvas } = this, { clientWidth: width, clientHeight: height } = canvas;
    if (!width) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
    const tools = { pen, colour, font: (weight, px) => `${weight} ${px}px ${style.fontFamily}` };
    this.#drawFloor(tools);
    this.#drawRooms(tools);
    const markers = this.#drawMarkers(tools), taken = this.#drawRoomNames(tools, markers);
    if (this.robot) this.#drawRobot(tools), taken.push(square(this.#toScreen(this.robot), 8));
    if (!this.draft) this.#drawLabels(tools, markers, taken);
    if (this.draft) this.#drawDraft(tools);
    this.#drawScale(tools);
  }

  #trace(pen, points) {
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.#toScreen(point));
  }

  #drawFloor({ pen, colour }) {
    if (this.#picture) {
      const [[left, bottom], [right, top]] = this.#plan.corners.map((it) => this.#toScreen(it));
      pen.globalAlpha = Number(colour("floor-opacity"));
      pen.drawImage(this.#picture, left, top, right - left, bottom - top);
    }
    Object.assign(pen, { globalAlpha: 0.4, strokeStyle: colour("text"), lineWidth: 1.5 });
    pen.setLineDash([1, 5]);
    this.#trace(pen, this.#plan.path);
    pen.stroke();
    pen.setLineDash([]);
    pen.globalAlpha = 1;
  }

  get #otherRooms() {
    return Object.entries(this.rooms).filter(([name]) => name !== this.draft?.name);
  }

  #drawRooms({ pen, colour }) {
    pen.fillStyle = pen.strokeStyle = colour("room");
    for (const [name, corners] of this.#otherRooms) {
      this.#trace(pen, corners);
      pen.closePath();
      const isChosen = name === this.chosenRoom;
      Object.assign(pen, { globalAlpha: isChosen ? 0.2 : 0.04, lineWidth: isChosen ? 3 : 1.25 });
      pen.fill();
      pen.globalAlpha = 1;
      pen.stroke();
    }
  }

  /** Each goes in its room's top left corner, or lower if markers are there. Return their boxes. */
  #drawRoomNames({ pen, colour, font }, markers) {
    const taken = [];
    pen.font = font(650, 11);
    for (const [name, corners] of this.#otherRooms) {
      const spots = corners.map((it) => this.#toScreen(it)), [, [right, bottom]] = extent(spots);
      const corner = spots.reduce((a, b) => (b[0] + b[1] < a[0] + a[1] ? b : a));
      const [x, y] = corner.map((it) => Math.max(it, 0)), width = pen.measureText(name).width + 10;
      const places = [0, 18, 36, 54]
        .map((down) => [x, y + down, width, 17])
        .filter((it) => x + width < right + 20 && it[1] + 17 < bottom)
        .filter((place) => !taken.some((it) => overlap(it, place)));
      const box = places.find((place) => !markers.some((it) => overlap(it.box, place))) ?? places[0];
      if (!box) continue;
      pen.fillStyle = colour("room");
      pen.fillRect(...box);
      pen.fillStyle = colour("surface");
      pen.fillText(name, x + 5, box[1] + 9);
      taken.push(box);
    }
    return taken;
  }

  #drawRobot({ pen, colour }) {
    pen.save();
    pen.translate(...this.#toScreen(this.robot));
    pen.rotate(-this.robot[2]);
    const arrow = new Path2D("M11 0-7 7-3 0-7-7z");
    Object.assign(pen, { fillStyle: colour("robot"), strokeStyle: colour("surface"), lineWidth: 3 });
    pen.stroke(arrow);
    pen.fill(arrow);
    pen.restore();
  }

  /** Return those in view, each with its `spot` and its `box`. */
  #drawMarkers({ pen, colour }) {
    const all = this.markers.map((it) => ({ ...it, spot: this.#toScreen(it.at) }));
    for (const { from, at, kind } of all.filter((it) => it.from)) {
      Object.assign(pen, { strokeStyle: colour(kind), lineWidth: 2 });
      pen.setLineDash([5, 5]);
      this.#trace(pen, [from, at]);
      pen.stroke();
      pen.setLineDash([]);
      dot(pen, this.#toScreen(from), 3.5, colour("surface"), colour(kind));
    }
    const shown = all.filter((it) => overlap(this.#view, square(it.spot, MARKER_PX)));
    const isLit = (it) => it.id === this.#highlighted;
    shown.sort((a, b) => isLit(b) - isLit(a));
    const radius = shown.length > 40 ? MARKER_PX - 1.5 : MARKER_PX;
    for (const marker of [...shown].reverse()) {
      const paints = [colour(marker.kind), colour("surface")];
      if (marker.kind === "maybe") paints.reverse();
      dot(pen, marker.spot, isLit(marker) ? MARKER_PX + 3 : radius, ...paints);
    }
    return shown.map((it) => ({ ...it, box: square(it.spot, radius) }));
  }

  /** A label goes wherever it covers nothing. If there is no such place, it waits for a zoom. */
  #drawLabels({ pen, colour, font }, markers, taken) {
    const isLit = (it) => it.id === this.#highlighted;
    taken.push(...markers.map((it) => it.box));
    pen.font = font(550, 12);
    const labels = [];
    for (const marker of markers.slice(0, 300)) {
      const [x, y] = marker.spot, width = pen.measureText(marker.text).width + 12, gap = marker.box[2] / 2 + 3;
      const places = [
        [x + gap, y - 10], [x - gap - width, y - 10], [x - width / 2, y - gap - 20], [x - width / 2, y + gap],
      ].map((it) => [...it, width, 20]).filter((it) => isWithin(it, this.#view));
      const free = places.find((place) => !taken.some((it) => overlap(it, place, 2)));
      const box = free ?? (isLit(marker) && places[0]);
      if (box) taken.push(box), labels.unshift([marker, box]);
    }
    for (const [marker, box] of labels) {
      pen.beginPath();
      pen.roundRect(...box, 5);
      Object.assign(pen, { fillStyle: colour(isLit(marker) ? "text" : "surface"), globalAlpha: 0.93 });
      pen.fill();
      Object.assign(pen, { fillStyle: colour(isLit(marker) ? "surface" : "text"), globalAlpha: 1 });
      pen.fillText(marker.text, box[0] + 6, box[1] + 10.5);
    }
  }

  #drawDraft({ pen, colour }) {
    this.#trace(pen, this.outline);
    pen.closePath();
    Object.assign(pen, { fillStyle: colour("room"), strokeStyle: colour("room"), lineWidth: 2.5 });
    pen.globalAlpha = 0.2;
    pen.fill();
    pen.globalAlpha = 1;
    pen.stroke();
    for (const corner of this.draft.corners) {
      dot(pen, this.#toScreen(corner), 7, colour("surface"), colour("room"));
    }
    if (this.canvas.matches(":focus-visible")) {
      pen.strokeStyle = colour("text");
      pen.stroke(new Path2D(`M${this.#middle}m-12 0h24m-12-12v24`));
    }
  }

  #drawScale({ pen, colour, font }) {
    const power = 10 ** Math.floor(Math.log10(110 / this.#scale));
    const metres = [5, 2, 1].map((it) => it * power).find((it) => it * this.#scale <= 110) ?? power;
    const y = this.canvas.clientHeight - 14;
    pen.strokeStyle = pen.fillStyle = colour("muted");
    Object.assign(pen, { lineWidth: 1.5, font: font(500, 11) });
    pen.stroke(new Path2D(`M14 ${y - 4}v4h${metres * this.#scale}v-4`));
    pen.fillText(`${Number(metres.toPrecision(1))} m`, 20, y - 9);
  }
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

const extent = (points) =>
  [Math.min, Math.max].map((pick) =>
    [0, 1].map((axis) => points.reduce((most, it) => pick(most, it[axis]), points[0][axis])),
  );

// A box is [left, top, width, height].
const square = ([x, y], radius) => [x - radius, y - radius, 2 * radius, 2 * radius];
const overlap = (a, b, gap = 0) =>
  [0, 1].every((at) => a[at] < b[at] + b[at + 2] + gap && b[at] < a[at] + a[at + 2] + gap);
const isWithin = (a, b) => [0, 1].every((at) => a[at] >= b[at] && a[at] + a[at + 2] <= b[at] + b[at + 2]);

function dot(pen, spot, radius, fillStyle, strokeStyle) {
  Object.assign(pen, { fillStyle, strokeStyle, lineWidth: 2 });
  pen.beginPath();
  pen.arc(...spot, radius, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

const floor = new FloorMap($("canvas"));
$("zoom-in").onclick = () => floor.zoom(1.5);
$("zoom-out").onclick = () => floor.zoom(1 / 1.5);
$("zoom-fit").onclick = () => floor.fit();
