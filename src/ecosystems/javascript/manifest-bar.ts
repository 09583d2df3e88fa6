// The bar's part of package.json, deno.json and tsconfig.json.
import { isDeepStrictEqual } from "node:util"
import { type ParseError, parse } from "jsonc-parser"
import { BUILTINS, simpleCommands } from "../../process/shell-syntax.js"
import { stringsUnder, tableOf } from "../values.js"
import { PRODUCT_SCRIPT } from "./product.js"
import type { Settings } from "./settings.js"

type Restore = (original: Settings, now: Settings) => Settings

/** The keys under which runners and linters find their settings. */
const TOOL_KEYS =
  "jest mocha ava tap tsd c8 nyc babel eslintConfig eslintIgnore prettier stylelint xo standard knip config wireit test lint fmt".split(
    " ",
  )
/** What `npm init` writes. */
const PLACEHOLDER = /no test specified/
const CHECKS = /test|lint|check|mocha|ava\b|tap\b|biome|prettier/
/** A version from a registry, as against a folder, an address or another package's name. */
const FROM_REGISTRY = /^(?!\.)[^:/]*$|^catalog:/
/** The options by which TypeScript finds more or fewer errors. */
const STRICTNESS =
  /^(strict.*|no(?!Emit$).*|alwaysStrict|allowUn.*|skip.*Check|checkJs|exactOptional.*|useUnknownIn.*|suppress.*|forceConsistent.*|isolated.*|verbatim.*|erasable.*)$/
/** An alias that could be neither a package's name nor a relative path, so that no import meant anything by it before. */
export const FRESH_ALIAS = /^([#~$]|@\/|@$|@[\w-]+(\/\*)?$|src(\/|$))/
const AMONG_TESTS = /(^|\/)_*(tests?|specs?|fixtures?|mocks?)_*\//

export const restorePackage = restoring((original, now) => ({
  ...now,
  // A new package brings its own settings.
  ...(Object.keys(original).length > 0 && Object.fromEntries(TOOL_KEYS.map((key) => [key, original[key]]))),
  scripts: scriptsOf(tableOf(original.scripts), tableOf(now.scripts)),
  tasks: scriptsOf(tableOf(original.tasks), tableOf(now.tasks)),
  workspaces: Array.isArray(original.workspaces) ? widened(original.workspaces, now.workspaces) : now.workspaces,
  imports: aliasesOf(tableOf(original.imports), tableOf(now.imports), /^/),
  // What the tests stand on may move to another version, but not to a copy of the worker's own.
  devDependencies: eachOf(tableOf(original.devDependencies), tableOf(now.devDependencies), (_, was, is) =>
    was && is && !FROM_REGISTRY.test(String(is)) && FROM_REGISTRY.test(String(was)) ? was : is,
  ),
}))

export const restoreTsconfig = restoring((original, now) => {
  const [was, is] = [tableOf(original.compilerOptions), tableOf(now.compilerOptions)]
  const paths = aliasesOf(tableOf(was.paths), tableOf(is.paths), FRESH_ALIAS)
  if (Object.keys(original).length === 0) return { ...now, compilerOptions: { ...is, paths } }
  const options = eachOf(was, is, (key, before, after) => (STRICTNESS.test(key) ? before : after))
  // With neither list it takes every file, so a first list can only take fewer.
  const listed = (key: string): unknown => (original.include || original.files) && widened(original[key], now[key])
  return {
    ...now,
    compilerOptions: { ...options, paths },
    extends: original.extends,
    exclude: original.exclude,
    include: listed("include"),
    files: listed("files"),
    references: widened(original.references, now.references),
  }
})

function restoring(restore: Restore): (original: string, now: string) => string {
  const read = (text: string): Settings | undefined => {
    const errors: ParseError[] = []
    const value = parse(text.replace(/^\uFEFF/, ""), errors, { allowTrailingComma: true })
    return errors.length === 0 && tableOf(value) === value ? JSON.parse(JSON.stringify(value)) : undefined
  }
  return (originalText, nowText) => {
    const [original, now] = [read(originalText || "{}"), read(nowText)]
    if (!original) return nowText
    if (!now) return originalText
    const [restored, written] = [pruned(restore(original, now)), pruned(now)]
    if (isDeepStrictEqual(restored, written)) return nowText
    return isDeepStrictEqual(restored, pruned(original)) ? originalText : `${JSON.stringify(restored, null, 2)}\n`
  }
}

/** Without the keys that say nothing, down to those of `compilerOptions`. */
function pruned(settings: Settings): Settings {
  const entries = Object.entries(settings).map(([key, value]) => [
    key,
    key === "compilerOptions" ? pruned(tableOf(value)) : value,
  ])
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && !isDeepStrictEqual(value, {})))
}

