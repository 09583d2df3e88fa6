// The live lines at the bottom of a terminal: the round, spend against the cap, and what is happening now.

import { barOf, isEarlyHook } from "../../api/bar.js"
import { tryReadSummary } from "../../api/status.js"
import type { SlowStep } from "../../api/steps.js"
import type { LoopEvent, LoopSummary, Plan } from "../../api/types.js"
import { formatDuration, spendText } from "../../api/words.js"
import { describeCall } from "./narrator.js"
import { wordsFor } from "./slow.js"
import { columns, oneLine, paint } from "./text.js"

export interface Footer {
  see(event: LoopEvent): void
  lines(frame: number, slow: SlowStep[]): string[]
  /** Says that the run has been asked to end. */
  stopping(): void
}

interface PartActivity {
  round: number
  doing: string
  since: number
  /** What the agent is in the middle of saying. */
  words: string
  /** Checks finished in this attempt. */
  checked: number
}

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
const GAUGE_CELLS = 10
const MAX_PARTS = 6
const REFRESH_FRAMES = 5

export function openFooter(dir: string, plan: Plan): Footer {
  const started = performance.now()
  const checks = plan.kind === "loop" ? barOf(plan).machine.map(({ id }) => id) : []
  const cap = plan.kind === "loop" ? plan.limits.usd : plan.usd
  const idle = (): PartActivity => ({ round: 0, doing: "starting", since: performance.now(), words: "", checked: 0 })
  const activities = new Map([["", { ...idle(), doing: checks[0] ? `checking ${checks[0]}` : "starting" }]])
  let summary: LoopSummary | undefined
  let readAt = -Infinity
  let stopping = false
  return {
    stopping() {
      stopping = true
    },
    see(event) {
      const part = event.part ?? ""
      const activity = activities.get(part) ?? idle()
      if (part) activities.delete("")
      if (part && event.type === "verdict") activities.delete(part)
      else if (event.type !== "warning") activities.set(part, advance(activity, event, checks))
    },
    lines(frame, slow) {
      if (frame - readAt >= REFRESH_FRAMES) {
        const read = tryReadSummary(dir)
        summary = read && "used" in read ? read : summary
        readAt = frame
      }
      const width = columns() - 3
      const round = plan.kind === "loop" ? roundText(activities.get("")?.round ?? 0, summary) : plan.kind
      const head = stopping ? "Stopping; Ctrl-C again quits at once" : round
      const parts = [head, spendOf(summary, cap), elapsed(started)]
      const step = slow.findLast(({ hasEvents }) => !hasEvents)
      // While a loop on its own is in such a step, it is not doing what its latest event suggests.
      const told = [...activities].filter(([part]) => part || !step).slice(-MAX_PARTS)
      const now = [
        ...told.map(([part, { round, doing, since }]) => ({
          since,
          text: part ? `${part}, round ${round}: ${doing}` : doing,
        })),
        ...(step ? [{ since: step.since, text: wordsFor(step) }] : []),
      ].map(({ since, text }) => {
        const time = ` (${elapsed(since)})`
        return paint.dim(`  ${oneLine(text, width - time.length)}${time}`)
      })
      return ["", `${paint.cyan(SPINNER[frame % SPINNER.length])} ${oneLine(parts.join(" · "), width)}`, ...now]
    },
  }
}

function advance(activity: PartActivity, event: LoopEvent, checks: string[]): PartActivity {
  const who = event.judge ? `judge ${event.judge}` : "worker"
  const now = (doing: string, checked = activity.checked): PartActivity => ({
    ...{ round: event.round, doing, checked },
    ...{ since: performance.now(), words: "" },
  })
  const checking = (done: number): PartActivity => now(checks[done] ? `checking ${checks[done]}` : "verifying", done)
  switch (event.type) {
    case "phase-start":
      return event.phase === "execute" ? now("worker: working") : checking(0)
    case "check":
      return isEarlyHook(event.check) ? now("starting the round") : checking(activity.checked + 1)
    case "tool-call":
      return now(`${who}: ${describeCall(event)}`)
    case "tool-result":
    case "reasoning":
    case "text":
      return now(`${who}: thinking`)
    case "text-delta": {
      const words = (activity.words + event.text).slice(-Math.max(10, columns() - who.length - 18))
      return { ...activity, words, doing: `${who}: ${words}` }
    }
    case "question":
      return now("waiting for an answer")
    case "verdict":
      return now("saving", 0)
    default:
      return activity
  }
}

/** Rounds count against the limit from the latest opening. */
function roundText(round: number, summary: LoopSummary | undefined): string {
  if (round === 0 || !summary) return "Starting"
  const most = summary.limits?.rounds
  return `Round ${round}${most ? ` of ${summary.round - summary.used.rounds + most}` : ""}`
}

function spendOf(summary: LoopSummary | undefined, cap: number | null): string {
  const usd = summary?.used.usd ?? 0
  const text = spendText(usd, summary?.usdUnknown ?? false, cap)
  if (!cap || summary?.usdUnknown) return text
  const full = Math.min(GAUGE_CELLS, Math.round((usd / cap) * GAUGE_CELLS))
  return `${text} ${"█".repeat(full)}${"░".repeat(GAUGE_CELLS - full)}`
}

function elapsed(since: number): string {
  const seconds = Math.floor((performance.now() - since) / 1000)
  return seconds < 1 ? "0s" : formatDuration(seconds * 1000)
}
