import { basename } from "node:path"
import { realPath } from "../workspace/repository.js"
import { writtenPath } from "../workspace/sandbox/credentials.js"
import { Keeper } from "../workspace/saved/keeper.js"
import type { RunContext } from "./context.js"
import { isSandboxed } from "./turn.js"

/** There is none for a plain `loop check`, which is the user's own command, or for a part that works in a copy. */
export function keeperFor(
  {
    setup,
    options,
    dir,
    signal,
    sandbox,
    snapshots,
  }: Pick<RunContext, "setup" | "options" | "dir" | "signal" | "sandbox" | "snapshots">,
  treeDir: string,
): Keeper | undefined {
  const { parent, holdsTree, publishesTree } = options.part ?? {}
  // The fleet's checkouts hold nothing of the user's, and their state folders are pushed, ignored files and all.
  if (publishesTree || (parent ? !holdsTree : options.checkOnly)) return undefined
  const { plan, workspace, env } = setup
  return new Keeper({
    ...{ snapshots, treeDir, signal, loopDir: dir, owner: parent ?? basename(dir) },
    writable: plan.mayWrite.map((path) => realPath(writtenPath(path, workspace, env))),
    confined:
      isSandboxed(sandbox, plan.worker.permissions) && !setup.workers.flat().some(({ adapter }) => adapter.inProcess),
  })
}
