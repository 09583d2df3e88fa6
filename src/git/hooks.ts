// Git's hooks, tried before the commit that they guard. They run in a disposable copy, confined as for the commit
// itself, so whatever they write or stage reaches neither the work tree nor the repository.
import { cpSync, existsSync, writeFileSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { withoutVarying } from "../process/output.js"
import { shellQuote } from "../process/run.js"
import { inTree, isWithinAny } from "../workspace/names.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import { realPath } from "../workspace/repository.js"
import {
  askGit,
  fieldsOf,
  type GitContext,
  type ProgramResult,
  pathList,
  runGit,
  tryAsUser,
} from "../workspace/run-git.js"
import { hookSpawnIn, hooksFolder, hooksIn } from "../workspace/sandbox/commands.js"
import { throughOrigin } from "../workspace/sandbox/mount.js"
import { detectSandbox } from "../workspace/sandbox.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { differences, edited, fileAt } from "../workspace/trees.js"
import { openView } from "../workspace/view.js"
import { headOf } from "./commit.js"
import type { GitSetup } from "./setup.js"

/** A commit as it would be made. */
export interface TrialCommit {
  tree: string
  paths: string[]
  /** The tree before any work. The hooks' own files are taken from it, unless `mayChange` says otherwise. */
  original: string
  mayChange(path: string): boolean
  /** Absolute paths that the hook is not to see. */
  hide: string[]
  /** The worker has had a round to mend what the hook said last. */
  wasTold: boolean
}

export interface HookComplaint extends ProgramResult {
  /** The hook said the same before that round, and says the same with none of the work in the tree. */
  isRegardless: boolean
}

/** What a run leaves to the next one at the same goal. */
interface HookRecord {
  /** Absolute paths of the files and folders that make up the pre-commit hook. A worker may have deleted them since. */
  ownFiles: string[]
  /** The commits after this one are a worker's, which may have gone round the hook. */
  base: string
  /** HEAD as the run ended. If it has moved since, the user has committed, and answers for what is there. */
  left?: string
}

/** What the usual managers of hooks read, beside the hooks' folder, to learn what to run. */
const MANAGERS =
  /(^|\/)(\.pre-commit-config\.ya?ml|\.?lefthook(-local)?\.\w+|\.lintstagedrc[^/]*|lint-staged\.config\.\w+)$/

const START = `export GIT_INDEX_FILE=.git/index GIT_EDITOR=:
[ ! -f .git/trial-parent ] || git update-ref $(cat .git/trial-parent)
git read-tree HEAD 2>/dev/null || git read-tree --empty`

/** A formatter fails the commit once, to have its changes staged. Only what it says after that is a complaint. */
const PRE_COMMIT = `stage() { git update-index --add --remove --replace -z --stdin < .git/trial-paths; }
files() { git diff --no-ext-diff --binary | git hash-object --stdin; git write-tree; }
[ -x "$hooks/pre-commit" ] && stage || exit 0
before=$(files)
"$hooks/pre-commit" > .git/trial-output 2>&1 && exit 0
code=$?
if [ "$(files)" != "$before" ] && stage; then exec "$hooks/pre-commit"; fi
cat .git/trial-output
exit $code`

const COMMIT_MSG = `[ ! -x "$hooks/prepare-commit-msg" ] || "$hooks/prepare-commit-msg" .git/COMMIT_EDITMSG message || exit
exec "$hooks/commit-msg" .git/COMMIT_EDITMSG`

export class GitHooks {
  private readonly folder: string
  private readonly names: Set<string>
  private record: HookRecord = { ownFiles: [], base: "" }
  /** The commit, by its parent and tree, that pre-commit let pass last. */
  private accepted?: string
  private lastWords?: string

  /** `ctx.spawn` is not confined yet. */
  constructor(
    private readonly ctx: GitContext,
    private readonly spec: GitSetup["spec"],
    private readonly snapshots: () => Promise<Snapshots>,
    private readonly file: string,
  ) {
    this.folder = hooksFolder({ cwd: ctx.top, env: ctx.env })
    this.names = new Set(hooksIn(this.folder).map(([name]) => name))
  }

  /** `goesOn`: earlier runs have worked at this goal, and have not met it. */
  async open(goesOn: boolean): Promise<void> {
    const earlier = goesOn ? readRecord<HookRecord>(this.file) : undefined
    // Husky keeps its own starters in `_`, and the project's scripts beside that.
    const home = basename(this.folder) === "_" ? dirname(this.folder) : this.folder
    const ownFiles = this.has("pre-commit") ? [home, realPath(join(this.folder, "pre-commit"))] : earlier?.ownFiles
    if (!ownFiles?.length) return this.save(this.record)
    this.names.add("pre-commit")
    const head = await headOf(this.ctx)
    this.save({ ownFiles, base: earlier?.ownFiles.length && (earlier.left ?? head) === head ? earlier.base : head })
  }

  async close(): Promise<void> {
    if (this.has("pre-commit")) this.save({ ...this.record, left: await headOf(this.ctx) })
  }

  has(name: string): boolean {
    return this.names.has(name)
  }

  /** Our own commit has been through the hook. Those of a worker before it have not, unless a trial let them pass. */
  async noteCommit(commit: string): Promise<void> {
    if (!this.has("pre-commit")) return
    const parent = await askGit(this.ctx, "rev-parse", "--verify", "--quiet", `${commit}^`)
    if (parent === this.record.base) this.save({ ...this.record, base: commit })
  }

  async tryMessage(message: string): Promise<ProgramResult> {
    const snapshots = await this.snapshots()
    return this.inCopy(snapshots, await snapshots.peek(), [], COMMIT_MSG, { COMMIT_EDITMSG: message })
  }

  /** What pre-commit has against one commit of `paths` and of all that the workers have committed themselves. */
  async tryCommit(trial: TrialCommit): Promise<HookComplaint | undefined> {
    const { tree, original, mayChange, hide, wasTold } = trial
    const head = await headOf(this.ctx)
    const { parent, committed } = await this.workersCommits(head)
    const paths = [...new Set([...trial.paths, ...committed])]
    if (paths.length === 0 || this.accepted === `${head} ${tree}`) return undefined
    const snapshots = await this.snapshots()
    const { store } = snapshots
    const own = new Set(snapshots.pathsOf(this.record.ownFiles))
    const putBack = differences(store, original, tree)
      .filter(({ path }) => (isWithinAny(own, path) || MANAGERS.test(path)) && !mayChange(path))
      .map(({ path, before }) => [path, before] as const)
    const run = (files: string, staged: string[]): Promise<ProgramResult> =>
      this.inCopy(snapshots, edited(store, files, putBack), hide, PRE_COMMIT, {
        "trial-paths": pathList(staged),
        ...(parent !== head && { "trial-parent": parent ? `HEAD ${parent}` : "-d HEAD" }),
      })

    const result = await run(tree, paths)
    const [words, lastWords] = [wordsOf(result), this.lastWords]
    this.lastWords = words
    if (result.code === 0) {
      this.accepted = `${head} ${tree}`
      return void this.save({ ...this.record, base: head })
    }
    if (!wasTold || words !== lastWords) return { ...result, isRegardless: false }
    const before = parent ? await snapshots.importCommit(parent) : store.putFolder([])
    const undone = paths.map((path) => [path, fileAt(store, before, path)] as const)
    return { ...result, isRegardless: wordsOf(await run(edited(store, tree, undone), [])) === words }
  }

  /** The files of those commits, and the commit that they began from. What was pulled or merged in is not theirs. */
  private async workersCommits(head: string): Promise<{ parent: string; committed: string[] }> {
    const { ctx, record } = this
    if (!head || head === record.base) return { parent: head, committed: [] }
    const parent = record.base && (await askGit(ctx, "merge-base", record.base, head))
    const range = [head, "--not", "--remotes", ...(parent ? [parent] : []), "--"]
    const args = ["log", "--first-parent", "--no-merges", "--no-show-signature", "--format=", "--name-only", "--root"]
    const names = await runGit([...args, "--no-renames", "-z", ...range], { cwd: ctx.top, inherited: ctx.env })
    const committed = fieldsOf(names)
    return { parent: committed.length > 0 ? parent : head, committed }
  }

  private save(record: HookRecord): void {
    this.record = record
    writeRecord(this.file, record)
  }

  /** Runs `script` at the top of a copy of `tree`, with `files` in the copy's git folder. */
  private async inCopy(
    snapshots: Snapshots,
    tree: string,
    hide: string[],
    script: string,
    files: Record<string, string | Buffer>,
  ): Promise<ProgramResult> {
    const { ctx } = this
    const { top, env } = ctx
    const common = await askGit(ctx, "rev-parse", "--git-common-dir")
    const isInGit = inTree(realPath(resolve(top, common)), realPath(this.folder)) !== undefined
    const mountWith = { sandbox: detectSandbox(env), env }
    const view = await openView(snapshots, tree, { forChecks: true, hide, mountWith })
    try {
      const git = join(view.mount?.dir ?? view.top, ".git")
      // A link such as ../../scripts/pre-commit is to lead into the copy.
      if (isInGit && existsSync(this.folder))
        cpSync(realPath(this.folder), join(git, "hooks"), { recursive: true, verbatimSymlinks: true })
      const inside = isInGit ? ".git/hooks" : inTree(top, this.folder)
      const hooks =
        inside === undefined ? throughOrigin(this.folder, view.mount?.origins ?? []) : join(view.top, inside)
      const trial = `hooks=${shellQuote(hooks.replaceAll("\\", "/"))}\n${START}\n${script}\n`
      for (const [name, content] of Object.entries({ ...files, trial })) writeFileSync(join(git, name), content)
      const there = {
        ...ctx,
        top: view.top,
        env: view.env(env),
        spawn: hookSpawnIn(ctx.spawn, this.spec, view, ctx),
      }
      // As an alias it gets the shell and the search path that git gives a hook, on Windows too.
      const waitsFor = `the git hooks in ${this.folder}, which are being tried before the commit`
      const result = await tryAsUser(there, ["git", "-c", "alias.try-hooks=!sh .git/trial", "try-hooks"], { waitsFor })
      // The copy is gone by the time that anybody reads this.
      return view.mount ? result : { ...result, said: result.said.replaceAll(view.top, () => top) }
    } finally {
      await view.dispose()
    }
  }
}

function wordsOf({ code, said }: ProgramResult): string {
  return `${code} ${withoutVarying(said)}`
}
