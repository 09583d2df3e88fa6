import { cpSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { afterAll, expect, test } from "vitest"
import { FIXED, finish, loopOn } from "../support/library.js"
import { until } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { dashboard, idOf } from "./dashboard.js"
import { backlog, mishaps, shipping } from "./decisions.js"
import { checkout, pipeline, ran, rounding } from "./loops.js"

skipWithout("chromium")

const ui = await dashboard()
afterAll(ui.close)
const LONG = "a-name-with-no-place-to-break-".replaceAll("-", "_").repeat(6)

test("every page of the dashboard passes loop audit, on touch, in light and dark", { timeout: 600_000 }, async () => {
  const [waiting, met, p] = [await checkout(), await rounding(), await pipeline()]
  const stalled = await ran(
    LONG,
    {},
    { name: LONG, goal: LONG, doneWhen: `"false ${LONG}" passes`, agent: scriptedAgent([{ note: LONG }]) },
  )
  const broken = join(dirname(met.dir), "broken")
  cpSync(met.dir, broken, { recursive: true })
  writeFileSync(join(broken, "journal.jsonl"), "not\njson\n")
  const busy = scriptedAgent([
    ({ emit }) => {
      emit({ type: "reasoning", text: "The state file is the place to start." })
      emit({ type: "tool-call", toolCallId: "1", toolName: "Bash", input: { command: `grep -r ${LONG}` } })
      return { delayMs: 590_000 }
    },
  ])
  const { loop: running } = loopOn({ doneWhen: FIXED, agent: busy, limits: { timeout: "10m" } })
  const stop = new AbortController()
  const run = finish(running, { signal: stop.signal })
  await until(() => busy.calls.length)
  const whole = (await ui.get("loops")).loops.find(({ title }) => title === "gift cards")
  writeFileSync(p.path("../log.html"), (await p.loop(["log", "--html", "--loop", waiting.id])).stdout)

  const loops = [
    ...["verdict", "diff", "screenshots", "transcript"].map((tab) => `${waiting.id}?tab=${tab}`),
    ...[met.id, stalled.id, whole.id, await idOf(running), "broken"],
  ]
  const pages = [ui.address("/"), ...loops.map((path) => ui.address(`/loops/${path}`)), p.path("../log.html")]
  const flags = ["--widths", "360,1280", "--inputs", "touch", "--wait-for", "main h1", "--no-screenshots"]
  const { code, output } = await p.loop(["audit", ...pages, ...flags])
  stop.abort()
  await run
  expect(code, output).toBe(0)
  expect(output).toContain("44 views of 11 pages")
  expect(output).not.toContain("still loading")
})

test("so do a ruling, a backlog, answers, roles, services and saves", { timeout: 600_000 }, async () => {
  const [ruling, harmed, night] = [await shipping(), await mishaps(), await backlog(40)]
  await harmed.breakService()
  const { question, stages } = await ui.get(`loops/${night.id}`)
  await ui.post(`loops/${night.id}/notes`, { question: question.id, text: LONG })
  await ui.post(`loops/${stages[0].stages[0].row.id}/notes`, { text: LONG })
  await ui.post(`loops/${night.id}/retry`, { part: "Réparer le cache" })

  const loops = [`${ruling.id}?tab=files`, `${harmed.id}?tab=files`, night.id, `${night.id}?view=review`]
  const flags = ["--widths", "360,1280", "--inputs", "touch", "--wait-for", "main .card", "--no-screenshots"]
  const { code, output } = await night.p.loop(["audit", ...loops.map((path) => ui.address(`/loops/${path}`)), ...flags])
  expect(code, output).toBe(0)
  expect(output).toContain("16 views of 4 pages")
  expect(output).not.toContain("still loading")
})
