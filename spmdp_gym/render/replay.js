// The data is {title, note, reference, loss, metrics, final: view, gold: view, steps}.
// A view is {text, picture}. A step is {name, reward, cost}, and if it is kept in detail also
// {view, count, candidates: [{rank, name, score, best}], reasons}. A reason is
// {rank, terms: [[name, value]], rest: {count, sum}}.
// Strings enter the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const steps = data.steps;
const mistakes = steps.flatMap((step, t) => (step.cost > 0 ? [t] : []));
const state = { t: 0, text: false, gold: false };

const WORDS = {
  optimal: {
    best: "the oracle's choice",
    first: "It first left the gold output at step",
    mistake: (cost) => `Left the gold output here: this adds ${cost} to the final loss.`,
  },
  approximate: {
    best: "the reference's choice",
    first: "It first differs from the reference, which is not always right, at step",
    mistake: (cost) => `Left the reference's way to the gold output here, at a cost of ${cost}.`,
  },
  greedy: {
    best: "the best immediate reward",
    first: "There is no oracle. It first passed up a lower loss at step",
    mistake: (cost) => `Another action would have come ${cost} closer to the gold output here.`,
  },
}[data.reference];

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const short = (value) => (value === null ? "?" : String(Number(value.toPrecision(4))));
const signed = (value) => (value > 0 ? "+" : "") + short(value);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const card = (heading, ...body) => make("div", "card", make("h2", "", ...heading), ...body);

// Shows a name so that it can wrap after a slash, since some names are long paths.
const breakable = (name) => name.split(/(?<=\/)/).flatMap((part) => [part, make("wbr", "")]);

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
  return [make("td", "bar", bar), make("td", "number", value.toFixed(3))];
}

function viewCard(heading, view) {
  if (state.text || !view.picture) return card([heading], make("pre", "", view.text));
  const picture = make("img", "");
  picture.src = view.picture;
  picture.alt = view.text;
  return card([heading], picture);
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
  if (state.gold) cards.push(viewCard("The gold output", data.gold));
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
  const shown = rows.length < step.count ? `${rows.length} of ` : "";
  return card(
    [`${shown}${counted(step.count, "action")}${scored ? ", by score" : ""}`],
    make("table", "", ...rows),
    make("p", "note", make("span", "good", "★ "), WORDS.best));
}

function reasonCards(step) {
  const place = axis(step.reasons.flatMap((reason) => reason.terms.map(([, value]) => value)));
  const isShared = (name, value) => step.reasons.length > 1 &&
    step.reasons.every(({ terms }) => terms.some((term) => term[0] === name && term[1] === value));
  return step.reasons.map(({ rank, terms, rest }) => {
    const candidate = step.candidates.find((each) => each.rank === rank);
    const role = ["Chosen", "Runner-up"][rank - 1] ?? `Ranked ${rank}`;
    const rows = terms.map(([name, value]) =>
      make("tr", "",
        make("td", "name", name, make("small", "", isShared(name, value) ? " shared" : "")),
        ...valueCells(value, place)));
    if (rest.count) {
      rows.push(make("tr", "rest", make("td", "name", `${rest.count} more`), make("td", ""),
        make("td", "number", rest.sum.toFixed(3))));
    }
    const star = make("span", "good", candidate.best ? " ★" : "");
    return card(
      [`${role}: `, make("b", "", candidate.name), star],
      make("table", "", ...rows),
      make("p", "note", rows.length ? "Each feature's value × weight" : "It has no features."));
  });
}

function statusLines(step) {
  const earned = steps.slice(0, state.t + 1).reduce((sum, each) => sum + each.reward, 0);
  if (!step) return [`Finished. Total reward ${short(earned)}, loss ${short(data.loss)}.`];
  return [
    `Step ${state.t + 1} of ${steps.length}: `,
    make("b", "", step.name),
    `. Reward ${signed(step.reward)}, total ${short(earned)}.`,
    make("span", "bad", step.cost > 0 ? WORDS.mistake(short(step.cost)) : ""),
  ];
}

function resultCard() {
  const rows = Object.entries(data.metrics).map(([name, value]) =>
    make("tr", "", make("td", "name", name), make("td", "number", short(value))));
  return card(["Scores on this example"], make("table", "", ...rows));
}

function render() {
  const step = steps[state.t];
  byId("status").replaceChildren(...statusLines(step));
  byId("views").replaceChildren(...viewCards(step));
  byId("candidates").replaceChildren(!step ? resultCard() : step.view ? candidatesCard(step) : "");
  byId("reasons").replaceChildren(...(step?.view ? reasonCards(step) : []));
  document.querySelector(".current")?.classList.remove("current");
  byId("timeline").children[state.t].classList.add("current");
  for (const id of ["text", "gold"]) byId(id).setAttribute("aria-pressed", state[id]);
}

function go(t) {
  state.t = Math.max(0, Math.min(steps.length, t));
  render();
}

function toggle(name) {
  state[name] = !state[name];
  render();
}

const ACTIONS = {
  first: () => go(0),
  previous: () => go(state.t - 1),
  next: () => go(state.t + 1),
  last: () => go(steps.length),
  mistake: () => go(mistakes.find((t) => t > state.t) ?? mistakes[0] ?? state.t),
  text: () => toggle("text"),
  gold: () => toggle("gold"),
};
const KEYS = {
  home: "first", arrowleft: "previous", arrowright: "next", end: "last",
  m: "mistake", t: "text", g: "gold",
};

function start() {
  const found = mistakes.length
    ? ` ${WORDS.first} ${mistakes[0] + 1} (${mistakes.length} in all).`
    : ` Every step was ${WORDS.best}.`;
  byId("summary").textContent = `${counted(steps.length, "step")}, loss ${short(data.loss)}.` +
    (data.loss > 1e-6 ? found : " It built the gold output.") + data.note;
  const place = axis(steps.map((step) => step.reward));
  const named = steps.every((step) => (step.name.length + 2) * steps.length <= 220);
  steps.forEach((step) => {
    const bar = make("i", "");
    [bar.style.bottom, bar.style.height] = place(step.reward);
    const kind = step.cost > 0 ? " mistake" : step.view ? "" : " brief";
    const name = named ? step.name : "";
    byId("timeline").append(make("div", `step${kind}`, bar, make("span", "", name)));
  });
  byId("timeline").append(make("div", "step end", steps.length <= 30 ? "end" : ""));
  byId("timeline").addEventListener("click", (event) => {
    const box = byId("timeline").getBoundingClientRect();
    go(Math.floor(((event.clientX - box.left) / box.width) * (steps.length + 1)));
  });
  for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
  byId("mistake").disabled = !mistakes.length;
  byId("text").hidden = !data.final.picture;
  document.addEventListener("keydown", (event) => {
    const action = ACTIONS[KEYS[event.key.toLowerCase()]];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  render();
}

start();
