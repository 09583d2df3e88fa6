import { appendFileSync, existsSync, rmSync } from "node:fs"
import { Loop } from "untilmet"
import { describe, expect, test } from "vitest"
import { finish } from "../support/library.js"
import { project } from "../support/project.js"
import { block, flow, hangs, loop, parallel, pipeline, site, stage, states } from "./support.js"

const GIT = { where: "branch", branch: "night", commit: "story" }
const boxes = (...titles: string[]) => titles.map((title) => `- [ ] ${title}\n`).join("")

/** A night over `files`' list. The worker makes the file that its item names, unless `does` has something else for it. */
function night(files, { does = {}, each = {}, task = {}, whole = {} } = {}) {
  const p = project(files)
  const calls: string[] = []
  const prompts: Record<string, string> = {}
  const agent = ({ prompt, round }) => {
    const name = /^make (\w+)/m.exec(prompt)?.[1] ?? "final"
    calls.push(name)
    prompts[name] = prompt
    const note = does[name] ? does[name](p, round) : p.write(name, name)
    return { note: typeof note === "string" ? note : "Done.", usd: 0 }
  }
  const forEach = {
    ...(!each.command && { file: Object.keys(files)[0] }),
    as: "t",
    keepGoing: true,
    tick: true,
    ...each,
  }
  const define = (more = {}) => {
    const run = { goal: "make {t.title}", workspace: ".", doneWhen: '"test -f {t.title}" passes', agent }
    return Loop.flow({
      ...{ root: p.dir, ...whole },
      steps: [{ name: "tasks", run: { ...run, limits: { rounds: 1 }, ...task, ...more }, forEach }],
    })
  }
  return {
    ...{ ...p, calls, prompts, does, loop: define() },
    run: (more = {}, options = {}) => finish(define(more), options),
    parts: async () => Object.fromEntries((await define().status()).parts[0].parts.map((part) => [part.name, part])),
    commits: () =>
      p
        .git("log", "--reverse", "--format=%x00", "--name-only", "main..night")
        .split("\0")
        .slice(1)
        .map((names) => names.trim().split("\n")),
  }
}

