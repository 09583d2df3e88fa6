import { existsSync } from "node:fs"
import { ownOutputFiles } from "../process/own-output.js"
import { treeDir } from "../state/paths.js"
import { readSummary } from "../state/status.js"
import { inTree } from "../workspace/names.js"
import { noteReport } from "../workspace/reports.js"
import { treeTop } from "../workspace/repository.js"
import type { Located } from "./find.js"
import { leavesOf } from "./status.js"
import { isInsideRun } from "./turn.js"

/**
 * Call it before `text` goes to standard output. If that leads to a file in the loop's work tree, the file is no part
 * of the tree while it holds just this, so that saving a report does not void the verdict that it tells of. One that
 * an agent saves in its turn is part of its work.
 */
export async function expectReport({ dir, root }: Located, text: string, env: NodeJS.ProcessEnv): Promise<void> {
  const files = ownOutputFiles()
  if (files.length === 0 || (await isInsideRun(env))) return
  const folders = new Set([root, ...leavesOf(readSummary(dir)).flatMap(({ loop }) => loop.workspace ?? [])])
  for (const top of new Set([...folders].filter(existsSync).map(treeTop))) {
    for (const path of files.flatMap((file) => inTree(top, file) || [])) noteReport(treeDir(top, env), path, text)
  }
}
