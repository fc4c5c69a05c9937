// Draws a flame graph that zooms on a click. Each frame comes as [name, parent index, seconds, estimated].
function flameGraph(packedFrames) {
  const ROW = 20;
  const frames = packedFrames.map(([name, parent, seconds, estimated]) => ({ name, parent, seconds, estimated, children: [] }));
  for (const frame of frames.slice(1)) frames[frame.parent].children.push(frame);
  for (const frame of frames) frame.children.sort((a, b) => b.seconds - a.seconds);
  const graph = element("div", { className: "flame" });
  const detail = element("p", { className: "detail" });

  function drawFrame(frame, depth, left, width) {
    const mark = frame.estimated ? "≈ " : "";
    const description = `${frame.name}: ${mark}${duration(frame.seconds)}, ${percent(frame.seconds, frames[0].seconds)}${frame.estimated ? " (an estimate)" : ""}`;
    const box = element(
      "div",
      { className: frame.estimated ? "frame estimated" : "frame", title: description, onclick: () => zoom(frame), onmouseenter: () => (detail.textContent = description) },
      mark + frame.name.replace(/^[^{(]*[\\/](?=[^\\/]*:\d+\()/, ""),
    );
    Object.assign(box.style, { top: `${depth * ROW}px`, left: `${100 * left}%`, width: `${100 * width}%`, backgroundColor: colourOf(frame.name) });
    graph.append(box);
  }

  // Draws a frame and its descendants, and returns the greatest depth drawn.
  function drawSubtree(frame, depth, left, width) {
    drawFrame(frame, depth, left, width);
    let deepest = depth;
    for (const child of frame.children) {
      const share = (width * child.seconds) / frame.seconds;
      if (share > 0.001) deepest = Math.max(deepest, drawSubtree(child, depth + 1, left, share));
      left += share;
    }
    return deepest;
  }

  function zoom(focus) {
    const ancestors = [];
    for (let frame = focus; frame !== frames[0]; ) ancestors.unshift((frame = frames[frame.parent]));
    graph.replaceChildren();
    ancestors.forEach((frame, depth) => drawFrame(frame, depth, 0, 1));
    graph.style.height = `${(drawSubtree(focus, ancestors.length, 0, 1) + 1) * ROW}px`;
  }

  zoom(frames[0]);
  return element("div", {}, graph, detail);
}
