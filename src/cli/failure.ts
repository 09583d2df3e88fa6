import { LoopBusy, LoopError } from "../api/basics.js"
import { createRedactor, printable } from "../api/text.js"
import { EXIT_CODES } from "../api/words.js"

/** Prints why a command could not go on, and returns the exit code. Only a fault of our own gets a stack trace. */
export function reportFailure(error: unknown): number {
  console.error(printable(createRedactor(process.env).text(`error: ${explain(error)}`)))
  return EXIT_CODES[error instanceof LoopBusy ? "busy" : "error"]
}

function explain(error: unknown): string {
  if (error instanceof LoopError) return `${error.problem}\n${error.next}`
  if (!(error instanceof Error)) return String(error)
  if ("syscall" in error) return `${error.message}\nCheck that the path exists and that you may use it, then try again.`
  return `${error.stack}\nThis is a fault in untilmet. Please report it with the lines above.`
}
