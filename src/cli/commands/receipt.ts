import { locate } from "../../api/find.js"
import { receiptMarkdown, receiptOf } from "../../api/receipt.js"
import type { OneLoopOptions } from "../options.js"
import { printJson } from "../view/text.js"

/** As for `loop check`. */
const NOT_YET = 4

export async function run(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const receipt = await receiptOf(locate(file, options), process.env)
  if (options.json) printJson(receipt)
  else process.stdout.write(receiptMarkdown(receipt))
  return receipt.valid ? 0 : NOT_YET
}
