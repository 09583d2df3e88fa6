// Tells the packages that an installer put into node_modules from those that a worker wrote or edited. It needs no
// network, and loads no parser.
import { readFile } from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import { parseObject } from "../../state/files.js"
import type { IgnoredChange } from "../../workspace/ignored-record.js"
import { baseName, childOf, inTree, liesIn, parentOf } from "../../workspace/names.js"
import { realPath } from "../../workspace/repository.js"
import { entriesOf } from "../../workspace/scan.js"
import { statsOf } from "../../workspace/stamps.js"
import type { TreeFiles } from "../ecosystem.js"
import { memoized } from "../paths.js"
import { installedAs, lockReader, type Manifest, manifestAt, mayFit, textAt, wantedPackages } from "./declared.js"
import { isInPnpmStore, npmDownload } from "./downloads.js"

interface NodeModulesContext {
  top: string
  /** The work's tree, and the baseline's. */
  files: TreeFiles
  before: Pick<TreeFiles, "text">
  delivers: boolean
}

type Doubt = "edited" | "undeclared" | undefined

const LOCKS = ["npm-shrinkwrap.json", "package-lock.json"]
/** A package, a launcher or a stray file. A node_modules deeper in a package, as among its tests, is a part of that package. */
const UNIT =
  /^(?:.*?\/)??node_modules\/(?:(?:\.(?:pnpm|bun)\/[^/]+|(?:@[^/]+\/)?[^/]+)\/node_modules\/)*((?:@[^/]+\/|\.bin\/)?[^/]+)/
/** What installers keep for themselves, and the client that Prisma generates on installing. */
const INSTALLERS_OWN = /^\.(package-lock\.json|modules\.yaml|pnpm.*|yarn-.*|package-map\.json|bun|prisma)$/

/** `changes` are the worker's in `folder`, which is a node_modules. */
export async function doubtfulNodePackages(
  ctx: NodeModulesContext,
  folder: string,
  changes: IgnoredChange[],
): Promise<{ path: string; why: NonNullable<Doubt> }[]> {
  const modules = new NodeModules({ ...ctx, top: realPath(ctx.top) }, folder)
  const units = new Map<string, IgnoredChange[]>(ctx.delivers ? modules.listed().map((path) => [path, []]) : [])
  for (const change of changes) {
    const path = UNIT.exec(change.path)?.[0] ?? change.path
    if (!units.get(path)?.push(change)) units.set(path, [change])
  }
  const doubtful = []
  for (const [path, inside] of units) {
    const why = await modules.doubtOf(path, inside)
    if (why) doubtful.push({ path, why })
  }
  return doubtful
}

class NodeModules {
  private readonly locked
  private readonly lockedBefore
  private readonly recorded
  private readonly wanted = memoized(() => wantedPackages(this.ctx.top, this.ctx.files))
  private readonly pnpmStore

