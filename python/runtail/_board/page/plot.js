// Drawing a panel's lines, bands and marks on a canvas.

const FONT = "11px Inter, system-ui, sans-serif";
// A canvas drops a path whose points lie too far outside it.
const FAR = 1e5;
const MOST_MARKED_LINES = 40;

/** A context that counts in CSS pixels, on a canvas that has been cleared. */
function contextOf(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { font: FONT, lineJoin: "round" });
}

/** The place of the first of the ascending `xs` that is not below `x`. */
function placeOf(xs, x) {
  let [low, high] = [0, xs.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (xs[middle] < x) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The lowest and the highest value to show. A band of two runs can be far wider than all else, so it counts only in part. */
function valueRange(lines, [from, to], usual) {
  const rangeOf = (series) => {
    let [low, high] = [Infinity, -Infinity];
    for (const [xs, ys] of series) {
      const [first, end] = [placeOf(xs, from), placeOf(xs, to)];
      // With next to no point in view, the line's way through it depends on those beside it.
      const margin = end - first < 2 && first > 0 && end < xs.length ? 1 : 0;
      for (let place = first - margin; place < xs.length && (xs[place] <= to || place < end + margin); place++) {
        if (Number.isFinite(ys[place]) && (ys[place] > 0 || !view.log))
          [low, high] = [Math.min(low, ys[place]), Math.max(high, ys[place])];
      }
    }
    return [low, high];
  };
  let [low, high] = rangeOf(lines.flatMap((line) => [line, line.raw].filter(Boolean).map(({ x, y }) => [x, y])));
  if (low > high) return view.log ? [1, 10] : [0, 1];
  const [least, most] = rangeOf(
    lines
      .filter((line) => line.low)
      .flatMap((line) => [
        [line.x, line.low],
        [line.x, line.high],
      ]),
  );
  const room = high > low ? (high - low) / 3 : Infinity;
  [low, high] = [view.log ? low : clamped(least, low - room, low), clamped(most, high, high + room)];
  return view.clip && usual && usual[0] < high && usual[1] > low
    ? [Math.max(low, usual[0]), Math.min(high, usual[1])]
    : [low, high];
}

/** Draws the grid and its labels, and returns the scales and the box within them. */
function drawAxes(context, { axis, unit, extent, usual }, lines) {
  const { clientWidth: width, clientHeight: height } = context.canvas;
  const isTime = unit === "time";
  const across = view.zoom?.[0] === unit ? view.zoom.slice(1) : padded(extent, 0.012, false);
  const box = { top: 9, bottom: height - 36, right: width - 14 };
  const y = scaleOf(...padded(valueRange(lines, across, usual), 0.04, view.log), box.bottom, box.top, view.log);
  const yTicks = ticksOf(y, Math.max(Math.floor((box.bottom - box.top) / 26), 2));
  const yLabels = labelsOf(yTicks, false);
  box.left = Math.max(Math.ceil(Math.max(0, ...yLabels.map((label) => context.measureText(label).width))) + 18, 46);
  const x = scaleOf(...across, box.left, box.right);
  const isWhole = !isTime && across[1] - across[0] > 1 && lines.every((line) => Number.isInteger(line.x.at(-1)));
  const xTicks = ticksOf(x, Math.max(Math.floor((box.right - box.left) / (isTime || across[0] > 1e5 ? 76 : 52)), 2), {
    isTime,
    isWhole,
  });

  Object.assign(context, {
    strokeStyle: theme.grid,
    fillStyle: theme.soft,
    textAlign: "right",
    textBaseline: "middle",
  });
  context.beginPath();
  yTicks.forEach((tick, place) => {
    context.moveTo(box.left, Math.round(y(tick)) + 0.5);
    context.lineTo(box.right, Math.round(y(tick)) + 0.5);
    context.fillText(yLabels[place], box.left - 7, y(tick));
  });
  context.textAlign = "center";
  labelsOf(xTicks, isTime).forEach((label, place) => {
    const at = Math.round(x(xTicks[place])) + 0.5;
    context.moveTo(at, box.top);
    context.lineTo(at, box.bottom);
    context.fillText(label, Math.min(at, width - 3 - context.measureText(label).width / 2), box.bottom + 11);
  });
  context.stroke();
  context.fillText(shortened(axis, 50), (box.left + box.right) / 2, box.bottom + 26);
  return { x, y, box };
}

function clipTo(context, { left, right, top, bottom }) {
  context.beginPath();
  context.rect(left, top - 8, right - left, bottom - top + 8);
  context.clip();
}

/** A value that is not finite breaks the line, and a point with no neighbour is a dot. */
function strokeLine(context, { x, y }, points, colour, width, opacity) {
  Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: width, globalAlpha: opacity });
  const heights = points.y.map(y);
  const dots = [];
  // Once few enough are in view, each point shows.
  const isSparse = opacity > 0.9 && heights.length < (x(x.high) - x(x.low)) / 14 && !points.low;
  context.beginPath();
  heights.forEach((height, place) => {
    if (!Number.isFinite(height)) return;
    const at = [clamped(x(points.x[place]), -FAR * 100, FAR * 100), clamped(height, -FAR, FAR)];
    const isJoined = Number.isFinite(heights[place - 1]);
    if (isJoined) context.lineTo(...at);
    else context.moveTo(...at);
    if (!isJoined && !Number.isFinite(heights[place + 1])) dots.push([...at, 3]);
    else if (isSparse) dots.push([...at, width * 0.5 + 1.1]);
  });
  context.stroke();
  for (const dot of dots) fillDot(context, ...dot);
}

