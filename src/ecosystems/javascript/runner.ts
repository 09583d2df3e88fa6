// What the test runners have in common.
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import { pathFrom } from "../paths.js"
import { fileFor, GLOB, matching, type PathTest, within } from "./files.js"
import type { Packages } from "./packages.js"
import { placed } from "./settings.js"

/** One start of a runner. */
export interface RunnerStart {
  tree: Packages
  /** The arguments after the runner's name. */
  words: string[]
  cwd: string
}

/** What a runner makes of its arguments and settings. */
export interface Suite {
  collects: PathTest
  /** The files that its arguments and settings name as settings, plugins or set-up. */
  named: (string | undefined)[]
  /** The files that it reads unasked. */
  unasked: PathTest[]
  sharesProcess: boolean
}

export const SCRIPTS = "?(c|m)[jt]s?(x)"
export const TEST_OR_SPEC = `**/*.{test,spec}.${SCRIPTS}`

/** Whether a path fits the globs, which count from `folder`. */
export function globsIn(folder: string, globs: string[]): PathTest {
  // A folder's name may itself read as a glob.
  const escaped = folder.replace(/[*?()[\]{}!+@]/g, "\\$&")
  return matching(
    globs.map((glob) => (glob.startsWith("!") ? `!${placed(escaped, glob.slice(1)) ?? ""}` : placed(escaped, glob))),
  )
}

/** Operands that are files, globs, or folders in which `inFolder` picks. One that only a shell could tell is `untold`. */
export function operandsIn(
  { tree, cwd }: RunnerStart,
  operands: string[],
  inFolder: PathTest,
  untold: PathTest,
): PathTest {
  const tests = operands.map((operand): PathTest => {
    if (/[$`]/.test(operand)) return untold
    if (GLOB.test(operand)) return globsIn(cwd, [operand])
    const named = pathFrom(cwd, operand)
    if (named === undefined) return () => false
    const isInside = within(named, inFolder)
    const file = tree.files.under(named).length > 0 ? undefined : fileFor(tree.files, named)
    return (path) => path === named || path === file || isInside(path)
  })
  return (path) => tests.some((test) => test(path))
}

/** The stored answers of tests that the tree has. Those of a new test are as new as it is. */
export function snapshotsUnder({ files }: Packages, folder: string): PathTest {
  return within(folder, (local) => {
    if (!/\.(snap|snapshot)$/.test(local)) return false
    const [path, home] = [childOf(folder, local), parentOf(childOf(folder, local))]
    const test = baseName(path).replace(/\.\w+$/, "")
    return files.has(path) || [home, parentOf(home)].some((each) => files.has(childOf(each, test)))
  })
}

export function mocksUnder(folder: string): PathTest {
  return within(folder, (path) => /(^|\/)__mocks__\//.test(path))
}
