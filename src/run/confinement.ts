// What confines the agents and the checks of one run.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { Ledger } from "../bar/ledger.js"
import type { Spawn } from "../process/child.js"
import { tryReadText, writeWhole } from "../state/files.js"
import { stateHome } from "../state/home.js"
import { treeDir } from "../state/paths.js"
import { IgnoredRecord } from "../workspace/ignored-record.js"
import { inTree } from "../workspace/names.js"
import { realPath, treeTop } from "../workspace/repository.js"
import { namesVariable, writtenPath } from "../workspace/sandbox/credentials.js"
import { commandConfinement, confinesChecks, type Grants, grantsOf } from "../workspace/sandbox/grants.js"
import { gitFoldersHolding } from "../workspace/sandbox/history.js"
import { worktreeMount, worktreeOrigins } from "../workspace/sandbox/mount.js"
import { projectRegistryNeeds } from "../workspace/sandbox/registries.js"
import type { ForeignTrees } from "../workspace/sandbox/servers.js"
import { type Confinement, confinedSpawn, limitedSpawn, type Mount, type Sandbox } from "../workspace/sandbox.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { statsOf } from "../workspace/stamps.js"
import type { View } from "../workspace/view.js"
import type { StartOptions } from "./options.js"
import { everyAgent, type Setup } from "./setup.js"

export type TurnLimits = Pick<Confinement, "write" | "readOnly" | "hidden">

export interface RunConfinement {
  grants: Grants
  /** Where the tree is a worktree: it is to be found at the path of the user's checkout too. */
  mount?: Mount
  /** What holds a check in the workspace, or in a view. Undefined where checks have the user's privileges. */
  ofChecks(view?: View): Confinement | undefined
  /** Starts checks, hooks and services in the workspace, or in a view. `turn` is that of an agent who can use them. */
  checkSpawn(view?: View, turn?: TurnLimits): Spawn
  /** `hidden`, and the git folders that would give it away. */
  withHistory(hidden: string[]): Promise<string[]>
  /** Whether any worker has ever had these files, or those that they were copied from. */
  wasWorkedOn(): boolean
  /** Call before each turn of the worker. */
  noteWork(): void
}

interface ConfinementSources {
  setup: Setup
  options: StartOptions
  env: NodeJS.ProcessEnv
  spawn: Spawn
  sandbox: Sandbox
  snapshots: Snapshots
  treeDir: string
  /** Paths in the work tree that no check may write. */
  readOnly(): string[]
  warn(message: string): void
}

const WORKED = "worked-on"

