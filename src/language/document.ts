// The structure of one file, before defaults are applied and before any file that it names is opened.

import { Phrase, words } from "../plan/syntax/phrase.js"
import { unquote } from "../plan/syntax/quotes.js"
import { readName } from "../plan/syntax/values.js"
import { SETTING, type SettingName } from "../plan/table.js"
import { emptyLayer, type Layer } from "./layer.js"
import { type FileLine, readLines } from "./lines.js"
import { rebase, refuseChildren, type SourceFile } from "./rules.js"
import { type Block, readStatement } from "./statements.js"
import { isStep, KEEP_GOING, readSteps, type StepLine } from "./steps.js"

export interface Document {
  defaults: Layer
  /** In the order of the file. */
  entries: (Definition | Use)[]
}

export type Definition = LoopBlock | PipelineBlock | FlowBlock

interface Header {
  line: FileLine
  title?: string
  layer: Layer
}

export interface LoopBlock extends Header {
  kind: "loop"
}

export interface PipelineBlock extends Header {
  kind: "pipeline"
  stages: (LoopBlock | { kind: "parallel"; stages: LoopBlock[] })[]
  keepGoing?: boolean
}

export interface FlowBlock extends Header {
  kind: "flow"
  steps: StepLine[]
}

export interface Use {
  kind: "use"
  line: FileLine
  /** Where to look, in order, relative to the project folder. */
  files: string[]
}

const LOOP = words("loops?(?![-./])")
const PIPELINE = words("pipelines?")
const FLOW = words("flows?")
const PARALLEL = words("(?:(?:run )?stages? in parallel|in parallel|parallel stages?)(?:\\s*:)?$")
const STAGE = words("stages?")
const USE = words("uses?(?! (?:the )?(?:skills?|tools?)(?:[\\s:]|$))(?:\\s*:)?")
const METHOD = /(?:the\s+)?(?=\S)(.{1,200}?)\s(?:method|preset)\.?$/iy

export function parseDocument(content: string, file: string, origin: SourceFile): Document {
  const forms = ['loop "NAME":', 'pipeline "NAME":', 'flow "NAME":', "use ./FILE.loop"]
  const block: Block = { layer: emptyLayer(), isLoop: false, forms }
  const entries: Document["entries"] = []
  let firstDefinition: FileLine | undefined
  for (const line of linesOf(content, file, origin)) {
    const phrase = new Phrase(line.text, line.start)
    if (phrase.take(USE)) {
      const files = origin.report.attempt([line], () => readUse(phrase, origin))
      if (files) entries.push({ kind: "use", line, files })
      refuseChildren(line, origin.report)
      continue
    }
    const definition = readDefinition(phrase, line, origin)
    if (definition) {
      entries.push(definition)
      firstDefinition ??= line
    } else readDefault(line, block, origin)
  }
  refuseLateDefaults(block.layer, firstDefinition, origin)
  return { defaults: block.layer, entries }
}

/** Reads loop.config or .looprc into `layer`. */
export function parseConfig(content: string, file: string, layer: Layer, origin: SourceFile): void {
  for (const line of linesOf(content, file, origin)) {
    const phrase = new Phrase(line.text, line.start)
    if ([LOOP, PIPELINE, FLOW, USE].some((pattern) => phrase.sees(pattern))) {
      origin.report.error(line, "This file can only hold defaults.", "Move this to a .loop file.")
    } else readStatement(line, { layer, isLoop: false, forms: [] }, origin)
  }
}

/** No command or argument can hold a NUL, so a loop with one would pay for rounds whose checks cannot start. */
function linesOf(content: string, file: string, { report }: SourceFile): FileLine[] {
  const at = content.indexOf("\0")
  if (at >= 0) {
    const rows = content.slice(0, at).split(/\r\n|\r|\n/)
    const source = content.split(/\r\n|\r|\n/, rows.length).at(-1) ?? ""
    const line = { file, number: rows.length, source, text: source, start: 0, children: [], all: [] }
    report.error(line, "This line holds a NUL character.", "Remove it, or save the file as UTF-8.", rows.at(-1)?.length)
    report.throwIfAny()
  }
  return readLines(content, file)
}

function readDefinition(phrase: Phrase, line: FileLine, origin: SourceFile): Definition | undefined {
  if (phrase.take(LOOP)) return readLoop(phrase, line, origin)
  if (phrase.take(PIPELINE)) return readPipeline(readHeader(phrase, line, origin), origin)
  if (phrase.take(FLOW)) return readFlow(readHeader(phrase, line, origin), origin)
  return undefined
}

