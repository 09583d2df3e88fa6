import { own } from "../../core/composition/state.js"
import { exact } from "../../core/limits.js"
import type { CompositionJournal, PartsContext } from "./context.js"

/** Every dollar goes into the composition's journal as it is spent, so a crash gives none back. */
export function openBudget(journal: CompositionJournal): PartsContext["budget"] {
  const listeners = new Set<() => void>()
  return (caps) => ({
    left() {
      const rests = caps.flatMap(({ path, usd }) => (usd === null ? [] : usd - (own(journal.state.used, path) ?? 0)))
      return rests.length > 0 ? exact(Math.min(...rests)) : null
    },
    spend(usd) {
      if (usd === 0 || (usd === null && journal.state.usdUnknown)) return
      journal.record({ type: "spent", usd, caps: caps.map(({ path }) => path) })
      for (const listener of listeners) listener()
    },
    onSpend(listener) {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
  })
}
