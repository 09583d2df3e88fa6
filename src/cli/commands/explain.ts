import { explainLoop } from "../../api/explain.js"
import { locate } from "../../api/find.js"
import { specOf } from "../../api/spec.js"
import type { OneLoopOptions } from "../options.js"
import { printJson, printLines } from "../view/text.js"

export async function run(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const explanation = await explainLoop(await specOf(locate(file, options)), process.env)
  if (options.json) printJson(explanation)
  else printLines([explanation.text])
  return 0
}
