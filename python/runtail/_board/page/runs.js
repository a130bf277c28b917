// The table of runs. It decides which runs are drawn, and in what colours. Only the rows in view are in the document.

const ROW_HEIGHT = 28;
const STATUSES = ["running", "stalled", "failed", "finished", "unknown", "diverged"];
const MOST_LINES = snapshot ? snapshot.panels.mostLines : 300;
const collator = new Intl.Collator("en", { numeric: true });

/** Runs are known by their places in `state.runs`. */
const runs = {
  places: new Map(),
  /** Those that the filter lets through, in the table's order, and those of them that are ticked. */
  listed: [],
  shown: [],
  /** By name, the place of each one's colour. A run keeps it for as long as it is shown. */
  colours: new Map(),
  /** The name of the run that the pointer is on, in the table or in a panel. */
  lit: null,
  /** That of the table, once someone has dragged it. */
  width: null,
};

const statusesOf = (run) => (run.diverged ? [run.status, "diverged"] : [run.status]);

function allColumns() {
  const run = { title: "run", kind: "run", texts: state.runs.map(({ label }) => label) };
  const status = { title: "status", kind: "status", texts: state.runs.map((own) => statusesOf(own).join("   ")) };
  return [run, status, ...state.columns];
}

const isNumeric = (cell) => Number.isFinite(Number(cell));
const idOf = (column) => `${column.kind}:${column.title}`;
const sortColumn = (columns) =>
  columns.find((column) => (view.sort ? idOf(column) === view.sort : column.kind === "place"));

/** Empty cells come last either way. Text that spells a number, as in a column of mixed values, sorts as that. */
function comparer({ numbers, texts }, sign) {
  return (a, b) => {
    const [x, y] = numbers ? [numbers[a], numbers[b]] : [texts[a] || null, texts[b] || null];
    if (x === null || y === null) return (x === null) - (y === null);
    if (isNumeric(x) !== isNumeric(y)) return sign * (isNumeric(y) - isNumeric(x));
    return sign * (isNumeric(x) ? x - y : collator.compare(x, y));
  };
}

