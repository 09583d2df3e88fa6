// Running git and gh as their user would: with their settings, logins and hooks.
import { LoopError } from "../errors.js"
import type { Spawn } from "../process/child.js"
import { bound } from "../process/output.js"
import { runProcess } from "../process/run.js"
import { BOUNDED_MEMORY, runGit } from "../workspace/run-git.js"

export interface GitSite {
  top: string
  env: NodeJS.ProcessEnv
  spawn: Spawn
  signal?: AbortSignal
}

export interface Invocation {
  /** What to tell the user to do if it fails. */
  next: string
  env?: NodeJS.ProcessEnv
  input?: Buffer
}

const TIMEOUT_MS = 30 * 60_000
const COMPLAINT_CHARS = 4000
/** Set when we are started from a hook, and about that hook's repository. */
const REDIRECTING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY|NAMESPACE)$/

/** Nobody is there to answer a prompt. */
export function gitEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !REDIRECTING.test(name))
  return { ...Object.fromEntries(kept), GIT_TERMINAL_PROMPT: "0", GH_PROMPT_DISABLED: "1" }
}

/** Asks git something local that runs no hook. Empty if the answer is no. */
export async function askGit({ top, env }: Pick<GitSite, "top" | "env">, ...args: string[]): Promise<string> {
  return `${await runGit(args, { cwd: top, env: gitEnv(env), answers: [1, 128] })}`.trim()
}

/** Returns the program's standard output, or throws a LoopError with all that it said. */
export async function runAsUser(site: GitSite, [file = "", ...args]: string[], how: Invocation): Promise<string> {
  // Whatever outlives the program is ended, which must not befall a repack half-way.
  const settings =
    file === "git" ? ["gc.auto=0", "maintenance.auto=false", ...BOUNDED_MEMORY].flatMap((one) => ["-c", one]) : []
  const launch = { file, args: [...settings, ...args], cwd: site.top, env: { ...gitEnv(site.env), ...how.env } }
  let [stdout, said] = ["", ""]
  const { code, timedOut } = await runProcess(site.spawn, launch, {
    ...{ input: how.input, signal: site.signal, timeoutMs: TIMEOUT_MS },
    onOutput(text, stream) {
      if (stream === "stdout" && stdout.length < 1 << 20) stdout += text
      said = (said + text).slice(-16 * COMPLAINT_CHARS)
    },
  })
  if (code === 0) return stdout.trim()
  const command = [file, ...args.slice(0, file === "gh" ? 2 : 1)].join(" ")
  const what = timedOut ? "was stopped after 30 minutes" : "failed"
  throw new LoopError(`${file}-failed`, `\`${command}\` ${what}:\n${bound(said.trim(), COMPLAINT_CHARS)}\n`, how.next)
}
