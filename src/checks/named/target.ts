import { readdirSync } from "node:fs"
import { join, resolve, sep } from "node:path"
import { isFile } from "../../plan/imports.js"

const SOURCE_FILE = /\.([cm]?[jt]sx?|py|go|rs|rb|php|java|kt|cs|exs|swift|dart|c|cc|cpp|sh|bats|feature)$/
const NOT_THE_PROJECT = /^(\..*|node_modules|target|vendor|venv|context-packages|__pycache__)$/
const BUILT = /[\\/](dist|build|out)[\\/]/
const MAX_FOLDERS = 50_000

/** What `the test "FILE::NAME"` asks for. */
export interface TestTarget {
  /** As written. */
  file?: string
  /** The absolute paths of the files that go by that name. */
  paths: string[]
  /** Empty for every test in the file. */
  name: string
}

export function findTarget(test: string, cwd: string): TestTarget {
  const [first = "", ...rest] = test.split("::")
  const file = first.trim().replaceAll("\\", "/")
  const name = rest.join("::").trim()
  if (file === "") return { paths: [], name }
  if (isFile(resolve(cwd, file)) && (rest.length > 0 || /[./]/.test(file))) {
    return { file, paths: [resolve(cwd, file)], name }
  }
  // Names have `::` in them too, as in Rust's `tests::adds`, and may end in a file's name, as in "loads config.js".
  if (!SOURCE_FILE.test(file)) return { paths: [], name: test.trim() }
  const paths = filesEndingIn(join(sep, file), cwd)
  const isSentence = paths.length === 0 && rest.length === 0 && file.includes(" ")
  return isSentence ? { paths, name: test.trim() } : { file, paths, name }
}

function filesEndingIn(suffix: string, cwd: string): string[] {
  const found: string[] = []
  const folders = [cwd]
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name)
      if (!entry.isDirectory()) path.endsWith(suffix) && found.push(path)
      else if (!NOT_THE_PROJECT.test(entry.name) && folders.length < MAX_FOLDERS) folders.push(path)
    }
  }
  const sources = found.filter((path) => !BUILT.test(path.slice(cwd.length)))
  return (sources.length > 0 ? sources : found).sort()
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch {
    return []
  }
}
