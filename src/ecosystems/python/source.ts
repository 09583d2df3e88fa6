// What one Python file imports, names and declares.
import type { SyntaxNode } from "@lezer/common"
import type { SourceFacts } from "../ecosystem.js"
import { joinedPaths, looksLikePath, TAKES_PATH } from "../literals.js"
import { parserOf } from "../parsers.js"
import { childrenOf, sourceOf, visitNodes } from "../syntax.js"

/** Among a file's imports: what starts a string that may be a dotted name, as in Django's settings. */
export const MAY_IMPORT = "?"
/** Among a file's imports: what starts a module that it lists under `pytest_plugins`. */
export const PLUGIN = "plugin:"

export interface Call {
  /** The last name of what is called: `run` for `session.run`. */
  name: string
  args: SyntaxNode[]
  keywords: Map<string, SyntaxNode>
}

const STRINGS = ["String", "FormatString", "ContinuedString"]
const NODES = [
  ...STRINGS,
  "ImportStatement",
  "FunctionDefinition",
  "ClassDefinition",
  "AssignStatement",
  "CallExpression",
  "BinaryExpression",
]

export function readPython(text: string): SourceFacts {
  const [imports, strings, declares] = [new Set<string>(), new Set<string>(), new Set<string>()]
  const joined = new Set<number>()
  const name = (nodes: SyntaxNode[]): void => {
    const pieces = nodes.map((node) => stringOf(text, node))
    for (const node of nodes) if (STRINGS.includes(node.name)) joined.add(node.from)
    for (const path of joinedPaths(pieces)) strings.add(path)
  }
  visitNodes(parserOf("python"), text, NODES, (node) => {
    if (node.name === "ImportStatement") for (const module of importsIn(text, node)) imports.add(module)
    else if (node.name.endsWith("Definition")) declares.add(sourceOf(text, node.getChild("VariableName")))
    else if (node.name === "AssignStatement") {
      const target = sourceOf(text, node.firstChild)
      if (/^self\.\w+$/.test(target)) declares.add(target.slice("self.".length))
      else if (/^\w+$/.test(target) && node.parent?.parent?.name !== "FunctionDefinition") declares.add(target)
      if (target === "pytest_plugins") for (const each of stringsIn(text, node.lastChild)) imports.add(PLUGIN + each)
      if (TAKES_PATH.test(target) && node.lastChild) name([node.lastChild])
    } else if (node.name === "BinaryExpression") {
      if (isDivision(text, node) && !isDivision(text, node.parent)) name(operandsOf(text, node))
    } else if (node.name === "CallExpression") {
      const { name: callee, args, keywords } = callOf(text, node)
      const first = stringOf(text, args[0])
      if (first && /^(import_module|__import__|importorskip|run_module)$/.test(callee)) imports.add(first)
      else if (/^(join|joinpath|\w*Path)$/.test(callee)) name(args)
      else if (TAKES_PATH.test(callee)) name(args.slice(0, 1))
      for (const [keyword, value] of keywords) if (TAKES_PATH.test(keyword)) name([value])
    } else {
      const value = stringOf(text, node) ?? ""
      if (/^[a-z_]\w*(\.\w+)+(:[\w.]+)?$/i.test(value)) imports.add(MAY_IMPORT + value.replace(/:.*/, ""))
      if (sourceOf(text, node.prevSibling?.prevSibling).slice(1, -1) === "-m") imports.add(`${value}.__main__`)
      if (looksLikePath(value) && !joined.has(node.from)) name([node])
      return node.name === "FormatString"
    }
    return true
  })
  const facts = { imports: [...imports], strings: [...strings], declares: [...declares] }
  const examples = Array.from(text.matchAll(/^[ \t]*>>> (?!\s*>>>)(.*)/gm), ([, code]) => code).join("\n")
  if (!examples) return facts
  const inTests = readPython(examples)
  return { ...facts, inTests: { imports: inTests.imports, strings: inTests.strings } }
}

/** `from a import b` gives `a.b`, since only the tree can tell whether `b` is a module. */
function importsIn(text: string, statement: SyntaxNode): string[] {
  const tokens = childrenOf(statement).filter(({ name }) => !/^(Comment|[()])$/.test(name))
  const written = tokens.map((token) => sourceOf(text, token))
  const at = written.indexOf("import")
  const base = written.slice(1, Math.max(1, at)).join("")
  const names = written.slice(at + 1).filter((word, n, all) => word !== "as" && all[n - 1] !== "as")
  const joint = base === "" || base.endsWith(".") ? "" : "."
  return names
    .join("")
    .split(",")
    .flatMap((name) => (name ? base + joint + name : []))
}

function isDivision(text: string, node: SyntaxNode | null): boolean {
  return node?.name === "BinaryExpression" && sourceOf(text, node.getChild("ArithOp")) === "/"
}

function operandsOf(text: string, division: SyntaxNode): SyntaxNode[] {
  const operands: SyntaxNode[] = []
  let left: SyntaxNode | null = division
  for (; left?.lastChild && isDivision(text, left); left = left.firstChild) operands.push(left.lastChild)
  const { name, args } = left?.name === "CallExpression" ? callOf(text, left) : { name: "", args: [] }
  return [...(name.endsWith("Path") ? args : left ? [left] : []), ...operands.reverse()]
}

export function callOf(text: string, call: SyntaxNode): Call {
  const callee = call.name === "Decorator" ? call.getChildren("VariableName").at(-1) : call.firstChild
  const found: Call = { name: sourceOf(text, callee?.lastChild ?? callee), args: [], keywords: new Map() }
  for (const node of childrenOf(call.getChild("ArgList"))) {
    if (!/^[A-Z]/.test(node.name) || /^(AssignOp|Comment)$/.test(node.name)) continue
    if (node.prevSibling?.name === "AssignOp") found.keywords.set(sourceOf(text, node.prevSibling.prevSibling), node)
    else if (node.nextSibling?.name !== "AssignOp") found.args.push(node)
  }
  return found
}

/** The value of a string literal, with `*` for each part that is filled in at run time. */
export function stringOf(text: string, node: SyntaxNode | null | undefined): string | undefined {
  if (!node || !STRINGS.includes(node.name)) return undefined
  if (node.name === "ContinuedString")
    return childrenOf(node)
      .map((part) => stringOf(text, part) ?? "")
      .join("")
  const [opening = "", quote = ""] = /^\w*("""|'''|"|')/.exec(sourceOf(text, node)) ?? []
  return text.slice(node.from + opening.length, node.to - quote.length).replace(/\{[^{}]*\}|%[sd]/g, "*")
}

/** The strings of a list or tuple, or the one string that the node is. */
export function stringsIn(text: string, node: SyntaxNode | null | undefined): string[] {
  const items = node && STRINGS.includes(node.name) ? [node] : childrenOf(node)
  return items.flatMap((item) => stringOf(text, item) ?? [])
}
