import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { joined } from "../agents/markdown.js"
import { openRoles } from "../bar/roles.js"
import { covers } from "../bar/seals.js"
import { treeFiles } from "../bar/tree-files.js"
import { gatherAttachments } from "../checks/judge/attachments.js"
import type { JudgeBrief } from "../checks/judge/prompt.js"
import { type SourceText, type SpecialCase, specialCases } from "../checks/judge/special-cases.js"
import { readScorecard } from "../checks/scorecard.js"
import type { Ballot } from "../core/ballots.js"
import { barOf } from "../core/bar.js"
import { BoundedText, bound } from "../process/output.js"
import type { LoopEvent } from "../state/events.js"
import { readHistory } from "../state/history.js"
import { treeDir } from "../state/paths.js"
import { keepShown } from "../state/shown.js"
import { readTranscript } from "../state/transcript.js"
import { isCode } from "../workspace/kinds.js"
import { addedTests } from "./added-tests.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { goalText, promptText } from "./prompts.js"
import { checkFeedback } from "./reason.js"
import { readText } from "./setup.js"
import { barLines } from "./worker-prompt.js"

const DIFF_CHARS = 80_000
const OUTPUT_CHARS = 40_000
const TOOL_CALL_CHARS = 40_000

/** Gathers what the judges of a ballot are told. `scratch` is a folder that they can read. */
export async function briefFor(
  ctx: RunContext,
  ballot: Ballot,
  hidden: string[],
  scratch: string,
): Promise<JudgeBrief> {
  const state = stateOf(ctx)
  const attempt = attemptOf(ctx)
  const { plan, workspace, rubrics } = ctx.setup
  // The ballot's own copy of its check comes from the journal, which is redacted.
  const check = barOf(plan).judged[barOf(state.run.plan).judged.findIndex(({ id }) => id === ballot.id)]?.check
  const file = check && rubrics.get(check)
  const baseline = state.run.checkOnly?.since ?? state.opening?.tree ?? attempt.tree
  const results = attempt.results ?? []
  const { askBefore } = plan.gates
  // A verification with no worker has no round of its own for files to be older than.
  const since = attempt.kind === "again" ? (state.last?.at ?? 0) : attempt.at
  const attachments = gatherAttachments(plan.judges.attach, { workspace, hidden, since })
  const shown = attachments.images.map(({ path, name }) => ({ source: path, path: ctx.redactor.text(name) }))
  keepShown(ctx.dir, attempt, shown)
  const work =
    attempt.work ?? (attempt.kind === "again" && state.last?.tree === attempt.tree ? state.last.work : undefined)
  return {
    ballot,
    baseline: attempt.kind === "baseline",
    goal: await goalText(ctx),
    instructions: await promptText(ctx, plan.judges.prompt),
    bar: joined([barLines(ctx.setup), addedTests(ctx)]),
    rubric: check?.kind === "skill" ? joined([file && bound(readText(file), 40_000), check.bar]) : undefined,
    rows: check?.kind === "scorecard" && file ? readScorecard(file) : undefined,
    askBefore,
    said:
      askBefore.length > 0
        ? readHistory(ctx.dir)
            .attempts.flatMap(({ said }) => said.map((text) => bound(text, 1000)))
            .slice(-20)
        : [],
    diff:
      attempt.kind === "baseline"
        ? ""
        : await ctx.snapshots.diff(baseline, attempt.tree, { maxChars: DIFF_CHARS, exclude: hidden }),
    checks: results.map((result) =>
      checkFeedback(ctx.dir, result, Math.max(1000, Math.floor(OUTPUT_CHARS / results.length))),
    ),
    findings: (attempt.findings ?? []).map((finding) => ({
      ...finding,
      ruling: state.rulings.find(({ allowed, findings }) => allowed && findings.includes(finding.id))?.reason,
    })),
    specialCases: ["goal", "audit"].includes(ballot.about.kind) ? await specialCasesIn(ctx, baseline, hidden) : [],
    attachments,
    earlier: state.earlier,
    unchanged: state.last?.tree === attempt.tree && !state.last.verdict.ok,
    toolCalls:
      (check?.kind === "skill" && check.on === "trajectory") || askBefore.length > 0 ? toolCalls(ctx) : undefined,
    transcript: attempt.kind === "baseline" ? undefined : copyTranscript(ctx, scratch),
    request: work?.plea,
    claim: plan.judges.claim ? work?.note : undefined,
  }
}

/** A hidden test's values are never shown, since a judge's objection goes to the worker. */
async function specialCasesIn(ctx: RunContext, baseline: string, hidden: string[]): Promise<SpecialCase[]> {
  const { snapshots, setup } = ctx
  const { store, top } = snapshots
  const { tree } = attemptOf(ctx)
  const isShown = (path: string): boolean => !covers(hidden, join(top, path))
  const changed = (await snapshots.changes(baseline, tree)).filter(({ path }) => isCode(path) && isShown(path))
  if (changed.length === 0) return []
  const roles = await openRoles({ snapshots, plan: setup.plan, treeDir: treeDir(top, setup.env) }, baseline)
  const [before, after] = [treeFiles(store, baseline), treeFiles(store, tree)]
  const work = changed.flatMap(({ path }) =>
    roles.of(path).is === "bar" ? [] : { path, before: before.text(path) ?? "", text: after.text(path) ?? "" },
  )
  function* tests(): Generator<SourceText> {
    for (const path of roles.groups.flatMap(({ isTest, paths }) => (isTest ? paths : [])).filter(isShown))
      yield { path, text: before.text(path) ?? "" }
  }
  return specialCases(work, tests())
}

/** Only the worker's own doings: not the other judges' votes, nor the output of unseen checks. */
function workerEvents(ctx: RunContext, round: number): LoopEvent[] {
  const kinds = ["tool-call", "tool-result", ...(ctx.setup.plan.judges.claim ? ["text", "reasoning"] : [])]
  return readTranscript(ctx.dir, round).events.filter(({ type, judge }) => !judge && kinds.includes(type))
}

function copyTranscript(ctx: RunContext, scratch: string): string {
  const path = join(scratch, "transcript.jsonl")
  writeFileSync(
    path,
    workerEvents(ctx, stateOf(ctx).latest)
      .map((event) => `${JSON.stringify(event)}\n`)
      .join(""),
  )
  return path
}

function toolCalls(ctx: RunContext): string {
  const { opening, latest } = stateOf(ctx)
  const calls = new BoundedText(TOOL_CALL_CHARS)
  for (let round = (opening?.round ?? 0) + 1; round <= latest; round++) {
    for (const event of workerEvents(ctx, round)) {
      if (event.type === "tool-call")
        calls.add(`round ${round}: ${event.toolName} ${bound(JSON.stringify(event.input) ?? "", 1500)}\n`)
    }
  }
  return calls.toString()
}