/** A new script stays, unless it runs unasked: beside one that was there, or on installing. */
function scriptsOf(original: Settings, now: Settings): Settings {
  const exists = (name: string): boolean => name in original && !PLACEHOLDER.test(String(original[name]))
  return eachOf(original, now, (name, was, is) => {
    if (PRODUCT_SCRIPT.test(name) && typeof is === "string" && onlyAdds(stringsUnder(was)[0] ?? "", is)) return is
    if (exists(name)) return was
    return exists(name.replace(/^(pre|post)/, "")) || /^(pre|post)?install$/.test(name) ? undefined : is
  })
}

/** Whether a build does all that it did, with the same flags and no failure let pass, and perhaps more steps or sources. */
function onlyAdds(original: string, now: string): boolean {
  const [before, after] = [simpleCommands(original), simpleCommands(now)]
  const isChain = after.every(({ next, within }, n) => within === "line" && (next === "&&" || n === after.length - 1))
  const flags = (words: string[]): string => words.filter((word) => word.startsWith("-")).join(" ")
  // A compiler that is handed its first file no longer finds the others by itself.
  const continues = (old: string[], words: string[]): boolean =>
    old[0] === words[0] &&
    old.every((word) => words.includes(word)) &&
    flags(words) === flags(old) &&
    (words.length === old.length || old.some((word) => /^[^-].*\.[cm]?[jt]sx?$/.test(word)))
  const added = after.filter(({ pipeline }) => !before.some((old) => old.pipeline === pipeline))
  return (
    isChain &&
    !/&\s*$/.test(now) &&
    added.every(({ words }) => !BUILTINS.has(words[0] ?? "") && !words.some((word) => CHECKS.test(word))) &&
    before.every((old) => after.some(({ words }) => continues(old.words, words)))
  )
}

/** Aliases follow the product's files about, but none may lead into the tests or away from them, or override another. */
function aliasesOf(original: Settings, now: Settings, mayAdd: RegExp): Settings {
  return eachOf(original, now, (alias, was, is) => {
    const touchesTests = stringsUnder([was, is]).some((target) => AMONG_TESTS.test(target))
    const overrides = Object.keys(original).some(
      (old) => old.includes("*") && alias.startsWith(old.split("*")[0] ?? ""),
    )
    const isMember = alias.startsWith("@") && stringsUnder(is).some((target) => /\/src\b/.test(target))
    if (was === undefined) return !overrides && (mayAdd.test(alias) || isMember) ? is : undefined
    return touchesTests ? was : is
  })
}

/** A list may grow, but loses nothing and gains no exception. */
function widened(original: unknown, now: unknown): unknown {
  if (!Array.isArray(now)) return original
  const before: unknown[] = Array.isArray(original) ? original : []
  const has = (list: unknown[], item: unknown): boolean => list.some((each) => isDeepStrictEqual(each, item))
  return [
    ...now.filter((item) => has(before, item) || !(typeof item === "string" && item.startsWith("!"))),
    ...before.filter((item) => !has(now, item)),
  ]
}

function eachOf(
  original: Settings,
  now: Settings,
  choose: (key: string, was: unknown, is: unknown) => unknown,
): Settings {
  const entries = Object.keys({ ...now, ...original }).map((key) => [key, choose(key, original[key], now[key])])
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}
