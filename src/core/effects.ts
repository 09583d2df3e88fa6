import type { Ballot } from "./ballots.js"
import type { Conclusion } from "./conclude.js"
import type { AttemptKind, EarlyHook, Question, Ruling } from "./events.js"
import type { Exit } from "./results.js"
import type { Objection } from "./state.js"

/** The next thing for a run to do. Each ends in one or more journal events. */
export type Effect =
  /** Snapshots the tree and hashes the bar. Records `looked`. */
  | { do: "look" }
  /** Starts an attempt: one trip to the bar. Records `began`. */
  | { do: "begin"; kind: AttemptKind }
  /** Runs the hooks that come before the work. Records `hooked`. */
  | { do: "hook"; point: EarlyHook }
  /** A turn for planning alone. Records `planned`. */
  | { do: "plan" }
  /** The worker's turn. Records `working`, `spent` and `worked`. */
  | { do: "work" }
  /** Runs the command checks. Records `checked`. */
  | { do: "check" }
  /** After green checks: the clean copy and the findings. Records `inspected`. */
  | { do: "inspect" }
  /** Puts one question to judges. Records `voted`. */
  | { do: "vote"; ballot: Ballot; seats: number[] }
  /** Runs the test that came with a vote. Records `objection-tried`. */
  | { do: "try-objection"; objection: Objection }
  /** Tests written first. Records `tests-written`, `tests-tried` or `tests-delivered`. */
  | { do: "first-tests"; step: "write" | "try" | "deliver" }
  /** The ruling that follows from a vote. Records `ruled`. */
  | { do: "rule"; ruling: Ruling }
  /** Puts a question to a person. Records `asked`, then `answered` or `noted`. */
  | { do: "ask"; question: Question }
  /** Closes the baseline. Records `opened`. */
  | { do: "open" }
  /** Closes the attempt. Records `verdict`. */
  | { do: "give-verdict"; conclusion: Exclude<Conclusion, { is: "open" }> }
  /** Closes a finishing pass. Records `pass-ended`. */
  | { do: "end-pass"; kept: boolean }
  /** Returns to an earlier tree. Records `rolled-back`. */
  | { do: "roll-back"; tree: string; why: string; since?: number }
  /** Takes the next `when stalled` line. Records `climbed`. */
  | { do: "climb"; step: number }
  | ExitEffect

export type ExitEffect = { do: "exit"; exit: Exit }

/** What the core cannot know from the journal. */
export interface Outside {
  pastDeadline: boolean
  /** The budget shared with other loops is spent. */
  sharedBudgetSpent: boolean
}
