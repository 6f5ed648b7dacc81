// The data is {title, summary, star, autoplay, loss, metrics, steps, final: scene, gold: scene}.
// A step is {name, reward}, with a `mistake` in words if it is one. If it is kept in detail it also
// has {view: scene, count, candidates: [{rank, name, score, best}], comparisons}. A comparison has
// a reason for the chosen action and one for another: {rank, terms: [[name, value]], rest: the
// same, weights}. scenes.js draws scenes and weights.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const steps = data.steps;
const mistakes = steps.flatMap((step, t) => (step.mistake ? [t] : []));
const LEVELS = Math.max(...[data.final, ...steps.flatMap((step) => step.view ?? [])].map(levelsOf));
const isDrawn = drawScene(data.final, LEVELS).length > 0;
const state = { t: 0, text: false, gold: false, comparison: 0, timer: null };

const short = (value) => (value === null ? "?" : String(Number(value.toPrecision(4))));
const signed = (value) => (value > 0 ? "+" : "") + short(value);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const card = (heading, ...body) => make("div", "card", make("h2", "", ...heading), ...body);

// Shows a name so that it can wrap after a slash, since some names are long paths.
const breakable = (name) => name.split(/(?<=\/)/).flatMap((part) => [part, make("wbr", "")]);

// A feature's name, with the action that it is paired with set off.
function featureName(name) {
  const at = name.lastIndexOf(" -> ");
  if (at < 0) return breakable(name);
  return [...breakable(name.slice(0, at + 1)), make("span", "outcome", name.slice(at + 1))];
}

// Where a bar from 0 to a value starts and how long it is, on an axis that holds all `values`.
function axis(values) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const span = values.reduce((a, b) => Math.max(a, b), 0) - low || 1;
  return (value) => [Math.min(value, 0) - low, Math.abs(value)].map((v) => `${(100 * v) / span}%`);
}

function valueCells(value, place) {
  if (value === null) return [];
  const bar = make("i", value < 0 ? "against" : "");
  [bar.style.left, bar.style.width] = place(value);
  return [make("td", "bar", bar), make("td", "number", value.toFixed(3).replace("-0.000", "0.000"))];
}

function viewCard(heading, scene) {
  // Arcs keep their room from step to step, so that the words do not jump.
  const levels = scene === data.gold ? levelsOf(scene) : LEVELS;
  const drawn = state.text ? [] : drawScene(scene, levels);
  const node = card([heading], ...(drawn.length ? drawn : [make("pre", "scrolls", scene.text)]));
  node.classList.toggle("whole", Boolean(scene.words) || scene.columns?.length > 1);
  node.classList.toggle("prose", !isDrawn);
  return node;
}

function viewCards(step) {
  const cards = [];
  if (!step) cards.push(viewCard("The agent's output", data.final));
  else if (step.view) cards.push(viewCard("The state before this step", step.view));
  else {
    const kept = steps.filter((each) => each.view).length;
    const note = `To stay small, this page has the details of ${kept} of the ${steps.length} ` +
      `steps. For all of them, pass --max-detailed ${steps.length}.`;
    cards.push(card(["Not kept"], make("p", "", note)));
  }
  if (state.gold || !step) cards.push(viewCard(data.gold.title, data.gold));
  return cards;
}

function candidatesCard(step) {
  const place = axis(step.candidates.map((each) => each.score));
  const scored = step.candidates[0].score !== null;
  const rows = step.candidates.map((each) =>
    make("tr", each.rank === 1 ? "chosen" : "",
      make("td", "rank", scored ? each.rank : ""),
      make("td", "name", ...breakable(each.name), make("span", "good", each.best ? " ★" : "")),
      ...valueCells(each.score, place)));
  const starred = step.candidates.some((each) => each.best);
  const shown = rows.length < step.count ? `${rows.length} of ` : "";
  return card(
    [`${shown}${counted(step.count, "action")}${scored ? ", by score" : ""}`],
    make("table", "", ...rows),
    make("p", "note", ...(starred ? [make("span", "good", "★ "), data.star] : [])));
}

// A button that compares the chosen action with the other rival, if the step has two.
function rivalButton(step) {
  if (step.comparisons.length < 2) return "";
  const isFirst = state.comparison === 0;
  const button = make("button", "", `Compare with ${isFirst ? "the runner-up" : "★"} instead`);
  button.id = "rival";
  button.addEventListener("click", () => {
    pause();
    state.comparison = Number(isFirst);
    render();
    byId("rival").focus();
  });
  return button;
}

function reasonCards(step) {
  const reasons = step.comparisons[state.comparison] ?? [];
  const place = axis(reasons.flatMap((reason) => reason.terms.map(([, value]) => value)));
  const largest = Math.max(0, ...reasons.flatMap((reason) =>
    reason.weights?.values.flat().map(Math.abs) ?? []));
  return reasons.map(({ rank, terms, rest, weights }) => {
    const candidate = step.candidates.find((each) => each.rank === rank);
    const role = ["Chosen", "Runner-up"][rank - 1] ?? `Ranked ${rank}`;
    const rows = terms.map(([name, value]) =>
      make("tr", "", make("td", "name", ...featureName(name)), ...valueCells(value, place)));
    for (const [name, value] of rest) {
      const cells = [make("td", "name", name), make("td", ""), valueCells(value, place)[1] ?? ""];
      rows.push(make("tr", "rest", ...cells));
    }
    const note = "What each feature adds to this action's score: its value × its weight.";
    const star = make("span", "good", candidate.best ? " ★" : "");
    return card(
      [`${role}: `, make("b", "", ...breakable(candidate.name)), star],
      weights ? drawWeights(weights, largest) : "",
      make("table", "", ...rows),
      make("p", "note", rows.length ? note : "It has no features."),
      rank > 1 ? rivalButton(step) : "");
  });
}

