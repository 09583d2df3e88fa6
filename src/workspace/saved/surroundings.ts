// A rollback turns back files. Commits and installed packages stay as the round left them, which has to be said.
import { join } from "node:path"
import { hashOf } from "../../plan/hash.js"
import { generatedKind } from "../kinds.js"
import { childOf, onDisk } from "../names.js"
import { readRecord, writeRecord } from "../records.js"
import { entriesOf } from "../scan.js"
import type { Snapshots } from "../snapshots.js"
import { statsOf } from "../stamps.js"
import { askGit, gitDirsOf } from "./refs.js"

interface Surroundings {
  head: string
  /** A hash for each folder of installed packages. */
  packages: Record<string, string>
}

/** Folders that hold packages, rather than being one. */
const CONTAINER = /\/(@[^/]+|[lL]ib|(python|pypy)[\d.]+|site-packages)$/
const MAX_TREES = 100

/** Notes what surrounds `tree`, to which a rollback may later return. */
export async function noteSurroundings(snapshots: Snapshots, loopDir: string, tree: string): Promise<void> {
  const others = notesIn(loopDir).filter(([noted]) => noted !== tree)
  writeRecord(fileIn(loopDir), [...others.slice(-MAX_TREES), [tree, await surroundingsOf(snapshots)]])
}

/** What a rollback to `tree` has not put back, as sentences. */
export async function notRolledBack(
  snapshots: Snapshots,
  loopDir: string,
  tree: string,
  about = { commits: true },
): Promise<string[]> {
  const then = new Map(notesIn(loopDir)).get(tree)
  if (!then) return []
  const now = await surroundingsOf(snapshots)
  const folders = Object.keys({ ...then.packages, ...now.packages }).filter(
    (folder) => then.packages[folder] !== now.packages[folder],
  )
  const back = then.head && ` \`git reset ${then.head.slice(0, 12)}\` takes it back, and leaves the files as they are.`
  const commits = `The files were rolled back, but not the commits: HEAD is still at ${now.head.slice(0, 12)}.${back}`
  const packages = `The files were rolled back, but not the packages in ${folders.join(", ")}, which have changed since. Install them again to match the files.`
  return [...(about.commits && then.head !== now.head ? [commits] : []), ...(folders.length > 0 ? [packages] : [])]
}

async function surroundingsOf(snapshots: Snapshots): Promise<Surroundings> {
  const { top } = snapshots
  const gitDir = gitDirsOf(top)?.own
  const head = gitDir ? (await askGit(top, gitDir, ["rev-parse", "--quiet", "--verify", "HEAD"])).trim() : ""
  const installed = (folder: string): unknown[] =>
    entriesOf(onDisk(top, folder))
      .filter(([name]) => !/^\.|^__pycache__$/.test(name))
      .map(([name]) => {
        const path = childOf(folder, name)
        const manifest = statsOf(onDisk(top, `${path}/package.json`))
        // A Python package's version is in the name of a folder beside it.
        return CONTAINER.test(path) ? installed(path) : [name, manifest?.ctimeMs]
      })
  const folders = (await snapshots.outsiders()).ignored.filter(
    ({ path, folder }) => folder && ["packages", "virtualenv"].includes(generatedKind(top, path) ?? ""),
  )
  const filled = folders.map(({ path }) => [path, installed(path)] as const).filter(([, found]) => found.length > 0)
  return { head, packages: Object.fromEntries(filled.map(([path, found]) => [path, hashOf(found)])) }
}

function notesIn(loopDir: string): [string, Surroundings][] {
  return readRecord(fileIn(loopDir)) ?? []
}

function fileIn(loopDir: string): string {
  return join(loopDir, "surroundings.json")
}
