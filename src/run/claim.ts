import { join } from "node:path"
import { readIdentity, writeIdentity } from "../state/identity.js"
import type { Lock } from "../state/lock.js"
import { noteTree } from "../state/moves.js"
import { evict, type Ownership, own } from "../state/owner.js"
import { loopDir, loopId, loopsDir, treeDir } from "../state/paths.js"

/** The locks of one run: one writer for the loop, pipeline or flow, and one for each tree that it works in. */
export interface Claim extends Lock {
  dir: string
  treeDirs: string[]
  /** Abort when another process asks this run to stop. */
  stops: AbortSignal[]
}

interface Wanted {
  root: string
  name: string
  /** The id of the pipeline or flow that it is a part of. */
  parent?: string
  /** The tops of the work trees. */
  tops: string[]
  env: NodeJS.ProcessEnv
}

/** Throws LoopBusy, holding nothing, if any of them has a live owner. */
export function claim({ root, name, parent, tops, env }: Wanted): Claim {
  // A part has been brought along with its whole, and looking for it among all loops would take longer with each item.
  const dir = parent ? join(loopsDir(env), loopId(root, name)) : loopDir(root, name, env)
  const treeDirs = tops.map((top) => treeDir(top, env))
  const held: Ownership[] = []
  const release = (): void => {
    for (const lock of held.splice(0).reverse()) lock.release()
  }
  try {
    // State from a newer release is refused before even a lock file is made in it.
    readIdentity(dir)
    held.push(own(dir))
    for (const folder of treeDirs) held.push(own(folder, "Another loop is running in this work tree"))
    writeIdentity(dir, { root, name, parent })
    for (const [n, folder] of treeDirs.entries()) noteTree(folder, tops[n] as string)
    return { dir, treeDirs, release, stops: held.map(({ stopped }) => stopped) }
  } catch (error) {
    release()
    throw error
  }
}

/** Stops whoever holds any of them, and then claims them. */
export async function seize(wanted: Wanted): Promise<Claim> {
  const { root, name, tops, env } = wanted
  for (const folder of [loopDir(root, name, env), ...tops.map((top) => treeDir(top, env))]) await evict(folder)
  return claim(wanted)
}
