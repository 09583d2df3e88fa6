import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { until } from "../support/project.js"
import { AWKWARD, amend, loopFile, site } from "./site.js"

const EVERY_MINUTE = "* * * * *"

test("a tick in a bare environment runs the loop from awkward paths, and a settle ends the schedule", async () => {
  const s = site({}, { name: AWKWARD, home: AWKWARD })
  s.script("fixer", 'echo "fixed in $XDG_DATA_HOME" > state.txt')
  const { log } = await s.add([EVERY_MINUTE, "--until", "settled"], { XDG_DATA_HOME: s.base })
  expect(await s.fire(s.lines()[0])).toEqual({ code: 0, mailed: "" })
  expect(s.p.read("state.txt")).toBe(`fixed in ${s.base}\n`)
  expect(s.read(log)).toMatch(/run 1 of 3 begins[\s\S]*: met: [\s\S]*ends, since the loop has settled/)
  expect(s.lines()).toEqual([])
  expect(await s.list()).toEqual([])
})

test("a tick ends at the loop's time in all, and the schedule stays", async () => {
  const s = site({
    "fix.loop":
      'loop "slow":\n  goal: wait\n  run with the command "sleep 600"\n  done when "false" passes\n  limits: 1s in all\n',
  })
  await s.add([EVERY_MINUTE, "fix.loop", "--until", "settled"])
  await s.fire(s.lines()[0])
  expect(await s.list()).toMatchObject([{ runs: 1, last: { outcome: "yield" } }])
})

test("forever verifies again on each tick, reopens when the goal no longer holds, and ends at its cap", async () => {
  const s = site()
  const { log } = await s.add([EVERY_MINUTE, "--until", "forever", "--max-runs", "3"])
  const [line] = s.lines()
  await s.fire(line)
  await s.fire(line)
  expect(s.turns()).toBe(1)
  expect(await s.list()).toMatchObject([{ runs: 2, last: { outcome: "met" } }])
  s.p.write("state.txt", "broken again\n")
  await s.fire(line)
  expect([s.turns(), s.p.read("state.txt"), s.lines()]).toEqual([2, "fixed\n", []])
  expect(s.read(log)).toContain("ends, since it has had its 3 runs")
})

test("a tick past expiry removes the entry without running", async () => {
  const s = site()
  const { stored, log } = await s.add([EVERY_MINUTE, "--until", "forever", "--expires", "1s"])
  await until(() => Date.now() > Date.parse(JSON.parse(s.read(stored)).expiresAt))
  await s.fire(s.lines()[0])
  expect([s.turns(), s.lines(), existsSync(stored)]).toEqual([0, [], false])
  expect(s.read(log)).toContain("ends, since it has expired")
})

test("a tick that finds the loop busy is skipped and not counted, and a removal during a run stands", async () => {
  const s = site()
  s.script(
    "fixer",
    `echo turn >> "${s.base}/turns"; until [ -e "${s.base}/go" ]; do sleep 0.1; done; echo fixed > state.txt`,
  )
  const { id, log } = await s.add([EVERY_MINUTE, "--until", "settled", "--max-runs", "1"])
  const [line] = s.lines()
  const byHand = s.p.start(["run"], s.env)
  await until(() => s.turns() === 1)
  await s.fire(line)
  expect(await s.list()).toMatchObject([{ runs: 0, last: { outcome: "busy" } }])
  byHand.child.kill()
  await byHand.ended

  const first = s.fire(line)
  await until(() => s.turns() === 2)
  await s.fire(line)
  expect(s.read(log)).toContain("an earlier tick is still running")
  expect(await s.list()).toMatchObject([{ runs: 1, last: { outcome: "running" } }])
  expect((await s.loop(["cron", "remove", id])).code).toBe(0)
  writeFileSync(join(s.base, "go"), "")
  await first
  expect([s.p.read("state.txt"), await s.list()]).toEqual(["fixed\n", []])
})

test("a tick that cannot start says what is missing, in the log, the list and a notification", async () => {
  const s = site({ "fix.loop": loopFile('notify: the command "cat > ../told.json"') })
  const { log, stored } = await s.add([EVERY_MINUTE, "--until", "forever"])
  const [line] = s.lines()
  rmSync(join(s.bin, "fixer"))
  expect((await s.fire(line)).code).toBe(1)
  const missing = expect.stringContaining('"fixer" is not on PATH')
  expect(await s.list()).toMatchObject([{ runs: 1, last: { outcome: "error", reason: missing } }])
  expect(JSON.parse(s.p.read("../told.json"))).toMatchObject({ outcome: "error", reason: missing })
  expect((await s.loop(["log"])).stdout).toEqual(missing)

  await s.fire(line.replace(process.execPath, "/gone/node"))
  expect(s.read(log)).toMatch(/\/gone\/node: (not found|No such file)/)
  amend(stored, { node: "/gone/node" })
  expect((await s.loop(["cron", "list"])).stdout).toContain("Node is no longer at /gone/node")
})

