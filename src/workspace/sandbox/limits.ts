import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { resolve } from "node:path"
import { LoopError } from "../../errors.js"
import type { SandboxPlan } from "../../plan/plan.js"
import { readProc } from "../../process/table.js"
import { findTaskset } from "./caps.js"
import type { Sandbox } from "./confinement.js"
import { type Host, isLoopback, type NetworkRules, parseHost } from "./hosts.js"
import { userProxy } from "./proxy.js"

/** Throws a LoopError for any line of a `sandbox:` block that this machine cannot enforce. */
export function verifyLimits(sandbox: Sandbox, limits: SandboxPlan, env: NodeJS.ProcessEnv): void {
  const kinds = limits.cannotReach.map((entry) => targetOf(entry, undefined, env))
  for (const entry of limits.egress ?? []) allowedHost(entry)
  if (sandbox.kind === "none" && (limits.egress || kinds.length > 0)) {
    const line = !limits.egress ? "cannot reach" : limits.egress.length > 0 ? "allow egress" : "no network access"
    throw unenforceable(
      line,
      `there is no sandbox here (${sandbox.why})`,
      "Make the sandbox available, or remove the line.",
    )
  }
  const proxy = userProxy(env)
  const usesProxy = limits.egress || kinds.some((kind) => "host" in kind)
  if (usesProxy && proxy && !(proxy.startsWith("http://") && URL.canParse(proxy))) {
    throw unenforceable(
      "sandbox:",
      "HTTPS_PROXY or HTTP_PROXY is not an http:// address",
      "Set it to one, or unset it.",
    )
  }
  if (sandbox.kind === "seatbelt" && kinds.some((kind) => "host" in kind && isLoopback(kind.host))) {
    throw unenforceable(
      "cannot reach",
      "on macOS the sandbox shares the machine's loopback",
      "Remove the local address.",
    )
  }
  verifyCaps(limits, env)
}

/** The paths that `limits` mask, and whom they leave in reach: nothing if they do not limit the network. */
export function readLimits(
  limits: SandboxPlan,
  { workTree, hosts = [], env }: { workTree: string; hosts?: string[]; env: NodeJS.ProcessEnv },
): { hidden: string[]; network?: NetworkRules } {
  const targets = limits.cannotReach.map((entry) => targetOf(entry, workTree, env))
  const hidden = targets.flatMap((target) => ("path" in target ? [target.path] : []))
  const refused = targets.flatMap((target) => ("host" in target ? [target.host] : []))
  if (!limits.egress && refused.length === 0) return { hidden }
  const service = hosts.flatMap((host) => parseHost(host) ?? [])
  // The session's message bus can start a program outside the sandbox, and so with a network, whatever `may use` says.
  hidden.push(`/run/user/${process.getuid?.()}/bus`, "/run/systemd/resolve/io.systemd.Resolve")
  return { hidden, network: { allowed: limits.egress?.map(allowedHost), refused, service } }
}

function verifyCaps({ cpus, memoryBytes }: SandboxPlan, env: NodeJS.ProcessEnv): void {
  if (cpus !== undefined && (!Number.isInteger(cpus) || cpus < 1)) {
    throw unenforceable(`cap cpu at ${cpus}`, "only whole cores can be capped", "Give a whole number of cores.")
  }
  if (cpus !== undefined && (process.platform !== "linux" || !findTaskset(env))) {
    throw unenforceable("cap cpu", "it needs Linux and util-linux's taskset", "Install that, or remove the cap.")
  }
  if (memoryBytes !== undefined && !readProc("self/smaps_rollup").includes("Pss_Anon")) {
    throw unenforceable("cap memory", "it needs Linux 5.3 or later", "Remove the cap.")
  }
}

function allowedHost(entry: string): Host {
  const host = parseHost(entry.trim())
  const line = `allow egress to "${entry}"`
  if (!host || /:\/\/[^/]*\/./.test(entry)) {
    throw unenforceable(
      line,
      "that is not a host",
      'Write it like "example.com", "*.example.com" or "example.com:443".',
    )
  }
  if (isLoopback(host) && !host.port) {
    throw unenforceable(line, "a service on this machine is let in by its port", 'Write it like "localhost:5432".')
  }
  return host
}

/** A name with a dot, such as `secrets.json`, is a path if the work tree has it and a host otherwise. */
function targetOf(
  entry: string,
  workTree: string | undefined,
  env: NodeJS.ProcessEnv,
): { path: string } | { host: Host } {
  const text = entry.trim().replace(/^"(.*)"$/, "$1")
  const path = resolve(
    workTree ?? "/",
    text.replace(/^~(?=\/|$)/, () => env.HOME ?? homedir()),
  )
  const host = /^[^.].*[.:]|^localhost$/.test(text) ? parseHost(text) : undefined
  if (host) return workTree && existsSync(path) ? { path } : { host }
  const isPath = /^(?:~$|~?\/|\.)|^[^\s:]+\//.test(text) && !/[*?$]|^[\d.]+\/\d+$/.test(text)
  if (isPath && /[^./]/.test(text)) return { path }
  throw unenforceable(
    `cannot reach ${entry}`,
    "that is not one path or one host",
    'Name a path ("~/.ssh", "./secrets") or a host ("db.example.com"), or use `no network access`.',
  )
}

function unenforceable(line: string, why: string, next: string): LoopError {
  return new LoopError("sandbox-unenforceable", `\`${line}\` cannot be enforced: ${why}.`, next)
}
