// Which agents are out, and until when. A loop's journal holds this, and so does that of the pipeline or flow around it.
import type { Exit } from "./results.js"

/** An agent that other agents take the turns of for now. */
export interface Outage {
  /** Stands for its program and model, whatever its role. */
  id: string
  agent: string
  /** `fatal`: its login, billing or model. `overload`: its service is down. */
  cause: "usage-limit" | "overload" | "crash" | "fatal"
  message: string
  /** Epoch milliseconds. From then on it has its place in the list again. */
  until: number
  /** It has said itself that it is out until then. Any other is tried sooner, if nobody else can be. */
  certain?: boolean
  /** Outages in a row, with no turn finished between them. */
  count: number
}

export type OutageEvent = { type: "agent-out"; outage: Outage } | { type: "agent-back"; id: string }

const FIRST_REST_MS = 60_000
const LONGEST_REST_MS = 30 * 60_000
/** Each item of a list may have a command of its own. */
const MOST_OUTAGES = 50

export function withOutageEvent(outages: Outage[] = [], event: OutageEvent): Outage[] {
  if (event.type === "agent-back") return outages.filter(({ id }) => id !== event.id)
  return [...outages.filter(({ id }) => id !== event.outage.id), event.outage].slice(-MOST_OUTAGES)
}

/**
 * Once a run has ended, its user may mend a login or change to another account. One that was killed has not ended, and
 * one that yields is often followed at once by the next, as in a fleet.
 */
export function outagesAfterExit(outages: Outage[] | undefined, exit: Exit): Outage[] | undefined {
  const yields = !exit.settled && exit.cause === "yield"
  return outages?.flatMap((outage) => (yields || outage.cause === "usage-limit" ? { ...outage, certain: false } : []))
}

/** When an agent that did not say should be back: the more often it has failed, the later. */
export function guessedReturn(earlier: Outage | undefined, now: number): Pick<Outage, "until" | "count"> {
  const count = earlier && earlier.until > now ? earlier.count : (earlier?.count ?? 0) + 1
  return { count, until: now + Math.min(FIRST_REST_MS * 2 ** (count - 1), LONGEST_REST_MS) }
}

/** One agent of a list, during one turn. */
export interface Availability {
  outage?: Outage
  /** How often it has failed at this turn, and when it may try again. */
  failures: number
  retryAt: number
}

/** Who takes the turn, and when. That is `now` unless every one of them is out. */
export function nextToTry<T extends Availability>(list: T[], now: number): { next: T; at: number } {
  const freeAt = ({ outage, retryAt }: T): number => Math.max(now, retryAt, outage?.certain ? outage.until : 0)
  const at = Math.min(...list.map(freeAt))
  const free = list.filter((each) => freeAt(each) === at)
  const available = free.find(({ outage }) => !outage || outage.until <= at)
  return { at, next: available ?? free.reduce((a, b) => (b.failures < a.failures ? b : a)) }
}
