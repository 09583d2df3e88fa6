// Deciding from the page: answers, rulings, stops, notes and a backlog's items, and what a decision needs to see.
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Loop } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { costs, flow, loop as loopText, site } from "../compose/support.js"
import { churn, FIXED, finish, fix, loopOn, no } from "../support/library.js"
import { project, until } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { idOf } from "./dashboard.js"
import { backlog, mishaps, shipping, type } from "./decisions.js"
import { browse } from "./visit.js"

skipWithout("chromium")

const { ui, visit } = await browse()

/**
 * The second half of a double click: once the page shows `text`, a click on `button` 300 ms later. It is timed in the
 * page, whose timers keep their order however busy the machine is.
 */
function clickSoonAfter(page, text: string, button: string) {
  return page.evaluate(
    async ([text, button]) => {
      await new Promise((shown) =>
        new MutationObserver(() => document.body.textContent.includes(text) && shown(0)).observe(document.body, {
          childList: true,
          subtree: true,
          characterData: true,
        }),
      )
      await new Promise((later) => setTimeout(later, 300))
      const target = [...document.querySelectorAll("button")].find(({ textContent }) => textContent === button)
      target.click()
    },
    [text, button],
  )
}

/** The POST requests that the page makes from now on, by their last word. */
function posts(page) {
  const verbs = []
  page.on("request", (request) => request.method() === "POST" && verbs.push(/(\w+)\?/.exec(request.url())[1]))
  return verbs
}

test("a double click decides one thing, and an answer and a stop each show what they did", async () => {
  const doneWhen = [FIXED, 'a human confirms "it reads well"', 'a human confirms "it may be published"']
  const { loop } = loopOn({ doneWhen, agent: scriptedAgent([fix]) })
  const running = finish(loop, { wait: true })
  await until(async () => (await loop.status()).question)
  const { page, shows, press } = await visit(`/loops/${await idOf(loop)}`, { hasTouch: true })
  await shows("Do you confirm: it reads well")
  const sent = posts(page)

  await Promise.all([clickSoonAfter(page, "Do you confirm: it may be published", "Approve"), press("Approve")])
  const latest = page.getByRole("status", { name: "The latest answer" })
  await latest.getByText("Approved").waitFor()
  await latest.getByText("Do you confirm: it reads well").waitFor()

  await Promise.all([
    clickSoonAfter(page, "Stop this run now", "Stop this run now"),
    page.getByRole("button", { name: "Stop", exact: true }).dblclick(),
  ])
  await press("Keep going")
  expect(sent).toEqual(["approve"])
  expect(await loop.status()).toMatchObject({ running: true, question: { answered: false } })

  await page.getByRole("button", { name: "Stop", exact: true }).tap()
  await press("Stop this run now")
  expect((await running).ending).toBe("cancel")
  await shows("The run was stopped")
  await shows("Its question is still open")
  await page.getByLabel("Reason, needed to reject").fill("Not before Monday")
  await press("Reject")
  await latest.getByText("not taken by a run yet").waitFor()

  await page.reload()
  await shows("Not before Monday")
  expect(await page.locator(".answers .answer").allInnerTexts()).toEqual([
    expect.stringMatching(/^Rejected.*may be published.*Not before Monday$/s),
    expect.stringMatching(/^Approved.*it reads well$/s),
  ])
})

