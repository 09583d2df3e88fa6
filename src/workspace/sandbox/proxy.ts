import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from "node:http"
import { connect, type Socket } from "node:net"
import { join } from "node:path"
import { type Duplex, pipeline } from "node:stream"
import { messageOf } from "../../errors.js"
import {
  coversDomain,
  formatHost,
  type Host,
  isLoopback,
  isRefused,
  mayReach,
  type NetworkRules,
  parseHost,
} from "./hosts.js"

export interface Proxy {
  /** A unix socket, which crosses into a network namespace where a port does not. */
  socket: string
  close(): void
}

type Dial = (authority: string, defaultPort: number) => Promise<Socket>

class Refusal extends Error {}

/** An HTTP proxy that connects only to whom `rules` allow. It goes through the user's own proxy, if `env` has one. */
export function openProxy(rules: NetworkRules, env: NodeJS.ProcessEnv): Proxy {
  // Not under TMPDIR: the path of a socket has only about 100 bytes.
  const dir = mkdtempSync("/tmp/untilmet-net-")
  const open = new Set<Duplex>()
  const track = (socket: Socket): Socket => {
    open.add(socket)
    return socket.on("error", () => {}).on("close", () => open.delete(socket))
  }
  const dial: Dial = async (authority, defaultPort) => {
    const host = parseHost(authority)
    const target = host && { name: host.name, port: host.port ?? defaultPort }
    const refusal = new Refusal(`This loop's sandbox does not allow ${authority}.`)
    if (!target || !mayReach(rules, target)) throw refusal
    const upstream = upstreamFor(target, env)
    if (upstream) return track(await tunnel(upstream, target))
    const socket = track(connect({ host: target.name, port: target.port, allowHalfOpen: true }))
    await once(socket, "connect")
    // A service of the loop is let in though `cannot reach` names the address that it has.
    const isOwn = isLoopback(target) && rules.service.some(({ port }) => port === target.port)
    if (isOwn || !isRefused(rules, { name: socket.remoteAddress ?? "", port: target.port })) return socket
    socket.destroy()
    throw refusal
  }
  const server = createServer({ requestTimeout: 0 }, (request, response) => forward(request, response, dial))
  server.on("connect", (request, client, head) => splice(request, client, head, dial))
  const socket = join(dir, "proxy")
  server
    .on("connection", track)
    .on("error", () => {})
    .listen({ path: socket, exclusive: true })
  return {
    socket,
    close() {
      server.close()
      for (const each of open) each.destroy()
      rmSync(dir, { recursive: true, force: true })
    },
  }
}

async function splice(request: IncomingMessage, client: Duplex, head: Buffer, dial: Dial): Promise<void> {
  try {
    const remote = await dial(request.url ?? "", 443)
    client.write("HTTP/1.1 200 Connected\r\n\r\n")
    remote.write(head)
    pipeline(client, remote, () => {})
    pipeline(remote, client, () => {})
  } catch (error) {
    const status = error instanceof Refusal ? "403 Not allowed by the sandbox" : "502 Bad Gateway"
    client.end(`HTTP/1.1 ${status}\r\nConnection: close\r\n\r\n${messageOf(error)}\n`)
  }
}

async function forward(request: IncomingMessage, response: ServerResponse, dial: Dial): Promise<void> {
  try {
    const url = new URL(request.url ?? "")
    if (url.protocol !== "http:") throw new Refusal(`Use CONNECT for ${url.protocol} addresses.`)
    const remote = await dial(url.host, 80)
    const headers = { ...request.headers, host: url.host, connection: "close" }
    const path = url.pathname + url.search
    const onward = httpRequest({ createConnection: () => remote, method: request.method, path, headers })
    response.on("close", () => remote.destroy())
    request.pipe(onward.on("error", () => {}))
    const [answer] = (await once(onward, "response")) as [IncomingMessage]
    pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {})
  } catch (error) {
    response.writeHead(error instanceof Refusal ? 403 : 502).end(`${messageOf(error)}\n`)
  }
}

/** The user's own proxy, as written. */
export function userProxy(env: NodeJS.ProcessEnv): string | undefined {
  const proxy = env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY
  return proxy && (proxy.includes("://") ? proxy : `http://${proxy}`)
}

/** The user's proxy, unless `target` is to be reached directly. */
export function upstreamFor(target: Host, env: NodeJS.ProcessEnv): URL | undefined {
  const proxy = userProxy(env)
  const direct = (env.no_proxy || env.NO_PROXY || "").split(/[\s,]+/).some((entry) => {
    const host = parseHost(entry.replace(/^\./, ""))
    return entry === "*" || (host && coversDomain(host, target))
  })
  return proxy && !direct && !isLoopback(target) ? new URL(proxy) : undefined
}

export async function tunnel(proxy: URL, target: Host, signal?: AbortSignal): Promise<Socket> {
  const path = formatHost(target)
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64")
  const headers = { host: path, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) }
  const request = httpRequest(proxy.origin, { method: "CONNECT", path, headers, agent: false, signal }).end()
  const [answer, socket, head] = (await once(request, "connect")) as [IncomingMessage, Socket, Buffer]
  if (answer.statusCode !== 200) {
    socket.destroy()
    throw new Error(`The proxy at ${proxy.host} answered ${answer.statusCode} for ${path}.`)
  }
  socket.unshift(head)
  return socket
}
