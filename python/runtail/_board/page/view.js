// What the person has chosen to see. The address holds it, so a link or a reload gives the same view.

/** What the server last said of the sweep. */
let state = null;

const DEFAULTS = {
  tab: "curves",
  run: null,
  versus: null,
  filter: "",
  status: null,
  sort: null,
  descending: false,
  // The runs that are ticked are all but `toggled`, or with `only`, just those.
  only: false,
  toggled: [],
  search: "",
  wide: null,
  log: false,
  clip: false,
  band: "ci",
  // The unit of an axis, and the two ends of the range in view.
  zoom: null,
  // The command line may choose these.
  x: null,
  by: null,
  split: null,
  smooth: null,
};
let chosen = {};
const view = new Proxy({}, { get: (_, key) => (key in chosen ? chosen[key] : (state?.opening[key] ?? DEFAULTS[key])) });

const isText = (value) => typeof value === "string";
const CHECKS = {
  toggled: (value) => Array.isArray(value) && value.every(isText),
  zoom: (value) =>
    value === null ||
    (isText(value[0]) && value.length === 3 && value.slice(1).every(Number.isFinite) && value[1] < value[2]),
  smooth: (value) => value === null || (value >= 0 && (value < 1 || Number.isInteger(value))),
};

/** An address may have been edited, so a value of the wrong kind is passed over. */
function readAddress() {
  chosen = {};
  for (const [key, text] of new URLSearchParams(location.hash.slice(1))) {
    if (!Object.hasOwn(DEFAULTS, key)) continue;
    const isOfKind = (value) =>
      DEFAULTS[key] === null ? value === null || isText(value) : typeof value === typeof DEFAULTS[key];
    try {
      const value = JSON.parse(text);
      if ((CHECKS[key] ?? isOfKind)(value)) chosen[key] = value;
    } catch {}
  }
}

let addressTimer;

/** Changes the view and draws it. With `isStep`, the browser's Back undoes the change. */
function change(changes, isStep = false) {
  Object.assign(chosen, changes);
  const differs = ([key, value]) => JSON.stringify(value) !== JSON.stringify(state?.opening[key] ?? DEFAULTS[key]);
  const entries = Object.entries(chosen)
    .filter(differs)
    .map(([key, value]) => [key, JSON.stringify(value)]);
  const address = `#${new URLSearchParams(entries)}`;
  // Browsers limit how often the address may change, and a wheel or a slider is faster.
  clearTimeout(addressTimer);
  if (isStep) history.pushState(null, "", address);
  else addressTimer = setTimeout(() => history.replaceState(null, "", address), 100);
  render();
}

const groupingCalled = (title) => state.groupings.find((grouping) => grouping.title === title);
