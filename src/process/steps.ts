// What this process is busy with, so that a shell can tell its user about whatever takes long.

export interface SlowStep {
  /** Goes on from "It is", as in "taking a snapshot of the work tree". It may hold anybody's text. */
  doing: string
  /** By `performance.now()`. */
  since: number
  /** The run's events tell of it too, so a live view has better words for it. */
  hasEvents: boolean
}

const SLOW_MS = 2000
const LOOK_MS = 200

const open = new Set<SlowStep>()
const listeners: ((slow: SlowStep[]) => void)[] = []
let lookedAt = 0

/** Does `work` as a step with a name. Nobody hears of one that ends within two seconds. */
export async function during<T>(doing: string, work: () => T | Promise<T>, { hasEvents = false } = {}): Promise<T> {
  const step = begin(doing, hasEvents)
  try {
    return await work()
  } finally {
    open.delete(step)
  }
}

/** As `during`, for work that never awaits. It must call `stillBusy`. */
export function duringSync<T>(doing: string, work: () => T): T {
  const step = begin(doing, false)
  try {
    return work()
  } finally {
    open.delete(step)
  }
}

/** No timer fires during synchronous work, so what such work is made of calls this. It costs next to nothing. */
export function stillBusy(): void {
  if (listeners.length > 0 && performance.now() - lookedAt > LOOK_MS) look()
}

/**
 * Calls `listener` a few times a second with the slow steps, the oldest first, until the returned function is called.
 * Only the latest listener is called.
 */
export function onSlowSteps(listener: (slow: SlowStep[]) => void): () => void {
  const timer = setInterval(look, LOOK_MS).unref()
  listeners.push(listener)
  return () => {
    clearInterval(timer)
    listeners.splice(listeners.indexOf(listener), 1)
  }
}

function begin(doing: string, hasEvents: boolean): SlowStep {
  const step = { doing, since: performance.now(), hasEvents }
  open.add(step)
  return step
}

function look(): void {
  lookedAt = performance.now()
  listeners.at(-1)?.([...open].filter(({ since }) => lookedAt - since >= SLOW_MS))
}
