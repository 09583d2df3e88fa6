// A file in the store is written under a temporary name first, so that a crash never leaves half of it under its own.
import { randomUUID } from "node:crypto"
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { listFolder, writing } from "../state/files.js"

const PREFIX = "tmp_"

export function draftIn(objects: string): string {
  return `${objects}/${PREFIX}${randomUUID()}`
}

export function writeViaDraft(objects: string, path: string, content: Buffer | string): void {
  const draft = draftIn(objects)
  writing(path, () => {
    for (let tries = 3; ; tries--) {
      try {
        writeFileSync(draft, content)
        mkdirSync(dirname(path), { recursive: true })
        return renameSync(draft, path)
      } catch (error) {
        // Another process may have just cleared the drafts.
        if (tries > 0 && (error as NodeJS.ErrnoException).code === "ENOENT" && existsSync(objects)) continue
        rmSync(draft, { force: true })
        throw error
      }
    }
  })
}

/** Drafts that a killed process left, or that a live one can write again. */
export function draftsIn(objects: string): string[] {
  return listFolder(objects).flatMap((name) => (name.startsWith(PREFIX) ? [`${objects}/${name}`] : []))
}
