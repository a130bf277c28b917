// A panel for each metric. It has a canvas, and asks for its lines, only while it is in view.

const MOST_OPEN_PANELS = 200;
const REQUESTS_AT_ONCE = 2;

const panels = { inView: new Set(), byKey: new Map(), layout: null, asking: 0, closed: new Map(), unit: "step" };

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) target.panel[isIntersecting ? "enter" : "leave"]();
    askForLines();
  },
  { root: find("#content"), rootMargin: "120px" },
);
const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) target.panel.draw();
  askForLines();
});

class Panel {
  /** `level` is that of the runs in it, if the panels are split. */
  constructor(metric, level, caption) {
    Object.assign(this, {
      metric,
      level,
      id: JSON.stringify([metric.name, level]),
      answer: null,
      lines: [],
      frame: null,
      askedFor: null,
    });
    const widen = element("button", { className: "tool", title: "Widen", ariaLabel: `Widen ${metric.label}` }, "⤢");
    widen.onclick = () => {
      change({ wide: view.wide === this.id ? null : this.id });
      this.node.scrollIntoView({ block: "nearest" });
    };
    this.note = element("span", { className: "note", hidden: true }, "⚠ not all drawn");
    this.message = element("p", { className: "message" });
    const title = element(
      "h3",
      { title: metric.label },
      shortened(metric.label, 90),
      caption && element("span", {}, caption),
    );
    this.node = element(
      "div",
      { className: "panel", panel: this },
      element("div", { className: "head" }, title, this.note, widen),
      this.message,
    );
    watcher.observe(this.node);
  }

  enter() {
    if (panels.inView.has(this)) return;
    this.canvas = element("canvas", { role: "img", ariaLabel: this.metric.label });
    this.overlay = element("canvas", {});
    listenToPointer(this);
    this.node.append(this.canvas, this.overlay);
    panels.inView.add(this);
    resizer.observe(this.node);
  }

  leave() {
    if (!panels.inView.delete(this)) return;
    resizer.unobserve(this.node);
    for (const canvas of [this.canvas, this.overlay]) canvas.remove();
    Object.assign(this, { canvas: null, overlay: null, answer: null, lines: [], frame: null, askedFor: null });
  }

  /** The places of the runs of each line or band. */
  groups() {
    const [by, split] = [groupingCalled(view.by), groupingCalled(view.split)];
    const places = split ? runs.shown.filter((place) => split.ofRun[place] === this.level) : runs.shown;
    if (by) return [...Map.groupBy(places, (place) => by.ofRun[place]).values()];
    return places.slice(0, snapshot ? Infinity : MOST_LINES).map((place) => [place]);
  }

  /** The question for the present view, and a text that changes whenever its answer may have. */
  question() {
    const [by, split] = [groupingCalled(view.by), groupingCalled(view.split)];
    const smooth = view.smooth === 1 ? null : (view.smooth ?? this.metric.smooth);
    const key = [this.metric.name, split?.title ?? null, this.level, by?.title ?? null, smooth];
    if (snapshot) return [{ key }, JSON.stringify(key)];
    const groups = this.groups()
      .map((places) => places.toSorted((a, b) => a - b))
      .sort(([a], [b]) => a - b);
    // A zoom in another unit changes nothing here, and is not worth a question.
    const ignoresZoom = this.answer && view.x === this.along && this.answer.unit !== view.zoom?.[0];
    const body = {
      metric: this.metric.name,
      groups: groups.map((places) => places.map((place) => state.runs[place].name)),
      band: by ? view.band : null,
      along: view.x,
      smooth,
      zoom: ignoresZoom ? null : view.zoom,
      // In steps, so that a window that is being resized does not ask all the time.
      pixels: Math.ceil((this.node.clientWidth * devicePixelRatio) / 200) * 200,
    };
    return [body, JSON.stringify([body, groups.flat().map((place) => state.runs[place].version)])];
  }

  async ask(body, fingerprint) {
    Object.assign(this, { isAsking: true, askedFor: fingerprint });
    try {
      const answer = await ask("panel", body);
      const unpack = (line) =>
        Object.fromEntries(
          Object.entries(line).map(([key, own]) => [
            key,
            key === "run" ? own : key === "raw" ? own && unpack(own) : unpacked(own),
          ]),
        );
      if (this.metric.name === state.metrics[0].name && !body.along) panels.unit = answer.unit;
      if (this.canvas)
        Object.assign(this, { answer: { ...answer, lines: answer.lines.map(unpack) }, along: body.along, fault: null });
    } catch (error) {
      if (error instanceof Lost) return loseServer(error);
      Object.assign(this, { answer: null, fault: error.message });
    } finally {
      this.isAsking = false;
    }
    this.draw();
  }

  /** Those of the answer's lines whose runs are still shown, in the table's order. */
  chooseLines() {
    const by = groupingCalled(view.by);
    const keyOf = (place) => (by ? by.ofRun[place] : place);
    const fitting = this.answer.lines.filter((line) => Boolean(line.low) === Boolean(by));
    const byKey = new Map(fitting.map((line) => [keyOf(runs.places.get(line.run)), line]));
    return this.groups().flatMap(([place]) => byKey.get(keyOf(place)) ?? []);
  }

  draw() {
    if (!this.canvas?.clientWidth) return;
    this.lines = this.answer ? this.chooseLines() : [];
    const notes = this.answer?.notes ?? [];
    Object.assign(this.note, { hidden: !notes.length, title: notes.join("\n") });
    const isSettled = this.answer && this.askedFor === this.question()[1];
    this.message.textContent =
      this.fault ??
      (isSettled && !this.lines.length ? (notes[0] ?? "None of the runs that are ticked has this metric.") : "");
    // Incidents are placed by the run's own steps.
    const isMarked = (incident) =>
      view.x === null && incident.step !== null && [null, this.metric.name].includes(incident.metric);
    const incidentsOf = (run) => (state.incidentsByRun.get(run) ?? []).filter(isMarked);
    this.frame = this.lines.length ? drawPlot(this.canvas, this.answer, this.lines, incidentsOf) : null;
    if (!this.frame) contextOf(this.canvas);
    drawCursor(this);
  }
}

