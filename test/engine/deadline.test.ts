// A time to stop, and a machine that stays awake until then.
import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Loop } from "untilmet"
import { afterEach, expect, test, vi } from "vitest"
import { parseTime } from "../../src/plan/time.js"
import { block, flow, hangs, loop, parallel, pipeline, site, stage } from "../compose/support.js"
import { FIXED, finish, loopOn } from "../support/library.js"
import { until } from "../support/project.js"

afterEach(() => {
  vi.restoreAllMocks()
  vi.unstubAllEnvs()
})

/** As a laptop that wakes: the wall clock has moved on, and no timer knows. */
function sleepFor(hours: number) {
  const now = Date.now.bind(Date)
  vi.spyOn(Date, "now").mockImplementation(() => now() + hours * 3_600_000)
}

const HALF = `test -f half && touch done; touch half; ${hangs("in")}`
const ITEM = loop("item", HALF, "test -f done")

test.for([
  ["a turn", { "main.loop": ITEM }],
  ["a check", { "main.loop": loop("a", "touch half", `test -f half && { ${hangs("in")}; }`) }],
  ["a stage", { "main.loop": pipeline(stage("a"), stage("b", HALF, "test -f done")) }],
  ["stages in parallel", { "main.loop": pipeline(parallel(stage("a"), stage("b", HALF, "test -f done"))) }],
  [
    "a backlog's item",
    {
      "main.loop": flow(block('for each task in "TODO.md"', 'run "item.loop"', "keep going")),
      "item.loop": ITEM,
      "TODO.md": "- [ ] one\n",
    },
  ],
] as const)("the time in all cuts %s short, and the next run goes on from what was left", async ([, files]) => {
  const top = 'limits: 8h in all\nmay write: $BOX\nnotify: the command "cat >> $BOX/told"\n'
  const p = site({ ...files, "main.loop": top + files["main.loop"] })
  const running = p.run()
  await until(() => existsSync(join(p.box, "in")))
  sleepFor(8)
  expect(await running).toMatchObject({ ending: "yield", reason: expect.stringContaining("time for this run is up") })
  expect(JSON.parse(p.lines("told")[0])).toMatchObject({ outcome: "yield" })
  vi.restoreAllMocks()
  const { ending, of } = await p.run()
  // A turn that found `half` gone would need a round of its own.
  expect([ending, of("verdict").filter(({ ok }) => !ok)]).toEqual(["met", []])
})

test("a wait for a person ends on time, and the question stays open", async () => {
  const { loop } = loopOn({ agent: () => {}, doneWhen: 'a human confirms "it reads well"' })
  const ask = () => new Promise(() => sleepFor(1))
  expect((await finish(loop, { until: "1h", ask })).ending).toBe("yield")
  vi.restoreAllMocks()
  expect((await finish(loop, { deadline: "1h", ask })).ending).toBe("waiting")
  await loop.approve()
  expect((await finish(loop)).ending).toBe("met")
})

test("a round that is under way at the `deadline` is finished, with its judge", async () => {
  const agent = () => {
    p.write("state.txt", "fixed\n")
    sleepFor(2)
  }
  const judge = () => ({ ok: true, reason: "It is done." })
  const { p, loop } = loopOn({ agent, doneWhen: FIXED, judges: { panel: [judge] } })
  const { ending, of } = await finish(loop, { deadline: "1h" })
  expect([ending, of("vote").length]).toEqual(["met", 1])
})

test("a pipeline in code takes the limit for the whole, and a part's own is refused", async () => {
  const part = { goal: "Fix it", workspace: ".", doneWhen: FIXED, agent: () => new Promise<void>(() => {}) }
  const root = loopOn(part).p.dir
  const whole = Loop.pipeline({ root, stages: [part], limits: { inAll: "1s" } })
  expect((await finish(whole)).ending).toBe("yield")
  expect(() => Loop.pipeline({ root, stages: [{ ...part, limits: { inAll: "1s" } }] }).run()).toThrow("run as a whole")
  const p = site({ "main.loop": flow('run "a.loop"'), "a.loop": loop("a", ":", "true", "limits: 1h in all") })
  expect(() => p.run()).toThrow("run as a whole")
})

