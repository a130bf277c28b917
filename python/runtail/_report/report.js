"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
const FIRST_ROWS = 200;

/** The only way that content enters the page. Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Keeps both ends, since names tend to differ at one of them. */
function shortened(text, length) {
  const characters = [...text];
  return characters.length <= length ? text : [...characters.slice(0, length / 2), "…", ...characters.slice(1 - length / 2)].join("");
}

const labelsOf = (run) => (run.diverged ? [run.status, "diverged"] : [run.status]);
const badges = (run) => labelsOf(run).map((name) => element("span", { className: `badge ${name}` }, name));
const classOf = (column) => (column.numbers ? `${column.kind} number` : column.kind);

function cell(column, row) {
  const run = report.runs[row];
  const text = column.texts[row];
  const className = classOf(column);
  if (column.kind === "status") return element("td", { className, title: run.evidence }, ...badges(run));
  return element("td", { className, title: column.kind === "run" ? run.name : text }, shortened(text, column.kind === "run" ? 44 : 30));
}

// The leaderboard

const view = { column: report.columns[0], sign: 1, status: null, limit: FIRST_ROWS };
const collator = new Intl.Collator("en", { numeric: true });

/** Empty cells come last either way. Text that spells a number, as in a column of mixed values, sorts as that. */
function compareRows(a, b) {
  const { numbers, texts } = view.column;
  const [x, y] = [a, b].map((row) => (numbers ? numbers[row] : texts[row] || null));
  if (x === null || y === null) return (x === null) - (y === null);
  if (isFinite(x) !== isFinite(y)) return view.sign * (isFinite(y) - isFinite(x));
  return view.sign * (isFinite(x) ? x - y : collator.compare(x, y));
}

function isShown(row, query) {
  const run = report.runs[row];
  if (view.status && !labelsOf(run).includes(view.status)) return false;
  return [run.name, ...report.columns.map(({ texts }) => texts[row])].some((text) => text.toLowerCase().includes(query));
}

function drawLeaderboard() {
  const query = find("#filter").value.trim().toLowerCase();
  const rows = [...report.runs.keys()].filter((row) => isShown(row, query)).sort(compareRows);
  const shown = rows.slice(0, view.limit);
  const body = element("tbody", {});
  for (const row of shown) body.append(element("tr", {}, ...report.columns.map((column) => cell(column, row))));
  find("#leaderboard tbody").replaceWith(body);

  const total = report.runs.length;
  find("#count").textContent = shown.length < total ? `${shown.length.toLocaleString("en")} of ${total.toLocaleString("en")} runs` : "";
  find("#more").hidden = shown.length === rows.length;
  const direction = view.sign > 0 ? "ascending" : "descending";
  report.columns.forEach((column, index) => {
    find("thead tr").children[index].ariaSort = column === view.column ? direction : null;
  });
  report.tally.forEach(([status], index) => {
    find("#tally").children[index].ariaPressed = status === view.status;
  });
}

function change(changes) {
  Object.assign(view, changes);
  drawLeaderboard();
}

function showLeaderboard() {
  for (const column of report.columns) {
    const onclick = () => change({ column, sign: column === view.column ? -view.sign : 1 });
    const button = element("button", { title: column.title }, shortened(column.title, 30));
    find("thead tr").append(element("th", { className: classOf(column), onclick }, button));
  }
  for (const [status, count] of report.tally) {
    const onclick = () => change({ status: status === view.status ? null : status });
    find("#tally").append(element("button", { className: `badge ${status}`, onclick }, `${count.toLocaleString("en")} ${status}`));
  }
  find("#filter").oninput = drawLeaderboard;
  find("#more").onclick = () => change({ limit: Infinity });
  drawLeaderboard();
}

// The rest of the text

function showFacts() {
  document.title = `${report.title} · runtail`;
  for (const id of ["title", "summary", "made"]) find(`#${id}`).textContent = report[id];
  Object.assign(find("#warnings"), { textContent: report.warnings.join("\n"), hidden: !report.warnings.length });

  find("#shared").hidden = !report.shared.length;
  find("#shared summary").textContent = `Parameters that every run shares (${report.shared.length})`;
  for (const [name, value] of report.shared) find("#shared dl").append(element("dt", {}, name), element("dd", {}, value));

  const columns = report.columns.filter(({ kind }) => kind === "run" || kind === "status");
  report.runs.forEach((run, row) => {
    if (!run.diverged && run.status !== "failed" && run.status !== "stalled") return;
    const evidence = element("td", { className: "evidence" }, run.evidence);
    find("#trouble tbody").append(element("tr", {}, ...columns.map((column) => cell(column, row)), evidence));
    find("#trouble").hidden = false;
  });
}

// The verdicts

