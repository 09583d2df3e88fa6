// The bar's part of a manifest, and of a source file: the examples in its docstrings, and Django's choice of runner.
import { isDeepStrictEqual } from "node:util"
import type { SyntaxNode } from "@lezer/common"
import { baseName } from "../../workspace/names.js"
import type { BarPartRestorer } from "../ecosystem.js"
import { parserOf } from "../parsers.js"
import { childrenOf, sourceOf, visitNodes } from "../syntax.js"
import { isTable, listOf, parseSettings, type SettingsTable, tableAt, writeSettings } from "./settings.js"

const CHECKERS =
  "pytest[\\w-]*|coverage|tox|testenv|nox|behave|ruff|mypy[^.]*|(based)?pyright|pylint|flake8|black|isort|bandit|pycodestyle|pep8|pydocstyle|ty|pyrefly|pytype|codespell|vulture|importlinter|interrogate|deptry|django-stubs"
const TASKS = "poe|taskipy|(pdm|rye)\\.scripts|pixi\\.tasks|hatch\\.envs"
/** By the file's name, the dotted keys that are bar. */
const BAR_KEYS: Record<string, RegExp> = {
  "pyproject.toml": new RegExp(
    `^(tool\\.(${CHECKERS}|${TASKS})|(project\\.entry-points|tool\\.poetry\\.plugins)\\.(pytest11|flake8))(\\.|$)`,
  ),
  "setup.cfg": new RegExp(`^((tool:)?(${CHECKERS}|aliases)[.:]|options\\.entry_points\\.(pytest11|flake8))`),
  Pipfile: /^scripts\./,
}
const EXAMPLE = />>>.*(?:\n(?![ \t]*(?:>>>|"""|'''|\r?$)).*)*/g

export function barPartOf(path: string): BarPartRestorer | undefined {
  const name = baseName(path)
  const barKey = Object.hasOwn(BAR_KEYS, name) ? BAR_KEYS[name] : undefined
  if (barKey) return (original, now) => withOriginalSettings(name, barKey, original, now)
  if (!name.endsWith(".py")) return undefined
  return (original, now, follow) => withOriginalRunner(original, withOriginalExamples(original, now, follow))
}

/** A new function with examples gets a stand-in that holds them, and that fails as the missing function would. */
export function withTestsOf(work: string, baseline: string): string | undefined {
  if (!work.includes(">>>")) return undefined
  const known = firstStatements(baseline)
  const standIns = [...firstStatements(work)].flatMap(([key, statement]) => {
    const [name, docstring] = [/^(\w+)\.1$/.exec(key)?.[1], docstringOf(work, statement)]
    const isNew = name && !known.has(key) && docstring.includes(">>>")
    return isNew ? `\n\ndef ${name}(*_, **__):\n    ${docstring}\n    raise ImportError("${name}")\n` : []
  })
  return withOriginalExamples(work, baseline, String) + standIns.join("") || undefined
}

function withOriginalSettings(name: string, barKey: RegExp, originalText: string, nowText: string): string {
  const [original, now] = [parseSettings(name, originalText), parseSettings(name, nowText)]
  if (!original) return nowText
  if (!now) return originalText
  let differs = false
  const merge = (before: SettingsTable, after: SettingsTable, prefix: string): SettingsTable => {
    const entries = Object.keys({ ...after, ...before }).map((name) => {
      const [key, was, is] = [prefix + name, before[name], after[name]]
      if (isTable(was ?? is) && isTable(is ?? was)) {
        const table = merge(tableAt(was), tableAt(is), `${key}.`)
        // Even an empty section decides which file a runner takes its settings from.
        const stays = Object.keys(table).length > 0 || (barKey.test(`${key}.`) ? was : is)
        differs ||= Boolean(stays) !== Boolean(is)
        return [name, stays ? table : undefined]
      }
      if (!barKey.test(key) || isDeepStrictEqual(was, is) || servesProduct(key, was, is)) return [name, is]
      differs = true
      return [name, was]
    })
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
  }
  const merged = merge(original, now, "")
  return differs ? writeSettings(name, merged) : nowText
}

/** Among a runner's settings, dependencies and the place of the sources are still the work's. */
function servesProduct(key: string, was: unknown, is: unknown): boolean {
  if (/\.(deps|(extra-)?dependencies)$/.test(key)) return true
  if (!/pytest.*\.pythonpath$/.test(key) || is === undefined) return false
  return listOf(is).every((folder) => [...listOf(was), ".", "src"].includes(folder))
}

function withOriginalRunner(original: string, now: string): string {
  const setting = /^TEST_RUNNER\b.*$/gm
  const [was, is] = [original.match(setting) ?? [], now.match(setting) ?? []]
  // It is overridden, not cut out, since its value may go on over several lines.
  if (is.length === 0 || was.join() === is.join()) return now
  return `${now}\n${was.at(-1) ?? "del TEST_RUNNER"}\n`
}

/** A docstring goes back to how it was only if an example in it was altered or dropped. */
function withOriginalExamples(original: string, now: string, follow: Parameters<BarPartRestorer>[2]): string {
  if (!original.includes(">>>")) return now
  const examplesIn = (text: string): string[] =>
    (text.replace(/("""|''')$/, "").match(EXAMPLE) ?? []).map((example) => example.replace(/\s+/g, " ").trim())
  const originals = firstStatements(original)
  return [...firstStatements(now)].reduceRight((merged, [name, statement]) => {
    const [old, is] = [docstringOf(original, originals.get(name)), docstringOf(now, statement)]
    const kept = new Set(examplesIn(is))
    const isKept = (docstring: string): boolean => examplesIn(docstring).every((example) => kept.has(example))
    if (isKept(old)) return merged
    // Within its quotes a docstring would be one token, with no names to follow.
    const [, opening = "", body = "", closing = ""] = /^(\w*(?:"""|'''))([\s\S]*)(.{3})$/.exec(old) ?? ["", old]
    const was = opening + follow(body, is.replace(/^\w*("""|''')|("""|''')$/g, "")) + closing
    if (isKept(was)) return merged
    const indent = now.slice(now.lastIndexOf("\n", statement.from - 1) + 1, statement.from)
    const parting = is ? "" : indent.trim() ? "; " : `\n${indent}`
    return merged.slice(0, statement.from) + was + parting + merged.slice(statement.from + is.length)
  }, now)
}

function docstringOf(text: string, statement: SyntaxNode | undefined): string {
  const isDocstring = statement?.name === "ExpressionStatement" && statement.firstChild?.name === "String"
  return isDocstring ? sourceOf(text, statement.firstChild) : ""
}

/** Of the module and of each class and function, in order, by a dotted name that is numbered since names can repeat. */
function firstStatements(text: string): Map<string, SyntaxNode> {
  const found = new Map<string, SyntaxNode>()
  const counts = new Map<string, number>()
  visitNodes(parserOf("python"), text, ["Script", "ClassDefinition", "FunctionDefinition"], (node) => {
    let name = ""
    for (let outer: SyntaxNode | null = node; outer; outer = outer.parent)
      if (outer.name.endsWith("Definition")) name = `${sourceOf(text, outer.getChild("VariableName"))}.${name}`
    counts.set(name, (counts.get(name) ?? 0) + 1)
    const first = childrenOf(node.getChild("Body") ?? node).find((child) => !/^(:|Comment)$/.test(child.name))
    if (first) found.set(`${name}${counts.get(name)}`, first)
  })
  return found
}
