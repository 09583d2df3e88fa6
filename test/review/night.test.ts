// The morning after a backlog, in the terminal and in the dashboard.
import { execFileSync } from "node:child_process"
import { expect, onTestFinished, test } from "vitest"
import { CLI } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { dashboard, openBrowser } from "../web/dashboard.js"
import { HOSTILE, night } from "./night.js"

const { p, run, flags } = await night()
const review = async (...more) => JSON.parse((await p.cli(["review", "main.loop", "--json", ...more])).stdout)

/** Types a suggested command into a shell, as its reader would. */
function type(command: string) {
  const line = `${command.replace(/^loop/, `"${process.execPath}" "${CLI}"`)} || true`
  return execFileSync("sh", ["-c", line], { cwd: p.dir, env: { ...process.env, ...p.env }, encoding: "utf8" })
}

test("the review says what became of each item, and its commands keep the run's flags", async () => {
  expect([run.code, run.stdout]).toEqual([4, expect.stringContaining("`loop review main.loop`")])
  const { parts, files, next, diff } = await review("--diff")
  expect(parts).toMatchObject([
    { needs: "nothing", usd: 0.25, claims: ["Added it."], commit: p.git("rev-parse", "night~1") },
    { needs: "decide", state: "rounds", parked: true, name: HOSTILE, files: [{ path: "mess.txt" }] },
    { needs: "open", state: "skipped", skippedFor: parts[1].path },
    { needs: "decide", state: "waiting", openQuestions: [expect.stringContaining("Which colour?")] },
    { needs: "nothing", commit: p.git("rev-parse", "night") },
  ])
  expect(files.map(({ path }) => path)).toEqual(["1", "5", "notes.txt", "parser.txt"])
  expect(diff.patch).not.toContain("mess.txt")
  for (const text of [next, parts[1].next[0].command, parts[3].next.at(-1).command]) expect(text).toContain(flags)
  for (const { stdout } of [run, await p.cli(["status", "main.loop"])]) expect(stdout).toContain(next)

  const { stdout } = await p.cli(["review", "main.loop"])
  expect(stdout).toContain("2 of 5 parts met, 2 parked, 1 skipped")
  expect(stdout).toMatch(/Needs a decision \(2\).*holds up: Use the result.*Done \(2\).*Still to do \(1\)/s)
  expect(stdout).toContain(parts[0].commit.slice(0, 7))
  expect((await p.cli(["review", "--loop", parts[1].id, "--diff"])).stdout).toMatch(/parked.*\+\+\+ b\/mess\.txt/s)
})

test.skipIf(lacks("chromium"))(
  "the dashboard shows the same as text, and takes a follow-up",
  async () => {
    const [ui, browser] = await Promise.all([dashboard(), openBrowser()])
    onTestFinished(() => Promise.all([ui.close(), browser.close()]).then(() => {}))
    const { id, parts } = await review()
    const page = await browser.newPage()
    page.setDefaultTimeout(90_000)
    await page.goto(ui.address(`/loops/${id}`))
    await page.getByRole("link", { name: "Review", exact: true }).click()
    for (const text of ["2 of 5 parts met", HOSTILE, "<b>Stuck</b>", "Which colour?", flags])
      await page.getByText(text).first().waitFor()
    expect(await page.locator("main img, main b").count()).toBe(0)
    await page.getByText("The whole change").click()
    await page.locator(".diff").getByText("parser.txt").waitFor()

    await page.getByText("Write the notes").click()
    await page.getByRole("link", { name: "Read or correct it" }).click()
    await page.getByLabel("Ask for a correction").fill("One more line")
    await page.getByRole("button", { name: "Send follow-up" }).click()
    await page.getByText("Waiting for the next round").waitFor()
    await page.locator(".note").getByText(`loop run --loop ${id} ${flags}`).waitFor()
    expect((await review()).parts[4]).toMatchObject({ needs: "open", followUps: ["One more line"] })

    const pages = [id, parts[1].id].map((one) => ui.address(`/loops/${one}?view=review`))
    const views = ["--widths", "360,1280", "--inputs", "touch", "--wait-for", "main .part", "--no-screenshots"]
    const audit = await p.loop(["audit", ...pages, ...views])
    expect(audit.code, audit.output).toBe(0)
  },
  300_000,
)

test("its commands work as they are typed: an answer, a follow-up to a ticked item and a retry", async () => {
  const { parts } = await review()
  type(parts[3].next[0].command.replace("…", "blue"))
  type(parts[0].next[1].command.replace("…", "Say it again"))
  const calls = p.calls().length
  type(parts[3].next[1].command)
  expect((await review()).parts.map(({ state }) => state)).toEqual(["met", "rounds", "skipped", "met", "met"])
  expect(p.prompts().slice(calls).join()).toContain("Say it again")
  expect(p.git("log", "--format=%b", "night")).toContain("Follow-up: Say it again")

  const before = p.calls().length
  type(parts[1].next[0].command)
  expect(p.calls().slice(before)).toEqual([expect.stringContaining("mess.txt")])
  expect(p.has("owned")).toBe(false)
  expect((await review()).parts[1].files).toEqual([{ path: "mess.txt", status: "added", added: 1, removed: 0 }])
})
