// The controls of the curves. The page brings figures of one view, drawn from every point. Any other view is drawn
// here, from each run's series in brief, by the rules of `runtail.curves`.

const { series } = report;
const GRID_POINTS = 300;

function decoded(base64) {
  return new Float64Array(Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)).buffer);
}

/** Each run that has the metric, best first. One of its points stands for `stride` logged values. */
function runsOf(metric) {
  if (!metric.runs) {
    const [x, y] = [decoded(metric.x), decoded(metric.y)];
    let end = 0;
    const all = metric.lengths.map((length, run) => {
      end += length;
      const facts = { stride: metric.strides[run], unlogged: metric.unlogged[run], diverged: metric.diverged[run] };
      return { run, ...facts, x: x.subarray(end - length, end), y: y.subarray(end - length, end) };
    });
    metric.runs = all.filter(({ x }) => x.length);
  }
  return metric.runs;
}

/** `smooth` is a number of values to average, or a weight below 1. */
function smoothed({ y, stride }, smooth) {
  if (smooth < 1) {
    const kept = smooth ** stride;
    let [sum, weight] = [0, 0];
    return y.map((value) => (sum = sum * kept + value) / (weight = weight * kept + 1));
  }
  const size = Math.max(1, Math.round(smooth / stride));
  // Each window is summed afresh, since a sliding sum never recovers from a huge spike.
  return y.map((_, end) => mean(y.subarray(Math.max(0, end + 1 - size), end + 1)));
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const rangeOf = (runs) => [Math.min(...runs.map(({ x }) => x[0])), Math.max(...runs.map(({ x }) => x.at(-1)))];

/** Half the width of the 95% interval of a mean. Beyond the table, Student's t nears 1.96 as 1 / freedom does. */
function marginOf(values) {
  const [centre, freedom, known] = [mean(values), values.length - 1, series.critical.length];
  if (!freedom) return NaN;
  const t = series.critical[freedom - 1] ?? 1.96 + ((series.critical.at(-1) - 1.96) * known) / freedom;
  return t * Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / freedom);
}

/** The mean of some runs, at each point of the grid that any of them reaches. Seeds are held as in budget.py. */
function bandOf(runs, grid) {
  const [start, end] = rangeOf(runs);
  const [least, most] = series.shortfalls.map((share) => share * (end - start));
  const isNearEnd = ({ x, unlogged }) => end - x.at(-1) <= Math.min(Math.max(unlogged, least), most);
  const hasBudget = runs.filter(isNearEnd).length > runs.length / 2;
  const samples = grid.map(() => []);
  for (const run of runs) {
    const { x, y } = run;
    const last = hasBudget && isNearEnd(run) && !run.diverged ? end : x.at(-1);
    let next = 0;
    grid.forEach((at, place) => {
      if (at < x[0] || at > last) return;
      while (next < x.length && x[next] < at) next += 1;
      if (next === x.length || x[next] === at) return void samples[place].push(y[next] ?? y.at(-1));
      samples[place].push(y[next - 1] + ((y[next] - y[next - 1]) * (at - x[next - 1])) / (x[next] - x[next - 1]));
    });
  }
  return samples.flatMap((values, place) =>
    values.length ? [{ x: grid[place], y: mean(values), margin: marginOf(values), n: values.length }] : [],
  );
}

/** One closed shape for each stretch that has an interval, with gaps between them. */
function outlineOf(points) {
  const stretches = [[]];
  for (const point of points) point.n > 1 ? stretches.at(-1).push(point) : stretches.push([]);
  const edge = (stretch, sign) => stretch.map(({ x, y, margin }) => [x, y + sign * margin]);
  return stretches.flatMap((each) => (each.length ? [...edge(each, 1), ...edge(each, -1).reverse(), [NaN, NaN]] : []));
}

