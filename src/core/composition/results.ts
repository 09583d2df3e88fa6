// What one run of a pipeline or flow has found out from its loops. The next run starts with none of it: like a single
// loop, it trusts only the checks that it ran itself. Each result here stands in that loop's own journal.
import { endingOf, isMet, reworded } from "../endings.js"
import type { Exit } from "../results.js"
import { isWithin, type LoopPart } from "./parts.js"

export interface PartResults {
  /** By path: the endings that keep this run from going on, until their parts are parked. */
  stops: Map<string, Exit>
  /** By path: how the user's loops came out when they were verified with no worker. */
  checked: Map<string, Exit>
  /** By path: the results of joint checks that no later work has made void. */
  joint: Map<string, LoopResult & { group: string }>
  /** By path: how often each joint check has been run. */
  tries: Map<string, number>
  /** The loops whose votes, or a person's yes, are about files that have changed since. */
  outdated: Set<string>
  /** Every loop's votes have been held against the tree on which the final check passed. */
  compared: boolean
}

export interface LoopResult {
  exit: Exit
  /** A worker could take turns, as against a check alone. */
  worked: boolean
  /** The work tree, as an absolute path, and the tree and bar of the loop's latest verdict. */
  top: string
  tree: string
  bar: string
}

export function noResults(): PartResults {
  return {
    ...{ stops: new Map(), checked: new Map(), joint: new Map(), tries: new Map() },
    ...{ outdated: new Set(), compared: false },
  }
}

/** Adds to `results` in place, since a copy for each loop would make a list cost the square of its length. */
export function noteLoop(results: PartResults, { path, joins }: LoopPart, result: LoopResult): void {
  const { worked, top, tree } = result
  const exit = aboutPart(path, result.exit)
  if (!isMet(exit) && (worked || !isRed(exit))) return void results.stops.set(path, exit)

  // A joint check holds for one tree. A worker may have changed any tree, and a check its own, as a formatter does.
  for (const [other, earlier] of results.joint) {
    if (isWithin(path, earlier.group) && (worked || (earlier.top === top && earlier.tree !== tree)))
      results.joint.delete(other)
  }
  if (joins) {
    results.tries.set(path, (results.tries.get(path) ?? 0) + (worked ? 0 : 1))
    results.joint.set(path, { ...result, exit, group: joins.group })
    results.compared = false
    return
  }
  if (!worked) results.checked.set(path, exit)
  results.outdated.delete(path)
}

/** Whether a verification reached a verdict against the tree, as opposed to being cut short. */
export function isRed(exit: Exit): boolean {
  return ["not-yet", "impossible"].includes(endingOf(exit))
}

export function aboutPart(path: string, exit: Exit): Exit {
  return reworded(exit, (reason) => `${path}: ${reason}`)
}
