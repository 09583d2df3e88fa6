// A server never ends by itself, so one that outlived a killed run would hold its port and its memory for good.
import { spawn } from "node:child_process"

/**
 * Reads the family's mark, then its first process, then a line that says that it has ended. If the input ends before
 * that line, its writer is dead. Only Linux shows the marks; elsewhere the process group has to do.
 */
const WATCH = `
read -r mark || exit
read -r pid && read -r ended && exit
members() { [ -z "$pid" ] || echo "-$pid"; grep -lsF "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
kill -s TERM -- $(members)
sleep 1
kill -s KILL -- $(members)`

export interface Lifeline {
  started(pid: number): void
  release(): void
}

/** Ends the family of `mark` when this process dies, however it dies. Call it before the family's first is started. */
export function openLifeline(mark: string): Lifeline | undefined {
  if (process.platform === "win32") return undefined
  const watcher = spawn("/bin/sh", ["-c", WATCH], {
    ...{ cwd: "/", env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } },
    ...{ detached: true, stdio: ["pipe", "ignore", "ignore"] },
  })
  const { stdin } = watcher.on("error", () => {})
  stdin?.on("error", () => {}).write(`${mark}\n`)
  return { started: (pid) => void stdin?.write(`${pid}\n`), release: () => void stdin?.end("\n\n") }
}
