// Judges from a run's curve whether it is learning.

const meanOf = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const lastOf = (run, key) => run.columns[key]?.findLast((value) => value !== null);

function varianceOfMean(values) {
  const mean = meanOf(values);
  return values.length < 2 ? 0 : meanOf(values.map((value) => (value - mean) ** 2)) / (values.length - 1);
}

// Whether the mean of `higher` is above that of `lower` by two standard errors.
function clearlyAbove(higher, lower) {
  const rounding = 1e-9 * Math.abs(meanOf(lower));
  return meanOf(higher) - meanOf(lower) > 2 * Math.sqrt(varianceOfMean(higher) + varianceOfMean(lower)) + rounding;
}

// The sign of the difference between a comparison's two means, or 0 if it is not significant at the 95% level.
function signOf(comparison, episodes) {
  const difference = comparison.agent - comparison.other;
  return Math.abs(difference) > studentT(episodes - 1) * comparison.standard_error + 1e-9 * Math.abs(comparison.other) ? Math.sign(difference) : 0;
}

// Training returns have far more points than evaluations, but in self-play they say nothing of strength.
function learningCurve(run) {
  const valuesOf = (key) => pointsOf(run, key, "env_steps").map((point) => point.y);
  if (run.columns.scored_episodes) return { what: "training return", values: valuesOf("episode_return") };
  return { what: "evaluation", values: valuesOf("eval_return") };
}

// A fixed opponent soon loses every game, so only the run's own past shows further progress.
function verdictWithRatings({ ratings }, verdict) {
  if (!Array.isArray(ratings) || verdict === "falling") return verdict;
  const latest = ratings.at(-1);
  const hasPassed = (earlier) => latest.elo - earlier.elo > Math.hypot(latest.margin, earlier.margin);
  if (hasPassed(ratings[Math.floor((ratings.length - 1) / 2)])) return "rising";
  return verdict !== "rising" && hasPassed(ratings[0]) ? "level" : verdict;
}

// The verdict is "rising", "level" after a gain, "falling" after a gain, "flat" or "unknown".
function trendOf(run) {
  const FEWEST_POINTS = 6;
  const { what, values } = learningCurve(run);
  if (values.length < FEWEST_POINTS) return { verdict: verdictWithRatings(run, "unknown") };
  const quarter = Math.max(Math.floor(values.length / 4), 2);
  const first = values.slice(0, Math.max(Math.floor(values.length / 20), 2));
  const [before, last] = [values.slice(-2 * quarter, -quarter), values.slice(-quarter)];
  const gain = Math.max(meanOf(before), meanOf(last)) - meanOf(first);
  // A change of under a twentieth of the gain is not worth acting on.
  const isWellAbove = (a, b) => clearlyAbove(a, b) && meanOf(a) - meanOf(b) > gain / 20;
  let verdict = "level";
  if (!clearlyAbove(last, first) && !clearlyAbove(before, first)) verdict = "flat";
  else if (isWellAbove(last, before)) verdict = "rising";
  else if (isWellAbove(before, last) && meanOf(before) - meanOf(last) > gain / 5) verdict = "falling";
  // A run may have done all its learning before the curve's first point. But a search of the real rules beats random
  // play even with no training.
  const { random, episodes } = run.baselines ?? {};
  if (verdict === "flat" && random && signOf(random, episodes) > 0 && run.settings["network.real_rules"] !== "true") verdict = "level";
  return { verdict: verdictWithRatings(run, verdict), what, first: meanOf(first), before: meanOf(before), last: meanOf(last) };
}
