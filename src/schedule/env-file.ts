import { statSync } from "node:fs"
import { LoopError } from "../api/basics.js"
import { readSource } from "../api/host.js"

const MAX_BYTES = 256 * 1024
const BLANK = /[^\S\n]*(?:#.*)?(?:\n|$)/y
const NAME = /[^\S\n]*(?:export[^\S\n]+)?([A-Za-z_]\w*)[^\S\n]*=/y
const QUOTED = /[^\S\n]*(?:'([^']*)'|"((?:[^"\\]|\\[\s\S])*)")/y
const BARE = /.*/y
const ESCAPES: Record<string, string> = { n: "\n", '"': '"', "\\": "\\", $: "$" }

/**
 * Reads NAME=value lines. The usual libraries skip a line that they cannot read, which would leave a tick without its
 * key at night; here that is an error. No message repeats a value.
 */
export function readEnvFile(path: string): Record<string, string> {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES)
    throw new LoopError("file-too-large", `${path} is over 256 kB.`, "Give a file of NAME=value lines.")
  const text = readSource(path).replace(/\r\n?|[\u2028\u2029]/g, "\n")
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
    if (name === "UNTILMET_HOME") refuse("UNTILMET_HOME cannot be set here", "Set it where you run `loop cron add`.")
    const [, literal, escaped] = take(QUOTED) ?? []
    const bare = literal === undefined && escaped === undefined ? (take(BARE)?.[0].split(/\s#/)[0]?.trim() ?? "") : ""
    if (/^["'‘’“”„]/.test(bare) || !take(BLANK))
      refuse(`the quotes around the value of ${name} are not a plain pair`, "Put the whole value in ' or \" quotes.")
    if (/\$[{(A-Z_]/.test(escaped?.replace(/\\./g, "") ?? bare))
      refuse(`the value of ${name} uses $, and nothing is expanded here`, "Write it out, in ' quotes if it holds a $.")
    values.set(name, literal ?? escaped?.replace(/\\(.)/g, (all, character) => ESCAPES[character] ?? all) ?? bare)
  }
  if (values.size === 0)
    throw new LoopError("bad-env-file", `${path} sets no variable.`, "Write NAME=value lines in it.")
  return Object.fromEntries(values)
}
