// The life cycle of every run, whether of a loop, a pipeline, a flow or one of their parts, and whether it works or only
// checks: find what it needs, lock, drive, deliver, record the exit, notify, unlock.

import { join } from "node:path"
import type { Exit } from "../core/results.js"
import { messageOf } from "../errors.js"
import { GitWork } from "../git/work.js"
import type { LoopSpec } from "../plan/functions.js"
import { ownOutputFiles } from "../process/own-output.js"
import { createRedactor } from "../process/redact.js"
import { createSpawn, endLeftovers } from "../process/spawn.js"
import { during } from "../process/steps.js"
import type { LoopEvent } from "../state/events.js"
import { keepFlags } from "../state/flags.js"
import { announce } from "./announce.js"
import { stayAwake } from "./awake.js"
import { type Claim, claim, seize } from "./claim.js"
import { deadlineOf, setAlarm } from "./deadline.js"
import { noteDefinition } from "./definition.js"
import { driveAndDeliver } from "./deliver.js"
import { CANCELLED, exitOf } from "./exits.js"
import { type Feed, linkSignals, startHandle } from "./handle.js"
import { openLoop } from "./loop.js"
import type { Run, StartOptions } from "./options.js"
import { openComposition } from "./parts/composition.js"
import { topsOf, worktreeMoves } from "./placement.js"
import { verifySpec } from "./preflight.js"
import type { Driver, Session } from "./session.js"

type ExitEvent = LoopEvent & { type: "exit" }

/** Starts a run of any plan. Throws at once on a bad set-up, or LoopBusy; any later trouble is an exit. */
export function startRun(given: LoopSpec, options: StartOptions = {}): Run {
  const { part } = options
  const env = { ...(options.env ?? process.env) }
  const spec = verifySpec(given, env, options)
  const moves = part?.parent ? [] : worktreeMoves(spec, options, env)
  const wanted = { ...spec, env, parent: part?.parent, tops: part?.holdsTree ? [] : topsOf(spec, moves) }
  const claimed = options.force ? undefined : claim(wanted)
  return startHandle<LoopEvent, Exit>(options.signal, async (feed) => {
    let held = claimed
    let last: ExitEvent
    try {
      held ??= await during("waiting for the run that holds the lock to stop", () => seize(wanted))
      last = await runClaimed({ spec, options, env, moves }, held, feed)
    } catch (error) {
      // The state folder itself failed, so this exit is not in it.
      const exit = exitOf(error, env)
      last = { type: "exit", seq: Number.MAX_SAFE_INTEGER, round: 0, phase: "execute", exit, rounds: 0, usd: 0 }
    }
    // Whoever hears of the exit may start the next run at once.
    held?.release()
    feed.push(last)
    return last.exit
  })
}

/** Runs to the exit, and returns that event for the caller to pass on once the locks are free. */
async function runClaimed(
  start: Pick<Session, "spec" | "options" | "env" | "moves">,
  held: Claim,
  feed: Feed<LoopEvent>,
): Promise<ExitEvent> {
  const { spec, options, env } = start
  for (const folder of [held.dir, ...held.treeDirs])
    await during("ending what a killed run left running", () => endLeftovers(join(folder, "processes")))
  if (!options.part && !options.checkOnly) keepFlags(held.dir, options.flags ?? [])
  const noteLists = noteDefinition(start, held.dir)
  const { controller, dispose } = linkSignals(feed.signal, ...held.stops)
  const notices: Promise<void>[] = []
  let last: ExitEvent | undefined
  let driver: Driver | undefined
  const began = Date.now()
  const until = options.until === undefined ? undefined : deadlineOf(options.until ?? Infinity, began)
  const deadline = deadlineOf(options.deadline ?? Infinity, began)
  const awake = options.part?.parent ? undefined : stayAwake(env, topsOf(spec, start.moves))
  const session: Session = {
    ...{ ...start, dir: held.dir, signal: controller.signal, git: options.part?.git },
    get until() {
      return until ?? began + (session.spec.plan.inAllMs ?? Infinity)
    },
    get deadline() {
      return Math.min(deadline, session.until)
    },
    redactor: createRedactor([env, ...spec.environments]),
    push(event, size) {
      if (event.type === "exit") last = event
      else feed.push(event, size)
      // A person may take days to answer.
      if (event.type === "question") awake?.release()
      else if (event.type !== "warning") awake?.hold()
      // A run that does not stay for the answer ends at once, and its exit tells of the question.
      if (event.type === "question" && driver && (options.ask || options.wait))
        notices.push(announce(session, driver, event))
    },
  }
  const alarm = setAlarm(controller, () => session.until)
  awake?.hold()
  try {
    driver = spec.plan.kind === "loop" ? openLoop(session) : openComposition(session, startRun)
    const exit = record(session, driver, alarm.explain(await driveWithGit(session, driver)))
    noteLists()
    await Promise.all([...notices, announce(session, driver, { type: "exit", exit })])
    try {
      driver.emit({ type: "exit", exit, ...driver.totals() })
    } catch (error) {
      // A transcript that cannot be written loses nothing here: the journal has the exit, or the exit says why not.
      if (!last) throw error
    }
    return last as ExitEvent
  } finally {
    dispose()
    alarm.dispose()
    awake?.release()
    driver?.close()
  }
}

async function driveWithGit(session: Session, driver: Driver): Promise<Exit> {
  const { spec, dir, env, signal } = session
  let git: GitWork | undefined
  try {
    if (spec.git) {
      const [spawn, exclude] = [createSpawn(join(dir, "processes")), [...spec.memories, ...ownOutputFiles()]]
      git = session.git = new GitWork(spec.git, {
        dir,
        env,
        spawn,
        signal,
        exclude,
        ticked: spec.ticked,
        warn: driver.warn,
      })
    }
    return await driveAndDeliver(session, driver, git)
  } catch (error) {
    return signal.aborted ? CANCELLED : exitOf(error, env, topsOf(spec, session.moves))
  } finally {
    await git?.close().catch((error) => driver.warn(messageOf(error)))
  }
}

/** Records the exit before anybody hears of it. One that cannot be recorded becomes the error that says so. */
function record({ redactor, env }: Session, driver: Driver, ended: Exit): Exit {
  const exit = redactor.json(ended)
  try {
    driver.record(exit)
    return exit
  } catch (error) {
    return exitOf(error, env)
  }
}
