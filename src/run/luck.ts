import { greenWithNoChange } from "../core/luck.js"
import type { Finding } from "../core/results.js"
import type { Attempt, Running } from "../core/state.js"
import { finding } from "../verify/finding.js"

export function luckFindings(state: Running, attempt: Attempt): Finding[] {
  return greenWithNoChange(state, attempt).map(({ id, unseen }) => {
    const name = unseen ? "A hidden check" : `The check \`${id}\``
    const message = `${name} turned green with no file changed since it was red. That is luck, or state outside the tree.`
    const detail = "There is no diff to show: the check failed and passed on the same files."
    return finding("green-with-no-change", [id, attempt.tree], message, { detail })
  })
}
