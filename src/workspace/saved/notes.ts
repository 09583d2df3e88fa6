// What the history of a loop, a pipeline or a flow knows of the saves made for it.
import { join } from "node:path"
import { compositionDir } from "../../state/composition.js"
import { readJson, writeWhole } from "../../state/files.js"
import { FILES } from "../../state/names.js"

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

/** A loss as the receipt lists it. `loop restore SAVE` brings it back. */
export interface ListedLoss extends Loss {
  save: string
  restored: boolean
}

/** The folders whose histories a save belongs to. A part's own history is archived at each item, so the whole has one too. */
export function historiesOf(loopsDir: string, { loop, owner }: { loop: string; owner: string }): string[] {
  return [join(loopsDir, loop), ...(owner === loop ? [] : [compositionDir(join(loopsDir, owner))])]
}

/** Where the notes of a loop, a pipeline or a flow are. */
export function historyOf({ stateDir, parts }: { stateDir: string; parts?: unknown }): string {
  return parts ? compositionDir(stateDir) : stateDir
}

export function readLosses(historyDir: string): ListedLoss[] {
  return readSaveNotes(historyDir).flatMap(({ id, lost, restored = false }) =>
    lost.map((loss) => ({ ...loss, save: id.slice(0, 12), restored })),
  )
}

/** Oldest first. */
export function readSaveNotes(historyDir: string): SaveNote[] {
  return readJson<SaveNote[]>(fileIn(historyDir)) ?? []
}

/** Changes the note on a save, or with `add` makes one. Only the first, the latest and those with losses are kept. */
export function noteSave(historyDir: string, id: string, news: Partial<SaveNote>, { add = false } = {}): void {
  const notes = readSaveNotes(historyDir)
  if (add) notes.push({ id, lost: [] })
  const note = notes.find((note) => note.id === id)
  if (!note) return
  Object.assign(note, news)
  const kept = notes.filter(({ lost }, n) => n === 0 || n >= notes.length - 30 || lost.length > 0)
  writeWhole(fileIn(historyDir), JSON.stringify(kept))
}

function fileIn(historyDir: string): string {
  return join(historyDir, FILES.saves)
}
