// Where a loop stands. Reading it takes no lock and executes no config.

import { dirname, join } from "node:path"
import { nextStep, typed } from "../core/endings.js"
import { LoopError } from "../errors.js"
import { isCheckRecord } from "../run/check/name.js"
import { readFlags } from "../state/flags.js"
import { readIdentity } from "../state/identity.js"
import { loopsOf } from "../state/parts.js"
import { listLoops, readSummary, type UnreadableLoop } from "../state/status.js"
import type { LoopSummary } from "../state/summary.js"
import type { Located } from "./find.js"
import { howToAnswer } from "./words.js"

export { readStatus, readSummary, tryReadSummary } from "../state/status.js"

/** A row of `loop ls`. */
export type ListedLoop = LoopSummary | (UnreadableLoop & { state: "unreadable" })

/** Every loop that has run on this machine, the latest first. A part is under its pipeline or flow, in `parts`. */
export function list(env: NodeJS.ProcessEnv): ListedLoop[] {
  return listLoops(env).flatMap((loop): ListedLoop[] => {
    if ("unreadable" in loop) return [{ ...loop, state: "unreadable" }]
    return loop.parent ? [] : [loop]
  })
}

/** The ordinary loops that have run under this one: itself, or the parts of a pipeline or flow with their paths. */
export function leavesOf(summary: LoopSummary): { loop: LoopSummary; path?: string }[] {
  return summary.parts ? loopsOf(summary.parts) : [{ loop: summary }]
}

/** For a command that has nothing to act on before the first run. */
export function summaryOfRun(located: Omit<Located, "file">): LoopSummary {
  const summary = readSummary(located.dir, located)
  if (summary.updatedAt > 0) return summary
  const problem = `The loop "${located.name}" has not run yet.`
  throw new LoopError("never-ran", problem, `Start it with ${typed("run", located)}.`)
}

/**
 * What to run or stop in place of `loop`, with the flags of its latest run. A part has no process of its own, so that
 * is its pipeline or flow.
 */
export function wholeOf(loop: Pick<Located, "dir" | "target">): Pick<Located, "dir" | "target"> & { flags: string[] } {
  const parent = readIdentity(loop.dir)?.parent
  const { dir, target } = parent ? { dir: join(dirname(loop.dir), parent), target: `--loop ${parent}` } : loop
  return { dir, target, flags: readFlags(dir) }
}

/** What to do next about a loop, as a sentence with its commands between backticks. */
export function nextFor(summary: LoopSummary, loop: Pick<Located, "dir" | "target">): string {
  const { state, question } = summary
  const whole = wholeOf(loop)
  const run = typed("run", whole)
  if (state === "running") return `See its rounds with ${typed("log", loop)}, or end it with ${typed("stop", loop)}.`
  if (state === "new") return `Start it with ${run}.`
  if (state === "not-yet")
    return isCheckRecord(summary.name) ? "Check again with `loop check`." : `Work at it with ${run}.`
  if (state === "waiting" && question?.answered) return `It has been answered. Go on with ${run}.`
  if (state === "waiting" && summary.running) return howToAnswer(whole.target, question)
  return nextStep(state === "interrupted" ? "cancel" : state, whole.target, question, whole.flags)
}
