function overview(runs) {
  const last = (run, key) => run.columns[key]?.findLast((value) => value !== null);
  const rows = runs.map((run) => {
    const steps = last(run, "env_steps") ?? 0;
    const planned = percent(steps, Number(run.settings["train.env_steps"]));
    return [run.name, steps.toLocaleString("en"), planned, duration(last(run, "seconds") ?? 0), shortNumber(last(run, "eval_return"))];
  });
  return plainTable(["Run", "Steps", "Of those planned", "Time", "Last evaluation"], rows);
}

function warningsView(runs) {
  const found = runs.flatMap(({ name, warnings }) =>
    warnings.map(([problem, remedy]) => element("div", { className: "finding" }, element("strong", {}, problem), note(runs.length > 1 ? `${name}: ${remedy}` : remedy))),
  );
  return found.length > 0 ? found : [note("There is no sign of the usual failures.")];
}

function phasesView(runs) {
  const bar = ({ name, phases }) => {
    const all = Object.values(phases).reduce((sum, seconds) => sum + seconds);
    const parts = Object.entries(phases).map(([phase, seconds], index) => {
      const style = `flex-grow: ${(100 * seconds) / all}; background: ${seriesColour(index)}`;
      return element("span", { style, title: `${phase}: ${duration(seconds)}` }, seconds > 0.05 * all ? percent(seconds, all) : "");
    });
    return element("div", {}, note(`${name}: ${duration(all)}, summed over its threads`), element("div", { className: "shares" }, ...parts));
  };
  return [legend(Object.keys(runs[0].phases)), ...runs.map(bar)];
}

function settingsView(runs, differing) {
  const table = (keys, shown) => {
    const rows = keys.map((key) => [key, ...shown.map((run) => run.settings[key])]);
    return element("div", { className: "scrolls settings" }, plainTable(["Setting", ...shown.map((run) => run.name)], rows));
  };
  const all = element("details", {}, element("summary", {}, `Every setting of ${runs[0].name}`), table(Object.keys(runs[0].settings), [runs[0]]));
  if (runs.length === 1) return [heading("Settings"), all];
  return [heading("Settings that differ"), differing.length > 0 ? table(differing, runs) : note("None."), all];
}

{
  const { runs, episode, group_by: groupBy } = DATA;
  const differing = Object.keys(runs[0].settings).filter((key) => runs.some((run) => run.settings[key] !== runs[0].settings[key]));
  document.body.append(
    element("h1", {}, document.title),
    overview(runs),
    ...warningsView(runs),
    curvesView(runs, differing, groupBy),
    heading("Where the time went"),
    ...phasesView(runs),
    ...settingsView(runs, differing),
    heading("An episode"),
    ...(typeof episode === "string" ? [note(episode)] : episodeView(episode, runs[0].name)),
  );
}