test("a page that has fallen behind cannot answer another question of the same id, nor can a stale message", async () => {
  const asks = (text: string) => ({ note: `QUESTION: ${text}` })
  const agent = scriptedAgent([churn, asks("May I tidy the logs?"), asks("May I drop the table?"), fix])
  const { loop } = loopOn({ doneWhen: FIXED, agent })
  await finish(loop, { rounds: 1 })
  const id = await idOf(loop)
  const unasked = await visit(`/loops/${id}`)
  await unasked.page.getByLabel("Note to the worker").waitFor()
  await unasked.page.route(`**/api/v1/loops/${id}?*`, () => {})
  await finish(loop, { fresh: true })
  const { question: first } = await ui.get(`loops/${id}`)
  const { page, shows, press } = await visit(`/loops/${id}`)
  await shows("May I tidy the logs?")
  await page.route(`**/api/v1/loops/${id}?*`, () => {})
  await finish(loop, { fresh: true })
  expect((await loop.status()).question).toMatchObject({ id: first.id, text: expect.stringContaining("drop") })

  await press("Approve")
  await shows("The loop is not asking that any more.")
  await page.getByLabel("Your answer").fill("Yes, do")
  const [reply] = await Promise.all([page.waitForResponse(/notes/), press("Send answer")])
  expect(reply.status()).toBe(409)
  const statusOfNote = async (tab: { page; press }) => {
    await tab.page.getByLabel("Note to the worker").fill("Yes, do")
    return (await Promise.all([tab.page.waitForResponse(/notes/), tab.press("Send note")]))[0].status()
  }
  expect.soft(await statusOfNote({ page, press })).toBe(409)
  expect.soft(await statusOfNote(unasked)).toBe(409)
  await unasked.shows("this note would be taken for the answer")

  const stale = { question: first.id, digest: first.digest, text: "Yes, do" }
  const inbox = join((await loop.status()).stateDir, "inbox")
  mkdirSync(inbox, { recursive: true })
  writeFileSync(join(inbox, "000001-late.json"), JSON.stringify({ type: "answer", approved: true, ...stale }))
  writeFileSync(join(inbox, "000002-late.json"), JSON.stringify({ type: "note", ...stale }))
  expect([(await finish(loop)).ending, agent.calls.length]).toEqual(["waiting", 3])
  expect((await ui.get(`loops/${id}`)).answers).toEqual([])

  const current = await visit(`/loops/${id}`)
  expect(await statusOfNote(current)).toBe(202)
  expect((await finish(loop)).ending).toBe("met")
  expect(agent.calls[3].prompt).toMatch(/drop the table\?\nThe answer: Yes, do/)
})

