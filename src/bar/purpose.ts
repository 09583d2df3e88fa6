// A file that a check starts may be the judge, the thing judged, or a step that builds the thing judged.
import type { Graph } from "./graph.js"
import { isInSourceFolder, isInToolFolder, isNamedLikeAnswer, isNamedLikeCheck, isNamedLikeTest } from "./names.js"
import { isShellScript } from "./sources.js"

export type Purpose = "check" | "program" | "build"

/** How a line starts a file. */
export interface Start {
  /** What it prints is looked at. */
  isCompared: boolean
  /** Other commands come after it. */
  prepares: boolean
  /** What the check prints is its result. */
  measures: boolean
}

/** An `assert` inside a function is as likely to be a program's own. */
const GIVES_VERDICT = /["'`](\\n)?(PASS|FAIL|not ok)(ED)?\b|\b[Aa]ll (\w+ )?passed\b|^assert\b/m
const ASSERTS = /\bassert/
const EXITS = /\b([eE]xit(Code)?|SystemExit)\b[ (=]+(?!0\b)/
const THROWS = /\b(throw|raise|die|abort|panic|Fatal\w*)\b/
const TAKES_INPUT = /\b(argv|ARGV|argparse|click|os\.Args|flag\.Parse|parseArgs|stdin|listen)\b|\$[1@]/
const WRITES =
  /\b([wW]rite_?([fF]ile|text|bytes)\w*|(copy|cp)_?([fF]ile|tree|Sync)\w*|os\.Create|outfile|outdir)\b|\bopen\([^\n]*["']w[bt]?["']/
const BUILDING_NAME = /(^|[/_.-])(build|bundle|compile|gen|generate|codegen)[^/]*$/i
const TIMES = /performance\.now|hrtime|perf_counter|timeit|Instant::now|time\.Now|nanoTime/

export function purposeOf(graph: Graph, path: string, { isCompared, prepares, measures }: Start): Purpose {
  const [local, text] = [graph.local(path), graph.files.text(path) ?? ""]
  const { imports, reads, lists } = graph.usesOf(path)
  const used = [...imports, ...reads, ...lists.map((folder) => `${folder}/`)].map((other) => graph.local(other))
  const touchesBar = used.some((other) => isNamedLikeTest(other) || isNamedLikeAnswer(other))
  // A product may print verdicts too, but it does not compare itself with stored answers.
  const isShipped = graph.ask((project) => project.ships(path)) !== undefined && !touchesBar && !/^assert\b/m.test(text)
  const isInProduct = !isInToolFolder(local) && (isShipped || isInSourceFolder(local))
  const asserts = ASSERTS.test(text)

  if (isNamedLikeCheck(local) && (!isInProduct || measures || (!isCompared && (asserts || !isShipped)))) return "check"
  if (isNamedLikeTest(local) || (isNamedLikeAnswer(local) && !isInProduct)) return "check"
  if (used.length > 0 && ((GIVES_VERDICT.test(text) && !isShipped) || (measures && TIMES.test(text)))) return "check"
  if (isInProduct) {
    // A program is told what to do, while a check has its inputs within it.
    const isSelfContained = used.length > 0 && !graph.isEntryPoint(path) && !TAKES_INPUT.test(text)
    const judges = asserts || EXITS.test(text)
    return judges && !isCompared && (touchesBar || isSelfContained) ? "check" : "program"
  }

  const isShell = isShellScript(graph.files, path)
  const [isNamedSo, writes] = [BUILDING_NAME.test(local), WRITES.test(text)]
  const builds = prepares ? isNamedSo || (writes && !isShell) : isNamedSo && writes
  // One that touches what the tests expect could do more than build.
  if (builds && !touchesBar && !asserts && !/fixture|expect|golden|case/i.test(local)) return "build"
  if (isCompared) return isInToolFolder(local) && (measures || !isShell) && used.length > 0 ? "check" : "program"
  if (isShell || isInToolFolder(local)) return "check"
  // A file that uses no other has nothing to check but itself.
  return used.length > 0 && (measures || asserts || EXITS.test(text) || THROWS.test(text)) ? "check" : "program"
}
