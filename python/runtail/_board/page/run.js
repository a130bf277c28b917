// One run's own view: its parameters, how they differ from another's, its incidents and the end of its console.

let drawnRun = null;

/** The rows of `own`, or with an `other`, the names and both values wherever the two differ. */
function pairsOf(own, other) {
  if (!other) return own;
  const [ours, theirs] = [new Map(own), new Map(other)];
  const names = [...new Set([...ours.keys(), ...theirs.keys()])].filter((name) => ours.get(name) !== theirs.get(name));
  return names.map((name) => [name, ours.get(name) ?? "", theirs.get(name) ?? ""]);
}

function pairsCard(id, title, key, [own, other], labels) {
  const rows = pairsOf(own[key], other?.[key]);
  const caption = other
    ? rows.length
      ? `${rows.length} that differ`
      : "None differs."
    : rows.length
      ? ""
      : "None found.";
  const table = tableOf(
    other && rows.length ? ["", ...labels] : null,
    rows,
    other ? ["", "", "changed"] : ["", "long"],
  );
  return card(id, title, caption, table);
}

function incidentRows(incidents, withRuns) {
  return incidents.map(({ run, kind, step, evidence }) => {
    // A click on the step shows the curves around it.
    const reach = Math.max(step / 20, 20);
    const show = () => change({ tab: "curves", x: null, zoom: [panels.unit, step - reach, step + reach] }, true);
    const place =
      step === null ? "" : element("button", { onclick: show, title: "Show the curves there" }, spelled(step, 6));
    return [...(withRuns ? [linkTo(run)] : []), badge(kind), place, evidence];
  });
}

function linkTo(name) {
  const label = state.runs[runs.places.get(name)]?.label ?? name;
  return element("button", { onclick: () => openRun(name), title: name }, shortened(label, 40));
}

function versusChooser() {
  const others = runs.listed
    .map((place) => state.runs[place])
    .filter(({ name }) => name !== view.run)
    .slice(0, 1000);
  const options = others.map(({ name, label }) => new Option(shortened(label, 60), name, false, name === view.versus));
  const chooser = element(
    "select",
    { onchange: () => change({ versus: chooser.value || null }) },
    new Option("no other run", ""),
    ...options,
  );
  return others.length > 0 && element("label", {}, "Compare with ", chooser);
}

async function drawRun() {
  const [run, versus] = [view.run, view.versus].map((name) => state.runs[runs.places.get(name)]);
  const pane = find("#run");
  if (!run) return pane.replaceChildren(element("p", { className: "empty" }, "This run is no longer there."));
  const other = versus === run ? undefined : versus;
  const asked = { key: JSON.stringify([run.name, other?.name]), former: drawnRun?.key, shown: drawnRun?.shown };
  drawnRun = asked;
  let answers;
  try {
    answers = await Promise.all([run, other].map((own) => own && ask("run", { run: own.name })));
  } catch (error) {
    return error instanceof Lost
      ? loseServer(error)
      : pane.replaceChildren(element("p", { className: "empty" }, error.message));
  }
  // What is drawn anew loses its selection and its open menu.
  const incidents = state.incidentsByRun.get(run.name) ?? [];
  const shown = JSON.stringify([asked.key, answers, incidents, statusesOf(run)]);
  const isInUse =
    asked.key === asked.former && (document.activeElement.matches("#run select") || !getSelection().isCollapsed);
  if (asked !== drawnRun || (pane.querySelector(".card") && (shown === asked.shown || isInUse))) return;
  asked.shown = shown;

  const scrolls = new Map(
    [...pane.querySelectorAll(".card")].map(({ id, lastChild: body }) => [
      id,
      body.scrollTop + body.clientHeight < body.scrollHeight - 4 ? body.scrollTop : undefined,
    ]),
  );
  const labels = [run, other].map((own) => own && shortened(own.label, 30));
  const title = element("span", {}, run.name === "." ? run.label : run.name, " ", ...statusesOf(run).map(badge));
  const consoles = answers[0].consoles.map(({ file, text }, place) =>
    card(
      `console-${place}`,
      file,
      "The end of what it has printed.",
      element("div", { className: "body" }, element("pre", {}, text)),
    ),
  );
  pane.replaceChildren(
    card("about", title, run.evidence, element("div", {}), versusChooser()),
    ...(incidents.length
      ? [
          card(
            "incidents-of-run",
            "Incidents",
            "",
            tableOf(null, incidentRows(incidents, false), ["", "number", "long"]),
          ),
        ]
      : []),
    element(
      "div",
      { className: "cards" },
      pairsCard("parameters", "Parameters", "parameters", answers, labels),
      pairsCard("values", "Latest values", "values", answers, labels),
    ),
    ...consoles,
  );
  for (const { id, lastChild: body } of pane.querySelectorAll(".card")) {
    body.scrollTop =
      (asked.key === asked.former ? scrolls.get(id) : undefined) ?? (id.startsWith("console") ? body.scrollHeight : 0);
  }
}