function verdictCell({ kind, texts }, row) {
  if (kind !== "bar") return element("td", { className: kind, title: texts[row] }, shortened(texts[row], 30));
  return element("td", { className: kind }, element("meter", { value: texts[row] }), texts[row]);
}

function showVerdict(id) {
  if (!report[id]) return;
  const { title, caption, columns, marked } = report[id];
  const head = element("tr", {}, ...columns.map(({ title, kind }) => element("th", { className: kind, title }, shortened(title, 30))));
  const rows = marked.map((isMarked, row) =>
    element("tr", { className: isMarked ? "marked" : "" }, ...columns.map((column) => verdictCell(column, row))),
  );
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
  const heading = element("div", { className: "heading" }, element("h2", {}, title), element("p", {}, caption));
  find("#verdicts").append(element("section", { id }, heading, element("div", { className: "scroller" }, table)));
}

// The figures

const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  plotGlPixelRatio: report.runs.length > 100 ? 2 : 1, // Thicker parallel coordinates for a few runs.
};
const CURVE_HEIGHT = 280;

/** Undoes the escapes that keep Plotly from reading markup in a name. */
function unescaped(name) {
  const characters = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#36;": "$", "&#37;": "%" };
  return name.replace(/&[#\w]+;/g, (entity) => characters[entity]);
}

/** One legend for the figures of a section. A click hides a line in all of them. */
function legendOf(plots) {
  const lines = plots.flatMap(({ data }) => data).filter((trace) => trace.legendgroup && trace.line);
  lines.sort((a, b) => (a.legendrank ?? 1000) - (b.legendrank ?? 1000));
  const entries = new Map(lines.map((trace) => [trace.legendgroup, trace]));
  const legend = element("div", { className: "legend" });
  for (const [group, { name, line }] of entries) {
    const swatch = element("i", {});
    swatch.style.borderTop = `3px ${{ dash: "dashed", dot: "dotted" }[line.dash] ?? "solid"} ${group === "others" ? "#b6c1cf" : line.color}`;
    const button = element("button", { ariaPressed: true }, swatch, group === "others" ? "other runs" : unescaped(name));
    button.onclick = () => {
      const visible = button.ariaPressed === "false";
      button.ariaPressed = visible;
      for (const { node, data } of plots) {
        const traces = [...data.keys()].filter((index) => data[index].legendgroup === group);
        if (traces.length) Plotly.restyle(node, { visible }, traces);
      }
    };
    legend.append(button);
  }
  return legend;
}

/** Lays out figures with their legend in `body`, in place of what it held, and draws them one by one. */
async function drawFigures(body, { figures, across }) {
  // Plotly writes into what it is given, and a figure may be drawn again.
  const plots = figures.map((figure) => ({ ...structuredClone(figure), node: element("div", {}) }));
  const grid = element("div", { className: `figures of-${plots.length}` });
  // A metric's panels share a row where they fit.
  if (across > 1) grid.style.setProperty("--least", `max(280px, 100% / ${across} - 1px)`);
  for (const { node, data, layout } of plots) {
    node.style.height = `${layout.height ?? CURVE_HEIGHT}px`;
    node.style.minWidth = `${72 * (data[0]?.dimensions?.length ?? 0)}px`;
    grid.append(element("div", { className: "figure" }, node));
  }
  body.querySelectorAll(".js-plotly-plot").forEach(Plotly.purge);
  body.replaceChildren(legendOf(plots), grid);
  for (const { node, data, layout } of plots) {
    await Plotly.newPlot(node, data, { ...layout, showlegend: false }, CONFIG);
    await new Promise((resume) => setTimeout(resume)); // The page stays responsive meanwhile.
  }
}

/** Drawings take turns, and `data-drawn` on the body says that none is left. */
const queue = { end: Promise.resolve(), length: 0 };
function enqueue(draw) {
  queue.length += 1;
  delete document.body.dataset.drawn;
  queue.end = queue.end.then(draw).catch(reportError).then(() => {
    if (!(queue.length -= 1)) document.body.dataset.drawn = "";
  });
}

function showSection(section, place) {
  const [caption, body] = [element("p", {}), element("div", {})];
  let latest;
  // While a slider moves, only the last of the views that wait is worked out.
  const show = (makeView) => {
    latest = makeView;
    enqueue(() => {
      if (latest !== makeView) return;
      const view = makeView();
      caption.textContent = view.caption;
      return drawFigures(body, view);
    });
  };
  const heading = element("div", { className: "heading" }, element("h2", {}, section.title), caption);
  find("#sections").append(element("section", {}, heading, body));
  if (place === 0 && report.series) body.before(controlsOf(section, show));
  else show(() => section);
}

function showReport() {
  showFacts();
  showLeaderboard();
  ["settings", "importance"].forEach(showVerdict);
  report.sections.forEach(showSection);
  enqueue(() => {});
}
