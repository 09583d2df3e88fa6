// The agents of one night. A stand-in for Claude Code passes its streams to this process, which answers as it would.
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { MINUTE } from "./draw.mjs"

export const STAND_IN = `#!/bin/bash
exec 3<> /dev/tcp/127.0.0.1/$WORLD_PORT
echo "$*" >&3
cat <&0 >&3 &
exec cat <&3
`
const TURN_LIMIT_MS = 30 * MINUTE

/** Keeps its own record of each call and each wait, against which the run's account of itself is checked. */
export async function openWorld(night, tree, clock) {
  const agents = [...night.steps.flat(), ...night.judges]
  const began = Date.now()
  const world = {
    calls: [],
    sleeps: [],
    /** Whether the turn that is due is a judge's. This alone is the run's own word. */
    judging: false,
    /** When a suspension ended. */
    wokeAt: 0,
    now: () => Date.now() - began,
    usd: () => world.calls.reduce((sum, { usd = 0 }) => sum + usd, 0),
    faultsLeft: () => Number(readFileSync(join(tree, "faults.txt"), "utf8")),
  }
  const suspendIfDue = () => {
    const { suspension } = night
    if (!suspension || world.wokeAt || world.now() < suspension.at) return
    clock.suspend(suspension.ms, suspension)
    world.wokeAt = world.now()
  }
  clock.onSleep = (ms) => {
    world.sleeps.push({ at: world.now(), ms, afterCalls: world.calls.length, judging: world.judging })
    suspendIfDue()
  }

  async function serve(socket) {
    const lines = createInterface({ input: socket.on("error", () => {}) })[Symbol.asyncIterator]()
    const name = /--model=(\S+)/.exec((await lines.next()).value)?.[1]
    const agent = agents.find((each) => each.name === name)
    if (!agent) return socket.end()
    const send = (message) => socket.write(`${JSON.stringify(message)}\n`)
    const call = { name, at: world.now(), usdBefore: world.usd(), faultsBefore: world.faultsLeft() }
    const outage = outageAt(agent, call.at)
    world.calls.push(Object.assign(call, { outage }))
    const resetsAt = Math.ceil((began + (outage?.to ?? 0)) / 1000)
    const fail = (status) => send({ type: "result", subtype: "success", is_error: true, api_error_status: status })
    const report = (utilization) =>
      send({ type: "rate_limit_event", rate_limit_info: { unifiedWindows: { own: { utilization, resetsAt } } } })
    const interrupted = async () => {
      for await (const line of lines) if (line.includes('"interrupt"')) return
    }
    await lines.next()
    send({ type: "system", subtype: "init", apiKeySource: "none" })
    if (outage?.kind === "limit") send({ type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt } })
    if (outage?.kind === "allowance") {
      report(0.9)
      send({ type: "assistant", message: { content: [{ type: "tool_use", id: "1", name: "Read" }] } })
      await interrupted()
    } else if (outage) {
      if (outage.kind !== "crash") fail({ limit: 429, overload: 529, login: 401 }[outage.kind])
    } else {
      report(0.1)
      await takeTurn(agent, call, { send, interrupted })
    }
    socket.end()
  }

  async function takeTurn(agent, call, { send, interrupted }) {
    const judges = night.judges.includes(agent)
    const hangs = !judges && world.calls.filter(({ name }) => name === agent.name).length === agent.hangsOnCall
    const end = () => night.hours * 60 * MINUTE + 2000
    suspendIfDue()
    clock.pass(
      hangs ? TURN_LIMIT_MS + 2000 : agent.minutes * MINUTE,
      () => world.now() > Math.max(end(), world.wokeAt + 2000),
    )
    // A run that fails to stop this turn gets its answer a real second later, and is found out by the checks.
    if (hangs || world.now() > end()) {
      let timer
      const ignored = new Promise((resolve) => (timer = setTimeout(resolve, 1000, true)))
      call.cut = !(await Promise.race([interrupted(), ignored]))
      clearTimeout(timer)
      if (call.cut) return
      clock.pass(agent.minutes * MINUTE, () => false)
    }
    const left = call.faultsBefore
    if (!judges && left > agent.floor) writeFileSync(join(tree, "faults.txt"), `${left - 1}\n`)
    const vote = {
      ok: left === 0,
      reason: "Counted.",
      progress: 10,
      evidence: [{ path: "faults.txt", quote: `${left}` }],
    }
    Object.assign(call, { usd: agent.usd, mended: world.faultsLeft() < left, approved: judges && vote.ok })
    const result = judges ? JSON.stringify(vote) : "Worked."
    send({ type: "result", subtype: "success", result, modelUsage: { [agent.name]: { costUSD: agent.usd } } })
  }

  const server = createServer(serve).listen(0, "127.0.0.1")
  await once(server, "listening")
  return Object.assign(world, { port: server.address().port, close: () => server.close() })
}

export function outageAt({ outages }, time) {
  return outages.find(({ from, to }) => from <= time && time < to)
}
