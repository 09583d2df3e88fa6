// What the dashboard and an exported page say of a loop's rounds.
import { execFileSync } from "node:child_process"
import { readFileSync, rmSync, writeFileSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { scriptedAgent } from "untilmet/testing"
import { expect, onTestFinished, test } from "vitest"
import { churn, FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"
import { CLI, project, until } from "../support/project.js"
import { scriptedLoop } from "../support/scripts.js"
import { skipWithout } from "../support/toolchains.js"
import { idOf } from "./dashboard.js"
import { browse } from "./visit.js"

skipWithout("chromium")

const { ui, visit } = await browse()
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
const image = (mark: string) => Buffer.concat([Buffer.from(PIXEL, "base64"), Buffer.from(mark)])
const lines = (count: number, word: string) => Array.from({ length: count }, (_, n) => `${word} ${n}\n`).join("")
const writing = (file: string, ...texts: string[]) => scriptedAgent(texts.map((text) => ({ write: { [file]: text } })))

test("a long diff lists every file with true counts and loads each on demand, in the review and the export too", async () => {
  const key = `ghp_${"a1B2".repeat(9)}`
  const many = Object.fromEntries(Array.from({ length: 800 }, (_, n) => [`many/${n}.txt`, lines(30, `file ${n} line`)]))
  const write = {
    ...{ ...many, ...fix.write, "old.txt": null, "zü/new name.txt": `${lines(50, "moved")}added ${key}\n` },
    ...{ "large.txt": lines(100_000, "after the change"), "huge.txt": `${"x".repeat(99)}\n`.repeat(90_000) },
  }
  const { p, loop } = loopOn(
    { doneWhen: FIXED, agent: scriptedAgent([{ write }]) },
    { "old.txt": lines(50, "moved"), "large.txt": lines(3, "before") },
  )
  await finish(loop)
  const id = await idOf(loop)
  writeFileSync(p.path("../log.html"), (await p.loop(["log", "--html"])).stdout)
  for (const url of [`/loops/${id}?tab=diff`, `${pathToFileURL(p.path("../log.html"))}#/?tab=diff`]) {
    const { page, shows } = await visit(url)
    await shows("804 files +214,002 −4")
    await shows("huge.txt +90,000 −0 new file")
    await page.getByText("large.txt +100,000 −3").click()
    await shows("+after the change 1990")
    await page.getByRole("button", { name: "Show more lines (98,004 left)" }).click()
    await shows("+after the change 3990")
    await page.getByLabel("Filter files").fill("zu/")
    await shows("zü/new name.txt +1 −0 rename from old.txt")
    await page.getByLabel("Filter files").fill("many/799")
    await shows("+file 799 line 29")
  }
  const { files } = await ui.get(`loops/${id}/review/diff`)
  const { hunks } = await ui.get(`loops/${id}/review/diff/${files.at(-1).key}`)
  expect([files.length, hunks.includes("+added "), hunks.includes(key)]).toEqual([804, true, false])
  expect(readFileSync(p.path("../log.html"), "utf8")).not.toContain(key)
  expect((await ui.get(`loops/${id}/review/diff/none`)).error.code).toBe("not-found")
})

test("a report that is saved in the project voids no receipt, until somebody edits or commits it", async () => {
  const judge = scriptedAgent([yes])
  const { p, loop } = loopOn({ doneWhen: FIXED, agent: scriptedAgent([fix]), judges: { panel: [judge] } })
  await finish(loop)
  const id = await idOf(loop)
  const save = (rest: string) => execFileSync("sh", ["-c", `"$0" "$1" ${rest}`, process.execPath, CLI], { cwd: p.dir })
  save("log --html > loop.html")
  save("receipt > receipt.md")
  const changed = async () => (await ui.get(`loops/${id}/receipt`)).differences.map(({ path }) => path)
  expect(await changed()).toEqual([])
  for (const url of [`/loops/${id}`, pathToFileURL(p.path("loop.html")).href])
    await (await visit(url)).shows("exactly those that met the bar.")
  const { tree } = (await loop.status()).verdict
  expect([(await finish(loop)).ending, (await loop.status()).verdict.tree]).toEqual(["met", tree])
  expect(await changed()).toEqual([])

  p.write("receipt.md", "Something else")
  save("receipt > receipt.js; true")
  expect(await changed()).toEqual(["receipt.js", "receipt.md"])
  p.git("add", "loop.html")
  await finish(loop, { fresh: true })
  p.write("loop.html", "")
  expect(await changed()).toEqual(["loop.html"])
})

test("a report that an unconfined worker saves is work like any other, and no export says where the state lies", async () => {
  const worker = `"${process.execPath}" "${CLI}" log --html > notes.html`
  const p = scriptedLoop({ lines: ['done when "ls notes.html" passes'], worker })
  const { code, output } = await p.loop(["run"], { UNTILMET_SANDBOX: "off" })
  expect(code, output).toBe(0)
  const { files } = JSON.parse((await p.loop(["review", "--json"])).stdout)
  expect.soft(files.map(({ path }) => path)).toEqual(["notes.html"])
  expect((await p.loop(["log", "--html"])).stdout.includes((await p.status()).stateDir)).toBe(false)
})

test("screenshots of one name, and those of a round that is verified again, are all kept", async () => {
  const { p, loop } = loopOn(
    { doneWhen: FIXED, agent: scriptedAgent([fix]), judges: { panel: [scriptedAgent([yes])], attach: ["**/*.png"] } },
    { "cart/wide/home.png": image("one"), "cart-wide/home.png": image("two") },
  )
  await finish(loop)
  p.write("cart/wide/home.png", image("three"))
  await finish(loop)
  const { page } = await visit(`/loops/${await idOf(loop)}?tab=screenshots`)
  const markOf = async (alt: string) => {
    const url = await page.getByAltText(alt, { exact: true }).getAttribute("src")
    return Buffer.from(await (await fetch(ui.url.origin + url)).arrayBuffer()).toString("latin1", image("").length)
  }
  expect(await markOf("cart/wide/home.png, Verified again after round 1")).toBe("three")
  expect(await markOf("cart/wide/home.png, Round 1")).toBe("one")
  expect(await markOf("cart-wide/home.png, Round 1")).toBe("two")
})

test("a metric that just misses its target is printed with the digits that show it", async () => {
  const { p, loop } = loopOn(
    {
      ...{ name: "near miss", limits: { rounds: 2 } },
      doneWhen: ['"cat score.txt" reports at least 1', '"cat ms.txt" reports 20% less than before'],
      agent: scriptedAgent([{ write: { "score.txt": "0.9996", "ms.txt": "8001" } }]),
    },
    { "score.txt": "0.5", "ms.txt": "10000" },
  )
  await finish(loop)
  const { page, shows } = await visit("/?search=near+miss")
  await shows("0.5 → 0.9996")
  await page.locator(".row").click()
  await shows("0.9996 needs ≥ 1")
  await shows("8001, 19.99% less than the baseline's 10000")
  expect((await p.loop(["status"])).stdout).toContain("0.5 → 0.9996")
})

test("a round shows its changes after the worker crashed, and after the run was killed", async () => {
  const { p, loop } = loopOn({
    doneWhen: FIXED,
    agent: scriptedAgent([{ write: { "half.txt": "half done\n" }, crash: "Boom" }]),
  })
  expect((await finish(loop)).ending).toBe("error")
  p.write("mine.txt", "written afterwards")
  const crashed = await visit(`/loops/${await idOf(loop)}?tab=diff`)
  await crashed.shows("+half done")
  expect(await crashed.page.locator(".diff > li").count()).toBe(1)

  const worker = "echo cut short > cut.txt; while test -e cut.txt; do sleep 0.2; done"
  const q = project({ "a.loop": `run with the command "${worker}"\nloop "killed":\n  goal: Fix it\n  check: false\n` })
  const run = q.start(["run"])
  onTestFinished(() => rmSync(q.path("cut.txt")))
  await until(() => q.has("cut.txt") && q.read("cut.txt"))
  const { id } = (await ui.get("loops")).loops.find(({ title }) => title === "killed")
  const { shows } = await visit(`/loops/${id}?tab=diff`)
  await shows("The worker is still at work.")
  run.child.kill("SIGKILL")
  await shows("+cut short")
  expect((await q.loop(["log"])).stdout).toMatch(/added +cut.txt/)
})

test("under `keep the best`, the kept round leads and is marked, and the discarded one is still there", async () => {
  const { p, loop } = loopOn(
    {
      ...{ name: "kept best", agent: writing("ms.txt", "700", "800", "950"), keepBest: true },
      ...{ doneWhen: '"cat ms.txt" reports at most 500', limits: { rounds: 3 } },
    },
    { "ms.txt": "900" },
  )
  const { reason } = await finish(loop)
  expect(reason).toMatch(/Still missing:\n.*\(700 \(target/)
  expect((await p.loop(["status"])).stdout).not.toContain("950")
  const { page, shows } = await visit("/?search=kept+best")
  await shows("900 → 700")
  await page.locator(".row").click()
  await shows("700 needs ≤ 500")
  await shows("showing round 1, kept")
  expect(await page.locator("#round .title").first().innerText()).toMatch(/Round 1.*Best, and kept/s)
  expect(await page.locator("main").innerText()).not.toContain("950")
  await page.getByLabel("Round", { exact: true }).selectOption({ label: "Round 3, rolled back" })
  await shows("950 needs ≤ 500")
  await shows("showing round 3, rolled back")
})

test("a scorecard whose means pass while a judge objects is not passed, and says who objected", async () => {
  const scoring = (Contrast: number) => scriptedAgent([{ vote: { ...yes.vote, scores: { Contrast, Wording: 9 } } }])
  const { loop } = loopOn(
    {
      ...{ agent: scriptedAgent([churn]), limits: { rounds: 1 }, judges: { panel: [scoring(10), scoring(7)] } },
      doneWhen: 'every row of "card.md" scores 8 or more',
    },
    { "card.md": "- Contrast\n- Wording\n" },
  )
  await finish(loop)
  const id = await idOf(loop)
  const [, objector] = (await ui.get(`loops/${id}/attempts/1`)).ballots[0].casts.map(({ judge }) => judge)
  const { page, shows } = await visit(`/loops/${id}`)
  await shows(`Round 1: not passed, since ${objector} objected`)
  await shows(`${objector} scored Contrast 7`)
  const cell = (row: RegExp) => page.getByRole("row", { name: row }).locator("td").last()
  expect([await cell(/Contrast/).innerText(), await cell(/Contrast/).getAttribute("class")]).toEqual([
    "8.5",
    "disputed under-1",
  ])
  expect(await cell(/Wording/).getAttribute("class")).toBe("over-2")
  expect(await cell(/vote/).getByRole("img").getAttribute("aria-label")).toBe("Failed")
})

test("each round says who worked and who judged, through a fallback, a step up and a change of model", async () => {
  const down = () => scriptedAgent([{ usd: 0.25, crash: "It is down." }])
  const { loop } = loopOn(
    {
      ...{ agent: down(), orElse: writing("ms.txt", "700", "800"), whenStalled: [writing("ms.txt", "400")] },
      ...{ doneWhen: '"cat ms.txt" reports at most 500', limits: { rounds: 3, stall: 1, usd: 5 } },
      judges: { panel: [{ agent: down(), orElse: scriptedAgent([no(), yes]) }] },
    },
    { "ms.txt": "900" },
  )
  const { ending, reason } = await finish(loop)
  expect(ending, reason).toBe("met")
  const { page, shows, press } = await visit(`/loops/${await idOf(loop)}`)
  await shows(/^Worked on by whenStalled\S*$/)
  await shows(/^Judged by \S+orElse\S* in place of judge$/)
  const picker = page.getByLabel("Round", { exact: true })
  expect(await picker.locator("option").allTextContents()).toEqual([
    "Round 3",
    "Round 2, rolled back",
    "Round 1",
    "Baseline",
  ])
  await shows(/^worker, or else orElse; when stalled, whenStalled/)
  await picker.selectOption("1")
  await shows(/^Worked on by worker \(failing, \$0.25\), then orElse/)
  await press("Transcript")
  await shows(/^orElse\S* takes the turn$/)

  const plain = loopOn({ doneWhen: FIXED, agent: scriptedAgent([churn]), execute: { model: "small" } })
  await finish(plain.loop, { rounds: 1 })
  await finish(plain.define({ agent: scriptedAgent([fix]), execute: { model: "large" } }))
  await (await visit(`/loops/${await idOf(plain.loop)}?attempt=1`)).shows("Worked on by worker (small)")
})

test("a live transcript stays where it is read, through later rounds, and each result is with its call", async () => {
  let step = 0
  const say = (emit, from: number, to: number) => {
    for (let n = from; n < to; n++) emit({ type: "text", text: `Thought ${n}.` })
  }
  const first = async ({ emit }) => {
    const call = (path: string) => emit({ type: "tool-call", toolCallId: "0", toolName: "Read", input: { path } })
    const answer = (output: string) => emit({ type: "tool-result", toolCallId: "0", output })
    say(emit, 0, 250)
    await until(() => step > 0)
    say(emit, 250, 500)
    call("lost.txt")
    say(emit, 500, 501)
    call("a.txt")
    answer("from a")
    call("b.txt")
    call("c.txt")
    answer("from b")
    answer("from c")
    await until(() => step > 1)
    return churn({ round: 1 })
  }
  const agent = scriptedAgent([first, churn, churn, fix])
  const { loop } = loopOn({ doneWhen: FIXED, agent, limits: { rounds: 4 } })
  const running = finish(loop)
  await until(() => agent.calls.length)
  const { page, shows } = await visit(`/loops/${await idOf(loop)}`)
  const log = page.getByRole("log")
  await log.getByText("Thought 249.").waitFor()
  const read = log.getByText("Thought 100.")
  await read.evaluate((line) => line.scrollIntoView({ block: "center" }))
  const offset = async () => (await read.boundingBox()).y - (await log.boundingBox()).y
  const before = await offset()
  step++
  await log.getByText("Read c.txt").waitFor()
  expect(await offset()).toBeCloseTo(before, 0)
  step++
  await running
  await shows("The files are exactly those that met the bar.")
  expect(await offset()).toBeCloseTo(before, 0)

  for (const [file, result] of [["lost"], ["a", "from a"], ["b", "from b"], ["c", "from c"]]) {
    const call = log.locator("details").filter({ hasText: `Read ${file}.txt` })
    await call.locator("summary").click()
    await call.locator("pre").first().waitFor()
    expect((await call.locator("pre").allTextContents())[1]).toBe(result)
  }
})

test("a compiler's errors show as counts, a chart and a list by file, and a pruned round says what is gone", async () => {
  const errors = (file: string, count: number) =>
    Array.from({ length: count }, (_, n) => `src/${file}(${n + 1},5): error TS2322: Wrong in ${file}.\n`).join("")
  const outputs = [9, 7, 5, 3].map((count) => errors("few.ts", 1) + errors("most.ts", count))
  const { p, loop } = loopOn(
    {
      ...{ agent: writing("out.txt", ...outputs), limits: { rounds: 4 } },
      doneWhen: ['"cat out.txt; false" passes', '"sed s/src/secret/ out.txt; false" passes unseen'],
    },
    { "out.txt": errors("few.ts", 2) + errors("most.ts", 10) },
  )
  await finish(loop)
  const id = await idOf(loop)
  const { page, shows, press } = await visit(`/loops/${id}`)
  await page.getByRole("img", { name: /cat out.txt.*errors from tsc\): from 12 to 4/ }).waitFor()
  await press("Diagnostics")
  await shows("2 fewer than in round 3")
  const files = page.locator(".diagnosed").first().locator("summary")
  expect((await files.allInnerTexts()).map((text) => text.trim())).toEqual([
    "src/most.ts 3 errors",
    "src/few.ts 1 error",
  ])
  await shows("error TS2322 Wrong in few.ts.")
  const { stdout: html } = await p.loop(["log", "--html"])
  expect([html.includes('"file":"src/most.ts"'), html.includes("secret/")]).toEqual([true, false])

  // Work that is not committed keeps the loop itself.
  const pruned = await p.loop(["ls", "--prune", "--older-than", "0s"])
  expect(pruned.stdout, pruned.output).toContain("of earlier rounds")
  const old = await visit(`/loops/${id}?attempt=1`)
  await old.shows("This round's check output was pruned.")
  await old.press("Transcript")
  await old.shows("This round's transcript was pruned.")
  await old.press("Diagnostics")
  await old.shows("This round's list by file was pruned.")
  await old.press("Diff")
  await old.shows("-src/few.ts(2,5)")
})