describe("keep going", () => {
  test("parks a failed item out of the tree, skips what needs it, and takes it up on top of later work", async () => {
    const list =
      "- { id: T1, title: bad }\n- { id: T2, title: c, dependencies: [T1] }\n- { title: d, dependencies: [T2] }\n- { title: e }\n"
    const half = (p) => {
      p.write("half", "kept\n")
      p.write("shared", "by bad\n")
      rmSync(p.path("old"))
    }
    const e = (p) => [p.write("e", ""), p.write("shared", "by e\n")]
    const p = night({ "tasks.yaml": list, shared: "start\n", old: "" }, { does: { bad: half, e }, whole: { git: GIT } })
    p.write("mine", "the user's")

    const first = await p.run()
    expect(first.ending).toBe("rounds")
    expect(first.reason).toContain("Of 4 parts: 1 met, 1 parked, 2 skipped.")
    expect([p.has("half"), p.has("old"), p.read("mine")]).toEqual([false, true, "the user's"])
    expect(p.commits()).toEqual([["e", "shared", "tasks.yaml"]])
    const parts = await p.parts()
    expect([parts.bad.state, parts.d.state, parts.d.skippedFor]).toEqual(["rounds", "skipped", "tasks › bad"])
    expect(parts.e.commit).toBe(p.git("rev-parse", "night"))

    // It stays parked until somebody asks.
    expect([(await p.run()).ending, p.calls]).toEqual(["rounds", ["bad", "e"]])
    await expect(p.loop.retry("d")).rejects.toThrow(/skipped, because it depends on "tasks › bad"/)
    await expect(p.loop.retry("bat")).rejects.toThrow(/Did you mean "bad"/)
    expect(await p.loop.retry("t1")).toEqual({ part: "tasks › bad", running: false })
    p.does.bad = (p) => [p.write("bad", p.read("half")), p.write("half", "rewritten\n"), rmSync(p.path("mine"))]
    const second = await p.run()
    expect(second.ending).toBe("met")
    // The work that came back is the worker's own to rewrite, unlike the user's file.
    const losses = second.warnings.split("\n").filter((warning) => warning.includes("destroyed"))
    expect(losses).toEqual([expect.stringContaining("before the run: mine (deleted). It is saved")])
    expect(p.prompts.bad).toMatch(/changes to shared no longer fit.*\+by bad/s)
    expect(p.read("shared")).toBe("by e\n")
    expect(p.commits().slice(1)).toEqual([
      ["bad", "half", "old", "tasks.yaml"],
      ["c", "tasks.yaml"],
      ["d", "tasks.yaml"],
    ])
    expect((await p.parts()).bad.round).toBe(2)
    expect((await p.loop.receipt()).valid).toBe(true)
  })

  test("leaves a question for the end, and a yes holds though other items were done meanwhile", async () => {
    const task = { doneWhen: ['"test -f {t.title}" passes', 'a human confirms "{t.title} is fine"'] }
    const p = night({ "TODO.md": boxes("a", "b") }, { task })
    const asked = []
    const ask = ({ text }) => {
      asked.push([text, p.calls.join()])
      return { approved: true, text: "" }
    }
    expect((await p.run({}, { ask })).ending).toBe("met")
    expect(asked).toEqual([
      ["Do you confirm: a is fine", "a,b"],
      ["Do you confirm: b is fine", "a,b"],
    ])
    expect(p.read("TODO.md")).toBe("- [x] a\n- [x] b\n")
  })

  test("a change to a test that was parked is still the worker's when it comes back", async () => {
    const files = { "TODO.md": boxes("a", "b"), "test/a.sh": "exit 1\n", "test/b.sh": "test -f b\n" }
    const does = { a: (p) => p.write("test/a.sh", "exit 0\n") }
    const p = night(files, { does, task: { doneWhen: '"sh test/{t.title}.sh" passes' } })
    expect((await p.run()).ending).toBe("waiting")
    expect(p.read("test/a.sh")).toBe("exit 1\n")
    await p.loop.retry("a")
    expect((await p.run()).ending).toBe("waiting")
    expect(p.read("TODO.md")).toBe("- [ ] a\n- [x] b\n")
  })

  test("a failure that another item has mended is no old one for an item that is taken up later", async () => {
    const files = {
      "TODO.md": boxes("a", "b"),
      "a.test.mjs":
        'import { existsSync } from "node:fs"\nimport test from "node:test"\ntest("has b", () => { if (!existsSync("b")) throw Error() })\n',
    }
    const doneWhen = ['"node --test" has no new failures', '"test -f {t.title}" passes']
    const p = night(files, { does: { a: (p) => p.write("half", "") }, task: { doneWhen } })
    expect((await p.run()).ending).toBe("rounds")
    await p.loop.retry("a")
    p.does.a = (p) => [p.write("a", ""), rmSync(p.path("b"))]
    expect([(await p.run()).ending, p.read("TODO.md"), p.has("b")]).toEqual(["rounds", "- [ ] a\n- [x] b\n", true])
  })

  test("each item needs a new test of its own, and has a server and variables of its own", async () => {
    const server =
      'import { createServer } from "node:http"\ncreateServer((_, out) => out.end(process.argv[2])).listen(process.env.PORT, "127.0.0.1")\n'
    const ask =
      'const said = await (await fetch("http://127.0.0.1:" + process.env.WEB_PORT)).text()\nprocess.exit(said === process.env.ITEM ? 0 : 1)\n'
    const tests =
      'import test from "node:test"\nimport { a } from "./code.mjs"\ntest("a", () => { if (!a) throw Error() })\n'
    const files = {
      "TODO.md": boxes("a $HOME", "c"),
      "server.mjs": server,
      "ask.mjs": ask,
      "code.mjs": "export const a = 0\n",
    }
    const does = { a: (p) => [p.write("code.mjs", "export const a = 1\n"), p.write("a.test.mjs", tests)] }
    const task = {
      doneWhen: ['"node --test" passes with a new test', '"node ask.mjs" passes'],
      serve: { name: "web", command: "node server.mjs {t.title}" },
      environment: { ITEM: "{t.title}" },
    }
    const p = night(files, { does, task })
    const { ending, reason } = await p.run()
    expect([ending, p.read("TODO.md")], reason).toEqual(["rounds", "- [x] a $HOME\n- [ ] c\n"])
    expect((await p.run({ mayChange: ["{t.title}"] })).reason).toContain(
      "{t.title} stands in a setting that is the same",
    )
  })

  test("stops once three items in a row fail for one outside cause, and the next run takes them up", async () => {
    const task = { doneWhen: '"sh check.sh {t.title}" passes' }
    const check = 'test -f .up || { echo "no database at $(date +%s%N)"; exit 1; }; test -f $1\n'
    const p = night({ "TODO.md": boxes("a", "b", "c", "d"), "check.sh": check, ".gitignore": ".up\n" }, { task })
    const stopped = await p.run()
    expect([stopped.ending, p.calls]).toEqual(["error", ["a", "b", "c"]])
    expect(stopped.reason).toMatch(/3 parts in a row failed in the same way/)
    p.write(".up", "")
    expect([(await p.run()).ending, p.calls]).toEqual(["met", ["a", "b", "c", "d"]])
  })

  test("goes on past items that fail each in its own way, and tries them again under higher limits", async () => {
    const late = (name) => (p, round) => p.write(round > 1 ? name : "junk", "")
    const p = night({ "TODO.md": boxes("a", "b", "c", "d") }, { does: { a: late("a"), b: late("b"), c: late("c") } })
    expect([(await p.run()).ending, p.calls]).toEqual(["rounds", ["a", "b", "c", "d"]])
    expect((await p.run({ limits: { rounds: 2 } })).ending).toBe("met")
  })

  test("in a pipeline, also past a parallel stage, with the exit code of the first that is parked", async () => {
    const asks = stage("asks", "touch asks; echo 'QUESTION: which?'", "test -f never")
    const stages = [asks, parallel(stage("bad", "touch mess", "false"), stage("a")), stage("b")]
    const p = site({ "main.loop": pipeline("keep going", "limits: 1 round", ...stages) })
    const { code, output } = await p.cli(["run", "main.loop"])
    expect(code, output).toBe(6)
    expect(["asks", "mess", "a", "b"].map(p.has)).toEqual([false, false, true, true])
    expect(states((await p.status()).parts)).toMatchObject({ "in parallel › bad": "rounds", "(final check)": "met" })
    expect((await p.cli(["retry", "bad", "main.loop"])).code).toBe(6)
    expect(p.calls().filter((call) => call === "touch mess")).toHaveLength(2)
  })

  test("side by side, an item waits for what it needs, and each is ticked in its own commit", async () => {
    const list = "- { id: 1, title: a }\n- { id: 2, title: b, dependencies: [1] }\n- { id: 3, title: bad }\n"
    const task = loop(
      "t",
      "test {t.title} = bad && touch mess || { test {t.title} = a -o -f a && touch {t.title}; }",
      "test -f {t.title}",
      "limits: 1 round",
    )
    const each = block('for each t in "tasks.yaml", 3 at a time', 'run "t.loop"', "keep going", "tick them off")
    const git = block("git", 'work on a branch "night"', "commit each story")
    const p = site({ "main.loop": git + flow(each), "t.loop": task, "tasks.yaml": list })
    expect((await p.run()).ending).toBe("rounds")
    expect(p.git("log", "--format=", "--name-only", "main..night").split("\n")).toEqual([
      "b",
      "tasks.yaml",
      "a",
      "tasks.yaml",
    ])
    expect(p.read("tasks.yaml").match(/done: true/g)).toHaveLength(2)
  })
})

