// The items of a Rust file, and which of them exist only for tests.
import type { SyntaxNode } from "@lezer/common"
import { type Piece, type Pieces, squeezed } from "../pieces.js"
import { childrenOf, sourceOf } from "../syntax.js"

export interface RustItem extends Piece<RustItem> {
  /** Without its attributes. */
  node: SyntaxNode
  name: string
  attributes: string[]
  /** A `#[test]` function, or anything under `#[cfg(test)]`. */
  forTests: boolean
}

const TEST_ATTRIBUTE = /^#\[(\w+::)*(test|rstest|test_case|quickcheck|proptest|bench|\w+_test)\b(?!::)/
const TEST_MACRO = /#\[test\]/

export function itemsIn(text: string, list: SyntaxNode): Pieces<RustItem> {
  const pieces = childrenOf(list).flatMap((whole): RustItem[] => {
    const node = whole.name === "AttributeItem" ? (whole.lastChild ?? whole) : whole
    if (!/Item$|Declaration$|^Macro/.test(node.name)) return []
    const attributes = whole.getChildren("Attribute").map((each) => squeezed(sourceOf(text, each)))
    const name = sourceOf(
      text,
      node.getChild("BoundIdentifier") ?? node.getChild("TypeIdentifier") ?? node.getChild("Identifier"),
    )
    const body = node.getChild("DeclarationList")
    const isUnnamed = /^(Impl|Use)/.test(node.name)
    const label = isUnnamed ? squeezed(text.slice(node.from, body?.from ?? node.to)) : name
    const holdsTests = node.name === "MacroInvocation" && TEST_MACRO.test(sourceOf(text, node))
    const forTests = holdsTests || attributes.some((each) => TEST_ATTRIBUTE.test(each) || isOnlyForTests(each))
    const inside = body ? itemsIn(text, body) : undefined
    const { from, to } = whole
    return [
      { key: `${node.name} ${label}`, from, to, text: text.slice(from, to), node, name, attributes, forTests, inside },
    ]
  })
  // At the start, an item would come before inner attributes, or between another item and its documentation.
  return { pieces, start: list.name === "SourceFile" ? text.length : list.to - 1 }
}

/** `any(test, feature = "x")` is no such attribute: the product has that code too. */
export function isOnlyForTests(attribute: string): boolean {
  const condition = squeezed(attribute).replace(/\b(not|any)\((?:[^()]|\([^()]*\))*\)|"[^"]*"/g, "")
  return /^#!?\[cfg\(.*\b(doc)?test\b/.test(condition)
}
