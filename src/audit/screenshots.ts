import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { crc32 } from "node:zlib"
import { LoopError, messageOf } from "../errors.js"
import type { Address } from "./address.js"
import { type AuditView, viewName } from "./report.js"

const OUR_NAMES = /-\d+-(touch|pointer)-(light|dark)\.png$/
/** A PNG's signature and header chunk, after which other chunks may go. */
const HEADER_BYTES = 33

/** Deletes the screenshots of earlier audits, so that no judge is shown an old one, and nothing else. */
export async function clearScreenshots(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true })
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (!entry.isFile() || !OUR_NAMES.test(entry.name)) continue
      const [path, mark] = [join(folder, entry.name), markFor(entry.name)]
      if ((await readFile(path)).subarray(HEADER_BYTES, HEADER_BYTES + mark.length).equals(mark)) await rm(path)
    }
  } catch (error) {
    throw unusable(`${folder} cannot hold screenshots: ${messageOf(error)}`)
  }
}

export async function saveScreenshot(folder: string, page: Address, view: AuditView, png: Buffer): Promise<string> {
  const name = `${page.slug}-${viewName(view)}.png`
  const path = join(folder, name)
  try {
    await writeFile(path, [png.subarray(0, HEADER_BYTES), markFor(name), png.subarray(HEADER_BYTES)], { flag: "wx" })
    return path
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EEXIST"
    throw unusable(taken ? `${path} is in the way, and was left as it is.` : messageOf(error))
  }
}

/** A PNG text chunk that holds the file's own name: a renamed copy is the user's. */
function markFor(name: string): Buffer {
  const body = Buffer.from(`tEXtComment\0untilmet audit ${encodeURIComponent(name.normalize())}`, "latin1")
  const chunk = Buffer.alloc(body.length + 8)
  chunk.writeUInt32BE(body.length - 4)
  body.copy(chunk, 4)
  chunk.writeUInt32BE(crc32(body), body.length + 4)
  return chunk
}

function unusable(problem: string): LoopError {
  return new LoopError("audit-out", problem, "Give --out a writable folder that only this audit uses.")
}
