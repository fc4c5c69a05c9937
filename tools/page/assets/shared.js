"use strict";
const DATA = JSON.parse(document.getElementById("data").textContent);

// Text goes in as text nodes, so no name can become markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const heading = (text) => element("h2", {}, text);
const note = (text) => element("p", { className: "note" }, text);

function duration(seconds) {
  const size = Math.abs(seconds);
  let [scale, unit] = [1e6, "µs"];
  if (size >= 1 || size === 0) [scale, unit] = [1, "s"];
  else if (size >= 1e-3) [scale, unit] = [1e3, "ms"];
  return `${(seconds * scale).toFixed(size * scale >= 100 ? 0 : 2)} ${unit}`;
}

const percent = (part, whole) => (whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : "");

function colourOf(name) {
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + letter.codePointAt(0)) >>> 0;
  return `hsl(${(hash * 137) % 360} 60% 76%)`;
}

// A column has a title, a value to sort by, and optionally the text to show for that value.
function sortableTable(columns, rows, firstSort) {
  const MAX_SHOWN = 300;
  let sort = firstSort;
  let direction = -1;
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput: draw });
  const body = element("tbody");
  const more = note("");
  const heads = columns.map((column, index) => {
    const onclick = () => {
      const firstDirection = column.text ? -1 : 1; // Numbers start descending, and names ascending.
      direction = index === sort ? -direction : firstDirection;
      sort = index;
      draw();
    };
    return element("th", {}, element("button", { onclick }, column.title));
  });

  function draw() {
    const wanted = filter.value.toLowerCase();
    const key = columns[sort].value;
    const shown = rows
      .filter((row) => columns.at(-1).value(row).toLowerCase().includes(wanted))
      .sort((a, b) => direction * ((key(a) > key(b)) - (key(a) < key(b))));
    const cell = (row, { value, text = String }) => element("td", {}, text(value(row)));
    body.replaceChildren(...shown.slice(0, MAX_SHOWN).map((row) => element("tr", {}, ...columns.map((column) => cell(row, column)))));
    more.textContent = shown.length > MAX_SHOWN ? `${shown.length - MAX_SHOWN} more rows: sort or filter to see them.` : "";
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[sort].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  }

  draw();
  return element("div", {}, filter, element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body), more);
}
