import { fstatSync, writeFileSync, writeSync } from "node:fs"

export const CLOSED_PIPE = 141

/** Makes the command exit 1 if its output is lost, as on a full disk. A reader that has gone, as after `| head`, is no fault. */
export function requireWrittenOutput(): void {
  const { stdout, stderr } = process
  let failure: NodeJS.ErrnoException | undefined
  stderr.on("error", () => {})
  stdout.on("error", (error) => {
    failure ??= error
  })
  // Node takes a write to a file that was cut short for a whole one.
  if (fstatSync(1).isFile()) stdout._write = writeWhole
  process.on("exit", (code) => {
    // After `--help` the process ends before the error is announced.
    const error: NodeJS.ErrnoException | null = failure ?? stdout.errored
    if (!error || error.code === "EPIPE" || (code !== 0 && code !== CLOSED_PIPE)) return
    process.exitCode = 1
    try {
      writeSync(2, `error: Standard output could not be written: ${error.message}.\nSend it somewhere with room.\n`)
    } catch {
      // Standard error goes to the same place.
    }
  })
}

function writeWhole(chunk: Buffer, _encoding: unknown, done: (error?: Error) => void): void {
  try {
    writeFileSync(1, chunk)
  } catch (error) {
    done(error as Error)
    return
  }
  done()
}
