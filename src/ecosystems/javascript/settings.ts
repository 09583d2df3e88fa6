// A settings file's value, as far as it can be told without running it. What cannot be told is `undefined`, also as an
// item of a list. An absolute path counts from the top of the tree.
import { posix } from "node:path"
import type { SyntaxNode } from "@lezer/common"
import { parse as parseJson } from "jsonc-parser"
import { parse as parseToml } from "smol-toml"
import { LoopError } from "../../errors.js"
import { parentOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"
import { yamlLibrary } from "../parsers.js"
import { pathFrom } from "../paths.js"
import { sourceOf } from "../syntax.js"
import { stringsUnder, tableOf } from "../values.js"
import { SCRIPT } from "./extensions.js"
import { fileFor } from "./files.js"
import { callOf, keyOf, literalOf, parserFor, partsOf } from "./syntax.js"

export type Settings = Record<string, unknown>

/** Gives the value of a JSON, YAML or TOML file, or a module's default export; empty for a missing or broken file. */
export function settingsReader(files: TreeFiles): (path: string | undefined) => Settings {
  const known = new Map<string, Settings>()
  const exportsOf = (path: string): Settings => {
    if (known.has(path)) return known.get(path) as Settings
    // Set first, since modules may import each other.
    known.set(path, {})
    const text = (files.text(path) ?? "").replace(/^\uFEFF/, "")
    const load = (module: unknown): Settings => {
      const file =
        typeof module === "string" && module.startsWith(".") && fileFor(files, placed(parentOf(path), module))
      return file ? exportsOf(file) : {}
    }
    try {
      known.set(path, SCRIPT.test(path) ? moduleExports(path, text, load) : { default: dataOf(path, text) })
    } catch (error) {
      // The tool itself will refuse a file that cannot be parsed.
      if (error instanceof LoopError) throw error
    }
    return exportsOf(path)
  }
  return (path) => {
    const value = path === undefined ? undefined : exportsOf(path).default
    return Array.isArray(value) ? { items: value } : tableOf(value)
  }
}

/** A list of patterns, with `defaults` in place of whatever is missing or cannot be told. */
export function listOr(value: unknown, defaults: string[]): string[] {
  return [value].flat().flatMap((item) => (typeof item === "string" ? item : defaults))
}

/** The tree's name for a path or glob that settings in `folder` give. */
export function placed(folder: string, path: string): string | undefined {
  return path.startsWith("/") ? pathFrom("", path.slice(1)) : pathFrom(folder, path.replace(/^<rootDir>\/?/, ""))
}

function dataOf(path: string, text: string): unknown {
  if (path.endsWith(".toml")) return parseToml(text)
  return /\.json[c5]?$/.test(path) ? parseJson(text) : yamlLibrary().parse(text, { logLevel: "error" })
}

/** Tables are merged and lists joined. It also serves for a choice, of which either side may hold. */
function merged(first: unknown, second: unknown): unknown {
  if (Array.isArray(first) && Array.isArray(second)) return [...new Set([...first, ...second])]
  if (tableOf(first) !== first || tableOf(second) !== second) return second ?? first
  const [a, b] = [tableOf(first), tableOf(second)]
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, merged(a[key], b[key])]))
}

function moduleExports(path: string, text: string, load: (module: unknown) => Settings): Settings {
  const folder = `/${parentOf(path)}`
  const names = new Map<string, () => unknown>([["__dirname", () => folder]])
  const exported = new Map<string, () => unknown>()
  const define = (name: string, compute: () => unknown): void => {
    names.set(name, () => {
      names.set(name, () => undefined)
      const value = compute()
      names.set(name, () => value)
      return value
    })
  }
  const evaluate = (node: SyntaxNode | null | undefined): unknown =>
    node ? evaluated(node, { path, text, load, evaluate, lookUp: (name) => names.get(name)?.() }) : undefined
  const { topNode } = parserFor(path).parse(text)
  topNode.cursor().iterate(({ name, node }) => {
    if (name === "VariableDefinition" || (name === "PropertyName" && node.parent?.name === "PatternProperty")) {
      const [word, parent] = [sourceOf(text, node), node.parent]
      const imported = parent?.name === "ImportGroup" ? parent.parent : parent
      if (imported?.name === "ImportDeclaration") {
        const original = node.prevSibling?.name === "as" ? sourceOf(text, node.prevSibling.prevSibling) : word
        const key = parent?.name === "ImportGroup" ? original : "default"
        define(word, () => load(evaluate(imported.getChild("String")))[key])
      } else if (parent?.name === "FunctionDeclaration") define(word, () => evaluate(parent))
      else if (parent?.name === "VariableDeclaration") define(word, () => evaluate(initialValue(node)))
      else if (parent?.name === "PatternProperty")
        define(word, () => tableOf(evaluate(initialValue(parent.parent)))[word])
      if (parent?.parent?.name === "ExportDeclaration") exported.set(word, () => names.get(word)?.())
    }
    const isDefault =
      (name === "ExportDeclaration" && node.getChild("default")) ||
      (name === "AssignmentExpression" && sourceOf(text, node.firstChild) === "module.exports")
    if (isDefault) exported.set("default", () => evaluate(partsOf(node).at(-1)))
  })
  const values = Object.fromEntries(Array.from(exported, ([name, compute]) => [name, compute()]))
  return { ...tableOf(values.default), ...values }
}

