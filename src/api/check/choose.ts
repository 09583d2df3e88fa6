// Which bar `loop check` runs, where that is read from, and in which history its verdict goes.
import { existsSync, statSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { LoopError } from "../../errors.js"
import type { LoopSpec } from "../../plan/functions.js"
import { type Baseline, baselineAt } from "../../run/check/baseline.js"
import { asCheck, type BarSource, type PreparedCheck, withBarAt } from "../../run/check/prepare.js"
import { isRepository, realPath, treeTop } from "../../workspace/repository.js"
import { type Located, locate, locateByName } from "../find.js"
import { type GoalFlags, goalSpec, specOf } from "../spec.js"

/** A loop, picked as for any command, or a bar of its own. */
export interface BarChoice extends Partial<GoalFlags> {
  file?: string
  loop?: string
  /** Applies the flags that change the plan. */
  adjust(spec: LoopSpec): LoopSpec
}

export interface ChosenCheck extends PreparedCheck {
  /** The history that the verdict goes in. */
  located: Located
}

/** Gives `use` the check to start. With `since`, a commit or a baseline, the work tree's own config is never executed. */
export async function withCheck<T>(
  choice: BarChoice,
  since: string | Baseline | undefined,
  use: (check: ChosenCheck) => Promise<T>,
): Promise<T> {
  const start = ({ spec, options }: PreparedCheck, own?: Located): Promise<T> => {
    const located = own?.name === spec.name ? own : locateByName(spec.root, spec.name, process.env)
    return use({ spec: choice.adjust(spec), options, located })
  }
  if (since !== undefined) {
    const baseline = typeof since === "string" ? await baselineAt(await topOf(choice), since) : since
    return withBarAt(baseline, sourceOf(choice), start)
  }
  const flagged = specFromFlags(choice)
  if (flagged) return start(asCheck(flagged, true))
  const own = locate(choice.file, choice)
  return start(asCheck(await specOf(own)), own)
}

function sourceOf(choice: BarChoice): BarSource {
  const flagged = specFromFlags(choice)
  if (flagged) return { read: () => flagged }
  const named = choice.loop === undefined ? undefined : locate(choice.file, choice)
  if (named && !named.file) return { read: () => specOf(named) }
  return { path: pathOf(choice), read: (path) => specOf(locate(path)) }
}

/** The top of the tree that the chosen loop works in. */
export async function topOf(choice: BarChoice): Promise<string> {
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
function pathOf({ file, loop }: BarChoice): string {
  if (loop === undefined)
    return file === undefined ? realPath(".") : join(realPath(dirname(resolve(file))), basename(resolve(file)))
  const located = locate(file, { loop })
  return located.file ?? located.root
}

function specFromFlags({ goal, check, doneWhen, file, loop }: BarChoice): LoopSpec | undefined {
  if (goal === undefined && !check && !doneWhen) return undefined
  if (file === undefined && loop === undefined) return goalSpec({ goal: goal ?? "The checks pass", check, doneWhen })
  throw new LoopError(
    "bad-flag",
    `--goal, --check and --done-when make a bar of their own, so they cannot go with ${file === undefined ? "--loop" : `"${file}"`}.`,
    "Give only one of them. A goal or check of several words needs quotes.",
  )
}
