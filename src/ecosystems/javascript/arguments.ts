// Reading a command's arguments.
import { baseName } from "../../workspace/names.js"

export interface Arguments {
  /** The words that are neither a flag nor a flag's value. */
  operands: string[]
  /** The words from the first operand on, as they were. */
  rest: string[]
  has(...flags: string[]): boolean
  values(...flags: string[]): string[]
}

/**
 * Flags are named without dashes. `valued` matches those whose value may be the next word. With `ownOnly`, flags after
 * the first operand are left to the program that it names.
 */
export function readArguments(words: string[], valued: RegExp, ownOnly = false): Arguments {
  const [operands, flags]: [string[], [string, string | undefined][]] = [[], []]
  let first = words.length
  for (let n = 0; n < words.length && !(ownOnly && operands.length > 0); n++) {
    const word = words[n] ?? ""
    const [, flag, value] = /^--?([^=]*)(?:=(.*))?$/s.exec(word) ?? []
    if (flag === undefined) {
      first = Math.min(first, n)
      operands.push(word)
    } else flags.push([flag, value ?? (valued.test(flag) && !words[n + 1]?.startsWith("-") ? words[++n] : undefined)])
  }
  return {
    operands,
    rest: words.slice(first),
    has: (...names) => flags.some(([flag]) => names.includes(flag)),
    values: (...names) => flags.flatMap(([flag, value]) => (names.includes(flag) && value ? value : [])),
  }
}

/** "jest" for `jest`, `node_modules/.bin/jest`, `node_modules/jest/bin/jest.js` and `jest@29`. */
export function programName(word = ""): string {
  const installed = /node_modules\/(?:@[^/]+\/)?([^./][^/]*)\//.exec(word)?.[1]
  if (installed) return installed === "typescript" ? "tsc" : installed
  // A script of the project's own is not the tool that it is named after.
  if (/^(?![/$@]).*\//.test(word) && !word.includes("node_modules/")) return ""
  return baseName(word).replace(/^_|\.(cmd|exe)$|(?<=.)@.*$/g, "")
}
