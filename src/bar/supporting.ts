// Files that are the bar by what they do in this change, though their paths alone would make them the work.
import { posix } from "node:path"
import ignore from "ignore"
import { isCode } from "../workspace/kinds.js"
import { baseName, isWithin, parentOf } from "../workspace/names.js"
import type { Difference } from "../workspace/trees.js"
import { servesChecks } from "./answers.js"
import type { Changes } from "./change-set.js"
import { type BarKind, barKind, isGate } from "./classify.js"
import type { Reach } from "./reach.js"

/** Modules that `python -m` and the runners load, and would find in the current folder first. */
const PYTHON_TOOL =
  /^(_?pytest|pluggy|iniconfig|unittest|doctest|coverage|mypy|flake8|pylint|ruff|tox)(\.py$|\/__(init|main)__\.py$)/
const SAMPLE_DATA =
  /(?:^|\/)(examples?|samples?|cases|corpus|vectors|baselines?|references?)\/.*\.(jsonl?|ya?ml|toml|[ct]sv|xml|txt|out)$/
const VENDORED = /(^|\/)(_?vendor(ed)?|third[-_]?party)\//
const ASSERTS = /"testing"|\bTestingT\b|\bAssertionError\b/
const MAX_TESTS_READ = 2000

/** The kind of each changed file for one check. */
export function kindsFor(changes: Changes, reach: Reach): (change: Difference) => BarKind | undefined {
  const { before, after, originalFiles } = changes
  const serves = servesChecks(changes, reach)
  const byPath = (path: string): BarKind | undefined => barKind(path, before.cwd, reach.scripts)
  let tests: string | undefined
  const testsName = (word: string): boolean => {
    tests ??= originalFiles()
      .filter((path) => isCode(path) && byPath(path) === "test")
      .slice(0, MAX_TESTS_READ)
      .flatMap((path) => before.text(path)?.match(/["'`][^"'`\n]*["'`]/g) ?? [])
      .join()
    return tests.includes(word)
  }
  /** Linters skip what git ignores. */
  const newlyIgnoresCode = (path: string): boolean => {
    const [was, is] = [before, after].map((side) => ignore({ allowRelativePaths: true }).add(side.text(path) ?? ""))
    return originalFiles()
      .filter((file) => isCode(file) && (!parentOf(path) || isWithin(parentOf(path), file)))
      .map((file) => posix.relative(parentOf(path), file))
      .some((file) => is?.ignores(file) && !was?.ignores(file))
  }
  return ({ path, before: existed }) => {
    if (!existed && PYTHON_TOOL.test(posix.relative(before.cwd, path))) return "configuration"
    if (/^\.(git|rg)?ignore$/.test(baseName(path)))
      return isGate(reach) && newlyIgnoresCode(path) ? "configuration" : byPath(path)
    const kind = byPath(path)
    if (kind || !existed) return kind
    const folder = SAMPLE_DATA.exec(path)?.[1]
    if ((folder && testsName(folder)) || serves(path)) return "test"
    return VENDORED.test(path) && ASSERTS.test(before.text(path) ?? "") ? "test" : undefined
  }
}
