import { createHash, randomUUID } from "node:crypto"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { LoopError } from "../../errors.js"
import { listFolder, writing } from "../../state/files.js"
import { pacer } from "../pace.js"
import { statsOf } from "../stamps.js"

const CHUNK_BYTES = 1 << 20
const LINKED = /-linked-(\d+)$/

type Path = string | Buffer

/**
 * Plain copies of files, each named by its hash. They hold the user's secrets, so they are kept apart from the
 * snapshot store, which is diffed, lent to views and sent to other machines.
 */
export class Copies {
  private readonly dir: string
  /** The work is synchronous, which is faster, so it has to make way for signals and timers. */
  private readonly pace = pacer()

  constructor(
    savedDir: string,
    private readonly signal?: AbortSignal,
  ) {
    this.dir = join(savedDir, "copies")
  }

  pathOf(id: string): string {
    return `${this.dir}/${id.slice(0, 2)}/${id.slice(2)}`
  }

  /** A copy that is there already is read back, and written again if it is damaged. */
  put(content: Buffer): string {
    const id = createHash("sha1").update(content).digest("hex")
    if (!this.tryGet(id)) this.publish(id, (draft) => fs.writeFileSync(draft, content, { mode: 0o600 }))
    return id
  }

  /** Of a link, its target is kept. */
  async putFile(path: Path, stats: fs.Stats): Promise<string> {
    await this.pace()
    this.signal?.throwIfAborted()
    if (stats.isSymbolicLink()) return this.put(fs.readlinkSync(path, "buffer"))
    if (stats.size <= CHUNK_BYTES) return this.put(fs.readFileSync(path))
    fs.accessSync(path, fs.constants.R_OK)
    const draft = this.draftPath()
    try {
      writing(draft, () => fs.copyFileSync(path, draft, fs.constants.COPYFILE_FICLONE))
      // The copy is hashed, not the file, which may be written to meanwhile.
      const id = await this.hash(draft)
      this.publish(id, (to) => fs.renameSync(draft, to))
      return id
    } finally {
      fs.rmSync(draft, { force: true })
    }
  }

  /** For a file that is never written to, only deleted: a second name keeps it at no cost. Undefined across disks. */
  link(path: Path, { ino, mtimeMs, size }: fs.Stats): string | undefined {
    const id = `${createHash("sha1").update(`${path} ${ino} ${mtimeMs}`).digest("hex")}-linked-${size}`
    try {
      if (!statsOf(this.pathOf(id))) this.publish(id, (draft) => fs.linkSync(path, draft))
      return id
    } catch {
      return undefined
    }
  }

  get(id: string): Buffer {
    const content = this.tryGet(id)
    if (!content) throw this.damaged(id)
    return content
  }

  tryGet(id: string): Buffer | undefined {
    const content = statsOf(this.pathOf(id))?.isFile() ? fs.readFileSync(this.pathOf(id)) : undefined
    return content && createHash("sha1").update(content).digest("hex") === id ? content : undefined
  }

  /** Creates `to`, and proves it. */
  async writeOut(id: string, to: Path): Promise<void> {
    if (!statsOf(this.pathOf(id))?.isFile()) throw this.damaged(id)
    fs.copyFileSync(this.pathOf(id), to, fs.constants.COPYFILE_FICLONE)
    if (!(await this.isCopyOf(id, to))) throw this.damaged(id)
  }

  async isCopyOf(id: string, path: Path): Promise<boolean> {
    const stats = statsOf(path)
    if (stats?.isSymbolicLink()) return this.tryGet(id)?.equals(fs.readlinkSync(path, "buffer")) ?? false
    if (!stats?.isFile()) return false
    const size = LINKED.exec(id)?.[1]
    return size ? stats.size === Number(size) : (await this.hash(path).catch(() => undefined)) === id
  }

  /** Deletes every other copy, and the drafts that a crash left. */
  keepOnly(ids: ReadonlySet<string>): void {
    for (const folder of listFolder(this.dir)) {
      const unused = (name: string): boolean => !ids.has(folder + name)
      const names = folder.length === 2 ? listFolder(join(this.dir, folder)).filter(unused) : [""]
      for (const name of names) fs.rmSync(join(this.dir, folder, name), { force: true })
    }
  }

  private async hash(path: Path): Promise<string> {
    const hash = createHash("sha1")
    const file = fs.openSync(path, "r")
    try {
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, fs.fstatSync(file).size + 1))
      for (let size = fs.readSync(file, buffer); size > 0; size = fs.readSync(file, buffer)) {
        hash.update(buffer.subarray(0, size))
        await this.pace()
      }
    } finally {
      fs.closeSync(file)
    }
    return hash.digest("hex")
  }

  private publish(id: string, write: (draft: string) => void): void {
    const draft = this.draftPath()
    try {
      writing(this.pathOf(id), () => {
        write(draft)
        fs.mkdirSync(dirname(this.pathOf(id)), { recursive: true })
        fs.renameSync(draft, this.pathOf(id))
      })
    } finally {
      fs.rmSync(draft, { force: true })
    }
  }

  private draftPath(): string {
    writing(this.dir, () => fs.mkdirSync(this.dir, { recursive: true, mode: 0o700 }))
    return join(this.dir, `draft-${randomUUID()}`)
  }

  private damaged(id: string): LoopError {
    return new LoopError(
      "copy-damaged",
      `The saved copy ${this.pathOf(id)} is missing or damaged.`,
      "Put that file back from a backup, or restore a round other than 0, which needs no such copy.",
    )
  }
}