export async function openConfinement(ctx: ConfinementSources): Promise<RunConfinement> {
  const { setup, options, env, spawn, sandbox, snapshots, warn } = ctx
  const { plan, workspace } = setup
  const needed = await projectRegistryNeeds(snapshots.top, workspace, usersText(ctx))
  // What the loop itself sets is the project's own, whatever its name.
  const registries = { ...needed, variables: [...needed.variables, ...Object.keys(setup.variables())] }
  const grants = grantsOf(plan, { workspace, env, registries, notify: options.part?.notify ?? plan.notify })
  const confined = confinesChecks(plan) && runsWorkersCode(ctx)
  for (const entry of confined ? (plan.mayUse ?? []) : []) {
    const there = namesVariable(entry)
      ? /[*$]/.test(entry) || entry in env
      : existsSync(writtenPath(entry, workspace, env))
    if (!there) warn(`\`may use\` names ${entry}, which is neither a variable that is set nor a path that is there.`)
  }

  const mount = worktreeMount(sandbox, snapshots.top, env)
  const placeOf = (view?: View): Pick<Confinement, "mount" | "foreignTrees"> => ({
    mount: view ? view.mount : mount,
    foreignTrees: foreignTrees(ctx, view !== undefined),
  })
  const ofChecks = (view?: View): Confinement | undefined => {
    if (!confined) return undefined
    return {
      ...commandConfinement(grants, view?.cwd ?? workspace, env),
      ...placeOf(view),
      alsoWithheld: [...(grants.alsoWithheld ?? []), ...modelKeys(setup)],
      readOnly: view ? [] : ctx.readOnly(),
      // A view borrows the tree's history.
      visible: view ? [snapshots.top] : [],
      onSetAside: (path, keptAt) => warn(`${path} appeared while a check ran, and was moved to ${keptAt}.`),
    }
  }
  let own: { key: string; spawn: Spawn } | undefined
  const histories = new Map<string, Promise<string[]>>()
  const marks = [ctx.treeDir, treeDir(treeTop(setup.root), env)].map((dir) => join(dir, WORKED))
  return {
    grants,
    mount,
    ofChecks,
    checkSpawn(view, turn) {
      const confinement = ofChecks(view)
      if (!confinement) return limitedSpawn(spawn, sandbox, plan.sandbox, view?.cwd ?? workspace, placeOf(view))
      const { write, readOnly, hidden } = turn ?? confinement
      if (view || turn) return confinedSpawn(spawn, sandbox, { ...confinement, write, readOnly, hidden })
      const key = confinement.readOnly.join("\0")
      if (own?.key !== key) own = { key, spawn: confinedSpawn(spawn, sandbox, confinement) }
      return own.spawn
    },
    async withHistory(hidden) {
      const key = hidden.join("\0")
      if (!histories.has(key)) histories.set(key, gitFoldersHolding(hidden, env))
      return [...hidden, ...((await histories.get(key)) ?? [])]
    },
    wasWorkedOn() {
      const { seen, original } = new Ledger(snapshots.store, ctx.treeDir).entries
      return seen !== original || marks.some(existsSync)
    },
    noteWork() {
      for (const mark of marks) if (!existsSync(mark)) writeWhole(mark, "")
    },
  }
}

/** For checks in a worktree or a view: the user's checkout, the other worktrees, and in a view the live tree too. */
function foreignTrees(
  { snapshots: { top }, env, warn }: ConfinementSources,
  inView: boolean,
): ForeignTrees | undefined {
  const origins = worktreeOrigins(top, env).map((origin) => origin.top)
  if (!inView && origins.length === 0) return undefined
  return {
    tops: [top, ...origins, realPath(stateHome(env))],
    own: inView ? undefined : top,
    onServer({ name, pid, port }, how) {
      const server = `port ${port}, where ${name} (pid ${pid}) serves another tree's files`
      warn(
        how === "used"
          ? `A check in a copy of the tree connected to ${server}, so it does not count. Stop that server, or have the check start its own on another port.`
          : `Checks in a copy of the tree cannot reach ${server}. One that needs a server must start its own.`,
      )
    },
  }
}

/** A plain `loop check`, and a loop of its own with no worker, run the user's own commands on the user's own files. */
function runsWorkersCode({ setup: { plan }, options: { checkOnly, part, delegated } }: ConfinementSources): boolean {
  if (delegated) return true
  if (checkOnly) return checkOnly.afterWork === true
  return plan.cycle.act || plan.cycle.plan || part?.parent !== undefined
}

export function modelKeys(setup: Setup): string[] {
  return everyAgent(setup).flatMap(({ adapter }) => adapter.keys?.(setup.env) ?? [])
}

/** Reads a file as the user left it. Otherwise a worker could get any variable by naming it in an `.npmrc`. */
function usersText({ snapshots, treeDir }: ConfinementSources): (path: string) => Promise<string | undefined> {
  const { original, seen, watching } = new Ledger(snapshots.store, treeDir).entries
  return async (path) => {
    const name = inTree(snapshots.top, path) ?? ""
    const now = statsOf(path)?.isFile() ? tryReadText(path) : undefined
    if (!watching && now === undefined) return undefined
    const left = seen && (await snapshots.read(seen, name))?.toString()
    // A file of the tree that is as it was last seen may be a worker's, and then the original is another.
    const isUsers = left === undefined ? !new IgnoredRecord(snapshots, treeDir).mayBeWorkers(name) : left !== now
    if (!watching && (isUsers || !name)) return now
    return original && (await snapshots.read(original, name))?.toString()
  }
}
