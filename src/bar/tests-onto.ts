// The baseline's work with a later tree's tests: the clean copy the other way round.
import { foldersUp } from "../ecosystems/paths.js"
import { isCode } from "../workspace/kinds.js"
import { baseName, parentOf } from "../workspace/names.js"
import { type Entry, FILE, LINK } from "../workspace/store.js"
import type { Difference } from "../workspace/trees.js"
import { hollowFile } from "./hollow.js"
import { isNamedLikeAnswer, isTestFolder } from "./names.js"
import type { Comparison } from "./reversals.js"
import type { TestsOnto } from "./role.js"

export function testsOnto(comparison: Comparison): TestsOnto {
  const { store, sources, baseline, after, changes } = comparison
  const before = baseline.files
  const holding = (change: Difference, text: string): Entry => ({
    mode: (change.before ?? change.after)?.mode ?? FILE,
    id: store.put("blob", Buffer.from(text)),
  })
  const withBarOf = ({ path, before: was }: Difference, old: string, now: string): string | undefined => {
    const inside = sources.ecosystemOf(path)?.withTestsOf?.(now, old)
    if (inside !== undefined) return inside
    // A new manifest has no older half to keep, and without it no runner would start.
    if (!was && comparison.evidenceOf(path).inPart) return now
    const trees = { baseline: after, now: before }
    const restore = sources.ecosystems.map((ecosystem) => ecosystem.barPartOf(path, trees)).find(Boolean)
    return restore?.(now, old, String) || undefined
  }
  const isTestSide = testSideOf(comparison)
  const onto: TestsOnto = { edits: [], tests: [], hollow: [] }
  for (const change of changes) {
    const { path } = change
    if (isTestSide(path)) {
      onto.edits.push([path, change.after])
      if (change.after && (comparison.evidenceOf(path).isTest || comparison.roleOf(path).is !== "bar"))
        onto.tests.push(path)
      continue
    }
    if (!change.after || change.after.mode === LINK || change.before?.mode === LINK) continue
    const [old, now] = [before.text(path) ?? "", after.text(path) ?? ""]
    const text = withBarOf(change, old, now)
    if (text !== undefined && (text !== old || !change.before)) onto.edits.push([path, holding(change, text)])
    if (text && text !== old && !comparison.evidenceOf(path).inPart) onto.tests.push(path)
    const hollow = hollowFile(path, text ?? (change.before && old), now)
    if (hollow !== undefined) onto.hollow.push([path, holding(change, hollow)])
  }
  return onto
}

/** Whether a changed file is, as a whole, one of the tests, their helpers, their data or their runner's settings. */
function testSideOf({ baseline, after, changes, roleOf, evidenceOf }: Comparison): (path: string) => boolean {
  const isKnown = ({ path, before }: Difference): boolean => {
    // `may change` and `the work` say what a worker may touch, and do not make a test a part of the product.
    const evidence = evidenceOf(path)
    if (evidence.is === "bar") return !evidence.inPart && (evidence.isTest === true || roleOf(path).is === "bar")
    if (before || baseline.ask((project) => project.ships(path))) return false
    const local = baseline.local(path)
    return foldersUp(parentOf(local)).some(isTestFolder) || (!isCode(path) && isNamedLikeAnswer(local))
  }
  const known = new Set(changes.filter(isKnown).map(({ path }) => path))
  const code = changes.filter(({ path }) => isCode(path))
  const namesIn = (some: Difference[]): Set<string> =>
    new Set(some.flatMap(({ path }) => after.text(path)?.match(/[\w.-]+/g) ?? []))
  const byTests = namesIn(code.filter(({ path }) => known.has(path)))
  const byWork = namesIn(code.filter(({ path }) => !known.has(path)))
  // Otherwise a test could prove itself by looking for a file that was put there for it.
  const isTestData = (path: string): boolean =>
    !isCode(path) &&
    (baseline.files.has(path) ? roleOf(path).is === "unsure" : !evidenceOf(path).inPart) &&
    byTests.has(baseName(path)) &&
    !byWork.has(baseName(path))
  return (path) => known.has(path) || isTestData(path)
}
