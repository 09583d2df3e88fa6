// Git's index, version 2, as gitformat-index(5) gives it. `git read-tree` takes four times as long to write one, since it
// opens every folder twice and looks for every file's object.
import { createHash } from "node:crypto"
import { latin1Of } from "./names.js"
import { type Entry, ID_BYTES } from "./store.js"

const LONGEST_LENGTH = 0xfff
const nuls = (count: number): string => "\0".repeat(count)
/** Times, device and inode come before the mode; owner, group and size after it. */
const [BEFORE_MODE, AFTER_MODE] = [nuls(24), nuls(12)]

/** `files` are in git's order. Their times and sizes are left at 0, so git compares their contents. */
export function indexOf(files: [string, Entry][]): Buffer {
  // As Latin-1, a character is a byte. Joining such text is far quicker than writing each field to a buffer.
  const ids = Buffer.from(files.map(([, { id }]) => id).join(""), "hex").toString("latin1")
  const rows = files.map(([name, { mode }], n) => {
    const path = latin1Of(name)
    const id = ids.slice(n * ID_BYTES, (n + 1) * ID_BYTES)
    const length = twoBytes(Math.min(path.length, LONGEST_LENGTH))
    const fields = BEFORE_MODE + fourBytes(Number.parseInt(mode, 8)) + AFTER_MODE + id + length
    // One to eight NULs end the path, and fill the row to a multiple of eight bytes.
    return fields + path + nuls(8 - ((fields.length + path.length) % 8))
  })
  const index = Buffer.from(`DIRC${fourBytes(2)}${fourBytes(files.length)}${rows.join("")}`, "latin1")
  return Buffer.concat([index, createHash("sha1").update(index).digest()])
}

function twoBytes(value: number): string {
  return String.fromCharCode((value >>> 8) & 0xff, value & 0xff)
}

function fourBytes(value: number): string {
  return twoBytes(value >>> 16) + twoBytes(value)
}
