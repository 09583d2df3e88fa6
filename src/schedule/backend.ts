import type { SpawnSyncOptions } from "node:child_process"
import { join } from "node:path"
import spawn from "cross-spawn"
import { LoopError } from "../api/basics.js"
import { loopDir, loopsDir } from "../api/host.js"
import { bound, createRedactor, printable } from "../api/text.js"
import { entryDir, type ScheduleEntry } from "./entries.js"
import type { Expression } from "./expression.js"

/** A scheduler on this machine. All it does is start `tickCommand` at the expression's times. */
export interface Backend {
  /** Throws a LoopError, having changed nothing, if it cannot express the entry or refuses it. */
  install(entry: ScheduleEntry, expression: Expression, env: NodeJS.ProcessEnv): void
  /** Says whether it was there. Safe to repeat. The scheduler may end a running tick, also the one that calls this. */
  remove(id: string, env: NodeJS.ProcessEnv): boolean
  has(id: string, env: NodeJS.ProcessEnv): boolean
}

/** The entry's folder tells the tick where all state is, so the command needs no environment. */
export function tickCommand(entry: ScheduleEntry, env: NodeJS.ProcessEnv): [string, ...string[]] {
  return [entry.node, entry.cli, "cron", "tick", entryDir(entry.id, env)]
}

export function stateDirOf(entry: ScheduleEntry, env: NodeJS.ProcessEnv): string {
  // In a container the project has another path, and so the loop another id.
  return entry.backend === "inside-modal" ? loopDir(entry.root, entry.name, env) : join(loopsDir(env), entry.loopId)
}

export interface ProgramOutput {
  ok: boolean
  stdout: Buffer
  /** Its error message, redacted and safe to print. */
  said: string
}

/** Runs a scheduler's own program. `missing` says what to do if it is not installed. */
export function runProgram(
  program: string,
  args: string[],
  missing: string,
  call: Pick<SpawnSyncOptions, "input" | "cwd" | "timeout"> & { env: NodeJS.ProcessEnv },
): ProgramOutput {
  const result = spawn.sync(program, args, { timeout: 60_000, maxBuffer: 2 ** 28, windowsHide: true, ...call })
  if ((result.error as NodeJS.ErrnoException | undefined)?.code === "ENOENT")
    throw new LoopError("scheduler-missing", `The program "${program}" is not on PATH.`, missing)
  const said = result.stderr?.toString().trim() || result.error?.message || result.stdout.toString().trim()
  return {
    ok: result.status === 0,
    stdout: result.stdout,
    said: printable(bound(createRedactor(call.env).text(said), 2000)),
  }
}

export function requireSuccess(output: ProgramOutput, command: string): ProgramOutput {
  if (output.ok) return output
  throw new LoopError("scheduler-failed", `\`${command}\` failed: ${output.said}`, "Mend that, and try again.")
}
