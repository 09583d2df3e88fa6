// What one Java file declares and uses. Kotlin, Groovy and Scala are read by their words alone.

import type { SourceFacts } from "../ecosystem.js"
import { parserOf } from "../parsers.js"
import { sourceOf, visitNodes } from "../syntax.js"

const DECLARING = /^((Class|Interface|Enum|Record|Method|AnnotationType)Declaration|EnumConstant|RecordComponent)$/

/** A class needs no import in its own package, so `imports` has each type's name under every package that is in scope. */
export function readJvmSource(path: string, text: string): SourceFacts {
  const own = /^\s*package\s+([\w.]+)/m.exec(text)?.[1]
  const written = Array.from(text.matchAll(/^\s*import\s+(?:static\s+)?([\w.]+\*?)/gm), ([, name = ""]) => name)
  const scopes = [own ? `${own}.` : "", ...written.flatMap((name) => /^([a-z\d_.]+)\*$/.exec(name)?.[1] ?? [])]
  const { types, strings, declares } = path.endsWith(".java") ? readJava(text) : readWords(text)
  const implied = [...new Set(types)].flatMap((type) => scopes.map((scope) => scope + type))
  return {
    imports: [...new Set([...written, ...implied])],
    strings: [...new Set(strings.filter((each) => /^\S{2,200}$/.test(each)).map((each) => each.replace(/^\//, "")))],
    declares: [...new Set(declares)],
  }
}

type Words = Record<"types" | "strings" | "declares", string[]>

function readJava(text: string): Words {
  const words: Words = { types: [], strings: [], declares: [] }
  visitNodes(parserOf("java"), text, ["TypeName", "Identifier", "StringLiteral", "Definition"], (node) => {
    const source = sourceOf(text, node)
    if (node.name === "StringLiteral") words.strings.push(source.slice(1, -1))
    else if (node.name !== "Definition") words.types.push(...(/^[A-Z].*[a-z]/.test(source) ? [source] : []))
    else if (DECLARING.test(node.parent?.name ?? "") || node.parent?.parent?.name === "FieldDeclaration")
      words.declares.push(source)
  })
  return words
}

function readWords(text: string): Words {
  const all = (pattern: RegExp): string[] => Array.from(text.matchAll(pattern), ([, word = ""]) => word)
  return {
    types: all(/\b([A-Z]\w*)/g),
    strings: all(/"([^"\n]*)"/g),
    declares: all(/\b(?:class|interface|object|trait|typealias|fun|def|va[lr])\s+(?:<[^>\n]*>\s*)?(?:\w+\.)?(\w+)/g),
  }
}
