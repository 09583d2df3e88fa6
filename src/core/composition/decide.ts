// What a run of a pipeline or flow does next. A part that no longer holds is simply the next one to be worked on.
import { plural } from "../../plan/wording.js"
import { barOf } from "../bar.js"
import { type Assessment, conclude, verdictOf } from "../conclude.js"
import type { ExitEffect } from "../effects.js"
import { endingOf, isMet } from "../endings.js"
import { interrupt, reasonToYield } from "../limits.js"
import type { Exit } from "../results.js"
import type { Parked } from "./events.js"
import { canMend, jointChecks } from "./joint.js"
import { canPark, isHeldUp, parkedExit, unparkedLoops } from "./parking.js"
import { type GroupPart, isLoop, type ListPart, type LoopPart, loopsIn, type Part } from "./parts.js"
import type { PartResults } from "./results.js"
import { type Composition, isTicked, own } from "./state.js"

export type Group = GroupPart | ListPart

export type PartEffect =
  /** The whole had settled: note that each part is to be verified again. */
  | { do: "recheck" }
  /** Read a list, or read it again now that its items have run out. */
  | { do: "list"; part: ListPart }
  /** Note where a unit's work begins; bring a parked one back; tick off and commit one that is met. */
  | { do: "begin" | "unpark" | "finish"; part: Part }
  | { do: "park"; part: Part; exit: Exit }
  | { do: "ask"; part: Part }
  /** `check` verifies a loop with no worker. */
  | { do: "work" | "check"; part: LoopPart }
  /** Bring each of `parts` to met in a worktree of its own, and merge it. */
  | { do: "side-by-side"; group: Group; parts: Part[] }
  /** Note that the merged work of this group passed its checks. */
  | { do: "pass"; group: Group }
  /** Find the loops whose votes are about files that differ in the tree that these final checks passed on. */
  | { do: "compare"; checks: LoopPart[] }
  /** `parked`: every part so far is met, but for those that are parked or skipped. */
  | (ExitEffect & { parked?: boolean })

/** All that the decision rests on. */
export interface Situation {
  state: Composition
  results: PartResults
  /** The paths of the parts that have a worktree whose work is still to be merged. */
  unmerged: ReadonlySet<string>
  /**
   * For each list of parts, how many at its start were found to need nothing more. `decide` adds to it, and the driver
   * empties it whenever that may have changed. It only saves time: "met" rests on a look at every part.
   */
  passed: Map<Part[], number>
  /** This run began on the very tree on which the whole was last verified. */
  unchanged: boolean
  /** The rounds asked for in this run are done. */
  roundsDone: boolean
  pastDeadline: boolean
}

/** How often a joint check is run, in one run, before the parts are taken to undo each other. */
const MAX_TRIES = 3

/** Of several endings, the one that the user most needs to hear of. */
const URGENCY = ["error", "cancel", "impossible", "waiting", "budget", "stalled", "rounds", "not-yet", "yield"]

export function decideWhole(whole: GroupPart, now: Situation): PartEffect {
  if (now.state.settled && !onlyChecks(now)) return { do: "recheck" }
  const effect = decidePart(whole, now)
  if (effect && effect.do !== "exit") return effect
  // A check goes on past a red part, to show every failure, and then ends with the first.
  const red = onlyChecks(now) && [...now.results.checked.values()].find((exit) => !isMet(exit))
  if (red) return { do: "exit", exit: red }
  if (effect && !effect.parked) return effect
  const loops = effect ? heldLoops(whole, now) : loopsIn(whole)
  const next = verifyJointly(whole, loops, now)
  if (next) return next
  if (!now.results.compared) return { do: "compare", checks: jointChecks(whole, loops) }
  return effect ?? ending(whole, now)
}

/** Undefined once there is nothing left to do for `part`: it is met, parked or skipped. */
function decidePart(part: Part, now: Situation): PartEffect | undefined {
  if (onlyChecks(now)) return decideWork(part, now)
  const { state } = now
  if (own(state.parked, part.path)) return decideParked(part, now)
  const underway = own(state.underway, part.path) !== undefined
  if (!underway && isHeldUp(part, state)) return undefined
  const effect = decideWork(part, now)
  if (!effect) return underway || awaitsTick(part, state) ? { do: "finish", part } : undefined
  if (effect.do === "exit") return canPark(part, effect.exit, state) ? { do: "park", part, exit: effect.exit } : effect
  return part.unit && !underway && leadsToWork(effect) ? { do: "begin", part } : effect
}

