import { execFileSync } from "node:child_process"
import { closeSync, constants, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs"
import { Socket } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Readable } from "node:stream"

export interface Stdio {
  /** The child's ends, for the caller to close once it has them. */
  descriptors: number[]
  stdout: Readable
  stderr: Readable
}

/** Open at both ends. */
interface Pipe {
  read: number
  write: number
}

const spare: Pipe[] = []
/** Node cannot make a pipe, and starting a program that does costs as much as a quick check. So it makes several. */
const PIPES_AT_ONCE = 16
/** A host program that has stopped running loops gets its descriptors back. */
const SPARE_MS = 1000
let closing: NodeJS.Timeout | undefined

/**
 * Node gives a child sockets, which Linux will not open by name, so `echo x > /dev/stderr` and `cat /dev/stdin` fail
 * in scripts that work in a terminal. This makes a file and two true pipes instead, none of which keeps a name.
 * Gives nothing where sockets do no harm, or where the pipes cannot be made.
 */
export function openStdio(input: string | Buffer): Stdio | undefined {
  if (process.platform !== "linux") return undefined
  try {
    clearTimeout(closing)
    closing = setTimeout(closeSpares, SPARE_MS).unref()
    if (spare.length < 2) inScratchFolder(makePipes)
    const stdin = input.length > 0 ? inScratchFolder((dir) => openInput(dir, input)) : openSync("/dev/null", "r")
    const [out, err] = spare.splice(0, 2) as [Pipe, Pipe]
    const reader = ({ read }: Pipe): Socket => new Socket({ fd: read, readable: true, writable: false })
    return { descriptors: [stdin, out.write, err.write], stdout: reader(out), stderr: reader(err) }
  } catch {
    return undefined
  }
}

function inScratchFolder<T>(use: (dir: string) => T): T {
  const dir = mkdtempSync(join(tmpdir(), "untilmet-io-"))
  try {
    return use(dir)
  } finally {
    rmSync(dir, { recursive: true, force: true })
  }
}

function openInput(dir: string, input: string | Buffer): number {
  writeFileSync(join(dir, "in"), input)
  return openSync(join(dir, "in"), constants.O_RDONLY)
}

function makePipes(dir: string): void {
  const names = Array.from({ length: PIPES_AT_ONCE }, (_, n) => `pipe-${n}`)
  execFileSync("mkfifo", names, { cwd: dir, env: { PATH: "/usr/bin:/bin" }, stdio: "ignore" })
  for (const name of names) {
    const read = openSync(join(dir, name), constants.O_RDONLY | constants.O_NONBLOCK)
    try {
      spare.push({ read, write: openSync(join(dir, name), constants.O_WRONLY) })
    } catch (error) {
      closeSync(read)
      throw error
    }
  }
}

function closeSpares(): void {
  for (const { read, write } of spare.splice(0)) for (const descriptor of [read, write]) closeSync(descriptor)
}
