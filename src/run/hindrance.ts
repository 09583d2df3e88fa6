// Whether a check fails at the baseline because it is confined. No worker could mend that, so none is paid to try.
import { join } from "node:path"
import type { CheckOutcome } from "../checks/outcome.js"
import { LoopError } from "../errors.js"
import { describeCheck } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { ShellCheck } from "../plan/plan.js"
import type { Spawn } from "../process/child.js"
import { bound } from "../process/output.js"
import { readJson, writeWhole } from "../state/files.js"
import { treeDir } from "../state/paths.js"
import type { CheckRun } from "../verify/guard.js"
import { fewestOf, type Loosening, linesFor, looseningsOf, REFUSED_WRITE } from "../workspace/sandbox/loosen.js"
import { type Confinement, confinedSpawn, limitedSpawn } from "../workspace/sandbox.js"
import type { RunContext } from "./context.js"
import { byExitCode } from "./failure-baseline.js"

type Rerun = (check: ShellCheck, spawn: Spawn) => Promise<CheckOutcome>

/** What no grant gives back: `sudo`, devices, and other processes. */
const LACKS_PRIVILEGE =
  /no new privileges|operation not permitted|\bEPERM\b|no such process|\/dev\/(kvm|nvidia|dri|fuse)/i
const UNCONFINED = "run the checks unconfined"
/** Past this, the search for the fewest grants stops at those that it has. */
const SEARCH_MS = 120_000
const MAX_CLEARED = 200

/**
 * Runs each check that did not wholly pass again, with less confinement, and returns the refusal if that gets further.
 * A check is cleared once for a work tree. Credentials are given only to files that no worker has ever had.
 */
export async function findHindrance(ctx: RunContext, all: CheckRun[], again: Rerun): Promise<LoopError | undefined> {
  const runs = all.map(({ check, outcome }) => ({ check, outcome: byExitCode(check, outcome) }))
  const rerun: Rerun = async (check, spawn) => byExitCode(check, await again(check, spawn))
  const confinement = ctx.confinement.ofChecks()
  if (!confinement) return undefined
  const file = join(treeDir(ctx.snapshots.top, ctx.env), "confinement.json")
  for (const run of runs.filter(({ outcome }) => isInDoubt(outcome))) {
    const cleared = readJson<string[]>(file) ?? []
    const id = hashOf([run.check, ctx.confinement.grants, ctx.sandbox.kind]).slice(0, 16)
    if (cleared.includes(id)) continue
    const said = `${describeCheck(run.check)}\n${run.outcome.output}`
    const steps = looseningsOf(ctx.sandbox, confinement, ctx.env, said)
    const trusted = !ctx.confinement.wasWorkedOn()
    const tried = steps.filter(({ harmless }) => trusted || harmless)
    const proven =
      (await compare(ctx, run, confinement, tried, rerun)) ??
      (trusted ? await compareUnconfined(ctx, run, rerun) : undefined)
    if (proven || ctx.signal.aborted) return proven
    if (steps.length > 0) writeWhole(file, JSON.stringify([...cleared.slice(-MAX_CLEARED), id]))
    const suspects = steps.filter((step) => step.named && !tried.includes(step))
    if (suspects.length > 0 && run.outcome.status !== "passed") return suspicion(run, linesFor(suspects))
  }
  return undefined
}

/** A test may skip itself for want of a credential. A metric that was measured ran to its end. */
function isInDoubt({ status, tests, metric }: CheckOutcome): boolean {
  return status === "passed" ? (tests?.counts.skipped ?? 0) > 0 : !metric
}

