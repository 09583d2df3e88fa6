// What one Rust file declares, includes and uses.
import type { SyntaxNode } from "@lezer/common"
import type { SourceFacts } from "../ecosystem.js"
import { parserOf } from "../parsers.js"
import { flattened } from "../pieces.js"
import { sourceOf } from "../syntax.js"
import { isOnlyForTests, itemsIn, type RustItem } from "./items.js"

/**
 * One of a file's `imports`. A `mod` is named by its path under the file's own module, a `file` and a `doc` by their
 * paths from the file's folder, and a `crate` by name. `tests` says that the file is for tests alone.
 */
export interface RustImport {
  kind: "mod" | "file" | "doc" | "crate" | "tests"
  name: string
  forTests: boolean
}

const DECLARING =
  /^(FunctionItem|StructItem|EnumItem|UnionItem|TraitItem|TypeItem|ConstItem|StaticItem|ModItem|MacroDefinition|FieldDeclaration|EnumVariant)$/
const INCLUDE = /(\bdoc\s*=\s*)?\binclude(?:_str|_bytes)?!\s*\(\s*$/

export function readRust(text: string): SourceFacts {
  const tree = parserOf("rust").parse(text)
  const items = itemsIn(text, tree.topNode).pieces
  const tests = flattened(items).filter((item) => item.forTests)
  const testStarts = new Map(tests.map(({ from, to }) => [from, to]))
  const imports = modulesIn(items, "", false)
  if (tree.topNode.getChildren("InnerAttribute").some((each) => isOnlyForTests(sourceOf(text, each))))
    imports.push({ kind: "tests", name: "", forTests: true })
  const strings: { value: string; forTests: boolean }[] = []
  const declares = new Set<string>()
  let testsEnd = 0
  tree.iterate({
    enter({ name, node, from, to }) {
      testsEnd = Math.max(testsEnd, testStarts.get(from) ?? 0)
      const forTests = from < testsEnd
      if (DECLARING.test(name) && !forTests) declares.add(nameOf(text, node))
      if (name === "ScopeIdentifier" || (name === "BoundIdentifier" && node.parent?.name === "ExternCrateDeclaration"))
        imports.push({ kind: "crate", name: text.slice(from, to), forTests })
      if (name !== "String" && name !== "RawString") return
      const value = text.slice(from, to).replace(/^[a-z]*#*"|"#*$/g, "")
      const include = INCLUDE.exec(text.slice(Math.max(0, from - 60), from))
      if (include) imports.push({ kind: include[1] ? "doc" : "file", name: value, forTests: forTests || !!include[1] })
      else if (/^\S{2,200}$/.test(value)) strings.push({ value: value.replace(/^\{\w*\}\//, ""), forTests })
    },
  })
  const usesOf = (inTests: boolean): Pick<SourceFacts, "imports" | "strings"> => ({
    imports: [
      ...new Set(imports.flatMap(({ kind, name, forTests }) => (forTests === inTests ? `${kind} ${name}` : []))),
    ],
    strings: [...new Set(strings.flatMap(({ value, forTests }) => (forTests === inTests ? value : [])))],
  })
  const hasTests = tests.length > 0 || imports.some(({ forTests }) => forTests) || /^\s*\/\/[/!] ?```/m.test(text)
  return { ...usesOf(false), declares: [...declares], ...(hasTests && { inTests: usesOf(true) }) }
}

export function importOf(written: string, forTests = false): RustImport {
  const at = written.indexOf(" ")
  return { kind: written.slice(0, at) as RustImport["kind"], name: written.slice(at + 1), forTests }
}

function modulesIn(items: RustItem[], prefix: string, inTests: boolean): RustImport[] {
  return items.flatMap(({ node, name, attributes, inside, text, ...item }): RustImport[] => {
    const forTests = inTests || item.forTests
    // The parser sees only tokens in a macro such as `cfg_if!`.
    if (node.name === "MacroInvocation")
      return Array.from(text.matchAll(/\bmod (\w+);/g), (match) => ({ kind: "mod", name: prefix + match[1], forTests }))
    if (node.name !== "ModItem") return []
    const folder = prefix + name.replace(/^r#/, "")
    if (inside) return modulesIn(inside.pieces, `${folder}/`, forTests)
    const path = /\bpath="([^"]+)"/.exec(attributes.join())?.[1]
    return [path ? { kind: "file", name: prefix + path, forTests } : { kind: "mod", name: folder, forTests }]
  })
}

function nameOf(text: string, node: SyntaxNode): string {
  const kinds = ["BoundIdentifier", "FieldIdentifier", "TypeIdentifier", "Identifier"]
  const names = kinds.flatMap((kind) => node.getChild(kind) ?? [])
  return sourceOf(text, names.sort((a, b) => a.from - b.from)[0])
}
