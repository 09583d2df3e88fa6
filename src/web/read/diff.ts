import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { LoopError } from "../../errors.js"
import { listFolder } from "../../state/files.js"
import type { AttemptRecord } from "../../state/history.js"
import { redactorOfRuns } from "../../state/secrets.js"
import { diffTrees } from "../../workspace/diff.js"
import { Store } from "../../workspace/store.js"
import type { DiffView } from "../views.js"

const MAX_CHARS = 300_000

/** Returns a reader of what each attempt of the loop in `dir` changed. It needs the state alone, not the project. */
export function diffReader(dir: string): (attempt: AttemptRecord) => Promise<DiffView> {
  const trees = join(dirname(dirname(dir)), "trees")
  let store: Store | undefined
  return async ({ before, tree }) => {
    if (before === tree) return { patch: "" }
    if (!store?.has(before) || !store.has(tree)) store = storeHolding(trees, [before, tree])
    if (!store) return { patch: "", missing: "The snapshots of this round are no longer on this machine." }
    try {
      const redactor = redactorOfRuns([dir], process.env)
      return { patch: redactor.text(withControlsShown(await diffTrees(store, before, tree, MAX_CHARS, []))) }
    } catch (error) {
      if (error instanceof LoopError) return { patch: "", missing: error.problem }
      throw error
    }
  }
}

/** A tree is named by its content, so any store that holds it will do, even after its work tree has gone. */
function storeHolding(trees: string, ids: string[]): Store | undefined {
  if (!ids.every((id) => /^[0-9a-f]{40}$/.test(id))) return undefined
  const found = listFolder(trees)
    .map((name) => join(trees, name, "snapshots.git"))
    .find((store) => ids.every((id) => existsSync(join(store, "objects", id.slice(0, 2), id.slice(2)))))
  return found === undefined ? undefined : new Store(found)
}

/** Elsewhere such characters are dropped. In code they are part of the change, and may be its point. */
function withControlsShown(patch: string): string {
  return patch.replace(
    /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (control) => `⟨U+${control.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`,
  )
}
