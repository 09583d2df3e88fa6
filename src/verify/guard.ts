import type { Roles } from "../bar/role.js"
import type { CheckOutcome } from "../checks/outcome.js"
import type { Finding, Proof } from "../core/results.js"
import type { ShellLine } from "../ecosystems/ecosystem.js"
import { isShellCheck, type RelativeCheck } from "../plan/checks.js"
import type { LoopSpec } from "../plan/functions.js"
import type { CommandCheck, LoopPlan, MachineCheck, ShellCheck } from "../plan/plan.js"
import type { Sandbox } from "../workspace/sandbox.js"
import type { Snapshots } from "../workspace/snapshots.js"
import type { Entry } from "../workspace/store.js"
import type { View } from "../workspace/view.js"

export interface CheckRun {
  check: ShellCheck
  outcome: CheckOutcome
}

/** A check of any kind, under the id that the journal knows it by. */
export interface BarRun {
  id: string
  check: MachineCheck
  outcome: CheckOutcome
}

export interface CopyOutcome extends CheckOutcome {
  /** The check never ran, and the rest is what the set-up gave. */
  setUpFailed?: boolean
}

/** What came of looking for a new test. `failure` takes the place of the check's result, and `untold` ends the run. */
export type ProofSearch = { proofs: Proof[] } | { failure: CheckOutcome } | { untold: string }

export type RunInCopy = (check: MachineCheck) => Promise<CopyOutcome>

/** A target that is relative to the baseline, and what to hold to it. */
export interface TurnsRequest {
  check: RelativeCheck
  /** The baseline that the loop has used so far, and the work's tree at that time. */
  earlier?: { baseline: string; tree: string }
  /** Runs a check in a copy of the work that is already open. */
  work?: RunInCopy
}

export function shellRuns(runs: BarRun[]): CheckRun[] {
  return runs.flatMap(({ check, outcome }) => (isShellCheck(check) ? [{ check, outcome }] : []))
}

export interface Evidence {
  /** The checks that do not hold in the clean copy, for a reason that the worker can mend. */
  failures: BarRun[]
  findings: Finding[]
  /** Why the clean copy could not tell, and what would mend that. */
  untold?: string
  /** What the clean copy left out, or why there was none. */
  copy: string
  roles: Pick<Roles, "hash" | "warning">
}

/** A file of the tree that a commit will not hold as it is. */
export interface Uncommitted {
  path: string
  /** What the commit will have there. */
  entry?: Entry
  /** It is a change of the user's own, as against a worker's file that git has been told to ignore. */
  isUsers: boolean
}

export interface GuardContext {
  spec: LoopSpec<LoopPlan>
  workspace: string
  snapshots: Snapshots
  /** State shared by all loops on this tree. */
  treeDir: string
  loopDir: string
  /** Absolute paths of the loop file, prompt files, skills, scorecards and knowledge. */
  sealed: string[]
  /** Absolute paths of the tests that were written first. They are sealed too, and are a part of the tree. */
  sealedTests?(): string[]
  /** The sealed files that are lists which may grow, and which changes to one are not put back. */
  backlogs?: { paths: string[]; mayStand(path: string, before: Buffer, after: Buffer): boolean }
  /** A tree to take as the original, with every difference from it as the worker's. */
  since?: string
  /** With `since`: the folder that holds a record of the ignored files as of then. */
  ignoredIn?: string
  /** The run has no worker, and is no part of one that has. */
  onlyChecks: boolean
  /** Present where the work will be committed or published: how that will differ from `tree`. */
  uncommitted?(trees: { original: string; tree: string }): Promise<Uncommitted[]>
  /** The command that made this clone ready. It stands in for the project's declared build. */
  cloneSetUp?: string
  /** What can mount a copy at the tree's own path. */
  mountWith?: { sandbox: Sandbox; env: NodeJS.ProcessEnv; overlay?: boolean }
  runCheck(check: MachineCheck, view: View): Promise<CheckOutcome>
  /** Runs a set-up or a build, confined as a check is. */
  runLine(line: ShellLine, view: View): Promise<CheckOutcome>
  /** Runs a check once more in the live tree. */
  runLive(check: MachineCheck): Promise<CheckOutcome>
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
   * `byWorker`: it was a worker's turn, and not the checks' or a hook's.
   */
  release(
    tree: string,
    options?: { confined?: boolean; byWorker?: boolean },
  ): Promise<{ tree: string; notices: string[] }>
  /** Learns which tests run on a tree that no worker has touched in this run. */
  baseline(tree: string, runs: BarRun[]): Promise<void>
  /** The evidence on these checks, all of which passed on `tree`. May run them again in a clean copy. */
  inspect(tree: string, runs: BarRun[], signal: AbortSignal): Promise<Evidence>
  /** The baseline that `tree` is compared with: it without the workers' changes that are not yet accepted. */
  originalOf(tree: string): string
  /** Lets `use` run `checks` in one copy of the baseline of `tree`, or of `from`, as `withCopy` does. */
  onBaseline<T>(
    tree: string,
    checks: MachineCheck[],
    signal: AbortSignal,
    use: (run: RunInCopy) => Promise<T>,
    from?: string,
  ): Promise<T>
  /** Looks for the tests that `tree` has brought, which pass in `outcome` and fail on the work of `baseline`. */
  prove(
    green: { baseline: string; tree: string; check: CommandCheck; outcome: CheckOutcome },
    signal: AbortSignal,
  ): Promise<ProofSearch>
  /** Measures `tree` and its baseline in turns. */
  compare(tree: string, request: TurnsRequest, signal: AbortSignal): Promise<Omit<CheckOutcome, "ms">>
  /** Called when the run ends. What happens to ignored files after this is the user's doing. */
  close(): Promise<void>
  /**
   * The loop is met on `tree`, with `allowed` ruled on, so the worker's changes become the originals. With `more`
   * parts to come, or no test run, changes that nobody ruled on are left for the checks that they may bear on.
   */
  accept(tree: string, met: { runs: BarRun[]; allowed: Finding[]; more: boolean }): Promise<void>
  /** Ignored files that changed while the worker had the tree. Bounded; for the receipt. */
  ignoredChanges(): Promise<string[]>
  /** Absolute paths that the worker may not write. */
  readOnly(): Promise<string[]>
  /** Absolute paths that neither worker nor judge may read. */
  hidden(): Promise<string[]>
  /** What the user should know about this bar before a run. */
  warnings(): Promise<string[]>
}
