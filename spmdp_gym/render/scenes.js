// Draws a state. A scene has its `text`, perhaps a `key` of [looks, meaning], and at most one of:
//   picture  a URL
//   words    [[text, note, looks, ink]], perhaps with `arcs`: [[head, word, label, level, wrong]]
//   columns  [{title, lines: [[depth, label, text, looks]]}]
//   matrix   {rows, columns, cells: [[row, column, looks]], focus}
// Looks are CSS classes, and ink is rows of "0" and "1". Users' strings enter only as text nodes.
"use strict";

const PITCH = 19; // Pixels from one level of arcs to the next.
const WORD_GAP = 4; // As in the style of `.sentence`.

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A grid of squares. `colour(row, column)` gives each one's, or nothing.
function pixels(rows, zoom, colour) {
  const [width, height] = [rows[0].length, rows.length];
  const squares = rows.flatMap((row, y) => [...row].flatMap((_, x) =>
    (colour(y, x) ? [shape("rect", { x, y, width: 1, height: 1, fill: colour(y, x) })] : [])));
  const size = { width: width * zoom, height: height * zoom, viewBox: `0 0 ${width} ${height}` };
  return shape("svg", { ...size, "shape-rendering": "crispEdges" }, ...squares);
}

// All of an action's weights, and those that the ink lies on. `largest` gets the full colour.
function drawWeights({ values, ink }, largest) {
  const tint = (y, x) => {
    const share = 0.06 + (0.94 * Math.abs(values[y][x])) / (largest || 1);
    return `rgb(${values[y][x] < 0 ? "217 105 0" : "29 78 216"} / ${share})`;
  };
  const figure = (caption, colour) =>
    make("figure", "", pixels(values, 8, colour), make("figcaption", "", caption));
  const node = make("div", "weights",
    figure("its weights", tint),
    figure("under the ink", (y, x) => ink[y][x] === "1" && tint(y, x)));
  node.title = "Ink on a blue pixel counts for this label, and ink on an orange one against it.";
  return node;
}

function wordBox([text, note, looks, ink]) {
  const top = ink ? pixels(ink, 5, (y, x) => ink[y][x] === "1" && "#1f2937") : make("bdi", "", text);
  return make("div", `word ${looks}`, top, make("small", "", note));
}

const levelsOf = (scene) => Math.max(0, ...(scene.arcs ?? []).map((arc) => arc[3]));
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size) {
  ruler.font = `${size}px system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

// The words on one line, under their arcs. Words are numbered from 1, and the root's head is 0.
function sentence({ words, arcs }, levels) {
  const boxes = words.map(wordBox);
  const middles = [0];
  let width = 0;
  words.forEach(([text, note], k) => {
    const own = Math.ceil(Math.max(textWidth(text, 14), textWidth(note, 12), 44)) + 14;
    boxes[k].style.width = `${own}px`;
    middles.push(width + own / 2);
    width += own + WORD_GAP;
  });
  const base = PITCH * levels + 14;
  const lines = [];
  const labels = [];
  for (const [head, word, label, level, wrong] of arcs) {
    const [end, top, looks] = [middles[word], base - PITCH * level, wrong ? "wrong" : ""];
    const start = head ? middles[head] + (word > head ? 9 : -9) : end;
    lines.push(shape("g", { class: `arc ${looks}` },
      shape("path", { class: "line", d: `M${start} ${head ? base : top}V${top}H${end}V${base}` }),
      shape("path", { d: `M${end} ${base}l-3.5 -7h7z` })));
    // A long arc's label stays near its word, where a scrolled view shows both.
    const x = end + Math.max(-60, Math.min(60, (start - end) / 2));
    labels.push(shape("text", { class: looks, x, y: top - 3 }, label));
  }
  const drawing = shape("svg", { class: "arcs", width, height: base }, ...lines, ...labels);
  return make("div", "scrolls", drawing, make("div", "sentence", ...boxes));
}

function column({ title, lines }) {
  const rows = lines.map(([depth, label, text, looks]) => {
    const row = make("div", `row ${looks}`, label ? make("b", "", label) : "", make("bdi", "", text));
    row.style.setProperty("--indent", `${14 * Math.min(depth, 16)}px`);
    row.title = `${label} ${text}`.trim();
    return row;
  });
  return make("div", "", title ? make("h2", "", title) : "", make("div", "scrolls", ...rows));
}

function matrix({ rows, columns, cells, focus }) {
  const heading = (word) => make("th", "", make("bdi", "", word));
  const body = rows.map((word, i) =>
    make("tr", i === focus ? "focus" : "", heading(word), ...columns.map(() => make("td", ""))));
  for (const [i, j, looks] of cells) body[i].children[j + 1].className = looks;
  const head = make("thead", "", make("tr", "", ...["", ...columns].map(heading)));
  return make("div", "scrolls", make("table", "matrix", head, make("tbody", "", ...body)));
}

function picture(scene) {
  const node = make("img", "");
  [node.src, node.alt] = [scene.picture, scene.text];
  return node;
}

// The nodes of a scene, or none if it is only text.
function drawScene(scene, levels) {
  const key = (scene.key ?? []).map(([looks, meaning]) =>
    make("span", "", looks ? make("i", looks) : "", meaning));
  const nodes = [
    scene.picture && picture(scene),
    scene.arcs && sentence(scene, levels),
    scene.words && !scene.arcs && make("div", "words scrolls", ...scene.words.map(wordBox)),
    scene.columns && make("div", "columns", ...scene.columns.map(column)),
    scene.matrix && matrix(scene.matrix),
    key.length && make("p", "note key", ...key),
  ];
  return nodes.filter(Boolean);
}

// Scrolls each box to its current element. Sentences scroll together, and start from `left`.
function followFocus(boxes, left) {
  const sentences = boxes.filter((box) => box.querySelector(".sentence"));
  for (const box of sentences) {
    box.scrollTo(left, box.scrollHeight);
    box.onscroll = () => sentences.forEach((other) => { other.scrollLeft = box.scrollLeft; });
  }
  for (const box of boxes) {
    const focus = box.querySelector(".focus") ?? box.querySelector(".row.wrong");
    if (!focus) continue;
    const [inner, outer] = [focus, box].map((node) => node.getBoundingClientRect());
    if (inner.bottom > outer.bottom) box.scrollTop += inner.bottom - outer.top - outer.height / 2;
    if (sentences.includes(box) && (inner.left < outer.left + 150 || inner.right > outer.right - 60)) {
      const wanted = box.scrollLeft + inner.left - outer.left - 0.6 * outer.width;
      for (const other of sentences) other.scrollLeft = wanted;
    }
  }
}
