import { Console } from "node:console"
import { LoopError } from "../../api/basics.js"
import { isCheckRecord, type Located, locate, locateFileless } from "../../api/find.js"
import {
  type DeadlineFlags,
  type OverrideFlags,
  overridden,
  readCount,
  readDeadline,
  readOverrides,
} from "../../api/overrides.js"
import { startRun } from "../../api/run.js"
import { type GoalFlags, goalSpec, specOf, tasksSpec } from "../../api/spec.js"
import type { LoopSpec } from "../../api/types.js"
import { askingForSandbox } from "../no-sandbox.js"
import type { OneLoopOptions } from "../options.js"
import { terminalAsker } from "../view/ask.js"
import { showRun } from "../view/show.js"
import { printLines, typedFlags } from "../view/text.js"

interface RunFlags extends OneLoopOptions, OverrideFlags, DeadlineFlags, Partial<GoalFlags> {
  tasks?: string
  n?: string
  fresh?: boolean
  force?: boolean
  wait?: boolean
  debug?: boolean
}

/** `adjust` has the last word on the plan, each time it is read. */
export async function run(
  file: string | undefined,
  options: RunFlags,
  adjust = (spec: LoopSpec) => spec,
): Promise<number> {
  const { fresh, force, wait, debug, json } = options
  // A config's console.log would otherwise land among the JSON lines on standard output.
  if (json) globalThis.console = new Console(process.stderr)
  const rounds = options.n === undefined ? undefined : readCount("-n", options.n)
  const overrides = readOverrides(options)
  const deadline = readDeadline(options)
  const { located, read } = choose(file, options)
  const reload = async (): Promise<LoopSpec> => adjust(overridden(await read(), overrides))
  const spec = await reload()
  const asker = json ? undefined : terminalAsker()
  // Every suggested command repeats these flags, unless the loop has no file: that one stores them.
  const { agent, model, usd, timeout, branch, pr } = options
  const flags = located.file ? typedFlags({ agent, model, rounds: options.rounds, usd, timeout, branch, pr }) : []
  const start = () =>
    startRun(spec, {
      fresh,
      force,
      wait,
      debug,
      rounds,
      until: deadline,
      reload,
      target: located.target,
      flags,
      ask: asker?.ask,
    })
  const started = json ? start() : await askingForSandbox(start)
  if (!json && deadline) printLines([`It stops by ${new Date(deadline).toLocaleString()}.`])
  return showRun(started, { located, plan: spec.plan, json, wait, asker, flags })
}

function choose(file: string | undefined, options: RunFlags): { located: Located; read(): Promise<LoopSpec> } {
  const { goal, check, doneWhen, loop, tasks } = options
  if (goal !== undefined && tasks !== undefined)
    throw new LoopError(
      "bad-flag",
      "With --tasks each item is a goal, so it cannot go with --goal.",
      "Give only one of them.",
    )
  if (goal === undefined && tasks === undefined) {
    if (check || doneWhen) {
      const problem = `${check ? "--check" : "--done-when"} needs --goal.`
      throw new LoopError(
        "bad-flag",
        problem,
        "Add --goal or --tasks, or write the check in the loop's file as `done when …`.",
      )
    }
    const located = locate(file, options)
    if (isCheckRecord(located.name)) {
      const problem = `"${located.name}" only holds the verdicts of \`loop check\`, and has no work to do.`
      throw new LoopError("no-loop", problem, "Run the loop's own file, or give --goal.")
    }
    return { located, read: () => specOf(located) }
  }
  if (file !== undefined || loop !== undefined) {
    const problem = `${tasks === undefined ? "--goal" : "--tasks"} starts a loop of its own, so it cannot go with ${file === undefined ? "--loop" : `"${file}"`}.`
    throw new LoopError("bad-flag", problem, "Give only one of them. A goal or check of several words needs quotes.")
  }
  const spec = goal === undefined ? tasksSpec(tasks ?? "", { check, doneWhen }) : goalSpec({ goal, check, doneWhen })
  return { located: locateFileless(spec.root, spec.name), read: async () => spec }
}
