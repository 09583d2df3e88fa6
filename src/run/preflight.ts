// All that can be found wrong with a plan before its first part has been paid for.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { commandScripts } from "../checks/judge/scripts.js"
import {
  isLoop,
  type LoopPart,
  type Part,
  partOf,
  plannedLists,
  plannedLoops,
  unitOf,
} from "../core/composition/parts.js"
import { LoopError } from "../errors.js"
import { type GitSetup, prepareGit } from "../git/setup.js"
import { readList, tagFileOf, verifyTicks } from "../language/lists/read.js"
import { verifyNotify } from "../notify/notify.js"
import { type Check, commandCheck, isUnseen } from "../plan/checks.js"
import type { LoopSpec } from "../plan/functions.js"
import { fieldIn } from "../plan/item.js"
import type { LoopPlan } from "../plan/plan.js"
import { realFolder } from "../state/paths.js"
import { inTree } from "../workspace/names.js"
import { realPath, treeTop } from "../workspace/repository.js"
import { memoryPath } from "./memory.js"
import type { StartOptions } from "./options.js"
import { openWorkspace, prepare, type Setup } from "./setup.js"

/** A plan whose programs and files have been found. All paths are absolute, and in the user's own folders. */
export interface PreparedPlan extends LoopSpec {
  /** Of its first loop. */
  setup: Setup
  workspaces: string[]
  /** The bar of every part, which no part's worker may change. */
  sealed: string[]
  /** The files that name an unseen check. */
  secret: string[]
  memories: string[]
  /** The files of its lists. */
  lists: string[]
  /** The lists in which the engine ticks items off. */
  ticked: string[]
  /** What each loop's `environment` sets, which may hold secrets. */
  environments: NodeJS.ProcessEnv[]
  git?: GitSetup
}

/** Throws a LoopError for a bad set-up of any plan. It takes no lock and spends nothing. */
export function verifySpec(spec: LoopSpec, env: NodeJS.ProcessEnv, options: StartOptions = {}): PreparedPlan {
  const root = realFolder(spec.root)
  const part = partOf(spec.plan)
  const loops = plannedLoops(part)
  const variables = plannedLists(part).map(({ list }) => list.variable)
  const setups = loops.map((loop, n) =>
    naming(loop, () => {
      // Which file such a check names is known only with its item.
      const checks = loop.plan.checks.map((check) =>
        (check.kind === "scorecard" || check.kind === "test") && fieldIn(check, variables) ? standInFor(check) : check,
      )
      const plan = { ...(n === 0 ? loop.plan : withoutProducts(loop.plan)), checks, sources: spec.plan.sources }
      return prepare({ ...spec, plan }, env, options)
    }),
  )
  verifyNotify(spec.plan.notify, env)
  verifyGroups(part, root, true)
  const workspaces = [...new Set(setups.map(({ workspace }) => workspace))]
  const sources = spec.plan.sources.map((file) => resolve(root, file))
  const products = new Set(loops.flatMap(({ plan }) => productsOf(plan, root)))
  const tagFiles = plannedLists(part).flatMap(({ list }) => (list.file && tagFileOf(resolve(root, list.file))) || [])
  const sealed = setups.flatMap((setup) => setup.sealed).filter((path) => !products.has(path))
  return {
    ...{ ...spec, root, workspaces, setup: setups[0] as Setup },
    sealed: [...new Set([...sources, ...sealed, ...listScripts(part, root), ...tagFiles])],
    secret: loops.some(({ plan }) => plan.checks.some(isUnseen)) ? sources : [],
    environments: setups.map(({ variables }) => variables()),
    lists: plannedLists(part).flatMap(({ list }) => (list.file ? resolve(root, list.file) : [])),
    ticked: plannedLists(part).flatMap(({ list }) => (list.tick === true ? realPath(resolve(root, list.file)) : [])),
    memories: setups.flatMap((setup) => memoryPath(setup) ?? []),
    git: options.checkOnly || options.part?.parent ? undefined : prepareGit(spec, workspaces, env),
  }
}

/** The top of the one tree that parts side by side are copied from and merged into. */
export function sharedTop(part: Part, root: string): string {
  const workspaces = new Set(plannedLoops(part).map(({ plan }) => openWorkspace(root, plan)))
  const [top = root, other] = new Set([...workspaces].map(treeTop))
  if (!other) return top
  throw new LoopError(
    "parallel-trees",
    `The parts of "${part.path}" run side by side, but in different trees: ${top} and ${other}.`,
    "Put them in one git repository, or run them one after the other.",
  )
}

/** What a part reads that an earlier one may write, so that it is sealed for that part alone. */
export function productsOf({ context, workspace }: LoopPlan, root: string): string[] {
  const knowledge = context.knowledge.flatMap((entry) => [resolve(root, workspace, entry), resolve(root, entry)])
  return [...knowledge, ...(context.planFile ? [resolve(root, context.planFile)] : [])]
}

/** A check of the same sort as `check`, for which no file is looked up. */
function standInFor(check: Check): Check {
  if (check.kind === "scorecard") return { kind: "skill", skill: "scorecard", on: "output", bar: check.file }
  return { ...commandCheck("exit 0"), unseen: isUnseen(check) }
}

function withoutProducts(plan: LoopPlan): LoopPlan {
  return { ...plan, context: { ...plan.context, planFile: undefined } }
}

/** A list that is not there yet is let pass where an earlier step may write it. */
function verifyGroups(part: Part, root: string, first: boolean): void {
  if (part.unit) refuseSeveralTrees(part, root)
  if (part.kind === "parallel" || (part.kind === "each" && part.list.atOnce > 1)) sharedTop(part, root)
  if (part.kind === "each") {
    const list = resolve(root, part.list.file)
    if (part.list.file && (first || existsSync(list))) (part.list.tick === true ? verifyTicks : readList)(list)
    verifyGroups(partOf(part.plan, part.name, "", undefined, unitOf(part.list)), root, first)
  } else if (!isLoop(part)) for (const [n, inner] of part.parts.entries()) verifyGroups(inner, root, first && n === 0)
}

function refuseSeveralTrees(part: Part, root: string): void {
  const [top, other] = new Set(plannedLoops(part).map(({ plan }) => treeTop(openWorkspace(root, plan))))
  if (!other) return
  throw new LoopError(
    "parallel-trees",
    `The work of "${part.path}" is committed or parked as one, but lies in different trees: ${top} and ${other}.`,
    "Put them in one git repository, or give each a list of its own.",
  )
}

/** They run with the user's privileges, so no worker may rewrite them. */
function listScripts(part: Part, root: string): string[] {
  return plannedLists(part).flatMap(({ list: { command, tick }, workspace }) =>
    [command, tick]
      .flatMap((line) => (typeof line === "string" ? commandScripts(line, resolve(root, workspace)) : []))
      .filter((path) => inTree(treeTop(root), path) && !path.includes("node_modules")),
  )
}

function naming<T>({ path }: LoopPart, find: () => T): T {
  try {
    return find()
  } catch (error) {
    if (!path || !(error instanceof LoopError)) throw error
    throw new LoopError(error.code, `${path}: ${error.problem}`, error.next)
  }
}
