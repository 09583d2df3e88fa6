// Cargo.toml: reading it, and putting back the part that says which tests run and how.
import { isDeepStrictEqual } from "node:util"
import { parse, stringify } from "smol-toml"
import { parentOf } from "../../workspace/names.js"
import type { BarPartRestorer, Trees } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { tableOf } from "../values.js"

export type CargoTable = Record<string, unknown>

const WHOLE = ["patch", "replace", "profile", "lints"]
const TEST_SWITCHES = ["test", "doctest", "harness", "required-features"]
const SOURCES = ["path", "git", "package"]

export function readToml(text: string | undefined): CargoTable | undefined {
  try {
    // Otherwise 1.0 would be written back as 1, which is another type.
    return parse(text ?? "", { integersAsBigInt: true })
  } catch {
    return undefined
  }
}

export function tablesOf(value: unknown): CargoTable[] {
  return Array.isArray(value) ? value.map(tableOf) : []
}

export function stringsOf(value: unknown): string[] {
  return [value].flat().filter((each) => typeof each === "string")
}

export function manifestRestorer(path: string, trees: Trees): BarPartRestorer {
  const at = (name: string): string => pathFrom(parentOf(path), name) ?? ""
  return (originalText, nowText) => {
    const [original, now] = [readToml(originalText), readToml(nowText)]
    if (!original) return nowText
    if (!now) return originalText
    const untouched = stringify(now)
    const hadTest = ({ name, path }: CargoTable): boolean =>
      [`tests/${name}.rs`, `tests/${name}/main.rs`, ...stringsOf(path)].some((each) => trees.baseline.has(at(each)))
    const isNewCrate = !originalText && !["src/lib.rs", "src/main.rs"].some((root) => trees.baseline.has(at(root)))
    if (isNewCrate) return nowText
    copy(original, now, WHOLE)
    within(original, now, "package", (was, is) => copy(was, is, ["autotests"]))
    within(original, now, "lib", (was, is) => copy(was, is, TEST_SWITCHES))
    within(original, now, "dev-dependencies", restoreTestDependencies)
    within(original, now, "features", (was, is) => {
      const isDefined = (name: string): boolean => name in is || name in tableOf(now.dependencies)
      keepListed(was, is, "default", isDefined)
    })
    if (now.workspace || !now.package || original.package)
      within(original, now, "workspace", (was, is) => {
        const exists = (member: string): boolean => member.includes("*") || trees.now.has(at(`${member}/Cargo.toml`))
        keepListed(was, is, "members", exists)
        if (was["default-members"]) keepListed(was, is, "default-members", exists)
        else delete is["default-members"]
        if (is.exclude)
          is.exclude = stringsOf(is.exclude).filter(
            (each) => stringsOf(was.exclude).includes(each) || trees.baseline.under(at(each)).length === 0,
          )
        if (was.lints) copy(was, is, ["lints"])
      })
    for (const bin of tablesOf(now.bin)) {
      const was = tablesOf(original.bin).find(({ name }) => name === bin.name)
      copy(was ?? {}, bin, was ? TEST_SWITCHES : ["test", "harness"])
    }
    const oldTests = tablesOf(original.test)
    const newTests = tablesOf(now.test).filter(
      (test) => !hadTest(test) && !oldTests.some(({ name }) => name === test.name),
    )
    const tests = [...oldTests, ...newTests]
    const isSame =
      tests.length === tablesOf(now.test).length &&
      tests.every((test) => tablesOf(now.test).some((each) => isDeepStrictEqual(each, test)))
    if (!isSame) copy(tests.length > 0 ? { test: tests } : {}, now, ["test"])
    return stringify(now) === untouched ? nowText : stringify(now, { numbersAsFloat: true })
  }
}

/** A dependency of the tests may move to another version, but not away, nor to a copy of the worker's own. */
function restoreTestDependencies(original: CargoTable, now: CargoTable): void {
  for (const [name, was] of Object.entries(original)) {
    const is = tableOf(now[name])
    if (!(name in now) || SOURCES.some((key) => key in is && is[key] !== tableOf(was)[key])) now[name] = was
  }
}

function within(
  original: CargoTable,
  now: CargoTable,
  key: string,
  restore: (was: CargoTable, is: CargoTable) => void,
): void {
  const is = tableOf(now[key])
  restore(tableOf(original[key]), is)
  if (Object.keys(is).length > 0) now[key] = is
}

function copy(from: CargoTable, to: CargoTable, keys: string[]): void {
  for (const key of keys) {
    if (!(key in from)) delete to[key]
    else if (!isDeepStrictEqual(from[key], to[key])) to[key] = from[key]
  }
}

function keepListed(was: CargoTable, is: CargoTable, key: string, exists: (name: string) => boolean): void {
  const dropped = stringsOf(was[key]).filter((name) => !stringsOf(is[key]).includes(name) && exists(name))
  if (dropped.length > 0) is[key] = [...stringsOf(is[key]), ...dropped]
}
