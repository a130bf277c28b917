// The overview: what has gone wrong, and the ranking of settings and parameters.

const MOST_TROUBLE_ROWS = 500;
const FIGURE_CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
};

/** Ranking reads every log, so it is asked for when the overview is opened, and then on request. */
const overview = { ranking: null, isAsking: false, askedAt: null, trouble: null };

function drawTrouble() {
  const troubled = state.runs.filter((run) => run.diverged || run.status === "failed" || run.status === "stalled");
  const key = JSON.stringify([troubled, state.incidents]);
  if (key === overview.trouble) return;
  overview.trouble = key;
  const rows = troubled
    .slice(0, MOST_TROUBLE_ROWS)
    .map((run) => [linkTo(run.name), element("span", {}, ...statusesOf(run).map(badge)), run.evidence]);
  const incidents = incidentRows(state.incidents.slice(-MOST_TROUBLE_ROWS), true);
  const caption = (shown, all) =>
    shown.length < all.length ? `${shown.length} of ${all.length.toLocaleString("en")}.` : "";
  const cards = [
    rows.length &&
      card("trouble", "Failed, stalled and diverged", caption(rows, troubled), tableOf(null, rows, ["", "", "long"])),
    incidents.length &&
      card(
        "incidents",
        "Incidents",
        caption(incidents, state.incidents),
        tableOf(null, incidents, ["", "", "number", "long"]),
      ),
  ];
  find("#health").replaceChildren(...cards.filter(Boolean));
}

function verdictCard(id, { title, caption, columns, marked }) {
  const cell = ({ kind, texts }, row) =>
    kind === "bar"
      ? element("span", {}, element("meter", { value: texts[row] }), texts[row])
      : shortened(texts[row], 30);
  const rows = marked.map((isMarked, row) =>
    Object.assign(
      columns.map((column) => cell(column, row)),
      { className: isMarked ? "marked" : "" },
    ),
  );
  return card(
    id,
    title,
    caption,
    tableOf(
      columns.map((column) => shortened(column.title, 30)),
      rows,
      columns.map(({ kind }) => kind),
    ),
  );
}

function loadPlotly() {
  return new Promise((onload, onerror) =>
    window.Plotly ? onload() : document.head.append(element("script", { src: "plotly.js", onload, onerror })),
  );
}

/** Plotly writes into what it is given. */
async function drawFigure(node, figure) {
  const { data, layout } = structuredClone(figure);
  Object.assign(node.style, {
    height: `${layout.height ?? 280}px`,
    minWidth: `${72 * (data[0]?.dimensions?.length ?? 0)}px`,
  });
  await Plotly.newPlot(node, data, layout, { ...FIGURE_CONFIG, plotGlPixelRatio: state.runs.length > 100 ? 2 : 1 });
}

async function drawRanking() {
  const { summary, settings, importance, figures, warnings } = overview.ranking;
  const pane = find("#ranking");
  for (const node of pane.querySelectorAll(".js-plotly-plot")) Plotly.purge(node);
  const again =
    !snapshot &&
    element("label", {}, element("button", { className: "toggle", onclick: () => busy(askForRanking) }, "Rank again"));
  const verdicts = [settings && verdictCard("settings", settings), importance && verdictCard("importance", importance)];
  const nodes = figures.map(() => element("div", {}));
  pane.replaceChildren(
    card("ranked", summary, warnings.join(" "), null, again),
    element("div", { className: "cards" }, ...verdicts),
    ...figures.map(({ title, caption }, place) =>
      card(`figure-${place}`, title, caption, element("div", { className: "figure" }, nodes[place])),
    ),
  );
  if (figures.length) await loadPlotly();
  for (const [place, figure] of figures.entries()) await drawFigure(nodes[place], figure);
}

async function askForRanking() {
  Object.assign(overview, { isAsking: true, askedAt: state });
  try {
    overview.ranking = await ask("ranking");
    await drawRanking();
  } catch (error) {
    if (error instanceof Lost) loseServer(error);
    else
      find("#ranking").replaceChildren(
        element("p", { className: "empty" }, error.message ?? "The figures could not be loaded."),
      );
  } finally {
    overview.isAsking = false;
  }
}

async function drawOverview() {
  if (!find("#ranking"))
    find("#overview").append(
      element("div", { id: "health" }),
      element("div", { id: "ranking" }, element("p", { className: "empty" }, "Ranking the runs…")),
    );
  drawTrouble();
  // What could not be ranked may be once the sweep has changed.
  if (!overview.ranking && !overview.isAsking && overview.askedAt !== state) await askForRanking();
}
