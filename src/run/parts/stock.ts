// What earlier runs left of the parts, and whether it still stands.
import { existsSync } from "node:fs"
import { isLoop, isWithin, type Part } from "../../core/composition/parts.js"
import { isTicked, own } from "../../core/composition/state.js"
import { endingOf } from "../../core/endings.js"
import { hashOf } from "../../plan/hash.js"
import { readInbox } from "../../state/inbox.js"
import { followUpWaits, readSummary } from "../../state/status.js"
import { dirOf, type PartsContext, worktreeDir } from "./context.js"
import { demandOf } from "./loop.js"

/** Notes the parts' worktrees, those that were met under other demands, and the parked ones that are due another try. */
export function takeStock(ctx: PartsContext, part: Part): void {
  const { session, journal } = ctx
  const { path } = part
  if (existsSync(worktreeDir(session, part))) ctx.unmerged.add(path)
  if (!isLoop(part)) for (const inner of part.parts ?? []) takeStock(ctx, inner)
  if (session.options.checkOnly) return
  if (isDue(ctx, part)) journal.record({ type: "retried", path })
  const met = own(journal.state.met, path)
  if (!met || !isLoop(part)) return
  // What is ticked off is done, whatever is asked of the items after it.
  if (!isTicked(journal.state, part) && met.demand !== demandOf(session, part)) journal.record({ type: "unmet", path })
  else if (followUpWaits(readSummary(dirOf(session, part)))) journal.record({ type: "unmet", path, sameWork: true })
}

/** A hash of what is asked of `part`, and of what it has to do it with. */
export function termsOf({ session }: PartsContext, part: Part): string {
  const termsIn = (inner: Part): unknown => {
    if (isLoop(inner)) return [demandOf(session, inner), inner.plan.limits, inner.plan.worker]
    return inner.kind === "each" ? inner.plan : inner.parts.map(termsIn)
  }
  return hashOf([termsIn(part), part.scope.caps.find(({ path }) => path === part.path)])
}

/** Has each loop at or under `path` start a new history. */
export function startOver({ journal }: PartsContext, within: string): void {
  for (const path of Object.keys(journal.state.entered).filter((path) => isWithin(path, within))) {
    journal.record({ type: "unmet", path })
    // No subject is empty.
    journal.record({ type: "entered", path, subject: "" })
  }
}

function isDue(ctx: PartsContext, part: Part): boolean {
  const parked = own(ctx.journal.state.parked, part.path)
  // One that was parked in this run has had its try, however often its list is read again.
  if (!parked || parked.retry || ctx.parkedNow.has(part.path)) return false
  // An error says nothing about the part, and may have been mended.
  if (!part.unit?.keepGoing || endingOf(parked.exit) === "error") return true
  return parked.terms !== termsOf(ctx, part) || hasMail(ctx, part.path)
}

/** Makes the parked parts due to which somebody has written by their own ids, and so not through the whole's inbox. */
export function retryAddressed(ctx: PartsContext): void {
  for (const [path, { retry }] of Object.entries(ctx.journal.state.parked)) {
    if (retry || !hasMail(ctx, path)) continue
    ctx.journal.record({ type: "retried", path })
    ctx.passed.clear()
  }
}

function hasMail(ctx: PartsContext, path: string): boolean {
  const dirs = loopsAt(ctx, path).map((loop) => dirOf(ctx.session, { path: loop }))
  // A loop that cannot even start would never take its mail, and so be due for ever.
  return dirs.some((dir) => readInbox(dir).length > 0 && readSummary(dir).kind !== undefined)
}

/** The paths of the loops at or under `path` that have a history, less those of items that are done. */
export function loopsAt({ journal: { state } }: PartsContext, path: string): string[] {
  if (own(state.entered, path) !== undefined) return own(state.entered, path) ? [path] : []
  const done = Object.keys(state.items).filter(
    (item) => own(state.items, item)?.met && item !== path && isWithin(item, path),
  )
  return Object.keys(state.entered).filter(
    (loop) => isWithin(loop, path) && own(state.entered, loop) && !done.some((item) => isWithin(loop, item)),
  )
}