/** Lets the panels whose answers are out of date ask, those that have waited longest first. */
function askForLines() {
  if (!state || isLost()) return;
  const waiting = [...panels.inView]
    .filter((panel) => !panel.isAsking)
    .sort((a, b) => (a.askedAt ?? 0) - (b.askedAt ?? 0));
  for (const panel of waiting) {
    if (panels.asking >= REQUESTS_AT_ONCE) return;
    const [body, fingerprint] = panel.question();
    if (fingerprint === panel.askedFor) continue;
    panels.asking += 1;
    panel.askedAt = performance.now();
    busy(async () => {
      await panel.ask(body, fingerprint);
      panels.asking -= 1;
      askForLines();
    });
  }
}

/** A metric matches if its name has every word. `|` separates alternatives. */
function matchingMetrics() {
  const choices = view.search
    .toLowerCase()
    .split("|")
    .map((choice) => choice.split(/\s+/).filter(Boolean));
  return state.metrics.filter(({ label }) =>
    choices.some((words) => words.every((word) => label.toLowerCase().includes(word))),
  );
}

/** The metrics by the part of their names before a slash. Those that would be alone in a group come first, under none. */
function groupedMetrics(metrics) {
  // A final score makes no curve, and those come last.
  const once = metrics.some(({ isCurve }) => isCurve) ? metrics.filter(({ isCurve }) => !isCurve) : [];
  const curves = once.length ? metrics.filter(({ isCurve }) => isCurve) : metrics;
  const byPrefix = Map.groupBy(curves, ({ label }) => label.slice(0, Math.max(label.indexOf("/"), 0)));
  const groups = [...byPrefix].filter(([prefix, own]) => prefix && own.length > 1 && curves.length > 6);
  const grouped = new Set(groups.flatMap(([, own]) => own));
  return [["", curves.filter((metric) => !grouped.has(metric))], ...groups, ["logged once", once]].filter(
    ([, own]) => own.length,
  );
}

function layOutPanels() {
  const split = groupingCalled(view.split);
  const levels = split ? [...new Set(runs.shown.map((place) => split.ofRun[place]))].sort((a, b) => a - b) : [0];
  const metrics = matchingMetrics();
  const layout = JSON.stringify([metrics, levels.map((level) => [level, split?.levels[level]]), state.runs.length > 0]);
  if (layout === panels.layout) return;
  const former = panels.byKey;
  Object.assign(panels, { layout, byKey: new Map() });

  const panelOf = (metric, level) => {
    const key = JSON.stringify([metric.name, metric.smooth, level, split?.levels[level]]);
    const panel = former.get(key) ?? new Panel(metric, level, split?.levels[level]);
    former.delete(key);
    panels.byKey.set(key, panel);
    return panel.node;
  };
  const fill = (grid, own) => {
    for (const metric of own) grid.append(...levels.map((level) => panelOf(metric, level)));
  };
  let open = 0;
  const sections = groupedMetrics(metrics).map(([prefix, own]) => {
    const grid = element("div", { className: "panels" });
    // The levels of a metric share a row where they fit, and a few panels share the width.
    const across = levels.length > 1 ? levels.length : Math.min(metrics.length, 2);
    if (levels.length > 1 || metrics.length <= 4)
      grid.style.setProperty("--least", `max(260px, 100% / ${across} - 10px)`);
    const isOpen = !prefix || !(panels.closed.get(prefix) ?? open > MOST_OPEN_PANELS);
    if (isOpen) fill(grid, own);
    open += own.length * levels.length;
    if (!prefix) return grid;
    const group = element(
      "details",
      { className: "group", open: isOpen },
      element("summary", {}, prefix, element("span", {}, String(own.length))),
      grid,
    );
    group.querySelector("summary").onclick = () => {
      panels.closed.set(prefix, group.open);
      if (!grid.children.length) fill(grid, own);
    };
    return group;
  });
  const reason = !state.runs.length
    ? "No run yet. Each one appears here as it begins to log."
    : state.metrics.length
      ? "No metric matches."
      : "No run has logged a metric yet.";
  find("#curves").replaceChildren(
    ...(metrics.length && state.runs.length ? sections : [element("p", { className: "empty" }, reason)]),
  );
  for (const panel of former.values()) {
    panel.leave();
    watcher.unobserve(panel.node);
  }
}

function drawPanels() {
  layOutPanels();
  for (const panel of panels.byKey.values()) panel.node.classList.toggle("wide", panel.id === view.wide);
  // Questions go out first, so that the server works while the page draws.
  askForLines();
  for (const panel of panels.inView) panel.draw();

  const by = groupingCalled(view.by);
  const members = by ? [...Map.groupBy(runs.shown, (place) => by.ofRun[place])].sort(([a], [b]) => a - b) : [];
  // The bands of a report are those of all runs, whichever are ticked.
  const size = (level, places) => counted((snapshot ? by.ofRun.filter((own) => own === level) : places).length, "run");
  const entries = members.map(([level, places]) => {
    const { name } = state.runs[places[0]];
    const entry = element(
      "span",
      {},
      swatch(colourOf(name)),
      `${shortened(by.levels[level], 70)} (${size(level, places)})`,
    );
    return Object.assign(entry, { onpointerenter: () => light(name), onpointerleave: () => light(null) });
  });
  find("#legend").replaceChildren(...entries);
}
