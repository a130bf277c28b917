// The pointer in a panel. Its cursor and its zoom hold for every panel whose axis has the same unit.

const MOST_TIP_ROWS = 8;
// Within so many pixels of the cursor, a spike can be pointed at.
const REACH = 4;

/** Where the pointer is, as the `unit` of an axis and an `x` on it, and during a drag the `from` where that began. */
let cursor = null;

/** Makes one run, or its group, stand out everywhere. */
function light(name) {
  runs.lit = name;
  for (const row of find("#runs tbody").children) row.classList.toggle("lit", row.runName === name);
  panels.inView.forEach(drawCursor);
}

function isLit({ run }) {
  const by = groupingCalled(view.by);
  return by && runs.lit !== null
    ? by.ofRun[runs.places.get(run)] === by.ofRun[runs.places.get(runs.lit)]
    : run === runs.lit;
}

/** The place of the line's point that is nearest to a pixel. `null` if the line is not there. */
function nearestPoint({ x, y }, line, pixel, height) {
  if (!line.x.length || pixel < x(line.x[0]) - 12 || pixel > x(line.x.at(-1)) + 12) return null;
  const [first, end] = [placeOf(line.x, x.invert(pixel - REACH)), placeOf(line.x, x.invert(pixel + REACH))];
  if (first === end)
    return first === line.x.length || (first > 0 && pixel - x(line.x[first - 1]) < x(line.x[first]) - pixel)
      ? first - 1
      : first;
  const distance = (place) =>
    Math.hypot(x(line.x[place]) - pixel, height === undefined ? 0 : (y(line.y[place]) || 0) - height);
  let best = first;
  for (let place = first + 1; place < end; place++) if (distance(place) < distance(best)) best = place;
  return best;
}

function drawCursor(panel) {
  const { frame, lines } = panel;
  const isLinked = frame && cursor?.unit === panel.answer.unit;
  const lit = frame && lines.length > 1 && lines.find(isLit);
  if (!isLinked && !lit && !panel.hasCursor) return;
  const context = contextOf(panel.overlay);
  panel.hasCursor = isLinked || Boolean(lit);
  if (!frame) return;
  const { x, y, box } = frame;
  clipTo(context, box);
  if (lit) {
    Object.assign(context, { fillStyle: theme.paper, globalAlpha: lines.length > 12 ? 0.6 : 0.35 }).fillRect(
      box.left,
      0,
      box.right,
      box.bottom,
    );
    strokeLine(context, frame, lit, colourOf(lit.run), lit.x.length > (box.right - box.left) / 2 ? 1 : 2.2, 1);
  }
  if (!isLinked) return;
  Object.assign(context, { fillStyle: theme.soft, globalAlpha: 0.6 }).fillRect(
    Math.round(x(cursor.x)),
    box.top,
    1,
    box.bottom - box.top,
  );
  if (cursor.from !== undefined) {
    Object.assign(context, { fillStyle: theme.accent, globalAlpha: 0.15 }).fillRect(
      x(cursor.from),
      box.top,
      x(cursor.x) - x(cursor.from),
      box.bottom - box.top,
    );
  }
  for (const line of lines.length > 24 ? lines.filter(isLit) : lines) {
    const place = nearestPoint(frame, line, x(cursor.x), cursor.panel === panel ? cursor.height : undefined);
    if (place !== null)
      fillDot(
        Object.assign(context, { fillStyle: colourOf(line.run), globalAlpha: 1 }),
        x(line.x[place]),
        y(line.y[place]),
        3.5,
      );
  }
}

