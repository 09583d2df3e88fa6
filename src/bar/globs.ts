import { homedir } from "node:os"
import { resolve } from "node:path"
import picomatch from "picomatch"
import { globMatcher } from "../workspace/glob.js"
import { inTree } from "../workspace/names.js"

interface Place {
  top: string
  workspace: string
}

export function absolutePath({ workspace }: Place, path: string): string {
  return resolve(workspace, path.replace(/^~(?=$|[\\/])/, homedir()))
}

/** Globs as the user wrote them, made relative to the top of the tree. As in .gitignore, `*.snap` matches at any depth. */
export function fromTop(place: Place, globs: string[]): string[] {
  return globs.flatMap((written) => {
    const { base, glob } = picomatch.scan(written, { unescape: true })
    const folder = inTree(place.top, absolutePath(place, base))
    if (folder === undefined) return []
    const rest = glob && !written.includes("/") ? `**/${glob}` : glob
    const literal = literalGlob(folder)
    // `app/[id]` may be a folder's real name as well as a glob.
    const asTyped = glob && inTree(place.top, absolutePath(place, written))
    return [[literal, rest].filter(Boolean).join("/") || "**", ...(asTyped ? [literalGlob(asTyped)] : [])]
  })
}

/** A glob that matches a folder matches all that is in it. */
export function matcher(globs: string[]): (path: string) => boolean {
  const tests = globs
    .flatMap((glob) => [glob, `${glob.replace(/\/$/, "")}/**`])
    .map((glob) => globMatcher(glob, { nocase: process.platform !== "linux" }))
  return (path) => tests.some((matches) => matches(path))
}

/** Like `matcher`, for globs as the user wrote them. One that starts with `!` takes files out. */
export function selection(place: Place, globs: string[]): (path: string) => boolean {
  const isIn = matcher(
    fromTop(
      place,
      globs.filter((glob) => !glob.startsWith("!")),
    ),
  )
  const isOut = matcher(
    fromTop(
      place,
      globs.flatMap((glob) => (glob.startsWith("!") ? glob.slice(1) : [])),
    ),
  )
  return (path) => isIn(path) && !isOut(path)
}

/** The path that a glob stands for whole, as `docs`, `docs/` and `docs/**` do; undefined if it picks among files. */
export function wholePath(place: Place, written: string): string | undefined {
  const { base, glob } = picomatch.scan(written, { unescape: true })
  return ["", "**", "**/*"].includes(glob) ? absolutePath(place, base) : undefined
}

/** A glob that matches this path alone. */
export function literalGlob(path: string): string {
  return path.replace(/[()[\]{}*?!+@]/g, "\\$&")
}
