import { isIP } from "node:net"

export interface Host {
  /** In lower case and without brackets. A leading `*.` stands for any subdomain. */
  name: string
  /** Absent for any port. */
  port?: number
}

/** Who may be reached through the proxy. */
export interface NetworkRules {
  /** Absent for everyone. */
  allowed?: Host[]
  refused: Host[]
  /** The agent's model service, and the loop's own services. */
  service: Host[]
}

/** Reads `host`, `host:port`, `*.host` or a URL. */
export function parseHost(text: string): Host | undefined {
  const authority = isIP(text) === 6 ? `[${text}]` : text.replace(/^[a-z][\w+.-]*:\/\/([^/?#]*).*$/i, "$1")
  const [, wildcard = "", host, port] = /^(\*\.)?([^\s/:@*,[\]]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i.exec(authority) ?? []
  if (!host || !URL.canParse(`http://${host}`) || Number(port) > 65535) return undefined
  // URL puts the many spellings of one name or address into a single form.
  const name = new URL(`http://${host}`).hostname.replace(/^\[|\]$|\.$/g, "")
  return { name: wildcard + name, port: port ? Number(port) : undefined }
}

export function mayReach(rules: NetworkRules, target: Host): boolean {
  if (rules.service.some((host) => covers(host, target))) return true
  if (isRefused(rules, target)) return false
  if (rules.allowed) return rules.allowed.some((host) => covers(host, target))
  // A bare address could be that of a refused name.
  return !isIP(target.name) || rules.refused.every((host) => isIP(host.name))
}

export function isRefused(rules: NetworkRules, target: Host): boolean {
  return rules.refused.some((host) => coversDomain(host, target))
}

/** Whether `target` is `host` or one of its subdomains. */
export function coversDomain(host: Host, target: Host): boolean {
  return covers(host, target) || covers({ ...host, name: `*.${host.name}` }, target)
}

export function isLoopback({ name }: Host): boolean {
  return name === "localhost" || name === "::1" || (isIP(name) === 4 && name.startsWith("127."))
}

export function formatHost({ name, port }: Host): string {
  return `${name.includes(":") ? `[${name}]` : name}:${port}`
}

function covers(host: Host, target: Host): boolean {
  if (host.port !== undefined && host.port !== target.port) return false
  return host.name.startsWith("*.") ? target.name.endsWith(host.name.slice(1)) : host.name === target.name
}
