function overview(runs) {
  const rows = runs.map((run) => {
    const steps = lastOf(run, "env_steps") ?? 0;
    const planned = percent(steps, Number(run.settings["train.env_steps"]));
    return [run.name, steps.toLocaleString("en"), planned, duration(lastOf(run, "seconds") ?? 0), shortNumber(lastOf(run, "eval_return"))];
  });
  return plainTable(["Run", "Steps", "Of those planned", "Time", "Last evaluation"], rows);
}

function ratingsView({ name, ratings }) {
  if (!ratings) return [];
  const title = heading("Ratings of the kept weights");
  if (typeof ratings === "string") return [title, note(ratings)];
  const points = ratings.map(({ env_steps: x, elo: y, margin }) => ({ x, y, low: y - margin, high: y + margin }));
  const rows = ratings.map(({ env_steps: steps, elo, margin, games }) => [steps.toLocaleString("en"), `${Math.round(elo)} ± ${Math.round(margin)}`, `${games}`]);
  return [
    title,
    note(`The weights that ${name} kept have played each other. The ratings' mean is 0, and each has its 95% confidence interval.`),
    element("div", { className: "charts ratings" }, lineChart({ title: "Elo", xTitle: "environment steps", series: [{ name, points }] }), element("div", {}, plainTable(["Steps", "Elo", "Games"], rows))),
  ];
}

function changesView(runs) {
  const rows = runs.flatMap(({ name, changes }) => changes.map(({ env_steps: steps, setting, from, to }) => [name, shortNumber(steps), ...[setting, from, to].map(settingText)]));
  return rows.length > 0 ? [heading("Settings that a resume changed"), plainTable(["Run", "At step", "Setting", "From", "To"], rows)] : [];
}

function phasesView(runs) {
  const bar = ({ name, phases }) => {
    const all = Object.values(phases).reduce((sum, seconds) => sum + seconds);
    const parts = Object.entries(phases).map(([phase, seconds], index) => {
      const style = `flex-grow: ${(100 * seconds) / all}; background: ${seriesColour(index)}`;
      return element("span", { style, title: `${phase}: ${duration(seconds)}` }, seconds > 0.05 * all ? percent(seconds, all) : "");
    });
    return [element("span", {}, `${name}: ${duration(all)}`), element("div", { className: "shares" }, ...parts)];
  };
  return [note("Times are summed over a run's threads."), legend(Object.keys(runs[0].phases)), element("div", { className: "timings" }, ...runs.flatMap(bar))];
}

function settingsView(runs, differing) {
  const table = (titles, rows) => element("div", { className: "scrolls settings" }, plainTable(titles, rows));
  const all = element("details", {}, element("summary", {}, `Every setting of ${runs[0].name}`), table(["Setting", "Value"], Object.entries(runs[0].settings)));
  if (runs.length === 1) return [heading("Settings"), all];
  const rows = runs.map((run) => [run.name, ...differing.map((key) => run.settings[key] ?? "")]);
  return [heading("Settings that differ"), differing.length > 0 ? table(["Run", ...differing], rows) : note("None."), all];
}

{
  const { runs, sweeps, episode, group_by: groupBy } = DATA;
  const keys = new Set(runs.flatMap((run) => Object.keys(run.settings)));
  const differing = [...keys].filter((key) => runs.some((run) => run.settings[key] !== runs[0].settings[key]));
  document.body.append(
    element("h1", {}, document.title),
    ...sweeps.map(sweepView),
    ...(runs.length === 1 ? [answersView(runs[0])] : answersOfAllView(runs)),
    ...ratingsView(runs[0]),
    curvesView(runs, differing, groupBy),
    heading("Steps and time"),
    overview(runs),
    ...phasesView(runs),
    ...settingsView(runs, differing),
    ...changesView(runs),
    heading("An episode"),
    ...(typeof episode === "string" ? [note(episode)] : episodeView(episode, runs[0].name)),
  );
}
