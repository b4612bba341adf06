"use strict";

// All text goes onto the page through h, as text nodes. Nothing is parsed as HTML.

const data = JSON.parse(document.getElementById("data").textContent);
const { steps, learners, troubles } = data;
const main = document.querySelector("main");
const dialog = document.querySelector("dialog");
const PAGE = 200; // items of a long list that are drawn at a time
const SIGNS = { pass: "✓", fail: "✗", error: "?", skipped: "–" };
const WORDS = { pass: "passed", fail: "failed", error: "could not be checked", skipped: "skipped" };

// h makes an element. A property that starts with -- is a CSS variable; empty children are left out.
function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.className = classes.join(" ");
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (key.startsWith("--")) element.style.setProperty(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const tag = (kind, text = kind) => h(`span.tag.${kind}`, null, text);
const quiet = (...text) => h("span.quiet", null, ...text);
const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const percent = (n, of) => `${of ? Math.min(Math.round((100 * n) / of), n < of ? 99 : 100) : 0}%`;
const scoreOf = (l) => (l.score === null ? "–" : `${l.final ? "" : "≥ "}${l.score}/${data.maxScore}`);
const needsLook = (l) => !l.final || l.flags.length > 0 || l.replay === "differs";

function span(seconds) {
  if (seconds < 59.5) return `${Math.round(seconds)}s`;
  return seconds < 5400 ? `${+(seconds / 60).toFixed(seconds < 600 ? 1 : 0)}m` : `${+(seconds / 3600).toFixed(1)}h`;
}

function median(values) {
  values.sort((a, b) => a - b);
  return (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2;
}

// choices are kept while the page is open, so that a view is as it was left.
const choices = { find: "", show: "all", sort: "name", colour: "result", errors: "unexpected", step: "all", question: "0" };

function choose(label, key, options, changed) {
  const select = h("select", { id: key, onchange: () => { choices[key] = select.value; changed(); } },
    options.map(([value, text]) => h("option", { value, selected: String(value) === choices[key] }, text)));
  return h("label", null, label, select);
}

// paged draws the first items into holder, and returns the button that draws more.
function paged(holder, items, draw) {
  const more = h("button.more", { type: "button" });
  const extend = () => {
    const drawn = holder.children.length;
    holder.append(...items.slice(drawn, drawn + PAGE).map(draw));
    more.textContent = `Show more (${items.length - holder.children.length} left)`;
    more.hidden = holder.children.length === items.length;
    return holder.children[drawn];
  };
  more.onclick = () => extend()?.querySelector("button, summary, [tabindex]")?.focus();
  extend();
  return more;
}

const learnerLink = (l, among, step) => h("button.link", { type: "button", onclick: () => showLearner(l, among, step) }, l.id);

// The overview.

function figures() {
  const marks = learners.filter((l) => l.final).map((l) => l.score);
  const times = learners.filter((l) => l.cells.length).map((l) => l.seconds);
  return [
    ["Learners", learners.length],
    ["Passed every step", learners.filter((l) => l.outcome === "pass").length],
    ["Median mark", marks.length ? `${+median(marks).toFixed(2)}/${data.maxScore}` : "–"],
    ["Median time", times.length ? span(median(times)) : "–"],
    ["Need a look", learners.filter(needsLook).length],
  ].map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value)));
}

function stepRow(s, i) {
  const bar = h("span.bar", { ariaHidden: "true" }, [["pass", s.passed], ["fail", s.failed], ["error", s.unchecked]].map(([kind, n]) => {
    const part = h(`span.${kind}`);
    part.style.width = `${(100 * n) / data.worked}%`;
    return part;
  }));
  const stuck = () => { choices.show = String(i); location.hash = "learners"; };
  return h("tr", null,
    h("th", { scope: "row", title: s.erratum && `Erratum: ${s.erratum}` }, quiet(`${i + 1}. `), s.title),
    h("td", null, bar, percent(s.passed, data.worked)),
    h("td", null, s.failed + s.unchecked ? h("button.link", { type: "button", onclick: stuck }, s.failed + s.unchecked) : quiet(0)),
    h("td", null, span(s.median)),
    h("td", null, s.hints ? [s.hints, quiet(` by ${s.hinted}`)] : quiet(0)),
    [s.rewound, s.caughtUp].map((n) => h("td", null, n || quiet(0))));
}

