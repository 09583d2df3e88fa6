import { spawnSync } from "node:child_process"
import { fstatSync, readlinkSync } from "node:fs"

/** The files that our own output is redirected to, which would otherwise change the tree with every line printed. */
export function ownOutputFiles(): string[] {
  if (process.platform === "win32") return []
  const files = [1, 2].filter((fd) => fstatSync(fd).isFile())
  if (process.platform === "linux") return files.map((fd) => readlinkSync(`/proc/self/fd/${fd}`))
  return files.flatMap((fd) => {
    const { stdout } = spawnSync("/usr/sbin/lsof", ["-a", "-p", String(process.pid), "-d", String(fd), "-Fn"])
    return /^n(\/.*)$/m.exec(String(stdout))?.[1] ?? []
  })
}
