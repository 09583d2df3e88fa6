import { basename, dirname, resolve } from "node:path"
import { LoopError } from "../errors.js"
import { loopNameOf } from "../plan/file-names.js"
import { type LoopSpec, noFunctions } from "../plan/functions.js"
import type { Plan } from "../plan/plan.js"
import type { SettingValues } from "../plan/table.js"
import { compile, DEFINE_SOMETHING } from "./compile.js"
import { Report } from "./diagnostics.js"
import { type Document, parseDocument } from "./document.js"
import { type FolderDefaults, LoopFiles, refuseOversize } from "./files.js"
import { emptyLayer, overlay } from "./layer.js"

/** A .loop file with all the files that it runs and uses, ready to run. Throws one error for all their mistakes. */
export function loadLoopFile(path: string): LoopSpec {
  const { root, file, report, files } = locate(path)
  const document = files.document(file)
  const plan = compile(document, file, files.config("."), { report, files, sources: new Set(), size: 0 })
  report.throwIfAny()
  if (plan.kind === "pipeline" && plan.stages.length === 0) {
    throw new LoopError("nothing-to-run", `${path} defines nothing to run.`, DEFINE_SOMETHING)
  }
  return { root, name: loopNameOf(file), plan, functions: noFunctions() }
}

/** What one file says. Its steps have no plans yet, and a file that defines nothing is a pipeline of no stages. */
export type ParsedPlan = Plan & {
  /** For each `use` line, the places where its file is looked for. */
  uses?: string[][]
  /** The settings that would reach the definitions of those files. */
  defaults?: SettingValues
}

/** Reads a .loop file and the defaults in the folders above it, but no file that it names. */
export function parseLoopFile(path: string): ParsedPlan {
  const { file, report, files } = locate(path)
  return parsedPlan(files.document(file), file, files.config("."), report)
}

/** Compiles the text of a .loop file without opening any file. `file` is its name in messages. */
export function parseLoopText(text: string, file = "main.loop"): ParsedPlan {
  refuseOversize(Buffer.byteLength(text), file)
  const report = new Report()
  const document = parseDocument(text, file, { report, folder: "." })
  return parsedPlan(document, basename(file), { layer: emptyLayer(), sources: [] }, report)
}

function locate(path: string): { root: string; file: string; report: Report; files: LoopFiles } {
  const root = dirname(resolve(path))
  const report = new Report()
  return { root, file: basename(resolve(path)), report, files: new LoopFiles(root, dirname(path), report) }
}

function parsedPlan(document: Document, file: string, config: FolderDefaults, report: Report): ParsedPlan {
  const plan = compile(document, file, config, { report, sources: new Set(), size: 0 })
  report.throwIfAny()
  const uses = document.entries.flatMap((entry) => (entry.kind === "use" ? [entry.files] : []))
  if (uses.length === 0 && document.entries.length > 0) return plan
  return { ...plan, uses, defaults: overlay(config.layer, document.defaults).values }
}
