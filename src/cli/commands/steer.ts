// `approve`, `reject`, `say` and `stop`: each leaves a file for the loop's owner, or for its next run.

import { statSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { LoopError } from "../../api/basics.js"
import { type Located, locate } from "../../api/find.js"
import { CONFIG_FILES, isLoopFile, printable, shellQuote } from "../../api/text.js"
import { takesWords, typed } from "../../api/words.js"
import { readIdentity, writeIdentity } from "../../state/identity.js"
import { post } from "../../state/inbox.js"
import { ownerLeft, requestStop } from "../../state/owner.js"
import { readSummary } from "../../state/status.js"
import { refuseAgent } from "../loops.js"
import type { OneLoopOptions } from "../options.js"
import { indented, printJson, printLines } from "../view/text.js"

const STOP_MS = 30_000

export function answer(
  approved: boolean,
  file: string | undefined,
  options: OneLoopOptions & { reason?: string },
): number {
  refuseAgent(approved ? "approve" : "reject")
  const located = locate(file, options)
  const text = options.reason?.trim() ?? ""
  if (!approved && !text) {
    const next = `Tell the worker what should change: ${typed("reject", located, '--reason "…"')}.`
    throw new LoopError("bad-flag", "A rejection needs --reason.", next)
  }
  const { question, running } = readSummary(located.dir, located)
  if (!question)
    throw new LoopError(
      "no-question",
      "This loop has no question pending.",
      `See where it stands with ${typed("status", located)}.`,
    )
  if (question.answered)
    throw new LoopError("already-answered", "The pending question has already been answered.", goOn(running, located))
  post(located.dir, { type: "answer", question: question.id, approved, text })
  const { answered: _answered, ...asked } = question
  const next = readSummary(located.dir, located).question
  const another = next && !next.answered && next.id !== question.id
  return report(options, { approved, question: asked, running }, [
    `${approved ? "Approved" : "Rejected"}${question.part ? `, in ${question.part}` : ""}:`,
    ...indented(question.text),
    another ? `Another question is pending. Read it with ${typed("status", located)}.` : goOn(running, located),
  ])
}

export function say(note: string, file: string | undefined, options: OneLoopOptions): number {
  refuseAgent("say")
  if (file !== undefined) refuseStrayWord(note, file)
  const located = locate(file, options)
  const text = note.trim()
  if (!text)
    throw new LoopError("bad-flag", "The note is empty.", 'Give it in quotes: `loop say "try the cache first"`.')
  const { running, question, lastExit } = readSummary(located.dir, located)
  post(located.dir, { type: "note", text })
  if (!readIdentity(located.dir)) writeIdentity(located.dir, { root: located.root, name: located.name })
  const answers = question?.answered === false && takesWords(question)
  const undecided = question?.answered === false && !answers
  const said = answers ? "That answers the pending question." : "The worker gets this note in its next round."
  const settled = "This loop is settled, so there is no next round unless it reopens."
  const decide = `The pending question still needs ${typed("approve", located)} or ${typed("reject", located)}.`
  const next = undecided ? decide : running ? "" : lastExit?.settled ? settled : goOn(false, located)
  return report(options, { noted: true, answers, running }, [`${said} ${next}`.trim()])
}

/** In `loop say try sum.js`, the last word is part of the note. Taken as the file, it would make a loop of that name. */
function refuseStrayWord(note: string, file: string): void {
  if (isLoopFile(file) || CONFIG_FILES.includes(basename(file))) return
  const stats = statSync(file, { throwIfNoEntry: false })
  if (stats ? stats.isDirectory() || readIdentity(locate(file).dir) : /\s/.test(note)) return
  throw new LoopError(
    "no-loop",
    `${file} is not a loop that has run, so no note was left.`,
    `If it is part of the note, put the whole in quotes: \`loop say ${shellQuote(`${note} ${file}`)}\`.`,
  )
}

/** Waits until the run has ended, so that the next command finds the loop free. */
export async function stop(file: string | undefined, options: OneLoopOptions): Promise<number> {
  const located = locate(file, options)
  // A part runs in the process of its whole, which would otherwise go on.
  const parent = readIdentity(located.dir)?.parent
  const dir = parent ? join(dirname(located.dir), parent) : located.dir
  const owner = requestStop(dir)
  if (!owner) return report(options, { stopped: false }, ["This loop is not running."])
  if (!(await ownerLeft(dir, owner, STOP_MS))) {
    const next = `It stops as soon as it can. To end it by force and take over, use ${typed("run", located, "--force")}.`
    throw new LoopError("owner-stays", `Process ${owner.pid} was asked to stop, and is still running.`, next)
  }
  const whole = parent ? { target: `--loop ${parent}` } : located
  return report(options, { stopped: true, pid: owner.pid }, [`Stopped. Go on with ${typed("run", whole)}.`])
}

function goOn(running: boolean, located: Located): string {
  return running ? "The run goes on." : `Go on with ${typed("run", located)}.`
}

function report({ json }: OneLoopOptions, result: object, lines: string[]): number {
  if (json) printJson(result)
  else printLines(lines.map(printable))
  return 0
}
