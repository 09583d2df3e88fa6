import { existsSync, readFileSync } from "node:fs"
import { relative, resolve } from "node:path"
import { bullets, fenced, joined, section } from "../agents/markdown.js"
import { barOf } from "../core/bar.js"
import { failedChecks } from "../core/conclude.js"
import type { WorkerRequest } from "../core/events.js"
import type { RoundRow } from "../core/state.js"
import { PUSH_QUESTION } from "../git/push-request.js"
import { isUnseen, wantsNewTest } from "../plan/checks.js"
import type { CycleAction } from "../plan/plan.js"
import { bound } from "../process/output.js"
import { addedTests } from "./added-tests.js"
import { attemptOf, notesDir, type RunContext, stateOf } from "./context.js"
import { goalText, promptText } from "./prompts.js"
import { checkFeedback, objections } from "./reason.js"
import { serviceLines } from "./services.js"
import { readText, type Setup } from "./setup.js"

const REQUEST_KINDS: Record<string, WorkerRequest["kind"]> = {
  BLOCKED: "blocked",
  QUESTION: "question",
  "WRONG CHECK": "dispute",
}

const NEW_TEST = "one that runs the new behaviour, and that fails on the code as it was before any work"
const UNDONE = "This is about the last round, which was rolled back. The files are as they were before it."

const STALLED =
  "The work has stalled, so it is given to you. What was tried is below: find out why it fell short, and do not repeat it."

const HOW_TO_END = `You do not decide that the goal is met: the bar is run after you stop. Do the real work. Do not weaken, skip or \
special-case a test or its configuration; such changes are detected, and the original checks are run again.

Your final message is the note for the next round, which starts with no memory of this one. Say what you did, what you \
learned, and what is left. Rather than bend the code, you may end that message with one line that starts with:
${bullets([
  "`BLOCKED:` and what stops you, if you cannot go on;",
  "`WRONG CHECK:` and which test or check is itself wrong, and why, to get a ruling;",
  "`QUESTION:` and what only a person can tell you.",
])}`

/** What the worker is told for a turn: `act` on the goal, only `plan`, or make a `finish`ing pass. */
export async function workerPrompt(ctx: RunContext, task: "act" | "plan" | "finish"): Promise<string> {
  const { plan } = ctx.setup
  const [goal, instructions] = [await goalText(ctx), await promptText(ctx, plan.worker.prompt)]
  const common = [
    section("Goal", goal),
    section("Instructions", instructions),
    section("The bar", "The goal is met only when all of this holds:", barLines(ctx.setup), addedTests(ctx)),
    contextOf(ctx),
    rulesOf(ctx),
  ]
  if (task !== "finish") return joined([...common, ...historyOf(ctx), thisRound(ctx, task)])
  const pass = plan.also[stateOf(ctx).opening?.passes ?? 0]
  const caution = "The bar is run again afterwards, and your changes are undone if it no longer holds."
  return joined([
    ...common,
    section("Your task", `The goal is met. Make this finishing pass, and nothing else: ${pass}`, caution),
  ])
}

/** The bar as the worker and the judges may know it. */
export function barLines({ plan, judgedByDefault }: Setup): string {
  const { machine, judged, human } = barOf(plan)
  const unseen = machine.filter(({ check }) => isUnseen(check)).length
  return bullets([
    ...serviceLines(plan),
    ...machine.flatMap(({ id, check }) => (isUnseen(check) ? [] : [wantsNewTest(check) ? `${id}: ${NEW_TEST}` : id])),
    ...(unseen > 0 ? [unseen === 1 ? "a hidden check passes" : `${unseen} hidden checks pass`] : []),
    ...judged.map(({ id, check }) => (check.kind === "skill" && check.bar ? `${id}; the bar: ${check.bar}` : id)),
    ...(plan.judges.goal || judgedByDefault
      ? ["independent judges, who look at the work itself, find the goal met"]
      : []),
    ...(plan.judges.auditor ? ["a fresh auditor finds no fault"] : []),
    ...human.map(({ id }) => id),
  ])
}

/**
 * The request that a note ends with. A marker counts only at the start of a line in the last paragraph, so a note that
 * quotes the prompt makes none; and a note that is a question, from a turn that changed nothing, is one.
 */
