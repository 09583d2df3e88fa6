// Tells packages that were installed into a virtualenv as the work declares from those that were edited or only installed.
import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { posix } from "node:path"
import { setImmediate as breathe } from "node:timers/promises"
import type { IgnoredChange } from "../../workspace/ignored-record.js"
import { baseName, isWithin, onDisk } from "../../workspace/names.js"
import { entriesOf } from "../../workspace/scan.js"
import { statsOf } from "../../workspace/stamps.js"
import type { TreeFiles } from "../ecosystem.js"
import { normalName, type Requirement, requirementIn, requirementsOf } from "./requirements.js"

/** One `.dist-info` folder. Paths are from the top of the tree. */
interface Installed {
  name: string
  version: string
  info: string
  /** From its RECORD: each file, with `sha256=…` where a hash was recorded. */
  recorded: Map<string, string>
  /** Its `Requires-Dist` lines. */
  needs: string[]
}

type Why = "edited" | "undeclared"
type Read = (path: string) => Buffer

/** A project need not list the tools that install and check it. */
const TOOLS =
  "pip setuptools wheel uv pytest pytest-cov coverage tox nox ruff flake8 mypy pyright pylint black isort".split(" ")
/** What venv, virtualenv and uv put in a new environment. */
const SCAFFOLD =
  /\/(bin|Scripts)\/((de)?[aA]ctivate[\w.]*|(python|pypy|pydoc|𝜋thon)[\w.]*)$|\/site-packages\/_virtualenv\.(pth|py)$/u
const IN_SITE = /^.*?\/site-packages\/[^/]+/

/** `changes` are the files in the virtualenv `folder` that were written since the baseline, even with the same bytes. */
export async function doubtfulInVirtualenv(
  { top, files, delivers }: { top: string; files: TreeFiles; delivers: boolean },
  folder: string,
  changes: IgnoredChange[],
): Promise<{ path: string; why: Why }[]> {
  const read: Read = (path) =>
    statsOf(onDisk(top, path))?.isFile() ? readFileSync(onDisk(top, path)) : Buffer.alloc(0)
  const installed = installedIn(top, folder, read)
  const { own, required } = requirementsOf(files)
  const declared = namesNeeded(installed, [...required, ...[...own, ...TOOLS].flatMap(requirementIn)])
  const changed = new Map(
    changes.filter(({ path }) => !path.endsWith(".pyc")).map(({ path, status }) => [path, status]),
  )

  const doubtOf = (each: Installed): Why | undefined => {
    const { name, version, recorded, info } = each
    const isNew = changed.has(`${info}/RECORD`)
    const hashed = [...recorded].filter(([, hash]) => hash)
    // An installer writes every file. A RECORD that is newer than some of them was mended to fit an edit.
    if (isNew && hashed.some(([path]) => !changed.has(path) && !isShared(path, installed))) return "edited"
    const differs = ([path, hash]: [string, string]): boolean =>
      changed.has(path) &&
      !hasHash(read(path), hash) &&
      !installed.some(({ recorded }) => hasHash(read(path), recorded.get(path)))
    if ([...recorded].some((file) => !file[0].startsWith(`${info}/`) && differs(file))) return "edited"
    if (!isNew) return delivers && !declared.has(name) && own.size + required.length > 0 ? "undeclared" : undefined
    if (own.has(name)) return isCopyOfOtherCode(each, files, read) ? "undeclared" : undefined
    const asked = required.filter((requirement) => requirement.name === name)
    if (recorded.has(`${info}/direct_url.json`) && !asked.some(({ isDirect }) => isDirect)) return "undeclared"
    const pins = asked.flatMap((requirement) => requirement.version ?? [])
    return declared.has(name) && (pins.length === 0 || pins.some((pin) => sameVersion(pin, version)))
      ? undefined
      : "undeclared"
  }

  const found = new Map<string, Why>()
  for (const each of installed) {
    const why = doubtOf(each)
    if (why) for (const path of placesOf(each, installed, folder)) found.set(path, why)
    await breathe()
  }
  const owned = new Set(installed.flatMap(({ recorded }) => [...recorded.keys()]))
  const packages = new Set([...owned].map((path) => IN_SITE.exec(path)?.[0]))
  const isRemade = changed.has(`${folder}/pyvenv.cfg`)
  for (const [path, status] of changed) {
    const place = IN_SITE.exec(path)?.[0]
    if (status === "deleted" || owned.has(path) || !(place || /\/(bin|Scripts)\/[^/]+$/.test(path))) continue
    if (
      isRemade &&
      SCAFFOLD.test(path) &&
      !(/\/python[^/]*$/.test(path) && read(path).subarray(0, 2).toString() === "#!")
    )
      continue
    // `setup.py develop` keeps no RECORD, and writes only paths.
    if (/\/easy-install\.pth$|\.egg-link$/.test(path) && !/^import\b/m.test(read(path).toString())) continue
    const isLoadedUnasked = !place || /\.pth$|^(site|user)customize\b/.test(baseName(place))
    const isEdit = status === "changed" || isLoadedUnasked || packages.has(place)
    found.set(status === "added" && packages.has(place) ? path : (place ?? path), isEdit ? "edited" : "undeclared")
  }
  return Array.from(found, ([path, why]) => ({ path, why }))
}

