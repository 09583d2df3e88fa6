import { describe, expect, test } from "vitest"
import { parseLoopText } from "../../src/language/load.js"
import { describeCheck } from "../../src/plan/checks.js"
import { bareLoop, FILE_LIMITS } from "../../src/plan/defaults.js"
import { parsePredicate } from "../../src/plan/predicate.js"
import { command, loopText, mistakes, planWith } from "./plans.js"

const claude = { kind: "claude" }
const codex = { kind: "codex" }

test("a loop with only a goal is the bare loop, with goal judges", () => {
  const bare = bareLoop({ text: "it works" }, FILE_LIMITS)
  expect(planWith()).toEqual({ ...bare, title: "x", sources: ["main.loop"], judges: { ...bare.judges, goal: true } })
})

describe("predicates", () => {
  test.each([
    ['"npm test" passes', command("npm test")],
    ['"make" succeeds twice.', command("make", { times: 2 })],
    ['"scan" finds nothing 3 times in a row, unseen', command("scan", { expect: "nothing", times: 3, unseen: true })],
    ['"echo \\"a, b\\" # c \\n" passes', command('echo "a, b" # c \\n')],
    ['"test -z "$(git status -s)"" passes', command('test -z "$(git status -s)"')],
    ["“grep -c 'x' a” PASSES 1 time", command("grep -c 'x' a")],
    ['"grep ” a" passes', command("grep ” a")],
    ['"npm test” passes', command("npm test")],
    ["`npm test` passes", command("npm test")],
    ['the test "a.ts::b c" passes five times', { kind: "test", test: "a.ts::b c", times: 5, unseen: false }],
    ['"b" reports at most 1,505.5', { kind: "metric", command: "b", bound: "at most", target: 1505.5, runs: 1 }],
    ...[
      ["20% less", "at most", -20],
      ["at least 2.5 percent higher than the baseline", "at least", 2.5],
      ["no more than before", "at most", 0],
      ["no less than before", "at least", 0],
      ["at most 5% more", "at most", 5],
      ["no more than 5% less than before", "at least", -5],
    ].map(([target, bound, percent]) => [
      `"b" reports ${target} over 9 runs`,
      { kind: "metric", command: "b", bound, target: { percent }, runs: 9 },
    ]),
    ['"b" reports at least -2 over 5 runs', { kind: "metric", command: "b", bound: "at least", target: -2, runs: 5 }],
    ['a human confirms "it is fine"', { kind: "human", text: "it is fine" }],
    ['the skill "s" approves', { kind: "skill", skill: "s", on: "output" }],
    [
      'the skill "s" scores 8.5 or more by 3 judges on the trajectory',
      { kind: "skill", skill: "s", minScore: 8.5, on: "trajectory", votes: 3 },
    ],
    ['every row of "a.md" scores 0 or more by 1 judge', { kind: "scorecard", file: "a.md", minScore: 0, votes: 1 }],
  ])("%s", (text, check) => {
    expect(parsePredicate(text)).toEqual(check)
    expect(parsePredicate(describeCheck(check))).toEqual(check)
    expect(planWith(`done when ${text}`).checks).toEqual([check])
    expect(planWith(`verify: ${text}`).checks).toEqual([check])
  })

  test.each([
    ["npm test passes", "Put a command in quotes"],
    ['"npm test" pases', "Did you mean `passes`?"],
    ['"npm test passes', "never closed"],
    ['"" passes', "empty"],
    ['"a" passes 0 times', "1 or more"],
    ['"a" and "b" pass', "not understood"],
    ['"a" reports 200% less', "over 100%"],
    ['"a" reports 0% more', "no change"],
    ['"a" reports at most 2s', "no unit"],
    ['"a" reports at most 2,5', "number alone"],
    ['the skill "s" scores 80 or more', "0 to 10"],
    ['the skill "s" approves unseen', "not understood"],
  ])("refuses %s", (text, message) => {
    expect(() => parsePredicate(text)).toThrow(message)
  })

  test.each([
    ["test -s spec.md", "test -s spec.md"],
    ['test "$A" = b', 'test "$A" = b'],
    ['"./my script" --all', '"./my script" --all'],
    ['"npm test"', "npm test"],
    ["grep 'a # b' x  # why", "grep 'a # b' x"],
  ])("check: %s is a command", (text, expected) => {
    expect(planWith(`check: ${text}`).checks).toEqual([command(expected)])
  })
})

