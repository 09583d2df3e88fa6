// Whether a check fails for a reason that no work could mend. Output alone cannot tell: "unknown option --json" may be
// the very thing to be done. So a symptom counts only where it turns out not to depend on the project's code.
import { appendFileSync, realpathSync } from "node:fs"
import { isNamedLikeBar } from "../bar/names.js"
import { treeFiles } from "../bar/tree-files.js"
import type { CheckOutcome } from "../checks/outcome.js"
import { watchFlagIn, withScripts } from "../checks/preflight.js"
import { letters, type RefusedConnection, refusalIn, rejectedWord, repeats, saysItWatches } from "../checks/symptoms.js"
import { LoopError } from "../errors.js"
import { commandCheck, describeCheck, isRelative } from "../plan/checks.js"
import type { ShellCheck } from "../plan/plan.js"
import { bound } from "../process/output.js"
import { shellQuote } from "../process/run.js"
import type { CheckRun } from "../verify/guard.js"
import { generatedKind, isCode, isConfiguration } from "../workspace/kinds.js"
import { onDisk } from "../workspace/names.js"
import { LINK } from "../workspace/store.js"
import { edited, filesOf } from "../workspace/trees.js"
import { openView, type View } from "../workspace/view.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { mountingOf } from "./services.js"

type RunInView = (ctx: RunContext, check: ShellCheck, view: View) => Promise<CheckOutcome>

/** One red check under suspicion. */
interface Suspect extends CheckRun {
  ctx: RunContext
  command: string
  goal: string
  runIn: RunInView
}

/** The cause, and the next step. */
type Diagnosis = [string, string] | undefined

const AT_ONCE = [badWord, badSyntax, watches, lacksService, lacksNumber]
/** What may be the last round's doing, or the worker's to mend, so that it has had one turn at it. */
const AFTER_A_ROUND = [stillBadWord, stillLacksService]

const WATCH_TRIAL_MS = 60_000
const MAX_TOUCHED = 2000

/** PostgreSQL, MySQL, SQL Server, Oracle, Redis, Memcached, MongoDB, Cassandra, Elasticsearch, RabbitMQ, Kafka, NATS. */
const USUAL_SERVICE = /^(5432|3306|1433|1521|6379|11211|27017|9042|9200|5672|9092|4222)$|docker|PGSQL|mysql/
const STARTS_SERVER =
  /listen|\bbind\b|serve|spawn|\bexec|\bfork|popen|subprocess|container|compose|\bCommand\b|&(?![&>\d])\s/i
/** The work may be to survive an outage, or to end it. */
const ABOUT_OUTAGES =
  /refus|unreachable|unavailable|offline|outage|\bdown\b|fall(s|ing)?.?back|\b(mock|stub|fake|retr|reconnect|launch|deploy|listen)|\b(starts?|is up|running)\b/i

/** The refusal for the first of `runs` that is broken. Call it while the tree is watched, before `ctx.runs` is renewed. */
export async function findBroken(ctx: RunContext, runs: CheckRun[], runIn: RunInView): Promise<LoopError | undefined> {
  const { kind } = attemptOf(ctx)
  const { edited: isEdited, run, followUps = [] } = stateOf(ctx)
  const goal = [run.goal, ctx.options.part?.context, ...followUps].join("\n")
  const isUsers = kind === "baseline" || (kind === "again" && isEdited)
  // A loop that only observes is there to report what is down.
  if (ctx.options.checkOnly || !run.plan.cycle.act || !(isUsers || kind === "round")) return undefined
  for (const { check, outcome } of runs.filter(({ outcome }) => outcome.status !== "passed" && !outcome.metric)) {
    const command = check.kind === "test" ? (check.runWith ?? "") : check.command
    const suspect = { ctx, check, outcome, command, runIn, goal }
    for (const diagnose of isUsers ? AT_ONCE : AFTER_A_ROUND) {
      const [cause, next] = (await diagnose(suspect)) ?? []
      if (ctx.signal.aborted) return undefined
      if (!cause || !next) continue
      const problem = `No work could meet ${describeCheck(check)}, so no ${isUsers ? "" : "further "}round is paid for.`
      return new LoopError("check-broken", `${problem} ${cause}`, next)
    }
  }
  return undefined
}

