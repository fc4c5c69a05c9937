// The five questions that open a report. Each function answers one for one run, with a short verdict and a sentence.

function isItLearning(run) {
  const { verdict, what, first, before, last } = trendOf(run);
  if (verdict === "unknown") return ["Cannot tell", "The run has too few scores to show a trend."];
  const verdicts = { rising: "Yes, still improving", level: "Yes, but not clearly of late", falling: "It did, and then got worse", flat: "Not yet" };
  const course = !what ? "" : `The ${what} began at ${shortNumber(first)}. It averaged ${shortNumber(before)} in the third quarter of its curve, and ${shortNumber(last)} in the last.`;
  const rated = Array.isArray(run.ratings) ? ` Its rating has changed by ${Math.round(run.ratings.at(-1).elo - run.ratings[0].elo)} Elo since the first kept weights.` : "";
  return [verdicts[verdict], course + rated];
}

// `verdicts` are for an agent that is worse, not clearly different, and better.
function comparedWith(run, key, rival, verdicts) {
  if (typeof run.baselines === "string") return ["Not measured", run.baselines];
  const { [key]: comparison, episodes, in_matches: inMatches } = run.baselines;
  if (!comparison) return ["Not measured", "The time for playing ran out. Raise --time, or lower --episodes."];
  const { agent, other } = comparison;
  const margin = studentT(episodes - 1) * comparison.standard_error;
  const sentence = inMatches
    ? `In ${episodes} games against ${rival}, the agent takes ${percent(agent, 1)} ± ${percent(margin, 1)} of the points. A fair share is ${percent(other, 1)}.`
    : `On the same ${episodes} episodes, the agent scores ${shortNumber(agent)} and ${rival} scores ${shortNumber(other)}. The difference is ${shortNumber(agent - other)} ± ${shortNumber(margin)}.`;
  return [verdicts[signOf(comparison, episodes) + 1], sentence, inMatches ? percent(agent, 1) : `${shortNumber(agent)} vs ${shortNumber(other)}`];
}

const againstRandomPlay = (run) => comparedWith(run, "random", "random play", ["Worse", "No clear difference", "Better"]);
const doesSearchHelp = (run) => comparedWith(run, "policy", "its own policy without search", ["No, it hurts", "No clear difference", "Yes"]);

// The activities that take the time, longest first.
function activitiesOf({ phases }) {
  const { environment, select, network, backup, replay, update, checkpoint } = phases;
  const all = Object.values(phases).reduce((sum, seconds) => sum + seconds);
  const seconds = { search: select + network + backup, learning: replay + update, "the environment": environment, checkpoints: checkpoint };
  seconds.waiting = all - Object.values(seconds).reduce((sum, each) => sum + each);
  return Object.entries(seconds).map(([name, each]) => ({ name, share: each / all })).sort((a, b) => b.share - a.share);
}

function whereDoesTheTimeGo(run) {
  const activities = activitiesOf(run).filter(({ share }) => share >= 0.01);
  if (activities.length === 0) return ["Not measured", "The run has logged no timings yet."];
  const shares = activities.map(({ name, share }) => `${Math.round(100 * share)}% to ${name}`);
  const [{ name, share }] = activities;
  return [name[0].toUpperCase() + name.slice(1), `The threads give ${new Intl.ListFormat("en").format(shares)}.`, percent(share, 1)];
}

const REMEDIES_FOR_TIME = {
  search: "Search takes most of the time. A lower actor.simulations plays more games in it.",
  learning: "Learning takes most of the time. If steps are cheap, lower train.updates_per_step.",
  "the environment": "The environment takes most of the time. Step one in Python in several processes with env.workers, or learn more from each step with train.updates_per_step.",
  checkpoints: "Checkpoints take most of the time. Raise checkpoint.seconds.",
  waiting: "The threads wait for most of the time. Raise actor.games and train.batch_size, or use fewer threads.",
};

