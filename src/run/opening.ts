// How a run gets from holding its locks to being ready for its first effect.

import { existsSync, mkdirSync } from "node:fs"
import { barOf } from "../core/bar.js"
import type { Started } from "../core/events.js"
import { settles } from "../core/state.js"
import { previewCommit } from "../git/uncommitted.js"
import { isUnseen } from "../plan/checks.js"
import { unwrapped } from "../plan/demands.js"
import { hashOf } from "../plan/hash.js"
import { ownOutputFiles } from "../process/own-output.js"
import { LOOP_FOLD } from "../state/fold.js"
import { archiveHistory } from "../state/identity.js"
import { readJournal } from "../state/journal.js"
import { rememberSecrets } from "../state/secrets.js"
import type { GuardContext } from "../verify/guard.js"
import { openGuard } from "../verify/open.js"
import { detectSandbox, verifyLimits } from "../workspace/sandbox.js"
import { openSnapshots, type Snapshots } from "../workspace/snapshots.js"
import { checkName } from "./check/name.js"
import { runnersFor } from "./checking.js"
import { openConfinement, type RunConfinement } from "./confinement.js"
import { notesDir, type RunContext } from "./context.js"
import { hiddenTests, sealedTests } from "./first-tests/files.js"
import { keeperFor } from "./keeping.js"
import { nameOf } from "./listed.js"
import { memoryPath } from "./memory.js"
import type { StartOptions } from "./options.js"
import { openLeakWatch } from "./secrets.js"
import { mountingOf } from "./services.js"
import { needsSandbox, promptSource, type Setup } from "./setup.js"

export type Base = Omit<
  RunContext,
  "sandbox" | "confinement" | "snapshots" | "guard" | "keeper" | "runs" | "spending" | "prompts"
>

/** Archives the history under `fresh`, or if it is another goal's, and returns what to tell the user. */
export function startAnew(setup: Setup, dir: string, { fresh }: StartOptions): string | undefined {
  if (!fresh && sameGoal(setup, dir)) return undefined
  const archive = archiveHistory(dir)
  return (
    archive &&
    `${fresh ? "Starting afresh" : "The goal has changed, so a new history starts"}. The old one is in ${archive}.`
  )
}

/** Opens the work tree and records that a run has started under this plan. */
export async function enter(base: Base, treeDir: string, yieldAt: number | undefined): Promise<RunContext> {
  const { setup, reporter, options, dir: loopDir } = base
  const { plan, workspace } = setup
  const exclude = excludedBy(setup)
  const sandbox = detectSandbox(setup.env)
  const snapshots = await openSnapshots({ workspace, treeDir, loopDir, exclude, signal: base.signal })
  const confinement: RunConfinement = await openConfinement({
    ...base,
    sandbox,
    snapshots,
    treeDir,
    readOnly: () => [...(ctx.keeper?.readOnly ?? []), ...(options.part?.backlogs?.paths ?? [])],
    warn: reporter.warnOnce,
  })
  const since = options.checkOnly?.since?.tree
  // A line added to .gitignore must not hide a new file from the comparison.
  if (since) await snapshots.pinAs(since)
  const guard = await openGuard({
    ...{
      spec: setup,
      workspace,
      snapshots,
      treeDir,
      loopDir,
      since,
      sealed: base.sealed,
    },
    ignoredIn: options.checkOnly?.since?.ignoredIn,
    onlyChecks: options.checkOnly !== undefined && !options.checkOnly.afterWork,
    uncommitted: deliveryOf(base, snapshots),
    backlogs: options.part?.backlogs,
    cloneSetUp: options.part?.cloneSetUp,
    mountWith: mountingOf({ setup, sandbox }),
    sealedTests: () => sealedTests(ctx),
    ...runnersFor(() => ctx),
  })
  // Before the watch for leaks opens, which knows the loop's own secrets only by these.
  for (const env of [setup.env, setup.variables()]) rememberSecrets(loopDir, env)
  const ctx: RunContext = {
    ...base,
    sandbox,
    confinement,
    snapshots,
    guard,
    leaks: options.checkOnly ? undefined : await openLeakWatch(snapshots.top, loopDir, setup.env),
    keeper: keeperFor({ ...base, sandbox, snapshots }, treeDir),
    runs: [],
    spending: new Set(),
    prompts: { round: 0, texts: new Map() },
  }
  mkdirSync(notesDir(ctx), { recursive: true })
  const apart = checkName(setup.name) === setup.name
  const checkOnly = options.checkOnly && {
    since,
    label: options.checkOnly.since?.label,
    apart,
    allow: options.checkOnly.allow,
  }
  base.journal.record({ ...startedOf(ctx), yieldAt, checkOnly })

  if (plan.sandbox) verifyLimits(sandbox, plan.sandbox, setup.env)
  for (const warning of [...setup.warnings, ...(await guard.warnings())]) reporter.warnOnce(warning)
  const spawnsWorker = !checkOnly && setup.workers.length > 0 && needsSandbox(plan)
  if (sandbox.kind === "none" && spawnsWorker) {
    reporter.warnOnce(
      `There is no sandbox (${sandbox.why}). Changes to the bar are only detected and undone; hidden files can be read, and files outside the work tree written.`,
    )
  }
  if (!checkOnly) await warnOfHistory(ctx)
  return ctx
}