test("--until and --for take the place of the file's limit, and refuse what is no time", async () => {
  const p = site({ "main.loop": loop("a", "touch a", "test -f a", "limits: 1ms in all") })
  for (const [flags, said] of [
    [["--until", "7"], '"7am"'],
    [["--until", "8h"], "give --for"],
    [["--until", "2020-01-01T07:00"], "has passed"],
    [["--for", "7am"], "give --until"],
    [["--for", "8"], 'as in "8h"'],
  ] as const)
    expect(await p.cli(["run", ...flags])).toMatchObject({ code: 1, stderr: expect.stringContaining(said) })
  expect((await p.cli(["run"])).code).toBe(7)
  const { code, stdout } = await p.cli(["run", "--until", "2100-01-01T07:00", "--for", "1h 30m"])
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^It stops by (?!.*2100)/)])
})

test.for([
  ["2026-06-01T22:00-04:00", "7am", "2026-06-02T07:00-04:00"],
  ["2026-06-01T06:59-04:00", "07:00", "2026-06-01T07:00-04:00"],
  ["2026-06-01T07:00-04:00", "7:00", "2026-06-02T07:00-04:00"],
  ["2026-06-01T07:00-04:00", "12:30 AM", "2026-06-02T00:30-04:00"],
  ["2026-06-01T07:00-04:00", "12pm", "2026-06-01T12:00-04:00"],
  ["2026-12-31T22:00-05:00", "midnight", "2027-01-01T00:00-05:00"],
  ["2026-06-01T07:00-04:00", "2026-12-01 07:00", "2026-12-01T07:00-05:00"],
  ["2026-06-01T07:00-04:00", "2026-12-01T07:00:00+01:00", "2026-12-01T06:00Z"],
  // The nights on which clocks go forward, and back.
  ["2026-03-07T22:00-05:00", "7am", "2026-03-08T07:00-04:00"],
  ["2026-03-07T22:00-05:00", "2:30", "2026-03-08T03:30-04:00"],
  ["2026-10-31T22:00-04:00", "7am", "2026-11-01T07:00-05:00"],
  ["2026-11-01T01:45-04:00", "1:30am", "2026-11-01T01:30-05:00"],
  ...["24:00", "13pm", "7:60", "2026-02-30T07:00", "2026-12-01"].map((typed) => ["2026-01-01", typed, "none"]),
])("in New York at %s, %s is %s", ([now, typed, meant]) => {
  vi.stubEnv("TZ", "America/New_York")
  expect(parseTime(typed, Date.parse(now))).toBe(Date.parse(meant) || undefined)
})

/** A stand-in that notes how it is called and when it ends. It refuses to hold back sleep, as logind may. */
const INHIBITOR = (box: string) => `#!/bin/sh
echo "$1" >> ${box}/asked
[ "$1" != --what=idle:sleep ] || exit 1
for last; do :; done
$last
touch ${box}/ended`

test.for([
  ["systemd-inhibit", ["--what=idle:sleep", "--what=idle"]],
  ["caffeinate", ["-i"]],
] as const)("%s keeps the machine awake, and does not outlive a killed run", async ([name, asked]) => {
  const p = site({ "main.loop": loop("a", "sleep 600") })
  const [bin, planted] = [join(p.box, "bin"), p.path("bin")]
  for (const [folder, script] of [
    [bin, INHIBITOR(p.box)],
    [planted, `#!/bin/sh\necho planted >> ${p.box}/asked`],
  ]) {
    mkdirSync(folder)
    writeFileSync(join(folder, name), script, { mode: 0o755 })
  }
  // The machine's own is never reached.
  if (name === "caffeinate") writeFileSync(join(bin, "systemd-inhibit"), "#!/bin/sh\nexit 1", { mode: 0o755 })
  p.note("asked")
  const run = p.start(["run", "main.loop"], {
    ...{ ...p.env, UNTILMET_AWAKE: undefined },
    ...{ PATH: `${planted}:${bin}:${process.env.PATH}`, DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${p.box}/no-bus` },
  })
  await until(() => p.calls().length > 0 && p.lines("asked").length >= asked.length)
  expect([p.lines("asked"), existsSync(join(p.box, "ended"))]).toEqual([asked, false])
  run.child.kill("SIGKILL")
  await until(() => existsSync(join(p.box, "ended")))
  // The next run ends the worker that the killed one left.
  expect((await p.cli(["run", "--for", "1ms"])).code).toBe(7)
})
