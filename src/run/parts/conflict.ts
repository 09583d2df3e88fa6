// A merge conflict is a round's work, in the part's worktree, under the checks of both sides. The user's tree never
// holds one.
import { readFileSync } from "node:fs"
import type { Group } from "../../core/composition/decide.js"
import { checkedAlike, jointLoop } from "../../core/composition/joint.js"
import { loopsIn, type Part } from "../../core/composition/parts.js"
import { aboutPart } from "../../core/composition/results.js"
import { own } from "../../core/composition/state.js"
import { isMet } from "../../core/endings.js"
import type { Exit } from "../../core/results.js"
import { listed } from "../../plan/wording.js"
import { type Conflict, MARKER } from "../../workspace/merge.js"
import { onDisk } from "../../workspace/names.js"
import { statsOf } from "../../workspace/stamps.js"
import type { PartsContext, Placement } from "./context.js"
import { runPart } from "./run-part.js"
import type { PartWorktree } from "./worktree.js"

const RESOLVED = "no merge conflict is left"

/** Undefined once the conflicts between `part` and the rest of `group` are settled. */
export async function resolveConflicts(
  ctx: PartsContext,
  where: Placement,
  { group, part, worktree }: { group: Group; part: Part; worktree: PartWorktree },
): Promise<Exit | undefined> {
  const { conflicts, top, base } = worktree
  const mine = loopsIn(part)
  const merged = (group.parts ?? [])
    .filter(({ path }) => !ctx.unmerged.has(path))
    .flatMap(loopsIn)
    .filter(({ path }) => own(ctx.journal.state.met, path))
  const both = checkedAlike([...merged, ...mine]).find((alike) => alike.at(-1) === mine.at(-1)) ?? mine
  const joint = jointLoop("merge", `(merge ${part.name})`, conflictGoal(part.name, conflicts), group, both)
  const plan = { ...joint.plan, checks: [{ kind: "function", name: RESOLVED } as const, ...joint.plan.checks] }
  const files = listed(conflicts.map(({ path }) => path))
  ctx.warn(`${part.path} conflicts with work merged before it, in ${files}. That is the next round's work.`)
  const check = (): { ok: boolean; reason?: string } => {
    const left = conflicts.filter((conflict) => isOpen(top, conflict)).map(({ path, aside }) => aside ?? path)
    return left.length === 0 ? { ok: true } : { ok: false, reason: `Still to settle: ${listed(left, 50)}` }
  }
  const how = { worked: true, subject: base, checks: { [RESOLVED]: check } }
  const exit = await runPart(ctx, where, { ...joint, plan, scope: part.scope }, how)
  return isMet(exit) ? undefined : aboutPart(joint.path, exit)
}

function conflictGoal(name: string, conflicts: Conflict[]): string {
  const lines = conflicts.map(({ path, aside }) =>
    aside
      ? `- ${path}: the two sides could not be merged line by line, or one deleted it. The other version is ${aside}; take what is needed from it, and delete it.`
      : `- ${path}: it holds conflict markers.`,
  )
  const task = `Resolve the merge conflicts between "${name}" and the work merged before it, keeping what both set out to do.`
  return `${task} Paths are from the top of the repository.\n${lines.slice(0, 100).join("\n")}`
}

function isOpen(top: string, { path, aside }: Conflict): boolean {
  const file = onDisk(top, aside ?? path)
  return aside
    ? statsOf(file) !== undefined
    : statsOf(file)?.isFile() === true && MARKER.test(readFileSync(file, "latin1"))
}
