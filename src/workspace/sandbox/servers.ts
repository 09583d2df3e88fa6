// A check that finds its port taken may use the server that holds it, and would then test that server's files.

import { readdirSync, readlinkSync } from "node:fs"
import { isAbsolute } from "node:path"
import type { Spawn } from "../../process/child.js"
import { readProc } from "../../process/table.js"
import { liesIn } from "../names.js"
import type { Host, NetworkRules } from "./hosts.js"
import { SERVICE_PORTS, servicePorts } from "./inlet.js"

/** A program that listens on this machine, and that works in a tree or was started from a file in one. */
export interface TreeServer {
  pid: number
  name: string
  port: number
}

/** The trees whose servers a program must not be helped by. */
export interface ForeignTrees {
  tops: string[]
  /** A tree among or under those, whose servers are the program's own. */
  own?: string
  onServer(server: TreeServer, how: "shut out" | "used"): void
}

interface Socket {
  address: string
  port: number
  /** The far end, as the kernel writes it. */
  peer: string
  listens: boolean
  inode: string
}

/** These hold data or pass connections on, and run none of a project's code, wherever they were started. */
const SERVICE =
  /^(postgres|postmaster|mysqld|mariadbd|(redis|valkey|nats)-server|mongo[ds]|memcached|clickhouse.*|cockroach|etcd|minio|mailpit|mailhog|ollama|ssh|kubectl|(docker|cloud.sql).proxy|rootless.*|adb|sccache)$/i
const SAMPLE_MS = 200

/**
 * Linux only: elsewhere none is found. The services of the program that has `env` are not among them. Nor is the port
 * that another loop has given to a service, since no check can have been written to use it.
 */
export function treeServers(
  { tops, own }: Pick<ForeignTrees, "tops" | "own">,
  env: NodeJS.ProcessEnv = {},
): TreeServer[] {
  let ports: Map<string, number> | undefined
  const portOf = (file: string): number | undefined => {
    if (!file.startsWith("socket:")) return undefined
    // The kernel takes several milliseconds to list its sockets, so it is asked only once one is met.
    ports ??= new Map(sockets().flatMap(({ listens, inode, port }) => (listens ? [[`socket:[${inode}]`, port]] : [])))
    return ports.get(file)
  }
  const isForeign = (path: string): boolean =>
    isAbsolute(path) && tops.some((top) => liesIn(path, top)) && !(own && liesIn(path, own))
  const ours = ancestors(process.pid)
  return namesIn("/proc").flatMap((pid) => {
    if (!/^\d+$/.test(pid) || ours.includes(Number(pid))) return []
    const words = readProc(`${pid}/cmdline`).split("\0")
    // The kernel's own threads, which are most of the list on a quiet machine, have no command line.
    if (words.length === 1 && !words[0]) return []
    // The dashboard is started in the project, by this same program.
    if (words[1] === process.argv[1] || ![targetOf(`${pid}/cwd`), ...words].some(isForeign)) return []
    const name = readProc(`${pid}/comm`).trim()
    // Node gives each child sockets as its standard streams, and nothing listens on those.
    const opened = SERVICE.test(name) ? [] : namesIn(`/proc/${pid}/fd`).filter((fd) => Number(fd) > 2)
    const held = opened.flatMap((fd) => portOf(targetOf(`${pid}/fd/${fd}`)) ?? [])
    const given = held.length > 0 ? portsGivenTo(Number(pid), ours) : []
    if (servicePorts(env[SERVICE_PORTS]).some((port) => given.includes(port))) return []
    return [...new Set(held)].flatMap((port) => (given.includes(port) ? [] : { pid: Number(pid), name, port }))
  })
}

/** A server that sets its title writes over its environment, so those of its parents count too, up to `ours`. */
function portsGivenTo(pid: number, ours: number[]): number[] {
  const entries = ancestors(pid).flatMap((each) => (ours.includes(each) ? [] : readProc(`${each}/environ`).split("\0")))
  return entries.flatMap((entry) => (entry.startsWith(`${SERVICE_PORTS}=`) ? servicePorts(entry) : []))
}

/** `rules` for a network of the program's own, in which the ports of `servers` are free, and other local ones lead out. */
export function withoutServers(rules: NetworkRules | undefined, servers: TreeServer[]): NetworkRules {
  const isFree = ({ port }: { port?: number }): boolean => !servers.some((server) => server.port === port)
  const refused = servers.flatMap(({ port }) => ["127.0.0.1", "::1"].map((name) => ({ name, port })))
  if (rules) return { ...rules, allowed: rules.allowed?.filter(isFree), refused: [...rules.refused, ...refused] }
  const service = sockets().flatMap(({ listens, address, port }): Host[] => (listens ? hostsAt(address, port) : []))
  return { refused, service: service.filter(isFree) }
}

/** Where a program cannot be kept from those servers, it fails if it is seen to connect to one. */
export function failingOnServers(spawn: Spawn, trees: ForeignTrees): Spawn {
  return (launch) => {
    const servers = treeServers(trees, launch.env)
    if (servers.length === 0) return spawn(launch)
    // A closed connection stays in the kernel's table for a minute, at one end or the other.
    const connections = (): [string, TreeServer][] =>
      sockets().flatMap(({ port, peer, listens }) => {
        const far = Number.parseInt(peer.slice(-4), 16)
        const server = listens ? undefined : servers.find((each) => each.port === port || each.port === far)
        return server ? [[`${server.port} ${server.port === port ? far : port}`, server] as [string, TreeServer]] : []
      })
    const earlier = new Map(connections())
    let used: TreeServer | undefined
    const look = (): void => {
      used ??= connections().find(([id]) => !earlier.has(id))?.[1]
    }
    const child = spawn(launch)
    const timer = setInterval(look, SAMPLE_MS)
    const exited = child.exited.then((exit) => {
      clearInterval(timer)
      look()
      if (used) trees.onServer(used, "used")
      return used ? { code: null, signal: "SIGKILL" as const } : exit
    })
    return { ...child, exited }
  }
}

function sockets(): Socket[] {
  const rows = ["net/tcp", "net/tcp6"].flatMap((file) => readProc(file).trim().split("\n").slice(1))
  return rows.map((row) => {
    const [, local = "", peer = "", state, , , , , , inode = ""] = row.trim().split(/\s+/)
    const [address = "", port = ""] = local.split(":")
    return { address, port: Number.parseInt(port, 16), peer, listens: state === "0A", inode }
  })
}

/** The loopback addresses at which a listener answers. The kernel writes each four bytes backwards, in hexadecimal. */
function hostsAt(address: string, port: number): Host[] {
  if (/^0+$/.test(address))
    return (address.length > 8 ? ["127.0.0.1", "::1"] : ["127.0.0.1"]).map((name) => ({ name, port }))
  if (/^0{25}10{6}$/.test(address)) return [{ name: "::1", port }]
  const name = Buffer.from(address.slice(-8), "hex").reverse().join(".")
  return name.startsWith("127.") ? [{ name, port }] : []
}

/** With `pid` itself. Whoever started this run may well listen, and work in the project. */
function ancestors(pid: number): number[] {
  const parent = Number(/^PPid:\s*(\d+)/m.exec(readProc(`${pid}/status`))?.[1])
  return parent ? [pid, ...ancestors(parent)] : [pid]
}

/** A process may end at any moment, and another user's cannot be looked into. */
function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
  } catch {
    return []
  }
}

function targetOf(link: string): string {
  try {
    return readlinkSync(`/proc/${link}`)
  } catch {
    return ""
  }
}
