import type { LoopEvent } from "../../api/types.js"

/**
 * Each tool call's output, by the call's `seq`. An agent may use one id many times: calls that it makes together are
 * answered in order, and one that is still unanswered when the agent has moved on gets no later call's result.
 */
export function resultsOf(events: LoopEvent[]): Map<number, unknown> {
  const results = new Map<number, unknown>()
  /** By speaker and id: the calls that wait, or else the one that was answered last. */
  const calls = new Map<string, { waiting: number[]; step: number; answered?: number }>()
  const steps = new Map<string | undefined, number>()
  for (const event of events) {
    if (event.type === "cost") continue
    if (event.type !== "tool-call" && event.type !== "tool-result") {
      steps.set(event.judge, event.seq)
      continue
    }
    const [key, step] = [`${event.judge} ${event.toolCallId}`, steps.get(event.judge) ?? -1]
    const known = calls.get(key)
    if (event.type === "tool-call") {
      calls.set(key, { step, waiting: [...(known?.step === step ? known.waiting : []), event.seq] })
    } else if (known) {
      known.answered = known.waiting.shift() ?? known.answered
      if (known.answered !== undefined) results.set(known.answered, event.output)
    }
  }
  return results
}
