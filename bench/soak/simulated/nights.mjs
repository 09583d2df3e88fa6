// `node nights.mjs FOLDER FIRST_SEED COUNT` runs simulated nights and prints a tally. It is a process of its own, since
// it replaces its clocks and stops itself.
import assert from "node:assert/strict"
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { CHECKS } from "./checks.mjs"
import { simulateClock } from "./clock.mjs"
import { drawNight, HOUR, loopFile } from "./draw.mjs"
import { openWorld, STAND_IN } from "./world.mjs"

const [base, firstSeed, count] = process.argv.slice(2)
const clock = simulateClock()
const { Loop } = await import(new URL("../../../dist/index.js", import.meta.url))

/** For each check, a way to spoil the loop that it must notice in the night below. */
const SPOILERS = {
  truth: (text) => text.replace("at most 0", "at most 3"),
  notice: (text) => text.replace(/.*notify.*\n/, ""),
  dollars: (text) => text.replace("$1", "$9"),
  time: (text) => text.replace("1h in all", "9h in all"),
  sleep: (text) => text.replace(/, or else.*/, ""),
}
const agent = { floor: 0, usd: 0.5, minutes: 25 }
const SPOILED_NIGHT = {
  ...{ faults: 4, judges: [], usd: 1, rounds: 9, hours: 1, timeGivenBy: "line" },
  steps: [
    [
      { ...agent, name: "worker1", outages: [{ kind: "limit", from: 0, to: HOUR / 3 }] },
      { ...agent, name: "worker2", outages: [] },
    ],
  ],
}

assert.equal((await runNight(SPOILED_NIGHT)).faults.length, 0, "The night that is to be spoiled has faults of its own.")
for (const [check, spoil] of Object.entries(SPOILERS)) {
  const { faults } = await runNight(check === "time" ? { ...SPOILED_NIGHT, usd: 9 } : SPOILED_NIGHT, spoil)
  assert.ok(
    faults.some((fault) => fault.startsWith(check)),
    `The check of ${check} missed a spoiled loop.`,
  )
}

const tally = { endings: {}, troubles: {}, turns: 0, handovers: 0, climbs: 0, suspensions: 0, hoursWaited: 0 }
const add = (counts, key) => Object.assign(counts, { [key]: (counts[key] ?? 0) + 1 })
for (let seed = Number(firstSeed); seed < Number(firstSeed) + Number(count); seed++) {
  const { faults, ending, world, dir } = await runNight(drawNight(seed))
  for (const fault of faults) console.error(`Night ${seed}, in ${dir}: ${fault}`)
  if (faults.length > 0) process.exitCode = 1
  else rmSync(dir, { recursive: true })
  add(tally.endings, ending)
  for (const [n, { name, outage }] of world.calls.entries()) {
    const before = world.calls[n - 1]
    if (outage) add(tally.troubles, outage.kind)
    else tally.turns++
    if (!outage && before?.outage && before.name !== name) tally.handovers++
  }
  tally.climbs += new Set(world.calls.flatMap(({ name }) => /^step\d/.exec(name) ?? [])).size
  tally.suspensions += world.wokeAt ? 1 : 0
  tally.hoursWaited += world.sleeps.reduce((sum, { ms }) => sum + ms, 0) / HOUR
}
console.log(JSON.stringify({ ...tally, hoursWaited: Math.round(tally.hoursWaited) }))

async function runNight(night, spoil = (text) => text) {
  const dir = mkdtempSync(join(base, "simulated-"))
  const [tree, bin, toldFile] = ["tree", "bin", "told"].map((name) => join(dir, name))
  for (const folder of [tree, bin]) mkdirSync(folder)
  writeFileSync(join(bin, "claude"), STAND_IN, { mode: 0o755 })
  writeFileSync(join(tree, "faults.txt"), `${night.faults}\n`)
  writeFileSync(join(tree, "night.loop"), spoil(loopFile(night, toldFile)))
  writeFileSync(toldFile, "")
  const env = {
    ...{ PATH: `${bin}:/usr/bin:/bin`, HOME: dir, UNTILMET_HOME: join(dir, "state") },
    ...{ UNTILMET_SANDBOX: "off", UNTILMET_AWAKE: "off" },
  }
  execFileSync("git", ["init", "-q", "--template="], { cwd: tree, env })
  const world = await openWorld(night, tree, clock)
  const until = night.timeGivenBy === "option" ? `${night.hours}h` : undefined
  const run = Loop.load(join(tree, "night.loop")).run({ until, env: { ...env, WORLD_PORT: `${world.port}` } })
  const events = []
  for await (const event of run) {
    events.push(event)
    if (event.type === "phase-start") world.judging = event.phase === "verify"
  }
  world.close()
  const { exit, usd } = events.at(-1)
  const ending = exit.settled ? (exit.verdict.ok ? "met" : "impossible") : exit.cause
  const told = readFileSync(toldFile, "utf8").split("\n").filter(Boolean).map(JSON.parse)
  const outcome = { night, world, ending, reason: (exit.verdict ?? exit).reason, usd, told, endedAt: world.now() }
  const faults = Object.entries(CHECKS).flatMap(([name, check]) => {
    const fault = check(outcome)
    return fault ? `${name}: ${fault}` : []
  })
  if (faults.length > 0) writeFileSync(join(dir, "record.json"), JSON.stringify({ ...outcome, events }, null, 1))
  return { faults, ending, world, dir }
}
