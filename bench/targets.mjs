// How often noise alone meets a target, and how often a real gain does. The product's own code decides, on seeded
// samples in place of a command's. Run with: node bench/targets.mjs [FIRST_SEED] [TRIALS]
import { createHash } from "node:crypto"
import { build } from "esbuild"

const [FIRST_SEED = 1, TRIALS = 200] = process.argv.slice(2).map(Number)
const NOISE = 0.05

const contents = `export * from "./src/checks/comparison.ts"; export * from "./src/checks/metric.ts"; export * from "./src/plan/predicate.ts"`
const bundle = { stdin: { contents, resolveDir: "." }, bundle: true, format: "esm", platform: "node", write: false }
const [{ text }] = (await build(bundle)).outputFiles
const { compareInTurns, measureAlone, parsePredicate } = await import(
  `data:text/javascript;base64,${Buffer.from(text).toString("base64")}`
)

const normal = (random) => 1 + NOISE * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random())
/** What a machine makes of a true value of 1 in its nth run. */
const MACHINES = {
  "normal noise": normal,
  "uniform noise": (random) => 1 + NOISE * (2 * random() - 1),
  "one run in ten takes double": (random) => normal(random) * (random() < 0.1 ? 2 : 1),
  "1% faster each run": (random, n) => normal(random) * 0.99 ** n,
}

// The target, the work's true value where the baseline's is 100, and the least and most of 200 trials that may be met.
const CASES = [
  ["10% less", 100, 0, 1],
  ["10% less", 80, 190, 200],
  ["10% less", 88],
  ["no more than before", 100],
  ["no more than before", 110],
  ["at most 90", 100],
  ["at most 90", 80],
]

for (const [target, value, least = 0, most = 200] of CASES) {
  const check = parsePredicate(`"x" reports ${target}`)
  for (const [name, machine] of Object.entries(MACHINES)) {
    let [met, runs] = [0, 0]
    for (let seed = FIRST_SEED; seed < FIRST_SEED + TRIALS; seed++) {
      const trial = await trialOf(check, value, machine, seed)
      met += Number(trial.met)
      runs += trial.runs
    }
    const isHeld = /noise/.test(name)
    const missed = isHeld && (met * 200 < least * TRIALS || met * 200 > most * TRIALS)
    const wanted = isHeld && most - least < 200 ? ` (target ${least ? `≥ ${least}` : `≤ ${most}`} of 200)` : ""
    const cost = `${(runs / TRIALS).toFixed(1)} runs a trial`
    console.log(
      `${target}, 100 → ${value}, ${name}: met in ${met} of ${TRIALS}${wanted}, ${cost}${missed ? " MISSED" : ""}`,
    )
    if (missed) process.exitCode = 1
  }
}

async function trialOf(check, value, machine, seed) {
  let [draws, runs] = [0, 0]
  const random = () => createHash("sha256").update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32
  const sampler = (truth) => async () => ({ value: truth * machine(random, runs++), output: "" })
  const { status } = await (typeof check.target === "number"
    ? measureAlone(check, sampler(value))
    : compareInTurns(check, { baseline: sampler(100), work: sampler(value) }))
  return { met: status === "passed", runs }
}
