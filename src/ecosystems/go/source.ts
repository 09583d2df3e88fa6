// What one Go file imports, names and declares.
import type { SyntaxNode } from "@lezer/common"
import type { SourceFacts } from "../ecosystem.js"
import { joinedPaths, looksLikePath, TAKES_PATH } from "../literals.js"
import { parserOf } from "../parsers.js"
import { childrenOf, sourceOf, visitNodes } from "../syntax.js"

/** Among a file's imports: the other files of its package, which it uses with no import. */
export const OWN_PACKAGE = "."
/** Among a file's imports: what starts a pattern of `//go:embed`. */
export const EMBEDS = "embed:"

const NODES = ["ImportSpec", "LineComment", "CallExpr", "String", "DefName", "FieldName"]
const DECLARING = /^(FunctionDecl|MethodDecl|TypeSpec|FieldDecl|MethodElem|ConstSpec|VarSpec|PackageClause)$/

export function readGo(text: string): SourceFacts {
  const [imports, strings, declares] = [new Set([OWN_PACKAGE]), new Set<string>(), new Set<string>()]
  const joined = new Set<number>()
  const literal = (node: SyntaxNode | null): string => sourceOf(text, node).slice(1, -1)
  const piece = (node: SyntaxNode): string => {
    if (node.name === "BinaryExp") return childrenOf(node).map(piece).join("")
    if (node.name !== "String") return node.name === "ArithOp" ? "" : "*"
    joined.add(node.from)
    return literal(node)
  }
  const name = (pieces: string[]): void => {
    for (const path of joinedPaths(pieces.map((each) => each.replace(/%[\d.]*[sdvq]/g, "*")))) strings.add(path)
  }
  visitNodes(parserOf("go"), text, NODES, (node) => {
    if (node.name === "ImportSpec") {
      imports.add(literal(node.getChild("String")))
      return false
    }
    if (node.name === "LineComment") {
      const [directive, ...words] = sourceOf(text, node).match(/"[^"]*"|`[^`]*`|\S+/g) ?? []
      for (const word of words.map((each) => each.replace(/^["`]|["`]$/g, ""))) {
        if (directive === "//go:embed") imports.add(EMBEDS + word.replace(/^all:/, ""))
        if (directive === "//go:generate" && looksLikePath(word)) name([word.replace(/^-[\w-]+=/, "")])
      }
    } else if (node.name === "CallExpr") {
      const callee = sourceOf(text, node.firstChild?.lastChild ?? node.firstChild)
      const pieces = TAKES_PATH.test(callee) ? childrenOf(node.getChild("Arguments")).filter(isValue).map(piece) : []
      for (const path of callee === "Join" ? [pieces] : pieces.map((each) => [each])) name(path)
    } else if (node.name === "String") {
      const isPath = looksLikePath(literal(node)) || TAKES_PATH.test(sourceOf(text, node.parent?.getChild("DefName")))
      if (isPath && !joined.has(node.from)) name([literal(node)])
    } else if (DECLARING.test(node.parent?.name ?? "")) declares.add(sourceOf(text, node))
    return true
  })
  return { imports: [...imports], strings: [...strings], declares: [...declares] }
}

function isValue({ name }: SyntaxNode): boolean {
  return /^[A-Z]/.test(name) && !name.endsWith("Comment")
}
