import { join } from "node:path"
import type { JournalEvent } from "../core/events.js"
import { usdLeft } from "../core/limits.js"
import type { Outage } from "../core/outages.js"
import type { Attempt, Judged, Running, State } from "../core/state.js"
import type { LoopError } from "../errors.js"
import type { LeakWatch } from "../git/leaks.js"
import type { GitWork } from "../git/work.js"
import type { Redactor } from "../process/redact.js"
import type { Journal } from "../state/journal.js"
import { FILES } from "../state/paths.js"
import type { BarRun, Guard } from "../verify/guard.js"
import type { Keeper } from "../workspace/saved/keeper.js"
import type { Snapshots } from "../workspace/snapshots.js"
import type { RunConfinement } from "./confinement.js"
import type { StartOptions } from "./options.js"
import type { Reporter } from "./reporter.js"
import type { Setup } from "./setup.js"
import type { Cost, TurnContext } from "./turn.js"

/** All that the effects of one run work with. */
export interface RunContext extends Pick<TurnContext, "spawn" | "sandbox" | "signal"> {
  setup: Setup
  options: StartOptions
  /** Absolute paths of the bar's files: the loop's own, and those of the other parts that it runs among. */
  sealed: string[]
  git?: GitWork
  /** Called after each round that is not met, and any rollback, with the work tree at rest. */
  afterRound?(round: Judged): Promise<void>
  /** The loop's state folder. */
  dir: string
  journal: Journal<State, JournalEvent>
  reporter: Reporter
  redactor: Redactor
  snapshots: Snapshots
  guard: Guard
  confinement: RunConfinement
  /** Absent where the run only verifies. */
  leaks?: LeakWatch
  /** Absent where no worker's code runs in the user's files. */
  keeper?: Keeper
  /** For agents and checks. */
  env: NodeJS.ProcessEnv
  /** Ends the run with this error, by aborting `signal`. */
  giveUp(error: LoopError): void
  /** Epoch milliseconds, or Infinity. */
  deadline: number
  until: number
  /** The whole outcomes behind the check results last recorded, of which the journal holds only summaries. */
  runs: BarRun[]
  /** Told whenever this run spends. */
  spending: Set<() => void>
  /** What the config's prompt functions returned this round, so that each is called once. */
  prompts: { round: number; texts: Map<string, Promise<string>> }
}

export function stateOf({ journal }: Pick<RunContext, "journal">): Running {
  return journal.state as Running
}

export function attemptOf({ journal }: Pick<RunContext, "journal">): Attempt {
  if (!journal.state.attempt) throw new Error("An effect that belongs to an attempt was asked for outside one.")
  return journal.state.attempt
}

/** The only part of the state folder that a worker may read. */
export function notesDir({ dir }: RunContext): string {
  return join(dir, FILES.notes)
}

export function turnContextOf(ctx: RunContext): TurnContext {
  const shared = ctx.options.part?.budget
  return {
    ...{ env: ctx.env, spawn: ctx.spawn, sandbox: ctx.sandbox, signal: ctx.signal },
    ...{ deadline: ctx.deadline, until: ctx.until },
    timeoutMs: ctx.setup.plan.limits.timeoutMs,
    allowance: ctx.setup.plan.limits.allowance,
    warn: ctx.reporter.warn,
    outages: {
      all: () => ctx.options.part?.outages?.all() ?? stateOf(ctx).outages ?? [],
      record(given) {
        const event = given.type === "agent-out" ? { ...given, outage: redacted(ctx, given.outage) } : given
        ctx.options.part?.outages?.record(event)
        ctx.journal.record(event)
      },
    },
    usdLeft() {
      const caps = [usdLeft(stateOf(ctx)), shared?.left() ?? null].filter((left) => left !== null)
      return caps.length > 0 ? Math.min(...caps) : null
    },
    onSpend(listener) {
      ctx.spending.add(listener)
      const stopShared = shared?.onSpend(listener)
      return () => {
        ctx.spending.delete(listener)
        stopShared?.()
      }
    },
  }
}

function redacted({ redactor }: RunContext, outage: Outage): Outage {
  return { ...outage, agent: redactor.text(outage.agent), message: redactor.text(outage.message) }
}

/** Books one step's spend, or a turn that reported none. */
export function spend(ctx: RunContext, agent: string, cost: Cost | undefined, judge?: string): void {
  const usd = cost?.usd ?? null
  if (usd !== null || !stateOf(ctx).usdUnknown) ctx.journal.record({ type: "spent", usd, estimated: cost?.estimated })
  ctx.options.part?.budget?.spend(usd)
  if (cost && usd !== null) ctx.reporter.emit({ ...cost, usd }, judge)
  else if (turnContextOf(ctx).usdLeft() !== null) {
    ctx.reporter.warnOnce(`${agent} reported no usage, so its spend is unknown and the cost cap cannot be held for it.`)
  }
  for (const listener of ctx.spending) listener()
}
