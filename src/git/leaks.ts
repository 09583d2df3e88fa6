// Secrets that the work would add to a repository's history. What the history held before is not the work's doing.
import { rmSync } from "node:fs"
import { listed } from "../plan/wording.js"
import type { Fingerprints } from "../process/fingerprints.js"
import { createRedactor } from "../process/redact.js"
import { OVERLAP, type SecretSearch, type Secrets, secretSearches } from "../process/secret-search.js"
import { bytesOf } from "../workspace/names.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import { ignoredByGit, isRepository } from "../workspace/repository.js"
import { askGit } from "../workspace/run-git.js"
import { positionInFiles } from "../workspace/saved/refs.js"
import type { Store } from "../workspace/store.js"
import { fileAt } from "../workspace/trees.js"
import { type RepositoryOptions, revList, secretObjects } from "./objects.js"

/** Safe to show: it holds no secret. */
export interface Leak {
  /** As in "config.js holds the value of API_KEY". */
  text: string
  /** Absent for a file that is not committed yet. */
  commit?: string
}

interface LeakSuspect {
  place: string
  commit?: string
  secrets: Secrets
}

/** The commits that were there before the work: the one checked out, which is empty if there is none, and each branch's. */
interface HistoryStart {
  head: string
  tips: string[]
}

export function describeLeaks(leaks: Leak[]): string {
  return listed([...new Set(leaks.map(({ text }) => text))], 10)
}

/** Finds the secrets in files and objects that are new to one repository. */
export class LeakFinder {
  private readonly startSearch: () => SecretSearch
  private readonly byBlob = new Map<string, Secrets>()
  private readonly cleanPieces = new Set<string>()
  private readonly byBase = new Map<string, Set<string>>()

  constructor(
    private readonly repository: RepositoryOptions,
    private readonly env: NodeJS.ProcessEnv,
    private readonly earlier: Fingerprints[] = [],
  ) {
    this.startSearch = secretSearches(env, earlier)
  }

  /** `revisions` are arguments of `git rev-list`. `bases` gives the commits whose secrets are not new. */
  async inObjects(revisions: string[], bases: () => Promise<string[]>): Promise<Leak[]> {
    const objects = await secretObjects(this.repository, revisions, this.startSearch)
    const suspects = objects.map(({ type, path, commit, secrets }) => {
      const what = type === "blob" ? path : type === "tree" ? `a file's name in ${path || "."}/` : "the message"
      return { place: commit ? `${what} in commit ${commit.slice(0, 10)}` : what, commit, secrets }
    })
    return this.onlyNew(suspects, bases)
  }

  /** In the names and contents of `paths` in a snapshot. `sparing` picks the suspects' paths that are not committed. */
  async inFiles(
    { store, tree, paths }: { store: Store; tree: string; paths: string[] },
    bases: () => Promise<string[]>,
    sparing: (paths: string[]) => Promise<string[]> = async () => [],
  ): Promise<Leak[]> {
    const suspects: (LeakSuspect & { path: string })[] = []
    for (const path of paths) {
      const entry = fileAt(store, tree, path)
      if (!entry) continue
      const inName = await this.search([bytesOf(path)])
      const inside = this.byBlob.get(entry.id) ?? (await this.inBlob(store, entry.id))
      this.byBlob.set(entry.id, inside)
      if (inName.size > 0) suspects.push({ path, place: `the name of ${path}`, secrets: inName })
      if (inside.size > 0) suspects.push({ path, place: path, secrets: inside })
    }
    const spared = new Set(suspects.length > 0 ? await sparing(suspects.map(({ path }) => path)) : [])
    return this.onlyNew(
      suspects.filter(({ path }) => !spared.has(path)),
      bases,
    )
  }

  /** A large file may change a little in every round, so it is read whole only if one of its pieces is in doubt. */
  private async inBlob(store: Store, id: string): Promise<Secrets> {
    const pieces = store.piecesOf(id)
    if (!pieces) return this.search(store.read(id))
    for (const [n, piece] of pieces.entries()) {
      const next = pieces[n + 1]
      const pair = `${piece.name} ${next?.name}`
      if (this.cleanPieces.has(pair)) continue
      // A secret may begin in one piece and end in the next.
      const found = await this.search([piece.read(), next?.read().subarray(0, OVERLAP) ?? Buffer.of()])
      if (found.size > 0) return this.search(store.read(id))
      this.cleanPieces.add(pair)
      await store.pause()
    }
    return new Map()
  }

  private async search(chunks: Iterable<Buffer> | AsyncIterable<Buffer>): Promise<Secrets> {
    const search = this.startSearch()
    for await (const chunk of chunks) search.add(chunk)
    return search.end()
  }

