// Tests that live in a source file: Rust's test modules and functions, and examples in Rust's and Python's comments.
import type { Port } from "./port.js"

interface Span {
  start: number
  end: number
}

const ATTRIBUTES = String.raw`(?:#\[[^\]\n]*\]\s*){0,5}`
const RUST_TEST = new RegExp(
  String.raw`${ATTRIBUTES}#\[(?:cfg\((?!not)[^\]\n]*\btest\b[^\]\n]*\)\]\s*${ATTRIBUTES}(?:pub\s+)?(?<module>mod\s+\w+)\s*|(?:\w+::)?test\]\s*${ATTRIBUTES}(?:async\s+)?(?<test>fn\s+\w+)[^{;]{0,200})(?=\{)`,
  "g",
)
const RUST_TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|\br(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\.[^']*)'|[{}]/g
const RUST_COMMENT = /(?:^[ \t]*\/\/[/!].*\r?\n)+/gm
const DOCSTRING = /"""[\s\S]*?"""|'''[\s\S]*?'''/g

export function mayEmbedTests(path: string): boolean {
  return /\.(rs|py)$/.test(path)
}

/** `now` with the tests in it as `original` has them. */
export function withOriginalTests(path: string, original: string, now: string, port: Port): string {
  const rust = path.endsWith(".rs")
  const merged = withOriginalExamples(original, now, rust, port)
  return rust ? withOriginalRustTests(original, merged, port) : merged
}

export function withoutRustTests(text: string): string {
  return [...rustTests(text).values()].reduceRight((rest, span) => replaced(rest, span, ""), text)
}

function withOriginalRustTests(original: string, now: string, port: Port): string {
  let [merged, tests] = [now, rustTests(now)]
  for (const [name, span] of rustTests(original)) {
    const present = tests.get(name)
    const [was, is] = [textOf(original, span), present ? textOf(merged, present) : ""]
    if (squeezed(was) === squeezed(is)) continue
    const test = port(was, is)
    // A function may belong to an inner module. If it is gone, it is missed by name.
    if (test === is || (!present && name.startsWith("fn"))) continue
    merged = present
      ? replaced(merged, present, test)
      : `${merged.replace(new RegExp(`(#\\[[^\\n]*\\]\\s*)*\\b${name};`), "")}\n${test}\n`
    tests = rustTests(merged)
  }
  return merged
}

/** By `mod name` or `fn name`, in order. Functions inside a test module are part of it. */
function rustTests(text: string): Map<string, Span> {
  const tests = new Map<string, Span>()
  let end = 0
  for (const { 0: head, index: start, groups = {} } of text.matchAll(RUST_TEST)) {
    if (start < end || /\/\/.*$/.test(text.slice(text.lastIndexOf("\n", start) + 1, start))) continue
    const tokens = new RegExp(RUST_TOKEN)
    tokens.lastIndex = start + head.length
    for (let depth = 0, token = tokens.exec(text); token; token = tokens.exec(text)) {
      depth += token[0] === "{" ? 1 : token[0] === "}" ? -1 : 0
      if (depth > 0) continue
      const name = (groups.module ?? groups.test ?? "").replace(/\s+/, " ")
      end = tokens.lastIndex
      if (!tests.has(name)) tests.set(name, { start, end })
      break
    }
  }
  return tests
}

/** A comment goes back to how it was only if an example in it was altered. One that is gone is missed by name. */
function withOriginalExamples(original: string, now: string, rust: boolean, port: Port): string {
  const examplesIn = (comment: string): string[] =>
    (comment.match(rust ? /```[\s\S]*?```/g : />>>.*(?:\n(?![ \t]*(?:>>>|"""|'''|\r?$)).*)*/gm) ?? []).map(squeezed)
  if (!original.includes(rust ? "```" : ">>>")) return now
  const originals = comments(original, rust)
  // The marks that make each line a comment would keep the names in it from being brought up to date.
  const [opened, closed] = [
    (text: string) => text.replace(/\/\/(?=[/!])/g, "\0"),
    (text: string) => text.replaceAll("\0", "//"),
  ]
  return [...comments(now, rust)].reduceRight((merged, [name, span]) => {
    const [old, is] = [originals.get(name), textOf(now, span)]
    const keeps = (comment: string): boolean => examplesIn(comment).every((example) => examplesIn(is).includes(example))
    if (!old || keeps(textOf(original, old))) return merged
    const was = closed(port(opened(textOf(original, old)), opened(is)))
    return keeps(was) ? merged : replaced(merged, span, was)
  }, now)
}

/** Documentation comments, by the name of what each is about, numbered since names repeat. */
function comments(text: string, rust: boolean): Map<string, Span> {
  const found = new Map<string, Span>()
  const counts = new Map<string, number>()
  for (const { 0: comment, index: start } of text.matchAll(rust ? RUST_COMMENT : DOCSTRING)) {
    const end = start + comment.length
    const subject = rust
      ? /\b(?:fn|struct|enum|trait|mod|type|const|macro_rules!) (\w+)/.exec(text.slice(end, end + 500))?.[1]
      : [...text.slice(Math.max(0, start - 2000), start).matchAll(/\b(?:def|class) (\w+)/g)].at(-1)?.[1]
    const name = /^\s*\/\/!/.test(comment) ? "" : (subject ?? "")
    counts.set(name, (counts.get(name) ?? 0) + 1)
    found.set(`${name} ${counts.get(name)}`, { start, end })
  }
  return found
}

function textOf(text: string, { start, end }: Span): string {
  return text.slice(start, end)
}

function replaced(text: string, { start, end }: Span, by: string): string {
  return text.slice(0, start) + by + text.slice(end)
}

function squeezed(text: string): string {
  return text.replace(/\s+/g, "")
}