export function workerRequestIn(note: string, changedNothing: boolean): WorkerRequest | undefined {
  const end = note.trimEnd().slice(-4000)
  const lastParagraph = end.split(/\n\s*\n/).at(-1) ?? ""
  const [, marker, text] = /^[*_`]*(BLOCKED|QUESTION|WRONG CHECK)[*_`]*:[*_`]*\s*(\S[\s\S]*)/m.exec(lastParagraph) ?? []
  const kind = marker && REQUEST_KINDS[marker]
  if (kind && text) return { kind, text }
  return changedNothing && /\?[*_"'”’)]*$/.test(end) ? { kind: "question", text: end.trim() } : undefined
}

function contextOf(ctx: RunContext): string {
  const { plan, root, skills, rubrics } = ctx.setup
  const { lookAt, examples, knowledge, servers, memoryFile } = plan.context
  const listed = (lead: string, items: string[]): string | false => items.length > 0 && `${lead}\n${bullets(items)}`
  const memory = memoryFile && resolve(root, memoryFile)
  const lessons = memory && existsSync(memory) ? readFileSync(memory, "utf8").trim() : ""
  return section(
    "Context",
    listed("Look at:", lookAt),
    listed("Follow these examples:", examples),
    listed("Reference, to read and not to change:", knowledge),
    listed(
      "Use these skills, reading each one's file first:",
      [...skills].map(([name, path]) => `${name}: ${path}`),
    ),
    listed("Use the tools of these servers:", servers),
    listed("The judges go by these files:", [...rubrics.values()]),
    lessons && `Lessons from earlier runs:\n${fenced(bound(lessons, 12_000))}`,
  )
}

function rulesOf({ setup }: RunContext): string {
  const { gates, protect, mayChange, context, hide, checks } = setup.plan
  const sealed = [
    ...setup.sealed.map((path) => relative(setup.workspace, path)).filter((path) => !path.startsWith("..")),
    ...protect,
  ]
  const rules = [
    sealed.length > 0 && `Do not change: ${sealed.join(", ")}. Changes to them are undone.`,
    (hide.length > 0 || checks.some(isUnseen)) &&
      "Some files are hidden from you, and may look empty or deleted. If you commit, stage your own files by name.",
    setup.plan.work &&
      `The work is in ${setup.plan.work.join(", ")} and in new files. A change to any other cannot make a check pass.`,
    mayChange.length > 0 && `You may change these, where the goal calls for it: ${mayChange.join(", ")}.`,
    gates.allow.length > 0 && `Allowed without asking: ${gates.allow.join(", ")}.`,
    gates.askBefore.length > 0 &&
      `Stop and ask a person before: ${gates.askBefore.join(", ")}. Unless one has agreed below, do not do it; end with a QUESTION line instead.`,
    gates.askBefore.some((what) => /\bpush/i.test(what)) &&
      `To ask for a push, ask nothing else, and end with \`QUESTION: ${PUSH_QUESTION}\``,
    context.memoryFile && `Your last note is added to ${context.memoryFile} for you, so put any lasting lesson in it.`,
  ]
  return section("Rules", bullets(rules.filter((rule): rule is string => Boolean(rule))))
}

function historyOf(ctx: RunContext): string[] {
  const { last, opening, note, notes, notices, round, since, climbed, rounds = [] } = stateOf(ctx)
  const takesOver = climbed?.round === round
  const back = takesOver ? climbed.back : undefined
  const attempt = attemptOf(ctx)
  const isUndone = last?.kind === "round" && rounds.at(-1)?.rolledBack
  const fromBaseline = opening && (back ? !back.reason : !last || (round === since.round && last.kind === "round"))
  const baseline = fromBaseline ? opening.results.filter(({ status }) => status !== "passed") : []
  const scored = fromBaseline ? Object.entries(opening.votes) : []
  const hooks = failedChecks(attempt)
  const feedback = (results: typeof hooks): string => joined(results.map((result) => checkFeedback(ctx.dir, result)))
  return [
    section("You take over", takesOver && STALLED, back && wentBack(back.round - since.round)),
    section("Earlier rounds", (rounds.length > 1 || isUndone || takesOver) && fenced(tableOf(rounds, since.round))),
    section("The last round's note", note && fenced(note), note && `Older notes are in ${notesDir(ctx)}.`),
    section("Before any work", feedback(baseline), ...scored.map(([id, casts]) => objections(casts, id, true))),
    section(
      "Why the goal is not met yet",
      isUndone && !back && UNDONE,
      last && !fromBaseline && fenced(back?.reason ?? last.verdict.reason),
    ),
    section("Mend this first: it blocks every round", feedback(hooks)),
    section(
      "Since the last round",
      bullets(notices),
      attempt.turns > 0 &&
        attempt.plan === undefined &&
        "An earlier turn of this round was cut short, so some work may be half done.",
    ),
    section("From the user", ...notes.map(fenced)),
  ]
}

function wentBack(round: number): string {
  const when = round > 0 ? `after round ${round}` : "before those rounds"
  return `The files are back as they were ${when}, which scored best. What the later rounds changed is gone.`
}

function tableOf(rounds: RoundRow[], first: number): string {
  const rows = rounds.map(({ round, by, scored, tried, rolledBack }) =>
    [`${round - first}${by ? `, by ${by}` : ""}${rolledBack ? ", rolled back" : ""}`, scored, tried].join(" | "),
  )
  return ["Round | What it scored | What it tried, by its own note", ...rows].join("\n")
}

function thisRound(ctx: RunContext, task: "act" | "plan"): string {
  const { plan, root } = ctx.setup
  const { last, opening, round, since } = stateOf(ctx)
  const attempt = attemptOf(ctx)
  const { cycle, context, limits } = plan
  const failed =
    last && round > since.round ? (last.work?.plea ? [...cycle.whenBlocked, ...cycle.whenFails] : cycle.whenFails) : []
  const given = attempt.plan ?? (context.planFile ? readText(resolve(root, context.planFile)) : opening?.plan)
  const title = `Round ${attempt.round - since.round}${limits.rounds === null ? "" : ` of ${limits.rounds}`}`
  if (task === "plan" || !cycle.act) {
    const only =
      "Change nothing in this turn. Study the project, and give a short, concrete plan for meeting the goal as your final message."
    return section(title, ...failed.map(stepFor), only)
  }
  const plansFirst = cycle.plan && !given && "Plan before you act."
  return section(title, given && `Follow this plan:\n${fenced(given)}`, ...failed.map(stepFor), plansFirst, HOW_TO_END)
}

function stepFor(action: CycleAction): string | undefined {
  if (action.do === "reflect")
    return `First reflect on ${action.on ?? "why the last round failed"}, and say what you conclude.`
  if (action.do === "plan") return "Plan again, in the light of that failure."
  if (action.do === "observe") return "Run the failing checks yourself, and look at what they do."
  return action.do === "act" ? "Then act again." : undefined
}