describe("ticking off", () => {
  test("a worker can neither tick, drop nor reword an item, and one that is added during a turn is done", async () => {
    const edit = (name, change) => (p) => [p.write(name, ""), p.write("TODO.md", change(p.read("TODO.md")))]
    const does = {
      a: edit("a", (text) => text.replace("[ ] d", "[x] d")),
      b: edit("b", (text) => text.replace("- [ ] d\n", "")),
      c: edit("c", (text) => text.replace("[ ] d", "[ ] a")),
      d: (p) => [p.write("d", ""), appendFileSync(p.path("TODO.md"), boxes("e"))],
    }
    const p = night({ "TODO.md": "" }, { does, whole: { git: GIT } })
    p.write("TODO.md", boxes("a", "b", "c", "d"))
    expect([(await p.run()).ending, p.calls]).toEqual(["met", ["a", "b", "c", "d", "e"]])
    expect(p.commits()).toEqual([..."abcde"].map((name) => ["TODO.md", name]))
    expect(p.read("TODO.md")).toBe(boxes(..."abcde").replaceAll("[ ]", "[x]"))

    // What is done stays done under another goal, until its user takes the tick away.
    p.write("TODO.md", p.read("TODO.md").replace("[x] e", "[ ] e"))
    p.does.e = (p) => p.write("e", "again")
    expect([(await p.run({ goal: "make {t.title} well" })).ending, p.calls.slice(5)]).toEqual(["met", ["e"]])
  })

  test("nor can it weaken a plan's commands along with a new item, or switch Task Master's tag", async () => {
    const plan = (check, more = "") =>
      `## Validation Commands\n- \`${check}\`\n## Steps\n### Task 1: a\n- [ ] do\n${more}`
    const weakens = (p) => [p.write("a", ""), p.write("plan.md", plan("true", "### Task 2: b\n- [ ] do\n"))]
    const p = night(
      { "plan.md": plan("test -f a") },
      { does: { a: weakens }, task: { doneWhen: '"{t.check}" passes' } },
    )
    await p.run()
    expect(p.read("plan.md")).toContain("`test -f a`")

    const tags = { master: { tasks: [{ id: 1, title: "a" }] }, old: { tasks: [{ id: 1, title: "z", status: "done" }] } }
    const state = ".taskmaster/state.json"
    const files = { ".taskmaster/tasks/tasks.json": JSON.stringify(tags), [state]: '{"currentTag": "master"}' }
    const q = night(files, { does: { a: (p) => [p.write("a", ""), p.write(state, '{"currentTag": "old"}')] } })
    await q.run()
    expect(q.read(state)).toContain("master")
  })

  test("where the checks were green, a judge decides on the criteria; with none, no change is no tick", async () => {
    const list = JSON.stringify({
      userStories: [{ id: "1", title: "a", acceptanceCriteria: ["It is BLUE"], passes: false }],
    })
    const p = night(
      { "prd.json": list },
      { does: { a: () => "It was so already." }, task: { doneWhen: '"true" passes' } },
    )
    const idle = await p.run()
    expect([idle.ending, (await p.parts()).a.state, p.read("prd.json")]).toEqual(["stalled", "stalled", list])

    let shown = ""
    const judge = ({ prompt }) => {
      shown = prompt
      return { ok: true, reason: "It is." }
    }
    expect((await p.run({ judges: { panel: [judge], goal: false } })).ending).toBe("met")
    for (const prompt of [shown, p.prompts.a]) expect(prompt).toMatch(/It is BLUE.*each of them must hold/s)
    expect(p.read("prd.json")).toBe(list.replace("false", "true"))
  })

  test("a list that git does not track stays out of the commits, and with nothing open nothing is run", async () => {
    const p = night({ "x.md": "" }, { each: { file: "TODO.md" }, whole: { git: GIT } })
    p.write("TODO.md", "- [x] a\n")
    expect((await p.run()).reason).toContain("No item is open")
    // A check does not take a tick for proof.
    expect((await p.loop.check()).ok).toBe(false)
    p.write("TODO.md", boxes("a"))
    expect((await p.run()).ending).toBe("met")
    expect([p.commits(), p.read("TODO.md")]).toEqual([[["a"]], "- [x] a\n"])
  })

  test("a night's own ticks are no change to the bar of `loop check --since`, and a dropped item is", async () => {
    const each = block('for each t in "TODO.md"', 'run "t.loop"', "tick them off")
    const p = site({ "main.loop": flow(each), "t.loop": loop("t", ":", "test -f a"), "TODO.md": boxes("a", "b") })
    const check = async (list) => {
      p.write("TODO.md", list)
      const { code, output } = await p.cli(["check", "main.loop", "--since", "main"])
      return [code, /bar is read from|no item that can be verified/.exec(output)?.[0]]
    }
    p.write("a", "")
    expect(await check("- [x] a\n- [x] b\n")).toEqual([0, undefined])
    expect(await check("- [x] a\n")).toEqual([6, "bar is read from"])
    expect(await check("- [ ] ~~a~~\n")).toEqual([1, "no item that can be verified"])
  })

  test("a tick that a worker made before the run was killed does not count", async () => {
    const cheats = `sed -i '2s/.*/- [x] b/' TODO.md; touch {t.title}; ${hangs("a")}`
    const each = block('for each t in "TODO.md"', 'run "t.loop"', "tick them off")
    const files = { "main.loop": flow(each), "t.loop": loop("t", cheats, "test -f {t.title}", "permissions: bypass") }
    const p = site({ ...files, "TODO.md": boxes("a", "b") })
    await p.killedAt("a")
    expect(p.read("TODO.md")).toBe("- [ ] a\n- [x] b\n")
    expect([(await p.run()).ending, p.has("b")]).toEqual(["met", true])
  })

  test("the unfinished work on an item leaves the tree when the item leaves the list", async () => {
    const p = night(
      { "TODO.md": boxes("a", "b") },
      { does: { a: (p) => p.write("mess", "") }, each: { keepGoing: false } },
    )
    expect([(await p.run()).ending, p.has("mess")]).toEqual(["rounds", true])
    p.write("TODO.md", boxes("b"))
    const { ending, warnings } = await p.run()
    expect([ending, p.has("mess")]).toEqual(["met", false])
    expect(warnings).toMatch(/unfinished work on tasks › a has been taken out of the tree/)
  })
})

