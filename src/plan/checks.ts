// The kinds of check. How each is read is in predicate.ts, so that `loop status` can name a check without the parser.
import { plural } from "./wording.js"

export type Check = MachineCheck | JudgedCheck | HumanCheck

/** A check that needs no judge and no person. */
export type MachineCheck = ShellCheck | FunctionCheck
export type ShellCheck = CommandCheck | TestCheck | MetricCheck
export type JudgedCheck = SkillCheck | ScorecardCheck

export interface CommandCheck {
  kind: "command"
  command: string
  expect: "passes" | "nothing" | "no new failures"
  /** From `results in`: globs of the JUnit XML or SARIF files that it may write. */
  results?: string[]
  /** A new or changed test must also fail on the baseline's work. */
  newTest?: boolean
  times: number
  unseen: boolean
}

export interface TestCheck {
  kind: "test"
  /** `FILE::NAME`, or either alone, as written. */
  test: string
  /** From `run tests with`: a command with `{file}` and `{name}` in it. */
  runWith?: string
  results?: string[]
  times: number
  unseen: boolean
}

export interface MetricCheck {
  kind: "metric"
  command: string
  bound: "at most" | "at least"
  /** A number, or a change from the baseline's: `20% less` is at most `{ percent: -20 }`. */
  target: number | { percent: number }
  runs: number
}

export type RelativeCheck = MetricCheck & { target: { percent: number } }

export interface FunctionCheck {
  kind: "function"
  name: string
}

export interface HumanCheck {
  kind: "human"
  text: string
}

export interface SkillCheck {
  kind: "skill"
  skill: string
  /** Absent: the judges approve or not, with no score. */
  minScore?: number
  on: "output" | "trajectory"
  /** From `the bar:`. */
  bar?: string
  /** `bar` less its line breaks and `#` lines. */
  unwrapped?: string
  /** From `by N judges`. Absent: the whole panel, under its rule. */
  votes?: number
}

export interface ScorecardCheck {
  kind: "scorecard"
  file: string
  minScore: number
  votes?: number
}

interface CheckKind<C> {
  decidedBy: C extends ShellCheck ? "shell" : C extends JudgedCheck ? "judges" : "function" | "person"
  /** As its predicate is written in a .loop file. Journals know a check by this text, so it must not change. */
  written(check: C): string
  /** What must hold, for `loop explain`. */
  explained(check: C): string
}

const VERBS = { passes: "passes", nothing: "finds nothing", "no new failures": "has no new failures" }
const MEANINGS = {
  passes: "exits 0",
  nothing: "exits 0 and prints nothing",
  "no new failures": "still passes every test that passed at the baseline, and has no new failure or diagnostic",
}

const KINDS: { [K in Check["kind"]]: CheckKind<Extract<Check, { kind: K }>> } = {
  command: {
    decidedBy: "shell",
    written: (check) =>
      `${quote(check.command)} ${VERBS[check.expect]}${check.newTest ? " with a new test" : ""}${repeats(check)}`,
    explained: (check) =>
      `\`${check.command}\` ${MEANINGS[check.expect]}${readFrom(check)}${inARow(check)}${check.newTest ? ", with a new or changed test that fails on the baseline's work" : ""}`,
  },
  test: {
    decidedBy: "shell",
    written: (check) => `the test ${quote(check.test)} passes${repeats(check)}`,
    explained: (check) =>
      `the test "${check.test}" runs and passes${readFrom(check)}${inARow(check)}${check.runWith ? `, by \`${check.runWith}\`` : ""}`,
  },
  metric: {
    decidedBy: "shell",
    written: (check) =>
      `${quote(check.command)} reports ${describeTarget(check)}${check.runs > 1 ? ` over ${check.runs} runs` : ""}`,
    explained(check) {
      const said = `\`${check.command}\` prints a number that is ${describeTarget(check)}`
      if (!isRelative(check)) return `${said}${check.runs > 1 ? `, as the median of ${check.runs} runs` : ""}`
      return `${said}, measured in turns with the baseline's files${check.runs > 1 ? `, ${check.runs} times or more` : ""}`
    },
  },
  function: {
    decidedBy: "function",
    written: ({ name }) => `the function ${name} passes`,
    explained: ({ name }) => `the function ${name} says so`,
  },
  human: {
    decidedBy: "person",
    written: ({ text }) => `a human confirms ${quote(text)}`,
    explained: ({ text }) => `a person confirms "${text}", once all else has passed`,
  },
  skill: {
    decidedBy: "judges",
    written({ skill, minScore, on, votes }) {
      const demand = minScore === undefined ? "approves" : `scores ${minScore} or more`
      return `the skill ${quote(skill)} ${demand}${on === "trajectory" ? " on the trajectory" : ""}${byJudges(votes)}`
    },
    explained({ skill, minScore, on, bar, votes }) {
      const subject = on === "trajectory" ? "how the work was done" : "the work"
      const demand = minScore === undefined ? `approve ${subject}` : `score ${subject} ${minScore} or more out of 10`
      return `${voters(votes)} ${demand} under the rubric "${skill}"${bar ? ` (${bar})` : ""}`
    },
  },
  scorecard: {
    decidedBy: "judges",
    written: ({ file, minScore, votes }) => `every row of ${quote(file)} scores ${minScore} or more${byJudges(votes)}`,
    explained: ({ file, minScore, votes }) =>
      `${voters(votes)} score every row of ${file} ${minScore} or more out of 10`,
  },
}

