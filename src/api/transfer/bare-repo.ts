import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../../errors.js"
import { createRedactor } from "../../process/redact.js"
import { createSpawn } from "../../process/spawn.js"
import { type GitOptions, runAsUser, runGit } from "../../workspace/run-git.js"
import { FILE, Store } from "../../workspace/store.js"

/** `from` is where the ref must stand for the push to succeed; absent, it must not exist. */
export interface RefUpdate {
  ref: string
  from?: string
  to: string
}

/** A bare repository of our own, through which a remote is read and written. */
export class BareRepo {
  readonly store: Store

  /** `borrowed`: other bare repositories, whose objects this one can use. */
  constructor(
    readonly dir: string,
    readonly remote: string,
    borrowed: string[] = [],
  ) {
    this.store = new Store(dir)
    mkdirSync(join(dir, "objects/info"), { recursive: true })
    writeFileSync(join(dir, "config"), "[core]\nbare = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")
    writeFileSync(join(dir, "objects/info/alternates"), borrowed.map((other) => `${other}/objects\n`).join(""))
  }

  git(args: string[], options: Partial<GitOptions> = {}): Promise<Buffer> {
    return runGit(args, { cwd: this.dir, ...options, env: { GIT_DIR: this.dir, ...options.env } })
  }

  fetch(refspecs: string[], signal?: AbortSignal): Promise<void> {
    return reachRemote({ gitDir: this.dir, top: this.dir, signal }, ["fetch", "--no-tags"], this.remote, refspecs)
  }

  /** Moves all of these refs, or none. */
  push(updates: RefUpdate[]): Promise<void> {
    const leases = updates.map(({ ref, from = "" }) => `--force-with-lease=${ref}:${from}`)
    const args = ["push", "--atomic", "--no-verify", "--no-follow-tags", ...leases]
    const refspecs = updates.map(({ ref, to }) => `${to}:${ref}`)
    return reachRemote({ gitDir: this.dir, top: this.dir }, args, this.remote, refspecs)
  }

  /** A commit with no history that holds one file. */
  commitFile(name: string, text: string, author: string, message: string): string {
    const id = this.store.put("blob", Buffer.from(text))
    return this.commit(this.store.putFolder([[name, { mode: FILE, id }]]), [], author, message)
  }

  /** The commit and message of each ref under `prefix`, by the rest of its name. */
  async refs(prefix: string): Promise<Map<string, { id: string; message: string }>> {
    const listing = await this.git(["for-each-ref", "--format=%(refname)%00%(objectname)%00%(contents)%00", prefix])
    const rows = `${listing}`.split("\0\n").filter(Boolean)
    return new Map(
      rows
        .map((row) => row.split("\0"))
        .map(([ref = "", id = "", message = ""]) => [ref.slice(prefix.length), { id, message }]),
    )
  }

  commit(
    tree: string,
    parents: (string | undefined)[],
    author: string,
    message: string,
    seconds = Date.now() / 1000,
  ): string {
    const when = `${author} ${Math.floor(seconds)} +0000`
    const lines = parents.flatMap((id) => (id ? [`parent ${id}`] : []))
    const text = [`tree ${tree}`, ...lines, `author ${when}`, `committer ${when}`, "", message.replaceAll("\0", "")]
    return this.store.put("commit", Buffer.from(`${text.join("\n")}\n`))
  }
}

/** Pushes a commit of the user's own repository, under its settings and its pre-push hook. */
export function pushCommit(top: string, remote: string, commit: string, ref: string): Promise<void> {
  return reachRemote({ top }, ["push", "--no-follow-tags"], remote, [`${commit}:${ref}`])
}

/** Throws `fleet-remote`, by which a caller tells trouble that is worth another try. */
async function reachRemote(
  { gitDir, ...where }: { gitDir?: string; top: string; signal?: AbortSignal },
  args: string[],
  remote: string,
  refspecs: string[],
): Promise<void> {
  const next = `This machine must be able to fetch from and push to ${remote} without a prompt.`
  const command = ["git", ...args, "--quiet", "--", remote, ...refspecs]
  const how = { next, env: { GIT_DIR: gitDir } }
  await runAsUser({ ...where, env: process.env, spawn: createSpawn() }, command, how).catch((error) => {
    if (!(error instanceof LoopError)) throw error
    throw new LoopError("fleet-remote", createRedactor(process.env).text(error.problem), next)
  })
}
