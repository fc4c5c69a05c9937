function svgElement(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Once the colours run out, they come again with dashes.
const SERIES_COLOURS = 8;
const seriesColour = (index) => `var(--series-${index % SERIES_COLOURS})`;
const seriesDashes = (index) => ["none", "6 3", "1.5 2.5"][Math.floor(index / SERIES_COLOURS) % 3];

function shortNumber(number) {
  if (!Number.isFinite(number)) return "–";
  if (number !== 0 && Math.abs(number) < 1e-4) return number.toExponential(1);
  const notation = Math.abs(number) >= 1e4 ? "compact" : "standard";
  return number.toLocaleString("en", { notation, maximumSignificantDigits: 4 });
}

function legend(names) {
  const swatch = (index) => svgElement("svg", { viewBox: "0 0 18 8" }, svgElement("line", { x1: 0, x2: 18, y1: 4, y2: 4, style: `stroke: ${seriesColour(index)}`, "stroke-dasharray": seriesDashes(index) }));
  return element("p", { className: "legend" }, ...names.map((name, index) => element("span", {}, swatch(index), name)));
}

// Returns round tick values that span `values`, and a function that maps a value to a coordinate between `from` and
// `to`.
function axis(values, from, to) {
  let min = values.reduce((a, b) => Math.min(a, b));
  let max = values.reduce((a, b) => Math.max(a, b));
  const margin = max - min > 1e-3 * Math.abs(max) ? 0 : Math.abs(max) / 10 || 1;
  [min, max] = [min - margin, max + margin];
  const power = 10 ** Math.floor(Math.log10((max - min) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => (max - min) / (power * factor) <= 6);
  const ticks = Array.from({ length: 7 }, (_, i) => (Math.ceil(min / step) + i) * step).filter((tick) => tick <= max);
  return { ticks, scale: (value) => from + ((value - min) / (max - min)) * (to - from) };
}

// A series has a name and points of x and y, with low and high where it has a band. If it is scattered, no line joins them.
function lineChart({ title, xTitle, series, marked, onpick, xText = shortNumber }) {
  const [width, height, left, right, top, bottom] = [400, 210, 48, 386, 8, 172];
  const points = series.flatMap((each) => each.points);
  if (points.length === 0) return "";
  const xAxis = axis(points.map((point) => point.x), left, right);
  // A band's few widest points, where only two runs are left, would flatten everything else.
  const edges = points.flatMap(({ y, low = y, high = y }) => [low, high]).sort((a, b) => a - b);
  const outliers = Math.floor(edges.length / 40);
  const yAxis = axis([...points.map((point) => point.y), edges[outliers], edges.at(-1 - outliers)], bottom, top);
  const clampY = (y) => Math.min(Math.max(y, top), bottom);
  const path = (pathPoints, key) => pathPoints.map((point) => `${xAxis.scale(point.x).toFixed(1)},${clampY(yAxis.scale(point[key] ?? point.y)).toFixed(1)}`).join(" ");
  const drawing = svgElement("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  for (const tick of yAxis.ticks) {
    const y = yAxis.scale(tick);
    drawing.append(svgElement("line", { x1: left, x2: right, y1: y, y2: y, class: "rule" }), svgElement("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, shortNumber(tick)));
  }
  for (const tick of xAxis.ticks) drawing.append(svgElement("text", { x: xAxis.scale(tick), y: bottom + 16, "text-anchor": "middle" }, xText(tick)));
  drawing.append(svgElement("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, xTitle));
  if (marked !== undefined) drawing.append(svgElement("line", { x1: xAxis.scale(marked), x2: xAxis.scale(marked), y1: top, y2: bottom, class: "mark" }));
  series.forEach(({ points: seriesPoints, scattered }, index) => {
    const group = svgElement("g", { style: `color: ${seriesColour(index)}` });
    if (seriesPoints.some((point) => "low" in point)) group.append(svgElement("polygon", { class: "band", points: `${path(seriesPoints, "high")} ${path([...seriesPoints].reverse(), "low")}` }));
    if (!scattered) group.append(svgElement("polyline", { class: "curve", points: path(seriesPoints, "y"), "stroke-dasharray": seriesDashes(index) }));
    if (scattered || (seriesPoints.length < 25 && series.length <= SERIES_COLOURS)) group.append(...seriesPoints.map(({ x, y }) => svgElement("circle", { cx: xAxis.scale(x), cy: yAxis.scale(y), r: scattered ? 3.5 : 2.2 })));
    drawing.append(group);
  });

  const readout = element("p", { className: "note readout" });
  const nearest = (event, seriesPoints) => {
    const box = drawing.getBoundingClientRect();
    const distance = (point) => Math.abs(xAxis.scale(point.x) - ((event.clientX - box.left) * width) / box.width);
    return seriesPoints.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  };
  drawing.onpointermove = (event) => {
    const values = series.map((each) => (each.points.length > 0 ? shortNumber(nearest(event, each.points).y) : "–"));
    readout.textContent = `Near ${xText(nearest(event, points).x)}: ${values.join(", ")}`;
  };
  if (onpick) drawing.onclick = (event) => onpick(nearest(event, points).x);
  return element("figure", {}, element("figcaption", {}, title), drawing, readout);
}

function plainTable(titles, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", { className: "plain" }, element("thead", {}, row("th", titles)), element("tbody", {}, ...rows.map((cells) => row("td", cells))));
}
