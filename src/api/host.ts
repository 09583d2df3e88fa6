// What a shell that outlives a run needs of this machine: processes, git, locks, and files in the state folder.
import type { Notification } from "../notify/message.js"
import { notify } from "../notify/notify.js"
import type { LoopSpec } from "../plan/functions.js"
import { createSpawn } from "../process/spawn.js"

export { pathKey } from "../checks/environment.js"
export { verifyNotify } from "../notify/notify.js"
export { runProcess } from "../process/run.js"
export { listFolder, readJson, writeWhole, writing } from "../state/files.js"
export { stateHome } from "../state/home.js"
export { FORMAT, refuseNewer } from "../state/identity.js"
export { tryLock } from "../state/lock.js"
export { loopDir, loopsDir, realFolder } from "../state/paths.js"
export { readEnvFile } from "../workspace/env-file.js"
export { bytesOf, inTree, onDisk } from "../workspace/names.js"
export { isRepository, realPath, treeTop } from "../workspace/repository.js"
export { fieldsOf, runGit } from "../workspace/run-git.js"
export { openScratch } from "../workspace/scratch.js"
export { createSpawn }

/** Tells a loop's `notify` targets of something that no run of it can. Returns a warning for each that failed. */
export function notifyFor(
  { plan, root }: { plan: Pick<LoopSpec["plan"], "notify">; root: string },
  message: Notification,
  env: NodeJS.ProcessEnv,
): Promise<string[]> {
  return notify(plan.notify, message, { env, cwd: root, spawn: createSpawn() })
}
