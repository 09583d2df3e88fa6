// The baseline's run of a `has no new failures` check, where the work tree has moved on from the baseline's files.
import { isClean } from "../checks/new-failures.js"
import type { Observed } from "../checks/observed.js"
import type { CheckOutcome } from "../checks/outcome.js"
import { goingOn } from "../ecosystems/early-stop.js"
import { wantsNoNewFailures } from "../plan/checks.js"
import type { CommandCheck } from "../plan/plan.js"
import { parseObject } from "../state/files.js"
import type { RunInCopy } from "../verify/guard.js"
import type { PackageJson } from "../workspace/project.js"
import type { Entry } from "../workspace/store.js"
import { differences } from "../workspace/trees.js"
import { type RunContext, stateOf } from "./context.js"

/** These say what is installed once, in a folder or an environment. Cargo, Go and Maven read theirs at every run. */
const PINS_PACKAGES =
  /(^|\/)(package(-lock)?\.json|pnpm-lock\.yaml|(yarn|poetry|uv|composer)\.lock|[\w-]*requirements[\w.-]*\.txt)$/
const PIN = /\bsha\d+[-:][\w+/=]+|\bchecksum: \S+|"reference": "\w+"|^[\w.[\]-]+ ?[=~<>]=\S+/gm

/** Runs the command in a copy of `from`, after the checks before it, which may build what it needs. */
export async function runOnCopy(ctx: RunContext, check: CommandCheck, from: string): Promise<Observed | string> {
  const { plan, workspace } = ctx.setup
  const { tree } = stateOf(ctx)
  // What the checks have built must be known, or it would show through in the baseline's copy.
  await ctx.snapshots.takeAfterChecks(tree)
  const at = plan.checks.findIndex((each) => wantsNoNewFailures(each) && each.command === check.command)
  const earlier = plan.checks
    .slice(0, Math.max(0, at))
    .flatMap((each) => (each.kind === "command" && each.expect === "passes" ? { ...each, times: 1 } : []))
  const plain: CommandCheck = { ...check, command: goingOn(check.command, workspace), expect: "passes", times: 1 }
  const inTurn = async (inCopy: RunInCopy): Promise<CheckOutcome> => {
    for (const each of earlier) await inCopy(each)
    return inCopy(plain)
  }
  const { observed, summary } = await ctx.guard.onBaseline(tree, [plain], ctx.signal, inTurn, from)
  return observed && observed.code !== null ? observed : `on the baseline's files: ${summary}`
}

/** With no set-up the copy has the work's packages. What an upgrade broke would fail there too, and pass for old. */
export function packageDoubt(ctx: RunContext, from: string, run: Observed | string): string | undefined {
  if (ctx.setup.plan.setUp || typeof run === "string" || isClean(run)) return undefined
  const { store } = ctx.snapshots
  const pinsIn = (path: string, entry: Entry | undefined): string[] => {
    const text = entry ? store.get(entry.id).toString() : ""
    if (!path.endsWith("package.json")) return text.match(PIN) ?? []
    const { dependencies, devDependencies } = parseObject<PackageJson>(text) ?? {}
    return Object.entries({ ...dependencies, ...devDependencies }).map(String)
  }
  const changed = differences(store, from, stateOf(ctx).tree).find(({ path, before, after }) => {
    if (!PINS_PACKAGES.test(path)) return false
    const now = new Set(pinsIn(path, after))
    return pinsIn(path, before).some((pin) => !now.has(pin))
  })
  const remedy = 'add `set up with "CMD"`, with the command that installs them'
  return changed && `the baseline's copy would have the packages of the work, which changes ${changed.path}: ${remedy}`
}
