// A conversation reaches only the loops of the project that it was started in.
import { existsSync } from "node:fs"
import { relative, resolve } from "node:path"
import { LoopError } from "../api/basics.js"
import { isCheckRecord, type Located, locate, loopFilesIn } from "../api/find.js"
import { inTree, realFolder, treeTop } from "../api/host.js"
import { list } from "../api/status.js"
import { isConfigFile, isLoopFile } from "../api/text.js"
import { inOneLine, stateLine } from "./results.js"

const MAX_LISTED = 30

export function pickLoop(named: string | undefined): Located {
  const isFile = named !== undefined && (isLoopFile(named) || isConfigFile(named))
  const loop = isFile || named === undefined ? locate(named) : locate(undefined, { loop: named })
  requireInProject(loop.root)
  return loop
}

export function requireInProject(folder: string): void {
  if (isInProject(folder)) return
  const problem = `${folder} is outside this conversation's project, ${treeTop(realFolder("."))}.`
  throw new LoopError("other-project", problem, "Use a loop of this project. `list` shows them.")
}

export function listLoops(): string[] {
  const ran = list(process.env).filter(({ root, name = "" }) => root && isInProject(root) && !isCheckRecord(name))
  const rows = ran.map((loop) => {
    if ("unreadable" in loop) return `${loop.id}: unreadable: ${inOneLine(loop.unreadable)}`
    const file = loop.file ? relative(".", resolve(loop.root, loop.file)) : loop.name
    return `${inOneLine(file)} (id ${loop.id}): ${stateLine(loop)}. Goal: ${inOneLine(loop.goal, 120)}`
  })
  const unrun = loopFilesIn(".").filter((file) => !ran.some(({ stateDir }) => stateDir === locate(file).dir))
  const all = [...unrun.map((file) => `${inOneLine(file)}: not run yet.`), ...rows]
  if (all.length === 0) return ["This project has no loop. `draft` writes one."]
  return [
    ...all.slice(0, MAX_LISTED),
    ...(all.length > MAX_LISTED ? [`And ${all.length - MAX_LISTED} older ones.`] : []),
  ]
}

function isInProject(folder: string): boolean {
  return existsSync(folder) && inTree(treeTop(realFolder(".")), realFolder(folder)) !== undefined
}
