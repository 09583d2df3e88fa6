// What a run of a pipeline or flow does next. Each call starts from the first part, so a part that no longer holds is
// simply the next one to be worked on.
import { plural } from "../../plan/wording.js"
import { barOf } from "../bar.js"
import { type Assessment, conclude, verdictOf } from "../conclude.js"
import type { ExitEffect } from "../effects.js"
import { endingOf, isMet } from "../endings.js"
import { interrupt, reasonToYield } from "../limits.js"
import type { Exit } from "../results.js"
import { canMend, jointChecks } from "./joint.js"
import { type GroupPart, isLoop, type ListPart, type LoopPart, loopsIn, type Part } from "./parts.js"
import type { PartResults } from "./results.js"
import { type Composition, own } from "./state.js"

export type Group = GroupPart | ListPart

export type PartEffect =
  /** The whole had settled: note that each part is to be verified again. */
  | { do: "recheck" }
  | { do: "list"; part: ListPart }
  | { do: "ask"; part: Part }
  /** `check` verifies a loop with no worker. */
  | { do: "work" | "check"; part: LoopPart }
  /** Bring each of `parts` to met in a worktree of its own, and merge it. */
  | { do: "side-by-side"; group: Group; parts: Part[] }
  /** Note that the merged work of this group passed its checks. */
  | { do: "pass"; group: Group }
  /** Find the loops whose votes are about files that differ in the tree that these final checks passed on. */
  | { do: "compare"; checks: LoopPart[] }
  | ExitEffect

/** All that the decision rests on. */
export interface Situation {
  state: Composition
  results: PartResults
  /** The paths of the parts that have a worktree whose work is still to be merged. */
  unmerged: ReadonlySet<string>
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
  return effect ?? verifyJointly(whole, now) ?? ending(whole, now)
}

/** Undefined once there is nothing left to do for `part`. */
export function decidePart(part: Part, now: Situation): PartEffect | undefined {
  const stop = now.results.stops.get(part.path)
  if (stop) return { do: "exit", exit: stop }
  const effect = isLoop(part) ? decideLoop(part, now) : decideGroup(part, now)
  return effect && part.gated && leadsToWork(effect) ? (gate(part, now) ?? effect) : effect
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
function holds({ path, plan }: LoopPart, now: Situation): boolean {
  const { state, results } = now
  if (results.outdated.has(path)) return false
  if (onlyChecks(now)) {
    const exit = results.checked.get(path)
    return exit !== undefined && isMet(exit)
  }
  if (!own(state.met, path)) return false
  // A person is not asked again about the very tree that they let pass.
  return !own(state.unverified, path) || (now.unchanged && barOf(plan).human.length > 0)
}

function decideGroup(group: Group, now: Situation): PartEffect | undefined {
  const { parts } = group
  if (!parts) return { do: "list", part: group as ListPart }
  const apart = group.atOnce > 1 || parts.some(({ path }) => now.unmerged.has(path))
  if (apart && !onlyChecks(now)) return sideBySide(group, parts, now) ?? verifyMerged(group, now)
  for (const part of parts) {
    const effect = decidePart(part, now)
    if (effect) return effect
  }
  return undefined
}

function sideBySide(group: Group, parts: Part[], now: Situation): PartEffect | undefined {
  const urgency = (exit: Exit): number => URGENCY.indexOf(endingOf(exit))
  const [exit] = parts.flatMap(({ path }) => now.results.stops.get(path) ?? []).sort((a, b) => urgency(a) - urgency(b))
  if (exit) return { do: "exit", exit }
  const open: Part[] = []
  for (const part of parts) {
    const effect = now.unmerged.has(part.path) ? undefined : decidePart(part, now)
    // What needs no worker needs no worktree either.
    if (effect && effect.do !== "exit" && !leadsToWork(effect)) return effect
    if (effect || now.unmerged.has(part.path)) open.push(part)
  }
  return open.length > 0 ? { do: "side-by-side", group, parts: open } : undefined
}

/** Once for each time that parts were merged. What later parts break is for the final check. */
function verifyMerged(group: Group, now: Situation): PartEffect | undefined {
  if (group.scope.last || own(now.state.met, group.path)) return undefined
  return verifyJointly(group, now) ?? { do: "pass", group }
}

function verifyJointly(group: Group, now: Situation): PartEffect | undefined {
  const { stops, joint, tries } = now.results
  for (const part of jointChecks(group)) {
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
  if (!now.results.compared) return { do: "compare", checks: jointChecks(whole) }
  const conclusion = conclude(assessWhole(whole, now))
  if (conclusion.is === "open") return interrupt("error", "Not every part has been verified on the final tree.")
  const count = loopsIn(whole).length
  const all = ["The one part is", "Both parts are"][count - 1] ?? `All ${plural(count, "part")} are`
  const verdict = verdictOf(conclusion, `${all} met, and every command check passes on the final tree.`)
  return { do: "exit", exit: { settled: true, verdict } }
}

/** A part that stands against the whole has ended the run by now, so all that can be wanting here is evidence. */
function assessWhole(whole: GroupPart, now: Situation): Assessment {
  const { joint, compared } = now.results
  const isDone = (part: Part): boolean =>
    (onlyChecks(now) || !now.unmerged.has(part.path)) &&
    (isLoop(part) ? holds(part, now) : part.parts?.every(isDone) === true)
  const finals = jointChecks(whole).map(({ path }) => joint.get(path))
  const passTogether = finals.length > 0 && finals.every((result) => result && isMet(result.exit))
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
  return effect.do === "work" || effect.do === "side-by-side" || effect.do === "ask"
}

function onlyChecks({ state }: Situation): boolean {
  return state.run?.checkOnly === true
}