/** A fleet publishes every file of the tree. Git settings commit only the loop's own. */
function deliveryOf({ git, options, env }: Base, snapshots: Snapshots): GuardContext["uncommitted"] {
  if (options.part?.publishesTree) return async (trees) => (await previewCommit(snapshots, trees, env)).uncommitted
  if (!git || git.setup.plan.commit === "never") return undefined
  return (trees) => git.uncommitted(snapshots, trees)
}

async function warnOfHistory(ctx: RunContext): Promise<void> {
  const hidden = await hiddenFromAgents(ctx)
  const [folder] = (await ctx.confinement.withHistory(hidden)).slice(hidden.length)
  if (!folder) return
  const masked = ctx.sandbox.kind !== "none" && needsSandbox(ctx.setup.plan)
  const so = masked ? `So ${folder} is hidden too, and the agents cannot use git there` : "The worker can read it there"
  ctx.reporter.warnOnce(`A file is hidden, but it is in git history. ${so}. Keep hidden files out of git.`)
}

/** A goal in a file or a function may be steered while the loop is open. Once it has settled, a change is a new goal. */
function sameGoal(setup: Setup, dir: string): boolean {
  const { run, last } = readJournal(dir, LOOP_FOLD).state
  const { named, content } = goalId(setup)
  return !run || (run.goalId.named === named && (run.goalId.content === content || !settles(last?.verdict)))
}

function goalId(setup: Setup): Started["goalId"] {
  const { goal } = unwrapped(setup.plan)
  return { named: hashOf(goal), content: hashOf(promptSource(goal, setup)) }
}

function startedOf({ setup, redactor, sandbox }: RunContext): Started {
  const { plan, workers, panel, arbiter, judgedByDefault } = setup
  // A webhook's address is its password.
  const notify = plan.notify.map((target) =>
    target.kind === "webhook" ? { ...target, url: new URL(target.url).origin } : target,
  )
  return {
    type: "started",
    plan: redactor.json({ ...plan, notify }),
    goal:
      "function" in plan.goal
        ? (plan.title ?? "(the goal is given by a function)")
        : redactor.text(promptSource(plan.goal, setup)),
    goalId: goalId(setup),
    worker: redactor.text(workers[0]?.[0]?.adapter.name ?? "none"),
    ...(workers.flat().length > 1 && { workers: workers.map((step) => step.map((one) => redactor.text(nameOf(one)))) }),
    panel: panel.map(({ name }) => redactor.text(name)),
    ...(arbiter && { arbiter: redactor.text(arbiter.name) }),
    ...(judgedByDefault && { judgedByDefault }),
    sandbox: sandbox.kind,
  }
}

/** Files in the work tree that are never tree. */
export function excludedBy(setup: Setup): string[] {
  return [memoryPath(setup) ?? [], ownOutputFiles()].flat()
}

/** What we print names the unseen checks and shows their output, so a file that it goes to is hidden with them. */
export async function hiddenFromAgents(ctx: RunContext): Promise<string[]> {
  const { plan } = ctx.setup
  const unseen = plan.judges.testsFirst?.unseen || barOf(plan).machine.some(({ check }) => isUnseen(check))
  return [
    ...(await ctx.guard.hidden()),
    ...hiddenTests(ctx),
    ...(unseen ? new Set(ownOutputFiles().filter(existsSync)) : []),
  ]
}
