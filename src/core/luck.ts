// A check that was red and is green on the very same files passed by luck, or by state outside the tree.
import { barOf } from "./bar.js"
import type { CheckResult } from "./events.js"
import type { Attempt, Running, State } from "./state.js"

const REMEMBERED_TREES = 20

/** The record of red checks, with those of this attempt added. */
export function withRed({ red }: State, { tree, results = [] }: Attempt): State["red"] {
  const known = red.find((each) => each.tree === tree)?.ids ?? []
  const ids = [...new Set([...known, ...results.flatMap(({ id, status }) => (status === "passed" ? [] : id))])]
  return ids.length > known.length
    ? [...red.filter((each) => each.tree !== tree), { tree, ids }].slice(-REMEMBERED_TREES)
    : red
}

/** Only a worker's round is doubted: a loop with no worker, or a person's own check, is there to see the outside change. */
export function greenWithNoChange({ red, run }: Running, { tree, results = [], work }: Attempt): CheckResult[] {
  const wasRed = (work && red.find((each) => each.tree === tree)?.ids) || []
  const isOwn = (id: string): boolean => barOf(run.plan).machine.some((item) => item.id === id)
  return results.filter(({ id, status }) => status === "passed" && wasRed.includes(id) && isOwn(id))
}
