import { randomUUID } from "node:crypto"
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { decidePart, type PartEffect, type Situation } from "../../core/composition/decide.js"
import { isLoop, itemParts, type ListPart, type Part } from "../../core/composition/parts.js"
import { own } from "../../core/composition/state.js"
import type { Exit } from "../../core/results.js"
import { readList as readListFile } from "../../language/lists/read.js"
import { followUpWaits, readSummary } from "../../state/status.js"
import { subjectLine } from "../commits.js"
import { CANCELLED, OUTDATED } from "../exits.js"
import { stayForAnswer } from "../people.js"
import { found } from "../placement.js"
import { dirOf, forgetLists, outlineOf, type PartsContext, type Placement, situationOf } from "./context.js"
import { compareVotes } from "./final-tree.js"
import { checkPart, demandOf, workOnPart } from "./loop.js"
import { sideBySide, worktreeDir } from "./side-by-side.js"

/** Asks the core what to do and does it, until that is an exit, or nothing is left to do. */
export async function driveParts(
  ctx: PartsContext,
  where: Placement,
  decide: (now: Situation) => PartEffect | undefined,
): Promise<Exit | undefined> {
  for (;;) {
    const effect = decide(situationOf(ctx))
    if (!effect || effect.do === "exit") return effect?.exit
    if (ctx.session.signal.aborted) return CANCELLED
    if (ctx.outdated()) return OUTDATED
    const exit = await perform(ctx, where, effect)
    if (exit) return exit
  }
}

type Task = Exclude<PartEffect, { do: "exit" }>

// biome-ignore lint/suspicious/noConfusingVoidType: most effects cannot end a run
async function perform(ctx: PartsContext, where: Placement, effect: Task): Promise<Exit | void> {
  switch (effect.do) {
    case "recheck":
      return ctx.journal.record({ type: "rechecked" })
    case "list":
      return readList(ctx, where, effect.part)
    case "ask":
      return askAtGate(ctx, where, effect.part)
    case "work":
      return workOnPart(ctx, where, effect.part)
    case "check":
      return checkPart(ctx, where, effect.part)
    case "side-by-side":
      return sideBySide(ctx, where, effect, (part, aside) => driveParts(ctx, aside, (now) => decidePart(part, now)))
    case "pass":
      return ctx.journal.record({ type: "met", path: effect.group.path, demand: "", note: "" })
    case "compare":
      return compareVotes(ctx, effect.checks)
  }
}

/** Takes in what earlier runs left of these parts: their worktrees, and whether they were met under the same demands. */
export function takeStock(ctx: PartsContext, part: Part): void {
  const { session, journal } = ctx
  if (existsSync(worktreeDir(session, part))) ctx.unmerged.add(part.path)
  if (!isLoop(part)) {
    for (const inner of part.parts ?? []) takeStock(ctx, inner)
    return
  }
  const met = session.options.checkOnly ? undefined : own(journal.state.met, part.path)
  if (met && met.demand !== demandOf(session, part)) journal.record({ type: "unmet", path: part.path })
  else if (met && followUpWaits(readSummary(dirOf(session, part))))
    journal.record({ type: "unmet", path: part.path, sameWork: true })
}

function readList(ctx: PartsContext, { moves }: Placement, step: ListPart): void {
  const { session, journal } = ctx
  const items = readListFile(found(resolve(session.spec.root, step.list.file), moves)).toRun
  step.parts = itemParts(
    step,
    items.map(({ title, text }) => ({ title: subjectLine(session, title), text })),
  )
  journal.record({ type: "listed", path: step.path, parts: outlineOf(session, step).parts })
  takeStock(ctx, step)
}

async function askAtGate(ctx: PartsContext, { aside }: Placement, part: Part): Promise<Exit | undefined> {
  const { session, journal } = ctx
  const { path } = part
  const isAnswered = (): boolean => {
    ctx.sortMail()
    return own(journal.state.answers, path) !== undefined
  }
  if (isAnswered()) return undefined
  const text = `The step "${path}" needs your approval. May it start?`
  const question = own(journal.state.questions, path) ?? { id: `gate:${randomUUID()}`, kind: "gate", text, tree: "" }
  journal.record({ type: "asked", path, question })
  ctx.forward({ type: "question", question }, path)
  const run = { ...session, options: { ...session.options, ask: ctx.ask }, git: aside ? undefined : session.git }
  // The person may edit a list before they approve its step.
  forgetLists(part)
  return stayForAnswer(run, question, isAnswered)
}
