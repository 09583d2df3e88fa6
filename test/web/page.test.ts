import { writeFileSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { churn, FIXED, finish, fix, loopOn, no } from "../support/library.js"
import { until } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { idOf } from "./dashboard.js"
import { checkout, pipeline } from "./loops.js"
import { browse } from "./visit.js"

skipWithout("chromium")

const { ui, visit } = await browse()
const HUMAN = 'a human confirms "it reads well"'

test("a live run is watched from the list to its receipt, and goes on at once when approved", async () => {
  let step = 0
  const worker = async ({ emit }) => {
    emit({ type: "tool-call", toolCallId: "1", toolName: "Read", input: { path: "state.txt" } })
    await until(() => step > 0)
    emit({ type: "text-delta", text: "Half a thought " })
    await until(() => step > 1)
    emit({ type: "text", text: "Half a thought made whole." })
    await until(() => step > 2)
    return fix
  }
  const { page, shows, press } = await visit("/")
  await shows("No loop has run yet")
  const { p, loop } = loopOn({ name: "live", doneWhen: [FIXED, HUMAN], agent: scriptedAgent([worker]) })
  const running = finish(loop, { wait: true })
  await page.getByRole("link", { name: /Running live/ }).click()
  const log = page.getByRole("log")
  await log.getByText("state.txt").waitFor()
  step++
  await log.getByText("Half a thought").waitFor()
  // The message is finished while the tab is hidden, and so has hung up.
  const hide = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true })
      document.dispatchEvent(new Event("visibilitychange"))
    }, value)
  await hide(true)
  step++
  await until(async () =>
    JSON.stringify(await ui.get(`loops/${await idOf(loop)}/rounds/1/transcript`)).includes("made whole"),
  )
  await hide(false)
  await log.getByText("Half a thought made whole.").waitFor()
  await until(async () => (await log.getByText("Half a thought").count()) === 1)
  expect(await log.getByText("Read state.txt").count()).toBe(1)
  step++
  await shows("Do you confirm: it reads well")
  await press("Approve")
  expect((await running).ending).toBe("met")
  await shows("The files are exactly those that met the bar.")
  await shows("Unverified claim")
  await press("Diff")
  await shows("+fixed")
  p.write("state.txt", "edited")
  await page.evaluate(() => dispatchEvent(new Event("focus")))
  await shows("No longer holds")
})

test("a rejection needs a reason, which reaches the worker with a note once the shown command is run", async () => {
  const agent = scriptedAgent([fix, churn])
  const { loop } = loopOn({ doneWhen: [FIXED, HUMAN], agent })
  await finish(loop)
  const id = await idOf(loop)
  const { page, shows, press } = await visit(`/loops/${id}`)
  await press("Reject")
  await shows("Write a reason first")
  await page.getByLabel("Reason, needed to reject").fill("Too terse")
  await press("Reject")
  await shows(`loop run --loop ${id}`)
  await page.getByLabel("Note to the worker").fill("Mind the tone")
  await press("Send note")
  await shows("Waiting for the next round")
  await finish(loop)
  expect(agent.calls[1].prompt).toContain("Too terse")
  expect(agent.calls[1].prompt).toContain("Mind the tone")
  await page.getByRole("heading", { name: "Round 2", exact: true }).waitFor()
})

test("Stop asks once, and ends the run cleanly", async () => {
  const agent = scriptedAgent([{ delayMs: 170_000 }])
  const { loop } = loopOn({ doneWhen: FIXED, agent })
  const running = finish(loop)
  await until(() => agent.calls.length)
  const { shows, press } = await visit(`/loops/${await idOf(loop)}`)
  await press("Stop")
  await press("Stop this run now")
  expect((await running).ending).toBe("cancel")
  await shows("The run was stopped")
  await shows("Go on with")
})

test("the list puts those that need a person first, and a loop shows each round beside the one before", async () => {
  await checkout()
  await finish(loopOn({ name: "newest", doneWhen: FIXED, agent: scriptedAgent([fix]) }).loop)
  const { page, shows, press } = await visit("/")
  await shows("newest")
  expect(await page.locator(".row").first().textContent()).toMatch(/^Needs youcheckout page.*1,840 → 610/)
  await page.getByRole("searchbox").fill("STOREFRONT phone")
  await shows(/^1 of \d+ loops/)
  await page.locator(".row").click()
  expect(await page.getByRole("row", { name: /Error states/ }).innerText()).toMatch(/2\s+2\s+4\s+6\s+8/)
  await page.getByLabel("Round", { exact: true }).selectOption({ label: "Round 2" })
  await shows("A declined card clears the whole form")
  await press("Screenshots")
  for (const round of [1, 2])
    await until(() =>
      page.getByAltText(`Round ${round}`).evaluate((image) => image.decode().then(() => image.naturalWidth)),
    )
  await page.goBack()
  await shows(/^1 of \d+ loops/)
})

