// A worker adds a line to a 200 MB file in each round, and a judge votes: the most memory that any one process takes,
// git's included, and what the rounds add to the store. It needs GNU time, which reports the largest descendant.
import { execFileSync, spawnSync } from "node:child_process"
import { appendFileSync, readdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { CLI, report, scratch } from "./measure.mjs"

const MB = 1_000_000
const ROUNDS = 3

for (const [name, top] of [
  ["With a judge", ""],
  ["With a judge and commits", "git:\n  work on a branch\n  commit when done\n"],
]) {
  const { folder, env } = scratch()
  const [cwd, side] = [folder("project"), folder("side")]
  // Short lines are the worst for a diff, and lines that differ the worst for the store.
  for (let part = 0; part < 200; part++) {
    const rows = Array.from({ length: MB / 8 }, (_, n) => (part * (MB / 8) + n).toString(36).padStart(7, "0"))
    appendFileSync(join(cwd, "rows.txt"), `${rows.join("\n")}\n`)
  }
  writeFileSync(join(side, "worker.sh"), 'echo "added in $LOOP_ROUND" >> rows.txt\n')
  const vote = JSON.stringify({ ok: true, reason: "The diff shows it." })
  writeFileSync(join(side, "judge.sh"), `grep -q '+added in ${ROUNDS}' && echo '${vote}'\n`)
  const lines = [
    "goal: add the rows",
    `done when "tail -n 1 rows.txt | grep -q 'added in ${ROUNDS}'" passes`,
    `run with the command "sh ${side}/worker.sh"`,
    `judged by the command "sh ${side}/judge.sh"`,
  ]
  writeFileSync(join(cwd, "main.loop"), `${top}loop "rows":\n${lines.map((line) => `  ${line}\n`).join("")}`)
  const setUp = "git init -q && git config user.name Sample && git config user.email sample@example.com"
  execFileSync("sh", ["-c", `${setUp} && git add -A && git commit -qm Start`], { cwd, env })

  const timed = ["-f", "%M %e", process.execPath, CLI, "run"]
  const { status, stdout, stderr, error } = spawnSync("/usr/bin/time", timed, { cwd, env, encoding: "utf8" })
  if (status !== 0) throw new Error(`The run failed: ${error ?? stdout + stderr}`)
  const [kB, seconds] = stderr.trim().split("\n").at(-1).split(" ").map(Number)
  report(`${name}, the largest process in ${ROUNDS} rounds, which took ${seconds} s`, (kB * 1024) / MB, 200, " MB")

  const trees = join(env.UNTILMET_HOME, "trees")
  const objects = join(trees, readdirSync(trees)[0], "snapshots.git/objects")
  const sizes = (dir) => readdirSync(join(objects, dir)).map((file) => statSync(join(objects, dir, file)))
  const baselineAt = Math.min(...sizes("large").flatMap(({ size, mtimeMs }) => (size > 0 ? mtimeMs : [])))
  const added = sizes("pieces").reduce((sum, { size, mtimeMs }) => sum + (mtimeMs > baselineAt ? size : 0), 0)
  report(`${name}, stored for each round`, added / ROUNDS / MB, 2, " MB")
}
