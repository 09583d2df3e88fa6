// What each attempt changed. It needs the state folder alone, so it works after the project has gone.

import { existsSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../errors.js"
import { listFolder } from "../state/files.js"
import type { AttemptRecord } from "../state/history.js"
import { redactorOfRuns } from "../state/secrets.js"
import { diffTrees } from "../workspace/diff.js"
import type { Change } from "../workspace/snapshots.js"
import { Store } from "../workspace/store.js"
import { differences } from "../workspace/trees.js"

const MAX_CHARS = 300_000

/** `missing` says why there is no `patch`. */
export interface AttemptDiff {
  patch: string
  missing?: string
}

export interface ChangeReader {
  /** Undefined where the snapshots are gone. */
  files(attempt: AttemptRecord): Change[] | undefined
  diff(attempt: AttemptRecord): Promise<AttemptDiff>
}

/** For the loop whose state is in `dir`. */
export function changeReader(dir: string, env = process.env): ChangeReader {
  let latest: Store | undefined
  const storeOf = ({ before, tree }: AttemptRecord): Store | undefined => {
    if (!latest?.has(before) || !latest.has(tree)) latest = storeHolding(join(dir, "../../trees"), [before, tree])
    return latest
  }
  return {
    files(attempt) {
      if (attempt.before === attempt.tree) return []
      const store = storeOf(attempt)
      if (!store) return undefined
      return differences(store, attempt.before, attempt.tree).map(({ path, before, after }) => ({
        path,
        status: before ? (after ? "changed" : "deleted") : "added",
      }))
    },
    async diff(attempt) {
      if (attempt.before === attempt.tree) return { patch: "" }
      const store = storeOf(attempt)
      if (!store) return { patch: "", missing: "The snapshots of this round are no longer on this machine." }
      try {
        const patch = await diffTrees(store, attempt.before, attempt.tree, MAX_CHARS, [])
        return { patch: redactorOfRuns([dir], env).text(withControlsShown(patch)) }
      } catch (error) {
        if (error instanceof LoopError) return { patch: "", missing: error.problem }
        throw error
      }
    },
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
