// What source files import, name and declare. Each version of a file is parsed once, and kept by its hash.
import { posix } from "node:path"
import type { Ecosystem, SourceFacts } from "../ecosystems/ecosystem.js"
import { memoized } from "../ecosystems/paths.js"
import { simpleCommands } from "../process/shell-syntax.js"
import { isCode } from "../workspace/kinds.js"
import { baseName } from "../workspace/names.js"
import { PROGRAM } from "../workspace/store.js"
import type { Cache } from "./cache.js"
import { groupedBy, type StoredFiles } from "./tree-files.js"

const NOTHING: SourceFacts = { imports: [], strings: [], declares: [] }
/** A longer file is a bundle or a table, and would take seconds to parse. */
const MAX_PARSED = 500_000

type FactsByKey = Record<string, SourceFacts>

/** What is kept is split by the first digit of the hash, so that a question about one file does not load it all. */
const cacheName = (key: string): string => `sources-${key[0]}`

export function isShellScript(files: StoredFiles, path: string): boolean {
  if (/\.((ba|z)?sh|bats)$/.test(path)) return true
  return !baseName(path).includes(".") && /^#!.*\b(ba|z|da)?sh\b/.test(files.text(path) ?? "")
}

export class Sources {
  private readonly stored = memoized((name) => this.cache.read<FactsByKey>(name) ?? {})
  private readonly used = new Map<string, SourceFacts>()
  private parsed = 0

  constructor(
    readonly ecosystems: Ecosystem[],
    private readonly cache: Cache,
  ) {}

  ecosystemOf(path: string): Ecosystem | undefined {
    return this.ecosystems.find((ecosystem) => ecosystem.isSource(path))
  }

  isCode(files: StoredFiles, path: string): boolean {
    if (isCode(path) || path.endsWith(".bats") || this.ecosystemOf(path)) return true
    return files.entry(path)?.mode === PROGRAM && !baseName(path).includes(".")
  }

  factsOf(files: StoredFiles, path: string): SourceFacts {
    const entry = files.entry(path)
    if (!entry) return NOTHING
    const key = entry.id + posix.extname(path)
    const known = this.used.get(key) ?? this.stored(cacheName(key))[key]
    if (!known) this.parsed++
    const facts = known ?? this.parse(files, path)
    this.used.set(key, facts)
    return facts
  }

  /** Keeps what has been asked for, and so drops the versions of files that are gone. */
  save(): void {
    // Writing them all again costs more than parsing a few again.
    if (this.parsed * 200 > this.used.size) {
      const parts = groupedBy(this.used, ([key]) => cacheName(key))
      for (const [name, facts] of parts) this.cache.write(name, Object.fromEntries(facts))
    }
    this.parsed = 0
  }

  /** Like `factsOf`, without loading all that is kept. */
  parse(files: StoredFiles, path: string): SourceFacts {
    const text = files.text(path) ?? ""
    if (text.length > MAX_PARSED || text.includes("\0")) return { ...NOTHING, strings: originsOf(text) }
    const facts =
      this.ecosystemOf(path)?.readSource(path, text) ??
      (isShellScript(files, path) ? readShell(text) : readAnyLanguage(text))
    return { ...facts, strings: [...facts.strings, ...originsOf(text)] }
  }
}

/** The head of a generated file names its generator and what it was made from, which share its role. */
function originsOf(text: string): string[] {
  const head = text
    .slice(0, 600)
    .split("\n", 6)
    .filter((line) => /^\s*(\/\/|#|\/?\*|--|""")/.test(line))
    .join("\n")
  return /generated|do not edit/i.test(head) ? (head.match(/[\w./-]+\.[a-z]\w*/g) ?? []) : []
}

function readShell(text: string): SourceFacts {
  const words = simpleCommands(text).flatMap(({ words, redirections, assignments }) => [
    ...(/^(echo|printf|cd)$/.test(words[0] ?? "") ? [] : words),
    ...redirections,
    ...Object.values(assignments),
  ])
  // What leads a path, as in "$here/lib.sh", is most often the script's own folder or the project's.
  const strings = words.map((word) => word.replace(/^.*(\$\w+|[)}])\/(?=[^$]*$)/, "").replace(/\/[^/]*\$.*/, "/"))
  return { imports: [], strings: [...new Set(strings)], declares: namesAfter(/^(?:function )?(\w+) ?\(\)/gm, text) }
}

function readAnyLanguage(text: string): SourceFacts {
  return {
    imports: [],
    strings: namesAfter(/["']([\w./*-]{1,200})["']/g, text),
    declares: namesAfter(/\b(?:def|function|func?|sub|class|module) +(?:self\.)?(\w+)/g, text),
  }
}

function namesAfter(pattern: RegExp, text: string): string[] {
  return [...new Set(Array.from(text.matchAll(pattern), ([, name = ""]) => name))]
}
