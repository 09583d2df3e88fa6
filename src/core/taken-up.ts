import type { TakenUp } from "./events.js"
import type { Running } from "./state.js"

/** The state of a parked loop that goes on. It keeps its history, its notes and its rulings. */
export function takenUp(state: Running, { renew, trees, sameWork }: TakenUp): Running {
  const next = { ...state, ...(renew && renewed(state)) }
  if (!trees) return next
  const { opening, attempt, answers } = next
  const carried = Object.entries(sameWork && attempt ? answers : {}).map(([id, answer]) => [
    id.replace(`:${attempt?.tree}:`, `:${trees.tree}:`),
    answer,
  ])
  return {
    ...next,
    // Or its judges would be shown the other parts' work as its own.
    opening: opening && { ...opening, tree: trees.baseline },
    answers: { ...answers, ...Object.fromEntries(carried) },
    // Going back to any earlier tree would undo the other parts' work.
    attempt: attempt && { ...attempt, before: trees.tree },
    progress: { ...next.progress, kept: undefined },
    rollback: undefined,
  }
}

function renewed({ round, usd, progress, last }: Running): Partial<Running> {
  const verdict = last?.verdict.ok === false && last.verdict.impossible && { ...last.verdict, impossible: false }
  return {
    since: { round, usd },
    progress: { ...progress, flat: 0, seen: [] },
    ...(verdict && { settled: undefined, carried: undefined, last: { ...last, verdict } }),
  }
}
