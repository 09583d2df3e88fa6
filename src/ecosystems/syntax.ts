// Reading the trees of Lezer's parsers.
import type { Parser, SyntaxNode } from "@lezer/common"

/** Calls `visit` for each node of `text` whose type is among `names`, outer ones first. `false` skips what is inside. */
export function visitNodes(
  parser: Parser,
  text: string,
  names: readonly string[],
  visit: (node: SyntaxNode) => unknown,
): void {
  const wanted = new Set(names)
  parser.parse(text).iterate({ enter: (ref) => !wanted.has(ref.name) || visit(ref.node) !== false })
}

/** The source of a node; empty for none. */
export function sourceOf(text: string, node: SyntaxNode | null | undefined): string {
  return node ? text.slice(node.from, node.to) : ""
}

export function childrenOf(node: SyntaxNode | null | undefined): SyntaxNode[] {
  const children: SyntaxNode[] = []
  for (let child = node?.firstChild; child; child = child.nextSibling) children.push(child)
  return children
}
