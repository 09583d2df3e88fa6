/** A problem the user can mend: a bad setting, a missing program, unreadable state. Shown without a stack trace. */
export class LoopError extends Error {
  override readonly name: string = "LoopError"

  /**
   * @param code Stable and in kebab case, for programs.
   * @param problem The cause, as a sentence that names the setting, file or program.
   * @param next What to do about it, as a sentence.
   */
  constructor(
    readonly code: string,
    readonly problem: string,
    readonly next: string,
  ) {
    super(`${problem}${problem.endsWith("\n") ? "" : " "}${next}`)
  }
}

/** The loop, or its work tree, has a live owner. */
export class LoopBusy extends LoopError {
  override readonly name: string = "LoopBusy"

  constructor(
    readonly pid: number,
    readonly heartbeatAgeMs: number,
    subject = "This loop is already running",
  ) {
    super(
      "busy",
      `${subject} (pid ${pid}, last heard from ${Math.round(heartbeatAgeMs / 1000)}s ago).`,
      "Wait for it, stop it with `loop stop`, or take over with `loop run --force`.",
    )
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
