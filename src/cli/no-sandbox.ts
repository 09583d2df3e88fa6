import { LoopError } from "../api/basics.js"
import { agrees } from "./view/ask.js"

/** Where `start` is refused for want of a sandbox, a person at the terminal may let this one run go without. */
export async function askingForSandbox<T>(start: () => T): Promise<T> {
  try {
    return start()
  } catch (error) {
    if (!(error instanceof LoopError && error.code === "no-sandbox")) throw error
    const question = `${error.problem}\n  ${error.next}\n  Run without a sandbox this once?`
    if (!(await agrees(question, new AbortController().signal))) throw error
    process.env.UNTILMET_SANDBOX = "off"
    return start()
  }
}