function overview() {
  const worst = troubles.filter((t) => !t.expected).slice(0, 3);
  return [
    h("h2", null, "Steps ", quiet(`over the ${count(data.worked, "learner")} with graded work`)),
    h("div.card.scroll", null, h("table.steps", null,
      h("thead", null, h("tr", null, ["Step", "Pass rate", "Not passed", "Median time", "Hints", "Rewound", "Took the solution"].map((text) => h("th", { scope: "col" }, text)))),
      h("tbody", null, steps.map(stepRow)))),
    worst.length > 0 && [h("h2", null, "The commonest errors that the lab did not mean"), h("div.list", null, worst.map(troubleCard))],
    data.warnings.length > 0 && [h("h2", null, "Before marks go out"), h("div.card", null, data.warnings.map((text) => h("p.warning", null, text)))],
  ];
}

// The heat map.

const FILTERS = { all: () => true, short: (l) => l.outcome !== "pass", look: needsLook };
const hintsOf = (l) => l.cells.reduce((sum, c) => sum + (c.hints ?? 0), 0);
const ORDERS = {
  name: () => 0,
  score: (a, b) => (a.score ?? -1) - (b.score ?? -1),
  time: (a, b) => b.seconds - a.seconds,
  hints: (a, b) => hintsOf(b) - hintsOf(a),
};

function mapCell(c, i) {
  const title = `Step ${i + 1} ${WORDS[c.verdict]}, ${c.points ? `${c.points}, ` : ""}${span(c.seconds)}, ${count(c.hints ?? 0, "hint")}`;
  const common = { title, ariaLabel: title, tabIndex: -1 };
  const heat = (share, text) => h("td.cell.heat", { ...common, "--share": `${Math.round(100 * Math.min(Math.max(share, 0), 1))}%` }, text);
  if (choices.colour === "time") return heat((c.seconds / (steps[i].median || 1) - 0.5) / 2.5, span(c.seconds));
  if (choices.colour === "hints") return heat((c.hints ?? 0) / 3, c.hints ?? "·");
  return h(`td.cell.${c.verdict}`, common, SIGNS[c.verdict]);
}

function mapRow(l) {
  return h("tr", null,
    h("th", { scope: "row", tabIndex: -1, title: l.name ?? l.id }, l.id, l.name && l.name !== l.id && quiet(` ${l.name}`)),
    l.cells.length ? l.cells.map(mapCell) : h("td.quiet", { colSpan: steps.length, title: l.notes.join("\n") }, l.notes.join("; ") || "nothing handed in"),
    h("td", null, scoreOf(l)),
    h("td", null, !["pass", "fail"].includes(l.outcome) && tag(l.outcome), l.flags.length > 0 && tag("flagged"), l.replay && tag(l.replay)));
}

// heatMap is one tab stop, as a spreadsheet is: the arrow keys move within it.
function heatMap(shown) {
  const body = h("tbody");
  const more = paged(body, shown, mapRow);
  let stop = body.querySelector("th");
  if (stop) stop.tabIndex = 0;
  body.addEventListener("focusin", ({ target }) => { stop.tabIndex = -1; (stop = target).tabIndex = 0; });
  const open = (cell) => cell && showLearner(shown[cell.parentNode.sectionRowIndex], shown, cell.matches(".cell") ? cell.cellIndex - 1 : undefined);
  body.onclick = ({ target }) => open(target.closest("th, td"));
  body.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-20, 0], PageDown: [20, 0], Home: [0, -Infinity], End: [0, Infinity] }[event.key];
    if (!move && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (!move) return open(event.target);
    const within = (list, i) => list[Math.min(Math.max(i, 0), list.length - 1)];
    const row = event.target.parentNode.sectionRowIndex + move[0];
    if (row >= body.rows.length && !more.hidden) more.click();
    within(within(body.rows, row).querySelectorAll("[tabindex]"), event.target.cellIndex + move[1]).focus();
  };
  const head = h("thead", null, h("tr", null,
    h("th.who", { scope: "col" }, count(shown.length, "learner")),
    steps.map((s, i) => h("th.step", { scope: "col", title: s.title }, i + 1, h("small", null, percent(s.passed, data.worked)))),
    h("th.score", { scope: "col" }, "Score"), h("th.remark", { scope: "col" }, "Remarks")));
  return [h("div.card", null, h("table.map", { role: "grid", ariaLabel: "Learners by steps", "--steps": steps.length }, head, body)), more];
}

