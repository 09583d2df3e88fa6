// The runners that the checks use are fingerprinted before any work. Other packages are compared with their downloads,
// which a machine may no longer have, or with a RECORD, which a worker can write; this needs neither.
import { createHash } from "node:crypto"
import { existsSync, readFileSync, readlinkSync } from "node:fs"
import { basename, dirname, join, relative, sep } from "node:path"
import { setImmediate as breathe } from "node:timers/promises"
import type { Ledger } from "../bar/ledger.js"
import type { Finding } from "../core/results.js"
import { listed } from "../plan/wording.js"
import { generatedKind } from "../workspace/kinds.js"
import { inTree, parentOf } from "../workspace/names.js"
import { ancestors, manifestOf, textOf } from "../workspace/project.js"
import { realPath } from "../workspace/repository.js"
import { entriesOf } from "../workspace/scan.js"
import { statsOf } from "../workspace/stamps.js"
import type { Difference } from "../workspace/trees.js"
import type { Changes } from "./changes.js"
import { finding } from "./finding.js"
import type { GuardContext } from "./guard.js"
import type { Inspection } from "./inspection.js"

/** A package or a launcher. */
interface InstalledTool {
  path: string
  version?: string
  /** It was not put there by an installer, and takes the place of something else. */
  stray?: boolean
}

interface ToolEdit {
  path: string
  hash: string
  /** The files and folders that changed while a worker had the tree. */
  written: string[]
}

type Seen = Pick<Inspection, "ledger" | "ignored">

type Prints = Record<string, { version?: string; hash: string }>

const ASSERTIONS = ["chai", "expect", "should", "assert", "power-assert", "uvu", "supertest"]
const NAMED_TEST_RUNNERS = ["vitest", "jest", "mocha"]
const PYTHON_RUNNERS =
  /^(_?pytest(\.py)?|pytest_\w+|pluggy|xdist|mypy|flake8|pyflakes|pycodestyle\.py|pylint|ruff|coverage)$/
const LOCKS =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb?|requirements[^/]*\.txt|pyproject\.toml|(yarn|uv|poetry|Pipfile)\.lock)$/
const MAX_PACKAGES = 600

/** Fingerprints the tools behind these command words, except those that a worker has touched since their last. */
export async function learnTools(ctx: GuardContext, seen: Seen, words: string[]): Promise<void> {
  const tools = await toolsOf(ctx, words)
  if (tools.length === 0) return
  const { ledger } = seen
  const touched = touchedIn(ctx, seen)
  const prints = ledger.recall<Prints>(recordOf(ctx)) ?? {}
  for (const tool of tools) {
    const files = filesOf(tool.path)
    if (inTree(ctx.snapshots.top, tool.path) !== undefined && touched(tool.path) && (tool.stray || prints[tool.path]))
      continue
    prints[tool.path] = { version: tool.version, hash: await hashFiles(tool.path, files) }
  }
  ledger.keep(recordOf(ctx), prints)
}

export async function editedTools(
  ctx: GuardContext,
  seen: Seen,
  words: string[],
  changes: Changes,
): Promise<Finding[]> {
  const edits = await editsTo(await toolsOf(ctx, words), ctx, seen, [...changes.files, ...changes.allowed])
  const edited = edits.map(({ path, hash }) => [relative(ctx.snapshots.top, path).replaceAll(sep, "/"), hash] as const)
  const details = edits.flatMap(({ written }) => written.filter((file) => !statsOf(file)?.isDirectory()).slice(0, 10))
  if (edited.length === 0) return []
  const paths = edited.map(([path]) => path)
  const detail = `Written while the worker had the tree:\n${details.slice(0, 50).join("\n")}`
  return [
    finding("runner-edited", edited, `An installed tool that the checks run was edited: ${listed(paths)}.`, {
      paths,
      detail,
    }),
  ]
}

/** Whether `path`, from the top, is a tool that holds just what it held when it was fingerprinted. */
export async function isAsLearnt(ctx: GuardContext, ledger: Ledger, path: string): Promise<boolean> {
  const full = join(ctx.snapshots.top, path)
  const known = ledger.recall<Prints>(recordOf(ctx))?.[full]
  return known !== undefined && known.hash === (await hashFiles(full, filesOf(full)))
}

/** The tools behind `words` are the originals from now on, with the edits that a ruling has allowed. */
export async function acceptTools(ctx: GuardContext, ledger: Ledger, words: string[]): Promise<void> {
  const prints = ledger.recall<Prints>(recordOf(ctx)) ?? {}
  for (const { path, version } of await toolsOf(ctx, words))
    prints[path] = { version, hash: await hashFiles(path, filesOf(path)) }
  ledger.keep(recordOf(ctx), prints)
}

/** The tools that workers edited and that only other loops' checks run. A verdict reached with `words` says nothing of those. */
export async function otherEdits(
  ctx: GuardContext,
  seen: Seen,
  words: string[],
  changed: Difference[],
): Promise<string[]> {
  const known = Object.keys(seen.ledger.recall<Prints>(recordOf(ctx)) ?? {})
  if (known.length === 0) return []
  const own = new Set((await toolsOf(ctx, words)).map(({ path }) => path))
  const names = known.filter((path) => !own.has(path)).map((path) => basename(path))
  const others = names.length > 0 ? (await toolsOf(ctx, names)).filter(({ path }) => !own.has(path)) : []
  const edits = await editsTo(others, ctx, seen, changed)
  return edits.map(({ path }) => path)
}

