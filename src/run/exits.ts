// The exits that the core does not decide: they come from outside the journal.
import { tmpdir } from "node:os"
import type { Exit } from "../core/results.js"
import { LoopError, messageOf } from "../errors.js"
import { stateHome } from "../state/home.js"
import { shortageOf } from "../state/shortage.js"

export const CANCELLED: Exit = { settled: false, cause: "cancel", reason: "The run was stopped." }

export const OUTDATED: Exit = {
  settled: false,
  cause: "yield",
  reason: "The loop's file changed during the run. Run it again to use the new one.",
}

/** `workspaces` and the state folder of `env` are where a full disk is looked for, if the error names no file. */
export function exitOf(error: unknown, env: NodeJS.ProcessEnv, workspaces: string[] = []): Exit {
  const known = shortageOf(error, ...workspaces, tmpdir(), stateHome(env)) ?? error
  const reason = known instanceof LoopError ? known.message : `Unexpected error: ${messageOf(error)}`
  const outdated = error instanceof LoopError && error.code === "import-changed"
  return { settled: false, cause: outdated ? "yield" : "error", reason }
}
