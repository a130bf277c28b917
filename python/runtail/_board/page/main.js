// The controls, and keeping up with the server.

const SMOOTHINGS = [1, 2, 3, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10000];
const RETRY_SECONDS = 1;

/** A weight smooths about as much as a mean of this many values. Each metric's own smoothing comes first. */
const windowOf = (smooth) => (smooth === null ? 0 : smooth < 1 ? (1 + smooth) / (1 - smooth) : smooth);

function smoothings() {
  const hasOwn = state.metrics.some(({ smooth }) => smooth);
  const offered = state.choices?.smooth ?? [null, state.opening.smooth, view.smooth, ...SMOOTHINGS];
  return [...new Set(offered.map((smooth) => smooth ?? (hasOwn ? null : 1)))].sort((a, b) => windowOf(a) - windowOf(b));
}

/** Offers `values` in a menu, `null` as `nothing`. A menu without a choice is hidden. */
function offer(key, values, nothing) {
  const menu = find(`#${key}`);
  const offered = JSON.stringify(values);
  // A menu that is open closes when its options are replaced.
  if (menu.offered !== offered)
    menu.replaceChildren(...values.map((value) => new Option(shortened(value ?? nothing, 60))));
  Object.assign(menu, {
    offered,
    onchange: () => change({ [key]: values[menu.selectedIndex], ...(key === "x" && { zoom: null }) }),
  });
  if (menu.selectedIndex !== values.indexOf(view[key])) menu.selectedIndex = Math.max(values.indexOf(view[key]), 0);
  menu.parentNode.hidden = values.length < 2;
}

function drawControls() {
  const stops = smoothings();
  const place = Math.max(stops.indexOf(view.smooth), 0);
  const amount =
    stops[place] === null
      ? "episodes"
      : stops[place] === 1
        ? "none"
        : stops[place] < 1
          ? `weight ${stops[place]}`
          : stops[place].toLocaleString("en");
  Object.assign(find("#smooth"), {
    max: stops.length - 1,
    value: place,
    ariaValueText: amount,
    oninput: ({ target }) => change({ smooth: stops[target.value] }),
  });
  Object.assign(find("#amount"), {
    value: amount,
    title:
      stops[place] === null ? "Only values per episode are smoothed." : "Each point is the mean of so many values.",
  });

  const titles = state.groupings.map(({ title }) => title);
  const splits = state.groupings
    .filter(({ levels }) => levels.length > 1 && levels.length <= 12)
    .map(({ title }) => title);
  const nullFirst = (values) => [null, ...values.filter((value) => value !== null)];
  offer("x", snapshot ? [] : nullFirst(state.axes), "steps");
  offer("by", state.runs.length > 1 ? nullFirst(state.choices?.by ?? titles) : [], "nothing");
  offer("split", nullFirst(state.choices?.split ?? splits), "nothing");
  Object.assign(find("#band"), { value: view.band, hidden: Boolean(snapshot) || !groupingCalled(view.by) });
  for (const key of ["log", "clip"]) find(`#${key}`).ariaPressed = view[key];
}

let surveyFault = null;

function drawFrame(tab) {
  document.title = `${state.title} · runtail`;
  find("#title").textContent = state.title;
  for (const key of ["filter", "search"]) if (find(`#${key}`).value !== view[key]) find(`#${key}`).value = view[key];
  const opened = state.runs[runs.places.get(view.run)]?.label ?? view.run;
  Object.assign(find("[data-tab=run]"), { hidden: view.run === null, textContent: opened });
  for (const button of document.querySelectorAll("[role=tab]")) {
    button.ariaSelected = button.dataset.tab === tab;
    find(`#${button.dataset.tab}`).hidden = button.dataset.tab !== tab;
  }
  for (const id of ["controls", "log", "clip", "search", "legend"]) find(`#${id}`).hidden = tab !== "curves";
  find("#unzoom").hidden = tab !== "curves" || !view.zoom;

  const warnings = [state.fault, surveyFault, ...state.warnings].filter(Boolean);
  find("#warnings").hidden = !warnings.length;
  find("#warnings summary").textContent = `${counted(warnings.length, "warning")}: ${warnings.at(-1)}`;
  if (find("#warnings pre").textContent !== warnings.join("\n"))
    find("#warnings pre").textContent = warnings.join("\n");
}

function render() {
  if (!state) return;
  busy(() => {
    const tab = view.tab === "overview" || (view.tab === "run" && view.run !== null) ? view.tab : "curves";
    chooseRuns();
    drawFrame(tab);
    drawRuns();
    if (tab === "run") return drawRun();
    if (tab === "overview") return drawOverview();
    drawControls();
    drawPanels();
  });
}

function adopt(next) {
  state = { ...next, incidentsByRun: Map.groupBy(next.incidents, ({ run }) => run) };
  render();
}

const isLost = () => !find("#lost").hidden;

function loseServer({ message }) {
  Object.assign(find("#lost"), { hidden: false, textContent: message });
  Object.assign(find("#link"), { className: "", textContent: "not live" });
  for (const panel of panels.inView) panel.askedFor = null;
}

/** Waits for so long, and then for as long as nobody can see the page. The server reads only when it is asked. */
async function pause(seconds) {
  await sleep(seconds);
  while (document.hidden)
    await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
}

// A button that is replaced between its press and its release loses the click.
let release = Promise.resolve();
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button, input, th")) return;
  const released = new Promise((resume) => addEventListener("pointerup", () => setTimeout(resume), { once: true }));
  release = Promise.race([released, sleep(1)]);
});

let version = null;

/** Asks for the state, and returns how long the server wants to be left alone. */
async function catchUp() {
  try {
    const answer = await ask("state", { version: isLost() ? null : version });
    await release;
    find("#lost").hidden = true;
    Object.assign(find("#link"), { className: "live", textContent: "live" });
    version = answer.version;
    if (answer.state) adopt(answer.state);
    return answer.wait;
  } catch (error) {
    loseServer(error);
    return RETRY_SECONDS;
  }
}

/** The survey goes through every log, so the panels that are in view come first. */
async function keepSurveying() {
  while (!state || busyWith) await sleep(0.05);
  for (;;) {
    let [wait, newsIn] = [5 * RETRY_SECONDS, null];
    try {
      ({ wait, newsIn } = await ask("survey"));
      surveyFault = null;
    } catch (error) {
      if (!(error instanceof Lost))
        surveyFault = `Incidents, and the metrics of other logs, may be missing: ${error.message}`;
    }
    if (newsIn !== null) await sleep(newsIn).then(catchUp);
    document.body.dataset.surveyed = "";
    await pause(wait);
  }
}

async function start() {
  const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(preference("theme") ?? (isDark ? "dark" : "light"));
  find("#theme").onclick = () => {
    setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    preference("theme", document.documentElement.dataset.theme);
    render();
  };
  for (const button of document.querySelectorAll("[role=tab]"))
    button.onclick = () => change({ tab: button.dataset.tab }, true);
  for (const key of ["log", "clip"]) find(`#${key}`).onclick = () => change({ [key]: !view[key] });
  find("#band").onchange = ({ target }) => change({ band: target.value });
  find("#search").oninput = ({ target }) => change({ search: target.value });
  find("#unzoom").onclick = () => change({ zoom: null }, true);
  setUpRuns();
  readAddress();
  addEventListener("popstate", () => {
    readAddress();
    render();
  });

  if (snapshot) {
    find("#summary").textContent = snapshot.ranking.summary;
    find("#link").textContent = snapshot.made;
    return adopt(snapshot.state);
  }
  keepSurveying();
  for (;;) await pause(await catchUp());
}

start();