function learnersView() {
  const holder = h("div");
  const draw = () => {
    const keep = FILTERS[choices.show] ?? ((l) => ["fail", "error"].includes(l.cells[choices.show]?.verdict));
    const word = choices.find.trim().toLowerCase();
    fill(holder, heatMap(learners.filter((l) => keep(l) && `${l.id} ${l.name ?? ""}`.toLowerCase().includes(word)).sort(ORDERS[choices.sort])));
  };
  draw();
  return [
    h("div.tools", null,
      h("label", null, "Find", h("input", { id: "find", type: "search", value: choices.find, oninput: ({ target }) => { choices.find = target.value; draw(); } })),
      choose("Show", "show", [["all", "everyone"], ["short", "did not pass"], ["look", "need a look"], ...steps.map((s, i) => [i, `did not pass step ${i + 1}`])], draw),
      choose("Sort by", "sort", [["name", "name"], ["score", "lowest score"], ["time", "longest time"], ["hints", "most hints"]], draw),
      choose("Colour by", "colour", [["result", "result"], ["time", "time, against the median"], ["hints", "hints"]], draw)),
    h("p.quiet", null, "✓ passed, ✗ failed, ? could not be checked. Arrow keys move; Enter or a click opens the work."),
    holder,
  ];
}

// Errors.

function troubleCard(t) {
  const who = t.learners.map((i) => learners[i]);
  const names = h("div.names");
  const step = t.step ? t.step - 1 : undefined;
  return h("article.card", null,
    h("h3", null, `${who.length} of ${data.worked} hit this in ${t.step ? `step ${t.step}` : "setup or teardown"} `, t.step > 0 && quiet(steps[step].title)),
    h("pre", null, t.command && quiet(`$ ${t.command}\n`), t.text),
    h("details", { ontoggle: () => fill(names, who.map((l) => learnerLink(l, who, step))) },
      h("summary", null, tag("plain", t.origin), t.warning && tag("plain", "warning"), t.expected ? tag("plain", "expected") : tag("error", "unexpected"), " Who"), names));
}

function errorsView() {
  const holder = h("div");
  const draw = () => {
    const shown = troubles.filter((t) => (choices.errors === "all" || !t.expected) && (choices.step === "all" || t.step === +choices.step));
    const list = h("div.list");
    fill(holder, list, paged(list, shown, troubleCard), shown.length === 0 && h("p.quiet", null, "Nobody met such an error."));
  };
  draw();
  return [
    h("div.tools", null,
      choose("Show", "errors", [["unexpected", "errors that the lab did not mean"], ["all", "all errors"]], draw),
      choose("Step", "step", [["all", "all"], ...steps.map((s, i) => [i + 1, `${i + 1}. ${s.title}`])], draw)),
    holder,
  ];
}

// Written answers.

function answerTags(a) {
  return [a.verdict !== "skipped" && tag(a.verdict, { pass: "right", fail: "wrong" }[a.verdict]), a.points !== undefined && tag("plain", count(a.points, "point")),
    a.tries > 1 && tag("plain", `try ${a.tries}`)];
}

function answersView() {
  const questions = steps.flatMap((s, step) => s.questions.map((q, index) => ({ ...q, step, index })));
  if (questions.length === 0) return h("p.quiet.about", null, "There are no written answers.");
  const holder = h("div");
  const draw = () => {
    const q = questions[choices.question];
    const answerOf = (l) => l.cells[q.step]?.answers?.[q.index];
    const who = learners.filter((l) => answerOf(l)?.text);
    const wall = h("div.wall");
    fill(holder, h("h2", null, q.prompt, " ", quiet(`${who.length} of ${data.worked} answered`)), wall,
      paged(wall, who, (l) => h("article.card", null, learnerLink(l, who, q.step), " ", answerTags(answerOf(l)), h("p.written", null, answerOf(l).text))));
  };
  draw();
  return [h("div.tools", null, choose("Question", "question", questions.map((q, i) => [i, `Step ${q.step + 1}: ${q.item}`]), draw)), holder];
}

