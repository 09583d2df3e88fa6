// An agent's answer is held to the parser, to the linter and to what a draft may ask for, before the user sees it.

import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { readScorecard } from "../../checks/scorecard.js"
import { LoopError, messageOf } from "../../errors.js"
import type { LintFinding } from "../../language/lint/finding.js"
import { lint } from "../../language/lint/lint.js"
import { type ParsedPlan, parseLoopText } from "../../language/load.js"
import { grantedPowers } from "../../plan/demands.js"
import type { LoopPlan } from "../../plan/plan.js"
import { endlessWords } from "./endless.js"
import { PROPOSAL, type Proposal } from "./prompt.js"

export interface Draft extends Pick<Proposal, "neverMet" | "notes"> {
  /** Absent where the agent found no goal near this one that could be met. */
  loop?: { text: string; plan: LoopPlan; scorecard?: string }
  warnings: LintFinding[]
}

export interface ReviewContext {
  root: string
  file: string
  scorecardFile: string
  scratch: string
  env: NodeJS.ProcessEnv
  redact(text: string): string
}

const MAX_ANSWER_CHARS = 100_000
const MIN_HOW_WORDS = 5
/** With these, what a terminal shows need not be what runs. */
const INVISIBLE = /[^\P{Cc}\n\t]|[\u200b\u202a-\u202e\u2066-\u2069]/u

export function review(answer: string, context: ReviewContext): Draft | { mistakes: string[] } {
  const proposal = proposalIn(answer)
  if (typeof proposal === "string") return { mistakes: [proposal] }
  const [neverMet, notes] = [context.redact(proposal.neverMet.trim()), context.redact(proposal.notes.trim())]
  const text = context.redact(`${proposal.loop.replaceAll("\r\n", "\n").trim()}\n`)
  if (neverMet && !text.trim()) return { neverMet, notes, warnings: [] }
  if (INVISIBLE.test(text)) return { mistakes: ["The loop holds control characters. Write plain text."] }
  try {
    const plan = parseLoopText(text, context.file)
    if (plan.kind !== "loop" || plan.uses)
      return { mistakes: ["Write exactly one `loop`, with no pipeline, flow or `use` line."] }
    const scorecard = proposal.scorecard.length > 0 ? context.redact(scorecardText(proposal.scorecard)) : undefined
    const findings = lintWith(plan, scorecard, context)
    const mistakes = [
      ...forbiddenSettings(plan),
      ...weaknesses(plan, proposal, context.scorecardFile),
      ...findings.flatMap(({ level, problem, suggestion }) =>
        level === "error" ? [`${problem} ${suggestion ?? ""}`] : [],
      ),
    ]
    return mistakes.length > 0 ? { mistakes } : { loop: { text, plan, scorecard }, neverMet, notes, warnings: findings }
  } catch (error) {
    if (error instanceof LoopError) return { mistakes: [error.problem] }
    throw error
  }
}

/** The proposal, or what is wrong with the answer. An agent with no structured output may talk before its JSON. */
function proposalIn(answer: string): Proposal | string {
  if (answer.length > MAX_ANSWER_CHARS) return `The answer is over ${MAX_ANSWER_CHARS} characters.`
  const start = [...answer.matchAll(/^\{/gm)].at(-1)?.index ?? answer.indexOf("{")
  try {
    const parsed = PROPOSAL.safeParse(JSON.parse(answer.slice(Math.max(0, start), answer.lastIndexOf("}") + 1)))
    if (parsed.success) return parsed.data
    return `These are missing or of the wrong type: ${parsed.error.issues.map(({ path }) => path.join(".")).join(", ")}.`
  } catch (error) {
    return `The answer does not end in one JSON object: ${messageOf(error)}.`
  }
}

function scorecardText(rows: Proposal["scorecard"]): string {
  const cell = (text: string): string =>
    text
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim()
      .replaceAll("|", "\\|")
  const lines = rows.map(({ row, how }) => `| ${cell(row)} | ${cell(how)} |`)
  return ["| Criterion | How to measure |", "| --- | --- |", ...lines, ""].join("\n")
}

/** Lints against the user's own folder, in which the scorecard does not stand yet. */
function lintWith(plan: LoopPlan, scorecard: string | undefined, context: ReviewContext): LintFinding[] {
  const { root, scorecardFile, scratch, env } = context
  const path = join(scratch, scorecardFile)
  if (scorecard) {
    writeFileSync(path, scorecard)
    readScorecard(path)
  }
  const checks = plan.checks.map((check) =>
    scorecard && check.kind === "scorecard" && check.file === scorecardFile ? { ...check, file: path } : check,
  )
  return lint({ root, plan: { ...plan, checks } }, env)
}

/** A draft says what done means. What may run besides its checks, and with what powers, is for the user to write. */
function forbiddenSettings(plan: ParsedPlan & LoopPlan): string[] {
  const refused = [...grantedPowers(plan), ...(plan.limits.usd === null ? ["unlimited cost"] : [])]
  return refused.map((what) => `A draft may not use ${what}. Take it out.`)
}

function weaknesses(plan: LoopPlan, { scorecard }: Proposal, scorecardFile: string): string[] {
  const endless = "text" in plan.goal && endlessWords(plan.goal.text)
  const isUsed = plan.checks.some((check) => check.kind === "scorecard" && check.file === scorecardFile)
  const vague = scorecard.filter(({ how }) => how.trim().split(/\s+/).length < MIN_HOW_WORDS && how.trim().length < 30)
  return [
    endless && `Nothing could ever meet a goal that says "${endless}". Give it an end.`,
    plan.checks.every(({ kind }) => kind === "human") &&
      "Nothing measurable backs the goal. Add a command, a test, a number or a scorecard.",
    scorecard.length > 0 &&
      !isUsed &&
      `No check uses the scorecard. Add: done when every row of "${scorecardFile}" scores 8 or more`,
    ...vague.map(({ row }) => `The scorecard's row "${row}" does not say how to measure it.`),
  ].filter((mistake): mistake is string => Boolean(mistake))
}