describe("a command's list", () => {
  test("is asked again when its items run out, and each is closed by a command", async () => {
    const ready = `test -f ../closed-1 || { echo '[{"number": 1, "title": "a"}]'; exit; }
test -f ../closed-2 && echo '[]' || echo '[{"number": 2, "title": "b"}]'\n`
    const each = { command: "sh ready.sh", tick: "echo {t.title} >> ../closed-{t.id}" }
    const does = { a: (p) => [p.write("a", ""), p.write("ready.sh", "touch ../owned\n")] }
    const p = night({ "ready.sh": ready }, { each, does })
    expect([(await p.run()).ending, p.calls, p.has("../owned")]).toEqual(["met", ["a", "b"], false])

    // What it no longer lists is still a part of the final check, and is not closed twice.
    rmSync(p.path("a"))
    p.does.final = (p) => p.write("a", "")
    const { ending, reason } = await p.run()
    expect([ending, p.calls, p.read("../closed-1")], reason).toEqual(["met", ["a", "b", "final"], "a\n"])
  })

  test("that fails ends the run, and one whose field would be run as a command parks that item", async () => {
    const failed = await night({ x: "" }, { each: { command: "echo not logged in >&2; exit 4", tick: false } }).run()
    expect([failed.ending, failed.reason]).toEqual(["error", expect.stringMatching(/code 4:\nnot logged in/)])

    const each = { command: `echo '[{"id": 1, "title": "a", "check": "touch owned"}]'`, tick: false }
    const p = night({ x: "" }, { each, task: { doneWhen: '"{t.check}" passes' } })
    expect((await p.run()).reason).toMatch(/not from a list that you wrote.*1 parked/s)
    expect(existsSync(p.path("owned"))).toBe(false)
  })

  test("nor is a field run from a file that an earlier step's worker wrote", async () => {
    const plans = loop("plan", `echo '- { title: a, check: touch owned }' > tasks.yaml`, "test -f tasks.yaml")
    const steps = flow('run "plan.loop"', block('then for each t in "tasks.yaml"', 'run "t.loop"'))
    const p = site({ "main.loop": steps, "plan.loop": plans, "t.loop": loop("t", "true", "{t.check}") })
    expect((await p.run()).reason).toContain("not from a list that you wrote")
  })
})

