// Which bar `loop check` runs, where that is read from, and in which history its verdict goes.

import { LoopError } from "../../errors.js"
import type { LoopSpec } from "../../plan/functions.js"
import type { Baseline } from "../../run/check/baseline.js"
import { asCheck, type BarSource, barPath, type PreparedCheck, withBarAt } from "../../run/check/prepare.js"
import { realPath } from "../../workspace/repository.js"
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
  if (since !== undefined) return withBarAt(since, sourceOf(choice), start)
  const flagged = specFromFlags(choice)
  if (flagged) return start(asCheck(flagged, true))
  const own = locate(choice.file, choice)
  return start(asCheck(await specOf(own)), own)
}

export function sourceOf(choice: BarChoice): BarSource {
  const flagged = specFromFlags(choice)
  if (flagged) return { read: () => flagged }
  const named = choice.loop === undefined ? undefined : locate(choice.file, choice)
  if (named && !named.file) return { read: () => specOf(named) }
  const path = named?.file ?? (choice.file === undefined ? realPath(".") : barPath(choice.file))
  return { path, read: (path) => specOf(locate(path)) }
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
