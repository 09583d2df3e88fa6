// The files that a test is named after.
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import { SCRIPT } from "./extensions.js"
import { fileFor } from "./files.js"
import { SOURCE_FOLDERS } from "./outputs.js"
import type { Packages } from "./packages.js"

const AFFIX = /([._-](unit|int|integration|e2e))?[._-]?(test|spec|Test|Spec|test-d)s?$|^test[-_]/
const TEST_FOLDER = /(^|\/)(__tests__|tests?|specs?)(\/(unit|integration))?(?=\/|$)/

/** Beside the test, in the folder that its own mirrors, or wherever it imports a file of that name from. */
export function namesakesOf(
  tree: Packages,
  test: string,
  resolve: (from: string, imported: string) => string[],
): string[] {
  if (!SCRIPT.test(test)) return []
  const name = baseName(test).replace(SCRIPT, "").replace(AFFIX, "") || "index"
  const home = tree.around(parentOf(test))?.folder ?? ""
  const mirrored = parentOf(test).slice(home.length).replace(TEST_FOLDER, "").replace(/^\//, "")
  const folders = ["", ...SOURCE_FOLDERS].map((root) => [home, root, mirrored].filter(Boolean).join("/"))
  const plain = (word: string): string => word.replace(/\.\w+$|[-_]/g, "").toLowerCase()
  const imported = tree
    .source(test)
    .imports.flatMap((each) => resolve(test, each))
    .filter((path) => plain(baseName(path.replace(/\/index\.\w+$/, ""))) === plain(name))
  const found = [...folders.map((folder) => fileFor(tree.files, childOf(folder, name))), ...imported]
  // A test's data is often named after it too.
  return [...new Set(found)].filter(
    (path): path is string => path !== undefined && path !== test && !path.endsWith(".json"),
  )
}
