// A branch for each item of a list. The items are worked one after another on the run's own branch, so each of these
// stands on the one before it. Only then does each hold exactly what was verified.
import { readRecord, writeRecord } from "../workspace/records.js"
import { askGit, type GitContext, runGit } from "../workspace/run-git.js"
import { headOf } from "./commit.js"
import { diffstatSince, type FileStat } from "./diffstat.js"
import { openPullRequest, push, remoteBranches, verifyTarget } from "./remote.js"

/** The item that a branch is for. */
export interface BranchedItem {
  path: string
  /** The branch's name, were it free. */
  wanted: string
  /** Of its pull request. */
  title: string
}

/** Each step is taken once, so that a branch that was merged and deleted does not come back. */
export interface ItemBranch extends BranchedItem {
  name: string
  commit: string
  made?: boolean
  pushed?: boolean
  pullRequest?: string
}

interface BranchStack {
  /** The commit that the first stands on. */
  bottom: string
  branches: ItemBranch[]
}

export class ItemBranches {
  private stack: BranchStack = { bottom: "", branches: [] }
  /** The remote's branches as the run began, which this repository may not have fetched. */
  private onRemote = new Set<string>()

  constructor(
    private readonly ctx: GitContext,
    private readonly file: string,
  ) {}

  get all(): readonly ItemBranch[] {
    return this.stack.branches
  }

  /** The next item stands on no other once those are merged into `base`, or are no longer on the run's branch. */
  async open(base: string | undefined, remote: string | undefined): Promise<void> {
    if (remote) this.onRemote = await remoteBranches(this.ctx, remote)
    const stored = readRecord<BranchStack>(this.file)
    const top = stored?.branches.at(-1)?.commit
    const holds = async (branch: string, commit: string): Promise<boolean> =>
      (await askGit(this.ctx, "merge-base", commit, branch)) === commit
    const isMerged = top && base && (await holds(`refs/heads/${base}`, top))
    const goesOn = stored && !isMerged && (await holds("HEAD", top ?? stored.bottom))
    this.stack = goesOn ? stored : { bottom: await headOf(this.ctx), branches: [] }
    this.save()
  }

  /** Gives `item` the commits since the latest branch, if there are any. It is safe to repeat after a crash. */
  async add(item: BranchedItem): Promise<void> {
    const [commit, top] = [await headOf(this.ctx), this.all.at(-1)]
    if (commit === (top?.commit ?? this.stack.bottom)) return this.make()
    if (top?.path === item.path && top.made && !top.pushed && (await this.moves(top, commit))) top.commit = commit
    else this.stack.branches.push({ ...item, name: await this.freeName(item.wanted), commit })
    this.save()
    await this.make()
  }

  async push(remote: string): Promise<void> {
    await this.make()
    for (const branch of this.all.filter(({ pushed }) => !pushed)) {
      const target = { remote, branch: branch.name }
      await verifyTarget(this.ctx, target)
      await push(this.ctx, target, { newAt: branch.commit })
      branch.pushed = true
      this.save()
    }
  }

  /**
   * Each is opened against the branch before it, or against `base` if the remote has no such branch. Returns what any
   * further commits are to be proposed against.
   */
  async propose(
    to: { remote: string; base?: string; dir: string },
    body: (branch: ItemBranch, files?: FileStat[]) => Promise<string>,
  ): Promise<string | undefined> {
    const there = await remoteBranches(this.ctx, to.remote)
    let [base, below] = [to.base, this.stack.bottom]
    for (const branch of this.all) {
      const { name, title, commit } = branch
      if (!branch.pullRequest) {
        const text = await body(branch, await diffstatSince(this.ctx, [below], commit))
        const request = { remote: to.remote, branch: name, title, base, body: text }
        branch.pullRequest = await openPullRequest(this.ctx, to.dir, request)
        this.save()
      }
      if (there.has(name)) base = name
      below = commit
    }
    return base
  }

  private async make(): Promise<void> {
    const { top: cwd, env: inherited } = this.ctx
    for (const branch of this.all.filter(({ made }) => !made)) {
      const ref = `refs/heads/${branch.name}`
      // The empty old value has git refuse a branch that is there.
      if ((await askGit(this.ctx, "rev-parse", "--verify", "--quiet", ref)) !== branch.commit)
        await runGit(["update-ref", ref, branch.commit, ""], { cwd, inherited })
      branch.made = true
      this.save()
    }
  }

  /** False if somebody has moved the branch, or checked it out. */
  private async moves({ name, commit: was }: ItemBranch, commit: string): Promise<boolean> {
    const tip = (): Promise<string> => askGit(this.ctx, "rev-parse", "--verify", "--quiet", `refs/heads/${name}`)
    if ((await tip()) === was) await askGit(this.ctx, "branch", "--force", "--no-track", name, commit)
    return (await tip()) === commit
  }

  /** An issue's title can be anybody's words, and must not name a branch that somebody has. */
  private async freeName(wanted: string): Promise<string> {
    for (let n = 1; ; n++) {
      const name = n === 1 ? wanted : `${wanted}-${n}`
      const isKnown = this.onRemote.has(name) || this.all.some((branch) => branch.name === name)
      if (isKnown || /^(main|master|HEAD)$/i.test(name)) continue
      const patterns = [`refs/heads/${name}`, `refs/remotes/*/${name}`]
      if (!(await askGit(this.ctx, "for-each-ref", "--count=1", "--ignore-case", ...patterns))) return name
    }
  }

  private save(): void {
    writeRecord(this.file, this.stack)
  }
}
