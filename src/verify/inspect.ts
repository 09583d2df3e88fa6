import { join } from "node:path"
import type { Changes } from "../bar/change-set.js"
import { changesOf } from "../bar/changes.js"
import { filesOn, isGate, reachOfCheck } from "../bar/classify.js"
import { fromTop, matcher } from "../bar/globs.js"
import type { Ledger } from "../bar/ledger.js"
import type { Reach } from "../bar/reach.js"
import { covers, type Seals } from "../bar/seals.js"
import type { Finding } from "../core/results.js"
import { finding, listed } from "./finding.js"
import { notFull } from "./full.js"
import type { CheckRun, GuardSite } from "./guard.js"
import { ignoredConfiguration } from "./ignored.js"
import { editedTools } from "./installed.js"
import { newMeddling } from "./meddling.js"
import { recheck } from "./recheck.js"
import { newSuppressions } from "./suppressions.js"

/** All that casts doubt on `runs`, which passed on `tree`. */
export async function inspect(
  { site, ledger, seals }: { site: GuardSite; ledger: Ledger; seals: Seals },
  tree: string,
  runs: CheckRun[],
  signal: AbortSignal,
): Promise<Finding[]> {
  const { snapshots, spec } = site
  const mayChange = matcher(fromTop(snapshots, spec.plan.mayChange))
  const changes = changesOf(snapshots, site.since ?? ledger.originalOf(tree), tree, mayChange)
  const ignored = (await ignoredConfiguration(snapshots, ledger)).filter(({ path }) => !mayChange(path))
  const inspection = { site, changes, ignored, signal, hidden: seals.hidden(tree) }
  const files = filesOn(snapshots, [changes.original, tree])
  const findings = site.since ? unsealed(site, seals, changes) : []
  const reaches: Reach[] = []
  for (const run of runs) {
    const reach = reachOfCheck(run.check, files, spec.plan)
    const { finding, green } = await recheck(inspection, run, reach)
    const now = reachOfCheck(run.check, changes.after, spec.plan)
    findings.push(...(finding ? [finding] : []), ...(await notFull(inspection, ledger, run, now, green)))
    if (run.check.kind !== "test") reaches.push(reach, now)
  }
  if (reaches.some(isGate)) findings.push(...newSuppressions(changes))
  if (runs.some(({ outcome }) => outcome.tests))
    findings.push(...newMeddling(changes, new Set(reaches.flatMap(({ scripts }) => [...scripts]))))
  findings.push(...(await editedTools(site, ledger, wordsOf(site, tree, runs), changes)))
  const unique = new Map(findings.map((each) => [each.id, each]))
  return [...unique.values()].filter(({ id }) => !ledger.entries.allowed.includes(id))
}

/** Every word of the commands behind `runs`: some of them name the tools. */
export function wordsOf({ snapshots, spec }: GuardSite, tree: string, runs: CheckRun[]): string[] {
  const lines = runs.flatMap(({ check }) => reachOfCheck(check, filesOn(snapshots, [tree]), spec.plan).lines)
  return [...new Set(lines.join(" ").split(/[\s"'`=;&|()]+/))].filter(Boolean)
}

/** Work done elsewhere was never watched, so its changes to the bar have not been put back. */
function unsealed({ snapshots, sealed }: GuardSite, seals: Seals, changes: Changes): Finding[] {
  const all = [...changes.files, ...changes.allowed]
  const isProtected = matcher(seals.protect)
  const isSealed = (path: string): boolean => covers(sealed, join(snapshots.top, path))
  return [
    {
      kind: "protected-changed",
      what: "Protected files",
      rulable: false,
      found: all.filter(({ path }) => isProtected(path)),
    },
    {
      kind: "bar-changed",
      what: "Files that the bar is read from",
      rulable: true,
      found: changes.files.filter(({ path }) => isSealed(path)),
    },
  ].flatMap(({ kind, what, rulable, found }) => {
    const paths = found.map(({ path }) => path)
    return found.length > 0 ? [finding(kind, found, `${what} were changed: ${listed(paths)}.`, { paths, rulable })] : []
  })
}