/** Runs by their level of a grouping, in the order of the levels. */
function split(runs, { levels, ofRun }) {
  const parts = levels.map((name, level) => ({ name, level, runs: [] }));
  for (const each of runs) parts[ofRun[each.run]].runs.push(each);
  return parts.filter((part) => part.runs.length);
}

/** `places` gives each group its place among the colours. */
function bandTraces(runs, grouping, places) {
  const { palette, dashes } = series.style;
  const [start, end] = rangeOf(runs);
  const steps = Array.from({ length: GRID_POINTS - 1 }, (_, step) => start + ((end - start) * step) / (GRID_POINTS - 1));
  const grid = [...new Set([...steps, end])];
  return split(runs, grouping).flatMap(({ name, level, runs }) => {
    const points = bandOf(runs, grid);
    const outline = outlineOf(points);
    const place = places[level];
    const color = palette[place % palette.length];
    const band = { x: outline.map(([x]) => x), y: outline.map(([, y]) => y), mode: "none", fill: "toself" };
    const line = {
      x: points.map(({ x }) => x),
      y: points.map(({ y }) => y),
      customdata: points.map(({ n }) => n),
      hovertemplate: "%{y:.5g} at %{x:.5g}, n = %{customdata}",
      mode: points.length > 1 ? "lines" : "markers",
      line: { color, width: 2, dash: dashes[Math.floor(place / palette.length) % dashes.length] },
    };
    return [
      { ...band, fillcolor: `${color}26`, hoverinfo: "skip", legendgroup: name },
      { ...line, name, legendgroup: name, legendrank: place + 1 },
    ];
  });
}

/** `places` gives each run its place among the colours. */
function runTraces(runs, places) {
  const { palette, grey } = series.style;
  const others = runs.slice(0, series.mostLines).filter(({ run }) => places[run] >= palette.length);
  const [x, y] = ["x", "y"].map((axis) => others.flatMap((each) => [...each[axis], NaN]));
  const opacity = Math.min(0.6, 3 / Math.sqrt(others.length));
  const backdrop = { x, y, opacity, mode: "lines", line: { color: grey, width: 1 }, hoverinfo: "skip", legendgroup: "others" };
  const coloured = runs.filter(({ run }) => places[run] < palette.length).map(({ run, x, y }) => ({
    x: [...x],
    y: [...y],
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: palette[places[run]], width: 1.5 },
    name: series.runs[run],
    legendgroup: `run ${run}`,
    legendrank: places[run] + 1,
  }));
  return [...(others.length ? [backdrop] : []), ...coloured.reverse()];
}

/** The place among the colours of each run or group that has one of the `metrics`, the first metric's first.
 * For runs the panels take turns, so that each shows its best. */
function colourPlaces(metrics, { grouping, facet }) {
  const drawnIn = (runs) => (grouping ? split(runs, grouping).map(({ level }) => level) : runs.map(({ run }) => run));
  const drawn = [...new Set(metrics.flatMap((metric) => drawnIn(runsOf(metric))))];
  const seen = facet.levels.map(() => 0);
  const turns = drawn.map((each) => ({ each, turn: grouping ? 0 : seen[facet.ofRun[each]]++ }));
  const places = [];
  turns.sort((a, b) => a.turn - b.turn).forEach(({ each }, place) => (places[each] = place));
  return places;
}

function figuresOf(metric, { grouping, facet, smooth }, places) {
  const { layout, axis } = series.style;
  const titled = (text) => structuredClone({ ...axis, title: { ...axis.title, text } });
  const runs = runsOf(metric).map((each) => ({ ...each, y: smoothed(each, smooth ?? metric.smooth) }));
  return split(runs, facet).map(({ level, runs }) => ({
    data: grouping ? bandTraces(runs, grouping, places) : runTraces(runs, places),
    layout: {
      ...structuredClone(layout),
      title: facet === series.allRuns ? undefined : { text: facet.captions[level], font: { size: 12 } },
      xaxis: titled(metric.titles[0]),
      yaxis: titled(metric.titles[1]),
    },
  }));
}

