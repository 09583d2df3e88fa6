// Waiting for what is not the worker's to mend, such as a shared database.
import { execute } from "../checks/execute.js"
import type { CheckRunContext } from "../checks/outcome.js"
import { LoopError } from "../errors.js"
import { formatDuration } from "../plan/duration.js"
import { NEED_MS, type Need } from "../plan/settings/services.js"
import { bound } from "../process/output.js"
import { waitFor } from "./wait.js"

/** A client may wait for ever on a server that is down, and never notice that it is back. */
const TRY_MS = 60_000

/** Says whether any of `needs` was down and has come back. Throws a LoopError for one that has not, in its time. */
export async function awaitNeeds(
  needs: Need[],
  context: CheckRunContext,
  warn: (message: string) => void,
): Promise<boolean> {
  let wasDown = false
  for (const { command, withinMs: ms = NEED_MS } of needs) {
    const once = { ...context, timeoutMs: Math.min(TRY_MS, Math.max(ms, 10_000)) }
    let last = await execute(command, once)
    if (last.code === 0 || context.signal.aborted) continue
    wasDown = true
    warn(`The loop needs \`${command}\` to pass (${last.ending}). Waiting for up to ${formatDuration(ms)}.`)
    const passes = async (signal: AbortSignal): Promise<boolean> => {
      const tried = await execute(command, { ...once, signal })
      if (!signal.aborted) last = tried
      return tried.code === 0
    }
    if ((await waitFor(passes, { ms, longestPauseMs: 3000, signal: context.signal })) || context.signal.aborted)
      continue
    const output = last.output.trim() && `\n${bound(last.output.trim(), 1000)}\n`
    throw new LoopError(
      "need-unmet",
      `The loop needs \`${command}\` to pass, and for ${formatDuration(ms)} it did not (${last.ending}).${output}`,
      "Bring that up and run again: the work so far is kept. The command is confined as the checks are.",
    )
  }
  return wasDown && !context.signal.aborted
}
