import { apply } from "../core/apply.js"
import type { JournalEvent } from "../core/events.js"
import { initialState, type State } from "../core/state.js"
import type { Fold } from "./journal.js"

/** A loop's journal. Whatever was paid for, or said by a person, or is about to be announced, is flushed. */
export const LOOP_FOLD: Fold<State, JournalEvent> = {
  initial: initialState,
  apply,
  durable: ["tests-written", "planned", "worked", "voted", "asked", "answered", "noted", "verdict", "exit"],
}
