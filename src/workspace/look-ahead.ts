// Most of a large tree's snapshot is spent asking for each file's metadata. A second thread asks too, from the other
// end of the tree. Nothing waits for it: a file that it has not vouched for is looked at by the snapshot itself.
import { Worker } from "node:worker_threads"
import { readProc } from "../process/table.js"

/** Files as they once were, a row for each, folder by folder. */
export interface FileTable {
  folders: string[]
  /** For each folder, the names of its rows, joined by slashes. */
  names: string[]
  /** For each row: `ctimeMs`, `mtimeMs`, `size` and `ino`. */
  stamps: Float64Array
}

interface LookAheadJob {
  /** Absent if they are those of the job before. */
  files?: FileTable & { top: string }
  /** One of `MARKS` for each row, in memory that both threads share. */
  marks: Uint8Array
}

export const STAMP_FIELDS = 4
const MARKS = { open: 0, unchanged: 1, taken: 2 }
/** With fewer, the thread would cost more time and memory than it saves. */
const FEWEST_ROWS = 5000

/** Null once it is known that there can be none. Snapshots are then only slower. */
let thread: Worker | null | undefined
let sent: { top: string; table: WeakRef<FileTable> } | undefined

/** Serves one snapshot: what it says of a file was seen after it was started. */
export class LookAhead {
  private constructor(private readonly marks: Uint8Array) {}

  static start(top: string, table: FileTable): LookAhead | undefined {
    const { folders, names, stamps } = table
    const rows = stamps.length / STAMP_FIELDS
    if (rows < FEWEST_ROWS) return undefined
    if (thread === undefined) thread = startThread()
    if (!thread) return undefined
    const job: LookAheadJob = { marks: new Uint8Array(new SharedArrayBuffer(rows)) }
    if (sent?.top !== top || sent.table.deref() !== table) job.files = { top, folders, names, stamps }
    thread.postMessage(job)
    sent = { top, table: new WeakRef(table) }
    return new LookAhead(job.marks)
  }

  /** False says nothing, and leaves the file to the caller. */
  isUnchanged(row: number): boolean {
    return Atomics.exchange(this.marks, row, MARKS.taken) === MARKS.unchanged
  }

  stop(): void {
    this.marks.fill(MARKS.taken)
  }
}

function startThread(): Worker | null {
  // Under `ulimit -v`, V8 ends the whole process if it cannot reserve a thread's memory.
  if (/^Max address space +\d/m.test(readProc("self/limits"))) return null
  try {
    const worker = new Worker(`(${serve})(require, ${STAMP_FIELDS}, ${JSON.stringify(MARKS)})`, {
      eval: true,
      // It takes nothing of the host's: no preloaded module, and no share in its output.
      ...{ execArgv: [], env: {}, stdout: true, stderr: true },
      resourceLimits: { maxYoungGenerationSizeMb: 3, codeRangeSizeMb: 8 },
    })
    worker.on("error", () => {}).unref()
    return worker
  } catch {
    return null
  }
}

/** The thread's whole program. It is sent as text, so it can use nothing else in this file. */
function serve(load: NodeJS.Require, fields: number, { open, unchanged }: typeof MARKS): void {
  const { lstatSync }: typeof import("node:fs") = load("node:fs")
  const { parentPort }: typeof import("node:worker_threads") = load("node:worker_threads")
  const quiet = { throwIfNoEntry: false }
  let paths: string[] = []
  let stamps: Float64Array = new Float64Array()
  parentPort?.on("message", ({ files, marks }: LookAheadJob) => {
    if (files) {
      const { top, folders, names } = files
      paths = folders.flatMap((folder, n) => names[n]?.split("/").map((name) => `${top}/${folder}/${name}`) ?? [])
      stamps = files.stamps
    }
    for (let row = paths.length - 1; row >= 0; row--) {
      const at = fields * row
      if (stamps[at] === -1 || Atomics.load(marks, row) !== open) continue
      try {
        const now = lstatSync(paths[row] as string, quiet)
        const isSame =
          now?.ctimeMs === stamps[at] &&
          now?.mtimeMs === stamps[at + 1] &&
          now?.size === stamps[at + 2] &&
          now?.ino === stamps[at + 3]
        if (isSame) Atomics.store(marks, row, unchanged)
      } catch {
        // The snapshot finds out why.
      }
    }
  })
}
