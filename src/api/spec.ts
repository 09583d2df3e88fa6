// What a loop is to do: read from its file, given with `--goal`, or recalled from its journal.

import { existsSync, readFileSync } from "node:fs"
import { relative, resolve, sep } from "node:path"
import { LoopError } from "../errors.js"
import { readList } from "../language/lists/read.js"
import { commandCheck } from "../plan/checks.js"
import { bareLoop, FILE_LIMITS } from "../plan/defaults.js"
import { type LoopSpec, noFunctions } from "../plan/functions.js"
import { hashOf } from "../plan/hash.js"
import type { Check, FlowPlan, LoopPlan } from "../plan/plan.js"
import { parsePredicate } from "../plan/predicate.js"
import { createRedactor } from "../process/redact.js"
import { REDACTED } from "../process/secrets.js"
import { promptIn } from "../run/setup.js"
import { COMPOSITION_FOLD, compositionDir, isComposition } from "../state/composition.js"
import { LOOP_FOLD } from "../state/fold.js"
import { readIdentity } from "../state/identity.js"
import { readJournal } from "../state/journal.js"
import { realFolder } from "../state/paths.js"
import { type Located, shownPath } from "./find.js"
import { loadLoop } from "./load.js"

export interface GoalFlags {
  /** From `--goal`, or from `--goal-from`. */
  goal: string | { file: string }
  check?: string[]
  doneWhen?: string[]
}

const MAX_NAME_CHARS = 32

/** The loop, ready to run. This executes a config. */
export async function specOf(located: Located): Promise<LoopSpec> {
  return located.file ? loadLoop(shownPath(located.file)) : storedSpec(located)
}

export function goalSpec({ goal: typed, check = [], doneWhen = [] }: GoalFlags): LoopSpec<LoopPlan> {
  const goal = goalOf(typed)
  const checks = [...check.map(checkFromFlag), ...doneWhen.map(parsePredicate)]
  const bare = bareLoop(goal, FILE_LIMITS)
  const plan = { ...bare, checks, judges: { ...bare.judges, goal: checks.length === 0 } }
  return { root: realFolder("."), name: nameOf("text" in goal ? goal.text : goal.file), plan, functions: noFunctions() }
}

/** A file is sealed, and read again each round. A pipe can be read only once, so what it gives is the goal's text. */
function goalOf(given: GoalFlags["goal"]): { text: string } | { file: string } {
  const isPipe = (file: string): boolean => file === "-" || /^\/dev\/(stdin|fd\/)|^\/proc\/self\/fd\//.test(file)
  if (typeof given !== "string" && !isPipe(given.file))
    return { file: relative(".", given.file).replaceAll(sep, "/") || "." }
  const text =
    typeof given === "string" ? given : promptIn(readFileSync(given.file === "-" ? 0 : given.file), "The goal")
  if (text.trim()) return { text: text.trim() }
  throw new LoopError("bad-flag", "--goal is empty.", 'Say what is to be true, as in --goal "the tests pass".')
}

/** A loop for each item of the list `tasks`, keeping going, and ticking off what is met. */
export function tasksSpec(tasks: string, bar: Omit<GoalFlags, "goal">): LoopSpec<FlowPlan> {
  const check = [...(bar.check ?? []), ...(namesItsChecks(tasks) ? ["{task.check}"] : [])]
  const { root, functions, plan: loop } = goalSpec({ ...bar, check, goal: "{task.title}" })
  const file = relative(root, resolve(root, tasks)).replaceAll(sep, "/") || "."
  const forEach = { variable: "task", file, atOnce: 1, keepGoing: true, tick: true as const }
  const plan = { ...loop, limits: { ...loop.limits, usd: null } }
  const steps = [{ name: "task", file, plan, gate: false, forEach }]
  const flow: FlowPlan = {
    kind: "flow",
    title: file,
    workspace: ".",
    sources: [],
    notify: [],
    warnings: [],
    steps,
    usd: loop.limits.usd,
  }
  return { root, functions, name: nameOf(`tasks ${file}`), plan: flow }
}

/** Whether it is a plan with a section of validation commands. */
function namesItsChecks(list: string): boolean {
  try {
    const { items } = readList(resolve(list))
    return /\.(md|markdown)$/i.test(list) && items.length > 0 && items.every(({ fields }) => fields.check)
  } catch (error) {
    // The run says what is wrong with it.
    if (error instanceof LoopError) return false
    throw error
  }
}

/** The loop as it last ran, flags included, from its journal. */
function storedSpec({ root, name, dir }: Located): LoopSpec {
  const parent = readIdentity(dir)?.parent
  if (parent)
    throw new LoopError(
      "a-part",
      `"${name}" is a part of a pipeline or flow.`,
      `Pick the whole, with --loop ${parent}.`,
    )
  const { plan } =
    (isComposition(dir) ? readJournal(compositionDir(dir), COMPOSITION_FOLD) : readJournal(dir, LOOP_FOLD)).state.run ??
    {}
  const again = "Start it the way it was first started; it goes on from where it stopped."
  if (!plan) throw new LoopError("no-plan", `The loop "${name}" has no file, and no run of it is recorded.`, again)
  const text = JSON.stringify(plan)
  if (text.includes(REDACTED) || plan.notify.some(({ kind }) => kind === "webhook"))
    throw new LoopError("no-plan", `The loop "${name}" has no file, and holds a secret that was not stored.`, again)
  if (/"function":|"kind":"function"/.test(text))
    throw new LoopError("no-plan", `The loop "${name}" belongs to a program, and needs its functions.`, again)
  return { root, name, plan, functions: noFunctions() }
}

function checkFromFlag(command: string): Check {
  if (!command.trim()) throw new LoopError("bad-flag", "--check is empty.", 'Give a command, as in --check "npm test".')
  return commandCheck(command.trim())
}

/** The goal's first words. A hash keeps it apart from another goal that starts alike, and from a loop with a file. */
function nameOf(goal: string): string {
  const words = createRedactor(process.env)
    .text(goal)
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["goal"]
  const whole = words.join("-")
  if (whole.length <= MAX_NAME_CHARS && whole !== "default" && !existsSync(`${whole}.loop`)) return whole
  const start = [...whole].slice(0, MAX_NAME_CHARS - 4).join("")
  return `${start === whole ? start : start.replace(/-[^-]*$/, "")}-${hashOf(goal).slice(0, 4)}`
}
