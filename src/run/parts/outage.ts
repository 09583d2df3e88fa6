// When the database is down or the agent is logged out, every item fails. Going on would pay for each of them in vain.
import { loopsIn, type Part } from "../../core/composition/parts.js"
import { own } from "../../core/composition/state.js"
import { endingOf, reasonOf } from "../../core/endings.js"
import type { CheckResult } from "../../core/events.js"
import type { Exit } from "../../core/results.js"
import { withoutVarying } from "../../process/output.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readCheckOutput } from "../../state/history.js"
import { readJournal } from "../../state/journal.js"
import { dirOf, type PartsContext } from "./context.js"

const IN_A_ROW = 3

/** Stops the run once several parts in a row have been parked for one cause. The next run takes them up again. */
export function noteFailure(ctx: PartsContext, part: Part, exit: Exit): void {
  const { failures, journal } = ctx
  const cause = causeOf(ctx, part, exit)
  if (cause === undefined || failures[0]?.cause !== cause) failures.length = 0
  if (cause === undefined || failures.push({ path: part.path, cause }) < IN_A_ROW) return
  for (const { path } of failures) journal.record({ type: "retried", path, renew: true })
  const reason = [
    `${failures.length} parts in a row failed in the same way, so the cause is likely outside them, and no other was begun.`,
    reasonOf(exit),
  ].join("\n")
  ctx.results.stops.set(ctx.whole.path, { settled: false, cause: "error", reason })
}

function causeOf({ session, journal }: PartsContext, part: Part, exit: Exit): string | undefined {
  const loop = loopsIn(part).findLast(({ path }) => own(journal.state.entered, path))
  if (!loop || !part.unit?.keepGoing) return undefined
  // Otherwise parts that are merely alike would stop every run, and those after them would never be reached.
  if (own(journal.state.retried, part.path)) return undefined
  // An agent that crashes, or judges who give no vote, say nothing about the part.
  if (endingOf(exit) === "error") return "an error"
  const dir = dirOf(session, loop)
  const { opening, last } = readJournal(dir, LOOP_FOLD).state
  if (last?.work?.plea?.kind === "blocked") return withoutVarying(last.work.plea.text)
  const wordsOf = (result: CheckResult): string =>
    `${withoutVarying(readCheckOutput(dir, result)).trim() || result.id}\n${withoutVarying(result.summary)}`
  const failed = (results: CheckResult[] = []): string =>
    results.flatMap((result) => (result.status === "passed" ? [] : wordsOf(result))).join("\n")
  // The work made no difference to what the checks say.
  const now = failed(last?.results)
  return now && now === failed(opening?.results) ? now : undefined
}
