import { execFile } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"

/** A live process. */
export interface LiveProcess {
  pid: number
  parent: number
  /** The process group stands in where the platform does not report sessions. */
  session: number
  /** When it began. With the pid, this names one process for good. */
  start: string
  name: string
  /** Empty when it cannot be read. */
  environment: string
}

/** A process that nothing of interest is older than. */
export interface OldestProcess {
  pid: number
  atMs: number
}

/** Pids are handed out in a ring, which no machine goes round this quickly. */
const ONE_LAP_MS = 500
const MAX_PASSES = 8
const KERNEL_THREAD = 0x200000
const STAT = { state: 0, parent: 1, session: 3, flags: 6, threads: 17, start: 19, code: 23 }

/** The live processes of a POSIX machine. Some older than `since` may be left out. None if they cannot be listed. */
export async function listProcesses(since?: OldestProcess): Promise<LiveProcess[]> {
  try {
    return process.platform === "linux" ? listFromProc(since) : await listFromPs()
  } catch {
    return []
  }
}

/** The `start` of a process, where it can be had without starting another. */
export function startOf(pid: number): string | undefined {
  const stat = readStat(pid)
  return stat && `${bootId()}/${stat.fields[STAT.start]}`
}

/** A file under /proc, or nothing if its process has gone or is not ours to look at. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1")
  } catch {
    return ""
  }
}

function listFromProc(since: OldestProcess | undefined): LiveProcess[] {
  const boot = bootId()
  const rows: LiveProcess[] = []
  const seen = new Set<number>()
  // A daemon forks and exits between a listing and the look at its entry, so list until nothing is new.
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const fresh = candidates(since).filter((pid) => !seen.has(pid))
    if (fresh.length === 0) break
    for (const pid of fresh) {
      seen.add(pid)
      const row = readRow(pid, boot)
      if (row) rows.push(row)
    }
  }
  return rows
}

function candidates(since: OldestProcess | undefined): number[] {
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger)
  if (!since || performance.now() - since.atMs > ONE_LAP_MS) return pids
  const newest = Number(readProc("sys/kernel/ns_last_pid"))
  return newest >= since.pid ? pids.filter((pid) => pid >= since.pid) : pids
}

function readRow(pid: number, boot: string): LiveProcess | undefined {
  const stat = readStat(pid)
  if (!stat) return undefined
  const field = (index: number): number => Number(stat.fields[index])
  const dead = /[ZX]/.test(stat.fields[STAT.state] ?? "") && field(STAT.threads) <= 1
  if (dead || field(STAT.flags) & KERNEL_THREAD) return undefined
  return {
    pid,
    parent: field(STAT.parent),
    session: field(STAT.session),
    start: `${boot}/${stat.fields[STAT.start]}`,
    name: stat.name,
    environment: readEnvironment(pid),
  }
}

/** In the middle of an exec a process shows no environment, and is runnable with no code address. */
function readEnvironment(pid: number): string {
  for (const end = performance.now() + 100; performance.now() < end; ) {
    const environment = readProc(`${pid}/environ`)
    if (environment) return environment
    const fields = readStat(pid)?.fields
    if (fields?.[STAT.code] !== "0" || !/[RD]/.test(fields[STAT.state] ?? "")) break
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.5)
  }
  return readProc(`${pid}/environ`)
}

function readStat(pid: number): { name: string; fields: string[] } | undefined {
  const stat = readProc(`${pid}/stat`)
  // The name may itself hold spaces and brackets.
  const close = stat.lastIndexOf(")")
  if (close < 0) return undefined
  return { name: stat.slice(stat.indexOf("(") + 1, close), fields: stat.slice(close + 2).split(" ") }
}

function bootId(): string {
  return readProc("sys/kernel/random/boot_id").trim()
}

function listFromPs(): Promise<LiveProcess[]> {
  const args = ["-axww", "-E", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="]
  return new Promise((done) => {
    execFile("/bin/ps", args, { env: { LC_ALL: "C" }, maxBuffer: 2 ** 28 }, (_error, out) => done(parsePs(out)))
  })
}

/** Reads macOS's `ps -E`, which prints the environment after the command. */
export function parsePs(output: string): LiveProcess[] {
  const line = /^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(\w+ \w+ +\d+ [\d:]+ \d+) +(\S*)(.*)$/gm
  return [...output.matchAll(line)].map(([, pid, parent, group, start = "", name = "", environment = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    session: Number(group),
    start,
    name,
    environment,
  }))
}
