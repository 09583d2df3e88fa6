// Whether this process was started from within a run.
import { MARKS } from "../process/family.js"
import { listProcesses } from "../process/table.js"
import { listLoops } from "../state/status.js"

const SET_BY_A_RUN = [MARKS, "LOOP_SLOT", "LOOP_ROLE"]
const IN_ENVIRONMENT = new RegExp(`(?:^|[\\0 ])(?:${SET_BY_A_RUN.join("|")})=[^\\0 ]`)

/**
 * True in an agent's turn, and in a check. An agent program may strip the environment of what it starts, so those of
 * the ancestors are read too. It may also keep its own from being read, so a loop's live owner among them counts.
 */
export async function isInsideRun(env: NodeJS.ProcessEnv): Promise<boolean> {
  if (SET_BY_A_RUN.some((name) => env[name])) return true
  const processes = new Map((await listProcesses()).map((row) => [row.pid, row]))
  const ancestors = new Set([process.ppid])
  for (const pid of ancestors) {
    const { environment = "", parent } = processes.get(pid) ?? {}
    if (IN_ENVIRONMENT.test(environment)) return true
    if (parent) ancestors.add(parent)
  }
  return listLoops(env).some((loop) => "pid" in loop && ancestors.has(loop.pid as number))
}
