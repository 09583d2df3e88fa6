import { shortageOf } from "../api/basics.js"
import { createProgram } from "./program.js"
import { requireWrittenOutput } from "./stdout.js"

/** Runs the command that this process was started with, and sets its exit code. */
export async function execute(): Promise<void> {
  // Windows would otherwise run a git.exe that a worker left in the tree.
  if (process.platform === "win32") process.env.NoDefaultCurrentDirectoryInExePath = "1"
  requireWrittenOutput()
  try {
    await createProgram()
      .hook("preAction", () => void process.on("exit", refuseEarlySuccess))
      .parseAsync()
  } catch (error) {
    process.exitCode = (await import("./failure.js")).reportFailure(shortageOf(error) ?? error)
  }
  process.off("exit", refuseEarlySuccess)
  // A timer or a connection that a config left open would keep the process for ever.
  setTimeout(() => process.stdout.write("", () => process.stderr.write("", () => process.exit())), 200).unref()
}

/** A config's functions run in this process, and so may the worker's code. Neither can end it with "met". */
function refuseEarlySuccess(code: number): void {
  if (code !== 0) return
  console.error("error: The process was ended before the command had finished, so nothing is verified.")
  console.error("Look for process.exit in the config, and in code that its functions call.")
  process.exitCode = 1
}