async function badWord(suspect: Suspect): Promise<Diagnosis> {
  const { command, outcome, goal } = suspect
  const rejected = rejectedWord(command, outcome)
  if (!rejected || speaksOf(goal, rejected.word)) return undefined
  if (!rejected.isTestOption) {
    const again = rejectedWord(command, await withOnly(suspect, isConfiguration))
    if (again?.word !== rejected.word) return undefined
  }
  return [
    `A program that is not the project's own rejects ${rejected.word}:\n${rejected.line}\n`,
    `Correct the command, or install what it lacks. If the work is to add ${rejected.word}, name it in the goal.`,
  ]
}

/** The same for a word in a package's script. */
async function stillBadWord(suspect: Suspect): Promise<Diagnosis> {
  const command = withScripts(suspect.command, suspect.ctx.setup.workspace).slice(1).join("\n")
  const [was, is] = [outcomeBefore(suspect), suspect.outcome].map((each) => each && rejectedWord(command, each)?.word)
  return was && was === is ? badWord({ ...suspect, command }) : undefined
}

function outcomeBefore(suspect: Suspect): CheckOutcome | undefined {
  return suspect.ctx.runs.find(({ check }) => check === suspect.check)?.outcome
}

/** `--cov` is in "add coverage", but `-x` is not in "fix". */
function speaksOf(goal: string, word: string): boolean {
  const [name = ""] = word.split("=")
  return letters(name).length > 2 ? letters(goal).includes(letters(name)) : goal.includes(name)
}

async function badSyntax(suspect: Suspect): Promise<Diagnosis> {
  if (process.platform === "win32" || !/sh: .*syntax error/i.test(suspect.outcome.output)) return undefined
  const parse = commandCheck(`/bin/sh -n -c ${shellQuote(suspect.command)}`)
  const { status, output } = await withOnly({ ...suspect, check: parse }, () => false)
  return status === "failed" ? [`/bin/sh cannot read it:\n${output.trim()}\n`, "Correct the command."] : undefined
}

async function watches(suspect: Suspect): Promise<Diagnosis> {
  const { ctx, command, outcome, goal } = suspect
  if (!timedOut(outcome) || /\bwatch/i.test(goal)) return undefined
  const isSaid = watchFlagIn(command, ctx.setup.workspace) !== undefined || saysItWatches(outcome)
  if (!isSaid && !(await rerunsOnChange(suspect))) return undefined
  return [
    `It runs in watch mode: it waits for files to change, and never ends (${outcome.summary}).`,
    "Make it run once, as `vitest run`, `jest --watchAll=false` or `CI=true npm test` do.",
  ]
}

function timedOut({ summary }: CheckOutcome): boolean {
  return summary.includes("timed out after ")
}

/** A test that hangs takes no notice when files change. A watcher says all that it said again. */
async function rerunsOnChange({ ctx, check, outcome, runIn }: Suspect): Promise<boolean> {
  if (!outcome.output.trim()) return false
  const { setup, snapshots } = ctx
  const { tree } = stateOf(ctx)
  const checkTimeoutMs = Math.min(setup.plan.limits.checkTimeoutMs ?? 0, WATCH_TRIAL_MS)
  const limited = {
    ...ctx,
    setup: { ...setup, plan: { ...setup.plan, limits: { ...setup.plan.limits, checkTimeoutMs } } },
  }
  const code = [...filesOf(snapshots.store, tree)].filter(([path, { mode }]) => mode !== LINK && isCode(path))
  const mountWith = { sandbox: ctx.sandbox, env: setup.env, overlay: false }
  const view = await openView(snapshots, tree, { forChecks: true, mountWith })
  const touch = setInterval(() => {
    for (const [path] of code.slice(0, MAX_TOUCHED)) append(onDisk(view.mount?.dir ?? view.top, path))
  }, checkTimeoutMs / 4)
  try {
    const again = await runIn(limited, check, view)
    return timedOut(again) && repeats(outcome.output, again.output)
  } finally {
    clearInterval(touch)
    await view.dispose()
  }
}

/** The check may have removed the file, or put a link to one outside the copy in its place. */
function append(file: string | Buffer): void {
  try {
    if (realpathSync(file) === String(file)) appendFileSync(file, "\n")
  } catch {}
}

