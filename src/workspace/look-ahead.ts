// Most of a large tree's snapshot is spent asking for each file's metadata. A second thread asks too, from the other
// end of the tree. Nothing waits for it: a file that it has not vouched for is looked at by the snapshot itself.
import type { Stats } from "node:fs"
import { Worker } from "node:worker_threads"

/** A file as it was when last read. `place` is its position in the latest job. */
export interface KnownFile extends Pick<Stats, "ctimeMs" | "mtimeMs" | "size" | "ino"> {
  place: number
}

interface LookAheadJob {
  top: string
  /** Joined by NUL, since one long string is far quicker to send than many short ones. */
  paths: string
  /** Four numbers for each path. */
  stamps: Float64Array
  /** One of `MARKS` for each path, in memory that both threads share. */
  marks: Uint8Array
}

const MARKS = { open: 0, unchanged: 1, taken: 2 }
/** With fewer, the thread would cost more time and memory than it saves. */
const FEWEST_FILES = 5000

let thread: Worker | undefined

/** Serves one snapshot: what it says of a file was seen after it was made. */
export class LookAhead {
  private readonly files: KnownFile[]
  private readonly marks: Uint8Array

  static start(top: string, known: ReadonlyMap<string, KnownFile>): LookAhead | undefined {
    return known.size < FEWEST_FILES ? undefined : new LookAhead(top, known)
  }

  private constructor(top: string, known: ReadonlyMap<string, KnownFile>) {
    thread ??= startThread()
    this.files = [...known.values()]
    this.marks = new Uint8Array(new SharedArrayBuffer(known.size))
    const stamps = new Float64Array(4 * known.size)
    this.files.forEach((file, place) => {
      file.place = place
      stamps[4 * place] = file.ctimeMs
      stamps[4 * place + 1] = file.mtimeMs
      stamps[4 * place + 2] = file.size
      stamps[4 * place + 3] = file.ino
    })
    const job: LookAheadJob = { top, paths: [...known.keys()].join("\0"), stamps, marks: this.marks }
    thread.postMessage(job, [stamps.buffer])
  }

  /** False says nothing, and leaves the file to the caller. */
  isUnchanged(file: KnownFile): boolean {
    return this.files[file.place] === file && Atomics.exchange(this.marks, file.place, MARKS.taken) === MARKS.unchanged
  }

  stop(): void {
    this.marks.fill(MARKS.taken)
  }
}

function startThread(): Worker {
  const worker = new Worker(`(${serve})(require, ${JSON.stringify(MARKS)})`, {
    eval: true,
    // It takes nothing of the host's: no preloaded module, and no share in its output.
    ...{ execArgv: [], env: {}, stdout: true, stderr: true },
    resourceLimits: { maxYoungGenerationSizeMb: 3, codeRangeSizeMb: 8 },
  })
  // Snapshots are then only slower.
  worker.on("error", () => {}).unref()
  return worker
}

/** The thread's whole program. It is sent as text, so it can use nothing else in this file. */
function serve(load: NodeJS.Require, { open, unchanged }: typeof MARKS): void {
  const { lstatSync }: typeof import("node:fs") = load("node:fs")
  const { parentPort }: typeof import("node:worker_threads") = load("node:worker_threads")
  const quiet = { throwIfNoEntry: false }
  parentPort?.on("message", ({ top, paths, stamps, marks }: LookAheadJob) => {
    const names = paths.split("\0")
    for (let place = names.length - 1; place >= 0; place--) {
      if (Atomics.load(marks, place) !== open) continue
      try {
        const { ctimeMs, mtimeMs, size, ino }: Partial<Stats> = lstatSync(`${top}/${names[place]}`, quiet) ?? {}
        const at = 4 * place
        if (ctimeMs === stamps[at] && mtimeMs === stamps[at + 1] && size === stamps[at + 2] && ino === stamps[at + 3])
          Atomics.store(marks, place, unchanged)
      } catch {
        // The snapshot finds out why.
      }
    }
  })
}
