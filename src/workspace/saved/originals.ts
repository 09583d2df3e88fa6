// The user's own versions of ignored files that workers have changed or deleted, as far as the saves hold them.
import type { IgnoredChange } from "../ignored-record.js"
import { type FileWriter, fileWriter } from "./bring-back.js"
import { Saves } from "./saves.js"

/** For each such file, a function that writes it out with its old time. */
export function savedOriginals(treeDir: string, changes: IgnoredChange[]): Map<string, FileWriter> {
  const wanted = new Map(changes.flatMap(({ path, was }) => (was ? [[path, was] as const] : [])))
  const found = new Map<string, FileWriter>()
  const saves = new Saves(treeDir)
  for (const { files } of wanted.size > 0 ? saves.allContents() : []) {
    for (const file of files) {
      // A save keeps no change time of a file that had only just been written.
      const stamp = `${file.ctimeMs < 0 ? "" : file.ctimeMs} ${file.mtimeMs} ${file.size} ${file.ino}`
      if (file.copy && wanted.get(file.path)?.endsWith(stamp))
        found.set(file.path, fileWriter(saves.copies, file, file.copy))
    }
    if (found.size === wanted.size) break
  }
  return found
}
