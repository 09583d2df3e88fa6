// A loop's services, as they were on the latest tree that was checked.
import type { CheckStatus } from "../core/results.js"
import { latestEvidence, type State } from "../core/state.js"
import { portVariable, servicesOf } from "../plan/settings/services.js"
import { readCheckOutput } from "../state/history.js"

export interface ServiceLine {
  name: string
  command: string
  /** The variable that holds its port. */
  variable: string
  /** `open`: nothing has been checked yet, or a service before it failed. */
  status: CheckStatus | "open"
  summary: string
  /** What it printed, if it failed. */
  output?: string
}

export function serviceLines(dir: string, state: State): ServiceLine[] {
  const results = latestEvidence(state)?.results
  const services = state.run ? servicesOf(state.run.plan) : []
  // A service has a result only when it is the first to fail.
  const failure = results?.find(({ id }) => id.startsWith('serve "'))
  const failed = services.findIndex(({ name }) => failure?.id.endsWith(`" as ${name}`))
  return services.map((service, n): ServiceLine => {
    const line = { name: service.name, command: service.command, variable: portVariable(service) }
    if (!results) return { ...line, status: "open", summary: "not started yet" }
    if (failure && n === failed)
      return { ...line, status: failure.status, summary: failure.summary, output: readCheckOutput(dir, failure) }
    if (failure && n > failed) return { ...line, status: "open", summary: "not known, since one before it failed" }
    return { ...line, status: "passed", summary: "it started, and stayed up for the checks" }
  })
}
