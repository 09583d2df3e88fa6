import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import { dirname, join } from "node:path"
import type { SandboxPlan } from "../plan/plan.js"
import type { Child, Launch, Spawn } from "../process/child.js"
import { stateHome } from "../state/home.js"
import { liesIn } from "./names.js"
import { realPath } from "./repository.js"
import { watchUnmountable } from "./sandbox/aside.js"
import { bridgeCommand } from "./sandbox/bridge.js"
import { bubblewrapOptions, mountOptions, WITH_GRACE } from "./sandbox/bubblewrap.js"
import { cpuCommand, holdToCaps } from "./sandbox/caps.js"
import type { Confinement, Layout, Mount, Sandbox } from "./sandbox/confinement.js"
import { type Withheld, withheldFrom } from "./sandbox/credentials.js"
import { clearGitLocks } from "./sandbox/git-locks.js"
import type { NetworkRules } from "./sandbox/hosts.js"
import { openInlet, SERVICE_PORTS, servicePorts } from "./sandbox/inlet.js"
import { confinedLayout, openLayout, serviceSockets } from "./sandbox/layout.js"
import { readLimits, verifyLimits } from "./sandbox/limits.js"
import { mountedLayout } from "./sandbox/mount.js"
import { openProxy } from "./sandbox/proxy.js"
import { indexLogins } from "./sandbox/registries.js"
import { type Repository, repositoryOf } from "./sandbox/repository.js"
import { SANDBOX_EXEC, seatbeltOptions } from "./sandbox/seatbelt.js"
import { type ForeignTrees, failingOnServers, treeServers, withoutServers } from "./sandbox/servers.js"

export { detectSandbox, sandboxRefusal } from "./sandbox/detect.js"
export { type Confinement, type Mount, type Sandbox, verifyLimits }

const NO_LIMITS: SandboxPlan = { cannotReach: [] }
/** Through a shell, a missing program exits with 127 as it does outside a sandbox. */
const EXEC = ["/bin/sh", "-c", 'exec "$@"', "sh"]

/**
 * Starts programs in the sandbox. Where there is none, only the caps hold, and variables are still withheld.
 * The layout is worked out at the first start, from its environment, and serves all later ones.
 */
export function confinedSpawn(spawn: Spawn, sandbox: Sandbox, confinement: Confinement): Spawn {
  let start: Spawn | undefined
  return (launch) => {
    start ??= confine(spawn, sandbox, confinement, launch.env)
    return start(launch)
  }
}

/**
 * Starts programs under a `sandbox:` block and a mount alone, with the user's privileges otherwise: checks that run
 * unconfined, and agents with `bypass`, whose model service is in `hosts`.
 */
export function limitedSpawn(
  spawn: Spawn,
  sandbox: Sandbox,
  limits: SandboxPlan | undefined,
  workTree: string,
  { hosts, mount, foreignTrees }: Pick<Confinement, "hosts" | "mount" | "foreignTrees"> = {},
): Spawn {
  const start: Spawn = (launch) => {
    const { hidden, network } = readLimits(limits ?? NO_LIMITS, { workTree, hosts, env: launch.env })
    if (sandbox.kind !== "none" && hidden.length > 0) {
      const layout = openLayout([...hidden, ...serviceSockets(launch.env)])
      return enclose(spawn, sandbox, launch, layout, {
        network: shuttingOut(sandbox, launch, foreignTrees, network),
        mount,
      })
    }
    if (sandbox.kind !== "bubblewrap") return (foreignTrees ? failingOnServers(spawn, foreignTrees) : spawn)(launch)
    const own = shuttingOut(sandbox, launch, foreignTrees)
    if (own) return enclose(spawn, sandbox, launch, openLayout([]), { network: own, mount })
    if (!mount) return spawn(launch)
    const options = mountOptions(mountedLayout(openLayout([]), mount))
    return spawn(wrapped([sandbox.program, ...options, "--chdir", launch.cwd, "--", ...EXEC], launch, mount))
  }
  return limits ? capped(limits, sandbox, start) : start
}

/** The network stays as it is, unless a server of one of those trees is up at this moment. */
function shuttingOut(
  sandbox: Sandbox,
  { env }: Launch,
  trees?: ForeignTrees,
  network?: NetworkRules,
): NetworkRules | undefined {
  const servers = trees && sandbox.kind === "bubblewrap" ? treeServers(trees, env) : []
  for (const server of servers) trees?.onServer(server, "shut out")
  return servers.length > 0 ? withoutServers(network, servers) : network
}

function confine(spawn: Spawn, sandbox: Sandbox, confinement: Confinement, env: NodeJS.ProcessEnv): Spawn {
  const { workTree, hosts, mount, foreignTrees, limits = NO_LIMITS } = confinement
  const home = realPath(env.HOME ?? homedir())
  // Under a mount the work tree's path is the live tree's, of which nothing is to be opened up or tidied.
  const repository = repositoryOf(
    mount?.covers.some((top) => liesIn(workTree, top)) ? mount.dir : realPath(workTree),
    home,
  )
  const withheld = withheldFrom(confinement, env)
  let start = limitedSpawn(spawn, sandbox, limits, workTree, { foreignTrees })
  if (sandbox.kind !== "none") {
    const { hidden, network } = readLimits(limits, { workTree, hosts, env })
    const layout = confinedLayout(
      { ...confinement, hidden: [...confinement.hidden, ...hidden] },
      env,
      repository,
      withheld,
    )
    const inside: Spawn = (launch) =>
      enclose(spawn, sandbox, launch, layout, { network: shuttingOut(sandbox, launch, foreignTrees, network), mount })
    start = capped(limits, sandbox, sandbox.kind === "seatbelt" ? inside : watching(inside, layout, confinement))
  }
  const masksNetrc = withheld.paths.includes(realPath(env.NETRC || join(home, ".netrc")))
  const netrc = masksNetrc ? indexLogins(home, env, confinement.indexHosts ?? []) : ""
  return clearingLocks(withholding(start, withheld, netrc), repository)
}