async function compare(
  ctx: RunContext,
  run: CheckRun,
  confinement: Confinement,
  steps: Loosening[],
  rerun: Rerun,
): Promise<LoopError | undefined> {
  if (steps.length === 0) return undefined
  const { check, outcome: confined } = run
  const under = (some: Loosening[]): Promise<CheckOutcome> =>
    rerun(
      check,
      confinedSpawn(
        ctx.spawn,
        ctx.sandbox,
        some.reduce((so, { apply }) => apply(so), confinement),
      ),
    )
  const loose = await under(steps)
  if (!getsFurther(confined, loose)) {
    // It may fail for two reasons, of which the second is the work to be done.
    const gone = steps.filter(({ named, entry }) => named && speaksOf(confined, entry) && !speaksOf(loose, entry))
    if (gone.length > 0)
      ctx.reporter.warn(
        `${describeCheck(check)} was refused something by the sandbox. If it needs that, add ${quoted(linesFor(gone))}.`,
      )
    return undefined
  }
  // A flaky check differs from itself.
  if (!isSame(confined, await under([]))) return undefined
  const began = performance.now()
  const isEnough = async (some: Loosening[]): Promise<boolean> =>
    performance.now() - began < SEARCH_MS && isSame(loose, await under(some))
  const lines = linesFor(await fewestOf(steps, isEnough))
  if (!onlySkips(confined, loose)) return refusal(run, loose, lines)
  ctx.reporter.warn(`${describeCheck(check)} skips tests when it is confined. To run them, add ${quoted(lines)}.`)
  return undefined
}

async function compareUnconfined(ctx: RunContext, run: CheckRun, rerun: Rerun): Promise<LoopError | undefined> {
  const { check, outcome: confined } = run
  const { workspace, plan } = ctx.setup
  if (ctx.sandbox.kind === "none" || confined.status === "passed" || !LACKS_PRIVILEGE.test(confined.output))
    return undefined
  const free = await rerun(
    check,
    limitedSpawn(ctx.spawn, ctx.sandbox, plan.sandbox, workspace, ctx.confinement.ofChecks()),
  )
  if (!getsFurther(confined, free) || onlySkips(confined, free)) return undefined
  return isSame(confined, await rerun(check, ctx.confinement.checkSpawn())) ? refusal(run, free, []) : undefined
}

/** The summary holds the exit code and the counts of tests. A measurement differs from run to run. */
function isSame(a: CheckOutcome, b: CheckOutcome): boolean {
  return a.metric || b.metric ? !a.metric === !b.metric : a.status === b.status && a.summary === b.summary
}

/** Where no runner counts tests, another exit code is all that there is to go by. */
function getsFurther(confined: CheckOutcome, loose: CheckOutcome): boolean {
  if (isSame(confined, loose)) return false
  if (loose.status === "passed" || !confined.tests) return true
  return (loose.tests?.counts.passed ?? 0) > confined.tests.counts.passed
}

/** No test fails for being confined: those that differ only stand aside. */
function onlySkips({ status, tests: held }: CheckOutcome, { tests: free }: CheckOutcome): boolean {
  if (status === "passed") return true
  return !!held && !!free && held.counts.skipped > free.counts.skipped && held.counts.failed <= free.counts.failed
}

function speaksOf({ output }: CheckOutcome, entry: string): boolean {
  return entry === "~" ? REFUSED_WRITE.test(output) : output.includes(entry.replace(/^~/, ""))
}

function refusal({ check, outcome }: CheckRun, loose: CheckOutcome, lines: string[]): LoopError {
  const narrow = lines.includes("may write: ~") ? " (or the one folder there that it writes)" : ""
  const add =
    lines.length > 0
      ? `${quoted(lines)}${narrow} to the loop, or else \`${UNCONFINED}\``
      : `\`${UNCONFINED}\` to the loop`
  return new LoopError(
    "check-confined",
    `Checks are confined as the worker is, and that breaks ${describeCheck(check)}: it gives "${outcome.summary}" confined, and "${loose.summary}" otherwise.${excerpt(outcome)}`,
    `Add ${add}. In a config the keys are mayUse, mayWrite and unconfinedChecks.`,
  )
}

function suspicion({ check, outcome }: CheckRun, lines: string[]): LoopError {
  return new LoopError(
    "check-confined",
    `Checks are confined as the worker is, and ${describeCheck(check)} fails with word of something that is out of its reach. A worker has had these files, so it was not tried with that.${excerpt(outcome)}`,
    `If it needs it, add ${quoted(lines)} to the loop, or else \`${UNCONFINED}\`. If not, run again: this is asked once.`,
  )
}

function excerpt({ output }: CheckOutcome): string {
  return output.trim() ? `\n${bound(output.trim(), 600)}\n` : ""
}

function quoted(lines: string[]): string {
  return lines.map((line) => `\`${line}\``).join(" and ")
}