test("a pipeline shows its stages, and is answered from its page and resumed by the command there", async () => {
  const p = await pipeline()
  const { page, shows, press } = await visit("/")
  await page.getByRole("link", { name: /gift cards shop/ }).click()
  await shows("Stages")
  const stages = await page.locator(".stages .row").allTextContents()
  expect(stages.map((text) => /^\D*?(api|manual|shop)/.exec(text)[0])).toEqual([
    "Metapi",
    "Needs youmanual",
    "Not startedshop",
  ])
  await press("Approve")
  const command = await page.locator(".command code").textContent()
  const part = (await ui.get("loops")).loops.find(({ title }) => title.endsWith("manual"))
  const { question } = await ui.get(`loops/${part.id}`)
  const again = await ui.post(`loops/${part.id}/reject`, { question: question.id, reason: "No" })
  expect(again.body.error.code).toBe("already-answered")
  const run = await p.loop(command.split(" ").slice(1))
  expect(run.code, run.output).toBe(0)
  await shows("The files are exactly those that met the bar.")

  writeFileSync(p.path("../log.html"), (await p.loop(["log", "--html"])).stdout)
  const shared = await visit(pathToFileURL(p.path("../log.html")).href)
  await shared.page.getByRole("link", { name: /Met manual/ }).click()
  await shared.press("Diff")
  await shared.shows("manual.txt")
})

test("text from goals, agents, diffs and checks stays text, in the page and in the exported file", async () => {
  const markup = (from: string) => `</script><!--<img id=planted src=x onerror=alert(1)>\u001b[31m\u009b2J\u202e${from}`
  const judge = scriptedAgent([no(markup("judge"))])
  const { p, loop } = loopOn(
    {
      goal: markup("goal"),
      doneWhen: ['"cat said.txt" passes', '"rev hidden.txt" passes unseen'],
      agent: scriptedAgent([{ write: { "<b id=planted>.txt": markup("file") }, note: markup("worker") }]),
      judges: { panel: [judge] },
      limits: { rounds: 1 },
    },
    { "said.txt": markup("check"), "hidden.txt": "tluser neddih eht\n" },
  )
  await finish(loop)
  const id = await idOf(loop)
  const { stdout: html } = await p.loop(["log", "--html", "--loop", id])
  expect(html).not.toMatch(/(?![\n\t])[\p{Cc}\u202e]/u)
  for (const kept of ["the hidden result", "rev hidden.txt", p.dir]) expect(html).not.toContain(kept)
  writeFileSync(p.path("../log.html"), html)

  for (const url of [`/loops/${id}`, pathToFileURL(p.path("../log.html")).href]) {
    const { page, shows, press } = await visit(url)
    const literal = async (from: string) => {
      await shows(`</script><!--<img id=planted src=x onerror=alert(1)>${from}`)
      expect(await page.locator("#planted").count()).toBe(0)
    }
    await page.locator("#round summary").filter({ hasText: "cat said.txt" }).click()
    for (const from of ["goal", "judge", "worker", "check"]) await literal(from)
    await press("Diff")
    await literal("⟨U+001B⟩[31m⟨U+009B⟩2J⟨U+202E⟩file")
    await press("Transcript")
    await literal("worker")
    expect(await page.locator("textarea").count()).toBe(url.startsWith("/") ? 1 : 0)
  }
})

test("an export that would be huge keeps the latest screenshots, and says that the rest are left out", async () => {
  const { p, loop } = loopOn(
    {
      agent: scriptedAgent([churn]),
      judges: { panel: [scriptedAgent([no()])], attach: ["big.png"] },
      limits: { rounds: 6 },
    },
    { "big.png": Buffer.alloc(3_500_000) },
  )
  await finish(loop)
  const { stdout: html } = await p.loop(["log", "--html"])
  expect(html.length).toBeLessThan(20_500_000)
  writeFileSync(p.path("../log.html"), html)
  const { page, shows } = await visit(`${pathToFileURL(p.path("../log.html"))}#/?attempt=3&tab=screenshots`)
  await shows("Left out, to keep the file small.")
  expect(await page.getByAltText("big.png, Round 3").count()).toBe(1)
})
