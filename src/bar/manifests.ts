// A manifest is part bar and part work: it lists dependencies beside its test script. For the re-check only the bar's
// part goes back to how it was.

import { isDeepStrictEqual } from "node:util"
import { parse, stringify } from "smol-toml"
import { parseObject } from "../state/files.js"
import { baseName } from "../workspace/names.js"

type Merge = (original: string, now: string) => string
type TomlTable = Record<string, unknown>
/** Whether a value of a TOML file, named by its dotted key, is part of the bar. */
type IsBarKey = (key: string, original: unknown, now: unknown) => boolean

const RUNNER_KEYS = [
  "jest",
  "mocha",
  "ava",
  "tap",
  "c8",
  "nyc",
  "babel",
  "eslintConfig",
  "eslintIgnore",
  "prettier",
  "xo",
  "standard",
  "config",
  "wireit",
]
const PYPROJECT_BAR =
  /^(tool\.(?!poetry\b(?!\.plugins)|uv\b|setuptools|hatch(\.build|\.version|$)|flit|maturin)|project\.entry-points)/
const PLACEHOLDER = /no test specified/

const MERGES: Record<string, Merge> = {
  "package.json": packageJson,
  "go.mod": goMod,
  "Cargo.toml": (original, now) => mergeToml(original, now, isCargoBar),
  "pyproject.toml": (original, now) => mergeToml(original, now, (key) => PYPROJECT_BAR.test(key)),
}

/** How to undo the bar's part of a change to `path`; undefined where the file is one whole. */
export function mergeFor(path: string): Merge | undefined {
  return Object.hasOwn(MERGES, baseName(path)) ? MERGES[baseName(path)] : undefined
}

/** New scripts stay, unless they run before or after one that was there. */
function packageJson(originalText: string, nowText: string): string {
  const [original, now] = [originalText || "{}", nowText].map(parseObject<Record<string, object | undefined>>)
  if (!original) return nowText
  if (!now) return originalText
  const before = Object.entries(original.scripts ?? {}).filter(([, script]) => !PLACEHOLDER.test(String(script)))
  const hooks = new Set(before.flatMap(([name]) => [`pre${name}`, `post${name}`]))
  const scripts = {
    ...Object.fromEntries(Object.entries(now.scripts ?? {}).filter(([name]) => !hooks.has(name))),
    ...Object.fromEntries(before),
  }
  const merged: Record<string, unknown> = { ...now, scripts }
  if (originalText) for (const key of RUNNER_KEYS) merged[key] = original[key]
  const same = ["scripts", ...RUNNER_KEYS].every((key) => isDeepStrictEqual(merged[key] ?? {}, now[key] ?? {}))
  return same ? nowText : JSON.stringify(merged, null, 2)
}

/** Requirements are work. Replacing a module that was already required swaps out what the tests stand on. */
function goMod(original: string, now: string): string {
  const replaces = (text: string): string[] =>
    Array.from(text.matchAll(/^[ \t]*(?:replace[ \t]+)?(\S+(?: v\S+)?[ \t]+=>.*)$/gm), ([, rule = ""]) => rule.trim())
  const ofOldModule = (rule: string): boolean => original.split(/\s+/).includes(rule.split(/\s/)[0] ?? "")
  const kept = [...replaces(original), ...replaces(now).filter((rule) => !ofOldModule(rule))]
  if (kept.toSorted().join() === replaces(now).toSorted().join()) return now
  return `${now.replace(/^.*=>.*$/gm, "")}\n${kept.map((rule) => `replace ${rule}\n`).join("")}`
}

/** A dependency of the tests may move to another version, but not to a copy of the worker's own. */
function isCargoBar(key: string, original: unknown, now: unknown): boolean {
  const isRedirected = isTable(now) && ["path", "git", "package"].some((source) => source in now)
  if (/^dev-dependencies\.[^.]+$/.test(key)) return original !== undefined && isRedirected
  return /^(patch|replace|profile|(workspace\.)?lints)$/.test(key)
}

function mergeToml(originalText: string, nowText: string, isBar: IsBarKey): string {
  const [original, now] = [originalText, nowText].map(parseToml)
  if (!original) return nowText
  if (!now) return originalText
  const merged = withOriginalBar(original, now, isBar, "")
  return stringify(merged) === stringify(now) ? nowText : stringify(merged, { numbersAsFloat: true })
}

function withOriginalBar(original: TomlTable, now: TomlTable, isBar: IsBarKey, prefix: string): TomlTable {
  const entries = Object.keys({ ...now, ...original }).map((key) => {
    const [was, is] = [original[key], now[key]]
    if (isBar(prefix + key, was, is)) return [key, isDeepStrictEqual(was, is) ? is : was]
    if (!isTable(is ?? was)) return [key, is]
    const table = withOriginalBar(isTable(was) ? was : {}, isTable(is) ? is : {}, isBar, `${prefix}${key}.`)
    return [key, is || Object.keys(table).length > 0 ? table : undefined]
  })
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}

function parseToml(text: string): TomlTable | undefined {
  try {
    // Otherwise 1.0 would be written back as 1, which is another type.
    return parse(text, { integersAsBigInt: true })
  } catch {
    return undefined
  }
}

function isTable(value: unknown): value is TomlTable {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date)
}