/** `netrc` stands in for the user's own, which is masked. */
function withholding(spawn: Spawn, { variables }: Withheld, netrc: string): Spawn {
  return (launch) => {
    const env = Object.fromEntries(Object.entries(launch.env).filter(([name]) => !variables.includes(name)))
    if (!netrc) return spawn({ ...launch, env })
    const dir = mkdtempSync(join(tmpdir(), "untilmet-netrc-"))
    return followedBy(
      () => {
        writeFileSync(join(dir, "netrc"), netrc, { mode: 0o600 })
        return spawn({ ...launch, env: { ...env, NETRC: join(dir, "netrc") } })
      },
      async () => rmSync(dir, { recursive: true, force: true }),
    )
  }
}

function watching(spawn: Spawn, layout: Layout, { onSetAside }: Confinement): Spawn {
  return (launch) => {
    // The watch begins first, so that nothing the program makes is taken for having been there.
    const endWatch = watchUnmountable(layout, stateHome({ ...process.env, ...launch.env }))
    return followedBy(
      () => spawn(launch),
      async () => {
        for (const { path, keptAt } of await endWatch()) onSetAside?.(path, keptAt)
      },
    )
  }
}

function clearingLocks(spawn: Spawn, repository: Repository): Spawn {
  return (launch) => {
    const since = Date.now()
    let stopped = false
    const child = spawn(launch)
    const exited = child.exited.then(async (exit) => {
      await clearGitLocks(repository, since, stopped || exit.code === null).catch(() => {})
      return exit
    })
    const end: Child["end"] = (why) => {
      stopped ||= child.running()
      return child.end(why)
    }
    return { ...child, exited, end }
  }
}

/** Runs `tidy` before the child counts as exited, or at once if it cannot be started. */
function followedBy(start: () => Child, tidy: () => Promise<void>): Child {
  try {
    const child = start()
    return { ...child, exited: child.exited.finally(() => tidy().catch(() => {})) }
  } catch (error) {
    tidy().catch(() => {})
    throw error
  }
}

function capped(limits: SandboxPlan, sandbox: Sandbox, spawn: Spawn): Spawn {
  return (launch) => {
    verifyLimits(sandbox, limits, launch.env)
    const child = spawn(prefixed(cpuCommand(limits.cpus, launch.env), launch))
    // A service lasts as long as the commands that use it, each of which has the time cap to itself.
    holdToCaps(child, launch.serves ? { ...limits, timeMs: undefined } : limits)
    return child
  }
}

function enclose(
  spawn: Spawn,
  sandbox: Sandbox,
  launch: Launch,
  unmounted: Layout,
  { network: rules, mount }: { network?: NetworkRules; mount?: Mount },
): Child {
  const layout = mount ? mountedLayout(unmounted, mount) : unmounted
  const ownLoopback = sandbox.kind === "bubblewrap"
  const network = rules && withServices(rules, launch)
  const port = network && ownLoopback ? launch.serves : undefined
  const anyone = network && (network.allowed?.length !== 0 || network.service.length > 0 || port)
  const proxy = anyone ? openProxy(network, launch.env) : undefined
  const way = proxy && port ? { port, socket: join(dirname(proxy.socket), "inlet") } : undefined
  const inlet = way && openInlet(way.port, way.socket)
  const start = (): Child => {
    const bridge = network && proxy ? [...bridgeCommand(proxy.socket, network, ownLoopback, way), ...EXEC] : []
    const wrapper =
      sandbox.kind === "bubblewrap"
        ? [sandbox.program, ...bubblewrapOptions(layout, !network), "--chdir", realPath(launch.cwd), "--"]
        : [SANDBOX_EXEC, ...seatbeltOptions(layout, !network, proxy?.socket)]
    const shell = sandbox.kind === "bubblewrap" ? ["/bin/sh", "-c", WITH_GRACE, "sh"] : EXEC
    return { ...spawn(wrapped([...wrapper, ...shell, ...bridge], launch, mount)), answers: inlet?.answers }
  }
  return followedBy(start, async () => {
    inlet?.close()
    proxy?.close()
  })
}

/** No limit on the network keeps a program from its own loop's services. */
function withServices(rules: NetworkRules, { env, serves }: Launch): NetworkRules {
  const ports = servicePorts(env[SERVICE_PORTS]).filter((port) => port !== serves)
  const hosts = ports.flatMap((port) => ["localhost", "127.0.0.1"].map((name) => ({ name, port })))
  return { ...rules, service: [...rules.service, ...hosts] }
}

/** Under a mount the program's folder may be one that only the copy has, so bubblewrap itself starts elsewhere. */
function wrapped(words: string[], launch: Launch, mount: Mount | undefined): Launch {
  return { ...prefixed(words, launch), cwd: mount?.dir ?? launch.cwd }
}

function prefixed(words: string[], launch: Launch): Launch {
  const [file, ...args] = [...words, launch.file, ...launch.args]
  return { ...launch, file: file as string, args }
}
