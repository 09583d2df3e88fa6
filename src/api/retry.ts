// `loop retry`: picks a parked part, and leaves word for the run that is to take it up.
import { type Composition, own } from "../core/composition/state.js"
import { typed } from "../core/endings.js"
import { LoopError } from "../errors.js"
import { closest } from "../plan/suggest.js"
import { printable } from "../process/output.js"
import { COMPOSITION_FOLD, compositionDir, isComposition } from "../state/composition.js"
import { readJournal } from "../state/journal.js"
import { askForRetry } from "../state/parts.js"
import type { PartSummary } from "../state/summary.js"
import { type Located, locateAllHere } from "./find.js"
import { summaryOfRun, wholeOf } from "./status.js"
import { refuseAgent } from "./steer.js"

export interface RetryResult {
  /** The path of the part. */
  part: string
  /** A run is under way, and takes it up. Otherwise the next run does. */
  running: boolean
}

const MAX_NAMED = 20

/** The pipeline or flow in this folder that has parked parts, if there is just one. */
export function onlyOneParked(): Located | undefined {
  const hasParked = ({ dir }: Located): boolean =>
    isComposition(dir) && Object.keys(readJournal(compositionDir(dir), COMPOSITION_FOLD).state.parked).length > 0
  const [one, another] = locateAllHere().filter(hasParked)
  return another ? undefined : one
}

/** `wanted` is a part's path, its name, its item's id, or the id of its loop. */
export function retry(loop: Located, wanted: string, env: NodeJS.ProcessEnv): RetryResult {
  refuseAgent("retry", env)
  const whole = { ...loop, ...wholeOf(loop) }
  const { parts = [], running } = summaryOfRun(whole)
  const all = flattened(parts)
  const parked = all.filter((part) => part.parked)
  const { state } = readJournal(compositionDir(whole.dir), COMPOSITION_FOLD)
  const [named, others] = [parked, all].map((some) => matching(some, wanted.trim(), state)) as [
    PartSummary[],
    PartSummary[],
  ]
  const [part, another] = named
  if (part && !another) {
    askForRetry(whole.dir, part.path)
    return { part: part.path, running }
  }
  if (another)
    throw new LoopError("which-part", `"${wanted}" names several parked parts:${rows(named)}`, "Give its whole path.")
  const [other] = others
  if (other?.skippedFor) {
    const problem = `"${other.name}" is not parked. It was skipped, because it depends on "${other.skippedFor}".`
    throw new LoopError("not-parked", problem, "Retry that part, and this one follows once it is met.")
  }
  if (parked.length === 0) throw new LoopError("not-parked", "No part is parked.", `Go on with ${typed("run", whole)}.`)
  const meant = other
    ? undefined
    : closest(
        wanted,
        parked.map(({ name }) => name),
      )
  throw new LoopError(
    "not-parked",
    `${other ? `"${other.name}" is not parked` : `No part is called "${wanted}"`}. These are parked:${rows(parked)}`,
    meant ? `Did you mean "${meant}"?` : "Name one of them.",
  )
}

function flattened(parts: PartSummary[]): PartSummary[] {
  return parts.flatMap((part) => [part, ...flattened(part.parts)])
}

/** Those that match in the most exact way in which any does. */
function matching(parts: PartSummary[], wanted: string, state: Composition): PartSummary[] {
  const plain = (text = ""): string => text.normalize().toLowerCase().replaceAll("›", ">").replace(/^#/, "")
  const ways: ((part: PartSummary) => boolean)[] = [
    ({ path, id, loop }) => path === wanted || printable(path) === wanted || (loop !== undefined && id === wanted),
    ({ path, name }) => [plain(path), plain(name)].includes(plain(wanted)),
    ({ path }) => plain(own(state.parked, path)?.id) === plain(wanted),
  ]
  return (wanted && ways.map((way) => parts.filter(way)).find(({ length }) => length > 0)) || []
}

function rows(parts: PartSummary[]): string {
  const more = parts.length > MAX_NAMED ? `\n  and ${parts.length - MAX_NAMED} more` : ""
  return `${parts
    .slice(0, MAX_NAMED)
    .map(({ path }) => `\n  ${path}`)
    .join("")}${more}`
}
