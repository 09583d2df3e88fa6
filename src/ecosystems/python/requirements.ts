// The packages that a tree's manifests, requirements files and lock files ask for.
import { parseObject } from "../../state/files.js"
import { baseName, parentOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"
import { distributionIn, MANIFESTS } from "./distribution.js"
import { settingsIn, tableAt } from "./settings.js"

export interface Requirement {
  name: string
  extras: string[]
  /** Where it asks for exactly one. */
  version?: string
  /** It is to be installed from a folder, a file or a repository. */
  isDirect: boolean
}

export const REQUIREMENTS_FILE = /(^|\/)(([\w-]*requirements|constraints)[\w.-]*|requirements\/[^/]+)\.(txt|in)$/

/** As PEP 503 compares names. */
export function normalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, "-")
}

/** One line in the syntax of PEP 508 or of pip's requirements files. None for an option or a comment. */
export function requirementIn(line: string): Requirement[] {
  const archive = /#egg=([\w.-]+)|([\w.]+)-\d[^/\s]*\.(?:whl|tar\.gz)\b/.exec(line)
  if (archive) return [{ name: normalName(archive[1] ?? archive[2] ?? ""), extras: [], isDirect: true }]
  const [, name, extras = "", rest = ""] = /^\s*(\w[\w.-]*)\s*(?:\[([^\]]*)\])?(.*)/.exec(line) ?? []
  const version = /^\s*\(?===?\s*([\w.!+]+)(?=[\s;)]|$)/.exec(rest)?.[1]
  const names = extras.split(/[\s,]+/).map(normalName)
  return name ? [{ name: normalName(name), extras: names, version, isDirect: /^\s*@/.test(rest) }] : []
}

/** `own` names the distributions that the tree itself holds. */
export function requirementsOf(files: TreeFiles): { own: Set<string>; required: Requirement[] } {
  const homes = new Set(MANIFESTS.flatMap((name) => files.named(name).map(parentOf)))
  const distributions = Array.from(homes, (home) => distributionIn(files, home))
  const lines = [
    ...distributions.flatMap(({ requirements }) => requirements),
    ...files.paths.flatMap((path) => (REQUIREMENTS_FILE.test(path) ? (files.text(path)?.split("\n") ?? []) : [])),
    ...files.named("Pipfile").flatMap((path) => {
      const { packages, "dev-packages": forTests } = settingsIn(files, path)
      return Object.keys({ ...tableAt(packages), ...tableAt(forTests) })
    }),
    ...files.named("Pipfile.lock").flatMap((path) => {
      const lock = parseObject<Record<string, unknown>>(files.text(path) ?? "")
      const packages = Object.entries({ ...tableAt(lock, "default"), ...tableAt(lock, "develop") })
      return packages.map(([name, locked]) => `${name}${tableAt(locked).version ?? " @"}`)
    }),
    ...files.paths.flatMap((path) =>
      /^((uv|poetry|pdm)\.lock|pylock\..*toml)$/.test(baseName(path)) ? lockedIn(files, path) : [],
    ),
  ]
  return {
    own: new Set(distributions.flatMap(({ name }) => (name ? normalName(name) : []))),
    required: lines.flatMap(requirementIn),
  }
}

function lockedIn(files: TreeFiles, path: string): string[] {
  const lock = settingsIn(files, path)
  return [lock.package ?? lock.packages ?? []].flat().map((each) => {
    const { name, version, source } = tableAt(each)
    const isDirect =
      version === undefined ||
      (source !== undefined && !("registry" in tableAt(source)) && tableAt(source).type !== "legacy")
    return `${name}${isDirect ? " @" : `==${version}`}`
  })
}
