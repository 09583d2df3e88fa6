// What the clean copy and three judges' views cost in a large tree. Run with: node bench/copies.mjs [FILES]
import { execFileSync } from "node:child_process"
import { rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { CLI, median, reportRatio, scratch } from "./measure.mjs"

const FILES = Number(process.argv[2] ?? 20_000)
const RUNS = 5
const { folder, env } = scratch()
const cwd = folder("project")
const run = (file, ...args) => execFileSync(file, args, { cwd, env, encoding: "utf8", stdio: "pipe" })

for (let n = 0; n < FILES; n++) {
  const dir = folder(`project/src/part-${Math.floor(n / 1000)}/folder-${Math.floor(n / 20)}`)
  writeFileSync(join(dir, `${n}.js`), `export const value = ${n}\n`.repeat(20))
}
const judge = `the command "cat ${folder("judge")}/vote"`
writeFileSync(join(folder("judge"), "vote"), '{"ok":true,"reason":"Fine.","usd":0}')
const lines = [
  "goal: mend it",
  `run with the command "echo fixed > state.txt; echo : >> tests/state.sh"`,
  'done when "sh tests/state.sh" passes',
  `judged by ${judge} and ${judge.replace("cat", "head")} and ${judge.replace("cat", "tail")}`,
]
writeFileSync(join(cwd, "main.loop"), `loop "bench":\n${lines.map((line) => `  ${line}\n`).join("")}`)
writeFileSync(join(folder("project/tests"), "state.sh"), "grep -q fixed state.txt || exit 1\n")
writeFileSync(join(cwd, "state.txt"), "broken\n")
run("git", "init", "-q")
run("git", "add", "-A")
run("git", "-c", "user.name=Sample", "-c", "user.email=sample@example.com", "-c", "gc.auto=0", "commit", "-qm", "Start")

function timed(action) {
  // Unmounting an overlay waits for all that is unwritten on its disk, and the other measurement has left much.
  run("sync")
  const began = performance.now()
  action()
  return performance.now() - began
}

function loop() {
  const events = run(process.execPath, CLI, "run", "--fresh", "--json").trim().split("\n").map(JSON.parse)
  const votes = events.filter(({ type }) => type === "vote").length
  if (votes !== 3) throw new Error(`${votes} judges voted.`)
}

const [runs, copies] = [[], []]
loop()
for (let n = 0; n < RUNS; n++) {
  run("git", "checkout", "-q", ".")
  runs.push(timed(loop))
  const copy = folder("copy")
  copies.push(timed(() => run("cp", "-r", "src", "tests", copy)))
  rmSync(copy, { recursive: true })
}
reportRatio(
  `A later run in ${FILES} files, with a changed test and three judges`,
  median(runs),
  "cp -r",
  median(copies),
  4,
)
