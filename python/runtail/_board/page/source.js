// Where answers come from: the server, or in a report, those that were written into the page.

const snapshot = find("#snapshot") && JSON.parse(find("#snapshot").textContent);
const recorded = snapshot && {
  panels: new Map(snapshot.panels.answers.map(([key, answer]) => [JSON.stringify(key), answer])),
  runs: new Map(snapshot.runs),
};

/** The server is away, or does not know this page. Any other failure costs only what was asked for. */
class Lost extends Error {}

async function ask(question, body = {}) {
  if (snapshot) return lookUp(question, body);
  let response, answer;
  try {
    response = await fetch(`ask/${question}`, { method: "POST", body: JSON.stringify(body) });
    answer = await response.text();
  } catch {
    throw new Lost("The server does not answer. This is what it last said; the page keeps trying.");
  }
  if (response.status === 403) throw new Lost("The server has been started anew. Open the link that it has printed.");
  if (response.status >= 502) throw new Lost("The way to the server is broken. The page keeps trying.");
  if (response.status === 500) throw new Error("The server has failed at this; its terminal says why.");
  if (!response.ok) throw new Error(JSON.parse(answer).error);
  return JSON.parse(answer);
}

function lookUp(question, { key, run }) {
  const answer = {
    panel: () => recorded.panels.get(JSON.stringify(key)),
    run: () => recorded.runs.get(run),
    ranking: () => snapshot.ranking,
  }[question]();
  if (!answer) throw new Error("This is not in the report. `runtail serve` shows it.");
  return answer;
}

/** The numbers that the server has packed as base64. */
function unpacked(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = characters.charCodeAt(place);
  return new Float64Array(bytes.buffer);
}

/** Counts the work that is under way. `data-drawn` on the body says that there is none. */
let busyWith = 0;
async function busy(work) {
  busyWith += 1;
  delete document.body.dataset.drawn;
  try {
    return await work();
  } finally {
    // By then, the panels that have come into view have asked for their lines.
    requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(endWork)));
  }
}

function endWork() {
  busyWith -= 1;
  if (!busyWith) document.body.dataset.drawn = "";
}