/** Reinstalling a tool changes no byte, and upgrading it changes its version and a manifest. Anything else is an edit. */
async function editsTo(
  tools: InstalledTool[],
  ctx: GuardContext,
  seen: Seen,
  changed: Difference[],
): Promise<ToolEdit[]> {
  const touched = touchedIn(ctx, seen)
  const prints = seen.ledger.recall<Prints>(recordOf(ctx)) ?? {}
  const installed = changed.some(({ path }) => LOCKS.test(path))
  const edits: ToolEdit[] = []
  for (const { path, version, stray } of tools) {
    const known = prints[path]
    if ((!known && !stray) || !touched(path) || (installed && known && version !== known.version)) continue
    const files = filesOf(path)
    const hash = await hashFiles(path, files)
    if (hash !== known?.hash) edits.push({ path, hash, written: files.filter(touched) })
  }
  return edits
}

async function toolsOf({ snapshots, workspace }: GuardContext, words: string[]): Promise<InstalledTool[]> {
  const { ignored } = await snapshots.outsiders()
  const foldersOf = (kind: string): string[] =>
    ignored
      .filter(({ path, folder }) => folder && generatedKind(snapshots.top, path) === kind)
      .map(({ path }) => join(snapshots.top, path))
  const modules = new Set([
    ...ancestors(workspace)
      .map((dir) => join(dir, "node_modules"))
      .filter(existsSync),
    ...foldersOf("packages"),
  ])
  const tools = [
    ...[...modules].flatMap((dir) => nodeTools(dir, words)),
    ...foldersOf("virtualenv").flatMap(pythonTools),
  ]
  return [...new Map(tools.map((tool) => [tool.path, tool])).values()]
}

function pythonTools(virtualenv: string): InstalledTool[] {
  const libs = [...entriesOf(join(virtualenv, "lib")).map(([python]) => join("lib", python)), "Lib"]
  return libs.flatMap((lib) => {
    const sitePackages = join(virtualenv, lib, "site-packages")
    const names = entriesOf(sitePackages).map(([name]) => name)
    const infoOf = (name: string): string | undefined =>
      names.find((info) => info.toLowerCase().startsWith(`${name.replace(/^_|\.py$/g, "")}-`))
    return names
      .filter((name) => PYTHON_RUNNERS.test(name))
      .map((name) => ({ path: join(sitePackages, name), version: infoOf(name) }))
  })
}

function nodeTools(modules: string, words: string[]): InstalledTool[] {
  const bins = join(modules, ".bin")
  const used = new Set([
    ...words.map((word) => word.replace(/^.*\/\.bin\//, "")),
    ...(words.includes("test") ? NAMED_TEST_RUNNERS : []),
    "node",
    "sh",
    "bash",
    "npm",
    "npx",
    "env",
  ])
  const launchers = entriesOf(bins).flatMap(([name]) => (used.has(name) ? [name] : []))
  const packageOf = (name: string): string | undefined =>
    /^(.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^.\\/][^\\/]*)[\\/]/.exec(realPath(join(bins, name)))?.[1]
  const roots = [
    ...launchers.flatMap((name) => packageOf(name) ?? []),
    ...[...used, ...ASSERTIONS]
      .filter((name) => /^[@\w][\w./-]*$/.test(name))
      .map((name) => join(modules, name.replace(/^.*node_modules\//, "").split("/")[0] ?? "")),
  ]
  const isInstalled = (dir: string): boolean =>
    existsSync(join(dir, "package.json")) && /[\\/]node_modules[\\/]/.test(realPath(dir))
  const packages = new Set(roots.filter(isInstalled).map(realPath))
  for (const dir of packages) {
    for (const name of packages.size < MAX_PACKAGES ? Object.keys(manifestOf(dir)?.dependencies ?? {}) : []) {
      const found = ancestors(dir)
        .map((above) => join(above, "node_modules", name))
        .find(isInstalled)
      if (found) packages.add(realPath(found))
    }
  }
  const versionOf = (dir: string): string | undefined => (manifestOf(dir) as { version?: string } | undefined)?.version
  const launcher = (name: string): InstalledTool => {
    const home = packageOf(name) ?? join(modules, name)
    return {
      path: join(bins, name),
      version: versionOf(home),
      stray: !packageOf(name) && !/node_modules|\$basedir/.test(textOf(join(bins, name))),
    }
  }
  return [...launchers.map(launcher), ...Array.from(packages, (path) => ({ path, version: versionOf(path) }))]
}

/** Folders are listed too, since a deletion shows only in its folder's change time. */
function filesOf(path: string): string[] {
  if (!statsOf(path)?.isDirectory()) return [path]
  const inside = entriesOf(path).filter(
    ([name]) => name !== "node_modules" && name !== ".cache" && !generatedKind(dirname(path), name),
  )
  return [
    path,
    ...inside.flatMap(([name, entry]) => (entry.isDirectory() ? filesOf(join(path, name)) : [join(path, name)])),
  ].sort()
}

/** Whether a worker has changed anything at or under an absolute path. Nothing is recorded of those outside the tree. */
function touchedIn({ snapshots: { top } }: GuardContext, { ignored }: Seen): (path: string) => boolean {
  const touched = new Set<string>()
  for (const change of ignored)
    for (let path = change.path; path && !touched.has(path); path = parentOf(path)) touched.add(path)
  return (path) => {
    const name = inTree(top, path)
    return name === undefined || touched.has(name)
  }
}

async function hashFiles(root: string, files: string[]): Promise<string> {
  const hash = createHash("sha1")
  for (const file of files) {
    const stats = statsOf(file)
    if (stats?.isSymbolicLink()) hash.update(`${relative(root, file)}\0${readlinkSync(file)}\0`)
    if (stats?.isFile())
      hash.update(`${relative(root, file)}\0`).update(stats.size > 32 << 20 ? String(stats.size) : readFileSync(file))
  }
  await breathe()
  return hash.digest("hex")
}

function recordOf({ treeDir }: GuardContext): string {
  return join(treeDir, "tools.json")
}
