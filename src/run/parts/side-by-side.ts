// Parts side by side, each in a worktree of its own that is merged as soon as the part is met.
import { join } from "node:path"
import { decidePart, type Group } from "../../core/composition/decide.js"
import { isWithin, type Part } from "../../core/composition/parts.js"
import { afterStop } from "../../core/composition/results.js"
import { endingOf, reworded } from "../../core/endings.js"
import type { Exit } from "../../core/results.js"
import { hashOf } from "../../plan/hash.js"
import { commitPart } from "../commits.js"
import { exitOf } from "../exits.js"
import { moved } from "../placement.js"
import { sharedTop } from "../preflight.js"
import type { Session } from "../session.js"
import { resolveConflicts } from "./conflict.js"
import { inTurn, type PartsContext, type Placement, situationOf } from "./context.js"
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

/** Once one part is not met, those under way go on and no other starts. */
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
      if (stopped) return
      const exit = await runAside(pool, part).catch((error) => exitOf(error, ctx.session.env, [main]))
      if (exit) ctx.results = afterStop(ctx.results, part.path, exit)
      stopped ||= exit !== undefined
    }
  }
  // Under `-n` they take turns, so that the rounds add up to no more than were asked for.
  const atOnce = Number.isFinite(ctx.roundsLeft) ? 1 : Math.min(group.atOnce, parts.length)
  await Promise.all(Array.from({ length: atOnce }, work))
}

export function worktreeDir({ dir }: Session, { path }: Part): string {
  return join(dir, "worktrees", hashOf(path).slice(0, 12))
}

async function runAside(pool: Pool, part: Part): Promise<Exit | undefined> {
  const { ctx, group, where, main, turn } = pool
  const { session, journal } = ctx
  const worktree = new PartWorktree(main, worktreeDir(session, part), session.env, session.signal)
  if (worktree.exists && !(await turn(() => worktree.recover()))) startOver(ctx, part, worktree)
  if (!worktree.exists) {
    ctx.unmerged.delete(part.path)
    const next = decidePart(part, situationOf(ctx))
    if (!next || next.do === "exit") return next?.exit
    journal.record({ type: "unmet", path: group.path })
    ctx.unmerged.add(part.path)
    await turn(() => worktree.create(session.spec))
  } else if (!journal.state.lastExit || endingOf(journal.state.lastExit) !== "waiting") {
    // A person's answer is about one tree, so a worktree is left as it is while one is awaited.
    await turn(() => worktree.refresh())
  }
  const aside = { aside: true, moves: [...where.moves, { from: main, to: worktree.top }] }
  const exit = (await pool.drive(part, aside)) ?? (await turn(() => mergeIn(pool, part, worktree, aside)))
  return exit && reworded(exit, (reason) => `${reason}\nIts work so far is in ${worktree.top}.`)
}

function startOver({ journal, warn }: PartsContext, part: Part, worktree: PartWorktree): void {
  warn(`The worktree of ${part.path} is gone, so that part is done again.`)
  for (const path of Object.keys(journal.state.entered).filter((path) => isWithin(path, part.path))) {
    journal.record({ type: "unmet", path })
    // Its history is about files that are gone. No subject is empty, so a new one starts.
    journal.record({ type: "entered", path, subject: "" })
  }
  worktree.remove()
}

/** The turn is kept while a conflict is settled, so that no other merge brings it back. */
async function mergeIn(pool: Pool, part: Part, worktree: PartWorktree, aside: Placement): Promise<Exit | undefined> {
  const { ctx, group, where } = pool
  if (worktree.conflicts.length === 0) await worktree.merge()
  while (worktree.exists) {
    const exit = await resolveConflicts(ctx, aside, { group, part, worktree })
    if (exit) return exit
    await worktree.merge()
  }
  ctx.unmerged.delete(part.path)
  if (!where.aside) await commitPart(ctx.session, part)
  return undefined
}
