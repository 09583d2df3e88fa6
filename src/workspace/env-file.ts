import { readFileSync, statSync } from "node:fs"
import { LoopError, messageOf } from "../errors.js"

const MAX_BYTES = 256 * 1024
const BLANK = /[^\S\n]*(?:#.*)?(?:\n|$)/y
const NAME = /[^\S\n]*(?:export[^\S\n]+)?([A-Za-z_]\w*)[^\S\n]*=/y
const QUOTED = /[^\S\n]*(?:(['`])([\s\S]*?)\1|"((?:[^"\\]|\\[\s\S])*)")/y
const BARE = /.*/y
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", '"': '"', "\\": "\\" }

/**
 * Reads NAME=value lines. The usual libraries skip a line that they cannot read, which would leave a run without its
 * key at night; here that is an error. No message repeats a value. With `expands`, the caller is to expand `$NAME`, and
 * a dollar sign that is only itself comes as `\$`.
 */
export function readEnvFile(path: string, { expands = false } = {}): Record<string, string> {
  const text = textOf(path).replace(/\r\n?|[\u2028\u2029]/g, "\n")
  const values = new Map<string, string>()
  let at = 0
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at
    const match = pattern.exec(text)
    if (match) at = pattern.lastIndex
    return match
  }
  while (at < text.length) {
    if (take(BLANK)) continue
    const start = at
    const refuse = (why: string, next: string): never => {
      throw new LoopError("bad-env-file", `${path}, line ${text.slice(0, start).split("\n").length}: ${why}.`, next)
    }
    const name = take(NAME)?.[1] ?? refuse("it is not of the form NAME=value", "Correct it, or put # in front.")
    if (name === "UNTILMET_HOME") refuse("UNTILMET_HOME cannot be set here", "Set it where you run `loop`.")
    const [, , literal, escaped] = take(QUOTED) ?? []
    const bare = literal === undefined && escaped === undefined ? (take(BARE)?.[0].split(/\s#/)[0]?.trim() ?? "") : ""
    if (/^["'`‘’“”„]/.test(bare) || !take(BLANK))
      refuse(`the quotes around the value of ${name} are not a plain pair`, "Put the whole value in ' or \" quotes.")
    if (!expands && /\$[{(A-Z_]/.test(escaped?.replace(/\\./g, "") ?? bare))
      refuse(`the value of ${name} uses $, and nothing is expanded here`, "Write it out, in ' quotes if it holds a $.")
    const dollar = expands ? "\\$" : "$"
    const plain = (all: string, character: string): string => (character === "$" ? dollar : (ESCAPES[character] ?? all))
    values.set(name, literal?.replaceAll("$", () => dollar) ?? escaped?.replace(/\\(.)/g, plain) ?? bare)
  }
  if (values.size === 0 && !expands)
    throw new LoopError("bad-env-file", `${path} sets no variable.`, "Write NAME=value lines in it.")
  return Object.fromEntries(values)
}

function textOf(path: string): string {
  try {
    const stats = statSync(path)
    if (!stats.isFile()) throw new Error("it is not a file")
    if (stats.size > MAX_BYTES) throw new Error("it is over 256 kB")
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path))
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException
    if (code === "ENOENT") throw new LoopError("no-such-file", `${path} does not exist.`, "Check the path.")
    const why = code.includes("ENCODING") ? "it is not UTF-8 text" : messageOf(error)
    throw new LoopError("bad-env-file", `${path} cannot be read: ${why}.`, "Give a file of NAME=value lines, in UTF-8.")
  }
}
