import { locate } from "../../api/find.js"
import { receiptMarkdown, receiptOf } from "../../api/receipt.js"
import { expectReport } from "../../api/reports.js"
import { during } from "../../api/steps.js"
import { EXIT_CODES } from "../../api/words.js"
import type { OneLoopOptions } from "../options.js"
import { jsonText } from "../view/text.js"

export async function run(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const located = locate(file, options)
  const receipt = await during("comparing the files with those that were verified", () =>
    receiptOf(located, process.env),
  )
  const text = options.json ? jsonText(receipt) : receiptMarkdown(receipt)
  await expectReport(located, text, process.env)
  process.stdout.write(text)
  return EXIT_CODES[receipt.valid ? "met" : "not-yet"]
}
