// `loop check --allow`: a maintainer's ruling that comes with the command, for a runner that keeps no state.
import { isNamedBy, unruledFindings } from "../../core/conclude.js"
import type { Finding } from "../../core/results.js"
import type { Running } from "../../core/state.js"
import { LoopError } from "../../errors.js"
import type { PreparedCheck } from "../../run/check/prepare.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readJournal } from "../../state/journal.js"
import type { LoopSummary } from "../../state/summary.js"
import { leavesOf } from "../status.js"
import { refuseAgent } from "../steer.js"

/** What a check that has ended made of its findings. */
export interface CheckFindings {
  /** Those that still stand in its way. A `rulable` one is allowed by its `digest`. */
  findings: Finding[]
  /** The IDs given that allowed nothing: what they named has changed or gone, or no ruling can allow it. */
  unused: string[]
}

/** Each entry may hold several IDs, as a variable in CI does, or none. */
export function readAllowed(given: string[] = [], env = process.env): string[] {
  const ids = given.flatMap((entry) => entry.split(/[\s,]+/)).filter(Boolean)
  const wrong = ids.find((id) => !/^[0-9a-f]{12,32}$/i.test(id))
  if (wrong !== undefined)
    throw new LoopError("bad-flag", `"${wrong}" is not the ID of a finding.`, "Give one that `loop check` printed.")
  if (ids.length > 0) refuseAgent("check --allow", env)
  return ids.map((id) => id.toLowerCase())
}

export function allowing({ checkOnly }: PreparedCheck["options"], allow: string[]): PreparedCheck["options"] {
  return { checkOnly: { ...checkOnly, ...(allow.length > 0 && { allow }) } }
}

export function findingsOf(summary: LoopSummary, allow: string[]): CheckFindings {
  const [seen, open] = [[] as Finding[], new Map<string, Finding>()]
  for (const { loop } of leavesOf(summary)) {
    const { state } = readJournal(loop.stateDir, LOOP_FOLD)
    const attempt = state.attempt ?? state.last
    if (!attempt) continue
    seen.push(...(attempt.findings ?? []))
    for (const finding of unruledFindings(state as Running, attempt)) open.set(finding.id, finding)
  }
  return { findings: [...open.values()], unused: allow.filter((id) => !seen.some((one) => isNamedBy(id, one))) }
}
