import { join } from "node:path"
import { Ledger } from "../bar/ledger.js"
import { LoopError, messageOf } from "../errors.js"
import { firstLine, listed } from "../plan/wording.js"
import { readJson, writeWhole } from "../state/files.js"
import type { ItemBranch } from "../state/item-branches.js"
import { treeDir } from "../state/paths.js"
import { DELIVERY_FILE } from "../state/status.js"
import type { Delivery } from "../state/summary.js"
import type { Uncommitted } from "../verify/guard.js"
import { inTree } from "../workspace/names.js"
import { askGit, complaintOf, type GitContext } from "../workspace/run-git.js"
import { hookConfiningSpawn } from "../workspace/sandbox/commands.js"
import { openSnapshots, type Snapshots } from "../workspace/snapshots.js"
import { Authors } from "./authors.js"
import { currentBranch, openWorktree, requireBranch, switchBranch } from "./branch.js"
import { commitPaths, headOf, recoverCommit, type UncommittedWork } from "./commit.js"
import { diffstatSince, type FileStat } from "./diffstat.js"
import { loopChanges } from "./earlier-work.js"
import { GitHooks, type HookComplaint, type TrialCommit } from "./hooks.js"
import { ItemBranches } from "./item-branches.js"
import { describeLeaks, LeakWatch } from "./leaks.js"
import { findPullRequest, openPullRequest, type PushTarget, push, verifyTarget } from "./remote.js"
import type { GitSetup } from "./setup.js"
import { signsCommits, verifySigner } from "./signer.js"
import { freshStart, type GoalStatus } from "./stale-branch.js"
import { noteRunEnd, noteRunStart, noteSwept, type RunStart, sweptRefusal } from "./swept.js"
import { digestOfHead, previewCommit } from "./uncommitted.js"

export interface GitRun extends Omit<GitContext, "top"> {
  /** The loop's state folder. */
  dir: string
  /** Absolute paths that are no part of the work. */
  exclude: string[]
  /** The lists in which the engine ticks items off, as absolute paths in the user's checkout. */
  ticked: string[]
  warn(message: string): void
}

/** `moved`: a hook changed files, so they are no longer those that were verified. `refusal` says why nothing was done. */
export type DeliveryOutcome = { moved: boolean; refusal?: string }

/** Carries out a loop's git settings during one run. Hold the lock of its work tree. */
export class GitWork {
  readonly authors: Authors
  /** For its own records. */
  readonly folder: string
  /** Where the branch's name has an item's fields. */
  readonly itemBranches?: ItemBranches
  private readonly ctx: GitContext
  private readonly target?: PushTarget
  private readonly leaks: LeakWatch
  private delivery: Delivery
  private runStart?: RunStart
  private hooks?: GitHooks
  /** The messages that the commit-msg hook has let pass in this run. */
  private readonly accepted = new Set<string>()
  /** The work tree at the latest verification, and a digest of the commit that was verified. */
  private verified?: { tree: string; digest: string }

  constructor(
    readonly setup: GitSetup,
    private readonly run: GitRun,
  ) {
    const { top, remote, branch } = setup
    this.ctx = { ...run, top, spawn: hookConfiningSpawn(run.spawn, setup.spec, top, run.env) }
    this.folder = join(run.dir, "git")
    this.target = remote && branch ? { remote, branch } : undefined
    const ticked = run.ticked.flatMap((path) => inTree(setup.checkout, path) ?? [])
    this.authors = new Authors(this.ctx, join(this.folder, "authors.json"), () => this.snapshots(), ticked)
    this.leaks = new LeakWatch(top, run.env, join(this.folder, "unchecked-commits.json"))
    if (setup.itemBranch) this.itemBranches = new ItemBranches(this.ctx, run.dir)
    const stored = readJson<Delivery>(join(run.dir, DELIVERY_FILE))
    this.delivery = stored && stored.branch === branch ? stored : {}
  }

