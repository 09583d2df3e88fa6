import type { CheckResult, TakenUp } from "./events.js"
import type { Running } from "./state.js"

/** The state of a parked loop that goes on. It keeps its history, its notes and its rulings. */
export function takenUp(state: Running, { renew, trees, sameWork }: TakenUp): Running {
  const next = { ...state, ...(renew && renewed(state)) }
  if (!trees) return next
  const { opening, last, attempt, answers } = next
  const carried = Object.entries(sameWork && attempt ? answers : {}).map(([id, answer]) => [
    id.replace(`:${attempt?.tree}:`, `:${trees.tree}:`),
    answer,
  ])
  return {
    ...next,
    // Or its judges would be shown the other parts' work as its own.
    opening: opening && { ...opening, tree: trees.baseline, takenUp: true, results: unpinned(opening.results) },
    last: last && { ...last, results: last.results && unpinned(last.results) },
    answers: { ...answers, ...Object.fromEntries(carried) },
    // Going back to any earlier tree would undo the other parts' work.
    attempt: attempt && { ...attempt, before: trees.tree },
    progress: { ...next.progress, kept: undefined, best: undefined },
    rollback: undefined,
  }
}

/** A relative target must take the new baseline too, or the other parts' gains would count as its own. */
function unpinned(results: CheckResult[]): CheckResult[] {
  return results.map(({ metric, ...rest }) => ({
    ...rest,
    ...(metric && { metric: { ...metric, baseline: metric.baseline && { ...metric.baseline, tree: undefined } } }),
  }))
}

function renewed({ round, usd, progress, last, opening }: Running): Partial<Running> {
  const verdict = last?.verdict.ok === false && last.verdict.impossible && { ...last.verdict, impossible: false }
  return {
    since: { round, usd },
    // What made the checks fail may have been outside the tree, and mended since. So they run before any worker is paid,
    // and their turning green is neither taken for luck nor for proof.
    ...{ edited: true, red: [], opening: opening && { ...opening, alreadyGreen: true } },
    progress: { ...progress, flat: 0, seen: [] },
    ...(verdict && { settled: undefined, carried: undefined, last: { ...last, verdict } }),
  }
}
