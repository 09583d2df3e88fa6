// Starting a run that goes on by itself, and running the bar once.
import { setTimeout as sleep } from "node:timers/promises"
import { LoopError } from "../api/basics.js"
import { startForAgent } from "../api/delegate.js"
import type { Located } from "../api/find.js"
import { readSummary } from "../api/status.js"
import type { Exit, Run } from "../api/types.js"
import { endingOf, reasonOf } from "../api/words.js"
import { checkText, quoted, standing } from "./results.js"

/** Most refusals come at once. Those that need git or the baseline's checks come before the first turn. */
const FIRST_TURN_MS = 25_000
const MAX_WARNINGS = 5
const MAX_CHECKS = 20

export async function start(loop: Located, signal: AbortSignal): Promise<{ lines: string[]; goesOn: Promise<Exit> }> {
  const cursor = Date.now()
  const { run } = await startForAgent(loop, { signal })
  const warnings: string[] = []
  const exit = await Promise.race([untilFirstTurn(run, warnings), sleep(FIRST_TURN_MS, undefined, { ref: false })])
  if (exit) refuseOnError(exit, "start")
  const lines = [
    exit ? "The run has ended already." : "Started. It goes on without this conversation.",
    ...warnings.slice(0, MAX_WARNINGS).flatMap((message) => quoted(`warning: ${message}`, 500)),
    ...standing(readSummary(loop.dir, loop), loop),
    `cursor: ${cursor}`,
  ]
  return { lines, goesOn: run.done() }
}

export async function check(loop: Located, signal: AbortSignal): Promise<string[]> {
  const { run, history } = await startForAgent(loop, { signal, checkOnly: true })
  refuseOnError(await run.done(), "check")
  const summary = readSummary(history.dir, history)
  return [
    ...summary.checks.slice(0, MAX_CHECKS).flatMap((result) => quoted(checkText(result))),
    ...standing(summary, history),
  ]
}

/** Resolves with the exit if the run ends before a worker has begun. */
async function untilFirstTurn(run: Run, warnings: string[]): Promise<Exit | undefined> {
  for await (const event of run) {
    if (event.type === "warning") warnings.push(event.message)
    if (event.type === "phase-start" && event.phase === "execute") return undefined
  }
  return run.done()
}

function refuseOnError(exit: Exit, tool: string): void {
  if (endingOf(exit) !== "error") return
  const problem = ["It ended with an error:", ...quoted(reasonOf(exit), 3000)].join("\n")
  throw new LoopError("run-failed", problem, `Once that is mended, call \`${tool}\` again.`)
}
