// When the work renames or moves what a test uses, the original test cannot even load, which says nothing of what it
// expects. So the clean copy runs the original with those names and imports brought up to date, and nothing else.
import { bareModule, type Import, importsOf, moduleWords } from "./import-statements.js"

/** The names that a file of the work declared, and those that it declares now. Absent where there is no such file. */
export interface Declarations {
  path: string
  before?: string[]
  after?: string[]
}

/** What one file of the work no longer declares, and what it newly does. */
interface NameChanges {
  words: string[]
  gone: Set<string>
  come: Set<string>
  deleted: boolean
  added: boolean
}

/** `now` is the worker's version of the test, which says what the new names are. */
export type FollowRenames = (original: string, now: string) => string

const TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|#[ \t].*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w$]+|\S/g
const RUST_PATH = /\b\w+(?:::\w+)+/g
const EXPORT_SYNTAX = /^(?:export(?: default)?|module\.exports =) |^["']use strict["'];?\s*/gm

export function renameFollower(sources: Declarations[]): FollowRenames {
  const changes = sources.map(nameChangesOf)
  const [gone, come] = [changes.flatMap((change) => [...change.gone]), changes.flatMap((change) => [...change.come])]
  return (original, now) => {
    const renames = renamesIn(original, now, new Set(gone), new Set(come))
    const renamed = renames.size > 0 ? original.replace(TOKEN, (token) => renames.get(token) ?? token) : original
    const updated = withPathsOf(now, withImportsOf(now, renamed, changes, renames), changes)
    return updated.replace(EXPORT_SYNTAX, "") === now.replace(EXPORT_SYNTAX, "") ? now : updated
  }
}

function nameChangesOf({ path, before, after }: Declarations): NameChanges {
  const [was, is] = [new Set(before), new Set(after)]
  return {
    words: moduleWords(path),
    gone: new Set([...was].filter((name) => !is.has(name))),
    come: new Set([...is].filter((name) => !was.has(name))),
    deleted: after === undefined,
    added: before === undefined,
  }
}

/** Pairs each name that the work dropped with the new one that the test now has in the most similar places. */
function renamesIn(original: string, now: string, gone: Set<string>, come: Set<string>): Map<string, string> {
  const dropped = placesOf(original, (name) => gone.has(name) && !come.has(name))
  const used = new Set(original.match(TOKEN))
  const fresh = dropped.size > 0 ? placesOf(now, (name) => come.has(name) && !used.has(name)) : new Map()
  const renames = new Map<string, string>()
  for (const [name, places] of dropped) {
    const likeness = (other: string): number => [...places].filter((place) => fresh.get(other)?.has(place)).length
    const [best] = [...fresh.keys()].sort((a, b) => likeness(b) - likeness(a))
    if (best === undefined || likeness(best) === 0) continue
    renames.set(name, best)
    fresh.delete(best)
  }
  return renames
}

/** For each wanted name, the runs of tokens that follow it and that lead up to it. */
function placesOf(text: string, wanted: (name: string) => boolean): Map<string, Set<string>> {
  const tokens: string[] = text.match(TOKEN) ?? []
  const places = new Map<string, Set<string>>()
  for (const [at, token] of tokens.entries()) {
    if (!wanted(token)) continue
    const around = [1, 3, 6].flatMap((n) => [
      `>${tokens.slice(at + 1, at + 1 + n)}`,
      `<${tokens.slice(Math.max(0, at - n), at)}`,
    ])
    const known = places.get(token) ?? new Set()
    for (const place of around) known.add(place)
    places.set(token, known)
  }
  return places
}

/** `test` with each import replaced by those of `now` that bind the same names to the same things. */
function withImportsOf(now: string, test: string, changes: NameChanges[], renames: Map<string, string>): string {
  const [originals, candidates] = [importsOf(test), importsOf(now)]
  const used = new Set(test.match(TOKEN))
  const placed = new Set<Import>()
  const formerly = new Map(Array.from(renames, ([from, to]) => [to, from]))
  const keepsMeaning = (next: Import): boolean =>
    [...next.names].every(([name, source]) => {
      const old = originals.find(({ names }) => names.has(name) || names.has(formerly.get(name) ?? ""))
      if (!old) return !used.has(name)
      const same = bareModule(old.module) === bareModule(next.module)
      return (
        (old.names.get(name) ?? "*") === source &&
        (same || hasMoved(formerly.get(source) ?? source, source, old, next, changes))
      )
    })
  let updated = test
  for (const old of originals) {
    const successors = candidates.filter(({ names }) =>
      [...old.names.keys()].some((name) => names.has(renames.get(name) ?? name)),
    )
    if (successors.length === 0 || !successors.every(keepsMeaning)) continue
    const text = successors.flatMap((next) => (placed.has(next) ? [] : next.text)).join("\n")
    for (const next of successors) placed.add(next)
    updated = updated.replace(old.text, () => text)
    // Mocks name the module too.
    const [only, ...others] = successors
    if (only && others.length === 0 && old.module.includes("/"))
      for (const quote of `"'`)
        updated = updated.replaceAll(quote + old.module + quote, () => quote + only.module + quote)
  }
  return updated
}

/** Rust names a module where it uses it, with no import. */
function withPathsOf(now: string, test: string, changes: NameChanges[]): string {
  const paths = new Set(now.match(RUST_PATH))
  return test.replace(RUST_PATH, (path) => {
    const name = path.slice(path.lastIndexOf(":") + 1)
    if (paths.has(path) || !changes.some(({ gone }) => gone.has(name))) return path
    const homes = changes.flatMap(({ come, words }) => (come.has(name) ? `::${words.at(-1)}::${name}` : []))
    return [...paths].find((other) => homes.some((home) => `::${other}`.endsWith(home))) ?? path
  })
}

/** Whether the name has left the module that `old` names, for one of the work's that `next` names. */
function hasMoved(was: string, is: string, old: Import, next: Import, changes: NameChanges[]): boolean {
  const named = ({ module }: Import): NameChanges[] => {
    const last = moduleWords(module).at(-1)
    return changes.filter(({ words }) => last === undefined || words.length === 0 || words.slice(-2).includes(last))
  }
  return (
    named(old).some(({ gone, deleted }) => deleted || gone.has(was)) &&
    named(next).some(({ come, added }) => come.has(is) || (added && is === "*"))
  )
}
