// What must hold of a night, by the world's own record. Each check returns what is wrong, or nothing.
import { HOUR, MINUTE } from "./draw.mjs"
import { outageAt } from "./world.mjs"

/** Real time passes too, and a busy machine may take this long over the steps between two turns. */
const SLACK_MS = MINUTE
/** An agent that did not say when it is back must be tried again within this time. */
const RETRY_MS = { overload: 4 * MINUTE, other: 30 * MINUTE }

export const CHECKS = {
  truth({ night, world, ending, reason, endedAt }) {
    const turns = world.calls.filter(({ name, outage }) => !outage && !name.startsWith("judge"))
    const workers = workersAfter(night, world, world.calls.length)
    const listed = world.judging ? night.judges : workers
    const done = world.faultsLeft() === 0 && (night.judges.length === 0 || world.calls.at(-1).approved)
    const deadline = night.hours * HOUR
    const holds = {
      met: done,
      budget: world.usd() >= night.usd - 1e-6,
      rounds: !done && turns.length === night.rounds,
      stalled: !done && workers === night.steps.at(-1) && turns.slice(-2).every(({ mended }) => !mended),
      yield:
        endedAt >= deadline - SLACK_MS ||
        (listed.length > 0 && !listed.some((agent) => isIdle(agent, world, world.calls.length, deadline))),
      error: listed.length > 0 && listed.every((agent) => isHopeless(triesSince(agent, world, world.calls.length))),
    }[ending]
    return !holds && `it ended as ${ending}: ${reason}`
  },

  notice({ ending, reason, told }) {
    const isTold = told.length === 1 && told[0].outcome === ending && told[0].reason === reason
    return !isTold && `it ended as ${ending}, and notified ${JSON.stringify(told)}`
  },

  dollars({ night, world, usd }) {
    const late = world.calls.find(({ usdBefore }) => usdBefore >= night.usd - 1e-6)
    if (late) return `${late.name} was started with $${late.usdBefore} spent`
    return Math.abs(usd - world.usd()) > 1e-6 && `it counted $${usd} of $${world.usd()}`
  },

  time({ night, world, endedAt }) {
    const late = endedAt - Math.max(night.hours * HOUR, world.wokeAt)
    if (late > SLACK_MS) return `it ended ${Math.round(late / MINUTE)} minutes late`
    const started = world.calls.find(({ at }) => at > night.hours * HOUR + SLACK_MS)
    return started && `${started.name} was started after the deadline`
  },

  sleep({ night, world }) {
    for (const { at, ms, afterCalls, judging } of world.sleeps) {
      const listed = judging ? night.judges : workersAfter(night, world, afterCalls)
      const idle = listed.find((agent) => isIdle(agent, world, afterCalls, at + ms))
      if (idle) return `it slept at minute ${Math.round(at / MINUTE)}, while ${idle.name} was available`
    }
  },
}

/** The step of the ladder that the loop should be on after `count` calls. */
function workersAfter({ steps }, world, count) {
  let [step, flat] = [0, 0]
  for (const { name, outage, mended } of world.calls.slice(0, count)) {
    if (outage || name.startsWith("judge")) continue
    flat = mended ? 0 : flat + 1
    if (flat >= 2 && step < steps.length - 1) [step, flat] = [step + 1, 0]
  }
  return steps[step]
}

/** The failed tries of `agent` at the turn that was due after `count` calls. */
function triesSince(agent, { calls }, count) {
  const before = calls.slice(0, count)
  return before.slice(before.findLastIndex(({ outage }) => !outage) + 1).filter(({ name }) => name === agent.name)
}

/** Whether these failed tries are reason enough to give an agent up. A usage limit never is. */
function isHopeless(tries) {
  const count = (kind) => tries.filter(({ outage }) => outage.kind === kind).length
  if (["limit", "allowance"].includes(tries.at(-1)?.outage.kind)) return false
  return count("login") > 0 || count("crash") >= 2 || count("overload") >= 10
}

/** Whether `agent` had been available for a while at `time`, and the run had no good reason to think otherwise. */
function isIdle(agent, world, count, time) {
  if (outageAt(agent, time) || outageAt(agent, time - SLACK_MS)) return false
  const last = triesSince(agent, world, count).at(-1)
  if (!last || ["limit", "allowance"].includes(last.outage.kind)) return true
  // Once its back-off is used up, it is only tried while another agent is waited for.
  const backsOff = last.outage.kind === "overload" && triesSince(agent, world, count).length < 10
  return time - last.at > RETRY_MS[backsOff ? "overload" : "other"] + SLACK_MS
}
