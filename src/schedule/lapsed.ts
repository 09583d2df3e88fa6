// Schedules that a cap ended. `loop cron list` names them for a while, since a loop may notify nobody.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { listFolder, readJson, stateHome, writeWhole } from "../api/host.js"

interface LapsedSchedule {
  id: string
  folder: string
  loop: string
  at: string
  why: string
}

const KEPT_MS = 7 * 86_400_000

const folderOf = (env: NodeJS.ProcessEnv): string => join(stateHome(env), "lapsed-schedules")

export function recordLapsed(lapsed: LapsedSchedule, env: NodeJS.ProcessEnv): void {
  writeWhole(join(folderOf(env), `${lapsed.id}.json`), JSON.stringify(lapsed))
}

/** Those of the last week. Older ones are deleted. */
export function listLapsed(env: NodeJS.ProcessEnv): LapsedSchedule[] {
  const names = listFolder(folderOf(env)).filter((name) => name.endsWith(".json"))
  return names.flatMap((name) => {
    const path = join(folderOf(env), name)
    const lapsed = readJson<LapsedSchedule>(path)
    if (lapsed && Date.now() - Date.parse(lapsed.at) < KEPT_MS) return lapsed
    rmSync(path, { force: true })
    return []
  })
}
