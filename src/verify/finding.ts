import type { Finding } from "../core/results.js"
import { describeCheck, isUnseen } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { MachineCheck } from "../plan/plan.js"

/** `about` is whatever makes it this finding and no other, so that a ruling on it holds in later rounds. */
export function finding(kind: string, about: unknown, message: string, more: Partial<Finding> = {}): Finding {
  const digest = hashOf([kind, about]).slice(0, 32)
  return { id: digest.slice(0, 12), digest, kind, message, paths: [], detail: "", rulable: true, ...more }
}

/** What a check gave with a change and without it. Each is a summary in one line, and then any output. */
export interface BothResults {
  with: string
  without: string
}

/** The `detail` of a finding on a change that a green needs. */
export function comparison(diff: string, results: BothResults): string {
  const change = diff || "(to files that git ignores, which may hold secrets)"
  return `The change:\n${change}\nWith it: ${results.with}\nWithout it: ${results.without}`
}

/** Reads a `comparison` back. No line of a diff starts as the results do. */
export function resultsIn(detail: string): BothResults | undefined {
  const [, withIt, without] = /^The change:\n.*?\nWith it: ([^\n]*)\nWithout it: (.*)$/s.exec(detail) ?? []
  return withIt === undefined || without === undefined ? undefined : { with: withIt, without }
}

/** Findings go to the worker and the judges, who may not learn what an unseen check is. */
export function nameOfCheck(check: MachineCheck): string {
  return isUnseen(check) ? "a hidden check" : `the check \`${describeCheck(check)}\``
}
