import { existsSync, mkdirSync, readdirSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, extname, isAbsolute, join } from "node:path"
import { LoopError } from "../../errors.js"
import { stateHome } from "../../state/home.js"
import { liesIn } from "../names.js"
import { realPath } from "../repository.js"
import { cacheFolders } from "./caches.js"
import type { Confinement, Layout, PathAccess, Rule } from "./confinement.js"
import type { Withheld } from "./credentials.js"
import type { Repository } from "./repository.js"

/** Everything is read-only, but for what `confinement` and ordinary work call for. Makes missing writable folders. */
export function confinedLayout(
  confinement: Confinement,
  env: NodeJS.ProcessEnv,
  repository: Repository,
  withheld: Withheld,
): Layout {
  const home = realPath(env.HOME ?? homedir())
  const workTree = realPath(confinement.workTree)
  const temporary = temporaryFolders(env)
  const hidden = confinement.hidden.map(realPath)
  const unmasked = (paths: string[]): string[] =>
    paths.filter((path) => !hidden.some((mask) => liesIn(realPath(path), mask)))
  const caches = unmasked(cacheFolders(home, env))
  for (const path of [...caches, ...confinement.writable.filter((path) => !extname(path))]) makeFolder(path)

  const sockets = serviceSockets(env).filter((path) => !withheld.given.some((given) => liesIn(realPath(path), given)))

  // On macOS an agent saves a renewed login there. If it cannot, the old one is spent and the user is logged out.
  const keychains = confinement.reachesModel ? unmasked([join(home, "Library/Keychains")]).filter(existsSync) : []

  // Of two rules for one path, the later stands.
  const granted = arrange([
    ...rules("read", unmasked([home, stateHome(env), ...neighbours(repository.top, temporary)])),
    ...rules("write", [...unmasked(temporary), ...caches, ...keychains]),
    ...rules("throwaway", unmasked(confinement.throwaway ?? [])),
    ...rules("none", sockets),
    ...withheld.paths.map((path): Rule => ({ path, access: "none", blank: true })),
    ...rules(confinement.write ? "write" : "read", [repository.top, ...unmasked(repository.gitDirs)]),
    ...rules("write", confinement.writable),
    ...rules("none", hidden),
  ])
  requireMountable(confinement.writable, granted)
  const shown = [
    ...confinement.visible,
    ...unmasked(withheld.given),
    ...outerPackages(repository.top).filter((path) => liesIn(path, realPath(stateHome(env)))),
  ]
  // A socket does not work through a throwaway folder either.
  const isCovered = (path: string): boolean => ["none", "throwaway"].includes(accessAt(granted, path))
  const visible = rules("read", shown).filter(({ path }) => isCovered(path))
  const layout = arrange([...granted.rules, ...visible])
  const fixed = [...repository.controls, ...confinement.readOnly]
  // A read-only rule only ever takes away: under a mask it would show what is hidden.
  const guards = rules("read", fixed).filter(({ path }) => accessAt(layout, path) === "write")
  // A work tree inside a read-only project folder is still for writing.
  const underGuard = confinement.write && guards.some(({ path }) => liesIn(dirname(workTree), path))
  const reopened = rules("write", underGuard ? [workTree, join(repository.top, ".git")].filter(existsSync) : [])
  return { ...arrange([...reopened, ...layout.rules, ...guards]), fixed }
}

/** Everything as it is, less `hidden`. */
export function openLayout(hidden: string[]): Layout {
  return { ...arrange(rules("none", hidden)), base: "write" }
}

/** Sockets whose servers would write files or start processes for a program, outside its sandbox. */
export function serviceSockets(env: NodeJS.ProcessEnv): string[] {
  const services = ["docker.sock", "podman/podman.sock", "containerd/containerd.sock", "systemd/private"]
  const session = `/run/user/${process.getuid?.()}`
  const paths = ["/run", session].flatMap((dir) => services.map((name) => join(dir, name)))
  const named = [env.DOCKER_HOST, env.CONTAINER_HOST].flatMap((url) => /^unix:\/\/(\/.+)/.exec(url ?? "")?.[1] ?? [])
  // A terminal multiplexer types into the user's own shells.
  named.push(env.TMUX?.split(",")[0] ?? "", `/tmp/tmux-${process.getuid?.()}/default`)
  // The session's bus also hands out the keyring's secrets. Through /run/WSL, Windows starts any program.
  return [...paths, ...named, "/run/dbus/system_bus_socket", `${session}/bus`, "/run/WSL"].filter(existsSync)
}

/** A worktree in the state folder finds the packages above the user's checkout through a link beside it. */
function outerPackages(top: string): string[] {
  return existsSync(join(dirname(top), "node_modules")) ? [dirname(top)] : []
}

export function accessAt(layout: Layout, path: string): PathAccess {
  return layout.rules.findLast((rule) => liesIn(path, rule.path))?.access ?? layout.base
}

/**
 * The folders that must keep their names, since renaming one would carry a guarded path away and free its place,
 * each with the writable root that it lies under.
 */
export function pinnedFolders(layout: Layout): Map<string, string> {
  const byPath = new Map(layout.rules.map((rule) => [rule.path, rule.access]))
  const pinned = new Map<string, string>()
  for (const rule of layout.rules) {
    const between: string[] = []
    let root = dirname(rule.path)
    for (; !byPath.has(root) && root !== dirname(root); root = dirname(root)) between.unshift(root)
    if ((byPath.get(root) ?? layout.base) === "write") for (const folder of between) pinned.set(folder, root)
  }
  return pinned
}

/** Only what exists can be opened up, and a name with an extension does not say whether to make a file or a folder. */
function requireMountable(writable: string[], layout: Layout): void {
  const missing = writable.find(
    (path) => extname(path) && !existsSync(path) && accessAt(layout, dirname(realPath(path))) !== "write",
  )
  if (!missing) return
  throw new LoopError(
    "sandbox-missing-path",
    `The agent may write ${missing}, but the sandbox cannot open up a path that does not exist.`,
    "Create it, or name its folder in `may write`.",
  )
}

function rules(access: PathAccess, paths: string[]): Rule[] {
  return paths.map((path) => ({ path: realPath(path), access }))
}

function arrange(all: Rule[]): Layout {
  const latest = [...new Map(all.map((rule) => [rule.path, rule])).values()]
  return { base: "read", rules: latest.sort((a, b) => a.path.length - b.path.length), fixed: [] }
}

function temporaryFolders(env: NodeJS.ProcessEnv): string[] {
  const named = [env.TMPDIR, "/tmp", "/var/tmp", process.platform === "darwin" ? "/var/folders" : undefined]
  return named.filter((path): path is string => !!path && isAbsolute(path) && existsSync(path)).map(realPath)
}

/** A repository beside the work tree is the user's work, even in a temporary folder. */
function neighbours(top: string, temporary: string[]): string[] {
  const parent = dirname(top)
  if (!temporary.some((folder) => liesIn(parent, folder))) return []
  try {
    return readdirSync(parent)
      .map((name) => join(parent, name))
      .filter((path) => existsSync(join(path, ".git")))
  } catch {
    return []
  }
}

function makeFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true })
  } catch {
    // It is a file, or the user could not write there either.
  }
}