// Each piece of advice is a short verdict and a sentence. The most pressing come first.
function adviceFor(run) {
  const advice = run.warnings.map(([problem, remedy]) => ["Heed a warning", `${problem} ${remedy}`]);
  const { verdict } = trendOf(run);
  const { policy, episodes, simulations } = run.baselines ?? {};
  const searchSign = policy && simulations > 0 ? signOf(policy, episodes) : undefined;
  const [longest] = activitiesOf(run);
  if (verdict === "rising") advice.push(["Train for longer", "It is still improving, so resume it with a higher train.env_steps."]);
  if (verdict === "falling") advice.push(["Use the best weights", "It has been better than it is. Play it with --weights best, or resume with a lower optimizer.learning_rate."]);
  if (verdict === "flat" && advice.length === 0) advice.push(["Train for longer", "Nothing shows progress yet. If a longer run does not either, check that the actions affect the reward."]);
  if (searchSign < 0) advice.push(["Search less deeply", "The search exploits errors of the model. Try search.max_depth = 1."]);
  if (searchSign > 0) advice.push(["Try more simulations", `Search helps at ${simulations} simulations, so try more when you play the agent.`]);
  if (verdict === "level" && searchSign === 0) advice.push(["Play without search", "The policy alone plays about as well, so 0 simulations would make the agent's moves much cheaper."]);
  if (verdict === "level") advice.push(["Sweep, if you need more", "If the score is not good enough, muzero sweep searches for better settings."]);
  if (longest.share > 0.6) advice.push(["Save time", REMEDIES_FOR_TIME[longest.name]]);
  return advice;
}

function whatShouldIChange(run) {
  const advice = adviceFor(run);
  if (advice.length === 0) return ["Nothing stands out", "There is no sign of the usual failures."];
  return [advice[0][0], advice.map(([, sentence]) => sentence)];
}

const QUESTIONS = {
  "Is it learning?": isItLearning,
  "How does it stand against random play?": againstRandomPlay,
  "Does search help?": doesSearchHelp,
  "Where does the time go?": whereDoesTheTimeGo,
  "What should I change?": whatShouldIChange,
};

function answersView(run) {
  const card = ([question, answer]) => {
    const [verdict, detail] = answer(run);
    const body = Array.isArray(detail) ? element("ul", {}, ...detail.map((sentence) => element("li", {}, sentence))) : element("p", {}, detail);
    return element("div", { className: "answer" }, element("h3", {}, question), element("strong", {}, verdict), body);
  };
  return element("div", { className: "answers" }, ...Object.entries(QUESTIONS).map(card));
}

// With several runs, each question counts their verdicts, and a table has each run's own.
function answersOfAllView(runs) {
  const answers = runs.map((run) => Object.values(QUESTIONS).map((answer) => answer(run)));
  const card = (question, index) => {
    const counts = new Map();
    for (const { [index]: [verdict] } of answers) counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
    const [commonest, ...others] = [...counts].sort((a, b) => b[1] - a[1]).map(([verdict, count]) => `${verdict} (${count} of ${runs.length})`);
    return element("div", { className: "answer" }, element("h3", {}, question), element("strong", {}, commonest), ...others.map((text) => element("p", {}, text)));
  };
  const chosen = element("div");
  const choose = (run) => chosen.replaceChildren(heading(run.name), answersView(run));
  const cell = ([verdict, , figure]) => (figure ? `${verdict}: ${figure}` : verdict);
  const rows = runs.map((run, i) => [element("button", { onclick: () => choose(run) }, run.name), ...answers[i].map(cell)]);
  return [
    element("div", { className: "answers of-all" }, ...Object.keys(QUESTIONS).map(card)),
    note("Click a run for its answers in full."),
    element("div", { className: "scrolls verdicts" }, plainTable(["Run", "Learning", "Against random play", "Search helps", "Time", "First advice"], rows)),
    chosen,
  ];
}
