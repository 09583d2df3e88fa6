import {
  createScanner,
  findNodeAtLocation,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser"
import { LoopError } from "../../errors.js"
import { plainSpaces } from "../../plan/syntax/phrase.js"
import { badList, MAX_DEPTH, MAX_VALUES, tooDeep, tooLong } from "./entry.js"
import { type DataFile, linesOf } from "./source.js"
import { parseYaml } from "./yaml.js"

const CAUSES: Record<string, string> = {
  InvalidSymbol: "This is not JSON: text needs straight double quotes around it",
  PropertyNameExpected: "A key in double quotes is missing",
  ValueExpected: "A value is missing",
  ColonExpected: "A colon is missing",
  CommaExpected: "A comma is missing before this",
  CloseBraceExpected: "A closing } is missing",
  CloseBracketExpected: "A closing ] is missing",
  EndOfFileExpected: "The list has ended, and more follows",
  InvalidCommentToken: "JSON cannot hold a comment",
  UnexpectedEndOfString: "This quote is not closed on its line",
  InvalidEscapeCharacter: "A backslash in this text must be doubled",
  InvalidCharacter: "A tab or line break in this text must be written \\t or \\n",
}

export function parseJson(source: string, path: string): DataFile {
  const text = plainSpaces(source).replace(/^\uFEFF/, " ")
  refuseHuge(text, path)
  const errors: ParseError[] = []
  const root = parseTree(text, errors, { disallowComments: true, allowTrailingComma: true, allowEmptyContent: true })
  const fail = (offset: number, problem: string): never => {
    const lines = linesOf(source.slice(0, offset))
    const where = `${path}:${lines.length}:${offset - (lines.at(-1)?.at ?? 0) + 1}`
    throw badList(`${where}: ${problem}.`, "Correct the JSON there.")
  }
  const [first] = errors
  if (first) {
    const causes = errors.map(({ error }) => printParseErrorCode(error))
    const comment = errors[causes.indexOf("InvalidCommentToken")]
    const loose = !comment && /^Invalid(Symbol|Character)$/.test(causes[0] ?? "") && asYaml(source, path)
    if (loose) return loose
    fail(first.offset, CAUSES[causes[0] ?? ""] ?? "This is not JSON")
  }
  const nodeAt: (path: (string | number)[]) => Node | undefined = (path) => root && findNodeAtLocation(root, path)
  return {
    value: root && plainValue(root, text, fail),
    replace(path, word) {
      const node = nodeAt(path)
      const quoted = node?.type === "string" || !/^(true|\d)$/.test(word)
      return node && { at: node.offset, end: node.offset + node.length, text: quoted ? `"${word}"` : word }
    },
    prefix(path, added) {
      const node = nodeAt(path)
      if (!node) return undefined
      const [at, end] = [node.offset, node.offset + node.length]
      if (node.type === "string") return { at: at + 1, end: at + 1, text: added }
      return node.children ? undefined : { at, end, text: `"${added}${text.slice(at, end)}"` }
    },
    add(path, key, word) {
      const last = nodeAt(path)?.children?.at(-1)
      if (!last) return undefined
      const before = text.slice(Math.max(0, last.offset - 200), last.offset)
      const gap = /(?:\r\n|\r|\n)?[ \t]*$/.exec(before)?.[0]
      const at = last.offset + last.length
      return { at, end: at, text: `,${gap}"${key}": ${word === "true" ? word : `"${word}"`}` }
    },
  }
}

/** People write JSON with single quotes, bare keys and # comments, all of which YAML reads. */
function asYaml(source: string, path: string): DataFile | undefined {
  try {
    const file = parseYaml(source, path)
    return typeof file.value === "object" ? file : undefined
  } catch (error) {
    if (error instanceof LoopError && error.code !== "install-changed") return undefined
    throw error
  }
}

/** The parser recurses, so this comes first. */
function refuseHuge(text: string, path: string): void {
  const scanner = createScanner(text, true)
  let [depth, values] = [0, 0]
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const mark = text.charAt(scanner.getTokenOffset())
    if ("[{".includes(mark) && ++depth > MAX_DEPTH) throw tooDeep(path)
    if ("]}".includes(mark)) depth = Math.max(0, depth - 1)
    else if (!",:".includes(mark) && ++values > MAX_VALUES) throw tooLong(path)
  }
}

function plainValue(node: Node, text: string, fail: (offset: number, problem: string) => never): unknown {
  if (node.type === "array") return node.children?.map((child) => plainValue(child, text, fail))
  if (node.type === "string") return node.value
  if (node.type !== "object") return text.slice(node.offset, node.offset + node.length)
  const map = new Map<string, unknown>()
  for (const { children: [key, value] = [], offset } of node.children ?? []) {
    if (map.has(key?.value)) fail(offset, "This key is used twice")
    map.set(key?.value, value && plainValue(value, text, fail))
  }
  return map
}
