import { spawnSync } from "node:child_process"
import which from "which"
import { LoopError } from "../../errors.js"
import { readProc } from "../../process/table.js"
import { bubblewrapOptions } from "./bubblewrap.js"
import type { Layout, Sandbox } from "./confinement.js"
import { SANDBOX_EXEC, seatbeltOptions } from "./seatbelt.js"

const TRIAL: Layout = { base: "read", rules: [{ path: "/usr", access: "read" }], fixed: ["/usr"] }
const INSTALLERS = {
  "apt-get": "apt-get install bubblewrap",
  dnf: "dnf install bubblewrap",
  pacman: "pacman -S bubblewrap",
  zypper: "zypper install bubblewrap",
  apk: "apk add bubblewrap",
}

/** Programs that have been seen to start. Every part of a pipeline asks. */
const working = new Set<string>()

/** Finds the machine's sandbox by running a command in it. `why` is a phrase with no full stop. */
export function detectSandbox(env: NodeJS.ProcessEnv): Sandbox {
  const setting = env.UNTILMET_SANDBOX
  if (setting === "off") return { kind: "none", why: "UNTILMET_SANDBOX is off" }
  if (setting && setting !== "on") {
    throw new LoopError("bad-setting", `UNTILMET_SANDBOX is "${setting}".`, 'Set it to "off" or "on", or unset it.')
  }
  if (process.platform === "darwin") {
    const failure = attemptOnce(SANDBOX_EXEC, seatbeltOptions(TRIAL, true))
    return failure ? { kind: "none", why: `sandbox-exec cannot start: ${failure}` } : { kind: "seatbelt" }
  }
  if (process.platform !== "linux") return { kind: "none", why: "the sandbox needs Linux, WSL 2 or macOS" }
  const program = which.sync("bwrap", { nothrow: true, path: env.PATH })
  if (!program) return { kind: "none", why: "bubblewrap is not installed" }
  const failure = attemptOnce(program, bubblewrapOptions(TRIAL, true))
  if (!failure) return { kind: "bubblewrap", program }
  return { kind: "none", why: `bubblewrap cannot start: ${failure}; ${likelyCause()}` }
}

/** Why a worker may not start here, unless there is a sandbox or the user has turned it off. */
export function sandboxRefusal(env: NodeJS.ProcessEnv): LoopError | undefined {
  const sandbox = detectSandbox(env)
  if (sandbox.kind !== "none" || env.UNTILMET_SANDBOX === "off") return undefined
  return new LoopError(
    "no-sandbox",
    `There is no sandbox (${sandbox.why}), so the worker could read and change all that you can.`,
    `${remedy(env)} To run without one, give --no-sandbox or set UNTILMET_SANDBOX=off.`,
  )
}

/** Whether writes to `folder` can be thrown away. Older bubblewrap cannot, nor any for a folder that holds a mount. */
export function canThrowAway(sandbox: Sandbox, folder: string): boolean {
  const layout: Layout = { base: "read", rules: [{ path: folder, access: "throwaway" }], fixed: [] }
  return succeedsIn(sandbox, layout, ":")
}

/** Whether bubblewrap can set up `layout`, and a shell script then succeeds. */
export function succeedsIn(sandbox: Sandbox, layout: Layout, script: string, ...args: string[]): boolean {
  return (
    sandbox.kind === "bubblewrap" && !attempt(sandbox.program, bubblewrapOptions(layout, true), [script, "sh", ...args])
  )
}

function attemptOnce(file: string, options: string[]): string | undefined {
  const failure = working.has(file) ? undefined : attempt(file, options)
  if (!failure) working.add(file)
  return failure
}

function attempt(file: string, options: string[], script = [":"]): string | undefined {
  const { status, stderr, error } = spawnSync(file, [...options, "/bin/sh", "-c", ...script], {
    ...{ cwd: "/", env: {}, timeout: 20_000, killSignal: "SIGKILL" },
    stdio: ["ignore", "ignore", "pipe"],
  })
  if (status === 0) return undefined
  return `${stderr ?? ""}`.trim().split("\n")[0]?.replace(/\.$/, "") || (error?.message ?? `it exits with ${status}`)
}

function isRestrictedByAppArmor(): boolean {
  return readProc("sys/kernel/apparmor_restrict_unprivileged_userns").trim() === "1"
}

function likelyCause(): string {
  return isRestrictedByAppArmor()
    ? "AppArmor restricts user namespaces here, so bwrap needs a profile that allows them"
    : "it needs user namespaces, which containers often forbid"
}

function remedy(env: NodeJS.ProcessEnv): string {
  if (process.platform === "darwin") return "Start it from a terminal that is not itself in a sandbox."
  if (process.platform !== "linux") return "Run it in WSL 2, which `wsl --install` installs."
  const path = `${env.PATH}:/usr/bin:/sbin`
  const found = Object.entries(INSTALLERS).find(([tool]) => which.sync(tool, { nothrow: true, path }))
  const install = `\`${process.getuid?.() === 0 ? "" : "sudo "}${found?.[1] ?? INSTALLERS["apt-get"]}\``
  const allow = isRestrictedByAppArmor() ? ", and give it an AppArmor profile as docs/sandbox.md shows" : ""
  return `Install bubblewrap with ${install}${allow || ", on a machine that allows user namespaces"}.`
}
