function profileView({ title, summary, seconds, findings, frames, flat, timeline, rows }) {
  const share = (part) => percent(part, seconds);
  const parts = [element("h1", {}, title), note(summary)];
  for (const [finding, evidence, remedy] of findings) {
    parts.push(element("div", { className: "finding" }, element("strong", {}, finding), element("p", {}, evidence), note(remedy)));
  }
  let caveat = "";
  if (flat) {
    caveat = " This table does not say who called whom, so each function has only its own time.";
  } else if (frames.some(([_name, _parent, _seconds, estimated]) => estimated)) {
    caveat = " Hatched widths (≈) are estimates: a dump records only pairs of caller and callee.";
  }
  parts.push(heading("Flame graph"), note(`Click a frame to zoom to it.${caveat}`), flameGraph(frames));
  if (timeline) {
    const leftOut = timeline.left_out > 0 ? ` The ${timeline.left_out.toLocaleString("en")} shortest slices are left out.` : "";
    parts.push(heading("Timeline"), note(`Drag to move; Ctrl and the wheel to zoom.${leftOut}`), timelineView(timeline, seconds));
  }
  const columns = [
    { title: "Calls", value: (row) => row.calls, text: (calls) => calls.toLocaleString("en") },
    { title: "Self", value: (row) => row.self, text: duration },
    { title: "Share", value: (row) => row.self, text: share },
    { title: "Total", value: (row) => row.total, text: duration },
    { title: "Share", value: (row) => row.total, text: share },
    { title: "Per call", value: (row) => row.total / Math.max(row.calls, 1), text: duration },
    { title: "Name", value: (row) => row.name },
  ];
  const namedRows = rows.map(([name, calls, self, total]) => ({ name, calls, self, total }));
  return [...parts, heading("Table"), sortableTable(columns, namedRows, 1)];
}

const main = element("main", {}, ...profileView(DATA[0]));
if (DATA.length > 1) {
  const onchange = (event) => main.replaceChildren(...profileView(DATA[event.target.selectedIndex]));
  document.body.append(element("select", { onchange, ariaLabel: "Profile" }, ...DATA.map(({ title }) => element("option", {}, title))));
}
document.body.append(main);
