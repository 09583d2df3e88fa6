import { posix } from "node:path"
import type { FlowStep, ForEach } from "../plan/plan.js"
import { MAX_AT_ONCE } from "../plan/schema.js"
import { alternatives, COUNT, Phrase, words } from "../plan/syntax/phrase.js"
import { readName } from "../plan/syntax/values.js"
import type { FileLine } from "./lines.js"
import { rebase, refuseChildren, type SourceFile } from "./rules.js"

export interface StepLine {
  /** The line that names the step's file. */
  line: FileLine
  step: FlowStep
}

export const KEEP_GOING = words("keep going")

const THEN = "(?:(?:and )?then,? |first,? )?"
const RUN = words(`${THEN}runs?(?=\\s*["“”„'‘\`]| \\S+\\.loop\\b)`)
const FOR_EACH = words(`${THEN}for (?:each|every)`)
const VARIABLE = /(\S+(?: \S+){0,3}?)\s+(?:in|of)\b/iy
const AT_ONCE = words(`(?:,\\s*)?(${COUNT}) at (?:a time|once)`)
const RESULT = words("(?:,\\s*)?with (?:the )?results? (?:of|from)")
const GATE = words("(?:an? |the )?(?:human|person)s? approves?(?: first| before\\b.*)")
const OUTPUT = words("(?:the )?output of")
const TICK = words("(?:tick|check) (?:them|each one|each|it) off")
const WITH = words("with(?: the command)?")
const COLON = /:/y

export function isStep(line: FileLine): boolean {
  const phrase = new Phrase(line.text, line.start)
  return (phrase.sees(RUN) ?? phrase.sees(FOR_EACH)) !== undefined
}

/** The steps of one flow. */
export function readSteps(lines: FileLine[], origin: SourceFile): StepLine[] {
  const steps: StepLine[] = []
  const earlier = new Map<string, number>()
  for (const line of lines) {
    const draft: StepLine = { line, step: { name: "", file: "", gate: false } }
    const whole = readStepLine(line, draft, origin)
    if (!draft.step.file) {
      if (whole) origin.report.error(line, "This `for each` runs nothing.", 'Indent `run "FILE.loop"` under it.')
      continue
    }
    checkResult(draft, earlier, origin)
    earlier.set(draft.step.name, (earlier.get(draft.step.name) ?? 0) + 1)
    steps.push(draft)
  }
  return steps
}

/** Whether the line and those under it were free of mistakes. */
function readStepLine(line: FileLine, draft: StepLine, origin: SourceFile, depth = 0): boolean {
  const phrase = new Phrase(line.text, line.start)
  const opens = origin.report.attempt([line], () => {
    const opensBlock = readClause(phrase, line, draft, origin, depth)
    if (!draft.step.resultOf && phrase.take(RESULT)) draft.step.resultOf = readResult(phrase)
    phrase.take(COLON)
    phrase.end()
    return opensBlock
  })
  if (opens === false) refuseChildren(line, origin.report)
  if (opens === false || depth > 1) return true
  return line.children.map((child) => readStepLine(child, draft, origin, depth + 1)).every(Boolean) && opens === true
}

/** Whether lines may stand under this one. */
function readClause(phrase: Phrase, line: FileLine, draft: StepLine, origin: SourceFile, depth: number): boolean {
  const { step } = draft
  if (depth === 0 && phrase.take(FOR_EACH)) {
    const variable = phrase.take(VARIABLE)?.[1] ?? phrase.expected(['item in "FILE"'])
    const source = phrase.take(OUTPUT)
      ? { file: "", command: readCommand(phrase) }
      : { file: rebase(origin.folder, readName(phrase, "the list's file")) }
    const at = phrase.at
    const atOnce = phrase.take(AT_ONCE)
    step.forEach = {
      variable,
      ...source,
      atOnce: atOnce ? phrase.count(atOnce[1], at, "items at a time", MAX_AT_ONCE) : 1,
    }
    return true
  }
  if (phrase.take(RUN)) {
    if (step.file) {
      const next =
        "Line it up with the other steps. To run several files for each item, put them in a flow of their own."
      phrase.fail("A step runs one file.", next, line.start)
    }
    step.file = rebase(origin.folder, readName(phrase, "the file"))
    step.name = nameOf(step.file)
    draft.line = line
    return true
  }
  if (phrase.take(GATE)) step.gate = true
  else if (phrase.sees(KEEP_GOING) || phrase.sees(TICK)) readListClause(phrase, line, step.forEach)
  else if (!phrase.sees(RESULT)) {
    const ofList = step.forEach ? ["keep going", "tick them off"] : []
    phrase.expected(['run "FILE.loop"', "a human approves first", "with the result of STEP", ...ofList])
  }
  return false
}

function readListClause(phrase: Phrase, { start }: FileLine, list: ForEach | undefined): void {
  if (!list) {
    phrase.fail("This line is about the items of a list.", 'Indent it under `for each item in "FILE":`.', start)
  } else if (phrase.take(KEEP_GOING)) list.keepGoing = true
  else if (phrase.take(TICK)) {
    if (list.tick !== undefined) phrase.fail("The items are ticked off twice.", "Remove one of the two lines.", start)
    list.tick = phrase.take(WITH) ? readCommand(phrase) : true
    if (list.tick === true && !list.file) {
      const next = 'Give a command that closes an item, as in `tick them off with "gh issue close {issue.id}"`.'
      phrase.fail("A command's output has no file to tick.", next, start)
    }
  }
}

function readCommand(phrase: Phrase): string {
  const at = phrase.at
  return phrase.quoted("the command").trim() || phrase.fail("The command is empty.", "Write it between the quotes.", at)
}

function readResult(phrase: Phrase): string {
  return nameOf(readName(phrase, "the step's name"))
}

function nameOf(file: string): string {
  return posix.basename(file).replace(/\.loop$/i, "")
}

function checkResult({ line, step }: StepLine, earlier: Map<string, number>, { report }: SourceFile): void {
  if (step.resultOf === undefined) return
  const count = earlier.get(step.resultOf) ?? 0
  if (count > 1) {
    report.error(line, `${count} earlier steps are called \`${step.resultOf}\`.`, "Give their files different names.")
  } else if (count === 0) {
    const names = [...earlier.keys()].slice(-5)
    const next = names.length > 0 ? `Name one by its file: ${alternatives(names)}.` : "Remove `with the result of`."
    report.error(line, `No earlier step is called \`${step.resultOf}\`.`, next)
  }
}
