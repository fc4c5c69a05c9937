function treeView({ nodes, left_out: leftOut }) {
  const [COLUMN, ROW] = [132, 19];
  const layout = nodes.map((node) => ({ ...node, children: [] }));
  for (const node of layout.slice(1)) layout[node.parent].children.push(node);
  let rows = 0;
  // A node shares its row with its first child, so the most visited line of play runs straight.
  function place(node, depth) {
    Object.assign(node, { x: 8 + depth * COLUMN, y: 20 + rows * ROW });
    if (node.children.length === 0) rows += 1;
    for (const child of node.children) place(child, depth + 1);
  }
  place(layout[0], 0);

  const drawing = svgElement("svg", { class: "tree", width: Math.max(...layout.map((node) => node.x)) + 16, height: rows * ROW + 12 });
  for (const node of layout) {
    const group = svgElement("g", { class: node.played ? "played" : "" });
    const parent = layout[node.parent];
    if (parent) {
      const thickness = 1 + (3 * node.visits) / layout[0].visits;
      group.append(
        svgElement("title", {}, `${node.name}: ${node.visits} visits, Q ${shortNumber(node.q)}, prior ${percent(node.prior, 1)}, reward ${shortNumber(node.reward)}, network's value ${shortNumber(node.value)}`),
        svgElement("path", { d: `M${parent.x},${parent.y}V${node.y}H${node.x}`, "stroke-width": thickness }),
        svgElement("text", { x: parent.x + 8, y: node.y - 5 }, `${node.name.slice(0, 10)} ×${node.visits} Q ${node.q.toFixed(Math.abs(node.q) < 10 ? 2 : 1)}`),
      );
    }
    group.append(svgElement("circle", { cx: node.x, cy: node.y, r: 3.5, class: node.chance ? "chance" : "" }));
    drawing.append(group);
  }
  const rest = leftOut > 0 ? ` The ${leftOut} least visited nodes are left out.` : "";
  return [element("h3", {}, "The search"), note(`Each edge is a move, its visits, and its Q for whoever makes it.${rest}`), element("div", { className: "scrolls" }, drawing)];
}

function modelUnrollView(ahead, players) {
  const title = element("h3", {}, "The model, unrolled from here");
  if (ahead.length === 0) return [title, note("This agent searches the real rules, and has no model of them.")];
  const rows = ahead.map((step) => [step.action, ...[step.predicted_reward, step.reward, step.predicted_value, step.return].map((number) => number.toFixed(3))]);
  const sides = players > 1 ? note("A reward is the mover's, and what comes after is for the next player to move.") : "";
  return [title, sides, plainTable(["Move", "Predicted reward", "Real reward", "Predicted value after", "Real return after"], rows)];
}

function episodeView({ steps, last_view: lastView, moves, score, players, zero_sum: zeroSum, terminated, env_steps: trainedSteps }, name) {
  const slider = element("input", { type: "range", min: 0, max: steps.length - (lastView ? 0 : 1), value: 0, ariaLabel: "Move", oninput: () => show(slider.valueAsNumber) });
  const caption = element("strong", { className: "caption" });
  const [stage, details] = [element("div", { className: "stage" }), element("div")];
  const overTime = element("div", { className: "charts" });
  const series = (title, value) => ({
    name: title,
    points: steps.map((step, i) => ({ x: i + 1, y: value(step) * (zeroSum && step.player === 1 ? -1 : 1) })).filter((point) => Number.isFinite(point.y)),
  });
  const values = [series("real", (step) => step.return), series("by the network", (step) => step.tree.nodes[0].value), series("by the search", (step) => step.search_value)];
  const rewards = [series("real", (step) => step.reward), series("by the network", (step) => step.ahead[0]?.predicted_reward)];

  function show(wanted) {
    slider.value = wanted;
    const at = slider.valueAsNumber;
    const step = steps[at];
    const { picture, text } = step ? step.view : lastView;
    caption.textContent = step ? `Move ${at + 1}: ${players > 1 ? `player ${step.player + 1} plays ` : ""}${step.action}` : "The end";
    stage.replaceChildren(picture ? element("img", { src: picture, alt: "The position" }) : element("pre", {}, text));
    details.replaceChildren(...(step ? [...modelUnrollView(step.ahead, players), ...treeView(step.tree)] : []));
    const chart = (title, lines) => lineChart({ title, xTitle: "move", series: lines, marked: Math.min(at + 1, steps.length), onpick: (move) => show(move - 1) });
    overTime.replaceChildren(chart("Discounted return", values), chart("Reward", rewards));
  }

  show(0);
  const button = (label, change) => element("button", { onclick: () => show(slider.valueAsNumber + change) }, label);
  const summary = [
    `${name}, after ${trainedSteps.toLocaleString("en")} steps, makes ${moves} moves for a return of ${shortNumber(score)}, with training's rewards and endings.`,
    players > 1 && zeroSum ? "It plays both sides, and the return and the charts are the first player's." : "",
    zeroSum ? "" : "It plays every seat. The return is the first player's, and the charts are those of the player to move.",
    lastView ? "" : `The first ${steps.length} are shown.`,
    terminated ? "" : "The episode was cut short, so the real returns end on the search's last value.",
  ];
  return [
    note(summary.join(" ")),
    legend(values.map((each) => each.name)),
    overTime,
    element("p", { className: "controls" }, button("Back", -1), button("Next", 1), slider, caption),
    element("div", { className: "move" }, stage, details),
  ];
}
