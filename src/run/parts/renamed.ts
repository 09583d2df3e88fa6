// A part is known by its name, so one that is renamed looks as if it had been removed, and would lose its unfinished work.
import { type LoopPart, loopsIn } from "../../core/composition/parts.js"
import { own } from "../../core/composition/state.js"
import { hashOf } from "../../plan/hash.js"
import type { LoopPlan } from "../../plan/plan.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readJournal } from "../../state/journal.js"
import { dirOf, type PartsContext } from "./context.js"
import { subjectOf } from "./run-part.js"

/** Hands the work of a loop that has left the plan to one that has never run, if its goal and checks are the same. */
export function followRenames({ session, journal, whole }: PartsContext): void {
  const loops = loopsIn(whole)
  const taskOf = ({ goal, checks }: LoopPlan): string => hashOf(session.redactor.json([goal, checks]))
  for (const [path, outset] of Object.entries(journal.state.underway)) {
    if (loops.some((loop) => loop.path === path)) continue
    const { entered, underway } = journal.state
    const was = readJournal(dirOf(session, { path }), LOOP_FOLD).state.run?.plan
    const isHeir = (loop: LoopPart): boolean =>
      own(entered, loop.path) === undefined &&
      loop.plan.workspace === outset.workspace &&
      subjectOf(loop) === own(entered, path) &&
      was !== undefined &&
      taskOf(loop.plan) === taskOf(was)
    const heir = loops.find(isHeir)
    if (!heir) continue
    if (!own(underway, heir.path)) journal.record({ ...outset, type: "began", path: heir.path })
    journal.record({ type: "finished", path })
  }
}