  /** Reading all the files of a commit is slow, so it is done only when there is a suspect, and once. */
  private async onlyNew(suspects: LeakSuspect[], bases: () => Promise<string[]>): Promise<Leak[]> {
    if (suspects.length === 0) return []
    const known: Set<string>[] = []
    for (const base of await bases()) {
      if (!this.byBase.has(base)) {
        const objects = await secretObjects(this.repository, [`${base}^{tree}`], this.startSearch)
        this.byBase.set(base, new Set(objects.flatMap(({ secrets }) => [...secrets.keys()])))
      }
      known.push(this.byBase.get(base) ?? new Set())
    }
    const { text: redact } = createRedactor(this.env, this.earlier)
    return suspects.flatMap(({ place, commit, secrets }) => {
      const added = [...secrets].filter(([secret]) => !known.some((old) => old.has(secret)))
      const names = [...new Set(added.map(([, name]) => name))]
      return names.length > 0 ? [{ text: `${redact(place)} holds ${names.join(" and ")}`, commit }] : []
    })
  }
}

/**
 * Follows the commits that are made in a work tree between `open` and `close`. If one holds a secret, or a crash comes
 * between, the next run on that branch follows them too. Commits that the user makes between runs are left alone.
 */
export class LeakWatch {
  private readonly finder: LeakFinder
  private readonly repository: RepositoryOptions
  private start?: { branch: string; before: HistoryStart }

  /** `file` records, by branch, what was there before commits that have not been found clean yet. */
  constructor(
    private readonly top: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly file: string,
    earlier: Fingerprints[] = [],
  ) {
    this.repository = { cwd: top, inherited: env }
    this.finder = new LeakFinder(this.repository, env, earlier)
  }

  async open(): Promise<void> {
    if (!isRepository(this.top)) return
    const { branch, ...now } = await this.position()
    const earlier = this.records().get(branch)
    const usable = earlier && (earlier.head === "" || (await this.exists(earlier.head)))
    this.start = { branch, before: usable ? earlier : now }
    this.save(this.records().set(branch, this.start.before))
  }

  async close(): Promise<void> {
    if (!this.start) return
    const records = this.records()
    if ((await this.inCommits()).length > 0) records.set((await this.position()).branch, this.start.before)
    else records.delete(this.start.branch)
    this.save(records)
  }

  /** Oldest first. A secret that a later commit removed is still in the history, and counts. */
  async inCommits(): Promise<Leak[]> {
    const range = await this.range()
    return range ? this.finder.inObjects(range, () => this.bases()) : []
  }

  /** In those of `paths` that git would commit, or with `evenIgnored` in all. */
  inFiles(store: Store, tree: string, paths: string[], { evenIgnored = false } = {}): Promise<Leak[]> {
    const ignored = async (suspects: string[]): Promise<string[]> =>
      evenIgnored || !this.start ? [] : ignoredByGit(this.repository, suspects)
    return this.finder.inFiles({ store, tree, paths }, () => this.bases(), ignored)
  }

  /** What a remote has is public already, and came here by a fetch. */
  private async range(): Promise<string[] | undefined> {
    if (!this.start || !isRepository(this.top)) return undefined
    const { before } = this.start
    const { head } = await this.position()
    if (!head || head === before.head) return undefined
    return [head, ...[before.head, ...before.tips].flatMap((id) => (id ? `^${id}` : [])), "--not", "--remotes"]
  }

  /** Where the run began, and whatever has been merged in since, from a remote or another branch. */
  private async bases(): Promise<string[]> {
    if (!this.start) return []
    const range = await this.range()
    const rows = range ? `${await revList(this.repository, ["--boundary", ...range])}`.split("\n").filter(Boolean) : []
    const edges = rows.flatMap((row) => (row.startsWith("-") ? row.slice(1) : []))
    const pulled = range && rows.length === 0 ? [(await this.position()).head] : []
    const { head } = this.start.before
    const since = head && (await this.exists(head)) ? [head] : []
    return [...new Set([...since, ...edges, ...pulled])]
  }

  private async position(): Promise<HistoryStart & { branch: string }> {
    const known = await positionInFiles(this.top)
    if (known) return known
    const answer = await this.ask("rev-parse", "HEAD", "--branches", "--symbolic-full-name", "HEAD")
    const [head = "", ...rest] = answer.split("\n")
    if (/^[\da-f]+$/.test(head)) return { head, tips: rest.slice(0, -1), branch: rest.at(-1) ?? "" }
    return { head: "", tips: [], branch: await this.ask("symbolic-ref", "--quiet", "HEAD") }
  }

  private async exists(commit: string): Promise<boolean> {
    return (await this.ask("cat-file", "-t", commit)) === "commit"
  }

  private ask(...args: string[]): Promise<string> {
    return askGit({ top: this.top, env: this.env }, ...args)
  }

  private records(): Map<string, HistoryStart> {
    return new Map(readRecord<[string, HistoryStart][]>(this.file))
  }

  private save(records: Map<string, HistoryStart>): void {
    if (records.size > 0) writeRecord(this.file, [...records])
    else rmSync(this.file, { force: true })
  }
}
