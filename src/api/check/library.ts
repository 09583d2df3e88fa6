// `loop.check()`: a definition's bar, run to its end with no worker.

import { type Ending, endingOf, reasonOf } from "../../core/endings.js"
import type { LoopSpec } from "../../plan/functions.js"
import { asCheck, barPath, type PreparedCheck, withBarAt } from "../../run/check/prepare.js"
import type { RunOptions } from "../../run/options.js"
import { startRun } from "../../run/start.js"
import type { LoopEvent } from "../../state/events.js"
import { loopDir } from "../../state/paths.js"
import { readSummary } from "../../state/status.js"
import type { LoopSummary } from "../../state/summary.js"
import { allowing, type CheckFindings, findingsOf, readAllowed } from "./allow.js"

export interface LoopCheckOptions extends Pick<RunOptions, "signal" | "ask" | "env"> {
  /** A branch, tag or commit to take as the baseline. A .loop file's bar is read from it too. */
  since?: string
  /** Findings to allow in this check, each by its `digest`, as `--allow` does. */
  allow?: string[]
  /** Gets each event as it happens. If it throws, the check is cancelled and rejects with that error. */
  onEvent?(event: LoopEvent): void
}

/** `id` names the history that holds the verdict, for `Loop.open`. `checks` are the latest results in it. */
export interface LoopCheckResult extends Pick<LoopSummary, "id" | "checks" | "question">, CheckFindings {
  /** The bar is met, on exactly these files. */
  ok: boolean
  /** A red bar is `not-yet`. */
  ending: Ending
  reason: string
}

/** `read` reads the loop from `path`, which is `file` or its twin in the baseline. A loop in code has no file. */
export async function checkLoop(
  read: (path?: string) => LoopSpec,
  file: string | undefined,
  { since, onEvent, allow: ids, ...given }: LoopCheckOptions,
): Promise<LoopCheckResult> {
  const { env = process.env } = given
  const allow = readAllowed(ids, env)
  const finish = async ({ spec, options }: PreparedCheck): Promise<LoopCheckResult> => {
    const run = startRun(spec, { ...given, ...allowing(options, allow) })
    try {
      for await (const event of run) onEvent?.(event)
    } catch (error) {
      run.cancel()
      await run.done()
      throw error
    }
    const exit = await run.done()
    const summary = readSummary(loopDir(spec.root, spec.name, env))
    const [{ id, checks, question }, ending] = [summary, endingOf(exit)]
    return { ok: ending === "met", ending, reason: reasonOf(exit), id, checks, question, ...findingsOf(summary, allow) }
  }
  if (since === undefined) return finish(asCheck(read()))
  return withBarAt(since, { path: file && barPath(file), read: (path) => read(path || undefined) }, finish, env)
}