const COMPARISONS = {
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

/** A word of the filter compares a column with a value, as in `lr<0.01`, or else is looked for in the whole row. */
function testOf(word, columns) {
  const [, title, operator, value] = word.match(/^(.+?)(!=|<=|>=|=|<|>)(.+)$/) ?? [];
  const column = columns.find((own) => own.title.toLowerCase() === title);
  if (!column)
    return (place) =>
      [state.runs[place].name, ...columns.map(({ texts }) => texts[place])].some((text) =>
        text.toLowerCase().includes(word),
      );
  const meets = COMPARISONS[operator];
  if (!isNumeric(value)) return (place) => meets(column.texts[place].toLowerCase(), value);
  // A column may mix numbers with words such as `auto`, and those are neither less nor more.
  const numberAt = (place) => column.numbers?.[place] ?? (column.texts[place] ? Number(column.texts[place]) : NaN);
  return (place) => meets(numberAt(place), Number(value));
}

function chooseRuns() {
  const columns = allColumns();
  const words = view.filter
    .toLowerCase()
    .replace(/\s*(!=|<=|>=|=|<|>)\s*/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  const tests = words.map((word) => testOf(word, columns));
  if (view.status) tests.push((place) => statusesOf(state.runs[place]).includes(view.status));
  runs.places = new Map(state.runs.map(({ name }, place) => [name, place]));
  runs.listed = [...state.runs.keys()].filter((place) => tests.every((test) => test(place)));
  const column = sortColumn(columns);
  if (column) runs.listed.sort(comparer(column, view.descending ? -1 : 1));
  const toggled = new Set(view.toggled);
  runs.shown = runs.listed.filter((place) => toggled.has(state.runs[place].name) === view.only);
  giveColours(runs.shown.map((place) => state.runs[place].name));
}

/** Each new run takes the colour that is used least. So does one that shares its colour while another is free. */
function giveColours(names) {
  const uses = theme.palette.map(() => 0);
  const colours = new Map();
  const give = (name, colour) => {
    colours.set(name, colour);
    uses[colour] += 1;
  };
  for (const name of names) {
    const former = runs.colours.get(name);
    if (former !== undefined && (names.length > uses.length || !uses[former])) give(name, former);
  }
  for (const name of names) if (!colours.has(name)) give(name, uses.indexOf(Math.min(...uses)));
  runs.colours = colours;
}

/** The colour of a run's line, or of its group's band. */
function colourOf(name) {
  const place = groupingCalled(view.by)?.ofRun[runs.places.get(name)] ?? runs.colours.get(name) ?? 0;
  return theme.palette[place % theme.palette.length];
}

function tick(name, isAlone) {
  const toggled = view.toggled.includes(name) ? view.toggled.filter((own) => own !== name) : [...view.toggled, name];
  change(isAlone ? { only: true, toggled: [name] } : { toggled });
}

const openRun = (name) => change({ tab: "run", run: name }, true);

function cellOf(column, place) {
  const [run, text] = [state.runs[place], column.texts[place]];
  const className = column.numbers ? `${column.kind} number` : column.kind;
  if (column.kind === "status") return element("td", { className, title: run.evidence }, ...statusesOf(run).map(badge));
  if (column.kind === "run")
    return element(
      "td",
      { className, title: run.name },
      element("button", { onclick: () => openRun(run.name) }, shortened(text, 34)),
    );
  const cell = element("td", { className: text ? className : "number", title: text }, shortened(text, 24));
  if (column.kind === "progress") cell.style.setProperty("--done", text);
  return cell;
}

function rowOf(place, columns) {
  const { name, label } = state.runs[place];
  const checked = runs.colours.has(name);
  const box = element("input", {
    type: "checkbox",
    checked,
    ariaLabel: `Draw ${label}`,
    title: "Alt-click to draw only this run",
  });
  box.onclick = (event) => tick(name, event.altKey);
  box.style.accentColor = colourOf(name);
  const className = [!checked && "off", view.tab === "run" && view.run === name && "open"].filter(Boolean).join(" ");
  const row = element(
    "tr",
    { className, runName: name },
    element("td", { className: "pick" }, box),
    ...columns.map((column) => cellOf(column, place)),
  );
  row.onpointerenter = () => light(name);
  row.onpointerleave = () => light(null);
  return row;
}

function drawRows() {
  const { scrollTop, clientHeight } = find("#scroller");
  const count = Math.ceil(clientHeight / ROW_HEIGHT) + 20;
  const first = clamped(Math.floor(scrollTop / ROW_HEIGHT) - 10, 0, Math.max(runs.listed.length - count, 0));
  const places = runs.listed.slice(first, first + count);
  const spacer = (rows) => {
    const cell = element("td", {});
    cell.style.height = `${rows * ROW_HEIGHT}px`;
    return rows ? [element("tr", { className: "spacer" }, cell)] : [];
  };
  const columns = allColumns();
  const focused = document.activeElement.closest("#runs tbody tr")?.runName;
  const rows = places.map((place) => rowOf(place, columns));
  find("#runs tbody").replaceChildren(...spacer(first), ...rows, ...spacer(runs.listed.length - first - places.length));
  rows
    .find((row) => row.runName === focused)
    ?.querySelector("input")
    .focus({ preventScroll: true });
}

const ruler = element("canvas", {}).getContext("2d");

/** Rows come and go, so a column's width is that of its longest text anywhere. */
function widthOf({ kind, title, texts }) {
  const longest = shortened(
    texts.reduce((a, b) => (b.length > a.length ? b : a), ""),
    kind === "run" ? 34 : 24,
  );
  ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  return (
    Math.ceil(
      Math.max(
        ruler.measureText(longest).width + (kind === "status" ? 12 : 0),
        ruler.measureText(`↑${shortened(title, 20)}`).width * 0.93,
      ),
    ) + 14
  );
}

function drawHead() {
  const columns = allColumns();
  const sorted = sortColumn(columns);
  const all = element("input", { type: "checkbox", ariaLabel: "Draw all runs", checked: runs.shown.length > 0 });
  all.indeterminate = runs.shown.length > 0 && runs.shown.length < runs.listed.length;
  all.onclick = () => change({ only: runs.shown.length === runs.listed.length, toggled: [] });
  const cells = columns.map((column) => {
    const onclick = () => change({ sort: idOf(column), descending: column === sorted && !view.descending });
    const ariaSort = column === sorted ? (view.descending ? "descending" : "ascending") : null;
    const className = column.numbers ? `${column.kind} number` : column.kind;
    return element(
      "th",
      { className, onclick, ariaSort, title: column.title },
      element("button", {}, shortened(column.title, 20)),
    );
  });
  cells.unshift(element("th", { className: "pick" }, all));
  const widths = [32, ...columns.map(widthOf)];
  for (const [place, cell] of cells.entries()) cell.style.width = `${widths[place]}px`;
  find("#runs thead").replaceChildren(element("tr", {}, ...cells));

  // The table shows as many whole columns as fit beside the panels, until someone drags it.
  const ends = widths.map((_, place) => widths.slice(0, place + 1).reduce((a, b) => a + b) + 8);
  const fitting = Math.max(ends.findLast((end) => end < innerWidth * 0.42) ?? 0, 280);
  find("#runs").style.width = `${runs.width ?? fitting}px`;
}

let drawnTable = null;

function drawRuns() {
  // Rows that are replaced lose a click that has begun on them, so they are left alone unless something has changed.
  const { filter, status, sort, descending, only, toggled, by, tab, run } = view;
  const key = JSON.stringify([filter, status, sort, descending, only, toggled, by, tab, run, theme.ink]);
  if (drawnTable?.state === state && drawnTable.key === key) return;
  drawnTable = { state, key };
  drawHead();
  drawRows();

  const total = state.runs.length;
  const isCrowded = runs.shown.length > MOST_LINES && !groupingCalled(view.by);
  const drawn = isCrowded
    ? `first ${MOST_LINES} of ${runs.shown.length.toLocaleString("en")} drawn`
    : `${runs.shown.length.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  find("#count").textContent = isCrowded || runs.shown.length < total ? drawn : counted(total, "run");
  const counts = STATUSES.map((name) => [name, state.runs.filter((run) => statusesOf(run).includes(name)).length]);
  const chips = counts
    .filter(([name, count]) => count || name === view.status)
    .map(([name, count]) => {
      const onclick = () => change({ status: name === view.status ? null : name });
      return element(
        "button",
        { className: `badge ${name}`, ariaPressed: name === view.status, onclick },
        `${count.toLocaleString("en")} ${name}`,
      );
    });
  find("#tally").replaceChildren(...chips);
}

function setUpRuns() {
  find("#filter").oninput = ({ target }) => change({ filter: target.value });
  find("#scroller").onscroll = drawRows;
  new ResizeObserver(() => state && drawRows()).observe(find("#scroller"));
  const divider = find("#divider");
  divider.onpointerdown = ({ pointerId }) => divider.setPointerCapture(pointerId);
  divider.onpointermove = ({ pointerId, clientX }) => {
    if (!divider.hasPointerCapture(pointerId)) return;
    runs.width = clientX;
    find("#runs").style.width = `${clientX}px`;
  };
}
