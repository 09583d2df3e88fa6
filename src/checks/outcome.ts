import type { CheckStatus, Measurement, Proof } from "../core/results.js"
import type { CheckFailure, TestReport, TestResult } from "../ecosystems/tally.js"
import type { Spawn } from "../process/child.js"
import type { Observed } from "./observed.js"

export type { TestReport, TestResult }

/** Where and how a command, test or metric check runs. */
export interface CheckRunContext {
  /** The work tree, or a view of it. */
  cwd: string
  /** Where this process reads the files that a command finds at `cwd`, if a mount makes that another folder. */
  readFrom?: string
  env: NodeJS.ProcessEnv
  spawn: Spawn
  /** For each run of the command; null for none. */
  timeoutMs: number | null
  signal: AbortSignal
  /** Removes secrets from text. */
  redact(text: string): string
  /** Is given all that a command printed, where that was too much for its `output`. */
  onLongOutput?(whole: WholeOutput): void
  /** From `results in`, with the folder that they start from. */
  results?: { globs: string[]; cwd: string }
  /** For `has no new failures`: the run on the baseline, or why there is none. Without this, `own` is that run. */
  baseline?(own: Observed): Promise<Observed | string>
}

/** Redacted. `text` too has a bound, far above that of an outcome's `output`. */
export interface WholeOutput {
  text: string
  lines: number
  cut: boolean
  /** What stands for it in the outcome. */
  bounded: string
}

export interface CheckOutcome {
  status: CheckStatus
  /** One line: "exit 1, 2 of 14 tests failed", "timed out after 10m", "135 (target: at most 200)". */
  summary: string
  /** Redacted and bounded: head and tail, with the cut stated. */
  output: string
  /** Where the check did not pass, and `output` is cut. */
  whole?: WholeOutput
  ms: number
  /** Present when the command was seen to run a test runner. */
  tests?: TestReport
  /** Redacted. There may be fewer than the summary counts, and none where the output could not be read. */
  failures?: CheckFailure[]
  /** The end of `output`, where that is what services printed meanwhile. */
  serviceLogs?: string
  /** All that was read of the last run of a command check. */
  observed?: Observed
  /** It could not tell for want of a baseline that can be read, which no work can mend. */
  lacksBaseline?: true
  metric?: Measurement
  proofs?: Proof[]
}