test.each([
  ["run with claude code", { worker: { agent: claude } }],
  ['runner: codex using "gpt-5.5"', { worker: { agent: codex, model: "gpt-5.5" } }],
  ['run with the acp agent "a --acp"', { worker: { agent: { kind: "acp", command: "a --acp" } } }],
  ['run with the command "sh w.sh"', { worker: { agent: { kind: "command", command: "sh w.sh" } } }],
  [
    'check: a\njudged by claude using "opus" as the reviewer "ada", codex, and claude',
    {
      judges: {
        goal: true,
        panel: [{ agent: claude, model: "opus", reviewer: "ada" }, { agent: codex }, { agent: claude }],
      },
    },
  ],
  ['done when the skill "s" approves', { judges: { goal: false } }],
  ["votes needed: all", { judges: { rule: "all" } }],
  ["check: a\nask the judges every round", { judges: { everyRound: true, goal: true } }],
  ["audited by codex", { judges: { auditor: { agent: codex } } }],
  ["show the judges: shots/*.{png,jpg}, a.md", { judges: { attach: ["shots/*.{png,jpg}", "a.md"] } }],
  [
    "limits: 20 rounds, $10.50, 1h 30m a round, 2 minutes a check and 3 flat rounds",
    { limits: { rounds: 20, usd: 10.5, timeoutMs: 5_400_000, checkTimeoutMs: 120_000, stall: 3 } },
  ],
  ["limits: $1,000,5 rounds", { limits: { rounds: 5, usd: 1000 } }],
  ["limits:\n  unlimited rounds\n  unlimited cost", { limits: { rounds: null, usd: null } }],
  ["after 1 try: stop", { limits: { rounds: 1 } }],
  ['limits: 4 rounds\nafter 4 tries: stop and warn "a, then b"', { limits: { rounds: 4 }, roundsWarning: "a, then b" }],
  [
    "after 2 tries: ask a human",
    { roundsWarning: expect.stringContaining("a person"), warnings: [expect.any(String)] },
  ],
  ["permissions: bypass", { worker: { permissions: "bypass" } }],
  ['protect: a/**, "b c.md" and d\nprotect: e', { protect: ["a/**", "b c.md", "d", "e"] }],
  ["may use: ~/.aws, GH_TOKEN\nrun the checks unconfined", { mayUse: ["~/.aws", "GH_TOKEN"], unconfinedChecks: true }],
  ["may change: a\nmay write: ~/b\nhide:\n  - c\n  - d", { mayChange: ["a"], mayWrite: ["~/b"], hide: ["c", "d"] }],
  ["keep the best", { keepBest: true }],
  [
    "look at: a.ts, the form and its styles, and the last failure",
    { context: { lookAt: ["a.ts", "the form and its styles"] } },
  ],
  [
    "in: a\nlook in: b\nfiles: c\ncontext: d (e, f) and the last failure",
    { context: { lookAt: ["a", "b", "c", "d (e, f)"] } },
  ],
  ["examples: a\nknowledge: b, the wiki", { context: { examples: ["a"], knowledge: ["b", "the wiki"] } }],
  ["allow edits automatically", { gates: { allow: ["edits"], askBefore: [] } }],
  ["allow edits automatically, but ask me before a, b or c", { gates: { allow: ["edits"], askBefore: ["a, b or c"] } }],
  ["ask me before pushes, but allow edits automatically", { gates: { allow: ["edits"], askBefore: ["pushes"] } }],
  ["each cycle: plan, then act, then observe", { cycle: { plan: true, act: true } }],
  ["each cycle: plan, observe", { cycle: { plan: true, act: false } }],
  ["each cycle: observe", { cycle: { plan: false, act: false } }],
  [
    "when it breaks: reflect on the plan, the tests, and why they stop early, then plan again",
    { cycle: { whenFails: [{ do: "reflect", on: "the plan, the tests, and why they stop early" }, { do: "plan" }] } },
  ],
  [
    'when it fails: reflect on it, act again then observe, stop and warn "no"',
    {
      cycle: { whenFails: [{ do: "reflect", on: "it" }, { do: "act" }, { do: "observe" }, { do: "stop", warn: "no" }] },
    },
  ],
  ["when it passes and the goal is met: stop", { cycle: { whenPasses: [{ do: "stop" }] } }],
  ["when it gets stuck: ask a human", { cycle: { whenBlocked: [{ do: "ask" }] } }],
  ["a human approves the plan first", { gates: { approvePlan: true } }],
  ["a human approves before paying out", { gates: { approveBefore: ["paying out"] } }],
  ["a human reviews before stopping", { checks: [{ kind: "human" }], judges: { goal: false } }],
  ["a human approves before stopping", { checks: [{ kind: "human" }], gates: { approveBefore: [] } }],
  ['plan from "docs/p.md"\nkeep a memory in "m.md"', { context: { planFile: "docs/p.md", memoryFile: "m.md" } }],
  ["also: tidy and rename, update the docs", { also: ["tidy and rename", "update the docs"] }],
  [
    'use skills: a, b\nuse tools from the "gh" and "db" servers',
    { context: { skills: ["a", "b"], servers: ["gh", "db"] } },
  ],
  ["skills: fixed, a", { context: { skills: ["a"] }, warnings: [] }],
  ['done when the test "a" passes\nrun tests with "t {file}"', { checks: [{ kind: "test", runWith: "t {file}" }] }],
  ['done when "a" passes and "b" passes', { checks: [command("a"), command("b")] }],
  ['done when the skill "s" approves\n  the bar: one;\n    two', { checks: [{ kind: "skill", bar: "one;\ntwo" }] }],
  [
    'hooks:\n  before each cycle: "a" passes\n  after plan: b\n  after act: c\n  after observe: d\n  on commit: e\n  on push: f\n  on stop: "g" finds nothing',
    {
      hooks: ["before-cycle", "after-plan", "after-act", "after-observe", "commit", "push", "stop"].map((at) => ({
        at,
      })),
    },
  ],
  [
    'observe:\n  trace every cycle\n  meter tokens and cost\n  stop and warn if cost exceeds "$2"',
    { limits: { usd: 2 } },
  ],
  ["sandbox:\n  no network access", { sandbox: { egress: [], cannotReach: [] } }],
  [
    'sandbox:\n  no network access\n  allow egress to "a.org" and "b.org" only\n  cap cpu at 2 cores, memory at 4g, time at 10m\n  cannot reach ~/.ssh or the metadata service',
    {
      sandbox: {
        egress: ["a.org", "b.org"],
        cpus: 2,
        memoryBytes: 2 ** 32,
        timeMs: 600_000,
        cannotReach: ["~/.ssh", "the metadata service"],
      },
    },
  ],
  ["target: ./src/", { workspace: "src" }],
  ["schedule: nightly", { schedule: "0 2 * * *" }],
  ['schedule: "*/15  6 * * mon-fri"', { schedule: "*/15 6 * * mon-fri" }],
  [
    'notify: slack, the webhook "https://example.com/a#b" and the command "say"',
    {
      notify: [
        { kind: "slack" },
        { kind: "webhook", url: "https://example.com/a#b" },
        { kind: "command", command: "say" },
      ],
    },
  ],
  ["runs as: ci-bot", { runsAs: "ci-bot" }],
])("%s", (lines, expected) => {
  expect(planWith(lines)).toMatchObject(expected)
})

