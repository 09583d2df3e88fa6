// What one loop's history knows of the saves made for it. It lies with the rounds, so that it is archived with them.
import { join } from "node:path"
import { readJson, writeWhole } from "../../state/files.js"
import { FILES } from "../../state/paths.js"

/** Something of the user's that a run destroyed. */
export interface Loss {
  /** A path, or words such as "the branch main". */
  what: string
  how: "deleted" | "overwritten" | "discarded" | "moved"
}

interface SaveNote {
  id: string
  lost: Loss[]
  /** `loop restore` has brought it back. */
  restored?: boolean
}

/** Oldest first. */
export function readSaveNotes(loopDir: string): SaveNote[] {
  return readJson<SaveNote[]>(fileIn(loopDir)) ?? []
}

/** Changes the note on a save, or with `add` makes one. Only the first, the latest and those with losses are kept. */
export function noteSave(loopDir: string, id: string, news: Partial<SaveNote>, { add = false } = {}): void {
  const notes = readSaveNotes(loopDir)
  if (add) notes.push({ id, lost: [] })
  const note = notes.find((note) => note.id === id)
  if (!note) return
  Object.assign(note, news)
  const kept = notes.filter(({ lost }, n) => n === 0 || n >= notes.length - 30 || lost.length > 0)
  writeWhole(fileIn(loopDir), JSON.stringify(kept))
}

function fileIn(loopDir: string): string {
  return join(loopDir, FILES.round(0), "saves.json")
}
