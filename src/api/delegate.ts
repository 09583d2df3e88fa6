// What a person's own agent may do with their loops: read, start and check them as they stand.
import { basename, relative, resolve } from "node:path"
import { typed } from "../core/endings.js"
import { LoopBusy, LoopError } from "../errors.js"
import { CONFIG_FILES, isConfigFile } from "../plan/file-names.js"
import type { LoopSpec } from "../plan/functions.js"
import { importedBy } from "../plan/imports.js"
import { listed } from "../plan/wording.js"
import { asCheck } from "../run/check/prepare.js"
import type { Run, StartOptions } from "../run/options.js"
import { type PreparedPlan, verifySpec } from "../run/preflight.js"
import { startRun } from "../run/start.js"
import { digestsOf, readDefinition } from "../state/definition.js"
import { readFlags } from "../state/flags.js"
import { ownerOf } from "../state/owner.js"
import { readSummary } from "../state/status.js"
import { sandboxRefusal } from "../workspace/sandbox.js"
import { editedBar } from "./delegate/edited-bar.js"
import { powersOf, uncommitted } from "./delegate/first-run.js"
import { type Located, locateByName } from "./find.js"
import { withLatestFlags } from "./latest-flags.js"
import { overridden, readOverrides } from "./overrides.js"
import { specOf } from "./spec.js"

/** The loop, to be read. A config is code, so it is executed only as a run or a commit has it. */
export async function readForAgent(loop: Located): Promise<LoopSpec> {
  if (loop.file && isConfigFile(loop.file)) {
    const known = readDefinition(loop) ?? {}
    // Any script could be named as a config.
    if (!known[loop.file] && !CONFIG_FILES.includes(basename(loop.file)))
      throw new LoopError(
        "no-loop",
        `${named(loop, [loop.file])} is not a loop that has run, nor is it named as a config is.`,
        "Give a loop's file.",
      )
    const code = Object.entries(digestsOf([loop.file, ...importedBy(loop.file)]))
    const strange = await uncommitted(code.flatMap(([path, digest]) => (known[path] === digest ? [] : path)))
    if (strange.length > 0)
      throw new LoopError(
        "needs-person",
        `A config runs with the user's privileges, and this is neither committed nor as it last ran: ${named(loop, strange)}.`,
        `Ask the user to read it, and then to commit it or to ${runByHand(loop)}.`,
      )
  }
  return specOf(loop)
}

/** Starts a run, or with `checkOnly` a check, under the bar and the flags that the loop last ran with. */
export async function startForAgent(
  loop: Located,
  { checkOnly, signal }: { checkOnly?: boolean; signal: AbortSignal },
): Promise<{ run: Run; history: Located }> {
  const { env } = process
  // Its files are in flux, and would be taken for changed.
  const owner = ownerOf(loop.dir)
  if (owner) throw new LoopBusy(owner.pid, owner.heartbeatAgeMs)
  const flags = readFlags(loop.dir)
  const whole = overridden(await readForAgent(loop), readOverrides(withLatestFlags(loop, {})))
  const { spec, options } = checkOnly ? asCheck(whole) : { spec: whole, options: { flags } }
  const how: StartOptions = { ...options, signal, target: loop.target, delegated: true }
  const prepared = verifySpec(spec, env, how)
  // Whatever the loop says of its worker, the checks run code that the agent may have written.
  const refusal = sandboxRefusal(env)
  if (refusal) throw refusal
  await refuseOtherDefinition(loop, whole, prepared)
  const history = spec.name === loop.name ? loop : locateByName(spec.root, spec.name, env)
  const edited = await editedBar(spec, history.dir, env)
  if (edited.length > 0) throw barChanged(loop, edited)
  return { run: startRun(spec, how), history }
}

async function refuseOtherDefinition(loop: Located, spec: LoopSpec, { sealed, lists }: PreparedPlan): Promise<void> {
  const known = readDefinition(loop)
  if (known) {
    const now = digestsOf([...sealed, ...lists])
    const changed = Object.keys({ ...known, ...now }).filter((path) => known[path] !== now[path])
    if (changed.length > 0) throw barChanged(loop, changed)
    return
  }
  const byHand = runByHand(loop)
  if (readSummary(loop.dir, loop).updatedAt > 0)
    throw new LoopError(
      "needs-person",
      "There is no record of the files that this loop last ran with.",
      `Ask the user to ${byHand} once.`,
    )
  const powers = powersOf(spec.plan)
  const sources = spec.plan.sources.map((file) => resolve(spec.root, file))
  const strange = powers.length > 0 ? await uncommitted(sources, sealed) : []
  if (strange.length === 0) return
  throw new LoopError(
    "needs-person",
    `Only the user may give a loop ${powers.join(", ")}, and this is not committed: ${named(loop, strange)}.`,
    `Take that out, or ask the user to read the loop, and then to commit it or to ${byHand}.`,
  )
}

function barChanged(loop: Located, paths: string[]): LoopError {
  return new LoopError(
    "needs-person",
    `Only the user may change a loop that has run, or its bar, and this has changed since: ${named(loop, paths)}.`,
    `If you changed it, put it back. Otherwise ask the user to ${runByHand(loop)}.`,
  )
}

/** Without the latest run's flags, it would go back to the file's agent and budget. */
function runByHand(loop: Located): string {
  return `run ${typed("run", { ...loop, flags: readFlags(loop.dir) })} themselves`
}

function named({ root }: Located, paths: string[]): string {
  const names = paths.map((path) => relative(root, path))
  return listed(names, 10)
}
