// Makes a new copy of the project ready to be worked in.

import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { LoopError } from "../errors.js"
import { formatDuration } from "../plan/duration.js"
import type { LoopSpec } from "../plan/functions.js"
import { loopPlansOf } from "../plan/loops.js"
import { setUpHint } from "../plan/settings/services.js"
import type { Spawn } from "../process/child.js"
import { BoundedText } from "../process/output.js"
import { createRedactor } from "../process/redact.js"
import { runProcess, shell } from "../process/run.js"
import { during } from "../process/steps.js"
import { inTree } from "./names.js"
import { realPath, treeTop } from "./repository.js"
import { setUpSpawn, type UsersText } from "./sandbox/commands.js"
import { variablesOf } from "./variables.js"
import { redirected } from "./view.js"

interface SetUpContext {
  spawn: Spawn
  env: NodeJS.ProcessEnv
  signal?: AbortSignal
}

const SETUP_MS = 60 * 60_000

/** Runs each `set up with` line of `spec` in the copy at `top`. Give `usersText` if the copy may hold a worker's files. */
export async function setUpCopy(
  spec: Pick<LoopSpec, "root" | "plan">,
  top: string,
  ctx: SetUpContext,
  usersText?: UsersText,
): Promise<void> {
  const done = new Set<string>()
  for (const loop of loopPlansOf(spec.plan)) {
    const { setUp, workspace } = loop
    if (!setUp) continue
    const home = realPath(resolve(spec.root, workspace))
    const cwd = join(top, inTree(treeTop(home), home) ?? "")
    if (done.has(`${cwd} ${setUp}`) || !existsSync(cwd)) continue
    done.add(`${cwd} ${setUp}`)
    const variables = variablesOf(loop, spec.root, ctx.env)
    const env = redirected({ ...ctx.env, ...variables }, treeTop(home), top)
    const spawn = await setUpSpawn(ctx.spawn, spec, cwd, env, usersText, Object.keys(variables))
    const problem = await setUpProblem(setUp, cwd, { ...ctx, spawn, env })
    const next = "It must work in a fresh copy. It is confined as the checks are: `may write` and `may use` apply."
    if (problem) throw new LoopError("set-up-failed", problem, next + setUpHint(loop))
  }
}

/** Runs a set-up command, and says how it failed, if it did. */
export async function setUpProblem(
  line: string,
  cwd: string,
  { spawn, env, signal }: SetUpContext,
): Promise<string | undefined> {
  const output = new BoundedText(2000)
  const onOutput = (text: string): void => output.add(text)
  const exit = await during(createRedactor(env).text(`setting up a copy with \`${line}\``), () =>
    runProcess(spawn, { ...shell(line), cwd, env }, { signal, timeoutMs: SETUP_MS, onOutput }),
  )
  if (exit.code === 0) return undefined
  const how = exit.timedOut ? `did not finish in ${formatDuration(SETUP_MS)}` : `ended with ${exit.signal ?? exit.code}`
  return createRedactor(env).text(`The set-up command \`${line}\` ${how}.\n${output.toString().trim()}\n`)
}
