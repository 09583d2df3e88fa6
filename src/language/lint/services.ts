// Mistakes in what a loop serves, needs and sets.

import { preflightLine } from "../../checks/preflight.js"
import { LoopError } from "../../errors.js"
import type { LoopPlan } from "../../plan/plan.js"
import { commandsAround, servicesOf } from "../../plan/settings/services.js"
import { variablesOf } from "../../workspace/variables.js"
import type { LintFinding } from "./finding.js"

const FIXED_PORT =
  /(?:--port[ =]|\s-p ?|\bPORT=|(?:localhost|127\.0\.0\.1|0\.0\.0\.0):|http\.server |runserver )(\d{2,5})\b/
const DETACHES =
  /(?<!&)&\s*$|--daemonize yes|\bdocker[ -](?:compose .*up|run)\b.* (?:-d|--detach)\b|\bpg_ctl\b.* start\b/

/** Also gives the environment that the loop's checks will have. */
export function lintServices(
  loop: LoopPlan,
  { root, cwd, env: shell }: { root: string; cwd: string; env: NodeJS.ProcessEnv },
): { findings: LintFinding[]; env: NodeJS.ProcessEnv } {
  const findings: LintFinding[] = []
  const tried = <T>(look: () => T): T | undefined => {
    try {
      return look()
    } catch (error) {
      if (!(error instanceof LoopError)) throw error
      findings.push({ rule: error.code, level: "error", problem: error.problem, suggestion: error.next })
      return undefined
    }
  }
  const warn = (rule: string, problem: string, suggestion?: string): void =>
    void findings.push({ rule, level: "warning", problem, suggestion })
  const env = { ...shell, ...tried(() => variablesOf(loop, root, shell)) }
  for (const line of commandsAround(loop))
    for (const problem of tried(() => preflightLine(line, { cwd, env })) ?? []) warn("not-runnable-yet", problem)
  for (const { name, command } of servicesOf(loop)) {
    const port = /\$\{?PORT\b/.test(command) ? undefined : FIXED_PORT.exec(command)?.[1]
    if (port) warn("fixed-port", `The service ${name} names port ${port}, but is given another.`, "Write $PORT there.")
    if (DETACHES.test(command))
      warn(
        "detached-service",
        `The service ${name} goes into the background, so it counts as dead.`,
        "Keep it in the foreground.",
      )
  }
  return { findings, env }
}
