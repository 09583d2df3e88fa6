import { posix } from "node:path"
import { foldersUp } from "../ecosystems/paths.js"
import { baseName, isWithin, parentOf } from "../workspace/names.js"
import type { RoleGroup } from "./role.js"
import { groupedBy } from "./tree-files.js"

const MAX_GLOBS = 24
const TEST_AFFIX = /^test_|([._-](test|spec)|Tests?)\.\w+$/

/** For a `the work:` line that covers the work under `cwd` and none of the bar; undefined if it would be too long to read. */
export function workGlobs(groups: RoleGroup[], cwd: string): string[] | undefined {
  const pathsOf = (wanted: (group: RoleGroup) => boolean): string[] =>
    groups
      .filter(wanted)
      .flatMap(({ paths }) => paths)
      .flatMap((path) => (isWithin(cwd, path) ? path.slice(cwd ? cwd.length + 1 : 0) : []))
  const work = pathsOf(({ is, inPart }) => is === "work" || inPart === true).filter((path) => !path.endsWith(".loop"))
  const bar = pathsOf(({ is, inPart }) => is === "bar" && !inPart)

  // Tests that lie beside the work are taken out by the form of their names.
  const [formsOfWork, worked] = [new Set(work.map(testFormOf)), new Set(work.map(parentOf))]
  const isBeside = (path: string): boolean =>
    worked.has(parentOf(path)) && testFormOf(path) !== undefined && !formsOfWork.has(testFormOf(path))
  const rest = bar.filter((path) => !isBeside(path))
  const [mixed, mixedKinds] = [
    new Set(["", ...rest.flatMap((path) => foldersUp(parentOf(path)))]),
    new Set(rest.map(kindOf)),
  ]
  const byGlob = groupedBy(work, (path) => {
    const folder = foldersUp(parentOf(path)).findLast((each) => !mixed.has(each))
    return folder ?? (posix.extname(path) && !mixedKinds.has(kindOf(path)) ? kindOf(path) : path)
  })
  const named = Array.from(byGlob, ([glob, paths]) => (glob.includes("*") && paths.length < 3 ? paths : glob)).flat()
  const globs = [...named.sort(), ...new Set(bar.filter(isBeside).map((path) => `!${testFormOf(path)}`))]
  // A name with a space, a comma or a bracket in it would not read back as itself.
  const isPlain = globs.every((glob) => /^[\p{L}\d_./@+*!-]+$/u.test(glob))
  return isPlain && named.length > 0 && globs.length <= MAX_GLOBS ? globs : undefined
}

function testFormOf(path: string): string | undefined {
  const affix = TEST_AFFIX.exec(baseName(path))?.[0]
  return affix && (affix === "test_" ? `test_*${posix.extname(path)}` : `*${affix}`)
}

/** A glob for the files of one extension in one folder. Without a slash it would match at any depth. */
function kindOf(path: string): string {
  return `${parentOf(path) || "."}/*${posix.extname(path)}`
}
