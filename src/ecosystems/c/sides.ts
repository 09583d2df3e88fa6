// Which C and C++ files are there to test the others. A test program is compiled from the product's sources as well as
// its own, so being a part of one proves nothing.
import { parentOf } from "../../workspace/names.js"
import type { SourceFacts, TreeFiles } from "../ecosystem.js"
import { C_FILE, HEADER, hasMain, hasTestCases, isNamedLikeTest, looksLikeTest, stemOf } from "./source.js"

/** What the build says. */
export interface TargetEvidence {
  /** The sources of programs that are run as tests. */
  tested: string[]
  /** The sources of what is installed, or of programs that are no tests. */
  shipped: string[]
}

const TEST_FOLDER = /(^|\/)(unit_?)?tests?(ing|suite)?\//i
const ASSERTION =
  /^(\w+_)?(assert|expect|check|require|verify)(_?(eq|equals?|ne|true|false|that|near|str|int)\w*)?$|^(mu_|TEST_ASSERT|RUN_TEST)/i

export function testFilesOf(
  files: TreeFiles,
  source: (path: string) => SourceFacts,
  includes: (path: string) => string[],
  evidence: TargetEvidence,
): Set<string> {
  const all = files.paths.filter((path) => C_FILE.test(path))
  const textOf = (path: string): string => files.text(path) ?? ""
  const [tested, shipped] = [new Set(evidence.tested), new Set(evidence.shipped)]
  const tests = new Set(
    all.filter((path) => {
      if (HEADER.test(path) || shipped.has(path)) return false
      const text = textOf(path)
      return (
        hasTestCases(text) ||
        (hasMain(text)
          ? tested.has(path) || looksLikeTest(path, text)
          : isNamedLikeTest(path) &&
            /assert|CHECK|EXPECT/i.test(text) &&
            /test/i.test(source(path).declares.join()) &&
            tested.has(path))
      )
    }),
  )
  const namesakes = new Set([...tests].map(subjectOf))
  // A folder is the tests' own if they reach out of it for what they test.
  const reachesOut = (test: string): boolean =>
    includes(test).some((path) => parentOf(path) !== parentOf(test) && !isHarness(path))
  const isHarness = (path: string): boolean => {
    const { declares } = source(path)
    const assertions = declares.filter(
      (name) =>
        ASSERTION.test(name) && (/^[A-Z_]+$|assert|expect/.test(name) || /FAIL|fail(ure|ed)s?\b/.test(textOf(path))),
    )
    return assertions.length > 0 && !namesakes.has(stemOf(path))
  }
  const [productFolders, folders] = [
    new Set(evidence.shipped.map(parentOf)),
    new Set([...tests].filter(reachesOut).map(parentOf)),
  ]
  const liesWithTests = (path: string): boolean => {
    const folder = parentOf(path)
    if (productFolders.has(folder)) return false
    return (
      TEST_FOLDER.test(path) ||
      (folders.has(folder) && !/(^|\/)(|src|lib|source)$/.test(folder) && !namesakes.has(stemOf(path)))
    )
  }
  const used = new Set(tests)
  for (const path of used) for (const other of includes(path)) used.add(other)
  const harnesses = new Set([...used].filter((path) => HEADER.test(path) && isHarness(path)).map(stemOf))
  const helpers = new Set(
    all.filter((path) => !shipped.has(path) && (tests.has(path) || liesWithTests(path) || harnesses.has(stemOf(path)))),
  )
  // What the product includes is a part of it, with the source of the same name.
  const product = new Set(all.filter((path) => !helpers.has(path) && !HEADER.test(path)))
  for (const path of product) for (const other of includes(path)) product.add(other)
  const stems = new Set([...product].map((path) => path.replace(C_FILE, "")))
  return new Set([...helpers].filter((path) => tests.has(path) || !stems.has(path.replace(C_FILE, ""))))
}

/** `cart` for `test_cart.c` and `cart_test.cc`. */
export function subjectOf(test: string): string {
  return stemOf(test).replace(/^(tests?|check)[-_]?|[-_.]?(unit)?[tT]ests?$/g, "")
}
