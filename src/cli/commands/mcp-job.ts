import { doJob } from "../../mcp/job.js"
import { interruptible } from "../signals.js"

export async function run(): Promise<number> {
  return (await interruptible(doJob)).code ?? 0
}
