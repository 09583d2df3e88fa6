// Where a run's services start, and what confines them: around its checks, and around its agents' turns.

import type { Adapter } from "../agents/agent.js"
import { fenced, joined } from "../agents/markdown.js"
import { allPassed } from "../core/bar.js"
import { LoopError } from "../errors.js"
import { commandCheck } from "../plan/checks.js"
import type { CommandCheck } from "../plan/plan.js"
import { portVariable, type Service, type ServicesPlan, servicesOf } from "../plan/settings/services.js"
import type { Spawn } from "../process/child.js"
import { bound } from "../process/output.js"
import { during } from "../process/steps.js"
import { awaitNeeds } from "../services/needs.js"
import { type ServiceFailure, Services, type ServicesContext } from "../services/services.js"
import { openView, type View, type ViewOptions } from "../workspace/view.js"
import type { TurnLimits } from "./confinement.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { linkSignals } from "./handle.js"
import { watched } from "./trees.js"
import type { FailedTry, TurnEnd } from "./turn.js"

interface ServedTurn {
  adapter: Adapter
  confinement: TurnLimits
  view?: View
}

/** What an agent's program reads to find its model, and to say who pays. */
const MODEL_SETTING = /^(ANTHROPIC|CLAUDE_CODE|OPENAI|CODEX|GEMINI|GOOGLE_GEMINI|COPILOT|OPENCODE|OPENROUTER)_/

const ofViews = new WeakMap<View, Services>()

/** The services for checks in the live tree, for as long as `use` takes. Call it while the tree is watched. */
export async function withLiveServices<T>(
  ctx: RunContext,
  use: (services: Services) => Promise<T>,
  spawn = ctx.confinement.checkSpawn(),
): Promise<T> {
  const services = new Services(ctx.setup.plan, { ...servicesContextOf(ctx, spawn), cameBack: () => waitForNeeds(ctx) })
  return use(services).finally(() => services.stop())
}

/** The services for the checks in a copy. They start with its first check, so after its set-up, and end with it. */
export function servicesIn(ctx: RunContext, view: View): Services {
  const known = ofViews.get(view)
  if (known) return known
  if (view.mount?.overlay && ctx.setup.plan.services) throw new Error("Services were asked for in an overlay.")
  const context = servicesContextOf(ctx, ctx.confinement.checkSpawn(view), view)
  const services = new Services(ctx.setup.plan, { ...context, cameBack: () => waitForNeedsInCopy(ctx) })
  ofViews.set(view, services)
  view.beforeDisposal.push(() => services.stop())
  return services
}

/**
 * Runs an agent's turn among services of its own. They go without all that the agent does, or it could have them serve a
 * hidden file or write a sealed one. `use` is told if one did not start, and decides what follows.
 */
export async function withTurnServices<T>(
  ctx: RunContext,
  { adapter, confinement, view }: ServedTurn,
  use: (env: NodeJS.ProcessEnv, failure?: ServiceFailure) => Promise<T>,
): Promise<T> {
  const { plan } = ctx.setup
  const { attempt, last, opening } = stateOf(ctx)
  const results = attempt?.results ?? (last ?? opening)?.results ?? []
  const isBroken = (service: Service): boolean =>
    results.some(({ id, summary }) => id === serviceId(ctx, service) && summary.includes(" within "))
  const context = servicesContextOf(ctx, ctx.confinement.checkSpawn(view, confinement), view)
  const services = new Services(plan, { ...context, broken: servicesOf(plan).find(isBroken)?.name })
  try {
    const env = await services.env()
    return await use(adapter.model ? withOwnModel(ctx, env) : env, services.failure)
  } finally {
    await services.stop()
  }
}

/**
 * Where the checks are green, a judge who cannot try the service is not asked. Where they are not, the question is
 * another, and `note` adds to its prompt.
 */
export function withJudgesServices(
  ctx: RunContext,
  turn: ServedTurn,
  use: (env: NodeJS.ProcessEnv, note: string) => Promise<TurnEnd | FailedTry>,
): Promise<TurnEnd | FailedTry> {
  return withTurnServices<TurnEnd | FailedTry>(ctx, turn, async (env, failure) => {
    if (!failure || ctx.signal.aborted) return use(env, "")
    const { summary, output } = failure.outcome
    const message = `In the judge's copy of the tree ${summary}.`
    if (!allPassed(attemptOf(ctx).results ?? []))
      return use(env, `\n\n${joined([message, output && fenced(bound(output, 2000))])}`)
    return { outcome: "trouble", fatal: true, message: `${message} That copy lacks hidden files.\n${output}`.trim() }
  })
}

