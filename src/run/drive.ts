import { decide } from "../core/decide.js"
import type { Effect } from "../core/effects.js"
import type { Exit } from "../core/results.js"
import { during } from "../process/steps.js"
import { requireOwnFiles } from "../state/own-files.js"
import { inspect, runChecks, runHooks } from "./checking.js"
import { type RunContext, stateOf } from "./context.js"
import { CANCELLED } from "./exits.js"
import { firstTests } from "./first-tests/steps.js"
import { holdBallot } from "./judging.js"
import { tryObjection } from "./objections.js"
import { askPerson, takeMessages } from "./people.js"
import { requireNeeds } from "./services.js"
import { begin, endPass, look, open, rollBack } from "./trees.js"
import { giveVerdict } from "./verdict.js"
import { climb, plan, work } from "./working.js"

const DOING: Partial<Record<Effect["do"], string>> = {
  look: "looking for changes to the work tree and the bar",
  inspect: "verifying the green checks in a clean copy",
  vote: "waiting for the judges",
  "try-objection": "trying a judge's test",
  "first-tests": "getting the tests that are written first",
  "give-verdict": "recording the verdict",
  "roll-back": "rolling back",
}

/**
 * Does what the core decides until the run has an exit. Returns undefined instead when `outdated` says that the plan
 * is no longer the user's, which it is asked after every look at the tree, so before any round and any "met".
 */
export async function drive(ctx: RunContext, outdated: () => boolean): Promise<Exit | undefined> {
  // If either fails, the next run looks at the same commits, and takes what has changed since for the worker's.
  return loop(ctx, outdated).finally(() => Promise.allSettled([ctx.leaks?.close(), ctx.guard.close()]))
}

async function loop(ctx: RunContext, outdated: () => boolean): Promise<Exit | undefined> {
  for (;;) {
    requireOwnFiles()
    takeMessages(ctx)
    const effect = decide(stateOf(ctx), {
      pastDeadline: Date.now() >= ctx.deadline,
      sharedBudgetSpent: (ctx.options.part?.budget?.left() ?? 1) <= 0,
    })
    if (effect.do === "exit") return effect.exit
    if (usesNeeds(effect)) await requireNeeds(ctx)
    if (ctx.signal.aborted) return CANCELLED
    const exit = await asStep(effect, () => perform(ctx, effect))
    if (exit) return exit
    if (effect.do === "look" && outdated()) return undefined
  }
}

/** The steps inside an effect have names of their own. This one is for the time between them. */
function asStep<T>(effect: Effect, work: () => Promise<T>): Promise<T> {
  const doing = DOING[effect.do]
  return doing ? during(doing, work, { hasEvents: effect.do === "vote" || effect.do === "first-tests" }) : work()
}

/** A turn is paid for, and a baseline taken during an outage would be wrong for the rest of the run. */
function usesNeeds(effect: Effect): boolean {
  if (effect.do === "first-tests") return effect.step === "write"
  return effect.do === "begin" ? effect.kind === "baseline" : ["plan", "work", "vote"].includes(effect.do)
}

/** An effect that is cancelled records no result, so the next run does it again. */
// biome-ignore lint/suspicious/noConfusingVoidType: most effects cannot end a run
async function perform(ctx: RunContext, effect: Exclude<Effect, { do: "exit" }>): Promise<Exit | void> {
  switch (effect.do) {
    case "look":
      return look(ctx)
    case "begin":
      return begin(ctx, effect.kind)
    case "open":
      return open(ctx)
    case "hook":
      return runHooks(ctx, effect.point)
    case "plan":
      return plan(ctx)
    case "work":
      return work(ctx)
    case "check":
      return runChecks(ctx)
    case "inspect":
      return inspect(ctx)
    case "vote":
      return holdBallot(ctx, effect.ballot, effect.seats)
    case "try-objection":
      return tryObjection(ctx, effect.objection)
    case "first-tests":
      return firstTests(ctx, effect.step)
    case "rule":
      return ctx.journal.record({ type: "ruled", ruling: effect.ruling })
    case "ask":
      return askPerson(ctx, effect.question)
    case "give-verdict":
      return giveVerdict(ctx, effect.conclusion)
    case "end-pass":
      return endPass(ctx, effect.kept)
    case "roll-back":
      return rollBack(ctx, effect)
    case "climb":
      return climb(ctx, effect.step)
  }
}
