// `npm run soak [-- --scale 0.1 --seed 7 --only kills]`. Linux only: it needs flock, /proc and bubblewrap.
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { clockJumps, fullDisks, kills, races, seeded } from "./campaigns.mjs"
import { destructiveWorker } from "./destructive.mjs"
import { killedNights } from "./night.mjs"

const text = (value) => ({ type: "string", default: value })
const options = {
  scale: text("1"),
  seed: text("1"),
  only: text("kills,races,disk,clock,destructive,night,simulated,fuzz"),
  small: { type: "string" },
}
const { values } = parseArgs({ options })
const scaled = (count) => Math.ceil(count * Number(values.scale))
const random = seeded(Number(values.seed))
const base = mkdtempSync(join(tmpdir(), "untilmet-soak-"))
const run = (program, args, env) => execFileSync(program, args, { stdio: "inherit", env: { ...process.env, ...env } })

const CAMPAIGNS = {
  async kills() {
    const after = Object.entries(await kills(base, scaled(1000), random)).map(([type, count]) => `${type} ${count}`)
    return `${scaled(1000)} kills, by the journal line before each: ${after.join(", ")}`
  },
  async races() {
    await races(base, scaled(200), random)
    return `${scaled(200)} races of 20 starters`
  },
  async disk() {
    if (values.small) {
      await fullDisks(base, scaled(100), random, values.small)
      return `${scaled(100)} full disks`
    }
    // The small disk is mounted for this script alone, so it runs itself again.
    const small = join(base, "small")
    mkdirSync(small)
    const flags = ["--scale", values.scale, "--seed", values.seed, "--only", "disk", "--small", small]
    run("bwrap", [
      "--dev-bind",
      "/",
      "/",
      "--size",
      String(4 << 20),
      "--tmpfs",
      small,
      process.execPath,
      process.argv[1],
      ...flags,
    ])
  },
  async clock() {
    await clockJumps(base, scaled(20), random)
    return `${scaled(20)} loops under a jumping clock`
  },
  async destructive() {
    const sorts = Object.entries(await destructiveWorker(base, scaled(300), random)).map(([sort, n]) => `${n} ${sort}`)
    return `${scaled(300)} runs of a destructive worker: ${sorts.join(", ")}`
  },
  async night() {
    const after = Object.entries(await killedNights(base, scaled(100), random)).map(
      ([type, count]) => `${type} ${count}`,
    )
    return `${scaled(100)} kills of a night of twelve tasks, by the journal line before each: ${after.join(", ")}`
  },
  simulated() {
    const args = [join(import.meta.dirname, "simulated/nights.mjs"), base, `${values.seed}000`, `${scaled(200)}`]
    const tally = execFileSync(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] })
    return `${scaled(200)} simulated nights: ${tally}`.trim()
  },
  fuzz() {
    const env = { VITEST_FUZZ_SEED: values.seed, VITEST_FUZZ_TIMES: String(scaled(20)) }
    run(
      process.execPath,
      ["scripts/test.mjs", "test/engine/properties", "test/language/text", "test/agents/streams", "-t", "fuzz"],
      env,
    )
    return "the .loop parser, the journal reader and the agents' stream parsers fuzzed"
  },
}

for (const name of values.only.split(",")) {
  if (!CAMPAIGNS[name]) throw new Error(`--only takes ${Object.keys(CAMPAIGNS).join(", ")}.`)
  const done = await CAMPAIGNS[name]()
  if (done) console.log(`No fault in ${done}`)
}
rmSync(base, { recursive: true, force: true })
