function profileView({ title, summary, seconds, findings, frames, flat, timeline, rows }) {
  const share = (part) => percent(part, seconds);
  const parts = [element("h1", {}, title), note(summary)];
  for (const [finding, evidence, remedy] of findings) {
    parts.push(element("div", { className: "finding" }, element("strong", {}, finding), element("p", {}, evidence), note(remedy)));
  }
  const caveat = flat
    ? " This table does not say who called whom, so each function has only its own time."
    : frames.some((frame) => frame[3])
      ? " Hatched widths (≈) are estimates: a dump records only pairs of caller and callee."
      : "";
  parts.push(heading("Flame graph"), note(`Click a frame to zoom to it.${caveat}`), flameGraph(frames));
  if (timeline) {
    const leftOut = timeline.left_out > 0 ? ` The ${timeline.left_out.toLocaleString("en")} shortest slices are left out.` : "";
    parts.push(heading("Timeline"), note(`Drag to move; Ctrl and the wheel to zoom.${leftOut}`), timelineView(timeline, seconds));
  }
  const columns = [
    { title: "Calls", value: (row) => row[1], text: (calls) => calls.toLocaleString("en") },
    { title: "Self", value: (row) => row[2], text: duration },
    { title: "Share", value: (row) => row[2], text: share },
    { title: "Total", value: (row) => row[3], text: duration },
    { title: "Share", value: (row) => row[3], text: share },
    { title: "Per call", value: (row) => row[3] / Math.max(row[1], 1), text: duration },
    { title: "Name", value: (row) => row[0] },
  ];
  return [...parts, heading("Table"), sortableTable(columns, rows, 1)];
}

const main = element("main", {}, ...profileView(DATA[0]));
if (DATA.length > 1) {
  const onchange = (event) => main.replaceChildren(...profileView(DATA[event.target.selectedIndex]));
  document.body.append(element("select", { onchange, ariaLabel: "Profile" }, ...DATA.map(({ title }) => element("option", {}, title))));
}
document.body.append(main);
