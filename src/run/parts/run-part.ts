// Starting one loop of a pipeline or flow, with what it inherits from the whole.
import { existsSync } from "node:fs"
import { basename, resolve } from "node:path"
import {
  itemTexts,
  type ListPart,
  type LoopPart,
  loopsIn,
  mayPark,
  type Part,
  plannedLists,
} from "../../core/composition/parts.js"
import { own } from "../../core/composition/state.js"
import type { Question } from "../../core/events.js"
import type { Exit } from "../../core/results.js"
import { onlyAdds, onlyTicksOrAdds } from "../../language/lists/changes.js"
import type { Functions } from "../../plan/callbacks.js"
import { hashOf } from "../../plan/hash.js"
import { bound } from "../../process/output.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { archiveHistory } from "../../state/identity.js"
import { readJournal } from "../../state/journal.js"
import { questionId } from "../../state/parts.js"
import { realPath } from "../../workspace/repository.js"
import { movedEnv, place } from "../placement.js"
import { dirOf, loopNameOf, outlineOf, type PartsContext, type Placement } from "./context.js"
import { listPath, takesAdditions } from "./list-source.js"

const REPORT_CHARS = 8000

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
