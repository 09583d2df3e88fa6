// Confining what runs the worker's code outside a loop's own checks: set-up, and git's hooks.
import { accessSync, constants, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import type { LoopSpec } from "../../plan/functions.js"
import { loopPlansOf } from "../../plan/loops.js"
import type { Child, Launch, Spawn } from "../../process/child.js"
import { shellQuote } from "../../process/run.js"
import { tryReadText } from "../../state/files.js"
import { stateHome } from "../../state/home.js"
import { treeTop } from "../repository.js"
import { runGitSync } from "../run-git.js"
import { type Confinement, confinedSpawn, detectSandbox, limitedSpawn, type Mount } from "../sandbox.js"
import { entriesOf } from "../scan.js"
import { commandConfinement, confinesChecks, type Grants, grantsOf } from "./grants.js"
import { throughOrigin, worktreeMount } from "./mount.js"
import { projectRegistryNeeds, type RegistryNeeds } from "./registries.js"

/** Reads a file, by its absolute path, as the user left it. */
export type UsersText = (path: string) => Promise<string | undefined>

type Spec = Pick<LoopSpec, "root" | "plan">

/** The git commands of ours that can run a hook. */
const RUNS_HOOKS = new Set(["commit", "push", "switch", "reset", "read-tree", "update-index", "checkout", "worktree"])
/** The lines of the hooks that `git lfs install` writes. */
const LFS_LINE = /^\s*(?:#.*|command -v git-lfs .*|git lfs [\w-]+ "\$@")?\s*$/

/**
 * Starts set-up commands in `cwd` as the checks of `spec` are started, but for a `sandbox:` block, which would keep
 * them from their registry. Call it before any worker has had the files, since their settings are believed; or else
 * give `usersText`, and then the block holds too. `given` names the variables that the loop itself sets.
 */
export async function setUpSpawn(
  spawn: Spawn,
  spec: Spec,
  cwd: string,
  env: NodeJS.ProcessEnv,
  usersText?: UsersText,
  given: string[] = [],
): Promise<Spawn> {
  const top = treeTop(cwd)
  const registries = await projectRegistryNeeds(top, cwd, usersText)
  const grants = jointGrants(spec, env, { ...registries, variables: [...registries.variables, ...given] })
  const sandbox = detectSandbox(env)
  const mount = worktreeMount(sandbox, top, env)
  if (!grants) return limitedSpawn(spawn, sandbox, undefined, top, { mount })
  return confinedSpawn(spawn, sandbox, {
    ...commandConfinement({ ...grants, limits: usersText && grants.limits }, top, env),
    mount,
  })
}

/**
 * Starts git with the user's credentials, and its hooks confined as the checks of `spec` are. A hook that the worker
 * cannot edit is confined too, since what it runs (`npm test`, a linter's configuration) is the worker's.
 */
export function hookConfiningSpawn(spawn: Spawn, spec: Spec, top: string, env: NodeJS.ProcessEnv): Spawn {
  const grants = jointGrants(spec, env, { variables: [], hosts: [] })
  if (!grants || process.platform === "win32") return spawn
  const folders = new Map<string, string>()
  return (launch) => {
    const command = launch.args.find((arg, n) => arg !== "-c" && launch.args[n - 1] !== "-c") ?? ""
    if (launch.file !== "git" || !RUNS_HOOKS.has(command)) return spawn(launch)
    if (!folders.has(launch.cwd)) folders.set(launch.cwd, hooksFolder(launch))
    const hooks = hooksIn(folders.get(launch.cwd) ?? "")
    // Git looks in an empty place, or it would run a hook that appears in the meantime.
    if (hooks.length === 0) return spawn({ ...launch, args: ["-c", "core.hooksPath=/dev/null", ...launch.args] })
    // `git worktree add` runs its hook in the new folder, which must be there to be opened up.
    mkdirSync(top, { recursive: true })
    const index = launch.env.GIT_INDEX_FILE
    const sandbox = detectSandbox(env)
    // A worktree's packages are links into the checkout, which lead nowhere without the mount that its checks have.
    const mount = launch.cwd === top ? worktreeMount(sandbox, top, env) : undefined
    const confinement: Confinement = {
      ...commandConfinement(
        { ...grants, writable: [...grants.writable, ...(index ? [dirname(index)] : [])] },
        top,
        env,
      ),
      visible: [launch.cwd],
      mount,
    }
    // The sandbox's own words go into each stand-in, so that what it keeps open lasts as long as git does.
    const start = confinedSpawn((confined) => withStandIns(spawn, launch, confined, hooks, mount), sandbox, confinement)
    return start({ ...launch, cwd: command === "worktree" ? top : launch.cwd, file: "/usr/bin/env", args: [] })
  }
}

/** Starts a hook, with the git that runs it, in a copy of the tree at `top`. It is given what it has in the tree itself. */
export function hookSpawnIn(
  spawn: Spawn,
  spec: Spec,
  { top: copy, mount }: { top: string; mount?: Mount },
  { top, env }: { top: string; env: NodeJS.ProcessEnv },
): Spawn {
  const [grants, sandbox] = [jointGrants(spec, env, { variables: [], hosts: [] }), detectSandbox(env)]
  if (!grants) return limitedSpawn(spawn, sandbox, undefined, copy, { mount })
  // The copy borrows the tree's history.
  return confinedSpawn(spawn, sandbox, { ...commandConfinement(grants, copy, env), mount, visible: [top] })
}

/** All that any loop of `spec` is given. Undefined if none has both a worker and confined checks. */
function jointGrants({ root, plan }: Spec, env: NodeJS.ProcessEnv, registries: RegistryNeeds): Grants | undefined {
  const loops = loopPlansOf(plan).filter(confinesChecks)
  if (!loops.some(({ cycle }) => cycle.act)) return undefined
  const all = loops.map((loop) =>
    grantsOf(loop, { workspace: resolve(root, loop.workspace), env, registries, notify: plan.notify }),
  )
  return {
    ...all.at(-1),
    writable: all.flatMap(({ writable }) => writable),
    mayUse: all.flatMap(({ mayUse = [] }) => mayUse),
  }
}

/** Git's own answer, which the usual runner would overrule with a `core.hooksPath` of its own. */
export function hooksFolder({ cwd, env }: Pick<Launch, "cwd" | "env">): string {
  const ask = (...args: string[]): string => `${runGitSync(args, { cwd, inherited: env, answers: [1, 128] })}`
  const settings = ask("config", "-z", "--type=path", "--get-all", "core.hooksPath").split("\0")
  // The last is the runner's, and after it comes the empty rest.
  return resolve(cwd, settings.at(-3) || join(ask("rev-parse", "--git-common-dir").trim(), "hooks"))
}

export function hooksIn(folder: string): [name: string, path: string][] {
  const isRunnable = (path: string): boolean => {
    try {
      accessSync(path, constants.X_OK)
      return true
    } catch {
      return false
    }
  }
  const named = entriesOf(folder).filter(([name, entry]) => /^[a-z][a-z\d-]*$/.test(name) && !entry.isDirectory())
  return named.map(([name]): [string, string] => [name, join(folder, name)]).filter(([, path]) => isRunnable(path))
}

/** Runs `git` with a folder of scripts in place of its hooks, each of which starts the real one as `confined` would be. */
function withStandIns(spawn: Spawn, git: Launch, confined: Launch, hooks: [string, string][], mount?: Mount): Child {
  // In the state folder, where one hook cannot rewrite the next.
  const parent = join(stateHome(git.env), "git-hooks")
  mkdirSync(parent, { recursive: true })
  const dir = mkdtempSync(join(parent, "run-"))
  const remove = (): void => rmSync(dir, { recursive: true, force: true })
  try {
    const unset = [...Object.keys(git.env).filter((name) => !(name in confined.env)), "GIT_CONFIG_PARAMETERS"]
    // Under the mount the checkout's path leads to the worktree, so the hook must find its history for itself.
    if (mount) unset.push("GIT_DIR")
    const netrc = confined.env.NETRC ? [`NETRC=${confined.env.NETRC}`] : []
    const prefix = ["/usr/bin/env", ...unset.flatMap((name) => ["-u", name]), ...netrc, confined.file, ...confined.args]
    for (const [name, path] of hooks) {
      // Large files are uploaded by a hook, with the user's login. It is git's program that runs, never the file.
      const words = isLargeFileHook(path)
        ? ["git", "lfs", name]
        : [...prefix, throughOrigin(path, mount?.origins ?? [])]
      const moves = mount && name.endsWith("commit-msg") ? movingFirstArgument(mount) : ""
      writeFileSync(join(dir, name), `#!/bin/sh\n${moves}exec ${words.map(shellQuote).join(" ")} "$@"\n`, {
        mode: 0o700,
      })
    }
    const child = spawn({ ...git, args: ["-c", `core.hooksPath=${dir}`, ...git.args] })
    return { ...child, exited: child.exited.finally(remove) }
  } catch (error) {
    remove()
    throw error
  }
}

/** Shell lines for a hook whose first argument is the message's file, which lies in the checkout's git folder. */
function movingFirstArgument({ origins }: Mount): string {
  const cases = origins.map(({ top, link }) => {
    const [from, to] = [top, link].map((path) => shellQuote(`${path}/`))
    return `${from}*) file=${to}\${file#${from}};;`
  })
  return `file=$1; shift; case $file in ${cases.join(" ")} esac; set -- "$file" "$@"\n`
}

function isLargeFileHook(path: string): boolean {
  const text = tryReadText(path) ?? ""
  return /^git lfs /m.test(text) && text.split("\n").every((line) => LFS_LINE.test(line))
}