/** What it takes to meet `part`, whatever becomes of its work then. */
export function decideWork(part: Part, now: Situation): PartEffect | undefined {
  const stop = part.refused ?? now.results.stops.get(part.path)
  if (stop) return { do: "exit", exit: stop }
  const effect = isLoop(part) ? decideLoop(part, now) : decideGroup(part, now)
  return effect && part.gated && leadsToWork(effect) ? (gate(part, now) ?? effect) : effect
}

function decideParked(part: Part, now: Situation): PartEffect | undefined {
  const { retry, exit } = own(now.state.parked, part.path) as Parked
  if (!retry) return part.unit?.keepGoing ? undefined : { do: "exit", exit }
  if (isHeldUp(part, now.state)) return undefined
  return reasonToYield(now.roundsDone, now.pastDeadline) ?? { do: "unpark", part }
}

function awaitsTick({ unit, path }: Part, { items }: Composition): boolean {
  return unit?.ticks === true && !own(items, path)?.ticked
}

function decideLoop(part: LoopPart, now: Situation): PartEffect | undefined {
  const { state, results } = now
  const { path } = part
  if (holds(part, now)) return undefined
  if (onlyChecks(now))
    return results.checked.has(path) && !results.outdated.has(path) ? undefined : { do: "check", part }
  if (own(state.met, path)) return { do: "check", part }
  // A loop that has begun may still reach a verdict, which takes no round.
  return (
    (own(state.entered, path) ? undefined : reasonToYield(now.roundsDone, now.pastDeadline)) ?? { do: "work", part }
  )
}

/** Whether a loop of the user's is met, as far as this run needs to know. */
function holds(part: LoopPart, now: Situation): boolean {
  const { path, plan } = part
  const { state, results } = now
  if (results.outdated.has(path)) return false
  if (onlyChecks(now)) {
    const exit = results.checked.get(path)
    return exit !== undefined && isMet(exit)
  }
  if (!own(state.met, path)) return false
  // An item that is ticked off is left to the final check, or each night would pay for the votes of all before it.
  if (!own(state.unverified, path) || isTicked(state, part)) return true
  // A person is not asked again about the very tree that they let pass.
  return now.unchanged && barOf(plan).human.length > 0
}

/** The loops whose work is met and in the tree. That of an item that is ticked off stays there if a follow-up is parked. */
function heldLoops(group: Group, now: Situation): LoopPart[] {
  const unparked = new Set(unparkedLoops(group, now.state))
  return loopsIn(group).filter((loop) => (unparked.has(loop) ? holds(loop, now) : isTicked(now.state, loop)))
}

function decideGroup(group: Group, now: Situation): PartEffect | undefined {
  const { parts } = group
  if (!parts) return { do: "list", part: group as ListPart }
  const hasWorktrees = now.unmerged.size > 0 && parts.some(({ path }) => now.unmerged.has(path))
  const apart = (group.atOnce > 1 || hasWorktrees) && !onlyChecks(now)
  const effect = apart ? sideBySide(group, parts, now) : inOrder(parts, now)
  if (effect || onlyChecks(now)) return effect
  if (group.kind === "each" && !group.complete) return { do: "list", part: group }
  const exit = group.keepGoing ? parkedExit(parts, now.state) : undefined
  return (apart ? verifyMerged(group, now) : undefined) ?? (exit && { do: "exit", exit, parked: true })
}

function inOrder(parts: Part[], now: Situation): PartEffect | undefined {
  for (let n = now.passed.get(parts) ?? 0; n < parts.length; n++) {
    const effect = decidePart(parts[n] as Part, now)
    if (effect) return effect
    now.passed.set(parts, n + 1)
  }
  return undefined
}

