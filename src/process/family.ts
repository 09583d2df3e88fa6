import { execFile } from "node:child_process"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { type LiveProcess, listProcesses, type OldestProcess } from "./table.js"

/** Holds the marks of every child that a process descends from, so that nested runs each find their own. */
export const MARKS = "UNTILMET_MARKS"

/** A child and everything it started. */
export interface Family {
  /** Random, and inherited through the environment. */
  mark: string
  pid?: number
  start?: string
  /** Set while `pid` is known not to have been reused: the child is alive, or was a moment ago. */
  since?: OldestProcess
}

const GRACE_MS = 2000
/** A process stuck in the kernel cannot be ended; it is not waited for beyond this. */
const GIVE_UP_MS = 10_000

/** Ends a family, by SIGTERM and then SIGKILL, and says how many processes that was. Never rejects. */
export async function endFamily(family: Family): Promise<number> {
  if (process.platform === "win32") return family.since ? taskkill(family.since.pid) : 0
  const known = new Set<string>()
  const asked = new Set<string>()
  const began = performance.now()
  for (let pause = 1; ; pause = Math.min(pause * 2, 100)) {
    const members = await membersOf(family, known)
    const waited = performance.now() - began
    if (members.length === 0 || waited > GIVE_UP_MS) return known.size
    // A new child of one that is still handling its signal is clean-up, and shares its time of grace.
    const handling = new Set(members.filter((member) => asked.has(identity(member))).map((member) => member.pid))
    const isCleanUp = (member: LiveProcess | undefined): boolean =>
      !!member && (handling.has(member.pid) || isCleanUp(members.find((other) => other.pid === member.parent)))
    for (const member of members) {
      known.add(identity(member))
      if (waited > GRACE_MS) send(member.pid, "SIGKILL")
      // bubblewrap would take everything inside down with it at once. It exits when its program does.
      else if (member.name !== "bwrap" && !isCleanUp(member)) {
        asked.add(identity(member))
        send(member.pid, "SIGTERM", "SIGCONT")
      }
    }
    await sleep(pause)
  }
}

/** Those that carry the mark or are `known`, with their descendants and the sessions they lead. */
export async function membersOf(family: Family, known: ReadonlySet<string> = new Set()): Promise<LiveProcess[]> {
  const rows = (await listProcesses(family.since)).filter((row) => row.pid !== process.pid)
  const members = new Set(
    rows.filter(
      (row) =>
        row.environment.includes(family.mark) ||
        known.has(identity(row)) ||
        (row.pid === family.pid && row.start === family.start),
    ),
  )
  // A pid is not given out again while a session bears it.
  const inFirstSession = rows.filter((row) => row.session === family.pid)
  if (family.since || inFirstSession.some((row) => members.has(row))) for (const row of inFirstSession) members.add(row)
  for (const member of members) {
    for (const row of rows) if (row.parent === member.pid || row.session === member.pid) members.add(row)
  }
  return [...members]
}

function identity(row: LiveProcess): string {
  return `${row.pid}@${row.start}`
}

function send(pid: number, ...signals: NodeJS.Signals[]): void {
  try {
    for (const signal of signals) process.kill(pid, signal)
  } catch {
    // It has gone, or has become another user's.
  }
}

function taskkill(pid: number): Promise<number> {
  const program = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe")
  return new Promise((done) => {
    execFile(program, ["/pid", String(pid), "/t", "/f"], { windowsHide: true }, (error) => done(error ? 0 : 1))
  })
}
