// The bar's part of a source file: Vitest's in-source tests, and Vitest's share of a Vite config.
import type { SyntaxNode } from "@lezer/common"
import type { BarPartRestorer } from "../ecosystem.js"
import { sourceOf, visitNodes } from "../syntax.js"
import { FRESH_ALIAS } from "./manifest-bar.js"
import { inSourceTests, keyOf, parserFor, partsOf, replaced, type Span } from "./syntax.js"

/** The keys of a Vite config that shape the product and leave the tests as they are. */
const PRODUCT_KEY = /^(base|build|server|preview|css|optimizeDeps|assetsInclude|publicDir|envPrefix|ssr)$/
/** As against a name that a test itself calls. */
const CONSTANT = /^(process\.env\.|import\.meta\.env\.|[A-Z_][A-Z\d_]*$)/

export function restoreInSourceTests(path: string): BarPartRestorer {
  return (original, now, followRenames) => {
    const [before, after] = [inSourceTests(path, original), inSourceTests(path, now)]
    const joined = (text: string, spans: Span[]): string => spans.map(({ from, to }) => text.slice(from, to)).join("\n")
    const [was, is] = [joined(original, before), joined(now, after)]
    if (before.length === 0 || squeezed(was) === squeezed(is)) return now
    const tests = followRenames(was, is)
    return tests === is ? now : `${replaced(now, after, "").trimEnd()}\n\n${tests}\n`
  }
}

/** A change that can be told to be the product's stays. Any other could alter what a test runs, so all goes back. */
export function restoreViteConfig(path: string): BarPartRestorer {
  return (original, now) => {
    const [was, is] = [readConfig(path, original), readConfig(path, now)]
    const withTests = was.test && is.test ? replaced(now, [is.test], sourceOf(original, was.test)) : now
    return [now, withTests].find((text) => readConfig(path, text).bar === was.bar) ?? original
  }
}

/** `bar` is the text without what is the product's. */
function readConfig(path: string, text: string): { bar: string; test?: SyntaxNode } {
  const free: Span[] = []
  const fromPackages = new Set<string>()
  let test: SyntaxNode | undefined
  const nodes = ["ImportDeclaration", "Property", "LineComment", "BlockComment", "VariableDeclaration"]
  visitNodes(parserFor(path), text, nodes, (node) => {
    const key = node.name === "Property" ? keyOf(text, node) : ""
    const value = partsOf(node)[1]
    if (key === "test") test ??= node
    else if (key === "plugins" && value?.name === "ArrayExpression")
      free.push(
        ...partsOf(value).filter((call) => fromPackages.has(sourceOf(text, call.firstChild)) && !holdsCode(call)),
      )
    else if (key === "define") free.push(...partsOf(value).filter((each) => CONSTANT.test(keyOf(text, each))))
    else if (key === "alias") free.push(...partsOf(value).filter((alias) => FRESH_ALIAS.test(keyOf(text, alias))))
    else if (node.name === "ImportDeclaration" && !/^["']\./.test(sourceOf(text, node.getChild("String")))) {
      for (const name of sourceOf(text, node).match(/[\w$]+/g) ?? []) fromPackages.add(name)
      free.push(node)
    } else if (PRODUCT_KEY.test(key) || node.name.endsWith("Comment") || isFolderName(text, node)) free.push(node)
    else return true
    return false
  })
  const rest = squeezed(replaced(text, free, ""))
  return { bar: rest.replace(/plugins:\[\]|(resolve:\{)alias:\{\}\}|(alias|define):\{\}/g, ""), test }
}

function holdsCode(node: SyntaxNode): boolean {
  let found = false
  node.cursor().iterate(({ name }) => {
    found ||= name === "ParamList"
  })
  return found
}

/** As `const __dirname = dirname(fileURLToPath(import.meta.url))`, which an alias needs. */
function isFolderName(text: string, node: SyntaxNode): boolean {
  return (
    node.name === "VariableDeclaration" &&
    !holdsCode(node) &&
    /^[^{]*import\.meta\.(url|dirname)[^{]*$/.test(sourceOf(text, node))
  )
}

/** Without what a formatter may change. */
function squeezed(text: string): string {
  return text.replace(/[\s,;]/g, "").replaceAll("'", '"')
}
