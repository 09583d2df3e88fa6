// A list's text, made regular in ways that keep every offset, so that a mark can be put in the file as it was saved.
import { plainSpaces } from "../../plan/syntax/phrase.js"
import type { ListEdit } from "./entry.js"

export interface SourceLine {
  /** Without white space at its end. */
  text: string
  at: number
}

/** A JSON or YAML file. Every scalar is text, so that `007`, `1.10` and `no` reach the worker as they were typed. */
export interface DataFile {
  /** Of maps, arrays and strings. */
  value: unknown
  /** Replaces the scalar at `path`, and keeps its quotes. */
  replace(path: DataPath, word: string): ListEdit | undefined
  /** Puts `text` before the first letter of the string at `path`. */
  prefix(path: DataPath, text: string): ListEdit | undefined
  /** Adds a key to the map at `path`. */
  add(path: DataPath, key: string, word: string): ListEdit | undefined
}

export type DataPath = (string | number)[]

export function linesOf(source: string): SourceLine[] {
  const lines: SourceLine[] = []
  let at = source.startsWith("\uFEFF") ? 1 : 0
  const pieces = plainSpaces(source.slice(at)).split(/(\r\n|\r|\n)/)
  for (const [n, piece] of pieces.entries()) {
    if (n % 2 === 0) lines.push({ text: piece.trimEnd(), at })
    at += piece.length
  }
  return lines
}

export function lineEndOf(source: string): string {
  return /\r\n|\r|\n/.exec(source)?.[0] ?? "\n"
}

/** `source` with all but the part from `at` to `end` turned into spaces. */
export function onlyPart(source: string, at: number, end: number): string {
  const blank = (text: string): string => text.replace(/[^\r\n]/g, " ")
  return blank(source.slice(0, at)) + source.slice(at, end) + blank(source.slice(end))
}
