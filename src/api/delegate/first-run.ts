// A loop that has never run may have been written by the agent that asks to start it.
import { existsSync, statSync } from "node:fs"
import { basename, dirname } from "node:path"
import { partOf, plannedLists } from "../../core/composition/parts.js"
import { dollars } from "../../core/limits.js"
import { FILE_LIMITS } from "../../plan/defaults.js"
import { grantedPowers } from "../../plan/demands.js"
import { loopPlansOf } from "../../plan/loops.js"
import type { Plan } from "../../plan/plan.js"
import { realPath, treeTop } from "../../workspace/repository.js"
import { askGit } from "../../workspace/run-git.js"

/** What a plan asks for beyond a bar and the default budget, each as its line is called. */
export function powersOf(plan: Plan): string[] {
  const usd = plan.kind === "loop" ? plan.limits.usd : plan.usd
  const most = FILE_LIMITS.usd ?? 0
  const runsCommands = plannedLists(partOf(plan)).some(({ list }) => list.command || typeof list.tick === "string")
  const powers = [
    ...loopPlansOf(plan).flatMap(grantedPowers),
    plan.git && "`git`",
    plan.notify.length > 0 && "`notify`",
    runsCommands && "a list that a command prints or ticks",
    (usd ?? Infinity) > most && `a budget over ${dollars(most)}`,
  ]
  return [...new Set(powers.filter((power) => typeof power === "string"))]
}

/**
 * Those of `required` that HEAD lacks or has otherwise, and those of `others` that it has otherwise. Whoever can
 * commit can also write a git hook, and so gains no privilege by a committed loop.
 */
export async function uncommitted(required: string[], others: string[] = []): Promise<string[]> {
  const strange: string[] = []
  for (const path of new Set([...required, ...others])) {
    if (!existsSync(path) || statSync(path).isDirectory()) continue
    const [ctx, name] = [{ top: dirname(path), env: process.env }, `./${basename(path)}`]
    // A repository inside the project may be of the agent's own making.
    const isOurs = treeTop(realPath(ctx.top)) === treeTop(realPath("."))
    const committed = isOurs && (await askGit(ctx, "rev-parse", "--verify", "--quiet", `HEAD:${name}`))
    if (committed ? committed !== (await askGit(ctx, "hash-object", name)) : required.includes(path)) strange.push(path)
  }
  return strange
}