/** An app that calls a model has a key for it, which must not be the one that pays for the agent. */
function withOwnModel({ setup, reporter }: RunContext, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const names = Object.keys(setup.variables()).filter((name) => MODEL_SETTING.test(name))
  if (names.length > 0)
    reporter.warnOnce(`Only the checks and the services get the loop's ${names.join(", ")}. The agents keep your own.`)
  return { ...env, ...Object.fromEntries(names.map((name) => [name, setup.env[name]])) }
}

/** How a run mounts its copies. */
export function mountingOf({ setup, sandbox }: Pick<RunContext, "setup" | "sandbox">): ViewOptions["mountWith"] {
  // A service and a check would each mount the overlay, and two that share their folders corrupt each other.
  return { sandbox, env: setup.env, overlay: !setup.plan.services }
}

/** A service that is down, in the shape of a check that failed. */
export function failedItem(ctx: RunContext, { service }: ServiceFailure): { id: string; check: CommandCheck } {
  return { id: serviceId(ctx, service), check: commandCheck(service.command) }
}

function serviceId({ redactor }: RunContext, { command, name }: Service): string {
  return redactor.text(`serve "${command}" as ${name}`)
}

/** For the worker's and the judges' list of the bar. */
export function serviceLines(plan: ServicesPlan): string[] {
  return servicesOf(plan).map(
    (service) =>
      `the service \`${service.command}\` starts, on the port in PORT, and stays up. It is started for you at 127.0.0.1:$${portVariable(service)}, and is not restarted within a turn: to try a change, start another with a PORT of your own`,
  )
}

/** Before a turn is paid for. If what the loop needs stays down, the run's signal is aborted. */
export async function requireNeeds(ctx: RunContext): Promise<void> {
  if (ctx.setup.plan.needs?.length) await watched(ctx, () => waitForNeeds(ctx), { checks: true })
}

/** Says whether something was down and is back. */
async function waitForNeeds(ctx: RunContext, view?: View): Promise<boolean> {
  const { needs } = ctx.setup.plan
  if (!needs || ctx.signal.aborted) return false
  try {
    const context = servicesContextOf(ctx, ctx.confinement.checkSpawn(view), view)
    return await during("waiting for what the loop needs", () => awaitNeeds(needs, context, ctx.reporter.warn))
  } catch (error) {
    if (!(error instanceof LoopError)) throw error
    ctx.giveUp(error)
    return false
  }
}

/** The copy in which a check failed may lack what the command runs, and the live tree is not being watched. */
async function waitForNeedsInCopy(ctx: RunContext): Promise<boolean> {
  if (!ctx.setup.plan.needs?.length || ctx.signal.aborted) return false
  const view = await openView(ctx.snapshots, stateOf(ctx).tree, { forChecks: true, mountWith: mountingOf(ctx) })
  return waitForNeeds(ctx, view).finally(() => view.dispose())
}

/**
 * `giveUp` ends a run from any depth as a cancel does, so that the tree is released and the effect in hand records
 * nothing. Its error is then thrown from here.
 */
export async function untilGivenUp<T>(
  signal: AbortSignal,
  run: (ending: Pick<RunContext, "signal" | "giveUp">) => Promise<T>,
): Promise<T> {
  const { controller, dispose } = linkSignals(signal)
  let cause: LoopError | undefined
  const giveUp = (error: LoopError): void => {
    cause ??= error
    controller.abort()
  }
  return run({ signal: controller.signal, giveUp }).finally(() => {
    dispose()
    if (cause) throw cause
  })
}

function servicesContextOf({ setup, env, signal, redactor }: RunContext, spawn: Spawn, view?: View): ServicesContext {
  return {
    ...{ spawn, signal, redact: redactor.text, variables: setup.variables },
    cwd: view?.cwd ?? setup.workspace,
    env: view ? view.env(env) : env,
    timeoutMs: setup.plan.limits.checkTimeoutMs,
  }
}
