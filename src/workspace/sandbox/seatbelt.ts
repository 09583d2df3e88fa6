import { basename, dirname, join } from "node:path"
import { realPath } from "../repository.js"
import type { Layout, PathAccess } from "./confinement.js"
import { pinnedFolders } from "./layout.js"

export const SANDBOX_EXEC = "/usr/bin/sandbox-exec"

/**
 * The options of macOS's `sandbox-exec` for `layout`. In a profile the last rule that matches stands, and rules go by
 * path, so they also cover files that do not exist yet. Paths are passed as parameters and never as profile text.
 */
export function seatbeltOptions(layout: Layout, network: boolean, proxySocket?: string): string[] {
  const paths: string[] = []
  const param = (path: string): string => `(param "P${paths.push(path) - 1}")`
  const grant = (access: PathAccess, where: string): string[] => [
    `(${access === "none" ? "deny" : "allow"} file-read-data ${where})`,
    `(${access === "write" ? "allow" : "deny"} file-write* ${where})`,
    // Connecting to a Unix socket counts as the network here, and not as reading a file.
    `(${access === "none" ? "deny" : "allow"} network-outbound ${where})`,
  ]
  const links = layout.fixed.map((path) => join(realPath(dirname(path)), basename(path)))
  const profile = [
    "(version 1)",
    "(allow default)",
    // No setuid program starts in a sandbox, and ps is one. The same exception for sandbox-exec would be a way out.
    '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',
    ...(network ? [] : ["(deny network-outbound)", '(allow network-outbound (remote ip "localhost:*"))']),
    ...(layout.base === "read"
      ? [
          "(deny file-write*)",
          '(allow file-write* (subpath "/dev"))',
          // Each of these has another program act outside the sandbox.
          "(deny appleevent-send lsopen job-creation)",
        ]
      : []),
    ...layout.rules.flatMap((rule) => grant(rule.access, `(subpath ${param(rule.path)})`)),
    ...[...pinnedFolders(layout).keys(), ...links].map((path) => `(deny file-write-unlink (literal ${param(path)}))`),
    ...(proxySocket ? [`(allow network-outbound (literal ${param(realPath(proxySocket))}))`] : []),
  ]
  return [...paths.flatMap((path, index) => ["-D", `P${index}=${path}`]), "-p", profile.join("\n")]
}
