// Having an agent propose a loop, and saving what it proposed.
import { lstatSync, rmSync, statSync, writeFileSync } from "node:fs"
import { basename, dirname } from "node:path"
import { defaultAgent } from "../agents/adapters.js"
import { LoopError, messageOf } from "../errors.js"
import { describeCheck, isShellCheck } from "../plan/checks.js"
import { commandsAround } from "../plan/settings/services.js"
import { type DraftRequest, draftLoop } from "../run/draft/draft.js"
import type { Draft } from "../run/draft/review.js"
import { realFolder } from "../state/paths.js"
import { refuseFlag } from "./basics.js"
import { goalSpec } from "./spec.js"

export { endlessWords } from "../run/draft/endless.js"
export type { Draft }

/** Where the two files go, as the user would name them. */
export interface DraftPaths {
  loop: string
  scorecard: string
}

/** Writes nothing, and runs no check. */
export function propose(
  request: Omit<DraftRequest, "agent" | "root" | "file" | "scorecardFile"> & Partial<Pick<DraftRequest, "agent">>,
  { loop, scorecard }: DraftPaths,
): ReturnType<typeof draftLoop> {
  const files = { root: realFolder(dirname(loop)), file: basename(loop), scorecardFile: basename(scorecard) }
  return draftLoop({ ...request, ...files, agent: request.agent ?? defaultAgent(request.env) })
}

/** What its checks, their set-up and their services would run, for the user to read first. */
export function commandsOf({ loop }: Draft): string[] {
  if (!loop) return []
  const { checks, setUp } = loop.plan
  return [
    ...checks
      .filter(isShellCheck)
      .map(
        (check) => describeCheck(check) + (check.kind === "test" && check.runWith ? `, run with ${check.runWith}` : ""),
      ),
    ...(setUp ? [setUp] : []),
    ...commandsAround(loop.plan),
  ]
}

/** Names that no file has yet: `out`, or else one made from the goal. */
export function pathsFor(goal: string, out: string | undefined): DraftPaths {
  const both = (loop: string): DraftPaths => ({ loop, scorecard: loop.replace(/\.loop$/, ".scorecard.md") })
  const taken = (paths: DraftPaths): string | undefined =>
    [paths.loop, paths.scorecard].find((path) => lstatSync(path, { throwIfNoEntry: false }))
  if (out === undefined) {
    const { name } = goalSpec({ goal })
    let paths = both(`${name}.loop`)
    for (let n = 2; taken(paths); n++) paths = both(`${name}-${n}.loop`)
    return paths
  }
  if (!/^[^"\\]+\.loop$/.test(basename(out))) refuseFlag("--out", out, "Give a name that ends in .loop.")
  if (!statSync(dirname(out), { throwIfNoEntry: false })?.isDirectory())
    refuseFlag("--out", out, `There is no folder ${dirname(out)}.`)
  const inTheWay = taken(both(out))
  if (inTheWay)
    throw new LoopError(
      "file-exists",
      `${inTheWay} is already there, and a draft overwrites nothing.`,
      "Give another name with --out.",
    )
  return both(out)
}

/** Both files or neither. A draft that cannot be saved was paid for, so the error carries it. */
export function saveDraft({ loop }: Draft, paths: DraftPaths): string[] {
  const written: string[] = []
  try {
    for (const [path, text] of [
      [paths.loop, loop?.text],
      [paths.scorecard, loop?.scorecard],
    ] as const) {
      if (text === undefined) continue
      writeFileSync(path, text, { flag: "wx" })
      written.push(path)
    }
    return written
  } catch (error) {
    for (const path of written) rmSync(path)
    throw new LoopError(
      "draft-unsaved",
      `The draft cannot be saved: ${messageOf(error)}.\n\n${loop?.text}\n${loop?.scorecard ?? ""}`,
      "Save it yourself, from above.",
    )
  }
}
