// Roles, told by names.
import { changesOf, undoings } from "../bar/changes.js"
import { barKind, filesOn, isolatesFiles, reachOfCheck } from "../bar/classify.js"
import { fromTop, matcher } from "../bar/globs.js"
import type { Role, Roles } from "../bar/role.js"
import { commandCheck, isShellCheck } from "../plan/checks.js"
import type { LoopPlan } from "../plan/plan.js"
import type { Snapshots } from "../workspace/snapshots.js"

export async function openRoles(
  { snapshots, plan }: { snapshots: Snapshots; plan: LoopPlan; treeDir: string },
  baseline: string,
): Promise<Roles> {
  const files = filesOn(snapshots, [baseline])
  const changesTo = (tree: string) => changesOf(snapshots, baseline, tree, matcher(fromTop(snapshots, plan.mayChange)))
  const of = (path: string): Role => ({ is: barKind(path, files.cwd, new Set()) ? "bar" : "work", reason: "its name" })
  return {
    hash: "",
    groups: [],
    hasTests: true,
    commandsOf: () => [],
    onlyReads: () => false,
    ecosystems: [],
    of,
    toolsOf(command) {
      const sharesProcess = !isolatesFiles(reachOfCheck(commandCheck(command), files, plan))
      return [{ name: "", kind: "tests", collects: () => false, isConfiguredBy: () => false, sharesProcess }]
    },
    reversals(tree) {
      const checks = [...plan.checks.filter(isShellCheck), ...plan.hooks.map(({ check }) => check), commandCheck("")]
      const both = filesOn(snapshots, [baseline, tree])
      const all = checks.flatMap((check) => undoings(snapshots, changesTo(tree), reachOfCheck(check, both, plan)))
      const role = { is: "bar", reason: "its name" } as const
      return [...new Map(all.map((each) => [each.path, { ...each, role, isTest: each.kind === "test" }])).values()]
    },
    newTests: (tree) =>
      changesTo(tree).files.flatMap(({ path, before }) =>
        !before && barKind(path, files.cwd, new Set()) === "test" ? path : [],
      ),
    builds: () => [],
    setUp: () => undefined,
  }
}