async function lacksService(suspect: Suspect): Promise<Diagnosis> {
  const refusal = refusalOf(suspect)
  if (!refusal) return undefined
  if (isUsualService(suspect, refusal)) return missing(refusal)
  // With the work gone, tests that load it fail another way, and only one that starts it out of sight would not.
  const isKept = (path: string): boolean => isConfiguration(path) || isNamedLikeBar(path)
  if (says(suspect, isKept, (text) => STARTS_SERVER.test(text))) return undefined
  return refusalIn(await withOnly(suspect, isKept))?.address === refusal.address ? missing(refusal) : undefined
}

function stillLacksService(suspect: Suspect): Diagnosis {
  const refusal = refusalOf(suspect)
  const before = outcomeBefore(suspect)
  if (!refusal || !before || refusalIn(before)?.address !== refusal.address) return undefined
  if ((suspect.outcome.tests?.counts.passed ?? 0) > (before.tests?.counts.passed ?? 0)) return undefined
  const couldServe = says(suspect, isProgram, (text) => STARTS_SERVER.test(text))
  return isUsualService(suspect, refusal) || !couldServe ? missing(refusal) : undefined
}

function refusalOf(suspect: Suspect): RefusedConnection | undefined {
  const refusal = refusalIn(suspect.outcome)
  if (!refusal || ABOUT_OUTAGES.test(suspect.goal) || (refusal.address && suspect.goal.includes(refusal.address)))
    return undefined
  return says(suspect, isNamedLikeBar, (text) => /ECONNREFUSED|connection ?refused/i.test(text)) ? undefined : refusal
}

/** A database or a broker, by its port or by the user's variables, that the project does not itself start. */
function isUsualService(suspect: Suspect, { address }: RefusedConnection): boolean {
  const url = new RegExp(`^(?!https?:|wss?:)[\\w+:]+://[^/]*:${Number(address)}\\b`)
  const isUsual = USUAL_SERVICE.test(address) || Object.values(suspect.ctx.env).some((value = "") => url.test(value))
  const starts = (text: string): boolean =>
    text
      .split("\n")
      .some((line) => STARTS_SERVER.test(line) && /\b(redis|postgres|mongod|mysqld|docker)\b/.test(line)) ||
    (text.includes(address) && /listen|\bbind\b/i.test(text))
  return isUsual && !says(suspect, isProgram, starts)
}

function missing({ line }: RefusedConnection): Diagnosis {
  return [
    `It needs a service that is not running, and that nothing in the check starts:\n${bound(line, 300)}\n`,
    'Start it, and add `needs "CMD" to pass` so that an outage is waited for; or let the loop start it, with `serve "CMD" as NAME`. If the work is to do without it, say in the goal that it may be down.',
  ]
}

function lacksNumber({ ctx, check, outcome }: Suspect): Diagnosis {
  if (!isRelative(check) || attemptOf(ctx).kind !== "baseline") return undefined
  return [
    `In a copy of the baseline it gives no number to compare with (${outcome.summary}).\n${bound(outcome.output.trim(), 600)}\n`,
    "Make the command work before the loop starts, with `set up with` if it needs a build; or give an absolute target.",
  ]
}

function isProgram(path: string): boolean {
  return isCode(path) || isConfiguration(path)
}

/** Whether `holds` for the check's command, or for one of the files that are picked. */
function says({ ctx, command }: Suspect, picks: (path: string) => boolean, holds: (text: string) => boolean): boolean {
  const files = treeFiles(ctx.snapshots.store, stateOf(ctx).tree)
  return holds(command) || files.paths.some((path) => picks(path) && holds(files.text(path) ?? ""))
}

/** Runs the check in a copy that has the installed packages, and of the project's files only those that are picked. */
async function withOnly({ ctx, check, runIn }: Suspect, picks: (path: string) => boolean): Promise<CheckOutcome> {
  const { snapshots } = ctx
  const { store, top } = snapshots
  const { tree } = stateOf(ctx)
  const gone = [...filesOf(store, tree)].flatMap(([path]) => (picks(path) ? [] : [[path, undefined] as const]))
  const isInstalled = (path: string): boolean => ["packages", "virtualenv"].includes(generatedKind(top, path) ?? "")
  await snapshots.takeAfterChecks(tree)
  const exact = (await snapshots.outsiders()).ignored.flatMap(({ path }) => (isInstalled(path) ? [] : path))
  const view = await openView(snapshots, edited(store, tree, gone), {
    exact,
    forChecks: true,
    mountWith: mountingOf(ctx),
  })
  return runIn(ctx, check, view).finally(() => view.dispose())
}