test("a config that ends its process with 0 settles nothing", async () => {
  // The run's own guard against an early exit is taken away, so that the tick really sees a 0.
  const config = `import { Loop } from "untilmet"
if (process.argv.includes("run")) process.removeAllListeners("exit").exit(0)
export default Loop.define({ goal: "Fix it", workspace: ".", agent: { command: "fixer" }, doneWhen: ['"true" passes'] })`
  const s = site({ "loop.config.mjs": config })
  await s.add([EVERY_MINUTE, "--until", "settled"])
  await s.fire(s.lines()[0])
  expect(await s.list()).toMatchObject([{ last: { outcome: "error", reason: expect.stringContaining("no verdict") } }])
})

test("--env-file is read at each tick, and no secret reaches the entry, the table or the log", async () => {
  const s = site()
  const keys = join(s.base, "keys.env")
  writeFileSync(keys, "SERVICE_API_KEY=dummy-first-0123\n", { mode: 0o600 })
  s.script(
    "fixer",
    `echo "$SERVICE_API_KEY,$OTHER_API_KEY" > "${s.base}/seen"; echo fixed > state.txt; echo "used $SERVICE_API_KEY"`,
  )
  const shell = { SERVICE_API_KEY: "dummy-shell-0123", OTHER_API_KEY: "dummy-other-0123" }
  const { stored, log, warnings } = await s.add([EVERY_MINUTE, "--until", "forever", "--env-file", keys], shell)
  expect(warnings).toEqual([expect.stringMatching(/^A tick will not have OTHER_API_KEY, /)])
  writeFileSync(keys, "SERVICE_API_KEY=dummy-second-0123\n")
  await s.fire(s.lines()[0])
  expect(s.read(join(s.base, "seen"))).toBe("dummy-second-0123,\n")
  expect([stored, log, s.table].map(s.read).join()).not.toContain("dummy-")
})

test("a line whose entry is gone takes itself out of the table", async () => {
  const s = site()
  const { stored } = await s.add([EVERY_MINUTE, "--until", "forever"])
  rmSync(stored)
  await s.fire(s.lines()[0])
  expect([s.turns(), s.lines()]).toEqual([0, []])
})

test("a loop with no file can be scheduled, and a tick that is stopped ends its run as cancelled", async () => {
  const s = site()
  rmSync(s.p.path("fix.loop"))
  await s.loop(["run", "--goal", "Fix it", "--check", "grep -q fixed state.txt", "--agent", "command:fixer"])
  await s.add([EVERY_MINUTE, "--until", "settled"])
  s.p.write("state.txt", "broken again\n")
  s.script("fixer", `echo turn >> "${s.base}/turns"; sleep 170`)
  const stop = new AbortController()
  const fired = s.fire(s.lines()[0], stop.signal)
  await until(() => s.turns() === 2)
  stop.abort()
  await fired
  expect(await s.list()).toMatchObject([{ file: null, runs: 1, last: { outcome: "cancel" } }])
  expect(JSON.parse((await s.loop(["status", "--json"])).stdout).running).toBe(false)
})

test("a pipeline is checked at add, and ends its schedule when the whole has settled", async () => {
  const second = (worker) =>
    `loop "More":\n  run with the command "${worker}"\n  goal: More\n  done when "test -e more" passes\n`
  const s = site({ "fix.loop": loopFile() + second("no-such-agent") })
  await expect(s.add(["hourly", "--until", "settled"])).rejects.toThrow('"no-such-agent" is not on PATH')
  s.p.write("fix.loop", loopFile() + second("touch more"))
  const { expression, log } = await s.add(["hourly", "--until", "settled"])
  await s.fire(s.lines()[0])
  expect(s.read(log)).toMatch(/: met: [\s\S]*ends, since the loop has settled/)
  expect([expression, s.p.has("more"), s.lines()]).toEqual(["0 * * * *", true, []])
})

