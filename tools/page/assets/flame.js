function flameGraph(packed) {
  const ROW = 20;
  const frames = packed.map(([name, parent, seconds, estimated]) => ({ name, parent, seconds, estimated, children: [] }));
  for (const frame of frames.slice(1)) frames[frame.parent].children.push(frame);
  for (const frame of frames) frame.children.sort((a, b) => b.seconds - a.seconds);
  const graph = element("div", { className: "flame" });
  const detail = element("p", { className: "detail" });

  function place(frame, depth, left, width) {
    const mark = frame.estimated ? "≈ " : "";
    const about = `${frame.name}: ${mark}${duration(frame.seconds)}, ${percent(frame.seconds, frames[0].seconds)}${frame.estimated ? " (an estimate)" : ""}`;
    const box = element(
      "div",
      { className: frame.estimated ? "frame estimated" : "frame", title: about, onclick: () => zoom(frame), onmouseenter: () => (detail.textContent = about) },
      mark + frame.name.replace(/^[^{(]*[\\/](?=[^\\/]*:\d+\()/, ""),
    );
    Object.assign(box.style, { top: `${depth * ROW}px`, left: `${100 * left}%`, width: `${100 * width}%`, backgroundColor: colourOf(frame.name) });
    graph.append(box);
  }

  // Returns the depth that it reached.
  function spread(frame, depth, left, width) {
    place(frame, depth, left, width);
    let deepest = depth;
    for (const child of frame.children) {
      const share = (width * child.seconds) / frame.seconds;
      if (share > 0.001) deepest = Math.max(deepest, spread(child, depth + 1, left, share));
      left += share;
    }
    return deepest;
  }

  function zoom(focus) {
    const above = [];
    for (let frame = focus; frame !== frames[0]; ) above.unshift((frame = frames[frame.parent]));
    graph.replaceChildren();
    above.forEach((frame, depth) => place(frame, depth, 0, 1));
    graph.style.height = `${(spread(focus, above.length, 0, 1) + 1) * ROW}px`;
  }

  zoom(frames[0]);
  return element("div", {}, graph, detail);
}
