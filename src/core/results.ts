// What checks, judges and runs conclude.

import type { Verdict, Vote } from "../plan/callbacks.js"

export type { Verdict, Vote }

/** `unknown` is could-not-tell. It is never a pass. */
export type CheckStatus = "passed" | "failed" | "unknown"

export interface TestCounts {
  passed: number
  failed: number
  skipped: number
  /** Left out by the command's own selection, where the runner says so. */
  deselected?: number
}

/** What a compiler or linter reported. */
export interface DiagnosticCounts {
  errors: number
  warnings: number
  /** The files with errors, or else with warnings. 0 where that is not known. */
  files: number
  /** The tool, and the part at which it stopped if it did: "tsc", "rustc in shop". */
  from: string
  /** These errors hide others. 1: those that only a lint finds. More: that many files, less one, could not be checked. */
  masked?: number
  /** There are only warnings, and they are why the check fails. */
  warningsFail?: boolean
}

export interface Measurement {
  /** The median of the samples. */
  value: number
  /** The largest sample less the smallest: a change no greater than this is noise. */
  spread: number
  samples: number[]
  /** Under a relative target: what the baseline's files gave, in turns with the work, and their snapshot. */
  baseline?: Measurement & { tree?: string }
}

/** A new or changed test that passes on the work, and fails on the baseline's. */
export interface Proof {
  /** Where the runner names no passing test, the changed test files. */
  name: string
  file?: string
  /** `not loading`: what it calls was not there, so its assertions never ran. `unknown`: the runner does not say. */
  failedBy: "assertion" | "not loading" | "unknown"
}

/** Something that casts doubt on a green bar. It blocks "met" until it is ruled on or goes away. */
export interface Finding {
  /** The same for the same change, in any round, so that a ruling on it holds. */
  id: string
  /**
   * The same hash at greater length, for `loop check --allow`: whoever wrote the change could make two changes that
   * share an `id`, and swap one for the other after the ruling.
   */
  digest?: string
  kind: string
  /** One sentence, for the worker and the user. */
  message: string
  /** Relative to the top of the tree. */
  paths: string[]
  /** Bounded evidence for whoever rules: the change, and the results with and without it. */
  detail: string
  /** The change that it is about, as a bounded diff. Empty for a change to ignored files, which may hold secrets. */
  diff?: string
  /** False where no ruling can allow it, as under `protect`. */
  rulable: boolean
}

/** `not-yet` ends a run that only checks, and finds the bar red. */
export type InterruptCause = "budget" | "rounds" | "not-yet" | "stalled" | "waiting" | "yield" | "cancel" | "error"

/** Only a verdict settles a loop. Anything else just ends a run. */
export type Exit = { settled: true; verdict: Verdict } | { settled: false; cause: InterruptCause; reason: string }
