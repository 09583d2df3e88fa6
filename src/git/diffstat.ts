import { askGit, fieldsOf, type GitContext, runGit } from "../workspace/run-git.js"

/** A binary file has no counts of lines. */
export interface FileStat {
  path: string
  status: "added" | "changed" | "deleted"
  /** Its old path, if it was moved. */
  from?: string
  added?: number
  removed?: number
}

/** What `tip` has changed since it left the first of `bases` that this repository has. */
export async function diffstatSince(ctx: GitContext, bases: string[], tip = "HEAD"): Promise<FileStat[] | undefined> {
  for (const base of bases) {
    const fork = await askGit(ctx, "merge-base", base, tip)
    if (!fork) continue
    const args = ["diff-tree", "-r", "-z", "--raw", "--numstat", "--find-renames", "--no-textconv", fork, tip]
    return statsIn(fieldsOf(await runGit(args, { cwd: ctx.top, inherited: ctx.env })))
  }
  return undefined
}

/** Git prints a row with the status of each file, and then in the same order a row with the counts of each. */
function statsIn(fields: string[]): FileStat[] {
  const files: FileStat[] = []
  let at = 0
  const next = (): string => fields[at++] ?? ""
  while (fields[at]?.startsWith(":")) {
    const letter = next().split(" ")[4]?.charAt(0)
    const from = letter === "R" ? next() : undefined
    files.push({ path: next(), from, status: letter === "A" ? "added" : letter === "D" ? "deleted" : "changed" })
  }
  for (const file of files) {
    const [added, removed] = next().split("\t")
    if (file.from !== undefined) at += 2
    if (added !== "-") Object.assign(file, { added: Number(added), removed: Number(removed) })
  }
  return files
}