test.each([
  ["models: fast f, strong s", { model: "s", planModel: "f", fastModel: "f" }],
  ["models: fast f, strong s\neach cycle: act", { model: "s", fastModel: "f" }],
  ["models: fast f, strong s, plan strong", { model: "s", fastModel: "f" }],
  ["models: fast f, strong s, all strong", { model: "s" }],
  ["models: fast f, strong s, act fast", { model: "f" }],
])("%s", (lines, models) => {
  expect(planWith(lines).worker).toEqual({ permissions: "auto", ...models })
})

test.each([
  ["work in place", { where: "place", commit: "never" }],
  ["commit each cycle", { where: "place", commit: "cycle" }],
  ["work on a branch", { where: "branch", commit: "met" }],
  ['work in a worktree "a/b"\n  commit each story', { where: "worktree", branch: "a/b", commit: "story" }],
  ["work on a branch, do not commit\n  do not push", { where: "branch", commit: "never" }],
  ["push when done", { where: "branch", commit: "met", push: true }],
  ["open a pull request", { where: "branch", commit: "met", push: true, pullRequest: true }],
])("git: %s", (lines, git) => {
  expect(parseLoopText(`git:\n  ${lines}\n${loopText()}`).git).toEqual({ push: false, pullRequest: false, ...git })
})

