import { describe, expect, test } from "vitest"
import { explain, render } from "../../src/language/explain.js"
import { parseLoopText } from "../../src/language/load.js"
import { SETTING_LINES } from "../../src/language/rules.js"
import { barSettings } from "../../src/plan/demands.js"
import { specFromConfig } from "../../src/plan/from-config.js"
import { hashOf } from "../../src/plan/hash.js"
import { jointPlan } from "../../src/plan/merge.js"
import { SETTINGS, valueAt } from "../../src/plan/table.js"
import { command, planWith } from "./plans.js"

/** A config that differs from a .loop file in nothing but what it is given. */
function configPlan(config: object) {
  const limits = { rounds: 10, usd: 5, timeout: "30m", ...config.limits }
  const all = { goal: "it works", workspace: ".", doneWhen: '"true" passes', ...config, limits }
  return JSON.parse(JSON.stringify(specFromConfig(all, "/").plan))
}

const SAME: [string, object][] = [
  [
    'done when "t" has no new failures\nresults in "out/*.xml", "a.sarif"',
    {
      doneWhen: ['"true" passes', { kind: "command", command: "t", expect: "no new failures" }],
      resultsIn: ["out/*.xml", "a.sarif"],
    },
  ],
  [
    'done when the test "a" passes\nrun tests with "t {name}"',
    { doneWhen: ['"true" passes', 'the test "a" passes'], runTestsWith: "t {name}" },
  ],
  [
    'hooks:\n  after act: tsc\n  on stop: "a" finds nothing',
    {
      hooks: [
        { at: "after-act", check: '"tsc" passes' },
        { at: "stop", check: { kind: "command", command: "a", expect: "nothing" } },
      ],
    },
  ],
  ["run with codex", { agent: "codex" }],
  ['run with codex using m with "high" effort', { agent: "codex", execute: { model: "m", effort: "high" } }],
  [
    'judged by claude with Max effort using m and the command "j" as the reviewer r with "3" effort',
    {
      judges: {
        panel: [
          { agent: "claude", model: "m", effort: "max" },
          { command: "j", reviewer: "r", effort: "3" },
        ],
      },
    },
  ],
  [
    'run with codex, or else claude using "m" or else the command "w"',
    { agent: "codex", orElse: [{ agent: "claude", model: "m" }, { command: "w" }] },
  ],
  [
    'when stalled: run with claude with "high" effort\nwhen stalled: run with codex, or else claude',
    {
      whenStalled: [
        { agent: "claude", effort: "high" },
        { agent: "codex", orElse: "claude" },
      ],
    },
  ],
  [
    'judged by codex, or else claude as the reviewer "r", and claude\naudited by claude, or else codex',
    {
      judges: {
        panel: [{ agent: "codex", reviewer: "r", orElse: "claude" }, "claude"],
        auditor: { agent: "claude", orElse: "codex" },
      },
    },
  ],
  [
    "rulings by codex, or else claude\ntests written first by codex, or else claude, unseen",
    {
      judges: { rulings: { agent: "codex", orElse: "claude" } },
      testsFirst: { agent: "codex", orElse: "claude", unseen: true },
    },
  ],
  ["models: fast a, strong b", { execute: { model: "b" }, fastModel: "a" }],
  [
    "models: fast a, strong b, act fast, plan strong",
    { execute: { model: "b" }, fastModel: "a", tiers: { act: "fast", plan: "strong" } },
  ],
  ["limits: 1h 30m in all, 15m a round", { limits: { inAll: "90m", timeout: "15m" } }],
  ["limits: unlimited time in all", { limits: { inAll: Infinity } }],
  ["limits: 80% of the allowance", { limits: { allowance: "80%" } }],
  ["permissions: bypass", { execute: { permissions: "bypass" } }],
  ["permissions: read", { permissions: "read" }],
  ["target: app", { workspace: "app" }],
  [
    'judged by codex and the command "j" as the reviewer "r"\nvotes needed: all',
    { judges: { panel: ["codex", { command: "j", reviewer: "r" }], rule: "all" } },
  ],
  ["ask the judges every round\nshow the judges: *.png", { judges: { everyRound: true, attach: "*.png" } }],
  [
    'judged by codex\naudited by claude using "m"',
    { judges: { panel: ["codex"], auditor: { agent: "claude", model: "m" } } },
  ],
  ['judged by nobody\nrulings by the command "r"', { judges: { nobody: true, rulings: { command: "r" } } }],
  ["tests written first by codex, unseen", { testsFirst: { agent: "codex", unseen: true } }],
  ['plan from "p.md"\nremember in "m.md"', { planFile: "p.md", memoryFile: "m.md" }],
  ["look at: a, b\nexamples: c\nknowledge: d", { lookAt: ["a", "b"], examples: "c", knowledge: "d" }],
  ['use skills: a\nuse tools from the "b" server', { skills: "a", servers: "b" }],
  ["protect: a\nmay change: b\nmay write: c\nhide: d", { protect: "a", mayChange: "b", mayWrite: "c", hide: "d" }],
  ['the work: src, lib\nset up with "make"', { work: ["src", "lib"], setUp: "make" }],
  ["may use: GH_TOKEN\nrun the checks unconfined", { mayUse: "GH_TOKEN", unconfinedChecks: true }],
  ["a human approves before work\na human approves the plan first", { approveBefore: "work", approvePlan: true }],
  ["allow edits automatically, but ask me before pushes", { allow: "edits", askBefore: "pushes" }],
  ["a human reviews before stopping", { humanReview: true }],
  ["each cycle: plan, then observe", { cycle: "plan, then observe" }],
  [
    "when it fails: reflect on why, then plan again\nwhen blocked: ask a human\nwhen it passes: stop",
    { whenFails: "reflect on why, then plan again", whenBlocked: "ask a human", whenPasses: "stop" },
  ],
  [
    'serve "a" as db within 2m\nserve "b" as web',
    {
      serve: [
        { name: "db", command: "a", within: "2m" },
        { name: "web", command: "b" },
      ],
    },
  ],
  ['serve "a" as db\n  ready when "c" passes', { serve: { name: "db", command: "a", ready: "c" } }],
  ['needs "a" to pass\nneeds "b" to pass within 10s', { needs: ["a", { command: "b", within: 10 }] }],
  [
    `environment: A=1, B=x,y, C="a, b", D=, E='$5'\nenvironment from ".env"`,
    { environment: { A: 1, B: "x,y", C: "a, b", D: "", E: "\\$5" }, environmentFrom: ".env" },
  ],
  ["keep the best\nalso: tidy", { keepBest: true, also: "tidy" }],
  ["sandbox: no network access", { sandbox: { noNetwork: true } }],
  ["sandbox: no network access", { sandbox: { egress: [] } }],
  [
    'sandbox:\n  allow egress to "a.org" only\n  cap cpu at 2 cores, memory at 4g, time at 10m\n  cannot reach ~/.ssh',
    { sandbox: { egress: "a.org", cpus: 2, memory: "4g", time: "10m", cannotReach: "~/.ssh" } },
  ],
  [
    "limits: 4 rounds, $2, 1m a round, 2m a check, unlimited flat rounds",
    { limits: { rounds: 4, usd: 2, timeout: "1m", checkTimeout: 120, stall: Infinity } },
  ],
  ['after 2 tries: stop and warn "stuck"', { limits: { rounds: 2, warning: "stuck" } }],
  [
    'git: work in a worktree "b", commit each cycle, push when done, open a pull request',
    { git: { where: "worktree", branch: "b", commit: "cycle", push: true, pullRequest: true } },
  ],
  ['git: commit as "fix: {goal}\\n\\nRefs: 7"', { git: { message: "fix: {goal}\n\nRefs: 7" } }],
  ["notify: slack\nschedule: nightly\nruns as: bot", { notify: "slack", schedule: "nightly", runsAs: "bot" }],
]

