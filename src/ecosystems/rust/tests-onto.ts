// An older version of a Rust file, with the tests that a later one holds.
import { parserOf } from "../parsers.js"
import { edited, editsFor } from "../pieces.js"
import { withExamplesOf } from "./embedded.js"
import { itemsIn, type RustItem } from "./items.js"

export function withTestsOf(work: string, baseline: string): string {
  const old = withExamplesOf(work, baseline)
  const [later, older] = [work, old].map((text) => itemsIn(text, parserOf("rust").parse(text).topNode))
  const edits = editsFor(later?.pieces ?? [], older ?? { pieces: [], start: 0 }, (item, was) => {
    if (item?.forTests) return item.text
    if (was) return was.forTests ? "" : undefined
    return item && testsIn(work, item)
  })
  return edited(old, edits)
}

/** What must stand for a new item of the product, so that the tests in it and on it are compiled and it is not. */
function testsIn(work: string, item: RustItem): string {
  const { name, node, inside, forTests, text } = item
  if (forTests) return text
  if (node.name === "ModItem")
    return inside ? `mod ${name} {\n${inside.pieces.map((each) => testsIn(work, each)).join("\n")}\n}` : text
  if (item.key === "FunctionItem main") return "fn main() {}"
  const above = work
    .slice(Math.max(0, item.from - 20_000), item.from)
    .trimEnd()
    .split("\n")
  const comment = above.slice(above.findLastIndex((line) => !line.trimStart().startsWith("///")) + 1).join("\n")
  return comment.includes("```") && /^\w+$/.test(name) ? `${comment}\n#[cfg(doctest)]\nfn ${name}() {}` : ""
}
