// Searching a repository's objects for secrets. A commit's own bytes hold its message, and a tree's the names of its
// files, so one search covers all that a push sends.
import type { SecretSearch, Secrets } from "../process/secret-search.js"
import { type GitOptions, runGit } from "../workspace/run-git.js"

export type RepositoryOptions = Pick<GitOptions, "cwd" | "inherited" | "env">

export interface SecretObject {
  type: string
  /** Empty for a commit, and for the top folder. */
  path: string
  /** The oldest of the commits searched that holds it. */
  commit?: string
  secrets: Secrets
}

/** The objects that hold a secret, among those that `revisions` select as arguments of `git rev-list`. */
export async function secretObjects(
  repository: RepositoryOptions,
  revisions: string[],
  startSearch: () => SecretSearch,
): Promise<SecretObject[]> {
  // A push sends the true objects, whatever `git replace` shows in their place.
  const ctx = { ...repository, env: { ...repository.env, GIT_NO_REPLACE_OBJECTS: "1" } }
  const input = await revList(ctx, ["--objects", "--in-commit-order", "--reverse", ...revisions])
  const found: SecretObject[] = []
  if (input.length === 0) return found
  let commit: string | undefined
  const onOutput = batchReader((id, type, path) => {
    const search = startSearch()
    if (type === "commit") commit = id
    return {
      add: search.add,
      end() {
        const secrets = search.end()
        if (secrets.size > 0) found.push({ type, path, commit, secrets })
      },
    }
  })
  await runGit(["cat-file", "--batch=%(objectname) %(objecttype) %(objectsize) %(rest)"], { ...ctx, input, onOutput })
  return found
}

/** Commits to leave out, written `^ID`, may be too many for a command line. */
export function revList(repository: RepositoryOptions, args: string[]): Promise<Buffer> {
  const isLeftOut = (arg: string): boolean => arg.startsWith("^")
  const input = args.flatMap((arg) => (isLeftOut(arg) ? `${arg}\n` : [])).join("")
  const rest = args.filter((arg) => !isLeftOut(arg))
  return runGit(["rev-list", "--ignore-missing", "--stdin", ...rest, "--"], { ...repository, input })
}

interface ObjectReader {
  add(chunk: Buffer): void
  end(): void
}

/** Splits the output of `git cat-file --batch`, where each object is a line about it, its bytes and a line end. */
function batchReader(open: (id: string, type: string, path: string) => ObjectReader): (chunk: Buffer) => void {
  let header: Buffer[] = []
  let reader: ObjectReader | undefined
  let left = 0
  return (chunk) => {
    for (let at = 0; at < chunk.length; ) {
      if (reader) {
        const part = chunk.subarray(at, at + left)
        reader.add(part)
        at += part.length
        left -= part.length
        if (left > 0) return
        reader.end()
        reader = undefined
        continue
      }
      const end = chunk.indexOf("\n", at)
      header.push(chunk.subarray(at, end < 0 ? undefined : end))
      if (end < 0) return
      const [id = "", type = "", size, ...path] = `${Buffer.concat(header)}`.split(" ")
      header = []
      at = end + 1
      if (type === "missing") continue
      reader = open(id, type, path.join(" "))
      left = Number(size) + 1
    }
  }
}
