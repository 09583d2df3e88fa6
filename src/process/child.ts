import type { Readable, Writable } from "node:stream"

/** A program to start. */
export interface Launch {
  file: string
  args: string[]
  cwd: string
  /** The whole environment. */
  env: NodeJS.ProcessEnv
  /** For a script: all its standard input, in place of `stdin`. It can then open /dev/stdin and /dev/stderr by name. */
  input?: string | Buffer
  /**
   * For a service: its port. It ends with this process, even after kill -9. Its input stays open, since development
   * servers take the end of that as their cue to exit.
   */
  serves?: number
}

export interface ChildExit {
  /** Null when a signal ended it. A program that could not be started gives 127, with the reason on `stderr`. */
  code: number | null
  signal: NodeJS.Signals | null
}

export interface Child {
  pid: number | undefined
  /** Writing to a child that has gone raises no error. */
  stdin: Writable
  stdout: Readable
  stderr: Readable
  /**
   * Settles once the program has exited, whatever it left running has been ended, and both streams have ended.
   * Both streams must be read. Never rejects.
   */
  exited: Promise<ChildExit>
  /** False from the moment the program itself has exited, though what it left may still be being ended. */
  running(): boolean
  /** For a service in a network of its own: whether its port answers there. */
  answers?(): Promise<boolean>
  /** Its own pid and those of its live descendants. */
  pids(): Promise<number[]>
  /**
   * Ends the program and all its descendants: politely first, then by force. Safe to repeat.
   * With `why`, that becomes the last line of `stderr`, and the exit counts as a kill whatever code the program chose.
   */
  end(why?: string): Promise<void>
}

/** Starts programs on behalf of one run, so that a later run can end whatever a crash left behind. */
export type Spawn = (launch: Launch) => Child