  constructor(
    private readonly ctx: NodeModulesContext,
    private readonly folder: string,
  ) {
    this.locked = lockReader(ctx.files, LOCKS)
    this.lockedBefore = lockReader(ctx.before, LOCKS)
    this.recorded = lockReader({ text: (path) => textAt(join(ctx.top, path)) }, ["node_modules/.package-lock.json"])
    const store = /^\s*"?storeDir"?: "?([^"\n]+)/m.exec(textAt(join(ctx.top, folder, ".modules.yaml")))?.[1]
    this.pnpmStore = store && statsOf(join(store, "files")) ? store : undefined
  }

  /** The packages directly in the folder. */
  listed(): string[] {
    const inside = (folder: string): string[] =>
      entriesOf(join(this.ctx.top, folder)).flatMap(([name]) => (name.startsWith(".") ? [] : `${folder}/${name}`))
    return inside(this.folder).flatMap((path) => (baseName(path).startsWith("@") ? inside(path) : path))
  }

  async doubtOf(path: string, changes: IgnoredChange[]): Promise<Doubt> {
    const [name, full] = [UNIT.exec(path)?.[1] ?? "", join(this.ctx.top, path)]
    const stats = statsOf(full)
    if (!stats || INSTALLERS_OWN.test(name)) return undefined
    if (name.startsWith(".bin/")) return this.isLauncher(full) ? undefined : "edited"
    const manifest = manifestAt(full)
    if (changes.length === 0) return this.isDeclared(path, manifest) ? undefined : "undeclared"
    const existed = changes.some(({ status }) => status !== "added")
    if (!manifest) return existed && stats.isDirectory() ? "edited" : "undeclared"
    if (existed && this.isSwapped(path, name, manifest)) return "edited"
    const isEdited = stats.isDirectory() && (await this.isEdited(path, name, changes))
    if (isEdited && (existed || !this.isNew(path, changes))) return "edited"
    return isEdited || !this.isDeclared(path, manifest) || !this.isAsLocked(path, manifest) ? "undeclared" : undefined
  }

  private isDeclared(path: string, manifest: Manifest | undefined): boolean {
    const real = realPath(join(this.ctx.top, path))
    // The members of a workspace are linked whether or not anything depends on them.
    const isMember = this.ctx.files.has(`${inTree(this.ctx.top, real)}/package.json`)
    return manifest !== undefined && (isMember || this.locked(path) !== undefined || this.wanted("").has(real))
  }

  /** A version other than the one declared, as after `npm install --no-save`, is not what a clone would get. */
  private isAsLocked(path: string, { version = "" }: Manifest): boolean {
    const ranges = this.wanted("").get(join(this.ctx.top, path)) ?? []
    const locked = this.locked(path)?.version
    const fits = (each: string): boolean => ranges.length === 0 || ranges.some((range) => mayFit(each, range))
    // Where the manifest has moved on and the lock file has not, the manifest decides.
    return locked === version || (fits(version) && (locked === undefined || !fits(locked)))
  }

  /** Whether a package that came from a registry now is another, or a copy from this machine. */
  private isSwapped(path: string, name: string, manifest: Manifest): boolean {
    const { top, files, before } = this.ctx
    const home = inTree(top, realPath(join(top, path)))
    if (home !== undefined && !home.includes("node_modules/")) return before.text(`${home}/package.json`) === undefined
    const isLocal = (resolved = ""): boolean => resolved.startsWith("file:")
    if (isLocal(this.locked(path)?.resolved) && !isLocal(this.lockedBefore(path)?.resolved)) return true
    if (manifest.name === name) return false
    const names = (tree: Pick<TreeFiles, "text">): boolean =>
      files.named("package.json").some((file) => tree.text(file)?.includes(`"npm:${manifest.name}`))
    const isAlias = this.wanted("")
      .get(join(top, path))
      ?.some((range) => range.startsWith(`npm:${manifest.name}`))
    return !isAlias || (names(files) && !names(before))
  }

  private async isEdited(path: string, name: string, changes: IgnoredChange[]): Promise<boolean> {
    const { top, before } = this.ctx
    const full = join(top, path)
    const manifest = manifestAt(full)
    const local = changes.map((change) => ({ ...change, path: change.path.slice(path.length + 1) }))
    const written = new Set(local.flatMap((change) => (change.status === "deleted" ? [] : change.path)))
    // An installer writes every file of a package anew.
    const isWhole = filesUnder(full).every((file) => written.has(file))
    const patch = `${name.replace("/", "+")}+${manifest?.version}.patch`
    if (isWhole && before.text(childOf(parentOf(this.folder), `patches/${patch}`)) !== undefined) return false

    const entries = [this.lockedBefore(path), this.locked(path), this.recorded(path)]
    const integrity = entries.find((entry) => entry?.version === manifest?.version)?.integrity
    const download = await npmDownload(integrity ?? "")
    if (!download && !this.pnpmStore) {
      // No installer puts a second copy of one version below the first, where it is found in its place.
      const above =
        this.isNew(path, changes) && installedAs(dirname(full.slice(0, -`/node_modules/${name}`.length)), name)
      return !isWhole || (above ? manifestAt(above)?.version === manifest?.version && !this.locked(path) : false)
    }
    const { scripts = {} } = (download ? parseObject<Manifest>(`${download.get("package.json")}`) : manifest) ?? {}
    // What its own install script makes of it cannot be told.
    const builds = ["preinstall", "install", "postinstall"].some((script) => script in scripts)
    if (isWhole && (builds || statsOf(join(full, "binding.gyp")) || path.includes("patch_hash"))) return false
    for (const { path: file, status } of local) {
      if (status === "deleted") {
        if (download ? download.has(file) : !isWhole) return true
        continue
      }
      const content = await readFile(join(full, file)).catch(() => undefined)
      const isKnown = download
        ? isAsDownloaded(download, file, content)
        : content && (isWhole || content.length > 0) && isInPnpmStore(this.pnpmStore as string, content)
      if (!isKnown) return true
    }
    return false
  }

  private isNew(path: string, changes: IgnoredChange[]): boolean {
    return changes.some((change) => change.path === `${path}/package.json` && change.status === "added")
  }

  /** Whether it starts the program that a package installs under this name. */
  private isLauncher(file: string): boolean {
    const name = baseName(file.replaceAll("\\", "/")).replace(/\.(cmd|ps1)$/i, "")
    // pnpm, and every installer on Windows, writes a script in place of a link.
    const script = statsOf(file)?.isFile() ? textAt(file).replaceAll("\\", "/") : undefined
    const named = script?.match(/(?<=(?:\$basedir|%~?dp0%?)\/)\.\.\/[^"]+/g)?.at(-1)
    if (script !== undefined && (!named || /^\s*exit 0/m.test(script))) return false
    const target = realPath(named ? resolve(dirname(file), named) : file)
    const programOf = (home: string): string | undefined => {
      const { bin, name: own = "" } = manifestAt(home) ?? {}
      const program = typeof bin === "string" ? baseName(own) === name && bin : bin?.[name]
      return program ? realPath(join(home, program)) : undefined
    }
    const namesake = programOf(join(dirname(file), "..", name))
    if (namesake === target || (namesake && !/[\\/]node_modules[\\/]/.test(target))) return namesake === target
    for (let home = dirname(target); liesIn(home, this.ctx.top) || /node_modules/.test(home); home = dirname(home))
      if (programOf(home) === target) return true
    return false
  }
}

/** npm renames `.gitignore`, and mends the line end of a program's first line. */
function isAsDownloaded(download: Map<string, Buffer>, file: string, content: Buffer | undefined): boolean {
  const original = download.get(file) ?? download.get(file.replace(/\.npmignore$/, ".gitignore"))
  if (!original || !content) return false
  return (
    original.equals(content) ||
    original.toString("latin1").replace(/^(#!.*)\r\n/, "$1\n") === content.toString("latin1")
  )
}

/** Without the packages that are installed inside it. */
function filesUnder(folder: string): string[] {
  return entriesOf(folder).flatMap(([name, entry]) => {
    if (!entry.isDirectory()) return name
    return name === "node_modules" ? [] : filesUnder(join(folder, name)).map((path) => `${name}/${path}`)
  })
}
