import type { CheckOutcome } from "../checks/outcome.js"
import type { Finding } from "../core/results.js"
import type { LoopSpec } from "../plan/functions.js"
import type { LoopPlan, ShellCheck } from "../plan/plan.js"
import type { Snapshots } from "../workspace/snapshots.js"
import type { View } from "../workspace/view.js"

export interface CheckRun {
  check: ShellCheck
  outcome: CheckOutcome
}

export interface GuardSite {
  spec: LoopSpec<LoopPlan>
  workspace: string
  snapshots: Snapshots
  /** State shared by all loops on this tree. */
  treeDir: string
  loopDir: string
  /** Absolute paths of the loop file, prompt files, skills, scorecards and knowledge. */
  sealed: string[]
  /** A tree to take as the original, with every difference from it as the worker's. */
  since?: string
  runCheck(check: ShellCheck, view: View, signal: AbortSignal): Promise<CheckOutcome>
}

/**
 * Keeps one loop's bar honest. What it knows is on disk before each call returns, and every call is safe to repeat
 * after a crash. Changes between `watch` and `release` are the worker's; all others are the user's.
 */
export interface Guard {
  /** A hash of the bar's files as they are now, which is the same in every checkout. */
  seal(): Promise<string>
  /** Called before the worker, or a check that runs the worker's code, gets at `tree`. */
  watch(tree: string): Promise<void>
  /**
   * Called afterwards with the tree as it was left, and at the start of every run, in case a crash came between.
   * Puts sealed files back and keeps the changed copies aside. The notices are for the user and the worker.
   * `confined`: a sandbox kept the worker from `readOnly()`, so a change there is the user's, and stays.
   */
  release(tree: string, options?: { confined?: boolean }): Promise<{ tree: string; notices: string[] }>
  /** Learns which tests run on a tree that no worker has touched in this run. */
  baseline(tree: string, runs: CheckRun[]): Promise<void>
  /** What casts doubt on these checks, all of which passed on `tree`. May run them again in a view. */
  inspect(tree: string, runs: CheckRun[], signal: AbortSignal): Promise<Finding[]>
  /**
   * The loop is met on `tree`, with `allowed` ruled on, so the worker's changes become the originals. With `more`
   * parts to come, or no test run, changes that nobody ruled on are left for the checks that they may bear on.
   */
  accept(tree: string, met: { runs: CheckRun[]; allowed: Finding[]; more: boolean }): Promise<void>
  /** Ignored files that changed while the worker had the tree. Bounded; for the receipt. */
  ignoredChanges(): Promise<string[]>
  /** Absolute paths that the worker may not write. */
  readOnly(): Promise<string[]>
  /** Absolute paths that neither worker nor judge may read. */
  hidden(): Promise<string[]>
  /** What the user should know about this bar before a run. */
  warnings(): Promise<string[]>
}