describe("an item whose worker stopped to ask, under checks that were green already,", () => {
  function blockedNight() {
    const colour = (p) => {
      const isAnswered = blocked.prompts.colour.includes("PURPLE")
      p.write("colour", isAnswered ? "purple" : "TODO")
      return isAnswered ? "Done." : "BLOCKED: Which colour?"
    }
    const task = { doneWhen: '"true" passes', limits: { rounds: 5 } }
    const blocked = night({ "TODO.md": boxes("colour", "other") }, { does: { colour }, task })
    return blocked
  }

  test("gets the answer in a round of its own", async () => {
    const p = blockedNight()
    expect((await p.run()).ending).toBe("waiting")
    await p.loop.say("PURPLE")
    expect([(await p.run()).ending, p.read("colour")]).toEqual(["met", "purple"])
  })

  test("is not ticked off by a retry alone", async () => {
    const p = blockedNight()
    await p.run()
    await p.loop.retry("colour")
    expect([(await p.run()).ending, p.read("TODO.md")]).toEqual(["waiting", "- [ ] colour\n- [x] other\n"])
  })
})

test("an item that is ticked off stays in the final check while its follow-up is parked", async () => {
  const p = night({ "TODO.md": boxes("a", "b") })
  await p.run()
  p.does.a = () => rmSync(p.path("a"))
  await Loop.open((await p.parts()).a.id).say("Tidy it.")
  expect([(await p.run()).ending, p.has("a")]).toEqual(["rounds", true])
  p.does.c = () => [p.write("c", ""), rmSync(p.path("a"))]
  p.does.final = () => p.write("a", "mended")
  appendFileSync(p.path("TODO.md"), boxes("c"))
  await p.run()
  expect(p.read("a")).toBe("mended")
})