describe("a config can say all that a .loop file can", () => {
  test.each(SAME)("%j", (lines, config) => {
    expect(configPlan(config)).toEqual({ ...planWith("check: true", lines), title: undefined, sources: [] })
  })

  test("and every setting of the table is among those cases, but for the five that have no line", () => {
    const configs = [{ goal: "it works" }, ...SAME.map(([, config]) => config)]
    const untried = SETTINGS.filter(({ inConfig }) =>
      configs.every((config) => valueAt(config, inConfig) === undefined),
    )
    expect(untried.map(({ inConfig }) => inConfig.join("."))).toEqual([
      "execute.prompt",
      "judges.goal",
      "judges.claim",
      "verify.prompt",
      "verify.permissions",
    ])
    expect(untried.flatMap(({ lines }) => lines)).toEqual([])
  })

  test.each([
    [{ sandbox: { memory: 4 } }, "`sandbox.memory` must be text"],
    [{ sandbox: { memory: "4" } }, "`sandbox.memory` cannot be read. Expected an amount"],
    [{ sandbox: { egress: "https://a.org/b" } }, "`sandbox.egress` must be a host name alone"],
    [{ sandbox: { cpu: 2 } }, 'did you mean "cpus"?'],
    [{ hooks: [{ at: "later", check: '"a" passes' }] }, '`hooks[0].at` must be "before-cycle" or'],
    [{ hooks: { at: "stop", check: () => true } }, "`hooks` can only run a command or a test"],
    [{ whenFails: "dance" }, "`whenFails` cannot be read"],
    [{ whenPasses: "plan again" }, "No round follows"],
    [{ schedule: "on push" }, "`schedule` cannot be read"],
    [{ runTestsWith: "make test" }, "{file} or {name}"],
    [{ agent: "claude", execute: { effort: "hihg" } }, 'Claude Code has no "hihg" effort'],
    [{ judges: { panel: [{ effort: "high" }] } }, "`judges.panel[0].effort` names no program"],
    [{ limits: { allowance: 0.8 } }, 'such as "80%"'],
    [{ tiers: { act: "fast" } }, "Add `fastModel`"],
    [{ doneWhen: [], judges: { goal: false } }, "`judges.goal` is false"],
    [{ doneWhen: { kind: "comand", command: "a" } }, '`doneWhen.kind` must be "command" or'],
  ])("and is refused where a line would be: %j", (config, message) => {
    expect(() => configPlan(config)).toThrow(message)
  })
})