export function commandCheck(command: string): CommandCheck {
  return { kind: "command", command, expect: "passes", times: 1, unseen: false }
}

export function isShellCheck(check: Check): check is ShellCheck {
  return KINDS[check.kind].decidedBy === "shell"
}

export function isMachineCheck(check: Check): check is MachineCheck {
  return isShellCheck(check) || check.kind === "function"
}

export function isJudgedCheck(check: Check): check is JudgedCheck {
  return KINDS[check.kind].decidedBy === "judges"
}

export function wantsNewTest(check: Check): check is CommandCheck & { newTest: true } {
  return check.kind === "command" && check.newTest === true
}

export function mayRunTests(check: Check): check is CommandCheck | TestCheck {
  return check.kind === "test" || (check.kind === "command" && check.expect !== "nothing")
}

export function wantsNoNewFailures(check: Check): check is CommandCheck & { expect: "no new failures" } {
  return check.kind === "command" && check.expect === "no new failures"
}

export function isUnseen(check: Check): boolean {
  return "unseen" in check && check.unseen
}

export function isRelative(check: Check): check is RelativeCheck {
  return check.kind === "metric" && typeof check.target !== "number"
}

/** Whether a relative target asks for a gain, as against only bounding a loss. */
export function asksForGain({ bound, target }: RelativeCheck): boolean {
  return bound === "at most" ? target.percent < 0 : target.percent > 0
}

/** "at most 200", "20% less", "no more than before", "at most 5% more". */
export function describeTarget(check: MetricCheck): string {
  if (!isRelative(check)) return `${check.bound} ${check.target}`
  const { percent } = check.target
  if (percent === 0) return `no ${check.bound === "at most" ? "more" : "less"} than before`
  return `${asksForGain(check) ? "" : "at most "}${Math.abs(percent)}% ${percent < 0 ? "less" : "more"}`
}

export function describeCheck(check: Check): string {
  return (KINDS[check.kind] as CheckKind<Check>).written(check)
}

export function explainCheck(check: Check): string {
  return (KINDS[check.kind] as CheckKind<Check>).explained(check)
}

export function quote(text: string): string {
  return `"${text.replaceAll('"', '\\"')}"`
}

function repeats({ times, unseen }: { times: number; unseen: boolean }): string {
  return `${times > 1 ? ` ${times} times` : ""}${unseen ? " unseen" : ""}`
}

function byJudges(votes: number | undefined): string {
  return votes === undefined ? "" : ` by ${plural(votes, "judge")}`
}

function readFrom({ results }: { results?: string[] }): string {
  return results ? `, with any results read from ${results.join(" and ")}` : ""
}

function inARow({ times, unseen }: { times: number; unseen: boolean }): string {
  return `${times > 1 ? `, ${times} times in a row` : ""}${unseen ? " (the worker never sees this check)" : ""}`
}

function voters(votes: number | undefined): string {
  return votes === undefined || votes === 1 ? "the judges" : `most of ${votes} judges`
}
