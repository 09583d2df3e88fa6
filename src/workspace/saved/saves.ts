// The records of a work tree's saves. A save is all that the user had at one moment, with what runs then did to it.
import { randomBytes } from "node:crypto"
import { rmSync } from "node:fs"
import { join } from "node:path"
import { readJson, writeWhole } from "../../state/files.js"
import { appendRecord, lastRecord } from "../records.js"
import { type Contents, listingOf } from "./contents.js"
import { Copies } from "./copies.js"
import type { GitStatus } from "./edits.js"
import type { Loss } from "./notes.js"

export interface Save {
  id: string
  /** The loop, pipeline or flow that it was made for. */
  owner: string
  /** The loop itself, or the part. */
  loop: string
  /** Epoch milliseconds. */
  at: number
  /** The copies that hold its `Contents` and `GitStatus`. */
  contents: string
  uncommitted?: string
  tree: string
  /** `tree` without what this loop's earlier runs did to it. */
  usersTree: string
  /** It holds what a restore displaced, and all of that is to come back. */
  wayBack?: boolean
  /** The tree as a worker, a check or a rollback last left it. */
  left: string
  /** One of those has the tree now, or had it when its run was killed. */
  open?: boolean
  /** The refs that were no longer as saved when it was last looked at; null for one that is gone. */
  moved: Record<string, string | null>
  /** The saved files and refs that they changed. For a ref, what they left in it. */
  touched: Record<string, string>
  /** Those changes that took something away, by path. */
  lost: Record<string, Loss & { edit?: boolean }>
  /** Ignored files that the checks write as a matter of course. */
  rewritten: string[]
}

interface ListedSave extends Pick<Save, "id"> {
  /** The histories whose `loop restore 0` goes back to it. */
  firstOf?: string[]
  named?: boolean
  /** Of the ignored files that it did not share with the save before it. */
  bytes: number
}

/** Saves that are kept besides each loop's first: the latest, and the latest of those whose id the user was given. */
const KEPT = { latest: 3, named: 50 }
/** Deleting saves means reading all the others, so it waits until it is worth that. */
const WORTH_DELETING = { saves: 20, bytes: 200e6 }

export class Saves {
  readonly copies: Copies
  private readonly dir: string

  constructor(treeDir: string, signal?: AbortSignal) {
    this.dir = join(treeDir, "saved")
    this.copies = new Copies(this.dir, signal)
  }

  /** By its id, or the start of that. */
  has(id: string): boolean {
    return this.list().some((save) => save.id.startsWith(id))
  }

  find(id: string): Save | undefined {
    const listed = this.list().find((save) => save.id.startsWith(id))
    return listed && this.read(listed.id)
  }

  /** A save that cannot be read only costs the next one its head start. */
  latest(): { save: Save; contents: Contents } | undefined {
    try {
      const save = this.read(this.list().at(-1)?.id ?? "none")
      return save && { save, contents: this.contentsOf(save) }
    } catch {
      return undefined
    }
  }

  /** The latest first. One that cannot be read is passed over. */
  *allContents(): Generator<Contents> {
    for (const { id } of this.list().toReversed()) {
      const text = this.copies.tryGet(this.read(id)?.contents ?? "none")
      if (text) yield JSON.parse(text.toString())
    }
  }

  contentsOf({ contents }: Save): Contents {
    return JSON.parse(this.copies.get(contents).toString())
  }

  uncommittedOf({ uncommitted }: Save): GitStatus {
    const text = uncommitted && this.copies.tryGet(uncommitted)
    return text ? JSON.parse(text.toString()) : { changed: {}, untracked: [] }
  }

  newId(): string {
    return randomBytes(20).toString("hex")
  }

  add(
    fields: Pick<Save, "id" | "owner" | "loop" | "tree"> & Partial<Omit<Save, "contents" | "uncommitted">>,
    held: { contents: Contents; uncommitted?: GitStatus; earlier?: Contents; firstOf?: string[] },
  ): Save {
    const { contents, uncommitted, earlier, firstOf } = held
    const put = (value: unknown): string => this.copies.put(Buffer.from(JSON.stringify(value)))
    const save: Save = {
      ...{ usersTree: fields.tree, left: fields.tree, moved: {}, touched: {}, lost: {}, rewritten: [] },
      ...{ ...fields, contents: put(contents), uncommitted: uncommitted && put(uncommitted), at: Date.now() },
    }
    this.update(save)
    const shared = new Set(earlier?.files.map(({ copy }) => copy))
    const bytes = contents.files.reduce((sum, { copy, size }) => sum + (copy && !shared.has(copy) ? size : 0), 0)
    this.writeList(this.deleteOld([...this.list(), { id: save.id, firstOf, named: save.wayBack, bytes }]))
    return save
  }

  update(save: Save): void {
    appendRecord(this.fileOf(save.id), save, { fsync: false })
  }

  /** The user has been given this save's id. */
  keepNamed(id: string): void {
    const list = this.list()
    const listed = list.find((save) => save.id === id)
    if (!listed || listed.named) return
    listed.named = true
    this.writeList(list)
  }

  private deleteOld(list: ListedSave[]): ListedSave[] {
    const kept = new Set([
      ...list.slice(-KEPT.latest),
      ...list.filter(({ named }) => named).slice(-KEPT.named),
      ...new Map(list.flatMap((save) => save.firstOf?.map((history) => [history, save] as const) ?? [])).values(),
    ])
    const old = list.filter((save) => !kept.has(save))
    const bytes = old.reduce((sum, save) => sum + save.bytes, 0)
    if (old.length < WORTH_DELETING.saves && bytes < WORTH_DELETING.bytes) return list
    const rest = list.filter((save) => kept.has(save))
    let used: Set<string>
    try {
      used = this.copiesUsedBy(rest)
    } catch {
      // With a record damaged, nobody can say which copies are still needed.
      return list
    }
    this.writeList(rest)
    for (const { id } of old) rmSync(this.fileOf(id), { force: true })
    this.copies.keepOnly(used)
    return rest
  }

  private copiesUsedBy(list: ListedSave[]): Set<string> {
    const used = new Set<string>()
    for (const save of list.flatMap(({ id }) => this.read(id) ?? [])) {
      const { files, objects } = this.contentsOf(save)
      for (const id of [save.contents, save.uncommitted, ...files.map(({ copy }) => copy)]) if (id) used.add(id)
      for (const folder of objects.filter(({ listing }) => !used.has(listing))) {
        used.add(folder.listing)
        for (const [, copy] of listingOf(this.copies, folder)) used.add(copy)
      }
    }
    return used
  }

  private read(id: string): Save | undefined {
    return lastRecord<Save>(this.fileOf(id))
  }

  /** Oldest first. */
  private list(): ListedSave[] {
    return readJson<ListedSave[]>(join(this.dir, "saves.json")) ?? []
  }

  private writeList(list: ListedSave[]): void {
    writeWhole(join(this.dir, "saves.json"), JSON.stringify(list))
  }

  private fileOf(id: string): string {
    return join(this.dir, `${id}.jsonl`)
  }
}
