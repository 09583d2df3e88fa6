// Each campaign takes a scratch folder, a count and a seeded source of numbers, and throws at the first fault.
import assert from "node:assert/strict"
import { fork } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync, statfsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { createScenario } from "./scenario.mjs"

const here = (file) => new URL(file, import.meta.url)

/** Kills runs a few journal lines and milliseconds in. Returns how many kills followed each kind of line. */
export async function kills(base, count, random) {
  const after = {}
  for (let done = 0; done < count; ) {
    const scenario = createScenario(base, { permissions: random(2) ? "auto" : "bypass" })
    for (;;) {
      const target = scenario.journal().length + 1 + random(12)
      const { child, ended } = scenario.start()
      while (done < count && child.exitCode === null && scenario.journal().length < target) await sleep(2)
      await sleep(random(4) ? random(25) : 0)
      // Once it has settled, another run would be a new verification.
      if (done < count && scenario.journal().at(-1)?.type !== "exit") child.kill("SIGKILL")
      const result = await ended
      const last = scenario.journal().at(-1)?.type
      if (result.code !== null || last === "exit") {
        scenario.verify(
          result.code === null ? { code: scenario.journal().at(-1).exit.verdict?.ok ? 0 : 1, output: "" } : result,
        )
        break
      }
      after[last] = (after[last] ?? 0) + 1
      done++
    }
  }
  return after
}

/** Twenty processes start one loop in the same millisecond. Some winners are killed, and leave a dead owner behind. */
export async function races(base, count, random) {
  const root = mkdtempSync(join(base, "race-"))
  const env = { PATH: process.env.PATH, HOME: base, UNTILMET_HOME: `${root}-state` }
  const racer = async () => {
    const child = fork(here("racer.mjs"), [root], { env, execArgv: [] })
    await once(child, "message")
    return child
  }
  const racers = await Promise.all(Array.from({ length: 20 }, racer))
  try {
    let rounds = 0
    for (let race = 0; race < count; race++) {
      const answers = racers.map((child) => once(child, "message").then(([answer]) => answer))
      const at = Date.now() + 50
      for (const child of racers) child.send({ at })
      const said = await Promise.all(answers)
      assert.deepEqual(said.toSorted(), [...Array(19).fill("busy"), `working on round ${rounds + 1}`])
      const seat = said.findIndex((answer) => answer !== "busy")
      if (random(8) === 0) {
        racers[seat].kill("SIGKILL")
        await once(racers[seat], "exit")
        racers[seat] = await racer()
      } else {
        racers[seat].send({ finish: true })
        assert.deepEqual(
          await once(racers[seat], "message").then(([answer]) => answer),
          `yield with ${++rounds} verdicts`,
        )
      }
    }
  } finally {
    for (const child of racers) child.kill()
  }
}

/** Leaves the state folder's disk, `small`, a little room, so that it fills at some point of the run. */
export async function fullDisks(base, count, random, small) {
  let filled = 0
  while (filled < count) {
    const scenario = createScenario(base, { permissions: "bypass", stateIn: small })
    const filler = join(small, "filler")
    for (;;) {
      const { bavail, bsize } = statfsSync(small)
      const room = filled < count ? random(40) : bavail
      writeFileSync(filler, Buffer.alloc(Math.max(0, bavail - room) * bsize))
      const result = await scenario.start().ended
      rmSync(filler)
      if (result.code === 0) {
        scenario.verify(result)
        break
      }
      assert.equal(result.code, 1, result.output)
      assert.match(result.output, new RegExp(`(Cannot write|The disk that holds) ${small}`))
      filled++
    }
  }
}

/** Runs under a wall clock that jumps by days, both ways, every few milliseconds. */
export async function clockJumps(base, count, random) {
  for (let run = 0; run < count; run++) {
    const scenario = createScenario(base)
    const jumps = Array.from({ length: 50 }, () => (random(2001) - 1000) * 3_600_000)
    scenario.verify(await scenario.start(["--import", here("clock.mjs").href], { JUMPS: JSON.stringify(jumps) }).ended)
  }
}

/** Returns a function that gives whole numbers below its argument. */
export function seeded(seed) {
  let state = seed >>> 0
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * below)
  }
}