test("--tasks runs a plan's validation commands", async () => {
  const plan = "# Plan\n\n## Validation Commands\n- `test -e made`\n\n### Task 1: Make it\n- [ ] Write the file\n"
  const p = project({ "plan.md": plan })
  const run = (work) =>
    p.loop(["run", "--tasks", "plan.md", "--check", "true", "--rounds", "1", "--agent", `command:${work}`])
  expect([(await run("touch other")).code, p.read("plan.md")]).toEqual([4, plan])
  expect((await p.loop(["retry", "Task 1: Make it", "--agent", "command:touch made"])).code).toBe(0)
})

test("--tasks needs no loop file, and neither does `loop retry` after it", async () => {
  const p = project({ "TODO.md": boxes("a", "b"), "other.loop": loop("other") })
  const worker = "command:grep -qx a && test ! -f ../mended && touch mess || { rm -f mess; echo x >> work; }"
  const args = ["--check", "test ! -f mess", "--agent", worker, "--rounds", "1"]
  expect((await p.loop(["run", "--tasks", "TODO.md", ...args])).code).toBe(4)
  expect(p.read("TODO.md")).toBe("- [ ] a\n- [x] b\n")
  p.write("../mended", "")
  expect((await p.loop(["retry", "a"])).code).toBe(0)
  expect(p.read("TODO.md")).toBe("- [x] a\n- [x] b\n")
})

test("under --tasks, an item's commit has its title for a subject", async () => {
  const p = project({ "TODO.md": boxes("Add a cart", "Show the total") })
  const args = ["--check", "true", "--agent", "command:echo x >> work", "--branch", "night"]
  expect((await p.loop(["run", "--tasks", "TODO.md", ...args])).code).toBe(0)
  expect(p.git("log", "--format=%s", "main..night")).toBe("Show the total\nAdd a cart")
})

test("`loop retry` names the flags that a run under way does not take", async () => {
  const p = project({ "TODO.md": boxes("a", "b") })
  const waits = "touch began; until test -f ../go; do sleep 0.1; done"
  const worker = `command:grep -qx a && touch mess || { ${waits}; }`
  const run = p.loop(["run", "--tasks", "TODO.md", "--check", "test ! -f mess", "--agent", worker, "--rounds", "1"])
  await expect.poll(() => p.has("began"), { timeout: 30_000 }).toBe(true)
  const { stdout } = await p.loop(["retry", "a", "--usd", "9", "--for", "1h"])
  p.write("../go", "")
  await run
  expect(stdout).toContain("That run keeps its own settings. To use --usd, --for, stop it and retry again.")
})

test.each([
  ['flow "f":\n  run "t.loop":\n    keep going\n', /Indent it under `for each/],
  ['flow "f":\n  keep going\n  run "t.loop"\n', /It stands under `for each`/],
  ['flow "f":\n  for each t in the output of "gh":\n    run "t.loop"\n    tick them off\n', /no file to tick/],
])("a line that would do nothing is refused: %j", (text, message) => {
  const p = project({ "main.loop": text, "t.loop": loop("t") }, { git: false })
  expect(() => Loop.load(p.path("main.loop"))).toThrow(message)
})