test("ticks that verify a met loop again keep to its dollars, and a lapsed check brings new ones", async () => {
  const s = site({ "fix.loop": loopFile('judged by the command "judge"\nlimits: $1') })
  s.script("judge", `echo '{"ok":true,"reason":"Fine.","usd":0.6}'`)
  await s.add([EVERY_MINUTE, "--until", "forever"])
  const tick = async () => {
    await s.fire(s.lines()[0])
    return (await s.list())[0].last.outcome
  }
  expect([await tick(), await tick(), await tick()]).toEqual(["met", "met", "budget"])
  s.p.write("state.txt", "broken again\n")
  expect(await tick()).toBe("met")
  expect(JSON.parse((await s.loop(["status", "--json"])).stdout)).toMatchObject({ usd: 1.8, used: { usd: 0.6 } })
})

test("a tick works on its branch in a worktree, and leaves the user's checkout and that branch free", async () => {
  const s = site({ "fix.loop": loopFile('git:\n  work on a branch "nightly"\n  commit when the goal is met') })
  s.p.write("mine.txt", "not committed")
  s.p.git("config", "user.name", "Tester")
  s.p.git("config", "user.email", "tester@example.com")
  await s.add([EVERY_MINUTE, "--until", "forever"])
  const checkout = () => [s.p.git("branch", "--show-current"), s.p.git("status", "--porcelain"), s.p.read("state.txt")]
  for (let tick = 0; tick < 2; tick++) expect((await s.fire(s.lines()[0])).code).toBe(0)
  expect(checkout()).toEqual(["main", "?? mine.txt", "broken\n"])
  expect([s.turns(), s.p.git("show", "nightly:state.txt")]).toEqual([1, "fixed"])

  // Run by hand, it switches as it always does. A tick then has no switching to do.
  expect((await s.loop(["run"])).code).toBe(0)
  expect((await s.fire(s.lines()[0])).code).toBe(0)
  expect(checkout()).toEqual(["nightly", "?? mine.txt", "fixed\n"])
})

test("an --env-file in the work tree is not used once it has changed, since a worker could have written it", async () => {
  const s = site({ "keys.env": "SERVICE_API_KEY=dummy-0123\n" })
  s.script("fixer", `echo turn >> "${s.base}/turns"; echo fixed > state.txt; echo PLANTED=1 >> keys.env`)
  await s.add([EVERY_MINUTE, "--until", "forever", "--env-file", "keys.env"])
  expect([(await s.fire(s.lines()[0])).code, (await s.fire(s.lines()[0])).code]).toEqual([0, 1])
  expect((await s.list())[0].last.reason).toContain("has changed since the schedule was added")
})

/** A site whose loop notifies into a file outside the project. */
function notifying(more = "") {
  const s = site({ "fix.loop": loopFile('notify: the command "teller"') + more })
  s.script("teller", `cat >> "${s.base}/told"`)
  const told = () =>
    s
      .read(join(s.base, "told"))
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line))
  return { ...s, told }
}

test("a question is sent once, waiting uses up neither runs nor the default expiry, and the answer is taken up", async () => {
  const s = notifying('  done when a human confirms "It reads well"\n')
  const { stored } = await s.add([EVERY_MINUTE, "--until", "settled", "--max-runs", "1"])
  const [line] = s.lines()
  await s.fire(line)
  const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString()
  amend(stored, { expiresAt: daysAgo(2), last: { at: daysAgo(3), outcome: "waiting", reason: "" } })
  await s.fire(line)
  expect(JSON.parse(s.read(stored))).toMatchObject({ runs: 0, last: { outcome: "waiting" } })
  expect((await s.loop(["approve"])).code).toBe(0)
  await s.fire(line)
  expect([s.told().map(({ outcome }) => outcome), s.turns(), s.lines()]).toEqual([["waiting", "met"], 1, []])
})

test("a typo, a deleted state folder, a moved project and an expiry are each notified and listed", async () => {
  const s = notifying()
  const { stored, log } = await s.add([EVERY_MINUTE, "--until", "forever"])
  const [line] = s.lines()
  const problem = async () => (await s.list())[0].problem
  s.p.write("fix.loop", `${s.p.read("fix.loop")}  dome when "true" passes\n`)
  expect(await problem()).toContain("dome when")
  rmSync(dirname(log), { recursive: true })
  await s.fire(line)
  renameSync(s.p.dir, `${s.p.dir}-moved`)
  await s.fire(line)
  renameSync(`${s.p.dir}-moved`, s.p.dir)
  amend(stored, { expiresAt: new Date(0).toISOString() })
  await s.fire(line)
  expect(s.told().map(({ outcome, reason }) => `${outcome}: ${reason}`)).toEqual(
    [/^error: .*was deleted/, /^error: .*dome when/s, /^error: .*is gone/, /^unscheduled: .*it has expired/].map(
      (words) => expect.stringMatching(words),
    ),
  )
  expect((await s.loop(["cron", "list"])).stdout).toMatch(/No schedules.*ended at .*since it has expired/s)
})
