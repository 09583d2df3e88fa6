// Shows a copy of a tree at the tree's own path, so that CMake's caches, editable installs and absolute links, which
// all hold that path, lead into the copy.
import { mkdirSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { tryReadText, writeWhole } from "../../state/files.js"
import { stateHome } from "../../state/home.js"
import { inTree, liesIn } from "../names.js"
import { type Origin, originsOf } from "../origin.js"
import { realPath } from "../repository.js"
import { scratchHome } from "../scratch.js"
import { statsOf } from "../stamps.js"
import type { Layout, Mount, Rule, Sandbox } from "./confinement.js"

/** For the programs that work in `top`, if that is a loop's git worktree or a parallel part's. */
export function worktreeMount(sandbox: Sandbox, top: string, env: NodeJS.ProcessEnv): Mount | undefined {
  const origins = worktreeOrigins(top, env)
  if (origins.length === 0 || !canCover(sandbox, top, origins)) return undefined
  return { dir: top, covers: origins.map(({ top }) => top), origins, pointers: gitPointers(top, origins) }
}

/** Only the state folder is believed: anywhere else a worker could have made the link. */
export function worktreeOrigins(top: string, env: NodeJS.ProcessEnv): Origin[] {
  const state = realPath(stateHome(env))
  return originsOf(top, (copy) => liesIn(copy, state))
}

/** A tree that holds the state folder or the temp folder cannot be covered: the copy itself, and our files, are there. */
export function canCover(sandbox: Sandbox, dir: string, origins: Origin[]): boolean {
  const places = [dir, scratchHome(), ...origins.map(({ link }) => link)]
  return sandbox.kind === "bubblewrap" && !origins.some(({ top }) => places.some((place) => liesIn(place, top)))
}

/** Where a program under the mount finds what is now at `path`. */
export function throughOrigin(path: string, origins: Origin[]): string {
  const origin = origins.find(({ top }) => liesIn(path, top))
  return origin ? join(origin.link, inTree(origin.top, path) ?? "") : path
}

/** `layout` with the copy in the place of each tree that it covers. What it says of the copy holds there too. */
export function mountedLayout(layout: Layout, mount: Mount): Layout {
  const { dir, covers, origins, overlay, pointers = [] } = mount
  const moved = (from: string, to: string, rules = layout.rules): Rule[] =>
    rules.flatMap((rule) => {
      const name = inTree(from, rule.path)
      return name ? [{ ...rule, path: join(to, name), source: rule.source ?? rule.path }] : []
    })
  const pointed = pointers.map(({ name, file }): Rule => ({ path: join(dir, name), access: "read", source: file }))
  const own = [...layout.rules.filter(({ path }) => !covers.some((top) => liesIn(path, top))), ...pointed]
  const access = own.findLast(({ path }) => liesIn(dir, path))?.access ?? layout.base

  const copies = covers.flatMap((top): Rule[] => {
    // A mask needs something to cover, and would otherwise make it. The copy's `.git` is not the tree's.
    const masks = layout.rules.flatMap((rule): Rule[] => {
      const name = rule.access === "none" && inTree(top, rule.path)
      if (!name || /^\.git(\/|$)/.test(name)) return []
      return [{ ...rule, source: overlay?.shows(name) ? rule.path : join(dir, name) }]
    })
    return [{ path: top, access, source: dir, overlay }, ...(overlay ? [] : moved(dir, top, own)), ...masks]
  })
  const originals = origins.flatMap(({ top, link }): Rule[] => {
    const git = join(top, ".git")
    // Of the tree itself only its history may be written, so nothing is written through a link to its packages.
    const history: Rule[] = layout.base === "write" && pointers.length > 0 ? [{ path: git, access: "write" }] : []
    const kept = layout.rules.filter(({ path, access }) => access === "none" || liesIn(path, git))
    return [
      { path: dirname(link), access: "none" },
      { path: link, access: "read", source: top },
      ...moved(top, link, [...history, ...kept]),
    ]
  })
  const latest = new Map([...own, ...copies, ...originals].map((rule) => [rule.path, rule]))
  return { ...layout, rules: [...latest.values()].sort((a, b) => a.path.length - b.path.length) }
}

/** Stand-ins for the files by which a worktree finds its history, which lies in a tree that the mount covers. */
function gitPointers(top: string, origins: Origin[]): Mount["pointers"] {
  const isLinked = statsOf(join(top, ".git"))?.isFile()
  const [name, prefix] = isLinked ? [".git", "gitdir: "] : [".git/objects/info/alternates", ""]
  const named = tryReadText(join(top, name))?.trim().slice(prefix.length)
  if (!named) return []
  const text = `${prefix}${throughOrigin(resolve(top, named), origins)}\n`
  const file = join(dirname(origins[0]?.link ?? top), ".git-pointer")
  mkdirSync(dirname(file), { recursive: true })
  if (tryReadText(file) !== text) writeWhole(file, text)
  return [{ name, file }]
}
