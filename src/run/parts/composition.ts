// The driver of a pipeline or flow. Every part of it is a loop, run as a loop on its own is.
import { existsSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { decideWhole, type PartEffect, type Situation } from "../../core/composition/decide.js"
import { type GroupPart, partOf } from "../../core/composition/parts.js"
import { noResults } from "../../core/composition/results.js"
import { isMet } from "../../core/endings.js"
import type { Exit } from "../../core/results.js"
import type { FlowPlan, PipelinePlan } from "../../plan/plan.js"
import { COMPOSITION_FOLD, compositionDir } from "../../state/composition.js"
import type { LoopEvent } from "../../state/events.js"
import { archiveHistory } from "../../state/identity.js"
import { openJournal } from "../../state/journal.js"
import { FILES } from "../../state/paths.js"
import { rememberSecrets } from "../../state/secrets.js"
import { readSummary } from "../../state/status.js"
import { CANCELLED } from "../exits.js"
import { stayForAnswer } from "../people.js"
import { moved } from "../placement.js"
import type { Driver, Session } from "../session.js"
import { openBudget } from "./budget.js"
import { type CompositionJournal, inTurn, outlineOf, type PartsContext } from "./context.js"
import { driveParts } from "./drive.js"
import { isUnchanged, recordVerified } from "./final-tree.js"
import { openMail } from "./mail.js"
import { setAsideRemoved } from "./parking.js"
import { followRenames } from "./renamed.js"
import { retryAddressed, takeStock } from "./stock.js"
import { completeMove } from "./work-tree.js"

export function openComposition(session: Session, start: PartsContext["start"]): Driver {
  const { dir, options } = session
  const folder = compositionDir(dir)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const wasLoop = existsSync(join(dir, FILES.journal))
  const archives = options.fresh || wasLoop ? [archiveHistory(folder), archiveHistory(dir)] : []
  rememberSecrets(dir, session.env)
  const journal = openJournal(folder, COMPOSITION_FOLD)
  let composed = session.spec
  try {
    recordPlan(session, journal)
  } catch (error) {
    journal.close()
    throw error
  }
  const events = numberEvents(session, journal)
  const { warn, forward } = events
  for (const archive of archives) if (archive) warn(`Starting afresh. The old history is in ${archive}.`)
  for (const warning of composed.plan.warnings) warn(warning)

  const passed: PartsContext["passed"] = new Map()
  const mail = openMail(dir, journal, () => passed.clear())
  const turn = inTurn()
  const ask: PartsContext["ask"] =
    options.ask &&
    ((question, signal) => turn(async () => (signal.aborted ? undefined : options.ask?.(question, signal))))
  const shared = { session, journal, start, warn, forward, ask, budget: openBudget(journal), sortMail: mail.sort }
  const [warned, parkedNow] = [new Set<string>(), new Set<string>()]
  let onlyParkedLeft = false
  let roundsLeft = options.rounds ?? Infinity
  return {
    emit: events.emit,
    warn,
    async drive(outdated) {
      if (session.spec !== composed) recordPlan(session, journal)
      composed = session.spec
      const whole = partOf(composed.plan) as GroupPart
      const unchanged = await isUnchanged(session, journal.state)
      const ctx: PartsContext = {
        ...{ ...shared, warned, parkedNow, passed, whole, outdated, unchanged, roundsLeft, results: noResults() },
        ...{
          unmerged: new Set(),
          looked: new Set(),
          lists: new WeakMap(),
          failures: [],
          wholeStart: { runs: new Map() },
        },
      }
      for (const [path, move] of Object.entries(journal.state.moves)) await completeMove(ctx, path, move)
      if (!options.checkOnly) {
        followRenames(ctx)
        await setAsideRemoved(ctx)
      }
      mail.sort()
      takeStock(ctx, whole)
      const decide = (now: Situation): PartEffect => {
        const effect = decideWhole(whole, now)
        onlyParkedLeft = effect.do === "exit" && effect.parked === true
        return effect
      }
      let exit: Exit | undefined
      do exit = await driveParts(ctx, { moves: session.moves, aside: false }, decide)
      while (onlyParkedLeft && (await stayForParked(ctx)))
      if (onlyParkedLeft && session.signal.aborted) [exit, onlyParkedLeft] = [CANCELLED, false]
      roundsLeft = ctx.roundsLeft
      if (outdated() && !session.signal.aborted) return undefined
      if (exit && isMet(exit)) recordVerified(ctx)
      return exit
    },
    onlyParkedLeft: () => onlyParkedLeft,
    // A few warnings may follow it, about notifications that failed.
    record: (exit) => journal.record({ type: "exit", exit, seq: events.seq() + 2 + composed.plan.notify.length }),
    totals() {
      const { round, usd } = readSummary(dir)
      return { rounds: round, usd }
    },
    close() {
      mail.close()
      journal.close()
    },
  }
}

/** A run that stays for answers does so once there is nothing else to do. True if a parked part can then go on. */
async function stayForParked(ctx: PartsContext): Promise<boolean> {
  const { session, journal, ask } = ctx
  const due = (): number => Object.values(journal.state.parked).filter(({ retry }) => retry).length
  const before = due()
  const isAnswered = (): boolean => {
    ctx.sortMail()
    retryAddressed(ctx)
    return due() > before
  }
  if (isAnswered()) return true
  const { question } = ask || session.options.wait ? readSummary(session.dir) : { question: undefined }
  if (!question || question.answered) return false
  const { answered: _, part = "", ...asked } = question
  // It was first shown before all the parts that have run since.
  if (ask) ctx.forward({ type: "question", question: asked }, part)
  await stayForAnswer({ ...session, options: { ...session.options, ask } }, asked, isAnswered)
  return due() > before
}

function recordPlan(session: Session, journal: CompositionJournal): void {
  const { spec, moves, options, redactor } = session
  const plan = spec.plan as PipelinePlan | FlowPlan
  const { kind, usd, runsAs } = plan
  journal.record({
    ...{ type: "composed", kind, usd, file: plan.sources[0], runsAs, checkOnly: options.checkOnly !== undefined },
    title: plan.title && redactor.text(plan.title),
    workspace: moved(spec.workspaces[0] ?? spec.root, moves),
    parts: outlineOf(session, partOf(plan)).parts,
    ...(options.target !== undefined && plan.sources.length === 0 && { plan: redactor.json(plan) }),
  })
}

/** Each loop numbers its own events, so they are numbered again to make one series across parts and runs. */
function numberEvents(
  { push, redactor }: Session,
  journal: CompositionJournal,
): Pick<Driver, "emit" | "warn"> & Pick<PartsContext, "forward"> & { seq(): number } {
  let seq = journal.state.seq
  let latest: Pick<LoopEvent, "round" | "phase"> = { round: 0, phase: "execute" }
  const forward: PartsContext["forward"] = (given, path) => {
    const event = { ...latest, ...given, seq: ++seq, ...(path && { part: path }) } as LoopEvent
    latest = { round: event.round, phase: event.phase }
    push(event, JSON.stringify(event).length)
  }
  const emit: Driver["emit"] = (body) =>
    forward(body.type === "exit" ? { ...body, round: body.rounds, phase: "verify" } : body, "")
  return {
    forward,
    emit,
    warn: (message) => emit({ type: "warning", message: redactor.text(message) }),
    seq: () => seq,
  }
}