function fillDot(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

/** A column between each two places where there is an interval. */
function fillBand(context, { x, y, box }, band, colour) {
  const height = (value) => clamped(y.isLog && value <= 0 ? box.bottom : y(value), -FAR, FAR);
  Object.assign(context, { fillStyle: colour, globalAlpha: 0.16 });
  context.beginPath();
  for (let end = 1; end < band.x.length; end++) {
    if (!Number.isFinite(band.low[end - 1] + band.low[end])) continue;
    context.moveTo(x(band.x[end - 1]), height(band.high[end - 1]));
    context.lineTo(x(band.x[end]), height(band.high[end]));
    context.lineTo(x(band.x[end]), height(band.low[end]));
    context.lineTo(x(band.x[end - 1]), height(band.low[end - 1]));
  }
  context.fill();
}

/** A strip along the top, wherever a run has logged NaN or an infinity. */
function markBreaks(context, { x, box }, { x: xs, y: ys }, colour, isLabelled) {
  Object.assign(context, { fillStyle: colour, globalAlpha: 1 });
  ys.forEach((value, place) => {
    if (Number.isFinite(value)) return;
    const goesOn = place + 1 < ys.length && !Number.isFinite(ys[place + 1]);
    context.fillRect(x(xs[place]) - 1.5, box.top - 7, (goesOn ? x(xs[place + 1]) - x(xs[place]) : 0) + 3, 4);
  });
  const first = ys.findIndex((value) => !Number.isFinite(value));
  if (first >= 0 && isLabelled)
    Object.assign(context, { textAlign: "right" }).fillText(spelled(ys[first]), x(xs[first]) - 5, box.top - 3);
}

/** The outline of each kind of incident, as an SVG path. Any other is a ring. */
const SHAPES = {
  resumed: "M-4 -5 L5 0 L-4 5 Z",
  failed: "M-4.5 -4.5 L4.5 4.5 M-4.5 4.5 L4.5 -4.5",
  slowdown: "M-4 -4 H4 V4 H-4 Z",
  other: "M-5 0 A5 5 0 0 0 5 0 A5 5 0 0 0 -5 0",
};

/** Marks a run's incidents on its line, and returns where each one is. */
function markIncidents(context, { x, y, box }, line, incidents, colour) {
  const { x: xs, y: ys } = line.raw ?? line;
  return incidents.flatMap((incident) => {
    if (xs.length < 2 || incident.step < Math.max(x.low, xs[0]) || incident.step > x.high) return [];
    let place = Math.min(placeOf(xs, incident.step), xs.length - 1);
    while (place > 0 && !Number.isFinite(ys[place])) place -= 1;
    // A metric that is logged rarely has ended before its run did.
    const step = Math.min(incident.step, xs.at(-1));
    const share =
      xs[place] > step && Number.isFinite(ys[place - 1]) ? (xs[place] - step) / (xs[place] - xs[place - 1]) : 0;
    const height = y(ys[place]) + (share && share * (y(ys[place - 1]) - y(ys[place])));
    const at = { x: x(step), y: clamped(height || box.bottom, box.top, box.bottom) };
    context.save();
    context.translate(at.x, at.y);
    const shape = new Path2D(SHAPES[incident.kind] ?? SHAPES.other);
    Object.assign(context, { globalAlpha: 1, lineCap: "round", strokeStyle: theme.paper, lineWidth: 4 }).stroke(shape);
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.8 }).stroke(shape);
    context.restore();
    return [{ ...at, incident }];
  });
}

/** Draws `lines`, the first on top. Returns the scales, the box and the marks, for the cursor to find its way by. */
function drawPlot(canvas, answer, lines, incidentsOf) {
  const context = contextOf(canvas);
  const frame = drawAxes(context, answer, lines);
  clipTo(context, frame.box);
  const points = lines.reduce((sum, line) => sum + line.x.length, 0);
  // A line of one pixel is drawn many times faster than any wider one.
  const width = points > 4000 && !lines[0].low ? 1 / devicePixelRatio : lines.length > 12 ? 1.1 : 1.6;
  const opacity = clamped(4 / Math.sqrt(lines.length), 0.3, 1);
  const inTurn = lines.toReversed().map((line) => [line, colourOf(line.run)]);
  for (const [line, colour] of inTurn) {
    if (line.low) fillBand(context, frame, line, colour);
    if (line.raw) strokeLine(context, frame, line.raw, colour, 1 / devicePixelRatio, 0.22);
  }
  for (const [line, colour] of inTurn) strokeLine(context, frame, line, colour, width, opacity);
  const broken = inTurn.filter(([line]) => !line.y.every(Number.isFinite));
  for (const [line, colour] of broken) markBreaks(context, frame, line, colour, broken.length === 1);
  const marked = inTurn.filter(([line]) => !line.low && incidentsOf(line.run).length).slice(-MOST_MARKED_LINES);
  return {
    ...frame,
    marks: marked.flatMap(([line, colour]) => markIncidents(context, frame, line, incidentsOf(line.run), colour)),
  };
}
