import type { Ballot } from "./ballots.js"
import type { Conclusion } from "./conclude.js"
import type { AttemptKind, EarlyHook, Question, Ruling } from "./events.js"
import type { Exit } from "./results.js"
import type { Objection } from "./state.js"

/** The next thing for a run to do. Each ends in one or more journal events. */
export type Effect =
  | { do: "look" }
  | { do: "begin"; kind: AttemptKind }
  | { do: "hook"; point: EarlyHook }
  | { do: "plan" }
  | { do: "work" }
  | { do: "check" }
  | { do: "inspect" }
  | { do: "vote"; ballot: Ballot; seats: number[] }
  | { do: "try-objection"; objection: Objection }
  | { do: "first-tests"; step: "write" | "try" | "deliver" }
  | { do: "rule"; ruling: Ruling }
  | { do: "ask"; question: Question }
  | { do: "open" }
  | { do: "give-verdict"; conclusion: Exclude<Conclusion, { is: "open" }> }
  | { do: "end-pass"; kept: boolean }
  | { do: "roll-back"; tree: string; why: string }
  | ExitEffect

export type ExitEffect = { do: "exit"; exit: Exit }

/** What the core cannot know from the journal. */
export interface Outside {
  pastDeadline: boolean
  /** The budget shared with other loops is spent. */
  sharedBudgetSpent: boolean
}
