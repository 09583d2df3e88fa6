// The example of twelve tasks, killed at seeded moments and run again, must end as a night that nobody disturbed.
import assert from "node:assert/strict"
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { CLI } from "../measure.mjs"

const KILLS_A_NIGHT = 5
const RUN = ["run", "night.loop", "--agent", "command:node scripted-worker.mjs"]

/** Returns how many kills followed each kind of line in the flow's journal. */
export async function killedNights(base, count, random) {
  const calm = openNight(base)
  const expected = calm.outcome((await calm.start().ended)[0])
  const lines = calm.journal().length
  assert.equal(expected.code, 4)
  assert.ok(lines > 50, "The flow's journal was not found.")
  const after = {}
  for (let done = 0; done < count; ) {
    const night = openNight(base)
    // Each kill comes some time after a line of the journal. Most of what lies between two lines takes a few ms.
    const moments = Array.from({ length: Math.min(KILLS_A_NIGHT, count - done) }, () => 1 + random(lines - 1))
    let code
    for (const line of moments.sort((a, b) => a - b)) {
      const { child, ended } = night.start()
      const target = Math.max(line, night.journal().length + 1)
      while (child.exitCode === null && night.journal().length < target) await sleep(2)
      await sleep(random([10, 100, 600][random(3)]))
      child.kill("SIGKILL")
      ;[code] = await ended
      if (code !== null) break
      const { type } = night.journal().at(-1)
      after[type] = (after[type] ?? 0) + 1
      done++
    }
    code ??= (await night.start().ended)[0]
    assert.deepEqual(night.outcome(code), expected, `The night in ${night.dir} ended differently.`)
    rmSync(night.dir, { recursive: true })
  }
  return after
}

function openNight(base) {
  const dir = mkdtempSync(join(base, "night-"))
  const [cwd, loops] = [join(dir, "shop"), join(dir, "state", "loops")]
  const env = { PATH: process.env.PATH, HOME: dir, UNTILMET_HOME: join(dir, "state") }
  const run = (program, ...args) => execFileSync(program, args, { cwd, env, encoding: "utf8" })
  cpSync(new URL("../../examples/backlog", import.meta.url), cwd, { recursive: true })
  run("sh", "-c", "git init -qb main && git config user.name n && git config user.email n@example.com")
  run("sh", "-c", "git add -A && git commit -qm start")
  let journalFile
  return {
    dir,
    start() {
      const child = spawn(process.execPath, [CLI, ...RUN], { cwd, env, stdio: "ignore" })
      return { child, ended: once(child, "exit") }
    },
    journal() {
      const ids = journalFile || !existsSync(loops) ? [] : readdirSync(loops)
      journalFile ??= ids.map((id) => join(loops, id, "composition", "journal.jsonl")).find(existsSync)
      const lines = journalFile ? readFileSync(journalFile, "utf8").split("\n").slice(0, -1) : []
      return lines.map((line) => JSON.parse(line))
    },
    outcome(code) {
      const [list] = JSON.parse(run(process.execPath, CLI, "status", "night.loop", "--json")).parts
      const subjectOf = (commit) => commit && run("git", "log", "-1", "--format=%s", commit)
      const parts = list.parts.map(({ name, state, round, commit, parked }) => [
        name,
        state,
        round,
        subjectOf(commit),
        parked?.base,
        parked?.tree,
      ])
      return {
        code,
        parts,
        commits: run("git", "log", "--format=%T %s"),
        status: run("git", "status", "--porcelain", "--ignored"),
      }
    },
  }
}
