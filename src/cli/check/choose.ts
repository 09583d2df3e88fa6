// Which bar `loop check` runs, where that is read from, and in which history its verdict goes.
import { existsSync, statSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { LoopError } from "../../api/basics.js"
import { type Located, locate, specOf } from "../../api/find.js"
import { type GoalFlags, goalSpec } from "../../api/goal.js"
import type { LoopSpec } from "../../api/types.js"
import { aimedAt, type Baseline, withSnapshots } from "../../gate/baseline.js"
import { checkName } from "../../gate/history.js"
import type { StartOptions } from "../../run/options.js"
import { loopDir, loopId } from "../../state/paths.js"
import { inTree } from "../../workspace/names.js"
import { isRepository, realPath, treeTop } from "../../workspace/repository.js"
import { openView } from "../../workspace/view.js"
import { type OverrideFlags, overridden, readOverrides } from "../overrides.js"

export interface Choice extends Partial<GoalFlags>, OverrideFlags {
  file?: string
  loop?: string
}

export interface Chosen {
  spec: LoopSpec
  /** Its `dir` and `target` are those of the history that the verdict goes in. */
  located: Located
  options: StartOptions
}

/** The bar as it is on disk. */
export async function chooseLive(choice: Choice): Promise<Chosen> {
  const flagged = specFromFlags(choice)
  if (flagged) return chosen(flagged, choice)
  const located = locate(choice.file, choice)
  const spec = await specOf(located)
  // The history of a loop with a git worktree is about that folder, and not about this one.
  return chosen(spec, choice, spec.plan.git?.where === "worktree" ? undefined : located)
}

/** The bar as `baseline` has it, for as long as `use` takes. The work tree's own config is never executed. */
export function withBarAt<T>(baseline: Baseline, choice: Choice, use: (chosen: Chosen) => Promise<T>): Promise<T> {
  const { top, tree, label } = baseline
  return withSnapshots(top, async (snapshots) => {
    const view = await openView(snapshots, tree)
    try {
      const spec = specFromFlags(choice) ?? (await readIn(view.top, baseline, choice))
      const options = { checkOnly: { since: { tree, label, copy: view.top } } }
      return await use({ ...chosen(aimedAt(top, view.top, spec), choice), options })
    } finally {
      await view.dispose()
    }
  })
}

/** The top of the tree that the chosen loop works in. */
export async function topOf(choice: Choice): Promise<string> {
  if (specFromFlags(choice)) return treeTop(".")
  const path = pathOf(choice)
  let folder = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? path : dirname(path)
  while (!existsSync(folder)) folder = dirname(folder)
  const top = treeTop(folder)
  if (isRepository(top)) return top
  // No commit has a say in a file that lies outside every repository.
  const { root, plan } = await specOf(locate(choice.file, choice))
  return treeTop(resolve(root, plan.workspace))
}

/** The loop's file, or the folder to look for it in. */
function pathOf({ file, loop }: Choice): string {
  if (loop === undefined)
    return file === undefined ? realPath(".") : join(realPath(dirname(resolve(file))), basename(resolve(file)))
  const located = locate(file, { loop })
  return located.file ?? located.root
}

async function readIn(copy: string, { top, label }: Baseline, choice: Choice): Promise<LoopSpec> {
  const named = choice.loop === undefined ? undefined : locate(choice.file, choice)
  if (named && !named.file) return specOf(named)
  const path = pathOf(choice)
  const name = inTree(top, path)
  if (name === undefined) return specOf(locate(path))
  try {
    return await specOf(locate(join(copy, name)))
  } catch (error) {
    if (!(error instanceof LoopError)) throw error
    if (error.code === "no-loop" || (error.code === "missing-file" && !existsSync(join(copy, name)))) {
      throw new LoopError(
        "no-bar",
        `There is no ${choice.file ?? "loop file"} in ${label}, which the bar is taken from.`,
        "Commit the loop file first, or give the bar with --check or --done-when.",
      )
    }
    const real = (text: string): string => text.replaceAll(copy, top)
    throw new LoopError(error.code, `As of ${label}: ${real(error.problem)}`, real(error.next))
  }
}

function specFromFlags({ goal, check, doneWhen, file, loop }: Choice): LoopSpec | undefined {
  if (goal === undefined && !check && !doneWhen) return undefined
  if (file === undefined && loop === undefined) return goalSpec({ goal: goal ?? "The checks pass", check, doneWhen })
  throw new LoopError(
    "bad-flag",
    `--goal, --check and --done-when make a bar of their own, so they cannot go with ${file === undefined ? "--loop" : `"${file}"`}.`,
    "Give only one of them. A goal or check of several words needs quotes.",
  )
}

/** Without `own`, the verdict goes in a history apart. A check commits nothing and notifies nobody. */
function chosen(read: LoopSpec, choice: Choice, own?: Located): Chosen {
  const { plan, ...rest } = overridden(read, readOverrides(choice))
  const name = own ? read.name : checkName(read.name)
  const { root } = read
  return {
    spec: { ...rest, name, plan: { ...plan, git: undefined, notify: [] } },
    located: own ?? { root, name, dir: loopDir(root, name, process.env), target: `--loop ${loopId(root, name)}` },
    options: { checkOnly: {} },
  }
}