function installedIn(top: string, folder: string, read: Read): Installed[] {
  const namesIn = (path: string): string[] => entriesOf(onDisk(top, path)).map(([name]) => `${path}/${name}`)
  const sites = [...namesIn(`${folder}/lib`), `${folder}/Lib`].map((path) => `${path}/site-packages`)
  return sites.flatMap((site) =>
    namesIn(site)
      .filter((path) => path.endsWith(".dist-info"))
      .map((info) => {
        const [name = "", version = ""] = baseName(info)
          .replace(/\.dist-info$/, "")
          .split("-")
        const rows = read(`${info}/RECORD`)
          .toString()
          .matchAll(/^"?(.+?)"?,([^,\n]*),\d*\r?$/gm)
        const recorded = new Map(Array.from(rows, ([, path = "", hash = ""]) => [posix.join(site, path), hash]))
        const needs =
          read(`${info}/METADATA`)
            .toString()
            .match(/(?<=^Requires-Dist: ).*/gm) ?? []
        for (const path of recorded.keys()) if (path.endsWith(".pyc")) recorded.delete(path)
        return { name: normalName(name), version, info, recorded, needs }
      }),
  )
}

/** The packages asked for, and all that those need in turn. */
function namesNeeded(installed: Installed[], asked: Requirement[]): Set<string> {
  const followed = new Set<string>()
  const pending = [...asked]
  for (const { name, extras } of pending) {
    const key = `${name} ${extras}`
    if (followed.has(key)) continue
    followed.add(key)
    for (const line of installed.find((each) => each.name === name)?.needs ?? []) {
      const extra = /\bextra *== *["']([^"']+)/.exec(line)?.[1]
      if (!extra || extras.includes(normalName(extra))) pending.push(...requirementIn(line))
    }
  }
  return new Set(pending.map(({ name }) => name))
}

function hasHash(bytes: Buffer, recorded: string | undefined): boolean {
  const [, algorithm, digest] = /^(sha(?:256|384|512))=(.*)/.exec(recorded ?? "") ?? []
  return algorithm !== undefined && createHash(algorithm).update(bytes).digest("base64url") === digest
}

function isShared(path: string, installed: Installed[]): boolean {
  return installed.filter(({ recorded }) => recorded.has(path)).length > 1
}

function sameVersion(pin: string, version: string): boolean {
  const [a, b] = [pin, version].map((each) => each.replace(/\+.*/, "").replace(/(\.0)+$/, ""))
  return a === b
}

/** The project's own package, installed as a copy, from sources that the tree no longer has. */
function isCopyOfOtherCode({ recorded }: Installed, files: TreeFiles, read: Read): boolean {
  return [...recorded.keys()].some((path) => {
    const inSite = path.slice(path.indexOf("/site-packages/") + "/site-packages".length)
    const sources = path.endsWith(".py")
      ? files.named(baseName(path)).filter((each) => `/${each}`.endsWith(inSite))
      : []
    return sources.length > 0 && !sources.some((source) => files.text(source) === read(path).toString())
  })
}

/** A package's own folders and launchers. Of a folder that it shares, as namespace packages do, only its files. */
function placesOf(one: Installed, installed: Installed[], folder: string): string[] {
  const placeOf = (path: string): string => IN_SITE.exec(path)?.[0] ?? path
  const others = new Set(installed.flatMap((each) => (each === one ? [] : [...each.recorded.keys()].map(placeOf))))
  const paths = [...one.recorded.keys()].filter((path) => isWithin(folder, path))
  return [...new Set([one.info, ...paths.map((path) => (others.has(placeOf(path)) ? path : placeOf(path)))])]
}
