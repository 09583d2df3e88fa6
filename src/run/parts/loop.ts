import { homedir } from "node:os"
import { resolve } from "node:path"
import { findSkill } from "../../checks/skill.js"
import { itemTexts, type LoopPart, mayPark } from "../../core/composition/parts.js"
import { aboutPart, isRed, noteLoop } from "../../core/composition/results.js"
import { own } from "../../core/composition/state.js"
import { isMet } from "../../core/endings.js"
import { usdSpent } from "../../core/limits.js"
import type { Exit } from "../../core/results.js"
import type { State } from "../../core/state.js"
import { LoopError } from "../../errors.js"
import { unwrapped } from "../../plan/demands.js"
import { hashOf } from "../../plan/hash.js"
import { bound } from "../../process/output.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { readJournal } from "../../state/journal.js"
import { followUpWaits, readSummary } from "../../state/status.js"
import { digestOf } from "../../state/subject.js"
import { treeTop } from "../../workspace/repository.js"
import { verifyPartCommit } from "../commits.js"
import { exitOf } from "../exits.js"
import { moved } from "../placement.js"
import type { Session } from "../session.js"
import { promptSource } from "../setup.js"
import { commit } from "./commit.js"
import { dirOf, forgetLists, type PartsContext, type Placement } from "./context.js"
import { isStored } from "./finish.js"
import { runPart } from "./run-part.js"

const NOTE_CHARS = 2000

export async function workOnPart(ctx: PartsContext, where: Placement, part: LoopPart): Promise<void> {
  const { session, journal } = ctx
  if (part.joins && !followUpWaits(readSummary(dirOf(session, part))))
    ctx.warn("The parts were met one by one, but their checks do not all pass together. That is the next round's work.")
  for (const { path, item } of part.scope.items.filter(isStored))
    if (!own(journal.state.items, path)) journal.record({ type: "item", path, item: session.redactor.json(item) })
  try {
    await verifyPartCommit(session, part)
    const { exit, state } = await runAndNote(ctx, where, part, true)
    if (!isMet(exit) || part.joins) return
    // A unit is committed as a whole.
    if (!where.aside && part.scope.units.length === 0) await commit(ctx, where, part)
    const note = bound(state.note ?? "", NOTE_CHARS)
    journal.record({ type: "met", path: part.path, demand: demandOf(session, part), note })
  } catch (error) {
    // One item's check may name a program that is not there, and the other items do not need it.
    if (!(error instanceof LoopError) || !mayPark(part) || session.signal.aborted) throw error
    ctx.results.stops.set(part.path, aboutPart(part.path, exitOf(error, session.env)))
  }
}

/** Verifies a loop with no worker. One that was met and is red now is no longer marked as met, so that it runs again. */
export async function checkPart(ctx: PartsContext, where: Placement, part: LoopPart): Promise<void> {
  const { session, journal } = ctx
  const { path } = part
  const { exit, state } = await runAndNote(ctx, where, part, false)
  const met = session.options.checkOnly ? undefined : own(journal.state.met, path)
  if (met && isMet(exit)) journal.record({ type: "met", path, ...met })
  if (!met || !isRed(exit)) return
  ctx.warn(`${path} was met, but that no longer holds. It reopens.`)
  // The loop has just decided the same about its own dollars.
  journal.record({ type: "unmet", path, sameWork: usdSpent(state) > 0 })
  // Its worker may write a later step's list anew.
  if (!where.aside) forgetLists(ctx, ctx.whole)
}

async function runAndNote(
  ctx: PartsContext,
  where: Placement,
  part: LoopPart,
  worked: boolean,
): Promise<{ exit: Exit; state: State }> {
  const exit = await runPart(ctx, where, part, { worked })
  const { state } = readJournal(dirOf(ctx.session, part), LOOP_FOLD)
  const { tree = "", bar = "" } = state.last ?? {}
  const top = moved(treeTop(resolve(ctx.session.spec.root, part.plan.workspace)), where.moves)
  noteLoop(ctx.results, part, { exit, worked, top, tree, bar })
  return { exit, state }
}

/** A hash of what the part was asked. Its limits and its worker may change without its being done again. */
export function demandOf({ spec, env }: Session, { plan, scope }: LoopPart): string {
  const { goal, checks, judges, hooks, workspace, cycle, also } = unwrapped(plan)
  const functions = checks.map((check) => check.kind === "function" && String(spec.functions.checks[check.name]))
  const places = { root: spec.root, workspace: resolve(spec.root, workspace), home: env.HOME ?? homedir() }
  const rubrics = checks.flatMap((check) => {
    if (check.kind === "scorecard") return resolve(spec.root, check.file)
    return (check.kind === "skill" && findSkill(check.skill, places)) || []
  })
  const bar = [checks, functions, rubrics.map(digestOf), judges, judges.prompt && promptSource(judges.prompt, spec)]
  return hashOf([promptSource(goal, spec), bar, hooks, workspace, cycle.whenPasses, also, itemTexts(scope)])
}
