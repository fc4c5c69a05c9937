function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const seriesColour = (index) => `var(--series-${index % 8})`;

function short(number) {
  if (!Number.isFinite(number)) return "–";
  if (number !== 0 && Math.abs(number) < 1e-4) return number.toExponential(1);
  const notation = Math.abs(number) >= 1e4 ? "compact" : "standard";
  return number.toLocaleString("en", { notation, maximumSignificantDigits: 4 });
}

function legend(names) {
  const swatch = (index) => element("i", { style: `background: ${seriesColour(index)}` });
  return element("p", { className: "legend" }, ...names.map((name, index) => element("span", {}, swatch(index), name)));
}

// Round ticks that span the values, and where a value falls between the two ends.
function axis(values, from, to) {
  let least = values.reduce((a, b) => Math.min(a, b));
  let most = values.reduce((a, b) => Math.max(a, b));
  const margin = most - least > 1e-3 * Math.abs(most) ? 0 : Math.abs(most) / 10 || 1;
  [least, most] = [least - margin, most + margin];
  const power = 10 ** Math.floor(Math.log10((most - least) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => (most - least) / (power * factor) <= 6);
  const ticks = Array.from({ length: 7 }, (_, i) => (Math.ceil(least / step) + i) * step).filter((tick) => tick <= most);
  return { ticks, place: (value) => from + ((value - least) / (most - least)) * (to - from) };
}

// A series has a name and points of x and y, with low and high where it has a band.
function lineChart({ title, xTitle, series, marked, onpick }) {
  const [width, height, left, right, top, bottom] = [400, 210, 48, 386, 8, 172];
  const points = series.flatMap((each) => each.points);
  if (points.length === 0) return "";
  const across = axis(points.map((point) => point.x), left, right);
  // A band's few widest points, where only two runs are left, would flatten everything else.
  const edges = points.flatMap(({ y, low = y, high = y }) => [low, high]).sort((a, b) => a - b);
  const outliers = Math.floor(edges.length / 40);
  const up = axis([...points.map((point) => point.y), edges[outliers], edges.at(-1 - outliers)], bottom, top);
  const within = (y) => Math.min(Math.max(y, top), bottom);
  const path = (some, key) => some.map((point) => `${across.place(point.x).toFixed(1)},${within(up.place(point[key] ?? point.y)).toFixed(1)}`).join(" ");
  const drawing = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  for (const tick of up.ticks) {
    const y = up.place(tick);
    drawing.append(shape("line", { x1: left, x2: right, y1: y, y2: y, class: "rule" }), shape("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, short(tick)));
  }
  for (const tick of across.ticks) drawing.append(shape("text", { x: across.place(tick), y: bottom + 16, "text-anchor": "middle" }, short(tick)));
  drawing.append(shape("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, xTitle));
  if (marked !== undefined) drawing.append(shape("line", { x1: across.place(marked), x2: across.place(marked), y1: top, y2: bottom, class: "mark" }));
  series.forEach(({ points: own }, index) => {
    const group = shape("g", { style: `color: ${seriesColour(index)}` });
    if (own.some((point) => "low" in point)) group.append(shape("polygon", { class: "band", points: `${path(own, "high")} ${path([...own].reverse(), "low")}` }));
    group.append(shape("polyline", { class: "curve", points: path(own, "y") }));
    if (own.length < 25) group.append(...own.map(({ x, y }) => shape("circle", { cx: across.place(x), cy: up.place(y), r: 2.2 })));
    drawing.append(group);
  });

  const readout = element("p", { className: "note readout" });
  const nearest = (event, own) => {
    const box = drawing.getBoundingClientRect();
    const distance = (point) => Math.abs(across.place(point.x) - ((event.clientX - box.left) * width) / box.width);
    return own.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  };
  drawing.onpointermove = (event) => {
    const values = series.map((each) => (each.points.length > 0 ? short(nearest(event, each.points).y) : "–"));
    readout.textContent = `Near ${short(nearest(event, points).x)}: ${values.join(", ")}`;
  };
  if (onpick) drawing.onclick = (event) => onpick(nearest(event, points).x);
  return element("figure", {}, element("figcaption", {}, title), drawing, readout);
}

function plainTable(titles, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", { className: "plain" }, element("thead", {}, row("th", titles)), element("tbody", {}, ...rows.map((cells) => row("td", cells))));
}
