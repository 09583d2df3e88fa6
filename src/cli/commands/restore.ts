import { type Located, locate } from "../../api/find.js"
import { type Restored, restore } from "../../api/restore.js"
import { during } from "../../api/steps.js"
import { printable } from "../../api/text.js"
import { plural } from "../../api/words.js"
import type { OneLoopOptions } from "../options.js"
import { onInterrupt } from "../signals.js"
import { changeLines } from "../view/lines.js"
import { oneLine, printJson, printLines } from "../view/text.js"

const MAX_LISTED = 20

export async function run(which: string, file: string | undefined, options: OneLoopOptions): Promise<number> {
  const located = locate(file, options)
  // Ctrl-C would only leave the rest to the next command.
  const interruption = onInterrupt(() => {})
  try {
    const restored = await during(`restoring ${which}`, () => restore(located, which, process.env))
    const what = which.length >= 7 ? which.slice(0, 12) : `round ${Number(which)}`
    if (options.json) printJson(restored)
    else printLines(describe(restored, what, located))
    return restored.blocked.length > 0 ? 1 : 0
  } finally {
    interruption.release()
  }
}

function describe({ saved, changes, beside, blocked, notices }: Restored, what: string, { target }: Located): string[] {
  const undo = ["loop restore", saved.slice(0, 12), target].filter(Boolean).join(" ")
  const brought = [
    "Brought back beside the tree:",
    ...beside.slice(0, MAX_LISTED).map((path) => `  ${oneLine(path, 1000)}`),
    ...(beside.length > MAX_LISTED ? [`  and ${beside.length - MAX_LISTED} more`] : []),
  ]
  const done = [
    `Restored ${what}: ${plural(changes.length, "file")} changed.`,
    ...changeLines(changes),
    ...(beside.length > 0 ? brought : []),
    printable(`What was there is saved: \`${undo}\` brings it back.`),
  ]
  const unwritten = [
    "Not restored, because an ignored file or a check's output is in the way:",
    ...blocked.map((path) => `  ${oneLine(path, 1000)}`),
    "Move that away, and restore again.",
  ]
  const unchanged = blocked.length > 0 ? [] : [`The files are already those of ${what}.`]
  return [
    ...notices.map(printable),
    ...(changes.length + beside.length > 0 ? done : unchanged),
    ...(blocked.length > 0 ? unwritten : []),
  ]
}