function statusLines(step) {
  const earned = steps.slice(0, state.t + 1).reduce((sum, each) => sum + each.reward, 0);
  if (!step) return [`Finished. Total reward ${short(earned)}, loss ${short(data.loss)}.`];
  return [
    `Step ${state.t + 1} of ${steps.length}: `,
    make("b", "", ...breakable(step.name)),
    `. Reward ${signed(step.reward)}, total ${short(earned)}.`,
    make("span", "bad", step.mistake ?? ""),
  ];
}

function resultCard() {
  const rows = Object.entries(data.metrics).map(([name, value]) =>
    make("tr", "", make("td", "name", name), make("td", "number", short(value))));
  return card(["Scores on this example"], make("table", "scores", ...rows));
}

function render() {
  const step = steps[state.t];
  byId("status").replaceChildren(...statusLines(step));
  const scrolled = [...document.querySelectorAll(".scrolls")].map((box) => box.scrollLeft);
  byId("views").replaceChildren(...viewCards(step));
  byId("candidates").replaceChildren(!step ? resultCard() : step.view ? candidatesCard(step) : "");
  byId("reasons").replaceChildren(...(step?.view ? reasonCards(step) : []));
  followFocus([...document.querySelectorAll(".scrolls")], scrolled[0] ?? 0);
  byId("gold").disabled = !step;
  document.querySelector(".current")?.classList.remove("current");
  byId("timeline").children[state.t].classList.add("current");
  for (const id of ["text", "gold"]) byId(id).setAttribute("aria-pressed", state[id]);
}

function go(t) {
  state.t = Math.max(0, Math.min(steps.length, t));
  state.comparison = 0;
  render();
}

// While it plays, a screen reader is not told of every step.
function setTimer(timer) {
  clearInterval(state.timer);
  state.timer = timer;
  byId("play").firstChild.textContent = timer === null ? "Play" : "Pause";
  byId("status").setAttribute("aria-live", timer === null ? "polite" : "off");
}

const pause = () => setTimer(null);

// Plays on to the end. From the end, it starts again.
function play() {
  if (state.t === steps.length) go(0);
  setTimer(setInterval(() => {
    if (state.t + 1 >= steps.length) pause();
    go(state.t + 1);
  }, 1000 / byId("speed").value));
}

// A reader who moves to a step wants to look at it.
function jump(t) {
  pause();
  go(t);
}

function toggle(name) {
  state[name] = !state[name];
  render();
}

const ACTIONS = {
  play: () => (state.timer === null ? play() : pause()),
  first: () => jump(0),
  previous: () => jump(state.t - 1),
  next: () => jump(state.t + 1),
  last: () => jump(steps.length),
  mistake: () => jump(mistakes.find((t) => t > state.t) ?? mistakes[0] ?? state.t),
  text: () => toggle("text"),
  gold: () => toggle("gold"),
};
const KEYS = {
  home: "first", arrowleft: "previous", arrowright: "next", end: "last",
  p: "play", m: "mistake", t: "text", g: "gold",
};

function start() {
  byId("summary").textContent =
    `${counted(steps.length, "step")}, loss ${short(data.loss)}. ${data.summary}`;
  byId("gold").firstChild.textContent = `${data.gold.button} `;
  const place = axis(steps.map((step) => step.reward));
  const room = byId("timeline").clientWidth / (steps.length + 1); // For each step, in pixels.
  const named = steps.every((step) => textWidth(step.name, 12) + 4 <= room);
  steps.forEach((step) => {
    const bar = make("i", "");
    [bar.style.bottom, bar.style.height] = place(step.reward);
    const kind = step.mistake ? " mistake" : step.view ? "" : " brief";
    const name = named ? step.name : "";
    byId("timeline").append(make("div", `step${kind}`, bar, make("span", "", name)));
  });
  byId("timeline").append(make("div", "step end", room >= 28 ? "end" : ""));
  byId("timeline").addEventListener("click", (event) => {
    const box = byId("timeline").getBoundingClientRect();
    jump(Math.floor(((event.clientX - box.left) / box.width) * (steps.length + 1)));
  });
  for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
  byId("speed").addEventListener("change", () => state.timer === null || play());
  byId("mistake").disabled = !mistakes.length;
  // Long names, such as a tree's paths, need wider cards.
  const names = steps.flatMap((step) => step.candidates ?? []).map((each) => each.name);
  const length = names.reduce((sum, name) => sum + name.length, 0) / names.length;
  byId("choice").classList.toggle("long", length > 16);
  byId("text").hidden = !isDrawn;
  document.addEventListener("keydown", (event) => {
    const action = ACTIONS[KEYS[event.key.toLowerCase()]];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  render();
  if (data.autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches) play();
}

start();
