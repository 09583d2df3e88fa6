// Inputs, answers and helpers can be anywhere. They are told by who uses them: the bar does, and the work does not.
import { posix } from "node:path"
import { LOCKS } from "../verify/installed.js"
import { isCode } from "../workspace/kinds.js"
import { baseName, parentOf } from "../workspace/names.js"
import type { Changes } from "./change-set.js"
import { barKind } from "./classify.js"
import { importsOf, moduleWords } from "./imports.js"
import type { Reach } from "./reach.js"

interface Source {
  path: string
  text: string
}

const DATA = /\.(json[l5]?|ndjson|ya?ml|toml|[ct]sv|xml|txt|in|out|ans|dat)$/
/** A test may hold a manifest to the code, as when both state the version. Both are then the work. */
const MANIFEST = /^( {0,4}|\t)["']?(\w+_)?version["']?\s*[:=]/m
const HELPER_WORD = /^(test(s|ing|utils?|helpers?)?|mocks?|fakes?|stubs?|fixtures?|factor(y|ies)|matchers?)$/
const COMPARES = /\|\s*(diff|cmp)\s/
const MAX_READ = 5000

/** Gives a test of whether a file of the original tree serves only the checks. Nothing is read until one might. */
export function servesChecks({ before, originalFiles }: Changes, reach: Reach): (path: string) => boolean {
  let sides: { bar: Source[]; work: Source[] } | undefined
  const read = (): NonNullable<typeof sides> => {
    const code = originalFiles().filter((path) => isCode(path) || reach.scripts.has(path))
    const of = (wanted: (kind: string | undefined) => boolean): Source[] =>
      code
        .filter((path) => wanted(barKind(path, before.cwd, reach.scripts)))
        .slice(0, MAX_READ)
        .map((path) => ({ path, text: before.text(path) ?? "" }))
    // A loop's config names whatever its checks do.
    const work = of((kind) => !kind).filter(({ text }) => !/["']untilmet["']/.test(text))
    return { bar: of((kind) => kind === "test" || kind === "script"), work }
  }
  return (path) => {
    const isData = DATA.test(path) && !LOCKS.test(path) && !/(^|\/)\./.test(path)
    if (!(isData || isHelperByName(path))) return false
    if (isData && MANIFEST.test(before.text(path) ?? "")) return false
    sides ??= read()
    const { bar, work } = sides
    if (!isData) {
      // A helper's users test some other part of the work.
      const rest = work.filter((source) => source.path !== path)
      return runWork(bar.filter(imports(path)), rest, path) && !rest.some(imports(path))
    }

    const folder = baseName(parentOf(path))
    const namesFile = ({ text }: Source): boolean => text.includes(baseName(path))
    const namesFolder = ({ text }: Source): boolean =>
      folder !== "" && [`${folder}/`, `${folder}"`, `${folder}'`].some((form) => text.includes(form))
    const commands = reach.lines.filter((line) => COMPARES.test(line)).map((text) => ({ path: "", text }))
    const readers = [...bar, ...commands].filter(
      (source) => namesFile(source) || (reach.scripts.has(source.path) && namesFolder(source)),
    )
    // A check that runs none of the work's code is a check of the data itself.
    return runWork(readers, work, path) && !work.some((source) => namesFile(source) || namesFolder(source))
  }
}

/** The code under test may be imported by tests alone too, so the name has to agree. */
function isHelperByName(path: string): boolean {
  const words = baseName(path).split(/[-_.]|(?<=[a-z])(?=[A-Z])/)
  return isCode(path) && words.some((word) => HELPER_WORD.test(word.toLowerCase()))
}

function imports(path: string): (source: Source) => boolean {
  const name = posix.parse(path).name
  const naming = new RegExp(`(import|require|from|mod)\\b.*[\\s./"']${name.replace(/\W/g, "\\$&")}\\b`)
  return (source) => source.path !== path && source.text.includes(name) && naming.test(source.text)
}

/** Whether any of `readers` loads or starts code of the work, other than `path`. */
function runWork(readers: Source[], work: Source[], path: string): boolean {
  if (readers.length === 0) return false
  const modules = new Set(work.flatMap(({ path }) => moduleWords(path)))
  if (isCode(path)) modules.delete(moduleWords(path).at(-1) ?? "")
  const files = new Set(work.map(({ path }) => baseName(path)))
  return readers.some(
    ({ text }) =>
      importsOf(text).some(({ module }) => modules.has(moduleWords(module).at(-1) ?? "")) ||
      text.split(/[^\w.-]+/).some((word) => files.has(word)),
  )
}
