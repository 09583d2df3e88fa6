// Git's hooks, tried before the commit that they guard. They run in a disposable copy, confined as for the commit
// itself, so whatever they write or stage reaches neither the work tree nor the repository.
import { cpSync, existsSync, writeFileSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { shellQuote } from "../process/run.js"
import { inTree, isWithinAny } from "../workspace/names.js"
import { realPath } from "../workspace/repository.js"
import { askGit, type GitContext, type ProgramResult, pathList, tryAsUser } from "../workspace/run-git.js"
import { hookSpawnIn, hooksFolder, hooksIn } from "../workspace/sandbox/commands.js"
import { throughOrigin } from "../workspace/sandbox/mount.js"
import { detectSandbox } from "../workspace/sandbox.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { differences, edited } from "../workspace/trees.js"
import { openView } from "../workspace/view.js"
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
}

/** What the usual managers of hooks read, beside the hooks' folder, to learn what to run. */
const MANAGERS =
  /(^|\/)(\.pre-commit-config\.ya?ml|\.?lefthook(-local)?\.\w+|\.lintstagedrc[^/]*|lint-staged\.config\.\w+)$/

const START = `export GIT_INDEX_FILE=.git/index GIT_EDITOR=:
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
  readonly folder: string
  readonly names: string[]
  /** Absolute paths of the files and folders that make up the pre-commit hook. */
  readonly ownFiles: string[]

  /**
   * `site.spawn` is not confined yet. `earlier` are the `ownFiles` of an earlier run at this goal, whose worker may have
   * deleted the hook to get past it.
   */
  constructor(
    private readonly site: GitContext,
    private readonly spec: GitSetup["spec"],
    private readonly snapshots: () => Promise<Snapshots>,
    earlier: string[],
  ) {
    this.folder = hooksFolder({ cwd: site.top, env: site.env })
    this.names = hooksIn(this.folder).map(([name]) => name)
    // Husky keeps its own starters in `_`, and the project's scripts beside that.
    const home = basename(this.folder) === "_" ? dirname(this.folder) : this.folder
    this.ownFiles = this.names.includes("pre-commit") ? [home, realPath(join(this.folder, "pre-commit"))] : earlier
    if (earlier.length > 0) this.names.push("pre-commit")
  }

  async tryMessage(message: string): Promise<ProgramResult> {
    const snapshots = await this.snapshots()
    return this.inCopy(snapshots, await snapshots.peek(), [], COMMIT_MSG, { COMMIT_EDITMSG: message })
  }

  async tryCommit({ tree, paths, original, mayChange, hide }: TrialCommit): Promise<ProgramResult> {
    const snapshots = await this.snapshots()
    const { store } = snapshots
    const own = new Set(snapshots.pathsOf(this.ownFiles))
    const putBack = differences(store, original, tree)
      .filter(({ path }) => (isWithinAny(own, path) || MANAGERS.test(path)) && !mayChange(path))
      .map(({ path, before }) => [path, before] as const)
    return this.inCopy(snapshots, edited(store, tree, putBack), hide, PRE_COMMIT, { "trial-paths": pathList(paths) })
  }

  /** Runs `script` at the top of a copy of `tree`, with `files` in the copy's git folder. */
  private async inCopy(
    snapshots: Snapshots,
    tree: string,
    hide: string[],
    script: string,
    files: Record<string, string | Buffer>,
  ): Promise<ProgramResult> {
    const { site } = this
    const { top, env } = site
    const common = await askGit(site, "rev-parse", "--git-common-dir")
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
        ...site,
        top: view.top,
        env: view.env(env),
        spawn: hookSpawnIn(site.spawn, this.spec, view, site),
      }
      // As an alias it gets the shell and the search path that git gives a hook, on Windows too.
      const waitsFor = `the git hooks in ${this.folder}, which are being tried before the commit`
      return await tryAsUser(there, ["git", "-c", "alias.try-hooks=!sh .git/trial", "try-hooks"], { waitsFor })
    } finally {
      await view.dispose()
    }
  }
}