test("no two settings share a name, a key or a line", () => {
  const lists = [
    SETTINGS.map(({ name }) => name),
    SETTINGS.map(({ inConfig }) => inConfig.join(".")),
    SETTING_LINES.map(({ form }) => form),
  ]
  for (const list of lists) expect([...new Set(list)]).toEqual(list)
})

test.each(
  SAME.flatMap(([lines]) => (/^(?:done|serve|sandbox|hooks|judged|git)/.test(lines) ? lines : lines.split("\n"))),
)("explain tells of %j", (line) => {
  const told = (...lines: string[]) => render(explain(planWith("check: true", ...lines), () => []).passages)
  expect(told(line)).not.toEqual(told())
})

describe("the hash of the bar", () => {
  // Every setting that the first release counted as part of the bar.
  const everything = [
    'hooks:\n  after act: tsc\n  on stop: "a" finds nothing',
    'judged by codex and the command "j" as the reviewer "r"\nvotes needed: all',
    "ask the judges every round\nshow the judges: *.png",
    "protect: a\nmay change: b\nhide: d",
    "a human approves before work\na human approves the plan first\na human reviews before stopping",
    "allow edits automatically, but ask me before pushes",
    "when it passes: stop",
  ]

  test("is over what stored hashes were over", () => {
    for (const plan of [planWith(), planWith("check: a", "audited by codex", ...everything)]) {
      const { checks, judges, hooks, protect, mayChange, hide, gates, cycle } = plan
      expect(barSettings(plan)).toEqual([checks, judges, hooks, protect, mayChange, hide, gates, cycle.whenPasses])
    }
  })

  test.each(["the work: src", 'set up with "make"'])("changes with %s, which stored hashes never held", (line) => {
    expect(hashOf(barSettings(planWith(line)))).not.toBe(hashOf(barSettings(planWith())))
  })

  test("stays when only the worker or a limit changes", () => {
    expect(hashOf(barSettings(planWith("run with codex", "limits: $9")))).toBe(hashOf(barSettings(planWith())))
  })
})

test("the joint loop of several parts has all their checks and restraints, and the last writing worker", () => {
  const { stages } = parseLoopText(`protect: shared
pipeline:
  stage a:
    goal: a
    check: one
    done when a human confirms "a"
    may change: test/a/**
    hide: secret
    ask me before pushes
    a human approves the plan first
    limits: 20m a check
    hooks:
      before each cycle: prepare
      on stop: lint
  stage b:
    goal: b
    check: one
    check: two
    may change: test/b/**
    may write: /var/cache/b
    run with codex using "m"
    allow edits automatically
    keep the best
    limits: 4 rounds, $3
  stage c:
    goal: c
    permissions: read
    run with claude
`)
  expect(jointPlan("together", stages)).toMatchObject({
    goal: { text: "together" },
    checks: [command("one"), command("two")],
    hooks: [{ at: "stop" }],
    protect: ["shared"],
    mayChange: ["test/a/**", "test/b/**"],
    mayWrite: ["/var/cache/b"],
    hide: ["secret"],
    keepBest: false,
    worker: { agent: { kind: "codex" }, model: "m", permissions: "auto" },
    judges: { goal: false },
    gates: { allow: [], askBefore: ["pushes"], approvePlan: true },
    limits: { rounds: 4, usd: null, checkTimeoutMs: 1_200_000 },
  })
})
