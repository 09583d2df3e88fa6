// A copy of a tree has links to that tree's packages and history. While the copy is mounted at the tree's own path, a
// direct link would lead back into the copy. So they go through a link beside the copy, where the tree is then mounted.
import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { statsOf } from "./stamps.js"

/** A tree that has been copied, and the path by which the copy's links reach it. */
export interface Origin {
  top: string
  link: string
}

export const ORIGIN_FOLDER = ".origin"

export function originLink(copy: string): string {
  return join(dirname(copy), ORIGIN_FOLDER, basename(copy))
}

export function linkOrigin(top: string, copy: string): void {
  const link = originLink(copy)
  if (statsOf(link) && readlinkSync(link) === top) return
  mkdirSync(dirname(link), { recursive: true })
  rmSync(link, { force: true })
  symlinkSync(top, link, "junction")
}

/** What `copy` is a copy of, then what that is a copy of, and so on. */
export function originsOf(copy: string, isOurs: (top: string) => boolean): Origin[] {
  const link = originLink(copy)
  if (!isOurs(copy) || !statsOf(link)?.isSymbolicLink()) return []
  const top = readlinkSync(link)
  return statsOf(top)?.isDirectory() ? [{ top, link }, ...originsOf(top, isOurs)] : []
}