function sideBySide(group: Group, parts: Part[], now: Situation): PartEffect | undefined {
  const { state, results, unmerged } = now
  const urgency = (exit: Exit): number => URGENCY.indexOf(endingOf(exit))
  const stops = parts.flatMap((part) => {
    const stop = results.stops.get(part.path)
    return stop && !canPark(part, stop, state) ? [stop] : []
  })
  const [exit] = stops.sort((a, b) => urgency(a) - urgency(b))
  if (exit) return { do: "exit", exit }
  const open: Part[] = []
  for (const part of parts) {
    const isInWorktree = unmerged.has(part.path) && !own(state.parked, part.path) && !results.stops.has(part.path)
    const effect = isInWorktree ? undefined : decidePart(part, now)
    // What needs no worker needs no worktree either, and work that has begun in the tree itself goes on there.
    if (effect && effect.do !== "exit" && (!leadsToWork(effect) || own(state.underway, part.path))) return effect
    if (effect?.do === "exit" && own(state.parked, part.path)) return effect
    if (effect || isInWorktree) open.push(part)
  }
  const ready = open.filter(({ needs }) => !needs?.some((need) => unmerged.has(need.path)))
  return ready.length > 0 ? { do: "side-by-side", group, parts: ready } : undefined
}

/** Once for each time that parts were merged. What later parts break is for the final check. */
function verifyMerged(group: Group, now: Situation): PartEffect | undefined {
  if (group.scope.last || own(now.state.met, group.path)) return undefined
  return verifyJointly(group, heldLoops(group, now), now) ?? { do: "pass", group }
}

function verifyJointly(group: Group, loops: LoopPart[], now: Situation): PartEffect | undefined {
  const { stops, joint, tries } = now.results
  for (const part of jointChecks(group, loops)) {
    const stop = stops.get(part.path)
    if (stop) return { do: "exit", exit: stop }
    const result = joint.get(part.path)
    if (result && isMet(result.exit)) continue
    if (result) return canMend(part) && !onlyChecks(now) ? { do: "work", part } : { do: "exit", exit: result.exit }
    if ((tries.get(part.path) ?? 0) < MAX_TRIES) return { do: "check", part }
    return interrupt(
      "stalled",
      "The parts never held on one and the same tree: what one changes, another changes back.",
    )
  }
  return undefined
}

function ending(whole: GroupPart, now: Situation): PartEffect {
  const conclusion = conclude(assessWhole(whole, now))
  if (conclusion.is === "open") return interrupt("error", "Not every part has been verified on the final tree.")
  const count = loopsIn(whole).length
  const all = ["The one part is", "Both parts are"][count - 1] ?? `All ${plural(count, "part")} are`
  const reason =
    count > 0 ? `${all} met, and every command check passes on the final tree.` : "No item is open, so nothing was run."
  return { do: "exit", exit: { settled: true, verdict: verdictOf(conclusion, reason) } }
}

/** A part that stands against the whole has ended the run by now, so all that can be wanting here is evidence. */
function assessWhole(whole: GroupPart, now: Situation): Assessment {
  const { joint, compared } = now.results
  const isDone = (part: Part): boolean =>
    (onlyChecks(now) || !(now.unmerged.has(part.path) || own(now.state.parked, part.path))) &&
    (isLoop(part) ? holds(part, now) : part.parts?.every(isDone) === true)
  const finals = jointChecks(whole).map(({ path }) => joint.get(path))
  const passTogether = finals.every((result) => result && isMet(result.exit))
  return { gaps: [], impossible: false, complete: isDone(whole) && passTogether && compared }
}

/** `a human approves first`. A no stops this run, and the next one asks again. */
function gate(part: Part, now: Situation): PartEffect | undefined {
  const answer = own(now.state.answers, part.path)
  if (!answer) return reasonToYield(now.roundsDone, now.pastDeadline) ?? { do: "ask", part }
  if (answer.approved) return undefined
  return interrupt("cancel", `${part.path}: A person said no${answer.text ? `: ${answer.text}` : "."}`)
}

function leadsToWork(effect: PartEffect): boolean {
  return ["begin", "work", "side-by-side", "ask"].includes(effect.do)
}

function onlyChecks({ state }: Situation): boolean {
  return state.run?.checkOnly === true
}
