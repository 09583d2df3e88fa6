import { join } from "node:path"
import { stateHome } from "./home.js"
import { followLoops, followTree } from "./moves.js"
import { realFolder } from "./names.js"

export { FILES, loopId, realFolder } from "./names.js"

export function loopsDir(env: NodeJS.ProcessEnv): string {
  return join(stateHome(env), "loops")
}

/** A loop's state folder. If its project has been moved, the state of all its loops is brought along first. */
export function loopDir(root: string, name: string, env: NodeJS.ProcessEnv): string {
  return followLoops(loopsDir(env), realFolder(root), name)
}

/** State shared by all loops that work on the tree whose top is `top`. It follows a tree that has been moved. */
export function treeDir(top: string, env: NodeJS.ProcessEnv): string {
  return followTree(join(stateHome(env), "trees"), realFolder(top))
}
