const settingText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

// The trials' scores against one setting. Values that are not numbers are spaced evenly along the axis.
function scoreChart(key, trials) {
  const values = trials.map((trial) => trial.settings[key]);
  const choices = [...new Set(values.map(settingText))].sort();
  const areNumbers = values.every((value) => typeof value === "number");
  const isLogarithmic = areNumbers && Math.min(...values) > 0 && Math.max(...values) >= 20 * Math.min(...values);
  const placeOf = (value) => {
    if (!areNumbers) return choices.indexOf(settingText(value));
    return isLogarithmic ? Math.log10(value) : value;
  };
  const pointsIn = (state) => trials.filter((trial) => trial.state === state).map((trial) => ({ x: placeOf(trial.settings[key]), y: trial.score }));
  const series = ["complete", "stopped early"].map((state) => ({ name: state, points: pointsIn(state), scattered: true }));
  const xText = (x) => (areNumbers ? shortNumber(isLogarithmic ? Number((10 ** x).toPrecision(2)) : x) : (choices[x] ?? "").slice(0, 14));
  return lineChart({ title: `Score by ${key}`, xTitle: key, series, xText });
}

function importancesView(importances) {
  const entries = Object.entries(importances).sort((a, b) => b[1] - a[1]);
  if (entries.length === 0) return [note("That takes at least four trials, with different scores.")];
  const bar = (share) => element("span", { className: "bar", style: `width: ${(200 * share).toFixed(0)}px` });
  return [
    note("A setting's importance is its share in setting the best trials apart from the rest. With few trials it is only a hint."),
    plainTable(["Setting", "Importance", ""], entries.map(([key, share]) => [key, percent(share, 1), bar(share)])),
  ];
}

function sweepView({ name, trials, importances }) {
  const keys = Object.keys(trials[0]?.settings ?? {});
  const best = trials.find((trial) => trial.state === "complete");
  const bestText = () => `Trial ${best.number} is the best of ${trials.length}, with a score of ${shortNumber(best.score)}: ${keys.map((key) => `${key} = ${settingText(best.settings[key])}`).join(", ")}.`;
  const row = (trial) => [
    `${trial.number}`,
    shortNumber(trial.score),
    trial.seed_scores.map(shortNumber).join(", "),
    ...keys.map((key) => settingText(trial.settings[key])),
    trial.error ? `failed: ${trial.error}` : trial.state,
  ];
  const scored = trials.filter((trial) => trial.score !== null);
  return element(
    "section",
    { className: "sweep" },
    heading(`The sweep in ${name}`),
    element("p", { className: "finding" }, best ? bestText() : "No trial is complete yet."),
    element("div", { className: "scrolls trials" }, plainTable(["Trial", "Score", "Each seed's", ...keys, "State"], trials.map(row))),
    heading("Which settings mattered"),
    ...importancesView(importances),
    legend(["complete", "stopped early, and scored then"]),
    element("div", { className: "charts" }, ...keys.map((key) => scoreChart(key, scored))),
    heading("The runs of the best trials"),
  );
}
