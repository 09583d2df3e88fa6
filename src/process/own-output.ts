// The files that our own output ends up in, which would otherwise change the tree with every line printed.
import { spawnSync } from "node:child_process"
import { constants, fstatSync, lstatSync, readdirSync, readlinkSync, statSync } from "node:fs"

/** What one descriptor writes to: a file, by its path, or a pipe, by the name that the pipe has at its reading end. */
type Outlet = { file: string } | { pipe: string }

interface Descriptors {
  /** Of a process, or only those of `fds`. */
  outlets(pid: string, fds?: string[]): Outlet[]
  /** The processes whose standard input is this pipe. */
  readers(pipe: string): string[]
}

/** The programs of a shell's pipeline start together with us, and have opened their files by then. */
const SETTLED_SECONDS = 2
let settled: string[] | undefined

/** Those that standard output and error are redirected to, and those that a pipe such as `| tee run.log` leads to. */
export function ownOutputFiles(): string[] {
  if (process.platform === "win32") return []
  if (settled) return settled
  const { outlets, readers } = process.platform === "linux" ? PROC : LSOF
  const redirected = ["1", "2"].filter((fd) => fstatSync(Number(fd)).isFile() || fstatSync(Number(fd)).isFIFO())
  const queue = redirected.length > 0 ? outlets(String(process.pid), redirected) : []
  const [files, pipes] = [new Set<string>(), new Set<string>()]
  for (const outlet of queue) {
    if ("file" in outlet) files.add(outlet.file)
    else if (!pipes.has(outlet.pipe) && pipes.add(outlet.pipe))
      queue.push(...readers(outlet.pipe).flatMap((pid) => outlets(pid)))
  }
  if (process.uptime() > SETTLED_SECONDS) settled = [...files]
  return [...files]
}

const PROC: Descriptors = {
  outlets: (pid, fds = unlessGone(() => readdirSync(`/proc/${pid}/fd`))) =>
    fds.flatMap((fd) =>
      unlessGone((): Outlet[] => {
        const link = `/proc/${pid}/fd/${fd}`
        // The link's own mode says how the descriptor was opened.
        if (!(lstatSync(link).mode & constants.S_IWUSR)) return []
        const stats = statSync(link)
        return stats.isFile() ? [{ file: readlinkSync(link) }] : stats.isFIFO() ? [{ pipe: readlinkSync(link) }] : []
      }),
    ),
  readers: (pipe) =>
    readdirSync("/proc")
      .filter((name) => /^\d/.test(name))
      .flatMap((pid) => unlessGone(() => (readlinkSync(`/proc/${pid}/fd/0`) === pipe ? [pid] : []))),
}

/** A process may end, or close a descriptor, at any moment; and another user's cannot be looked at. */
function unlessGone<T>(read: () => T[]): T[] {
  try {
    return read()
  } catch {
    return []
  }
}

/** On macOS each end of a pipe has its address as its device, and `->` with the other end's address as its name. */
const LSOF: Descriptors = {
  outlets: (pid, fds) =>
    lsof("-p", pid, ...(fds ? ["-d", fds.join()] : [])).flatMap(
      ({ a: access = "", t: type, n: name = "" }): Outlet[] => {
        if (type === "REG" && /[wu]/.test(access)) return [{ file: name }]
        return type === "PIPE" && name.startsWith("->") ? [{ pipe: name.slice(2) }] : []
      },
    ),
  readers: (pipe) => lsof("-d", "0").flatMap(({ p: pid = "", d: device }) => (device === pipe ? pid : [])),
}

/** A row for each descriptor, with its fields by their letters. */
function lsof(...selection: string[]): Record<string, string>[] {
  const { stdout } = spawnSync("/usr/sbin/lsof", ["-nP", "-a", ...selection, "-Fpfatdn"], { encoding: "utf8" })
  const rows: Record<string, string>[] = []
  let pid = ""
  for (const line of (stdout ?? "").split("\n")) {
    if (line.startsWith("p")) pid = line.slice(1)
    else if (line.startsWith("f")) rows.push({ p: pid })
    else Object.assign(rows.at(-1) ?? {}, { [line.charAt(0)]: line.slice(1) })
  }
  return rows
}
