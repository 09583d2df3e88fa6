// The commands of a CMake file, nested by its blocks.
import type { Piece, Pieces } from "../pieces.js"

export interface CMakeCommand extends Piece<CMakeCommand> {
  /** In lower case. */
  name: string
  /** As written, with their quotes. */
  words: string[]
  /** Where the command itself ends. A block, such as `if`, goes on to its `endif`. */
  headEnd: number
}

export const CMAKE_FILE = /(^|\/)CMakeLists\.txt$|\.cmake$/
const TOKEN = /#\[(=*)\[[\s\S]*?\]\1\]|#.*|\[(=*)\[[\s\S]*?\]\2\]|[()]|(?:"(?:[^"\\]|\\[\s\S])*"|\\.|[^\s()#"\\])+/g
const BLOCK = /^(if|foreach|while|function|macro|block)$/
const MAX_DEPTH = 100

export function readCMake(text: string): Pieces<CMakeCommand> {
  const top: Pieces<CMakeCommand> = { pieces: [], start: 0 }
  const open: CMakeCommand[] = []
  for (const command of commandsIn(text)) {
    const block = open.at(-1)
    if (block && command.name === `end${block.name}`) {
      Object.assign(block, { to: command.to, text: text.slice(block.from, command.to) })
      open.pop()
      continue
    }
    ;(block?.inside ?? top).pieces.push(command)
    if (!BLOCK.test(command.name) || open.length >= MAX_DEPTH) continue
    command.inside = { pieces: [], start: command.to }
    open.push(command)
  }
  return top
}

export function unquoted(word: string): string {
  return word.replace(/^"([\s\S]*)"$/, "$1")
}

function* commandsIn(text: string): Generator<CMakeCommand> {
  let [name, from, depth, words] = ["", 0, 0, [] as string[]]
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token.startsWith("#")) continue
    if (depth === 0) {
      if (token === "(") depth = 1
      else [name, from, words] = [token.replace("\ufeff", "").toLowerCase(), index, []]
      continue
    }
    depth += token === "(" ? 1 : token === ")" ? -1 : 0
    if (depth > 0) words.push(token)
    else
      yield {
        key: keyOf(name, words),
        name,
        words,
        from,
        to: index + 1,
        headEnd: index + 1,
        text: text.slice(from, index + 1),
      }
  }
}

/** A command is known by what it is about: its target, test, variable or condition. */
function keyOf(name: string, words: string[]): string {
  const [first = "", second = ""] = words.map(unquoted)
  if (/^(if|elseif|while)$/.test(name)) return `${name} ${words.join(" ")}`
  if (/^(add_(compile_|link_)?(definitions|options)|link_libraries|project)$/.test(name)) return name
  if (/^(list|string|file|set_property)$/.test(name)) return `${name} ${first} ${second}`
  return `${name} ${first === "NAME" ? second : first}`
}
