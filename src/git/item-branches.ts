// A branch for each item of a list. The items are worked one after another on the run's own branch, so each of these
// stands on the one before it. Only then does each hold exactly what was verified.
import { LoopError } from "../errors.js"
import { type BranchStack, type ItemBranch, readBranchStack, writeBranchStack } from "../state/item-branches.js"
import { parentOf } from "../workspace/names.js"
import { askGit, type GitContext, runGit } from "../workspace/run-git.js"
import { headOf } from "./commit.js"
import { diffstatSince, type FileStat } from "./diffstat.js"
import { findPullRequest, openPullRequest, push, remoteBranches, verifyTarget } from "./remote.js"

/** The item that a branch is for. */
export interface BranchedItem extends Pick<ItemBranch, "path" | "title"> {
  /** The branch's name, were it free. */
  wanted: string
}

const MOST_REPORTED = 50

export class ItemBranches {
  private stack: BranchStack = { bottom: "", branches: [] }
  /** The remote's branches as the run began, which this repository may not have fetched. */
  private onRemote = new Set<string>()

  /** `dir` is the loop's state folder. */
  constructor(
    private readonly ctx: GitContext,
    private readonly dir: string,
  ) {}

  private get all(): ItemBranch[] {
    return this.stack.branches
  }

  /** The next item stands on no other once those are merged into `base`, or are no longer on the run's branch. */
  async open(base: string | undefined, remote: string | undefined): Promise<void> {
    if (remote) this.onRemote = await remoteBranches(this.ctx, remote)
    const stored = readBranchStack(this.dir)
    const top = stored?.branches.at(-1)?.commit
    const holds = async (branch: string, commit: string): Promise<boolean> =>
      (await askGit(this.ctx, "merge-base", commit, branch)) === commit
    const isMerged = top && base && (await holds(`refs/heads/${base}`, top))
    const goesOn = stored && !isMerged && (await holds("HEAD", top ?? stored.bottom))
    this.stack = goesOn ? stored : { bottom: await headOf(this.ctx), branches: [] }
    this.save()
  }

  /** Git cannot have both `fix` and `fix/login`. */
  async verifyName(wanted: string): Promise<void> {
    for (let above = parentOf(wanted); above; above = parentOf(above)) {
      if (!this.onRemote.has(above) && !(await this.tipOf(above))) continue
      const problem = `There can be no branch ${wanted}, since there is one called ${above}, here or on the remote.`
      throw new LoopError("git-bad-branch", problem, "Begin the name with another word.")
    }
  }

  /** Gives `item` the commits since the latest branch, if there are any. It is safe to repeat after a crash. */
  async add({ wanted, ...item }: BranchedItem): Promise<void> {
    const [commit, top] = [await headOf(this.ctx), this.all.at(-1)]
    if (commit === (top?.commit ?? this.stack.bottom)) return this.make()
    if (top?.path === item.path && top.made && !top.pushed && (await this.moves(top, commit))) top.commit = commit
    else this.all.push({ ...item, name: await this.freeName(wanted), commit })
    this.save()
    await this.make()
  }

  async push(remote: string): Promise<void> {
    await this.make()
    for (const branch of this.all.filter(({ pushed }) => !pushed)) {
      const { name, commit } = branch
      if ((await this.tipOf(name)) !== commit)
        this.ctx.warn?.(`${name} has been changed or renamed here. It is pushed as it was verified, without that.`)
      await verifyTarget(this.ctx, { remote, branch: name })
      await push(this.ctx, { remote, branch: name }, { newAt: commit })
      branch.pushed = true
      this.save()
    }
  }

  /**
   * Each is opened against the branch before it while that one's is open, and else against `base`. Returns what any
   * further commits are to be proposed against.
   */
  async propose(
    to: { remote: string; base?: string; dir: string },
    body: (branch: ItemBranch, files?: FileStat[]) => Promise<string>,
  ): Promise<string | undefined> {
    const baseOver = async (below?: ItemBranch): Promise<string | undefined> =>
      below && (await findPullRequest(this.ctx, below.name)) ? below.name : to.base
    for (const [n, branch] of this.all.entries()) {
      if (branch.pullRequest) continue
      const [{ name, title, commit }, below] = [branch, this.all[n - 1]]
      const files = await diffstatSince(this.ctx, [below?.commit ?? this.stack.bottom], commit)
      const request = { remote: to.remote, branch: name, title, base: await baseOver(below) }
      branch.pullRequest = await openPullRequest(this.ctx, to.dir, { ...request, body: await body(branch, files) })
      this.save()
    }
    return baseOver(this.all.at(-1))
  }

  /** Whether the run's own branch has the same files as the latest of these. */
  async holdEverything(): Promise<boolean> {
    const top = this.all.at(-1)
    if (!top) return false
    const [theirs, ours] = (await askGit(this.ctx, "rev-parse", `${top.commit}^{tree}`, "HEAD^{tree}")).split("\n")
    return theirs === ours
  }

  report(): string[] {
    if (this.all.length === 0) return ["No item has a branch of its own. Each gets one as it is met."]
    return this.all
      .slice(-MOST_REPORTED)
      .map(({ name, pullRequest }) => `Branch ${name}${pullRequest ? `: ${pullRequest}` : "."}`)
  }

  private async make(): Promise<void> {
    const { top: cwd, env: inherited } = this.ctx
    for (const branch of this.all.filter(({ made }) => !made)) {
      // The empty old value has git refuse a branch that is there.
      if ((await this.tipOf(branch.name)) !== branch.commit)
        await runGit(["update-ref", `refs/heads/${branch.name}`, branch.commit, ""], { cwd, inherited })
      branch.made = true
      this.save()
    }
  }

  /** False if somebody has moved the branch, or checked it out. */
  private async moves({ name, commit: was }: ItemBranch, commit: string): Promise<boolean> {
    if ((await this.tipOf(name)) === was) await askGit(this.ctx, "branch", "--force", "--no-track", name, commit)
    return (await this.tipOf(name)) === commit
  }

  /** An issue's title can be anybody's words, and must not name a branch that somebody has. */
  private async freeName(wanted: string): Promise<string> {
    const known = [...this.onRemote, ...this.all.map(({ name }) => name)]
    for (let n = 1; ; n++) {
      const name = n === 1 ? wanted : `${wanted}-${n}`
      if (/^(main|master|HEAD)$/i.test(name) || known.some((other) => `${other}/`.startsWith(`${name}/`))) continue
      const patterns = [`refs/heads/${name}`, `refs/remotes/*/${name}`]
      if (!(await askGit(this.ctx, "for-each-ref", "--count=1", "--ignore-case", ...patterns))) return name
    }
  }

  /** Empty if there is no such branch. */
  private tipOf(name: string): Promise<string> {
    return askGit(this.ctx, "rev-parse", "--verify", "--quiet", `refs/heads/${name}`)
  }

  private save(): void {
    writeBranchStack(this.dir, this.stack)
  }
}
