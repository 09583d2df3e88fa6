// What keeps a tree from being met whatever its checks say. Each fails the round like a check, so the worker is told.
import { fromTop, matcher } from "../bar/globs.js"
import { Ledger } from "../bar/ledger.js"
import { allPassed } from "../core/bar.js"
import type { CheckResult } from "../core/events.js"
import { LoopError } from "../errors.js"
import { addedMarkers } from "../git/conflict-markers.js"
import { listed } from "../plan/wording.js"
import { treeDir } from "../state/paths.js"
import { differences } from "../workspace/trees.js"
import { attemptOf, type RunContext } from "./context.js"

export const NO_MARKERS = "no conflict marker is added"
const READABLE = "every file can be read"

/** `others` are the results of the checks on `tree`, which is the latest snapshot. */
export async function unfitResults(ctx: RunContext, tree: string, others: CheckResult[]): Promise<CheckResult[]> {
  if (attemptOf(ctx).kind === "baseline") return []
  const commitsRed = ctx.git?.setup.plan.commit === "cycle"
  const problems = [
    [READABLE, await unreadableProblem(ctx)],
    [NO_MARKERS, (commitsRed || allPassed(others)) && (await markersProblem(ctx, tree))],
  ] as const
  return problems.flatMap(([id, problem]) => {
    if (!problem) return []
    const summary = ctx.redactor.text(problem)
    ctx.reporter.emit({ type: "check", check: id, status: "failed", summary, output: "", ms: 0 })
    return { id, status: "failed", summary, ms: 0 }
  })
}

/** Before any work such a file is the user's to mend, and no round is paid for. */
export async function refuseUnreadable({ snapshots }: RunContext): Promise<void> {
  const { unreadable } = await snapshots.outsiders()
  if (unreadable.length === 0) return
  throw new LoopError(
    "unreadable",
    `${listed(unreadable, 10)} cannot be read or listed, so no work there could be verified.`,
    "Make it readable (`chmod u+rX`), or have git ignore it, then run again.",
  )
}

async function unreadableProblem({ snapshots }: RunContext): Promise<string | undefined> {
  const { unreadable } = await snapshots.outsiders()
  if (unreadable.length === 0) return undefined
  return `${listed(unreadable, 10)} cannot be read or listed, so it cannot be verified. Make it readable (\`chmod u+rX\`), or remove it`
}

async function markersProblem({ snapshots, setup, options }: RunContext, tree: string): Promise<string | undefined> {
  const { store, top } = snapshots
  const original = options.checkOnly?.since?.tree ?? new Ledger(store, treeDir(top, setup.env)).originalOf(tree)
  const mayChange = matcher(fromTop(snapshots, setup.plan.mayChange))
  const paths = (await addedMarkers(store, differences(store, original, tree))).filter((path) => !mayChange(path))
  if (paths.length === 0) return undefined
  return `the work added conflict markers to ${listed(paths, 10)}. Resolve each conflict and delete its marker lines. A test or a document that must show markers can indent them, or put them together at run time`
}
