// The driver of one loop, whether it runs by itself or as a part.

import { join } from "node:path"
import { endingOf, progressLines, reworded } from "../core/endings.js"
import type { Exit } from "../core/results.js"
import type { State } from "../core/state.js"
import { messageOf } from "../errors.js"
import type { LoopPlan } from "../plan/plan.js"
import { createSpawn } from "../process/spawn.js"
import { during } from "../process/steps.js"
import { LOOP_FOLD } from "../state/fold.js"
import { stateHome } from "../state/home.js"
import { openJournal } from "../state/journal.js"
import { type Lock, tryLock } from "../state/lock.js"
import { treeDir } from "../state/paths.js"
import { openTranscript } from "../state/transcript.js"
import { treeTop } from "../workspace/repository.js"
import { commitRound } from "./commits.js"
import { drive } from "./drive.js"
import { CANNOT_SEE } from "./ignored-work.js"
import { remember } from "./memory.js"
import { enter, startAnew } from "./opening.js"
import { movedEnv, place } from "./placement.js"
import { redLines } from "./reason.js"
import { openReporter } from "./reporter.js"
import { untilGivenUp } from "./services.js"
import type { Driver, Session } from "./session.js"
import { prepare, type Setup } from "./setup.js"

export function openLoop(session: Session): Driver {
  const { options, dir, redactor, signal } = session
  const archived = startAnew(session.spec.setup, dir, options)
  const journal = openJournal(dir, LOOP_FOLD)
  const transcript = openTranscript(dir, journal.state.latest)
  const reporter = openReporter(transcript, session, redactor, () => journal.state.latest)
  const slot = takeSlot(session.env)
  const yieldAt = Number.isFinite(options.rounds) ? journal.state.round + (options.rounds ?? 0) : undefined
  let remembered = journal.state.round
  let greeted = false
  const greet = (): void => {
    if (transcript.recovered) {
      reporter.emit({ type: "text", text: transcript.recovered, partial: true })
      reporter.keepPartial("")
    }
    if (archived) reporter.warn(archived)
    greeted = true
  }
  return {
    emit: reporter.emit,
    warn: reporter.warn,
    async drive(outdated) {
      if (!greeted) greet()
      const { setup, sealed } = placed(session)
      const tree = treeDir(treeTop(setup.workspace), setup.env)
      const base = {
        ...{ setup, sealed, options, journal, reporter, redactor, dir, git: session.git },
        ...{ deadline: session.deadline, until: session.until },
        spawn: createSpawn(join(tree, "processes")),
        env: { ...setup.env, ...movedEnv(setup.variables(), session.moves), LOOP_SLOT: String(slot.number) },
        afterRound: commitRound(session),
      }
      const exit = await untilGivenUp(signal, async (ending) =>
        drive(await during("opening the work tree", () => enter({ ...base, ...ending }, tree, yieldAt)), outdated),
      )
      return exit && !options.checkOnly ? withReport(exit, journal.state) : exit
    },
    record(exit) {
      journal.record({ type: "exit", exit })
      try {
        remember(session.spec.setup, journal.state, journal.state.round - remembered, exit)
        remembered = journal.state.round
      } catch (error) {
        reporter.warn(messageOf(error))
      }
    },
    totals: () => ({ rounds: journal.state.round, usd: journal.state.usd }),
    close() {
      slot.release()
      transcript.close()
      journal.close()
    },
  }
}

/** Git settings may have put the run on another branch or in a worktree, where its files must be found again. */
function placed({ spec, moves, env, options }: Session): { setup: Setup; sealed: string[] } {
  const given = options.part?.sealed ?? []
  if (!spec.git && moves.length === 0) return { setup: spec.setup, sealed: [...spec.setup.sealed, ...given] }
  const { plan, sealed } = place(spec, spec.plan as LoopPlan, moves)
  const setup = prepare({ ...spec, plan }, movedEnv(env, moves), options)
  return { setup, sealed: [...setup.sealed, ...given, ...sealed] }
}

/** No other loop that is running on this machine has this number. */
function takeSlot(env: NodeJS.ProcessEnv): Lock & { number: number } {
  for (let number = 0; ; number++) {
    const lock = tryLock(join(stateHome(env), "slots", String(number)))
    if (lock) return { number, release: () => lock.release() }
  }
}

/** A run that reached a limit says how far it came, and what is still missing. */
function withReport(exit: Exit, { last, best, progress, notices }: State): Exit {
  if (!["budget", "rounds", "stalled"].includes(endingOf(exit))) return exit
  const gaps = best ? (best.missing ?? redLines(best.results)) : (last?.missing ?? [])
  const missing = gaps.length > 0 ? ["Still missing:", ...gaps.map((line) => `- ${line}`)] : []
  const unseen = notices.filter((notice) => notice.startsWith(CANNOT_SEE))
  return reworded(exit, (reason) =>
    [reason, ...unseen, ...progressLines(Object.values(progress.numbers)), ...missing].join("\n"),
  )
}