// One learner's work.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"))).json();
}

function failure(text) {
  const kinds = { "-": "went", "+": "came" };
  return h("pre.why", null, text.trimEnd().split("\n").map((line) => {
    const kind = kinds[/^ {6}([-+]) /.exec(line)?.[1]];
    return kind ? h(`span.${kind}`, null, `${line}\n`) : `${line}\n`;
  }));
}

function commandBlock(c) {
  return [
    h(c.undone ? "pre.undone" : "pre", null, h("b", null, `$ ${c.text}`), " ",
      c.exit && tag("fail", `exit ${c.exit}`), c.undone && tag("plain", "rewound"), c.catchUp && tag("plain", "the solution, run for them"), c.output && `\n${c.output}`),
    (c.files ?? []).map((f) => h("details", null, h("summary", null, f.path === "-" ? "standard input" : f.path), h("pre", null, f.content))),
  ];
}

function stepSection(c, i, commands, open) {
  return h("details", { open },
    h("summary", null, tag(c.verdict, SIGNS[c.verdict]), `${i + 1}. ${steps[i].title} `, quiet(`${WORDS[c.verdict]}, ${span(c.seconds)}`, c.points && `, ${c.points}`, c.help && `, used ${c.help}`)),
    c.why && [h("p.quiet", null, "What the checks found"), failure(c.why)], c.replay && failure(c.replay),
    h("p.quiet", null, "Commands"),
    commands.filter((command) => command.step === steps[i].id).map(commandBlock),
    (c.answers ?? []).map((a, j) => a && [h("p.quiet", null, steps[i].questions[j].prompt, " ", answerTags(a)), h("p.written", null, a.text || "(not answered)"),
      a.earlier && h("p.quiet", null, `Before that: ${a.earlier.join(" | ")}`)]));
}

// showLearner opens one of a list of learners, at a step if one is given.
async function showLearner(l, among, step, pressed) {
  const commands = l.work ? await unpack(l.work) : [];
  const neighbour = (text, other) => h("button", { type: "button", name: text, disabled: !other, onclick: () => showLearner(other, among, step, text) }, text);
  const at = among.indexOf(l);
  const sections = l.cells.map((c, i) => stepSection(c, i, commands, step === undefined ? c.verdict === "fail" : i === step));
  fill(dialog,
    h("header", null,
      h("h2", { id: "who" }, l.id, " ", l.name && l.name !== l.id && quiet(`${l.name} `), tag(l.outcome), l.score !== null && tag("plain", scoreOf(l)), l.replay && tag(l.replay, `replay: ${l.replay}`)),
      h("div.tools", null, neighbour("Previous", among[at - 1]), neighbour("Next", among[at + 1]), h("button", { type: "button", onclick: () => dialog.close() }, "Close"))),
    h("div.about", null, h("p.quiet", null, l.file), l.notes.map((text) => h("p", null, text)), l.flags.map((text) => h("p.warning", null, text))),
    sections);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  if (sections[step]?.getBoundingClientRect().bottom > innerHeight) sections[step].scrollIntoView();
  (dialog.querySelector(`[name="${pressed}"]:enabled`) ?? sections[step]?.firstChild ?? dialog.querySelector("button:enabled")).focus({ preventScroll: true });
}

// The frame.

const VIEWS = new Map([["#overview", overview], ["#learners", learnersView], ["#errors", errorsView], ["#answers", answersView]]);

function route() {
  const hash = VIEWS.has(location.hash) ? location.hash : "#overview";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === hash ? "page" : null;
  dialog.close();
  fill(main, VIEWS.get(hash)());
}

document.getElementById("lab").textContent = `Class report on ${data.lab}`;
fill(document.getElementById("figures"), figures());
document.getElementById("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
};
addEventListener("hashchange", route);
route();
