// Small helpers for the document.

const find = (selector) => document.querySelector(selector);

/** The only way that content enters the page. Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

/** Keeps both ends, since names tend to differ at one of them. */
function shortened(text, length) {
  const characters = [...text];
  if (characters.length <= length) return text;
  return [...characters.slice(0, length / 2), "…", ...characters.slice(1 - length / 2)].join("");
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clamped = (value, low, high) => Math.min(Math.max(value, low), high);
const sleep = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));
const badge = (name) => element("span", { className: `badge ${name}` }, name);

function swatch(colour) {
  const node = element("i", { className: "swatch" });
  node.style.background = colour;
  return node;
}

/** A box with a heading. `extra` stands at the end of that. */
function card(id, title, caption, body, extra) {
  const heading = element("div", { className: "heading" }, element("h2", {}, title), element("p", {}, caption), extra);
  return element("section", { className: "card", id }, heading, body);
}

/** A table of `rows`, whose cells are text or elements. Each of `classes` is that of a column. */
function tableOf(titles, rows, classes = []) {
  const cells = (tag, row) => row.map((cell, place) => element(tag, { className: classes[place] ?? "" }, cell));
  const head = titles && element("thead", {}, element("tr", {}, ...cells("th", titles)));
  const body = element("tbody", {});
  for (const row of rows) body.append(element("tr", { className: row.className ?? "" }, ...cells("td", row)));
  return element("div", { className: "body" }, element("table", {}, head, body));
}

/** The colours of the present theme, for what is drawn on a canvas. */
const theme = {};

function setTheme(name) {
  document.documentElement.dataset.theme = name;
  const style = getComputedStyle(document.documentElement);
  for (const key of ["ink", "soft", "faint", "grid", "paper", "accent"])
    theme[key] = style.getPropertyValue(`--${key}`).trim();
  theme.palette = style.getPropertyValue("--palette").trim().split(" ");
}

/** A preference of this browser. A page from a file may not be allowed to keep any. */
function preference(key, value) {
  try {
    return value === undefined ? localStorage.getItem(`runtail-${key}`) : localStorage.setItem(`runtail-${key}`, value);
  } catch {
    return null;
  }
}