/** Lists the values of the lines that are nearest to the pointer, and returns the run of the very nearest. */
function showTip({ frame, lines, answer }, event) {
  const found = lines.flatMap((line) => {
    const place = nearestPoint(frame, line, event.offsetX, event.offsetY);
    return place === null ? [] : [{ line, place, distance: Math.abs((frame.y(line.y[place]) || 0) - event.offsetY) }];
  });
  const nearest = found.sort((a, b) => a.distance - b.distance).slice(0, MOST_TIP_ROWS);
  const by = groupingCalled(view.by);
  const row = ({ line, place }) => {
    const run = runs.places.get(line.run);
    const name = by ? by.levels[by.ofRun[run]] : state.runs[run].label;
    const band =
      line.low &&
      (line.n[place] > 1
        ? `${spelled(line.low[place], 4)} to ${spelled(line.high[place], 4)}, n = ${line.n[place]}`
        : "n = 1");
    const at = answer.unit === "time" ? spelledDuration(line.x[place]) : spelled(line.x[place], 6);
    const cells = [
      element("span", {}, swatch(colourOf(line.run)), shortened(name, 36)),
      spelled(line.y[place], 6),
      band ?? "",
      `at ${at}`,
    ];
    return Object.assign(cells, { className: line === nearest[0].line ? "near" : "" });
  };
  const rows = nearest.toSorted((a, b) => b.line.y[b.place] - a.line.y[a.place] || 0).map(row);
  const marks = frame.marks.filter(({ x, y }) => Math.hypot(x - event.offsetX, y - event.offsetY) < 12);
  const remarks = marks.map(({ incident }) => element("p", {}, badge(incident.kind), ` ${incident.evidence}`));
  if (found.length > rows.length)
    remarks.push(element("p", {}, `and ${(found.length - rows.length).toLocaleString("en")} more`));

  const tip = Object.assign(find("#tip"), { hidden: !rows.length });
  tip.replaceChildren(tableOf(null, rows, ["", "number", "number at", "number at"]), ...remarks);
  const left =
    event.clientX + 20 + tip.offsetWidth < innerWidth ? event.clientX + 16 : event.clientX - 16 - tip.offsetWidth;
  Object.assign(tip.style, {
    left: `${Math.max(left, 0)}px`,
    top: `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`,
  });
  return nearest[0]?.line.run ?? null;
}

/** Zooms to a range, unless floats could not tell its pixels apart. */
function zoomTo(unit, a, b, isStep) {
  const [low, high] = [Math.min(a, b), Math.max(a, b)];
  if (high - low > Math.abs(high) * 1e-12) change({ zoom: [unit, low, high] }, isStep);
}

function listenToPointer(panel) {
  const { overlay } = panel;
  const valueAt = ({ offsetX }) => panel.frame.x.invert(clamped(offsetX, panel.frame.box.left, panel.frame.box.right));
  const whenDrawn = (handle) => (event) => panel.frame && handle(event);
  overlay.onpointerdown = whenDrawn((event) => {
    if (event.button !== 0) return;
    overlay.setPointerCapture(event.pointerId);
    cursor = { panel, unit: panel.answer.unit, x: valueAt(event), from: valueAt(event) };
  });
  overlay.onpointermove = whenDrawn((event) => {
    cursor = { panel, unit: panel.answer.unit, x: valueAt(event), height: event.offsetY, from: cursor?.from };
    light(showTip(panel, event));
  });
  overlay.onpointerup = whenDrawn((event) => {
    const from = cursor?.from;
    if (from === undefined) return;
    cursor.from = undefined;
    if (Math.abs(panel.frame.x(from) - event.offsetX) > REACH) zoomTo(panel.answer.unit, from, valueAt(event), true);
  });
  overlay.onpointerleave = overlay.onpointercancel = () => {
    cursor = null;
    find("#tip").hidden = true;
    light(null);
  };
  overlay.ondblclick = () => view.zoom && change({ zoom: null }, true);
  // Alone, the wheel scrolls the page. A pinch on a touchpad comes as a wheel with Ctrl.
  const turn = whenDrawn((event) => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) return;
    event.preventDefault();
    const [{ low, high }, at, turned] = [panel.frame.x, valueAt(event), clamped(event.deltaY || event.deltaX, -60, 60)];
    const ends = event.shiftKey
      ? [low, high].map((end) => end + ((high - low) * turned) / 400)
      : [low, high].map((end) => at + (end - at) * Math.exp(turned / 150));
    zoomTo(panel.answer.unit, ...ends, false);
  });
  overlay.addEventListener("wheel", turn, { passive: false });
}
