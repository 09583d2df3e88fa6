import { randomUUID } from "node:crypto"
import { decideWork, type PartEffect, type Situation } from "../../core/composition/decide.js"
import { type LoopPart, mayPark, type Part } from "../../core/composition/parts.js"
import { aboutPart } from "../../core/composition/results.js"
import { own } from "../../core/composition/state.js"
import type { Exit } from "../../core/results.js"
import { requireOwnFiles } from "../../state/own-files.js"
import { CANCELLED, OUTDATED } from "../exits.js"
import { stayForAnswer } from "../people.js"
import { forgetLists, type PartsContext, type Placement, situationOf } from "./context.js"
import { compareVotes } from "./final-tree.js"
import { finishUnit, unproven } from "./finish.js"
import { forgetEditedList, readItems } from "./lists.js"
import { checkPart, workOnPart } from "./loop.js"
import { begin, beginOuterAnew, park, unpark } from "./parking.js"
import { sideBySide } from "./side-by-side.js"
import { startOver } from "./stock.js"

/** After any other effect, a part that needed nothing more may need something. */
const ONWARD: PartEffect["do"][] = ["list", "begin", "work", "check", "finish", "park"]

/** Asks the core what to do and does it, until that is an exit, or nothing is left to do. */
export async function driveParts(
  ctx: PartsContext,
  where: Placement,
  decide: (now: Situation) => PartEffect | undefined,
): Promise<Exit | undefined> {
  for (;;) {
    requireOwnFiles()
    const effect = decide(situationOf(ctx))
    if (!effect || effect.do === "exit") return effect?.exit
    if (ctx.session.signal.aborted) return CANCELLED
    if (ctx.outdated()) return OUTDATED
    const exit = await perform(ctx, where, effect)
    if (exit) return exit
    if (!ONWARD.includes(effect.do)) ctx.passed.clear()
  }
}

type Task = Exclude<PartEffect, { do: "exit" }>

// biome-ignore lint/suspicious/noConfusingVoidType: most effects cannot end a run
async function perform(ctx: PartsContext, where: Placement, effect: Task): Promise<Exit | void> {
  switch (effect.do) {
    case "recheck":
      return ctx.journal.record({ type: "rechecked" })
    case "list":
      return readItems(ctx, where, effect.part)
    case "begin":
      return forgetEditedList(ctx, where, effect.part) ? undefined : begin(ctx, where, effect.part)
    case "finish":
      return finish(ctx, where, effect.part)
    case "park":
      return park(ctx, effect.part, effect.exit)
    case "unpark":
      return unpark(ctx, where, effect.part)
    case "ask":
      return askAtGate(ctx, where, effect.part)
    case "work":
      return forgetEditedList(ctx, where, effect.part) ? undefined : work(ctx, where, effect.part)
    case "check":
      return checkPart(ctx, where, effect.part)
    case "side-by-side":
      return sideBySide(ctx, where, effect, (part, aside) => driveParts(ctx, aside, (now) => decideWork(part, now)))
    case "pass":
      return ctx.journal.record({ type: "met", path: effect.group.path, demand: "", note: "" })
    case "compare":
      return compareVotes(ctx, effect.checks)
  }
}

/** Where there are commits, any loop's work is followed as a unit's is, so that none is committed as another's. */
async function work(ctx: PartsContext, where: Placement, part: LoopPart): Promise<void> {
  const { session, journal } = ctx
  const commits = (session.git?.setup.plan.commit ?? "never") !== "never"
  const isFollowed = commits && !where.aside && !part.joins && part.scope.units.length === 0
  if (isFollowed && !own(journal.state.underway, part.path)) await begin(ctx, where, part)
  await workOnPart(ctx, where, part)
  if (isFollowed && own(journal.state.met, part.path)) journal.record({ type: "finished", path: part.path })
}

async function finish(ctx: PartsContext, where: Placement, part: Part): Promise<void> {
  const underway = own(ctx.journal.state.underway, part.path) !== undefined
  const exit = unproven(ctx, where, part)
  if (exit) {
    await park(ctx, part, exit)
    return startOver(ctx, part.path)
  }
  // With none of its work under way, what is uncommitted is another part's.
  await finishUnit(ctx, where, part, underway)
  await beginOuterAnew(ctx, part)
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
  forgetLists(ctx, part)
  if (!mayPark(part)) return stayForAnswer(run, question, isAnswered)
  ctx.results.stops.set(path, aboutPart(path, { settled: false, cause: "waiting", reason: text }))
  return undefined
}
