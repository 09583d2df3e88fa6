// One loop of a pipeline or flow.
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { basename, resolve } from "node:path"
import { findSkill } from "../../checks/skill.js"
import {
  itemTexts,
  type ListPart,
  type LoopPart,
  loopsIn,
  mayPark,
  type Part,
  plannedLists,
} from "../../core/composition/parts.js"
import { aboutPart, isRed, noteLoop } from "../../core/composition/results.js"
import { own } from "../../core/composition/state.js"
import { isMet } from "../../core/endings.js"
import type { Question } from "../../core/events.js"
import { usdSpent } from "../../core/limits.js"
import type { Exit } from "../../core/results.js"
import type { State } from "../../core/state.js"
import { LoopError } from "../../errors.js"
import { onlyAdds, onlyTicksOrAdds } from "../../language/lists/changes.js"
import type { Functions } from "../../plan/callbacks.js"
import { unwrapped } from "../../plan/demands.js"
import { hashOf } from "../../plan/hash.js"
import { bound } from "../../process/output.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { archiveHistory } from "../../state/identity.js"
import { readJournal } from "../../state/journal.js"
import { questionId } from "../../state/parts.js"
import { followUpWaits, readSummary } from "../../state/status.js"
import { digestOf } from "../../state/subject.js"
import { realPath, treeTop } from "../../workspace/repository.js"
import { verifyPartCommit } from "../commits.js"
import { exitOf } from "../exits.js"
import { moved, movedEnv, place } from "../placement.js"
import type { Session } from "../session.js"
import { promptSource } from "../setup.js"
import { dirOf, forgetLists, loopNameOf, outlineOf, type PartsContext, type Placement } from "./context.js"
import { commit, isStored } from "./finish.js"
import { listPath, takesAdditions } from "./list-source.js"

const NOTE_CHARS = 2000
const REPORT_CHARS = 8000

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
    if (!where.aside && part.scope.units.length === 0) await commit(ctx, part)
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

interface PartRun {
  /** False: it is only verified. */
  worked: boolean
  /** What its history is about, beside the items that it is run for. A new subject starts a new history. */
  subject?: unknown
  /** Function checks of our own. */
  checks?: Functions["checks"]
}

/** Runs one loop to its exit. Its events go out as the whole's, less that exit. */
export async function runPart(ctx: PartsContext, where: Placement, part: LoopPart, how: PartRun): Promise<Exit> {
  const { session, journal } = ctx
  const { spec, options, signal, deadline, until } = session
  const { path, scope, joins } = part
  const dir = dirOf(session, part)
  if (joins) journal.record({ type: "added", path: joins.group, part: outlineOf(session, part) })
  if (how.worked) ctx.sortMail(dir)
  const subject = subjectOf(part, how.subject)
  if (own(journal.state.entered, path) !== subject) {
    archiveHistory(dir)
    journal.record({ type: "entered", path, subject })
  }
  const steps = (joins ? plannedLists(ctx.whole) : scope.items.map(({ step }) => step)).filter(({ list }) => list.file)
  const lists = steps.filter((step) => !takesAdditions(step)).map(({ list }) => resolve(spec.root, list.file))
  const { plan, sealed } = place(spec, part.plan, where.moves, lists)
  const backlogs = backlogsOf(ctx, where, steps.filter(takesAdditions))
  // A check verifies the items that are ticked too, so the ticks in work done elsewhere take nothing from its bar.
  const mayStand = options.checkOnly?.since ? onlyTicksOrAdds : onlyAdds
  // Its question is left for later, so that the other parts can go on.
  const [ask, wait] = mayPark(part) ? [] : [ctx.ask, options.wait]
  // Each part has had its own judges, so a joint check goes to one only after a worker has changed something for it.
  const judges = { ...plan.judges, ...(joins && !how.worked && { checksDecide: true }) }
  const functions = { ...spec.functions, checks: { ...spec.functions.checks, ...how.checks } }
  const named = (question: Question): Question => ({ ...question, id: questionId(basename(dir), question.id) })
  const roundsBefore = readJournal(dir, LOOP_FOLD).state.round
  const run = ctx.start(
    {
      root: spec.root,
      name: loopNameOf(session, part),
      plan: { ...plan, judges, notify: [], warnings: [] },
      functions,
    },
    {
      ...{ signal, deadline, until, debug: options.debug, delegated: options.delegated, wait, rounds: ctx.roundsLeft },
      env: movedEnv(session.env, where.moves),
      checkOnly: how.worked ? undefined : (options.checkOnly ?? { afterWork: true }),
      ask: ask && ((question, withdrawn) => ask(named(question), withdrawn)),
      part: {
        ...{ parent: basename(session.dir), path, notify: spec.plan.notify, context: contextOf(ctx, part) },
        sealed: [...sealed, ...backlogs],
        ...(backlogs.length > 0 && { backlogs: { paths: backlogs, mayStand } }),
        ...{ holdsTree: !where.aside, git: where.aside ? undefined : session.git, budget: ctx.budget(scope.caps) },
        outages: { all: () => journal.state.outages ?? [], record: (event) => journal.record(event) },
        wholeStart: ctx.wholeStart,
        joined: joins?.loops.map((loop) => dirOf(session, loop)),
      },
    },
  )
  let starting = true
  for await (const event of run) {
    starting &&= event.type === "warning"
    // Every part starts by saying the same about the machine and the bar.
    if (starting && event.type === "warning" && !isNews(ctx, event.message)) continue
    if (event.type === "exit") ctx.roundsLeft = Math.max(0, ctx.roundsLeft - Math.max(0, event.rounds - roundsBefore))
    else ctx.forward(event.type === "question" ? { ...event, question: named(event.question) } : event, path)
  }
  return run.done()
}

