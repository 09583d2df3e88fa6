// What in a failed check's output suggests that it never got as far as the work. None of it is proof: see run/broken.ts.
import { simpleCommands } from "../process/shell-syntax.js"
import type { CheckOutcome } from "./outcome.js"

const REJECTS =
  /\b(un(recogni[sz]ed|known|expected|supported)|invalid|illegal|bad|no such|not (defined|expected|recogni[sz]ed|enough)|(requires|expected) (an?|one))\b/i
const RUNS_TESTS = /^(\S*\/)?(go|cargo|npm|pnpm|yarn|dotnet|swift) test /
const OF_USAGE = /\b(option|flag|argument|switch|parameter|(sub)?command)s?\b/i

export interface RejectedWord {
  word: string
  /** The line of output that rejects it. */
  line: string
  /** It is an option of `go test`, `cargo test` or their like, which hand it to a program built from the project. */
  isTestOption: boolean
}

/** The word of `command` that its output complains of. */
export function rejectedWord(command: string, { output, tests }: CheckOutcome): RejectedWord | undefined {
  if (tests?.counts.passed) return undefined
  // A line that ends in a colon goes on in the next.
  const lines = output
    .replace(/:\n\s*/g, ": ")
    .split("\n")
    .filter((line) => line.length < 500 && REJECTS.test(line))
  for (const { words } of lines.length > 0 ? simpleCommands(command) : []) {
    for (const word of words.slice(1)) {
      const line = lines.find((each) => names(each, word))
      if (line)
        return { word, line: line.trim(), isTestOption: RUNS_TESTS.test(words.join(" ")) && word.startsWith("-") }
    }
  }
  return undefined
}

/** Tools quote `--no-such` as `no-such`, `--noSuch` or `--such`, and one letter of `-qz` as `-- 'z'`. */
function names(line: string, word: string): boolean {
  const [name = ""] = word.split("=")
  const complaint = line.slice(REJECTS.exec(line)?.index)
  const letter = /option -- '?(\w)\b/.exec(complaint)?.[1]
  if (letter) return /^-\w+$/.test(name) && name.includes(letter)
  const tokens = (text: string): string[] => text.match(/[\w-]+/g) ?? []
  if (/^-+\w/.test(name) && tokens(line).includes(name)) return OF_USAGE.test(line) || /not expected/.test(line)
  const spellings = [name, name.replace(/^--no-/, "")].map(letters)
  const quoted = [...complaint.matchAll(/(?:["'`‘]|: )([\w-]+)(?:["'`’]|$)/g)].map(([, text = ""]) => text)
  return OF_USAGE.test(line) && letters(name) !== "" && quoted.some((text) => spellings.includes(letters(text)))
}

export function letters(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\d]/gu, "")
}

/** The last lines of a watcher say what it waits for. */
export function saysItWatches({ output }: CheckOutcome): boolean {
  return output
    .trimEnd()
    .split("\n")
    .slice(-6)
    .some(
      (line) => /\b(wait|watch)ing for (\w+ )?changes\b|^\s*watch usage\b/i.test(line) && !/[✓✔✖]|\bok\b/.test(line),
    )
}

/** Whether `again` is `first` said over, as a runner says it each time that a file changes. */
export function repeats(first: string, again: string): boolean {
  const countsOf = (text: string): Map<string, number> => {
    const counts = new Map<string, number>()
    for (const line of text.replace(/[\d.]+/g, "0").split("\n"))
      if (line.trim()) counts.set(line, (counts.get(line) ?? 0) + 1)
    return counts
  }
  const [before, after] = [countsOf(first), countsOf(again)]
  return [...before].filter(([line, count]) => (after.get(line) ?? 0) >= 2 * count).length > before.size / 2
}

/** Of a `fetch` that reached nobody, Node's TAP keeps only "fetch failed". */
const REFUSED =
  /fetch failed|ECONNREFUSED|CONNECTION_REFUSED|connection ?refused|(could not|couldn't|cannot|can't|failed to) connect/i
const ADDRESS =
  /(?:\bport[ =]|(?:\.\d+|localhost|::1\]?|\.[a-z]+)(?::|', ))(\d{2,5})\b(?!:\d)|(\/[\w./-]*(?:\.sock|\.s\.PGSQL\.\d+))\b/gi

export interface RefusedConnection {
  /** A port, or a socket's path. Empty where the output gives none. */
  address: string
  line: string
}

/** The connection that a check failed for want of. One that was only logged on the way, or that a test expects, is not it. */
export function refusalIn({ output, failures = [] }: CheckOutcome): RefusedConnection | undefined {
  const messages = failures.map(({ message }) => message).filter(Boolean)
  const isCause = (text: string): boolean =>
    /refused|connect|fetch failed/i.test(text) && !/\b(assert|expect)/i.test(text)
  if (messages.length > 0 && !messages.some(isCause)) return undefined
  const all = output.trimEnd().split("\n")
  const lines = [...messages.flatMap((text) => text.split("\n")), ...(messages.length > 0 ? all : all.slice(-40))]
  const refusals = lines
    .filter((line) => line.length < 1000 && REFUSED.test(line) && isCause(line))
    .map((line) => ({ line: line.trim(), address: [...line.matchAll(ADDRESS)].at(-1)?.slice(1).find(Boolean) ?? "" }))
  return refusals.find(({ address }) => address) ?? refusals[0]
}
