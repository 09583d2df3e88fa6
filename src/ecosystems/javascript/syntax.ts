// Parsing JavaScript, TypeScript and the scripts inside components.
import type { Parser, SyntaxNode } from "@lezer/common"
import { parserOf } from "../parsers.js"
import { memoized } from "../paths.js"
import { childrenOf, sourceOf, visitNodes } from "../syntax.js"
import { COMPONENT } from "./extensions.js"

const PUNCTUATION = /^([()[\]{},;:]|LineComment|BlockComment)$/
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r" }

const inDialect = memoized((dialect) => parserOf("javascript").configure({ dialect }))

export function parserFor(path: string): Parser {
  // `<T>x` is a cast in a .ts file and an element everywhere else.
  return inDialect(/\.[cm]?ts$/.test(path) ? "ts" : "ts jsx")
}

/** The code of a file: all of it, or a component's script elements and front matter. */
export function codeOf(path: string, text: string): string {
  if (!COMPONENT.test(path)) return text
  const front = /^---\r?\n([\s\S]*?)\n---/.exec(text)?.[1] ?? ""
  const scripts = text.split("</script").flatMap((piece, n, all) => {
    const opening = n < all.length - 1 && /<script\b((?:[^>"]|"[^"]*"){0,2000})>/.exec(piece)
    if (!opening) return []
    const linked = /\bsrc=("[^"]+")/.exec(opening[1] ?? "")?.[1]
    return linked ? `import ${linked}` : piece.slice(opening.index + opening[0].length)
  })
  return [front, ...scripts].join("\n;")
}

/** A node's children, less punctuation and comments. */
export function partsOf(node: SyntaxNode | null | undefined): SyntaxNode[] {
  return childrenOf(node).filter(({ name }) => !PUNCTUATION.test(name))
}

/** The value of a string or template literal. `fill` gives the value of each expression in a template. */
export function literalOf(text: string, node: SyntaxNode, fill: (inner: SyntaxNode | undefined) => string): string {
  const plain = (from: number, to: number): string =>
    text.slice(from, to).replace(/\\(.)/g, (_, letter: string) => ESCAPES[letter] ?? letter)
  let [value, at] = ["", node.from + 1]
  for (const hole of node.getChildren("Interpolation")) {
    value += plain(at, hole.from) + fill(partsOf(hole)[1])
    at = hole.to
  }
  return value + plain(at, node.to - 1)
}

/** What a call or `new` calls, as written, and its arguments. */
export function callOf(text: string, node: SyntaxNode): { callee: string; args: SyntaxNode[] } {
  const callee = node.name === "NewExpression" ? node.firstChild?.nextSibling : node.firstChild
  // In a long chain of calls, each one's callee holds all those before it.
  const tail = callee ? text.slice(Math.max(callee.from, callee.to - 80), callee.to) : ""
  return { callee: tail, args: partsOf(node.getChild("ArgList")) }
}

/** The key of an object literal's property. */
export function keyOf(text: string, property: SyntaxNode): string {
  const key = property.getChild("PropertyDefinition") ?? property.firstChild
  return key?.name === "String" ? literalOf(text, key, () => "") : sourceOf(text, key)
}

export interface Span {
  from: number
  to: number
}

/** The `if (import.meta.vitest)` statements of a file. */
export function inSourceTests(path: string, text: string): Span[] {
  const spans: Span[] = []
  if (!text.includes("import.meta.vitest")) return spans
  visitNodes(parserFor(path), text, ["IfStatement"], (node) => {
    if (!sourceOf(text, node.getChild("ParenthesizedExpression")).includes("import.meta.vitest")) return true
    spans.push(node)
    return false
  })
  return spans
}

/** `spans` are in order, and do not overlap. */
export function replaced(text: string, spans: Span[], by: string): string {
  const kept = spans.map(({ from }, n) => text.slice(spans[n - 1]?.to ?? 0, from))
  return [...kept, text.slice(spans.at(-1)?.to ?? 0)].join(by)
}
