// Who may talk to the dashboard. The token is never a cookie: a browser sends cookies to every port of a host,
// which would hand it to any development server that a worker has written.
import { randomBytes, timingSafeEqual } from "node:crypto"
import type { IncomingMessage } from "node:http"

export interface HttpRefusal {
  status: number
  code: string
  message: string
}

export interface DashboardAccess {
  url: string
  launchUrl: string
  admit(request: IncomingMessage): HttpRefusal | { path: string; launched?: boolean }
}

export function createAccess(port: number): DashboardAccess {
  const token = randomBytes(16).toString("hex")
  let launchKey: string | undefined = randomBytes(16).toString("hex")
  const hosts = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${port}`).host)
  const base = `http://${hosts[0]}`
  return {
    url: `${base}/?token=${token}`,
    launchUrl: `${base}/?launch=${launchKey}`,
    admit({ headers: { host = "", origin, authorization }, url = "" }) {
      if (!hosts.includes(host))
        return { status: 403, code: "foreign-host", message: `The dashboard answers only as ${hosts.join(" or ")}.` }
      if (origin !== undefined && origin !== `http://${host}`)
        return { status: 403, code: "foreign-origin", message: "The dashboard answers only its own pages." }
      if (!url.startsWith("/")) return { status: 400, code: "bad-request", message: "Ask for a path." }
      const { pathname: path, searchParams } = new URL(base + url)
      if (launchKey && matches(searchParams.get("launch"), launchKey)) {
        launchKey = undefined
        return { path, launched: true }
      }
      if (matches(authorization?.match(/^Bearer (.+)/i)?.[1] ?? searchParams.get("token"), token)) return { path }
      const message = "The token is missing or out of date. Open the full address that `loop ui` printed."
      return { status: 401, code: "bad-token", message }
    },
  }
}

function matches(given: string | null, secret: string): boolean {
  const bytes = Buffer.from(given ?? "")
  return bytes.length === secret.length && timingSafeEqual(bytes, Buffer.from(secret))
}