test("the command that the page shows is the terminal's, with the run's agent and budget", async () => {
  const does = `date +%N >> work.txt; test -f asked || { touch asked; echo QUESTION: Go on?; }; ${costs(0.3)}`
  const p = site({ "main.loop": loopText("costly", does, "false", "limits: 9 rounds") })
  p.write("loop.config", 'run with the command "false"\n')
  const flags = ["--agent", `command:sh ${p.box}/worker.sh`, "--usd", "0.5"]
  const { stdout } = await p.cli(["run", "main.loop", ...flags])
  const { id } = await p.status()
  const { page, press } = await visit(`/loops/${id}`)
  await page.getByLabel("Your answer").fill("Yes")
  await press("Send answer")
  const command = await page.locator(".notice .command code").textContent()
  expect(command).toBe(/`(loop run [^`]+)`/.exec(stdout)[1].replace("main.loop", `--loop ${id}`))
  expect(type(command, p)).toBe(3)
  expect((await p.status()).usd).toBe(0.6)
})

test("a ruling shows its diff and both results beside the buttons, and the roles say why it is asked", async () => {
  const { loop, id } = await shipping()
  const { page, shows, press } = await visit(`/loops/${id}`)
  const card = page.locator(".notice.ask")
  await card.locator(".removed", { hasText: "shipping(40), 5" }).waitFor()
  await card.locator(".added", { hasText: "shipping(40), 0" }).waitFor()
  expect(await card.locator(".result").allInnerTexts()).toEqual([
    expect.stringMatching(/^With the change.*1 test passed/s),
    expect.stringMatching(/^Without it.*1 test failed/s),
  ])
  await card.getByText("Its output").click()
  await card.locator(".result pre", { hasText: "ERR_ASSERTION" }).waitFor()
  await card.getByText("Orders of $35 or more ship free.").waitFor()

  await page.getByText("Which files are the bar").click()
  await shows("As the latest green was verified.")
  const roles = await page.locator(".roles li").allInnerTexts()
  expect(roles).toContainEqual(expect.stringMatching(/^test\/shipping\.test\.js\n.*collects it/))
  expect(roles).toContainEqual(expect.stringMatching(/^297 in rates\//))
  expect(roles.length).toBeLessThan(6)

  await page.getByLabel("Reason, needed to reject").fill("The goal moves the threshold")
  await press("Approve")
  await shows("Your answer is waiting for the next run")
  expect((await finish(loop)).ending).toBe("met")
  await shows("The files are exactly those that met the bar.")
  expect((await loop.receipt()).loops[0].rulings).toMatchObject([
    { allowed: true, by: "person", reason: "The goal moves the threshold" },
  ])
})

test("a flow's gate and its part's ruling are decided on the flow's page, and both stay on record", async () => {
  const p = site({
    "tests/state.sh": "test -f fixed\n",
    "a.loop": loopText("a", "echo true > tests/state.sh", "sh tests/state.sh"),
    "main.loop": flow('run "a.loop"\n  a human approves first'),
  })
  expect((await p.run()).ending).toBe("waiting")
  const { page, shows, press } = await visit(`/loops/${(await p.status()).id}`)
  await press("Approve")
  await shows("not taken by a run yet")
  const running = p.run({ wait: true })
  const card = page.locator(".notice.ask")
  await card.locator(".removed", { hasText: "test -f fixed" }).waitFor()
  await card.getByText("«echo true > tests/state.sh»").waitFor()
  await press("Approve")
  expect((await running).ending).toBe("met")
  await shows("The files are exactly those that met the bar.")
  expect(await page.locator(".answers .prose").allTextContents()).toEqual([
    expect.stringMatching(/^The checks pass, but:\n- .*no longer holds\.$/),
    expect.stringContaining("May it start?"),
  ])
})

test("a note to a met loop opens it again, and one to a loop that stays settled promises nothing", async () => {
  const agent = scriptedAgent([fix, churn])
  const { loop } = loopOn({ doneWhen: FIXED, agent })
  await finish(loop)
  const met = await visit(`/loops/${await idOf(loop)}`)
  await met.page.getByLabel("Ask for a correction").fill("Say why, too")
  await met.press("Send follow-up")
  await met.shows("A follow-up is still to be done.")
  expect((await finish(loop)).ending).toBe("met")
  expect(agent.calls[1].prompt).toContain("Say why, too")
  await met.page.getByRole("heading", { name: "Follow-ups" }).waitFor()
  expect(await met.page.getByText("Waiting for the next round").count()).toBe(0)

  const judges = { panel: [scriptedAgent([no("There is no such service.", { impossible: true })])] }
  const { loop: hopeless } = loopOn({ agent: scriptedAgent([churn]), judges })
  expect((await finish(hopeless)).ending).toBe("impossible")
  const settled = await visit(`/loops/${await idOf(hopeless)}`)
  await settled.page.getByLabel("Note to the worker").fill("Try once more")
  await settled.press("Send note")
  await settled.shows("No worker has read this, and none will unless the loop reopens")
  expect(await settled.page.getByText("Waiting for the next round").count()).toBe(0)
})

test("what was destroyed or rolled back shows with a command that works, and a service with its output", async () => {
  const { p, id, breakService } = await mishaps()
  const { page, shows } = await visit(`/loops/${id}`)
  await shows("local.db (deleted)")
  expect(await page.locator(".services li").allInnerTexts()).toEqual([
    expect.stringMatching(/^web node server\.mjs\nit started.*WEB_PORT/),
    expect.stringMatching(/^mail node server\.mjs\nit started.*MAIL_PORT/),
  ])
  expect(type(await page.locator(".losses code").textContent(), p)).toBe(0)
  expect([p.read("local.db"), p.read("size.txt")]).toEqual(["the only copy\n", "5\n"])
  await page.locator(".losses").waitFor({ state: "detached" })

  await page.getByText("What is saved").click()
  await shows("Destroyed by a run, and since restored")
  const [start, round] = await page.locator(".saves code").allTextContents()
  expect([type(round, p), p.read("size.txt")]).toEqual([0, "7\n"])
  expect([type(start, p), p.read("size.txt")]).toEqual([0, "9\n"])

  await page.getByText("Which files are the bar").click()
  await shows("As a run would take them now.")
  await page.locator(".roles").getByText("size.txt").first().waitFor()

  await breakService()
  await page.locator(".services").getByText("NO START").waitFor()
  expect(await page.locator(".services li").allInnerTexts()).toEqual([
    expect.stringContaining("the service web exited with 3 before it was ready"),
    expect.stringContaining("one before it failed"),
  ])
})

test("a backlog of 2,000 items shows a few at a time by state, to answer, retry and follow up from there", async () => {
  const { p, id } = await backlog(2000)
  const { page, shows, press } = await visit(`/loops/${id}`)
  const items = page.locator(".backlog .stage")
  await shows("Which one for item 4?")
  expect(await page.locator(".choices button").allTextContents()).toEqual([
    "All 2,000",
    "Needs you 2",
    "Parked 2",
    "Skipped 1,995",
    "Met 1",
  ])
  expect(await items.count()).toBe(25)
  await page.locator(".notice.bad").getByText("Also parked").first().waitFor()

  const { question } = await ui.get(`loops/${id}`)
  await page.getByLabel("Your answer").fill("Mauve")
  await press("Send answer")
  await page.locator(".notice.ask").getByText("Which one for item 5?").waitFor()
  const again = await ui.post(`loops/${id}/notes`, { question: question.id, digest: question.digest, text: "Mauve" })
  expect(again.body.error.code).toBe("question-gone")

  await press("Parked 2")
  await shows("Its work is saved")
  const sent = posts(page)
  await page.getByRole("button", { name: "Retry Réparer le cache" }).dblclick()
  await items.first().getByText("The next run takes it up.").waitFor()

  await page.getByRole("button", { name: /^All/ }).click()
  await page.getByLabel("Search items").fill("PARSER")
  await items.getByRole("link").click()
  await page.getByRole("heading", { name: "Round 1", exact: true }).waitFor()
  await page.goBack()
  await press("Follow up Add the parser")
  await page.getByLabel("Correction to Add the parser").fill("Handle empty input")
  await press("Send follow-up")
  await items.getByText("The next run takes it up.").waitFor()
  expect(sent).toEqual(["retry", "notes"])

  p.note("mended")
  const before = p.calls().length
  const command = await items.locator(".command code").textContent()
  expect(command).toBe(`loop run --loop ${id} --usd 7`)
  type(command, p)
  expect(p.prompts().slice(before).join()).toContain("Handle empty input")
  await page.getByLabel("Search items").fill("")
  await press("Met 4")
  expect(await items.locator(".row-name").allInnerTexts()).toEqual(
    ["Add the parser", "Réparer le cache", "Use the cache", "Pick a colour"].map((name) =>
      expect.stringContaining(name),
    ),
  )
  await page.locator(".answers").getByText("Mauve").waitFor()
  expect((await ui.post(`loops/${id}/retry`, { part: "Add the parser" })).body.error.code).toBe("not-parked")
})

test("a long review shows its first parts while the rest are read, and a part that rests is read again once it changes", async () => {
  let turns = 0
  const p = project({ "TODO.md": Array.from({ length: 22 }, (_, n) => `- [ ] Task ${n + 1}\n`).join("") })
  const agent = scriptedAgent([() => ({ write: { [`${++turns}.txt`]: "done\n" } })])
  const run = { goal: "{task.title}", workspace: ".", doneWhen: '"exit 0" passes', agent }
  const list = Loop.flow({ root: p.dir, steps: [{ run, forEach: { file: "TODO.md", as: "task" } }] })
  expect((await finish(list)).ending).toBe("met")
  const id = await idOf(list)
  const { page, shows } = await visit(`/loops/${id}`)
  const held = []
  await page.route(/\/review\?/, (route) => held.push(route))
  await page.getByRole("link", { name: "Review", exact: true }).click()
  await shows("Reading 2 more parts…")
  expect(await page.locator(".part-title", { hasText: "1 file" }).count()).toBe(20)
  await (await until(() => held[0])).continue()
  await shows(/^22 files/)
  await page.getByRole("button", { name: "Show 2 more" }).click()
  expect(await page.locator(".part-title", { hasText: "1 file" }).count()).toBe(22)

  const { parts } = await ui.get(`loops/${id}/review`)
  expect((await p.loop(["say", "One more line", "--loop", parts[0].id])).code).toBe(0)
  expect((await ui.get(`loops/${id}/review`)).parts[0]).toMatchObject({ needs: "open", followUps: ["One more line"] })
})
