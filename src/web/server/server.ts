// The dashboard's server. The page needs only this file; the routes under /api/ are loaded once it has been sent.
import { once } from "node:events"
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { gzipSync } from "node:zlib"
import { LoopError, messageOf } from "../../api/basics.js"
import { documentOf, policyFor, readAssets } from "../document.js"
import { createAccess, type DashboardAccess, type HttpRefusal } from "./access.js"

export interface Dashboard {
  /** With the token. */
  url: string
  /** Leads to `url`, once. Other users of the machine can read a browser's command line, so it gets this one. */
  launchUrl: string
  close(): Promise<void>
}

const PAGES = /^\/(loops\/[\w-]+)?$/

/** Port 0 is any free port. */
export async function startDashboard(port: number, env: NodeJS.ProcessEnv): Promise<Dashboard> {
  const server = createServer()
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error) => {
    const cause = error.code === "EADDRINUSE" ? "another program is using it" : messageOf(error)
    throw new LoopError(
      "ui-port",
      `Cannot listen on port ${port}: ${cause}.`,
      "Choose another with --port, or leave that out for any free one.",
    )
  })
  const access = createAccess((server.address() as AddressInfo).port)
  server.on("request", listenerFor(access, env))
  return {
    url: access.url,
    launchUrl: access.launchUrl,
    async close() {
      server.close().closeAllConnections()
      await once(server, "close")
    },
  }
}

function listenerFor(access: DashboardAccess, env: NodeJS.ProcessEnv): RequestListener {
  const assets = readAssets()
  const page = documentOf(assets)
  const headers = {
    "content-security-policy": `${policyFor(assets, "'self'")}; frame-ancestors 'none'`,
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
  }
  let api: Promise<RequestListener> | undefined
  const loadApi = (): Promise<RequestListener> => {
    api ??= import("./routes.js").then(({ apiListener }) => apiListener(env))
    return api
  }
  return async (request, response) => {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value)
    const entry = access.admit(request)
    if ("status" in entry) return refuse(request, response, entry)
    if (entry.launched) return void response.writeHead(303, { location: access.url }).end()
    if (entry.path.startsWith("/api/")) return (await loadApi())(request, response)
    if (!PAGES.test(entry.path) || !["GET", "HEAD"].includes(request.method ?? ""))
      return refuse(request, response, { status: 404, code: "not-found", message: "There is no such page." })
    const zipped = /\bgzip\b/.test(request.headers["accept-encoding"] ?? "")
    response.writeHead(200, {
      "content-type": "text/html; charset=utf-8",
      ...(zipped && { "content-encoding": "gzip" }),
    })
    // While the browser starts the page, the routes get ready for its first request.
    response.end(zipped ? gzipSync(page) : page, loadApi)
  }
}

function refuse(request: IncomingMessage, response: ServerResponse, { status, code, message }: HttpRefusal): void {
  const json = request.url?.startsWith("/api/")
  response.writeHead(status, { "content-type": json ? "application/json" : "text/plain; charset=utf-8" })
  response.end(json ? JSON.stringify({ error: { code, message } }) : `${message}\n`)
}
