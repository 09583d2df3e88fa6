// Finding the file that a module's path means, and matching paths against patterns.
import { globMatcher } from "../../workspace/glob.js"
import { childOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"

export type PathTest = (path: string) => boolean

export const GLOB = /[*?{[]|[+@!]\(/
/** The extension of a script or of its declarations. */
export const EXTENSION = /(\.d)?\.[cm]?[jt]sx?$/

const EXTENSIONS = "ts tsx js jsx mts mjs cts cjs json vue svelte d.ts".split(" ")

/** Node and bundlers add an extension or `/index`, and TypeScript's `./a.js` means `./a.ts`. */
export function fileFor(files: TreeFiles, path: string | undefined): string | undefined {
  if (path === undefined || files.has(path)) return path
  for (const stem of [path.replace(EXTENSION, ""), childOf(path, "index")])
    for (const extension of EXTENSIONS) if (files.has(`${stem}.${extension}`)) return `${stem}.${extension}`
  return undefined
}

/** Whether a path fits one of the globs and none of those that start with `!`. */
export function matching(globs: (string | undefined)[]): PathTest {
  const given = globs.filter((glob): glob is string => Boolean(glob) && glob !== "!")
  const wanted = given.filter((glob) => !glob.startsWith("!")).map((glob) => globMatcher(glob))
  const refused = given.filter((glob) => glob.startsWith("!")).map((glob) => globMatcher(glob.slice(1)))
  return (path) => wanted.some((fits) => fits(path)) && !refused.some((fits) => fits(path))
}

/** `test` for the paths under `folder`, which it is given as seen from there. */
export function within(folder: string, test: PathTest): PathTest {
  return folder ? (path) => path.startsWith(`${folder}/`) && test(path.slice(folder.length + 1)) : test
}

export function filesMatching(files: TreeFiles, glob: string): string[] {
  const fixed = glob.slice(0, Math.max(0, glob.lastIndexOf("/", glob.search(GLOB))))
  return files.under(fixed).filter(matching([glob]))
}

/** A broken expression fits nothing; the tool itself will refuse it. */
export function expression(source: string | RegExp): RegExp {
  try {
    return new RegExp(source)
  } catch {
    return /(?!)/
  }
}
