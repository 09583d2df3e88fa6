import { foldersUp } from "../ecosystems/paths.js"
import { baseName, isWithin, parentOf } from "../workspace/names.js"
import type { RoleGroup } from "./role.js"

const MAX_GLOBS = 12
const TEST_AFFIX = /^test_|([._-](test|spec)|Tests?)\.\w+$/

/** A `the work:` line that covers the work under `cwd` and none of the bar; undefined if it would be too long to read. */
export function workGlobs(groups: RoleGroup[], cwd = ""): string[] | undefined {
  const pathsOf = (role: string): string[] =>
    groups
      .flatMap(({ is, paths }) => (is === role ? paths : []))
      .flatMap((path) => (isWithin(cwd, path) && !path.startsWith("../") ? path.slice(cwd ? cwd.length + 1 : 0) : []))
  const [work, bar] = [pathsOf("work"), pathsOf("bar")]
  // Tests that lie beside the work are taken out by the form of their names.
  const patternOf = (path: string): string | undefined => {
    const affix = TEST_AFFIX.exec(baseName(path))?.[0]
    return affix && (affix === "test_" ? `test_*${path.slice(path.lastIndexOf("."))}` : `*${affix}`)
  }
  const unsafe = new Set(work.map(patternOf))
  const worked = new Set(work.map(parentOf))
  const isTakenOut = (path: string): boolean =>
    worked.has(parentOf(path)) && !!patternOf(path) && !unsafe.has(patternOf(path))
  const mixed = new Set(["", ...bar.flatMap((path) => (isTakenOut(path) ? [] : foldersUp(parentOf(path))))])
  const covering = new Set(
    work.map((path) => foldersUp(parentOf(path)).findLast((folder) => !mixed.has(folder)) ?? path),
  )
  const within = bar.filter((path) => foldersUp(parentOf(path)).some((folder) => covering.has(folder)))
  const globs = [...[...covering].sort(), ...new Set(within.map((path) => `!${patternOf(path)}`))]
  // A name with a space, a comma or a bracket in it would not read back as itself.
  const isPlain = [...covering].every((path) => /^[\p{L}\d_./@+-]+$/u.test(path))
  return isPlain && globs.length > 0 && globs.length <= MAX_GLOBS ? globs : undefined
}
