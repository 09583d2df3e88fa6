// The tree on which a whole pipeline or flow is verified, and what it means for votes that were given on an earlier one.
import { join, resolve, sep } from "node:path"
import { isAboutWork, votesIn } from "../../core/ballots.js"
import { barOf } from "../../core/bar.js"
import { jointChecks } from "../../core/composition/joint.js"
import type { LoopPart } from "../../core/composition/parts.js"
import { type Composition, own } from "../../core/composition/state.js"
import { hashOf } from "../../plan/hash.js"
import { listed } from "../../plan/wording.js"
import { ownOutputFiles } from "../../process/own-output.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readHistory } from "../../state/history.js"
import { readJournal } from "../../state/journal.js"
import { treeDir } from "../../state/paths.js"
import { followUpWaits, readSummary } from "../../state/status.js"
import { inTree } from "../../workspace/names.js"
import { openSnapshots, type Snapshots } from "../../workspace/snapshots.js"
import { fileAt, sameEntry } from "../../workspace/trees.js"
import { moved, topsOf } from "../placement.js"
import type { Session } from "../session.js"
import { dirOf, listsIn, type PartsContext } from "./context.js"

/** A vote, or a person's yes, holds only for the files that it was about. Notes the loops for which those have changed. */
export async function compareVotes(ctx: PartsContext, checks: LoopPart[]): Promise<void> {
  const outdated = new Set<string>()
  for (const check of checks) {
    const { top = "", tree = "" } = ctx.results.joint.get(check.path) ?? {}
    const snapshots = await snapshotsOf(ctx.session, top)
    const lists = listsIn(ctx, ctx.session, top)
    for (const part of check.joins?.loops ?? []) {
      if (part.scope.units.some(({ path }) => own(ctx.journal.state.parked, path))) continue
      const isTakenUp = part.scope.units.some(({ path }) => own(ctx.journal.state.retried, path))
      // A snapshot that has been pruned shows nothing, so the votes on it cannot be relied on.
      const why = await whyOutdated(ctx.session, part, snapshots, tree, { lists, isTakenUp }).catch(
        () => "its snapshots are gone",
      )
      if (!why) continue
      ctx.warn(`${part.path} is verified again, because ${why}.`)
      outdated.add(part.path)
    }
  }
  Object.assign(ctx.results, { outdated, compared: true })
}

async function whyOutdated(
  session: Session,
  part: LoopPart,
  snapshots: Snapshots,
  final: string,
  { lists, isTakenUp }: { lists: Set<string>; isTakenUp: boolean },
): Promise<string | undefined> {
  const dir = dirOf(session, part)
  if (followUpWaits(readSummary(dir))) return "a follow-up was left for it"
  const { last, opening } = readJournal(dir, LOOP_FOLD).state
  const votes = Object.entries(last?.votes ?? {}).flatMap(([id, casts]) => (isAboutWork(id) ? votesIn(casts) : []))
  const { judged, human } = barOf(part.plan)
  // The final check has run all else that the loop asks for.
  if (votes.length + judged.length + human.length === 0 && !part.plan.judges.goal) return undefined
  if (!last?.verdict.ok) return "its latest verdict is against it"
  if (last.tree === final) return undefined

  const first = readHistory(dir).attempts[0]?.before ?? last.tree
  // A part that was parked goes on from a later baseline.
  const start = isTakenUp ? (opening?.tree ?? first) : first
  const changed = (await snapshots.changes(start, last.tree)).map(({ path }) => path)
  const workspace = moved(resolve(session.spec.root, part.plan.workspace), session.moves)
  // A judge names a file from the work tree, from the top, or by its whole path in a view that is gone by now.
  const cited = votes
    .flatMap(({ evidence = [] }) => evidence.map(({ path }) => path.replace(/:\d+(?:[-:]\d+)?$/, "")))
    .flatMap((path) => [path.replaceAll(sep, "/"), inTree(snapshots.top, resolve(workspace, path)) ?? ""])
  const endings = cited.flatMap((name) => name.split("/").map((_, n, names) => names.slice(n).join("/")))
  // Only these are looked up: all that has changed since would be the work of every later item.
  const { store } = snapshots
  const differs = (path: string): boolean => !sameEntry(fileAt(store, last.tree, path), fileAt(store, final, path))
  const affected = [...new Set([...changed, ...endings])].filter((path) => !lists.has(path) && differs(path)).sort()
  return affected.length > 0 ? `${listed(affected)} changed after it was approved` : undefined
}

export function recordVerified({ journal, whole, results }: PartsContext): void {
  const finals = jointChecks(whole).flatMap(({ path }) => results.joint.get(path) ?? [])
  const trees = [...new Map(finals.map(({ top, tree }) => [top, { top, tree }])).values()]
  const bar = hashOf(finals.map(({ bar }) => bar))
  journal.record({ type: "verified", tree: finals[0]?.tree ?? "", bar, ...(trees.length > 1 && { trees }) })
}

/** Whether a whole that is being verified again is still on the trees that it was last verified on. */
export async function isUnchanged(session: Session, { verified, settled, unverified }: Composition): Promise<boolean> {
  if (!verified || (!settled && Object.keys(unverified).length === 0)) return false
  for (const top of topsOf(session.spec, session.moves)) {
    const tree = verified.trees ? verified.trees.find((one) => one.top === top)?.tree : verified.tree
    if ((await (await snapshotsOf(session, top)).peek()) !== tree) return false
  }
  return true
}

function snapshotsOf({ dir, env, signal }: Session, top: string): Promise<Snapshots> {
  const loopDir = join(dir, "trees", hashOf(top).slice(0, 12))
  return openSnapshots({ workspace: top, treeDir: treeDir(top, env), loopDir, exclude: ownOutputFiles(), signal })
}
