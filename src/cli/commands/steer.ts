// `approve`, `reject`, `say` and `stop`.
import { statSync } from "node:fs"
import { basename } from "node:path"
import { LoopError } from "../../api/basics.js"
import { locate, locateAllHere, locateById } from "../../api/find.js"
import { readSummary, tryReadSummary } from "../../api/status.js"
import * as steer from "../../api/steer.js"
import { CONFIG_FILES, isLoopFile, printable, shellQuote } from "../../api/text.js"
import { typed } from "../../api/words.js"
import type { OneLoopOptions } from "../options.js"
import { indented, printJson, printLines } from "../view/text.js"

export function answer(
  approved: boolean,
  file: string | undefined,
  options: OneLoopOptions & { reason?: string },
): number {
  const loop = locate(file, options)
  const result = steer.answer(loop, approved, { reason: options.reason }, process.env)
  const { question, running } = result
  const next = readSummary(loop.dir).question
  const another = next && !next.answered && next.id !== question.id
  return report(options, result, [
    `${approved ? "Approved" : "Rejected"}${question.part ? `, in ${question.part}` : ""}:`,
    ...indented(question.text),
    another ? `Another question is pending. Read it with ${typed("status", loop)}.` : steer.goOn(loop, running),
  ])
}

export function say(note: string, file: string | undefined, options: OneLoopOptions): number {
  if (file !== undefined) refuseStrayWord(note, file)
  const loop = locate(file, options)
  const { question, lastExit } = readSummary(loop.dir)
  const result = steer.say(loop, note, process.env)
  if (result.followUp) {
    const opened = "That is a follow-up: it joins the goal, and the loop is open again with its history and spend."
    return report(options, result, [`${opened} ${steer.goOn(loop, result.running)}`])
  }
  const undecided = question?.answered === false && !result.answers
  const said = result.answers ? "That answers the pending question." : "The worker gets this note in its next round."
  const settled = "This loop is settled, so there is no next round unless it reopens."
  const decide = `The pending question still needs ${typed("approve", loop)} or ${typed("reject", loop)}.`
  const next = undecided ? decide : result.running ? "" : lastExit?.settled ? settled : steer.goOn(loop, false)
  return report(options, result, [`${said} ${next}`.trim()])
}

export async function stop(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const loop = locate(file, options)
  const result = await steer.stop(loop)
  if (result.stopped) return report(options, result, [`Stopped. ${steer.goOn(loop, false)}`])
  // The user may well have meant that one, and would otherwise leave it spending.
  const others = locateAllHere().filter(({ dir }) => {
    const summary = tryReadSummary(dir)
    return summary && "used" in summary && summary.running
  })
  return report(options, result, [
    "This loop is not running.",
    ...others.map((other) => `"${other.name}" is, in this folder. End it with ${typed("stop", other)}.`),
  ])
}

/** In `loop say try sum.js`, the last word is part of the note. Taken as the file, it would make a loop of that name. */
function refuseStrayWord(note: string, file: string): void {
  if (isLoopFile(file) || CONFIG_FILES.includes(basename(file))) return
  const stats = statSync(file, { throwIfNoEntry: false })
  if (stats ? stats.isDirectory() || locateById(basename(locate(file).dir), process.env) : /\s/.test(note)) return
  throw new LoopError(
    "no-loop",
    `${file} is not a loop that has run, so no note was left.`,
    `If it is part of the note, put the whole in quotes: \`loop say ${shellQuote(`${note} ${file}`)}\`.`,
  )
}

function report({ json }: OneLoopOptions, result: object, lines: string[]): number {
  if (json) printJson(result)
  else printLines(lines.map(printable))
  return 0
}
