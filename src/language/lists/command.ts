import { LoopError } from "../../errors.js"
import { brief } from "../../plan/syntax/phrase.js"
import type { Spawn } from "../../process/child.js"
import { BoundedText } from "../../process/output.js"
import { runProcess, shell } from "../../process/run.js"
import { during } from "../../process/steps.js"
import { MAX_MEGABYTES } from "./entry.js"

const COMMAND_MINUTES = 5

interface ListCommandPlace {
  /** The step's name in messages. */
  step: string
  cwd: string
  env: NodeJS.ProcessEnv
  spawn: Spawn
  signal?: AbortSignal
  redact(text: string): string
}

/** Runs a command of the user's with the user's privileges, as `gh` needs them, and returns what it printed. */
export async function printedBy(
  command: string,
  { step, cwd, env, spawn, signal, redact }: ListCommandPlace,
): Promise<string> {
  const refuse = (what: string): never => {
    const said = errors.toString().trim()
    const problem = `${step}: \`${brief(command)}\` ${what}${said ? `:\n${said}` : "."}`
    throw new LoopError("list-command", redact(problem), "Mend that, then run again.")
  }
  const errors = new BoundedText(2000)
  let output = ""
  const { code, timedOut } = await during(redact(`waiting for the list from \`${command}\``), () =>
    runProcess(
      spawn,
      { ...shell(command), cwd, env },
      {
        ...{ signal, timeoutMs: COMMAND_MINUTES * 60_000 },
        onOutput(text, stream) {
          if (stream === "stderr") errors.add(text)
          else output += text
          if (output.length > MAX_MEGABYTES << 20) refuse(`printed more than ${MAX_MEGABYTES} MB`)
        },
      },
    ),
  )
  if (timedOut) refuse(`did not end within ${COMMAND_MINUTES} minutes`)
  return code === 0 ? output : refuse(code === null ? "was killed" : `exited with code ${code}`)
}
