import { cpSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { FIXED, finish, fix, loopOn } from "../support/library.js"
import { project, until } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { browse } from "./visit.js"

skipWithout("chromium")

const { ui, visit } = await browse()

test("search finds words anywhere in a goal and without accents, and Back finds the list as it was left", async () => {
  const goal = `Tidy the menu. ${"Keep each dish as it is. ".repeat(400)}Then add Crème brûlée, from the Straße.`
  const { loop } = loopOn({ name: "Café menu", goal, doneWhen: FIXED, agent: scriptedAgent([fix]) })
  await finish(loop)
  const { stateDir } = await loop.status()
  const identity = JSON.parse(readFileSync(join(stateDir, "loop.json"), "utf8"))
  for (let n = 0; n < 60; n++) {
    cpSync(stateDir, `${stateDir}-${n}`, { recursive: true })
    writeFileSync(
      join(`${stateDir}-${n}`, "loop.json"),
      JSON.stringify({ ...identity, name: `${n < 50 ? "lunch" : "dinner"} ${n}` }),
    )
  }
  expect(JSON.stringify(await ui.get("loops"))).not.toContain("Straße")

  const { page, shows, press } = await visit("/")
  const search = page.getByRole("searchbox")
  for (const [words, found] of [
    ["cafe", 1],
    ["CREME dinner strasse", 10],
    ["brûlée soup", 0],
    ["lunch brulee", 50],
  ] as const) {
    await search.fill(words)
    await shows(found ? new RegExp(`^${found} of 61 loops`) : "No loop matches.")
  }
  await press("Show 30 more")
  const row = page.locator(".row").nth(40)
  for (const back of [() => page.goBack(), () => page.getByRole("link", { name: "All loops" }).click()]) {
    await row.scrollIntoViewIfNeeded()
    const top = await page.evaluate(() => scrollY)
    expect(top).toBeGreaterThan(1000)
    await row.click()
    await shows("Tidy the menu.")
    await page.getByRole("heading", { name: "Goal" }).waitFor()
    expect(await page.evaluate(() => scrollY)).toBe(0)
    await back()
    await until(async () => (await page.evaluate(() => scrollY)) === top)
    expect([await search.inputValue(), await page.locator(".row").count()]).toEqual(["lunch brulee", 50])
  }
  await page.reload()
  await shows(/^50 of 61 loops/)
})

test("the final check of a met pipeline reads as met, on its row and on its own page", async () => {
  const stage = (name: string) => `  stage "${name}":\n    goal: Add ${name}\n    check: test -f ${name}.txt\n`
  const worker = "test -f a.txt && touch b.txt; touch a.txt"
  const p = project({
    "two.loop": `run with the command "${worker}"\npipeline "two steps":\n${stage("a")}${stage("b")}`,
  })
  const run = await p.loop(["run"])
  expect(run.code, run.output).toBe(0)
  const { page, shows } = await visit("/")
  await page.getByRole("link", { name: /two steps/ }).click()
  const final = page.getByRole("link", { name: /final check/ })
  expect(await final.innerText()).toMatch(/Met.*The parts' command checks all pass on one tree/s)
  await final.click()
  await page.getByRole("heading", { name: "Goal" }).waitFor()
  await shows("The parts' command checks all pass on one tree.")
  expect(await page.locator("main").innerText()).not.toContain("not all")
})
