// `loop.check()`: a definition's bar, run to its end with no worker.
import { basename, dirname, join, resolve } from "node:path"
import { type Ending, endingOf, reasonOf } from "../../core/endings.js"
import type { LoopSpec } from "../../plan/functions.js"
import { baselineAt } from "../../run/check/baseline.js"
import { asCheck, type PreparedCheck, withBarAt } from "../../run/check/prepare.js"
import type { RunOptions } from "../../run/options.js"
import { startRun } from "../../run/start.js"
import type { LoopEvent } from "../../state/events.js"
import { loopDir } from "../../state/paths.js"
import { readSummary } from "../../state/status.js"
import type { LoopSummary } from "../../state/summary.js"
import { isRepository, realPath, treeTop } from "../../workspace/repository.js"

export interface LoopCheckOptions extends Pick<RunOptions, "signal" | "ask" | "env"> {
  /** A branch, tag or commit to take as the baseline. A .loop file's bar is read from it too. */
  since?: string
  /** Gets each event as it happens. If it throws, the check is cancelled and rejects with that error. */
  onEvent?(event: LoopEvent): void
}

/** `id` names the history that holds the verdict, for `Loop.open`. `checks` are the latest results in it. */
export interface LoopCheckResult extends Pick<LoopSummary, "id" | "checks" | "question"> {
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
  { since, onEvent, ...given }: LoopCheckOptions,
): Promise<LoopCheckResult> {
  const { env = process.env } = given
  const finish = async ({ spec, options }: PreparedCheck): Promise<LoopCheckResult> => {
    const run = startRun(spec, { ...given, ...options })
    try {
      for await (const event of run) onEvent?.(event)
    } catch (error) {
      run.cancel()
      await run.done()
      throw error
    }
    const exit = await run.done()
    const { id, checks, question } = readSummary(loopDir(spec.root, spec.name, env))
    return { ok: endingOf(exit) === "met", ending: endingOf(exit), reason: reasonOf(exit), id, checks, question }
  }
  if (since === undefined) return finish(asCheck(read()))
  const path = file && join(realPath(dirname(file)), basename(file))
  return withBarAt(await baselineAt(topOf(read, path), since, env), { path, read }, finish, env)
}

/** A file in a repository is not read here: the work tree's version may be broken, and has no say. */
function topOf(read: () => LoopSpec, path: string | undefined): string {
  const top = path && treeTop(dirname(path))
  if (top && isRepository(top)) return top
  const { root, plan } = read()
  return treeTop(resolve(root, plan.workspace))
}