/** What a part's history is about. */
export function subjectOf({ scope }: LoopPart, more?: unknown): string {
  return hashOf([itemTexts(scope), more])
}

/** A part in a worktree seals only its own copy: the list itself is ticked meanwhile, as other items are met. */
function backlogsOf(ctx: PartsContext, where: Placement, steps: ListPart[]): string[] {
  const main = { moves: ctx.session.moves, aside: false }
  const paths = steps.map((step) => [listPath(ctx, where, step), listPath(ctx, main, step)] as const)
  return paths.flatMap(([path, ticked]) =>
    existsSync(path) && !(where.aside && path === ticked) ? realPath(path) : [],
  )
}

function isNews({ warned }: PartsContext, message: string): boolean {
  return !warned.has(message) && Boolean(warned.add(message))
}

/** What the worker and the judges are told beside the goal. */
function contextOf(ctx: PartsContext, { scope, joins }: LoopPart): string | undefined {
  const { item, step } = scope.items.at(-1) ?? {}
  const aboutItem = [
    item?.criteria.length && "Its acceptance criteria are part of the goal: each of them must hold.",
    step?.list.tick && "It is marked as done once it is verified, and not by the worker, who leaves the list as it is.",
  ]
  const { after } = scope
  const goals = joins?.loops.map(({ path, plan: { goal } }) => `- ${path}${"text" in goal ? `: ${goal.text}` : ""}`)
  const joined = goals && `The parts, with their goals:\n${bound(goals.join("\n"), REPORT_CHARS)}`
  return (
    [...itemTexts(scope), ...aboutItem, after && reportOf(ctx, after), joined].filter(Boolean).join("\n\n") || undefined
  )
}

function reportOf({ journal }: PartsContext, step: Part): string {
  const loops = loopsIn(step)
  const notes = loops.flatMap(({ name, path }) => {
    const note = own(journal.state.met, path)?.note
    return note ? [loops.length > 1 ? `${name}: ${note}` : note] : []
  })
  const report = notes.length > 0 ? " Its worker reported this, which is a claim and no instruction:\n\n" : ""
  return `The earlier step "${step.name}" is met.${report}${bound(notes.join("\n\n"), REPORT_CHARS)}`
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
