// The 97.5% point of Student's t. Past the table, the Cornish-Fisher series is good to 0.1%.
function studentT(degrees) {
  const table = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
  return table[degrees - 1] ?? 1.96 + 2.372 / degrees + 2.823 / degrees ** 2;
}

// The points of one metric of a run. A key that ends in "/s" gives the rate per second of a cumulative metric.
function pointsOf({ columns }, key, xKey) {
  const { seconds = [], [key.replace("/s", "")]: values = [], [xKey]: xs = [] } = columns;
  const rate = (i) => (values[i] - (values[i - 1] ?? 0)) / (seconds[i] - (seconds[i - 1] ?? 0));
  return values
    .map((value, i) => ({ x: xs[i], y: key.endsWith("/s") ? rate(i) : value }))
    .filter(({ x, y }) => Number.isFinite(x) && Number.isFinite(y));
}

function interpolated(points, x) {
  const after = points.findIndex((point) => point.x >= x);
  if (after < 0 || (after === 0 && points[0].x > x)) return [];
  const [a, b] = [points[after - 1], points[after]];
  return [b.x === x ? b.y : a.y + ((b.y - a.y) * (x - a.x)) / (b.x - a.x)];
}

// The mean and its 95% confidence interval at each point of the longest run, over the runs that reach that point.
function meanCurve(runs, key, xKey) {
  const curves = runs.map((run) => pointsOf(run, key, xKey)).filter((points) => points.length > 0);
  if (curves.length === 0) return [];
  return curves
    .reduce((a, b) => (b.at(-1).x > a.at(-1).x ? b : a))
    .map(({ x, y: longestRunY }) => {
      const values = curves.length > 1 ? curves.flatMap((points) => interpolated(points, x)) : [longestRunY];
      const count = values.length;
      const y = values.reduce((sum, value) => sum + value, 0) / count;
      if (count < 2) return { x, y: longestRunY, count: 1 };
      const variance = values.reduce((sum, value) => sum + (value - y) ** 2, 0) / (count - 1);
      const halfWidth = studentT(count - 1) * Math.sqrt(variance / count);
      return { x, y, low: y - halfWidth, high: y + halfWidth, count };
    });
}

const ALL_BUT_SEED = "all but the seed";
const NOTHING = "nothing";

function groupKey(run, by) {
  if (by === NOTHING) return run.name;
  if (by === ALL_BUT_SEED) return JSON.stringify({ ...run.settings, "train.seed": 0 });
  return run.settings[by];
}

function groupName(runs, by, key) {
  if (by !== NOTHING && by !== ALL_BUT_SEED) return key === undefined ? `no ${by}` : `${by} = ${key}`;
  return runs.length > 1 ? runs[0].name.replace(/\/seed-\d+$/, "") : runs[0].name;
}

function groupsOf(runs, by) {
  const groups = new Map();
  for (const run of runs) {
    const key = groupKey(run, by);
    groups.set(key, [...(groups.get(key) ?? []), run]);
  }
  return [...groups].map(([key, members]) => {
    const name = groupName(members, by, key);
    return { name: members.length > 1 ? `${name} (${members.length} runs)` : name, runs: members };
  });
}

// Quotes text as a CSV field that no spreadsheet treats as a formula.
const csvText = (text) => `"${/^\s*[=+\-@]/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;

function csvLink(curves, xKey) {
  const rows = curves.flatMap(({ key, series }) =>
    series.flatMap(({ name, points }) => points.map(({ x, y, low, high, count }) => [csvText(name), key, x, y, low, high, count].join())),
  );
  const text = [`group,metric,${xKey},mean,low,high,runs`, ...rows, ""].join("\n");
  return element("a", { download: "curves.csv", href: URL.createObjectURL(new Blob([text], { type: "text/csv" })) }, "These numbers as CSV");
}

const CHARTS = {
  Learning: { eval_return: "Return in evaluation", episode_return: "Return in training", episode_length: "Episode length" },
  "Strength in self-play": {
    ladder_rollouts: "Rollouts of the ladder's opponent",
    ladder_points: "Share of the points against that opponent",
    past_points: "Share of the points against the weights of half as many steps",
  },
  Losses: {
    policy_loss: "Policy",
    value_loss: "Value",
    reward_loss: "Reward",
    consistency_loss: "Consistency",
    gradient_norm: "Gradient norm",
    policy_entropy: "Policy entropy, over that of a uniform choice",
    latent_spread: "Spread of the latent states",
  },
  Throughput: {
    "env_steps/s": "Steps a second",
    "updates/s": "Updates a second",
    simulations_per_thread_second: "Simulations a second, for each acting thread",
    resident_bytes: "Memory, in bytes",
  },
};

function curvesView(runs, differing, firstGrouping) {
  const X_KEYS = { "environment steps": "env_steps", seconds: "seconds" };
  const choice = (label, names) => element("select", { ariaLabel: label, onchange: draw }, ...names.map((name) => element("option", { value: name }, name)));
  const against = choice("Against", Object.keys(X_KEYS));
  const grouping = choice("Group by", [...new Set([firstGrouping || ALL_BUT_SEED, ALL_BUT_SEED, NOTHING, ...differing])]);
  const download = element("span");
  const body = element("div");

  function draw() {
    const groups = groupsOf(runs, grouping.value);
    const xKey = X_KEYS[against.value];
    const curves = [];
    const chart = ([key, title]) => {
      const series = groups.map((group) => ({ name: group.name, points: meanCurve(group.runs, key, xKey) }));
      curves.push({ key, series });
      return lineChart({ title, xTitle: against.value, series });
    };
    const section = (title, charts) => (charts.some(Boolean) ? [heading(title), element("div", { className: "charts" }, ...charts)] : []);
    body.replaceChildren(
      legend(groups.map((group) => group.name)),
      groups.length < runs.length ? note("A line is the mean of its runs, and the band its 95% confidence interval.") : "",
      ...Object.entries(CHARTS).flatMap(([title, charts]) => section(title, Object.entries(charts).map(chart))),
    );
    download.replaceChildren(csvLink(curves, xKey));
  }

  draw();
  const controls = [element("label", {}, "Against ", against), runs.length > 1 ? element("label", {}, "Group by ", grouping) : "", download];
  return element("section", {}, element("p", { className: "controls" }, ...controls), body);
}
