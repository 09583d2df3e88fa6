// Under `keep going`, a part that is not met is parked, what depends on it is skipped, and the rest go on.
import { plural } from "../../plan/wording.js"
import { endingOf, reworded, shortReasonOf } from "../endings.js"
import type { Exit } from "../results.js"
import { isLoop, type loopsIn, type Part } from "./parts.js"
import { type Composition, own } from "./state.js"

const MAX_NAMED = 20

/** Whether the run can go on without `part`, which ended with `exit`. */
export function canPark(part: Part, exit: Exit, { used }: Composition): boolean {
  const ending = endingOf(exit)
  if (!part.unit?.keepGoing || ending === "cancel" || ending === "yield") return false
  // The parts after it would have no money either.
  const shared = part.scope.caps.filter(({ path }) => path !== part.path)
  return ending !== "budget" || shared.every(({ path, usd }) => usd === null || (own(used, path) ?? 0) < usd)
}

/** Whether something that `part` depends on is not in the tree. */
export function isHeldUp({ needs = [] }: Part, state: Composition): boolean {
  const isThere = (need: Part): boolean =>
    !own(state.parked, need.path) &&
    (isLoop(need) ? own(state.met, need.path) !== undefined : need.parts?.every(isThere) === true)
  return !needs.every(isThere)
}

/** The loops under `part`, less those that are parked. */
export function unparkedLoops(part: Part, state: Composition): ReturnType<typeof loopsIn> {
  if (own(state.parked, part.path)) return []
  return isLoop(part) ? [part] : (part.parts ?? []).flatMap((inner) => unparkedLoops(inner, state))
}

/** How a group ends once all its other parts are met: as its first parked part did. */
export function parkedExit(parts: Part[], state: Composition): Exit | undefined {
  const units = parts.flatMap((part) => (part.kind === "parallel" ? part.parts : [part]))
  const parked = units.flatMap(({ path }) => own(state.parked, path)?.exit ?? [])
  const [first, ...others] = parked
  if (!first) return undefined
  const skipped = units.filter((part) => !own(state.parked, part.path) && isHeldUp(part, state)).length
  const count = `Of ${plural(units.length, "part")}: ${units.length - parked.length - skipped} met, ${parked.length} parked`
  return reworded(first, (reason) =>
    [
      reason,
      ...others.slice(0, MAX_NAMED).map((exit) => `Also parked: ${shortReasonOf(exit)}`),
      `${count}${skipped > 0 ? `, ${skipped} skipped` : ""}. \`loop review\` shows them, and \`loop retry PART\` takes one up.`,
    ].join("\n"),
  )
}
