// How each event of its journal changes the state of a pipeline or flow.
import { endingOf, isMet, storedExit } from "../endings.js"
import { exact } from "../limits.js"
import { outagesAfterExit, withOutageEvent } from "../outages.js"
import type { Exit } from "../results.js"
import type { CompositionEvent, Outline } from "./events.js"
import { isWithin } from "./parts.js"
import { type Composition, own } from "./state.js"

/** More events than a run that was killed can have numbered. */
const SEQ_GAP = 1e9

/**
 * The state after one event. The tables by path are changed in place, so `state` must not be used afterwards: a copy
 * for each event would make a list cost the square of its length.
 */
export function applyToComposition(state: Composition, event: CompositionEvent): Composition {
  switch (event.type) {
    case "composed":
      return {
        ...state,
        run: event,
        parts: keepingFound(event.parts, state.parts),
        seq: state.seq + (state.unfinished ? SEQ_GAP : 0),
        unfinished: true,
      }
    case "listed": {
      const list = (old: Outline[]): Outline[] =>
        event.more ? old.concat(event.parts) : keepingFound(event.parts, old)
      return { ...state, parts: under(state.parts, event.path, list) }
    }
    case "added": {
      const add = (old: Outline[]): Outline[] => [...old.filter(({ path }) => path !== event.part.path), event.part]
      return { ...state, parts: event.path ? under(state.parts, event.path, add) : add(state.parts) }
    }
    case "entered":
      put(state.entered, event.path, event.subject)
      return reopened(state, true)
    case "spent":
      return event.usd === null ? { ...state, usdUnknown: true } : spent(state, event.usd, event.caps)
    case "agent-out":
    case "agent-back":
      return { ...state, outages: withOutageEvent(state.outages, event) }
    case "met": {
      const { type: _, path, ...met } = event
      put(state.met, path, met)
      delete state.unverified[path]
      return state
    }
    case "unmet":
      delete state.met[event.path]
      for (const path of event.gates ?? []) delete state.answers[path]
      return reopened(state, !event.sameWork)
    case "began":
    case "item":
    case "ticking":
    case "finished":
    case "committed":
    case "parked":
    case "retried":
    case "unparked":
    case "moved":
      return applyToUnit(state, event)
    case "rechecked":
      return { ...state, settled: false, unverified: { ...state.met }, answers: {} }
    case "asked":
      put(state.questions, event.path, event.question)
      return state
    case "answered":
      put(state.answers, event.path, event.answer)
      // A receipt looks the question up in the state before this event.
      return {
        ...state,
        questions: Object.fromEntries(Object.entries(state.questions).filter(([path]) => path !== event.path)),
      }
    case "verified":
      return { ...state, verified: { tree: event.tree, bar: event.bar, trees: event.trees } }
    case "exit":
      return exited(state, event.exit, event.seq)
  }
}

type UnitEvent = Extract<
  CompositionEvent,
  { type: "began" | "item" | "ticking" | "finished" | "committed" | "parked" | "retried" | "unparked" | "moved" }
>

function applyToUnit(state: Composition, event: UnitEvent): Composition {
  const { path } = event
  const [parked, stored] = [own(state.parked, path), own(state.items, path)]
  if ("move" in event && event.move) put(state.moves, path, event.move)
  switch (event.type) {
    case "began": {
      const { workspace, loop, tree, original } = event
      put(state.underway, path, { workspace, loop, tree, original })
      break
    }
    case "item":
      put(state.items, path, { item: event.item })
      break
    case "ticking":
      if (stored) put(state.items, path, { ...stored, met: true })
      break
    case "finished":
      delete state.underway[path]
      if (stored && event.ticked) put(state.items, path, { ...stored, ticked: true })
      break
    case "committed":
      put(state.commits, path, event.commit)
      return { ...state, lastCommit: event.commit }
    case "parked":
      put(state.parked, path, event.parked)
      // The work of a unit inside it leaves the tree with its own.
      for (const inner of Object.keys(state.underway)) if (isWithin(inner, path)) delete state.underway[inner]
      break
    case "retried":
      if (parked) put(state.parked, path, { ...parked, retry: true, renew: parked.renew || event.renew })
      break
    case "unparked":
      delete state.parked[path]
      if (parked?.renew) delete state.used[path]
      put(state.retried, path, true)
      if (event.outset) put(state.underway, path, event.outset)
      break
    case "moved":
      delete state.moves[path]
  }
  return state
}

function reopened(state: Composition, forNewWork: boolean): Composition {
  if (!state.renewable || state.run?.checkOnly) return state
  return { ...state, renewable: false, used: forNewWork ? {} : state.used }
}

function exited(state: Composition, exit: Exit, seq: number): Composition {
  const checkOnly = state.run?.checkOnly === true
  const outages = outagesAfterExit(state.outages, exit)
  const ended = { ...state, lastExit: storedExit(exit, checkOnly), seq, unfinished: false, outages }
  if (isMet(exit) && !checkOnly) return { ...ended, settled: true, renewable: true, unverified: {}, questions: {} }
  if (endingOf(exit) !== "cancel") return ended
  // A rejected gate has now stopped a run; the next run asks again.
  return { ...ended, answers: Object.fromEntries(Object.entries(state.answers).filter(([, { approved }]) => approved)) }
}

function spent(state: Composition, usd: number, caps: string[]): Composition {
  const plus = (sum = 0): number => exact(sum + usd)
  for (const path of caps) put(state.used, path, plus(own(state.used, path)))
  return { ...state, usd: plus(state.usd) }
}

/** A plan does not hold a list's items, or the loops that merge and verify, so those are kept from earlier runs. */
function keepingFound(planned: Outline[], known: Outline[]): Outline[] {
  const before = new Map(known.map((part) => [part.path, part]))
  const parts = planned.map((part) => {
    const old = before.get(part.path)
    if (old?.kind !== part.kind) return part
    return { ...part, parts: part.kind === "each" ? old.parts : keepingFound(part.parts, old.parts) }
  })
  return [...parts, ...known.filter(({ kind }) => kind === "merge" || kind === "verify")]
}

function under(parts: Outline[], path: string, change: (old: Outline[]) => Outline[]): Outline[] {
  return parts.map((part) => {
    if (part.path === path) return { ...part, parts: change(part.parts) }
    return path.startsWith(part.path) ? { ...part, parts: under(part.parts, path, change) } : part
  })
}

/** A part may be called "__proto__". */
function put<T>(byPath: Record<string, T>, path: string, value: T): void {
  Object.defineProperty(byPath, path, { value, enumerable: true, writable: true, configurable: true })
}
