import { type Located, locate } from "../../api/find.js"
import type { Receipt } from "../../api/types.js"
import { checkName } from "../../gate/history.js"
import { receiptMarkdown } from "../../receipt/markdown.js"
import { readReceipt } from "../../receipt/receipt.js"
import { loopDir } from "../../state/paths.js"
import { readSummary } from "../../state/status.js"
import type { OneLoopOptions } from "../options.js"
import { printJson } from "../view/text.js"

/** As for `loop check`. */
const NOT_YET = 4

export async function run(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const receipt = await receiptOf(locate(file, options))
  if (options.json) printJson(receipt)
  else process.stdout.write(receiptMarkdown(receipt))
  return receipt.valid ? 0 : NOT_YET
}

/** The loop's own, unless that does not hold and `loop check` has since given a verdict in a history of its own. */
async function receiptOf({ root, name, dir }: Located): Promise<Receipt> {
  const own = await readReceipt(dir)
  const apart = loopDir(root, checkName(name), process.env)
  const checkedLater = !own.valid && readSummary(apart).updatedAt > readSummary(dir).updatedAt
  return checkedLater ? readReceipt(apart) : { ...own, name: own.name || name }
}
