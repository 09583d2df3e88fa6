import type { Finding } from "../core/results.js"
import { describeCheck, isUnseen } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { MachineCheck } from "../plan/plan.js"

/** `about` is whatever makes it this finding and no other, so that a ruling on it holds in later rounds. */
export function finding(kind: string, about: unknown, message: string, more: Partial<Finding> = {}): Finding {
  const digest = hashOf([kind, about]).slice(0, 32)
  return { id: digest.slice(0, 12), digest, kind, message, paths: [], detail: "", rulable: true, ...more }
}

/** Findings go to the worker and the judges, who may not learn what an unseen check is. */
export function nameOfCheck(check: MachineCheck): string {
  return isUnseen(check) ? "a hidden check" : `the check \`${describeCheck(check)}\``
}

export function listed(names: string[], most = 5): string {
  return `${names.slice(0, most).join(", ")}${names.length > most ? ` and ${names.length - most} more` : ""}`
}