test.each(["rigor: vibe coding", "mode: conductor", "live=true", "schedule: on push", "recommend skills with ctx"])(
  "%s only warns",
  (line) => {
    const warnings = [expect.stringContaining(`main.loop:1: \`${line}\` changes nothing here`)]
    expect(parseLoopText(`${line}\n${loopText()}`)).toEqual({ ...planWith(), warnings })
  },
)

test.each([
  ["goal: another", "already set, on line 2"],
  ["limits: 3 rounds\nafter 4 tries: stop", "already set"],
  ["limits: $1, $2", "on this line"],
  ["limits: $0", "above zero"],
  ["limits: $2,50", "decimal comma"],
  ["limits: 15m", "a round"],
  ["limits: 2.5 rounds", "whole number"],
  ['done when "a" passes 1001 times', "limit is 1000"],
  ['done when "a" reports at most 1 over 99999999999999999999 runs', "limit is 1000"],
  ['done when the skill "a" approves by 1000000000 judges', "limit is 25"],
  ["after 0 tries: stop", "1 or more"],
  ["after 3 tries: reflect, then plan again", "can only stop"],
  ["when it passes: plan again", "No round follows"],
  ["when it fails: stop, then plan again", "Nothing can follow"],
  ["when it fails: reflect on it, then plann again", "Did you mean `plan again`?"],
  ["each cycle: act, then plan", "`plan` before `act`"],
  ["run with aider", "the acp agent"],
  ['run with claude using "a"\nmodels: strong b', "already set"],
  ["models: strong s, act fast", "No fast model"],
  ['judged by claude as the reviewer "a" and codex as the reviewer "a"', "Rename one"],
  ['audited by claude as the reviewer "a"', "no history"],
  ["protect: src/** test/**", "one entry or several"],
  ["allow edits automatically, but never push", "not clear"],
  ['run tests with "make test"', "{file} or {name}"],
  ["check: a\n  the bar: b", "no skill check"],
  ['check: the test "a" pases', "Did you mean `passes`?"],
  ['check: "a" passes 0 times', "1 or more"],
  ["check: make\n  all", "several lines"],
  ['hooks:\n  on stop: a human confirms "a"', "only run a command"],
  ["git:", "Nothing stands in this block"],
  ["git:\n  work in place\n  work on a branch", "already set"],
  ["git:\n  do not push\n  open a pull request", "needs a push"],
  ["git:\n  commit never\n  push when done", "nothing to push"],
  ['git:\n  work on a branch "--force"', "branch name"],
  ["work on a branch", "under `git:`"],
  ["sandbox:\n  cap memory at 4", "512m"],
  ["schedule: 0 25 * * *", "nightly"],
  ["notify: email", "slack"],
  ['notify: the webhook "file:///a"', "https://"],
  ["constructor: x", "not understood"],
])("refuses %s", (lines, message) => {
  const found = mistakes(loopText(lines))
  expect(found.map(({ problem, suggestion }) => `${problem} ${suggestion}`)).toEqual([expect.stringContaining(message)])
})

test.each([
  ["when it fails: reflect on the error and retry", "when it fails: reflect on the error, then act again"],
  ["a human reviews the diff before stopping", "a human reviews before stopping"],
  ["git: push when done, do not open a pull request", "git: push when done"],
])("`%s` means `%s`", (typed, plain) => {
  expect(planWith(typed)).toEqual(planWith(plain))
})
