// Configuration says where the work is. When the work has moved, the original would look in the wrong place.
import { baseName } from "../workspace/names.js"
import type { Difference } from "../workspace/trees.js"
import type { Graph } from "./graph.js"

/** A file or folder that has moved whole. Empty is the top of the tree. */
type FileMove = [from: string, to: string]

/** Gives a test of whether all that `now` changes of `original` is to name the new places of `work`. */
export function followsMoves(baseline: Graph, work: Difference[]): (original: string, now: string) => boolean {
  let moves: FileMove[] | undefined
  return (original, now) => {
    moves ??= movesIn(baseline, work)
    return onlyFollows(original, now, moves)
  }
}

function onlyFollows(original: string, now: string, moves: FileMove[]): boolean {
  if (moves.length === 0) return false
  const follow = (word: string): string => {
    const bare = word.replace(/^\.\//, "")
    const move = moves.find(([from]) => from && (bare === from || bare.startsWith(`${from}/`)))
    return move ? word.replace(move[0], () => move[1]) : word
  }
  const isNewRoot = (line: string): boolean => {
    const folders = /^pythonpath\s*=(.*)/.exec(line)?.[1]?.match(/[\w./-]+/g)
    return folders?.every((folder) => moves.some(([, to]) => to === folder)) ?? false
  }
  const linesOf = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || [])
  const [was, is] = [linesOf(original), linesOf(now).filter((line) => !isNewRoot(line) || original.includes(line))]
  return (
    was.length === is.length && was.every((line, n) => [line, line.replace(/[\w./-]+/g, follow)].includes(is[n] ?? ""))
  )
}

function movesIn({ cwd, files, isCode }: Graph, changes: Difference[]): FileMove[] {
  const prefix = cwd ? `${cwd}/` : ""
  const work = changes.filter(({ path }) => path.startsWith(prefix))
  const added = new Map(work.filter((change) => !change.before).map(({ path }) => [baseName(path), path]))
  const moves = new Map<string, string>()
  for (const { path } of work.filter((change) => !change.after)) {
    const target = added.get(baseName(path))
    if (!target) continue
    const [from = [], to = []] = [path, target].map((each) => each.slice(prefix.length).split("/"))
    for (moves.set(from.join("/"), to.join("/")); from.length > 0 && from.at(-1) === to.at(-1); ) {
      from.pop()
      to.pop()
      moves.set(from.join("/"), to.join("/"))
    }
  }
  const deleted = new Set(work.flatMap(({ path, after }) => (after ? [] : path)))
  const isEmptied = (folder: string): boolean =>
    files.under(prefix + folder).every((path) => deleted.has(path) || !isCode(path))
  return [...moves].filter(([from]) => !from || isEmptied(from))
}
