// A git index in a temporary folder. It tells what git would commit and check out, and leaves the repository as it is.
import { lstatSync, mkdirSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { onDisk } from "./names.js"
import { askGit, fieldsOf, pathList, runGit } from "./run-git.js"
import { openScratch } from "./scratch.js"
import type { Entry, Store } from "./store.js"

export const SUBMODULE = "160000"

const ADD = ["update-index", "--add", "--remove", "--replace"]
const WHOLE_INDEX = ["core.splitIndex=false", "core.sparseCheckout=false", "core.safecrlf=false"]

/** The index starts as `commit` has it, or empty if that is "". */
export async function withScratchIndex<T>(
  repository: { top: string; env: NodeJS.ProcessEnv },
  commit: string,
  use: (index: ScratchIndex) => Promise<T>,
): Promise<T> {
  const scratch = await openScratch()
  try {
    const objects = resolve(repository.top, await askGit(repository, "rev-parse", "--git-path", "objects"))
    mkdirSync(join(scratch.dir, "objects/info"), { recursive: true })
    writeFileSync(join(scratch.dir, "objects/info/alternates"), `${objects}\n`)
    const index = new ScratchIndex(repository, scratch.dir)
    await index.git(["read-tree", commit || "--empty"])
    return await use(index)
  } finally {
    await scratch.dispose()
  }
}

export class ScratchIndex {
  constructor(
    private readonly repository: { top: string; env: NodeJS.ProcessEnv },
    private readonly dir: string,
  ) {}

  /** The ids are git's: of each file after its line ends and filters were applied. */
  async entries(): Promise<Map<string, Entry>> {
    const rows = fieldsOf(await this.git(["ls-files", "-z", "--stage"]))
    return new Map(
      rows.map((row) => {
        const [mode = "", id = ""] = row.split(" ", 2)
        return [row.slice(row.indexOf("\t") + 1), { mode, id }]
      }),
    )
  }

  async remove(paths: string[]): Promise<void> {
    if (paths.length > 0) await this.git(["update-index", "--force-remove", "-z", "--stdin"], paths)
  }

  /** Takes these files from the work tree. Compressing is slow, so their contents are not stored. */
  async add(paths: string[]): Promise<void> {
    if (paths.length > 0) await this.git([...ADD, "--info-only", "-z", "--stdin"], paths)
  }

  /** Stores the contents of added files, so that they can be checked out. `entries` holds theirs. */
  async storeContents(paths: string[], entries: Map<string, Entry>): Promise<void> {
    if (paths.length === 0) return
    // Git passes over a file whose times it knows, and entering it anew makes it forget them.
    const rows = paths.map((path) => `${entries.get(path)?.mode} ${entries.get(path)?.id}\t${path}`)
    await this.git(["update-index", "-z", "--index-info"], rows)
    await this.git([...ADD, "-z", "--stdin"], paths)
  }

  /** Puts the files in `store`, with the bytes and modes that a checkout would give them. */
  async checkOut(paths: string[], store: Store): Promise<Map<string, Entry>> {
    const [folder, entries] = [join(this.dir, "files"), new Map<string, Entry>()]
    if (paths.length > 0) await this.git(["checkout-index", "--force", `--prefix=${folder}/`, "-z", "--stdin"], paths)
    for (const path of paths) {
      const file = onDisk(folder, path)
      entries.set(path, await store.putFile(file, lstatSync(file)))
      await store.pause()
    }
    return entries
  }

  git(args: string[], paths: string[] = []): Promise<Buffer> {
    const { top: cwd, env: inherited } = this.repository
    const env = { GIT_INDEX_FILE: join(this.dir, "index"), GIT_OBJECT_DIRECTORY: join(this.dir, "objects") }
    const settings = WHOLE_INDEX.flatMap((setting) => ["-c", setting])
    return runGit([...settings, ...args], { cwd, inherited, env, input: pathList(paths) })
  }
}
