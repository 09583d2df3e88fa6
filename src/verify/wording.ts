// What a check that does not hold in the clean copy means for the verdict, in words.

import { join } from "node:path"
import { covers } from "../bar/seals.js"
import type { CheckOutcome } from "../checks/outcome.js"
import type { Finding } from "../core/results.js"
import { describeCheck, isUnseen } from "../plan/checks.js"
import { setUpHint } from "../plan/settings/services.js"
import { firstLine, listed } from "../plan/wording.js"
import { bound } from "../process/output.js"
import { treeOf } from "./copy.js"
import type { Departure } from "./departures.js"
import { comparison, finding, nameOfCheck } from "./finding.js"
import type { BarRun, CopyOutcome } from "./guard.js"
import type { Inspection } from "./inspection.js"

const DIFF_CHARS = 4000

/** The findings on changes to the bar, and on files outside git, that a green needs. */
export async function findingsOn(
  inspection: Inspection,
  { check, outcome }: BarRun,
  needed: Departure[],
  without: CheckOutcome,
): Promise<Finding[]> {
  const shown = (result: CheckOutcome, chars: number): string =>
    isUnseen(check) ? result.status : `${result.summary}\n${bound(result.output, chars)}`
  const results = { with: firstLine(shown(outcome, 0)), without: shown(without, 3000) }
  const name = nameOfCheck(check)
  const local = needed.filter(({ group }) => group === "local")
  const kinds: [string, Departure[], (names: string) => string][] = [
    [
      "original-checks-fail",
      needed.filter(({ group }) => group === "bar"),
      (names) => `With the worker's changes to ${names} undone, ${name} no longer holds.`,
    ],
    [
      "runner-edited",
      local.filter(({ kind }) => kind === "package"),
      (names) => `An installed package was edited, and ${name} does not hold without it: ${names}.`,
    ],
    [
      "needs-local-files",
      local.filter(({ kind }) => kind !== "package"),
      (names) => `What is in ${names} is not in git, and ${name} does not hold without it.`,
    ],
  ]
  const findings: Finding[] = []
  for (const [kind, departures, message] of kinds.filter(([, each]) => each.length > 0)) {
    const about = [isUnseen(check) || describeCheck(check), departures.map(({ mark }) => mark)]
    const diff = await diffOf(inspection, departures)
    const detail = comparison(diff, results)
    const paths = departures.map(({ path }) => path)
    findings.push(finding(kind, about, message(namesOf(inspection, departures)), { paths, detail, diff }))
  }
  return findings
}

/** From the copy's files to the worker's. */
export function diffOf(inspection: Inspection, departures: Departure[]): Promise<string> {
  return diffFrom(inspection, treeOf(inspection, { departures }))
}

export function diffFrom({ ctx, changes, hidden }: Inspection, tree: string, maxChars = DIFF_CHARS): Promise<string> {
  return ctx.snapshots.diff(tree, changes.tree, { maxChars, exclude: hidden })
}

/** The check's result, where it needs what the worker can put right. */
export function notYet(inspection: Inspection, strays: Departure[], without: CopyOutcome): CheckOutcome {
  const of = (...kinds: Departure["kind"][]): Departure[] => strays.filter(({ kind }) => kinds.includes(kind))
  const remedies: [Departure[], string][] = [
    [
      of("tracked").filter(({ entry }) => entry),
      "which git will not commit as it is: mind its line ends, mode and filters",
    ],
    [
      of("tracked", "ignored").filter(({ entry }) => !entry),
      "which git ignores: keep the work in files that git takes",
    ],
    [of("package"), "which no manifest or lock file declares: declare it"],
    [of("empty folder"), "which git cannot hold while empty: put a file in it, or have the code make it"],
    [of("built", "output"), "which is output and is not believed: the sources and the build must give it"],
  ]
  const lacks = remedies.flatMap(([some, remedy]) => (some.length > 0 ? `${namesOf(inspection, some)}, ${remedy}` : []))
  const why = lacks.length > 0 ? `It needs ${lacks.join("; or ")}` : "It needs output that a fresh build does not give"
  const summary = `it passes in the work tree, but not in a clean copy (${without.summary})`
  return { ...without, status: "failed", summary: without.setUpFailed ? summary : `${summary}. ${why}` }
}

export function flaky(without: CheckOutcome): CheckOutcome {
  return { ...without, status: "failed", summary: `it is flaky: the same files pass and fail (${without.summary})` }
}

export function couldNotTell({ ctx, roles, changes }: Inspection, { check }: BarRun, without: CopyOutcome): string {
  const { setUp } = ctx.spec.plan
  const line = `set up with ${JSON.stringify(roles.setUp(changes.tree) ?? "CMD")}`
  const remedy = setUp
    ? "Mend the `set up with` line, so that it makes a fresh copy ready"
    : `Add the line \`${line}\` (setUp in a config), with the command that makes a fresh copy ready`
  const said =
    isUnseen(check) && !without.setUpFailed ? "" : `\n${without.summary}\n${bound(without.output.trim(), 1500)}`
  const cause = without.setUpFailed ? "the set-up fails there" : "it fails there even with the worker's own files"
  return `Could not tell whether ${nameOfCheck(check)} holds in a clean copy of the tree, since ${cause}.${said.trimEnd()}\n${remedy}, then run again. The work is kept.${without.setUpFailed ? setUpHint(ctx.spec.plan) : ""}`
}

/** For the receipt. */
export function describeCopy(inspection: Inspection, departures: Departure[]): string {
  const { setUp } = inspection.ctx.spec.plan
  const parts: [string, Departure[]][] = [
    ["put back", departures.filter(({ entry }) => entry)],
    ["left out", departures.filter(({ entry }) => !entry)],
  ]
  const done = parts.flatMap(([what, some]) => (some.length > 0 ? `${what} ${namesOf(inspection, some, 20)}` : []))
  const how = [...done, ...(setUp ? [`was set up with ${setUp}`] : [])]
  return `The checks ran again in a clean copy, which ${how.join("; ") || "left nothing out"}.`
}

function namesOf({ ctx, hidden, ignored }: Inspection, departures: Departure[], most = 5): string {
  const names = departures.flatMap(({ path, kind }, n) => {
    // In a folder that goes whole, the files that changed say more than its name.
    const inside = kind === "built" && n < most ? ignored.filter((change) => change.path.startsWith(`${path}/`)) : []
    return inside.length > 0 && inside.length <= 3 ? inside.map((change) => change.path) : [path]
  })
  const shown = [...new Set(names)].filter((path) => !covers(hidden, join(ctx.snapshots.top, path)))
  return listed(shown, most) || "hidden files"
}
