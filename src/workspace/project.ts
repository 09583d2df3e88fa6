// What a project's own files say about it. The worker may have broken any of them, so nothing here throws.

import { existsSync, readFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { isFile } from "../plan/imports.js"
import { parseObject } from "../state/files.js"

export interface PackageJson {
  scripts?: Record<string, unknown>
  dependencies?: Record<string, unknown>
  devDependencies?: Record<string, unknown>
  packageManager?: unknown
  workspaces?: unknown
}

/** Empty for a file that cannot be read. */
export function textOf(path: string): string {
  try {
    return isFile(path) ? new TextDecoder().decode(readFileSync(path)) : ""
  } catch {
    return ""
  }
}

export function manifestOf(dir: string): PackageJson | undefined {
  return parseObject<PackageJson>(textOf(join(dir, "package.json")))
}

export function scriptOf(dir: string, name: string): string | undefined {
  const script = manifestOf(dir)?.scripts?.[name]
  return typeof script === "string" ? script : undefined
}

export function makefileOf(dir: string): string {
  return textOf(join(dir, "GNUmakefile")) || textOf(join(dir, "makefile")) || textOf(join(dir, "Makefile"))
}

/** `dir` and every folder above it, nearest first. */
export function ancestors(dir: string): string[] {
  const here = resolve(dir)
  return dirname(here) === here ? [here] : [here, ...ancestors(dirname(here))]
}

/** The nearest folder, from `dir` upwards, that holds one of `names`. */
export function nearest(dir: string, ...names: string[]): string | undefined {
  return ancestors(dir).find((folder) => names.some((name) => existsSync(join(folder, name))))
}
