// The engine over a long history, and under a flood of output. Run with: node bench/engine.mjs [rounds]
import { execFileSync, spawnSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { CLI, median, report, reportRatio, scratch, timeInTurns } from "./measure.mjs"

const ROUNDS = Number(process.argv[2] ?? 1000)
const { folder, env } = scratch()
const driver = fileURLToPath(new URL("engine-driver.mjs", import.meta.url))

function repository(name) {
  const dir = folder(name)
  for (let n = 0; n < 50; n++) writeFileSync(join(folder(`${name}/src/${n % 5}`), `${n}.js`), `export default ${n}\n`)
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
  ])
    execFileSync("git", args, { cwd: dir, env })
  return dir
}
const drive = (cwd, ...args) => JSON.parse(execFileSync(process.execPath, args, { cwd, env }))

const [long, short] = [repository("long"), repository("short")]
const { times } = drive(long, driver, String(ROUNDS))
drive(short, driver, "1")

const [node, help, status, resumeLong, resumeShort] = timeInTurns(
  [
    { args: ["-e", "0"] },
    { args: [CLI, "--help"], says: "Usage" },
    { args: [CLI, "status"], cwd: long, says: "yielded" },
    { args: [driver, "1"], cwd: long, says: "yield" },
    { args: [driver, "1"], cwd: short, says: "yield" },
  ],
  env,
)
const around = (round) => median(times.slice(Math.max(0, round - 5), round + 5))
const mean = times.reduce((sum, ms) => sum + ms) / times.length

reportRatio("loop --help", help, "node -e 0", node, 1.8)
reportRatio(`loop status after ${ROUNDS} rounds and ${ROUNDS * 100} events`, status, "node -e 0", node, 2.5)
reportRatio("Resume for one round after that history", resumeLong, "a resume after one round", resumeShort, 1.5)
reportRatio("Mean time a round", mean, "node -e 0", node, 1.5)
reportRatio(`The last ten rounds of ${ROUNDS}`, around(ROUNDS - 5), "the ten around round 10", around(10), 1.3)
report(`Peak memory of loop run over ${ROUNDS} rounds`, peakOfCommand(), 100, " MB")
// What a program that embeds the library holds beyond its live heap depends on how its host has set V8's collector.
const [halfway, atEnd] = drive(repository("held"), "--expose-gc", driver, String(ROUNDS)).heldMB
report("Live heap of a program that embeds those rounds", atEnd, 30, " MB")
report("That heap, against what it was halfway", atEnd / halfway, 1.1, "×")
const flood = drive(repository("flood"), driver, "1", "yes 'a line of test output' | head -c 100000000")
report("Peak memory while a check prints 100 MB", flood.peakMB, 150, " MB")

function peakOfCommand() {
  const worker = "echo $LOOP_ROUND > work.txt; seq 100"
  // Not with --import, which would add Node's module loader. The command does without that.
  const peak = join(folder("peak"), "peak.cjs")
  writeFileSync(peak, 'process.on("exit", () => console.error(process.resourceUsage().maxRSS))')
  const args = ["run", "--goal", "Never met", "--check", "false", "--agent", `command:${worker}`, "--rounds", ROUNDS]
  const options = { cwd: repository("command"), env, encoding: "utf8", stdio: ["ignore", "ignore", "pipe"] }
  const { status, stderr } = spawnSync(process.execPath, ["--require", peak, CLI, ...args], options)
  if (status !== 4) throw new Error(stderr)
  return (Number(stderr.trimEnd().split("\n").at(-1)) * 1024) / 1e6
}
