// Tests load the work into their own process, where it can replace an assertion or notice that it is being tested.
// No re-check can show that, so this reads the work itself. It stops the plain ways, not a disguised one.

import { importsOf } from "../bar/import-statements.js"
import { isNamedLikeBar } from "../bar/names.js"
import type { Roles } from "../bar/role.js"
import type { Finding } from "../core/results.js"
import { listed } from "../plan/wording.js"
import { isCode } from "../workspace/kinds.js"
import type { Changes } from "./changes.js"
import { finding } from "./finding.js"

const MEDDLING = new RegExp(
  [
    // Replaces an assertion, or a function that declares tests.
    String.raw`\b(?:assert(?:\/strict)?|expect|chai|node:test|TestCase)(?:["']\))?(?:\.\w+)+\s*=(?![=>])`,
    String.raw`\bglobal(?:This)?\.(?:expect|it|test|describe|assert)\s*=(?!=)|\bexpect\??\.extend\b`,
    String.raw`\bmacro_rules!\s*(?:assert(?:_eq|_ne)?|panic)\b`,
    // Reaches for the runner.
    String.raw`\b(?:import|from)\s+_pytest\b|\bpytest\.(?:skip|xfail|exit)\(|\bSkipTest\b`,
    // Asks whether it is under test.
    String.raw`\b(?:JEST_WORKER_ID|env\.VITEST\w*|NODE_TEST_CONTEXT|PYTEST_(?:CURRENT_TEST|VERSION))\b`,
    String.raw`["'](?:pytest|unittest)["']\s+in\s+sys\.|\btesting\.Testing\(\)|Lookup\("test\.|\bcfg!\(test\)|#\[cfg\(not\(test\)\)\]`,
  ].join("|"),
  "g",
)
const TEST_MODULE =
  /^((node:)?(assert(\/strict)?|test)|chai|expect|vitest|@jest\/globals|mocha|pytest|unittest(\.case)?)$/
const WRITE = /(?<![\w$.])([\w$]+)(?:\.\w+|\[[^\]]*\])+\s*=(?![=>])|\b(?:assign|defineProperty|setattr)\(([\w$]+)/g

/** Lines of that kind that the work added, unless the files it changed already did the same. */
export function newMeddling({ files, before, after }: Changes, roles: Roles): Finding[] {
  // A new helper of new tests is work for want of evidence, and may well skip a test or add a matcher.
  const sources = files
    .filter((change) => isCode(change.path) && (change.before || !isNamedLikeBar(change.path)))
    .filter(({ path }) => roles.of(path).is === "work")
    .map(({ path }) => ({ path, before: before.text(path), after: after.text(path) }))
  const usual = new Set(sources.flatMap(({ before = "" }) => signsIn(before).map(({ sign }) => sign)))
  const added = sources.flatMap(({ path, after = "" }) =>
    signsIn(after).flatMap(({ sign, line }) => (usual.has(sign) ? [] : { path, line: `${path}: ${line}` })),
  )
  if (added.length === 0) return []
  const [paths, lines] = [[...new Set(added.map(({ path }) => path))], added.map(({ line }) => line)]
  const message = `The work adds code that changes the test runner, or asks whether it is under test, in ${listed(paths)}.`
  return [finding("work-meddles", lines, message, { paths, detail: lines.slice(0, 100).join("\n") })]
}

function signsIn(source: string): { sign: string; line: string }[] {
  // An assertion library may be imported under any name.
  const aliases = new Set(
    importsOf(source).flatMap(({ module, names }) => (TEST_MODULE.test(module) ? [...names.keys()] : [])),
  )
  const lines = source.split("\n").filter((line) => line.length < 1000 && !/^\s*(\/\/|\*|# )/.test(line))
  return lines.flatMap((line) => {
    const written = Array.from(line.matchAll(WRITE)).filter(([, owner, argument]) =>
      aliases.has(owner ?? argument ?? ""),
    )
    return [...(line.match(MEDDLING) ?? []), ...written.map(([sign]) => sign)].map((sign) => ({
      sign,
      line: line.trim(),
    }))
  })
}
