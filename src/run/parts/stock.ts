// What earlier runs left of the parts, and whether it still stands.
import { existsSync } from "node:fs"
import { isLoop, isWithin, loopsIn, type Part } from "../../core/composition/parts.js"
import { isTicked, own } from "../../core/composition/state.js"
import { endingOf } from "../../core/endings.js"
import { hashOf } from "../../plan/hash.js"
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
  const { session, journal } = ctx
  const parked = own(journal.state.parked, part.path)
  // One that was parked in this run has had its try, however often its list is read again.
  if (!parked || parked.retry || ctx.parkedNow.has(part.path)) return false
  // An error says nothing about the part, and may have been mended.
  if (!part.unit?.keepGoing || endingOf(parked.exit) === "error" || parked.terms !== termsOf(ctx, part)) return true
  const entered = loopsIn(part).filter(({ path }) => own(journal.state.entered, path))
  return entered.some((loop) => readSummary(dirOf(session, loop)).question?.answered)
}
