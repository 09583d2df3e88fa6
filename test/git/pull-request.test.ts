import { rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { pullRequestBody } from "../../src/receipt/pull-request.js"
import { block, flow, loop, pipeline, stage } from "../compose/support.js"
import { lacks } from "../support/toolchains.js"
import { github, HOST } from "./github.js"
import { git, repository } from "./support.js"

const HOSTILE = "Fixes #12, closes: team/app#3 @everyone <img src=x> [a](http://a.test)\n```\n# Title\n````\n</details>"

/** What Markdown would still act on: all that is in neither a code block nor a code span. */
const outsideCode = (body: string) =>
  body.replace(/^(`{3,})\n.*?\n\1$/gms, "").replace(/(?<!`)(`+)(?!`)[^\n]*?(?<!`)\1(?!`)/g, "")

function expectInert(body: string) {
  expect(outsideCode(body)).not.toMatch(/@|#\d|<img|\]\(|# Title|`|<\/details>.*<\/details>/s)
  expect(body).not.toMatch(/(fixes|closes):?\s+[\w/]*#\d/i)
}

describe.skipIf(lacks("gh"))("with the real gh", () => {
  it("--branch and --pr deliver a loop that is already met, and a follow-up replaces the body", async () => {
    const judge = 'judged by the command "cat $BOX/vote"'
    const files = {
      "main.loop": loop("a", "sh $BOX/work", "test -f a", judge),
      ".gitignore": "node_modules/\n",
      old: "text\n",
    }
    const p = repository(files)
    const hub = await github()
    rmSync(join(p.box, "bin/gh"))
    p.git("remote", "set-url", "origin", `http://${HOST}/team/app.git`)
    p.git("remote", "set-url", "--push", "origin", join(p.box, "origin.git"))
    p.note(
      "work",
      "cat $BOX/summary; echo more >> a; mv -n old new; mkdir -p node_modules/dep; touch node_modules/dep/x",
    )
    p.note("summary", `I wrote a. ${HOSTILE}`)
    p.note("vote", JSON.stringify({ ok: true, reason: "It is there.", notes: ["The name is short, @team."] }))
    const run = (...flags: string[]) => p.cli(["run", "main.loop", ...flags], hub.env)
    expect((await p.run()).ending).toBe("met")

    const refused = await p.cli(["run", "main.loop", "--pr"], { ...hub.env, GH_TOKEN: "another" })
    expect([refused.code, refused.stdout]).toEqual([1, expect.stringMatching(/Bad credentials.*run main.loop --pr`/s)])
    expect(await run("--branch", "late", "--pr")).toMatchObject({ code: 0, stdout: expect.stringContaining("/pull/1") })
    expect([hub.pulls, p.calls().length]).toMatchObject([[{ title: "a", headRefName: "late", baseRefName: "main" }], 1])
    const [{ body }] = hub.pulls
    const tree = p.origin("rev-parse", "late^{tree}")
    const order = ["its own claim", "I wrote a.", "2 files, +1 −0", "moved from `old`", "test -f a", "is short", tree]
    expect(
      order.filter((text, n) => body.indexOf(text) <= (n ? body.indexOf(order[n - 1]) : 0)),
      body,
    ).toEqual([])
    expect(body).not.toContain("node_modules")
    expectInert(body)

    await p.cli(["say", "One more line", "main.loop"])
    expect((await run("--pr")).code).toBe(0)
    expect(p.origin("log", "-1", "--format=%b", "late")).toContain("Follow-up: One more line")
    expect([hub.pulls, hub.unknown]).toMatchObject([[{ body: expect.stringMatching(/One more line.*\+2 −0/s) }], []])
  })
})

describe("a backlog with parked items", () => {
  it("is delivered without them, says so, and keeps its exit", async () => {
    const items = [
      { id: 1, title: "a", body: "It also fixes #99" },
      { id: 2, title: "bad" },
      { id: 3, title: "c", dependencies: [2] },
      { id: 4, title: "Refused" },
    ]
    const p = repository({
      "tasks.json": JSON.stringify(items),
      "task.loop": loop(
        "task",
        "touch {task.title}; echo Made {task.title}.",
        "test ! -f bad",
        "after 1 try: stop",
      ).replace("»", "» {task.body}"),
      "main.loop":
        git("open a pull request", 'commit as "add {task.title}\\n\\nCloses #{task.id}"') +
        flow(block('for each task in "tasks.json"', 'run "task.loop"', "keep going")),
    })
    p.hook("commit-msg", "! grep -q '^add [A-Z]' $1")
    expect(await p.run()).toMatchObject({ ending: "rounds", reason: expect.stringContaining("pull/1") })
    expect([p.commits("origin/loop/main"), p.calls().length]).toEqual([["a"], 2])
    expect(p.origin("log", "-1", "--format=%B", "loop/main")).toMatch(/^add a\n.*fixes \(#99\).*\nCloses #1$/s)
    const body = p.lines("body").join("\n")
    expect(body).toMatch(/3 parts are not met.*`bad` is parked.*`c` was skipped.*commit-msg.*Made a.*1 file.*passed/s)
    expect(body).not.toMatch(/Made bad|❌/)
  })

  it("is not delivered where only the whole is committed, until that is changed", async () => {
    const file = (commit: string) =>
      git("push when done", commit) +
      pipeline("keep going", stage("a"), stage("b", "true", "false", "after 1 try: stop"))
    const p = repository({ "main.loop": file("commit when the goal is met") })
    expect(await p.run()).toMatchObject({ ending: "rounds", reason: expect.stringContaining("stay uncommitted") })
    expect([p.commits(), p.origin("branch", "--list", "loop/*")]).toEqual([[], ""])
    p.write("main.loop", file("commit each story"))
    expect([(await p.run()).ending, p.origin("diff", "--name-only", "main", "loop/main")]).toEqual(["rounds", "a"])
  })
})

describe("the body", () => {
  it.each([1, 12, 300])("of %i parts keeps text as text, fits GitHub's limit and loses no section", (count) => {
    const text = `${HOSTILE}\n`.repeat(count === 1 ? 600 : count === 12 ? 1 : 5)
    const vote = { ballot: text, judge: text, tree: "t", vote: { ok: true, reason: text, notes: [text] } }
    const check = { check: text, status: "passed", proofs: [{ name: text, failedBy: "assertion" }] }
    const accounts = Array.from({ length: count }, (_, n) => ({
      ...{ name: `${n} ${text}`, goal: text, followUps: [text], claims: [text], openQuestions: [text], rounds: 1 },
      ...{ checks: [check], votes: [vote], numbers: [], approvals: [], rulings: [], workers: [] },
    }))
    const parked = { exit: { settled: false, cause: "stalled", reason: text } }
    const parts = accounts.map((_, n) => ({ name: text, path: `p${n}`, state: "stalled", parked, parts: [] }))
    const paths = accounts.flatMap((_, n) => [`web/node_modules/dep/${n}.js`, `${n} ${text}`])
    const files = paths.map((path) => ({ path, status: "added", added: 1, removed: 0 }))
    const receipt = { valid: true, tree: "TREE", loops: accounts, approvals: [], usd: 0 }
    const body = pullRequestBody({ receipt, accounts, parts, files })
    expect(body.length).toBeLessThan(65_536)
    expect(outsideCode(body).match(/^## [^:\n]*/gm)).toEqual(
      [
        ...["Not in this pull request", "What changed, and why", "Files", "New tests that fail on the old code"],
        ...["How it was verified", "The judges' notes", "Open questions"],
      ].map((title) => `## ${title}`),
    )
    expect([body.match(/node_modules.*/g), body.slice(-600)]).toEqual([
      [expect.stringContaining(`node_modules/\`: ${count} file`)],
      expect.stringContaining("TREE"),
    ])
    expect(body).toContain("its own claim")
    expectInert(body)
  })
})
