// Telling cheaply whether a state folder has changed.
import { statSync } from "node:fs"
import { join } from "node:path"
import { compositionDir } from "./composition.js"
import { FILES } from "./paths.js"

/** Changes when a run starts or ends, when the journal grows, and when a message comes or goes. */
export function stampOf(dir: string): string {
  const [folder, journal, inbox] = stampsIn(dir)
  // A pipeline or flow keeps its journal, its saves and the retries asked for in a folder of their own.
  return [folder, inbox, ...(journal ? [journal] : stampsIn(compositionDir(dir)))].join(" ")
}

/** The time of the latest change that a stamp holds. */
export function changedAt(stamp: string): number {
  return Math.max(...stamp.split(" ").map((part) => Number(part.split(":")[1] ?? 0)))
}

function stampsIn(dir: string): string[] {
  return [dir, join(dir, FILES.journal), join(dir, FILES.inbox)].map((path) => {
    try {
      const stats = statSync(path, { throwIfNoEntry: false })
      return stats ? `${stats.size}:${stats.ctimeMs}` : ""
    } catch {
      return "unreadable"
    }
  })
}