function initialValue(definition: SyntaxNode | null): SyntaxNode | null | undefined {
  const next = definition?.nextSibling
  const equals = next?.name === "TypeAnnotation" ? next.nextSibling : next
  return equals?.name === "Equals" ? equals.nextSibling : undefined
}

interface SettingsScope {
  path: string
  text: string
  load(module: unknown): Settings
  lookUp(name: string): unknown
  evaluate(node: SyntaxNode | null | undefined): unknown
}

function evaluated(node: SyntaxNode, scope: SettingsScope): unknown {
  const { text, evaluate } = scope
  const parts = partsOf(node)
  switch (node.name) {
    case "String":
    case "TemplateString":
      return literalOf(text, node, (inner) => stringsUnder(evaluate(inner))[0] ?? "*")
    case "BooleanLiteral":
      return sourceOf(text, node) === "true"
    case "RegExp":
      return new RegExp(sourceOf(text, node).replace(/^\/|\/\w*$/g, ""))
    case "VariableName":
      return scope.lookUp(sourceOf(text, node))
    case "ArrayExpression":
      return parts.flatMap((part) => {
        if (part.name === "Spread") return []
        return part.prevSibling?.name === "Spread" ? evaluate(part) : [evaluate(part)]
      })
    case "ObjectExpression":
      return Object.fromEntries(
        node.getChildren("Property").flatMap((property) => {
          const [key, value] = [keyOf(text, property), partsOf(property)[1]]
          if (property.firstChild?.name === "Spread") return Object.entries(tableOf(evaluate(value)))
          return [[key, value ? evaluate(value) : scope.lookUp(key)]]
        }),
      )
    case "MemberExpression":
      if (sourceOf(text, node) === "import.meta.dirname") return scope.lookUp("__dirname")
      if (sourceOf(text, node) === "import.meta.url") return `/${scope.path}`
      if (sourceOf(text, parts.at(-1)) === "pathname") return evaluate(parts[0])
      return tableOf(evaluate(parts[0]))[sourceOf(text, parts.at(-1))]
    case "ParenthesizedExpression":
    case "AwaitExpression":
    case "ArrowFunction":
    case "FunctionExpression":
    case "FunctionDeclaration":
    case "ReturnStatement":
      return evaluate(parts.at(-1))
    case "Block":
    case "IfStatement":
      return parts
        .filter(({ name }) => /^(ReturnStatement|IfStatement|Block)$/.test(name))
        .map(evaluate)
        .reduce(merged, undefined)
    case "ConditionalExpression":
      return merged(evaluate(parts[2]), evaluate(parts.at(-1)))
    case "BinaryExpression": {
      const [left, right] = [evaluate(parts[0]), evaluate(parts[2])]
      if (sourceOf(text, parts[1]) !== "+") return merged(right, left)
      return typeof left === "string" && typeof right === "string" ? left + right : undefined
    }
    case "CallExpression":
    case "NewExpression":
      return resultOf(node, scope)
    default:
      return undefined
  }
}

function resultOf(call: SyntaxNode, { text, evaluate, load, lookUp }: SettingsScope): unknown {
  const { callee, args } = callOf(text, call)
  const values = args.map(evaluate)
  const paths = values.every((value) => typeof value === "string") && values.length > 0 ? values : undefined
  if (callee === "require") return load(values[0]).default
  if (callee === "process.cwd") return lookUp("__dirname")
  if (callee === "URL") return paths && posix.join(posix.dirname(paths[1] ?? ""), paths[0] ?? "")
  if (/(^|\.)(join|resolve)$/.test(callee)) return paths && posix.join(...paths).replace(/^(?![./])/, "./")
  if (/(^|\.)dirname$/.test(callee)) return paths && posix.dirname(paths[0] ?? "")
  // Such as `defineConfig`, `mergeConfig` and `fileURLToPath`, which hand on what they are given.
  const given = values.reduce(merged, undefined)
  if (callee.endsWith(".concat")) return [evaluate(call.firstChild?.firstChild), given].flat()
  return typeof given === "string" ? given : merged(lookUp(callee), given)
}