  /** Gets onto the branch. All that can be known to fail later fails here, before anything is spent. */
  async open(goalStatus: GoalStatus): Promise<void> {
    const { setup, ctx, target } = this
    const { plan, checkout, top, branch } = setup
    const there = { ...ctx, top: checkout }
    if (target) await verifyTarget(there, target)
    if (target && plan.pullRequest) await findPullRequest(there, target.branch)
    const from = await currentBranch(there)
    const history = { goalStatus, hasCommitted: this.delivery.commit !== undefined }
    const startAt = plan.where === "place" ? undefined : await freshStart(there, setup, history, this.run.warn)
    if (plan.where === "branch") await switchBranch(ctx, setup, startAt)
    if (plan.where === "worktree") {
      await openWorktree(ctx, setup, () => this.snapshots(checkout, join(this.folder, "checkout")), startAt)
      if (await askGit(there, "--no-optional-locks", "status", "--porcelain"))
        this.run.warn(`The loop works in ${top}, which does not hold your uncommitted changes.`)
    }
    if (startAt && goalStatus !== "met") this.delivery = {}
    const base = this.delivery.base ?? (from && from !== branch ? from : undefined)
    this.note({ branch, base, worktree: plan.where === "worktree" ? top : undefined })
    if (plan.commit === "never") return
    this.hooks = new GitHooks({ ...this.run, top }, setup.spec, () => this.snapshots(), join(this.folder, "hooks.json"))
    await this.hooks.open(goalStatus === "open")
    await this.leaks.open()
    await this.itemBranches?.open(base, target?.remote)
    const commit = await recoverCommit(ctx, this.folder)
    if (commit) this.note({ commit })
    const { users, late } = await this.authors.open((store) =>
      loopChanges(this.run.dir, store, treeDir(top, this.run.env)),
    )
    this.runStart = await noteRunStart(ctx, this.folder, users)
    if (late.length > 0)
      this.run.warn(`Changed after the last run was killed, so taken as yours and not committed: ${listed(late)}.`)
  }

  async close(): Promise<void> {
    await this.authors.close()
    if (this.runStart) await noteRunEnd(this.ctx, this.folder, this.runStart)
    await this.hooks?.close()
    await this.leaks.close()
  }

  hasHook(name: string): boolean {
    return this.hooks?.has(name) === true
  }

  async verifySigner(): Promise<void> {
    if (await signsCommits(this.ctx)) await verifySigner(this.ctx)
  }

  /** Refuses a message that the commit-msg hook would. There must be such a hook. */
  async verifyMessage(message: string): Promise<void> {
    if (!this.hooks || this.accepted.has(message)) return
    const result = await this.hooks.tryMessage(message)
    if (result.code === 0) return void this.accepted.add(message)
    throw new LoopError(
      "git-message-refused",
      `Git's commit-msg hook was tried on the message "${firstLine(message)}", and ${complaintOf(result)}`,
      `Word it to meet that rule, with a line such as \`commit as "fix: {goal}"\` under \`git:\`. No round was begun on it.`,
    )
  }

  /** What the pre-commit hook has against the commit, were it made now. */
  async tryCommit(how: Omit<TrialCommit, "tree" | "paths">): Promise<HookComplaint | undefined> {
    const { tree, paths, mixed } = await this.authors.account()
    return mixed.length > 0 ? undefined : this.hooks?.tryCommit({ ...how, tree, paths })
  }

  /** How a clone of the commit, were it made now, would differ from `trees.tree`. That commit is the one to deliver. */
  async uncommitted(snapshots: Snapshots, trees: { original: string; tree: string }): Promise<Uncommitted[]> {
    const work = await this.authors.account()
    const { digest, uncommitted } = await previewCommit(snapshots, trees, this.run.env, work)
    this.verified = { tree: work.tree, digest }
    return uncommitted
  }

  /** The last commit. It has `moved` unless HEAD then holds exactly what was verified. */
  async commitVerified(message: string): Promise<DeliveryOutcome> {
    const { verified } = this
    this.verified = undefined
    const outcome = await this.commit(message, { tree: verified?.tree })
    if (!verified || outcome.moved || outcome.refusal) return outcome
    return { moved: (await digestOfHead(this.ctx)) !== verified.digest }
  }

  /**
   * A commit along the way. One that cannot be made is left to the last, and the answer says why.
   * `guarded`: the caller watches the tree.
   */
  async commitSoFar(message: string, { guarded = false } = {}): Promise<string | undefined> {
    const { refusal } = await this.commit(message, { guarded }).catch((error) => ({ refusal: messageOf(error) }))
    if (refusal && !this.run.signal?.aborted) this.run.warn(refusal)
    return refusal
  }

  /** `tree`, if given, is what the work tree must still be. */
  private async commit(
    message: string,
    { guarded = false, tree }: { guarded?: boolean; tree?: string },
  ): Promise<DeliveryOutcome> {
    if (this.setup.plan.commit === "never") return { moved: false }
    await requireBranch(this.ctx, this.setup.branch)
    const before = await this.authors.account()
    if (tree && before.tree !== tree) return { moved: true }
    if (before.mixed.length > 0) return { moved: false, refusal: refusalFor(before) }
    if (before.paths.length === 0) return { moved: false }
    const leaks = await this.leaks.inFiles((await this.snapshots()).store, before.tree, before.paths)
    if (leaks.length > 0) return { moved: false, refusal: `Nothing was committed: ${describeLeaks(leaks)}.` }
    const after = await this.underHooks(before, guarded, async () => {
      const commit = await commitPaths(this.ctx, this.folder, before, message)
      this.note({ commit })
      await this.hooks?.noteCommit(commit)
    })
    const { failure } = after
    // A hook that mends files often fails the commit, to have it tried again.
    const moved = after.tree !== before.tree || (!failure && after.paths.length > 0)
    if (failure && !after.paths.some((path) => after.changed.has(path))) throw failure
    return { moved }
  }

