const SUFFIX = "@check"

/**
 * The name under which a loop is checked against another bar than its own, or in another folder. Such a verdict must
 * not settle the loop, spend its budget or, having another goal, archive its history.
 */
export function checkName(name: string): string {
  return isCheckRecord(name) ? name : `${name}${SUFFIX}`
}

/** Whether a loop only holds the verdicts of `loop check --since`, `--goal` or `--hook`. */
export function isCheckRecord(name: string): boolean {
  return name.endsWith(SUFFIX)
}