function captionOf(metrics, { grouping, smooth }) {
  const stride = Math.max(...metrics.map(({ strides }) => strides.reduce((a, b) => Math.max(a, b), 1)), 1);
  const crowd = series.runs.length > series.mostLines ? `each of a panel's best ${series.mostLines} runs` : "each run";
  const lines = grouping ? "Each group's mean, with its 95% confidence interval." : `A line for ${crowd}, the best in colour.`;
  const isUneven = smooth === undefined && metrics.some((metric) => metric.smooth !== series.stops[series.stop]);
  const smoothing = isUneven ? " Only values per episode are smoothed." : "";
  return lines + smoothing + (stride > 1 ? ` A point is the mean of up to ${stride.toLocaleString("en")} values.` : "");
}

/** The controls for the section of curves, whose first view they ask for.
 * `show` takes a function that makes the new caption and figures. */
function controlsOf(brought, show) {
  const choices = series.groupings.map(({ name }, place) => new Option(unescaped(name), place));
  const select = (id, ...first) => element("select", { id }, ...first, ...choices.map((each) => each.cloneNode(true)));
  const by = select("group-by", new Option("nothing", "none"), new Option("all runs", "all"));
  const facet = select("split-by", new Option("nothing", "all"));
  const slider = element("input", { id: "smoothing", type: "range", min: 0, max: series.stops.length - 1 });
  const amount = element("output", {});
  const boxes = series.metrics.map((_, place) => element("input", { type: "checkbox", checked: place < brought.figures.length }));
  [by.value, facet.value, slider.value] = [series.by, series.facet, series.stop];

  let hasSlid = false;
  slider.oninput = () => (hasSlid = true);
  const groupingOf = ({ value }) => (value === "all" ? series.allRuns : series.groupings[value]);
  const tellAmount = () => {
    const smooth = series.stops[slider.value];
    amount.value = smooth === 1 ? "none" : smooth < 1 ? `weight ${smooth}` : `${smooth.toLocaleString("en")} values`;
    slider.ariaValueText = amount.value;
  };
  const makeView = () => {
    const smooth = hasSlid ? series.stops[slider.value] : undefined;
    const view = { grouping: groupingOf(by), facet: groupingOf(facet), smooth };
    const isBrought = by.value === series.by && facet.value === "all" && !hasSlid;
    const places = [...boxes.keys()].filter((place) => boxes[place].checked);
    const drawnHere = places.filter((place) => !(isBrought && brought.figures[place]));
    // The figures that the page brought have their colours already, which went by all of their metrics.
    const keepsColours = drawnHere.length < places.length;
    const isColoured = (_, place) => boxes[place].checked || (keepsColours && place < brought.figures.length);
    const colours = colourPlaces(series.metrics.filter(isColoured), view);
    const figures = places.flatMap((place) =>
      drawnHere.includes(place) ? figuresOf(series.metrics[place], view, colours) : [brought.figures[place]],
    );
    const caption = drawnHere.length ? captionOf(drawnHere.map((place) => series.metrics[place]), view) : brought.caption;
    return { caption: places.length ? caption : "Pick a metric.", figures, across: view.facet.levels.length };
  };

  const field = (text, control, ...rest) => element("span", {}, element("label", { htmlFor: control.id }, text), control, ...rest);
  const fields = [field("Smoothing", slider, amount), field("Group by", by), ...(choices.length ? [field("Split by", facet)] : [])];
  const chips = series.metrics.map(({ name }, place) => element("label", { title: unescaped(name) }, boxes[place], unescaped(name)));
  const picker = element("div", { id: "metrics", role: "group", ariaLabel: "Metrics" }, ...chips);
  const oninput = () => {
    tellAmount();
    show(() => makeView());
  };
  oninput();
  return element("div", { className: "controls", oninput }, picker, element("div", { className: "fields" }, ...fields));
}