  async push(): Promise<DeliveryOutcome> {
    const { ctx, target } = this
    if (!target) return { moved: false }
    await requireBranch(ctx, target.branch)
    await verifyTarget(ctx, target)
    if (this.runStart) await noteSwept(ctx, this.folder, this.runStart)
    const refusal = await sweptRefusal(ctx, this.folder)
    if (refusal) return { moved: false, refusal }
    // Verification has looked already, but git's hooks and filters have had a hand in the commits since.
    const leaks = await this.leaks.inCommits()
    if (leaks.length > 0)
      return { moved: false, refusal: `${describeLeaks(leaks)}. Take that out of the branch, then run again.` }
    const before = await this.authors.account()
    const after = await this.underHooks(before, false, async () => {
      await push(ctx, target)
      await this.itemBranches?.push(target.remote)
    })
    if (after.failure) throw after.failure
    this.note({ pushed: await headOf(ctx) })
    return { moved: after.tree !== before.tree }
  }

  /** `body` is given the item's branch, if the request is for one. */
  async pullRequest(title: string, body: (files?: FileStat[], of?: ItemBranch) => Promise<string>): Promise<void> {
    const { ctx, target } = this
    if (!target || !this.setup.plan.pullRequest) return
    const { name, tip } = await verifyTarget(ctx, target)
    if (tip && (await askGit(ctx, "rev-list", "--count", `${tip}..HEAD`)) === "0")
      return this.run.warn(`No pull request was opened: ${target.branch} holds nothing that the default branch lacks.`)
    const to = { remote: target.remote, base: this.delivery.base, dir: this.folder }
    const base = (await this.itemBranches?.propose(to, (branch, files) => body(files, branch))) ?? to.base
    // The run's own branch needs one only for what no item's holds, such as a mend for the final check.
    if (await this.itemBranches?.holdEverything()) return
    const fetched = (branch?: string): string | undefined => branch && `refs/remotes/${target.remote}/${branch}`
    const bases = [fetched(base), tip, fetched(name), base && `refs/heads/${base}`].flatMap((ref) => ref || [])
    const request = { ...target, title, base, body: await body(await diffstatSince(ctx, bases)) }
    this.note({ pullRequest: await openPullRequest(ctx, this.folder, request) })
  }

  /** Where the work is, for the user. */
  report(): string[] {
    const { branch = "a detached HEAD", worktree, commit, pushed, pullRequest } = this.delivery
    return [
      commit ? `Committed as ${commit.slice(0, 7)} on ${branch}.` : `Nothing is committed on ${branch}.`,
      ...(worktree ? [`The worktree is ${worktree}.`] : []),
      ...(pushed && this.target ? [`Pushed to ${this.target.remote}.`] : []),
      ...(this.itemBranches?.report() ?? []),
      ...(pullRequest ? [`Pull request: ${pullRequest}`] : []),
    ]
  }

  /**
   * A hook works on the worker's files, so to the guard its changes are the worker's. They belong in a commit if they
   * are to the loop's own files or to tracked ones that were clean; a log that it keeps does not.
   */
  private async underHooks(
    before: UncommittedWork,
    guarded: boolean,
    action: () => Promise<void>,
  ): Promise<UncommittedWork & { changed: Set<string>; failure?: unknown }> {
    const ledger = guarded ? undefined : new Ledger((await this.snapshots()).store, treeDir(this.ctx.top, this.run.env))
    ledger?.startWatching(before.tree, { paths: [], files: [], protect: [] })
    const failure = await action().catch((error: unknown) => error)
    const [loops, changed] = [new Set(before.paths), new Set<string>()]
    const after = await this.authors.account((path, status) => {
      changed.add(path)
      return loops.has(path) || (!before.dirty.has(path) && status !== "??")
    })
    ledger?.stopWatching(after.tree, [])
    return { ...after, changed, failure }
  }

  /** Opened anew each time, since the loops learn in between which files are their checks' output. */
  private snapshots(top = this.ctx.top, loopDir = this.folder): Promise<Snapshots> {
    const { env, exclude, signal } = this.run
    return openSnapshots({ workspace: top, treeDir: treeDir(top, env), loopDir, exclude, signal })
  }

  private note(news: Delivery): void {
    this.delivery = { ...this.delivery, ...news }
    writeWhole(join(this.run.dir, DELIVERY_FILE), JSON.stringify(this.delivery))
  }
}

function refusalFor({ mixed, dirty }: UncommittedWork): string {
  const nested = mixed.filter((path) => !dirty.has(path))
  return nested.length > 0
    ? `Nothing was committed: the loop changed files in a submodule or nested repository (${listed(nested)}). Commit those there, then run again.`
    : `Nothing was committed: the loop changed files that also hold uncommitted changes of yours (${listed(mixed)}). Commit those yourself, then run again.`
}
