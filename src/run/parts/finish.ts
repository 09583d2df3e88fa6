import { hasJudge } from "../../core/ballots.js"
import { barOf } from "../../core/bar.js"
import { boundItems, itemOf, loopsIn, type Part, type PartItem } from "../../core/composition/parts.js"
import { aboutPart } from "../../core/composition/results.js"
import { own } from "../../core/composition/state.js"
import type { Exit } from "../../core/results.js"
import type { Running } from "../../core/state.js"
import { fillCommand } from "../../language/lists/fill-command.js"
import { canWrite } from "../../plan/merge.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readJournal } from "../../state/journal.js"
import { differences } from "../../workspace/trees.js"
import { commit } from "./commit.js"
import { dirOf, ledgerOf, listsIn, type PartsContext, type Placement, workspaceOf } from "./context.js"
import { runListCommand, tickInFile } from "./list-source.js"

export const UNCHANGED: Exit = {
  settled: false,
  cause: "stalled",
  reason:
    "No file was changed and it has no judge, so nothing shows that it is done. Give it a judge, or mark it as done yourself.",
}

export async function finishUnit(ctx: PartsContext, where: Placement, part: Part, commits: boolean): Promise<void> {
  const { session, journal } = ctx
  const { path } = part
  const listed = itemOf(part)
  const stored = own(journal.state.items, path)
  // From here on, a done mark in the list is taken for ours.
  if (listed && isStored(listed) && !stored?.met) {
    if (!stored) journal.record({ type: "item", path, item: session.redactor.json(listed.item) })
    journal.record({ type: "ticking", path })
  }
  const ticked = listed !== undefined && (stored?.ticked || (await tick(ctx, where, part, listed)))
  if (commits && !where.aside) await commit(ctx, where, part)
  // A commit that was cut short is made by the next run.
  if (session.signal.aborted) return
  journal.record({ type: "finished", path, ticked })
  ctx.failures.length = 0
  // Closing one item may free others.
  if (listed) listed.step.complete = false
}

/** Whether the journal keeps the item, which its list will show otherwise, or not at all, once it is done. */
export function isStored({ step: { list } }: PartItem): boolean {
  return list.tick !== undefined || list.command !== undefined
}

/** How an item ends if nothing speaks for it: no judge or person was asked, and no file changed. */
export function unproven(ctx: PartsContext, where: Placement, part: Part): Exit | undefined {
  const { session, journal } = ctx
  const loops = loopsIn(part)
  const [first] = loops
  if (!first || !itemOf(part) || own(journal.state.items, part.path)?.met) return undefined
  if (!loops.some(({ plan }) => canWrite(plan))) return undefined
  const workspace = workspaceOf(ctx, where, first)
  // The work that a parked item brings back is older than the baseline of a new history.
  const outset = own(journal.state.retried, part.path) && own(journal.state.underway, part.path)
  const isSame = (before: string, after: string): boolean => {
    const [{ store }, lists] = [ledgerOf(session, workspace), listsIn(ctx, where, workspace)]
    const starts = outset ? [before, outset.tree] : [before]
    return starts.every((start) => differences(store, start, after).every(({ path }) => lists.has(path)))
  }
  const isIdle = loops.every((loop) => showsNothing(dirOf(session, loop), isSame))
  return isIdle ? aboutPart(part.path, UNCHANGED) : undefined
}

/** Whether the met loop in `dir` had no judge, asked no person, and ended on the tree that it began with. */
export function showsNothing(dir: string, isSame: (before: string, after: string) => boolean = Object.is): boolean {
  const state = readJournal(dir, LOOP_FOLD).state as Running
  const { opening, last, rulings } = state
  if (!opening || !last || hasJudge(state)) return false
  if (barOf(state.run.plan).human.length > 0 || rulings.some(({ allowed }) => allowed)) return false
  return isSame(opening.tree, last.tree)
}

async function tick(ctx: PartsContext, where: Placement, part: Part, listed: PartItem): Promise<boolean> {
  const { step } = listed
  const how = step.list.tick
  if (how === undefined) return false
  if (how !== true) await runListCommand(ctx, where, step, fillCommand(how, boundItems(part)))
  else if (!tickInFile(ctx, where, listed)) {
    ctx.warn(`${part.path} is met, but ${step.list.file} no longer has it in those words, so nothing is ticked off.`)
    step.parts = undefined
    return false
  }
  return true
}