/** Under a misspelt heading there may be a whole loop, whose own mistakes belong in the same report. */
function readDefault(line: FileLine, block: Block, origin: SourceFile): void {
  if (readStatement(line, block, origin) || !/["”]:$/.test(line.text)) return
  const body: Block = { layer: emptyLayer(), isLoop: true, forms: [] }
  for (const child of line.children) {
    const phrase = new Phrase(child.text, child.start)
    if (phrase.take(STAGE)) readLoop(phrase, child, origin)
    else if (!isStep(child)) readStatement(child, body, origin)
  }
}

function readHeader(phrase: Phrase, line: FileLine, origin: SourceFile): Header {
  const title = origin.report.attempt([line], () => {
    if (!phrase.atQuote) return unquote(line.text.slice(phrase.at).replace(/^:|:$/g, "").trim())
    const quoted = phrase.quoted("the name")
    phrase.take(/:/y)
    if (!phrase.done)
      phrase.fail("Nothing may follow the name on this line.", "Move it to a line of its own, indented.")
    return quoted
  })
  return { line, layer: emptyLayer(), ...(title ? { title } : {}) }
}

function readLoop(phrase: Phrase, line: FileLine, origin: SourceFile): LoopBlock {
  const header = readHeader(phrase, line, origin)
  for (const child of line.children) readStatement(child, { layer: header.layer, isLoop: true, forms: [] }, origin)
  // A goal line with a slip in it has had its message.
  const attempted = line.children.some((child) => /^\s*g[oal]{2,4}s?\b/i.test(child.text))
  if (header.layer.values.goal === undefined && !attempted) {
    origin.report.error(
      line,
      "This loop has no goal.",
      "Indent `goal: TEXT` under it, saying what should be true at the end.",
    )
  }
  return { kind: "loop", ...header }
}

function readPipeline(header: Header, origin: SourceFile): PipelineBlock {
  const block: Block = {
    layer: header.layer,
    isLoop: false,
    forms: ['stage "NAME":', "stages in parallel:", "keep going"],
  }
  let keepGoing = false
  const stages: PipelineBlock["stages"] = []
  let firstStage: FileLine | undefined
  for (const line of header.line.children) {
    const phrase = new Phrase(line.text, line.start)
    if (phrase.take(PARALLEL)) stages.push({ kind: "parallel", stages: readParallel(line, origin) })
    else if (phrase.take(STAGE)) stages.push(readLoop(phrase, line, origin))
    else if (phrase.take(KEEP_GOING)) {
      origin.report.attempt([line], () => phrase.end())
      refuseChildren(line, origin.report)
      keepGoing = true
    } else readDefault(line, block, origin)
    if (stages.length > 0) firstStage ??= line
  }
  if (!firstStage) origin.report.error(header.line, "This pipeline has no stages.", 'Indent `stage "NAME":` under it.')
  refuseLateDefaults(header.layer, firstStage, origin)
  return { kind: "pipeline", ...header, stages, keepGoing }
}

function readParallel(group: FileLine, origin: SourceFile): LoopBlock[] {
  if (group.children.length === 0) {
    origin.report.error(group, "No stages stand in this group.", 'Indent each `stage "NAME":` under it.')
  }
  return group.children.flatMap((line) => {
    const phrase = new Phrase(line.text, line.start)
    if (!phrase.sees(PARALLEL) && phrase.take(STAGE)) return [readLoop(phrase, line, origin)]
    origin.report.error(
      line,
      "Only stages can run in parallel.",
      'Write `stage "NAME":`, with its lines indented under it.',
    )
    return []
  })
}

function readFlow(header: Header, origin: SourceFile): FlowBlock {
  const forms = ['run "FILE.loop"', 'then run "FILE.loop"', 'for each item in "FILE":']
  const stepLines: FileLine[] = []
  for (const line of header.line.children) {
    if (isStep(line)) stepLines.push(line)
    else readStatement(line, { layer: header.layer, isLoop: false, forms }, origin)
  }
  if (stepLines.length === 0) {
    origin.report.error(header.line, "This flow has no steps.", 'Indent `run "FILE.loop"` under it.')
  }
  refuseLateDefaults(header.layer, stepLines[0], origin)
  return { kind: "flow", ...header, steps: readSteps(stepLines, origin) }
}

function readUse(phrase: Phrase, { folder }: SourceFile): string[] {
  const at = phrase.at
  const method = phrase.take(METHOD)?.[1]?.trim()
  const name = method ? unquote(method) : readName(phrase, "the file")
  if (!phrase.done) {
    phrase.moveTo(at)
    phrase.expected(["the NAME method", "./FILE.loop", "skills: NAME", 'tools from the "NAME" server'])
  }
  if (/\.loop$|[\\/]/i.test(name)) return [rebase(folder, name)]
  return [rebase(folder, `${name}.loop`), rebase(folder, `methods/${name}.loop`)]
}

/** After the first part, a setting is more likely a line that lost its indentation than a default for all parts. */
function refuseLateDefaults(layer: Layer, first: FileLine | undefined, { report }: SourceFile): void {
  for (const [key, line] of Object.entries(layer.lines) as [SettingName, FileLine][]) {
    if (!first || line.number < first.number || SETTING[key].wholeRun) continue
    const next = `Indent it into the part that it belongs to, or move it above line ${first.number} to cover them all.`
    report.error(line, "A default must come before the parts that it applies to.", next)
  }
}
