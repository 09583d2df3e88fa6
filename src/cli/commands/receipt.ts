import { locate } from "../../api/find.js"
import { receiptMarkdown, receiptOf } from "../../api/receipt.js"
import { EXIT_CODES } from "../../api/words.js"
import type { OneLoopOptions } from "../options.js"
import { printJson } from "../view/text.js"

export async function run(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const receipt = await receiptOf(locate(file, options), process.env)
  if (options.json) printJson(receipt)
  else process.stdout.write(receiptMarkdown(receipt))
  return EXIT_CODES[receipt.valid ? "met" : "not-yet"]
}
