// A copy that costs what differs. Three layers are mounted as one: the live tree, the marks that take files out of
// it, and the copy's own files, to which programs then write.
import { execFileSync } from "node:child_process"
import { chmodSync, linkSync, mkdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { readProc } from "../process/table.js"
import { isWithinAny, liesIn, onDisk, parentOf } from "./names.js"
import type { Overlay, Sandbox } from "./sandbox/confinement.js"
import { succeedsIn } from "./sandbox/detect.js"
import { statsOf } from "./stamps.js"

/** File systems allow a file only so many names. */
const MAX_LINKS = 1000

const trials = new Map<string, boolean>()

/** Whether `top` can be the lowest layer of an overlay whose others are in `scratch`. */
export function canOverlay(sandbox: Sandbox, top: string, scratch: string): boolean {
  // A layer shows nothing of what is mounted inside it, and another user's files cannot be changed through one.
  if (statsOf(top)?.uid !== process.getuid?.() || mountPoints().some((path) => path !== top && liesIn(path, top)))
    return false
  const key = JSON.stringify([sandbox, top, statsOf(scratch)?.dev])
  if (!trials.has(key)) trials.set(key, passesTrial(sandbox, top, join(scratch, ".trial")))
  return trials.get(key) === true
}

/** An overlay on `top` that lacks the files and folders in `gone`. */
export function makeOverlay(top: string, scratch: string, gone: Iterable<string>): Overlay {
  const [marks, work] = [join(scratch, ".gone"), join(scratch, ".work")]
  for (const folder of [marks, work]) mkdirSync(folder, { recursive: true })
  const paths = new Set(gone)
  const folders = new Set([""])
  /** False behind a link, which a folder of that name would hide. */
  const makeFolder = (path: string): boolean => {
    if (folders.has(path)) return true
    if (!makeFolder(parentOf(path)) || !statsOf(onDisk(top, path))?.isDirectory()) return false
    mkdirSync(onDisk(marks, path))
    return folders.add(path).has(path)
  }
  let made = 0
  for (const path of paths) {
    if (!path || isWithinAny(paths, parentOf(path)) || !makeFolder(parentOf(path))) continue
    // The mark is a device numbered 0:0, which Node cannot make.
    const mark = join(scratch, `.mark-${Math.floor(made / MAX_LINKS)}`)
    if (made++ % MAX_LINKS === 0)
      execFileSync("mknod", [mark, "c", "0", "0"], {
        env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
        stdio: "pipe",
      })
    linkSync(mark, onDisk(marks, path))
  }
  return { lower: [top, marks], work, shows: (path) => !isWithinAny(paths, path) }
}

/** The kernel leaves a folder in `work` that its owner may not list, and so not remove. */
export function unlockOverlay({ work }: Overlay): void {
  if (statsOf(join(work, "work"))?.isDirectory()) chmodSync(join(work, "work"), 0o700)
}

/** Whether a command may have failed at what an overlay cannot do: rename a folder of the tree, or change another user's file. */
export function speaksOfOverlay(output: string): boolean {
  return /\b(EXDEV|EOVERFLOW)\b|cross-device link|too large for defined data type|os error (18|75)\b/i.test(output)
}

/** Some file systems, an overlay among them, cannot hold the upper layer. Others fail only when a folder is made anew. */
function passesTrial(sandbox: Sandbox, top: string, dir: string): boolean {
  let overlay: Overlay | undefined
  try {
    overlay = makeOverlay(top, dir, [".git"])
    for (const folder of [".gone/.trial/old", "upper"]) mkdirSync(join(dir, folder), { recursive: true })
    const rules = [{ path: top, access: "write", source: join(dir, "upper"), overlay } as const]
    const script = 'cd "$1" && [ ! -e .git ] && rm -r .trial && mkdir .trial && [ ! -e .trial/old ]'
    return succeedsIn(sandbox, { base: "read", rules, fixed: [] }, script, top)
  } catch {
    // Before Linux 5.8 only root may make the marks.
    return false
  } finally {
    if (overlay) unlockOverlay(overlay)
    rmSync(dir, { recursive: true, force: true })
  }
}

function mountPoints(): string[] {
  const unescaped = (text: string): string =>
    text.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)))
  return readProc("self/mountinfo")
    .split("\n")
    .flatMap((line) => line.split(" ")[4] ?? [])
    .map(unescaped)
}
