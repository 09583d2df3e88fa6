// What was verified, and whether the files are still those.
import { type Receipt, readReceipt } from "../receipt/receipt.js"
import { checkName } from "../run/check/name.js"
import { loopDir } from "../state/paths.js"
import { readSummary } from "../state/status.js"
import type { Located } from "./find.js"

export { receiptMarkdown } from "../receipt/markdown.js"
export { readReceipt }

/** The loop's own, unless that does not hold and `loop check` has since given a verdict in a history of its own. */
export async function receiptOf({ root, name, dir }: Located, env: NodeJS.ProcessEnv): Promise<Receipt> {
  const own = await readReceipt(dir, env)
  const apart = loopDir(root, checkName(name), env)
  const checkedLater = !own.valid && readSummary(apart).updatedAt > readSummary(dir).updatedAt
  return checkedLater ? readReceipt(apart, env) : { ...own, name: own.name || name }
}
