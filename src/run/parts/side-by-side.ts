// Parts side by side, each in a worktree of its own that is merged as soon as the part is met.
import { decideWork, type Group } from "../../core/composition/decide.js"
import { canPark } from "../../core/composition/parking.js"
import { loopsIn, type Part } from "../../core/composition/parts.js"
import { own } from "../../core/composition/state.js"
import { endingOf, reworded } from "../../core/endings.js"
import type { Exit } from "../../core/results.js"
import { readSummary } from "../../state/status.js"
import { exitOf } from "../exits.js"
import { moved } from "../placement.js"
import { sharedTop } from "../preflight.js"
import { commit } from "./commit.js"
import { resolveConflicts } from "./conflict.js"
import { dirOf, inTurn, type PartsContext, type Placement, situationOf, worktreeDir } from "./context.js"
import { finishUnit, unproven } from "./finish.js"
import { park } from "./parking.js"
import { startOver } from "./stock.js"
import { PartWorktree } from "./worktree.js"

/** Brings one part to met where it is told to. Undefined once it is. */
type DrivePart = (part: Part, where: Placement) => Promise<Exit | undefined>

interface Pool {
  ctx: PartsContext
  group: Group
  where: Placement
  drive: DrivePart
  /** The top of the tree that the worktrees are copies of. Whatever reads or writes it takes its turn. */
  main: string
  turn: ReturnType<typeof inTurn>
}

/** Once one part is not met, those under way go on and no other starts, unless that one can be parked. */
export async function sideBySide(
  ctx: PartsContext,
  where: Placement,
  { group, parts }: { group: Group; parts: Part[] },
  drive: DrivePart,
): Promise<void> {
  const main = moved(sharedTop(group, ctx.session.spec.root), where.moves)
  const pool: Pool = { ctx, group, where, drive, main, turn: inTurn() }
  const queue = parts.values()
  let stopped = false
  const work = async (): Promise<void> => {
    for (const part of queue) {
      if (stopped || ctx.results.stops.has(ctx.whole.path)) return
      const exit = await runAside(pool, part).catch((error) => exitOf(error, ctx.session.env, [main]))
      if (!exit) continue
      ctx.results.stops.set(part.path, exit)
      if (canPark(part, exit, ctx.journal.state)) await park(ctx, part, exit)
      else stopped = true
    }
  }
  // Under `-n` they take turns, so that the rounds add up to no more than were asked for.
  const atOnce = Number.isFinite(ctx.roundsLeft) ? 1 : Math.min(group.atOnce, parts.length)
  await Promise.all(Array.from({ length: atOnce }, work))
}

async function runAside(pool: Pool, part: Part): Promise<Exit | undefined> {
  const { ctx, group, where, main, turn } = pool
  const { session, journal } = ctx
  const worktree = new PartWorktree(main, worktreeDir(session, part), session.env, session.signal)
  if (worktree.exists && !(await turn(() => worktree.recover()))) {
    ctx.warn(`The worktree of ${part.path} is gone, so that part is done again.`)
    startOver(ctx, part.path)
    worktree.remove()
  }
  if (!worktree.exists) {
    ctx.unmerged.delete(part.path)
    const next = decideWork(part, situationOf(ctx))
    if (!next || next.do === "exit") return next?.exit
    journal.record({ type: "unmet", path: group.path })
    ctx.unmerged.add(part.path)
    await turn(() => worktree.create(session.spec))
  } else if (!awaitsAnswer(ctx, part)) {
    // A person's answer is about one tree, so a worktree is left as it is while one is awaited.
    await turn(() => worktree.refresh())
  }
  const aside = { aside: true, moves: [...where.moves, { from: main, to: worktree.top }] }
  const exit = (await pool.drive(part, aside)) ?? (await turn(() => mergeIn(pool, part, worktree, aside)))
  return exit && reworded(exit, (reason) => `${reason}\nIts work so far is in ${worktree.top}.`)
}

function awaitsAnswer({ session, journal: { state } }: PartsContext, part: Part): boolean {
  if (!part.unit) return state.lastExit !== null && endingOf(state.lastExit) === "waiting"
  return loopsIn(part).some(
    (loop) => own(state.entered, loop.path) && readSummary(dirOf(session, loop)).state === "waiting",
  )
}

/** The turn is kept while a conflict is settled, so that no other merge brings it back. */
async function mergeIn(pool: Pool, part: Part, worktree: PartWorktree, aside: Placement): Promise<Exit | undefined> {
  const { ctx, group, where } = pool
  const idle = part.unit && unproven(ctx, where, part)
  if (idle) {
    startOver(ctx, part.path)
    return idle
  }
  if (worktree.conflicts.length === 0) await worktree.merge()
  while (worktree.exists) {
    const exit = await resolveConflicts(ctx, aside, { group, part, worktree })
    if (exit) return exit
    await worktree.merge()
  }
  ctx.unmerged.delete(part.path)
  if (part.unit) await finishUnit(ctx, where, part, true)
  else if (!where.aside && part.scope.units.length === 0) await commit(ctx, where, part)
  return undefined
}
