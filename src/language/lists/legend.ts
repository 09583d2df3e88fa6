// The boxes that only show what each mark means: "[ ] Pending", "[x] Done".
import { indentOf, type OutlineLine } from "./outline.js"
import { isLegend, listKind } from "./words.js"

/** `lines`, with the boxes of a legend hidden as those in a code fence are. */
export function withoutLegends(lines: OutlineLine[]): OutlineLine[] {
  const legends = new Set(runsOfBoxes(lines).filter(explainsMarks).flat())
  return lines.map((line) => (legends.has(line) ? { ...line, box: undefined, hidden: true } : line))
}

/** The boxes at the margin that follow each other line by line. */
function runsOfBoxes(lines: OutlineLine[]): OutlineLine[][] {
  const runs: OutlineLine[][] = []
  for (const [n, line] of lines.entries()) {
    if (!line.box || indentOf(line) > 0) continue
    const run = runs.at(-1)
    if (run && run.at(-1) === lines[n - 1]) run.push(line)
    else runs.push([line])
  }
  return runs
}

/** There are few marks, so a longer run is a list of tasks. */
const MAX_LEGEND = 8

/** Whether its heading says so, or each box names a state: an open one "to do", and a ticked one "done". */
function explainsMarks(run: OutlineLine[]): boolean {
  if (run.length < 2 || run.length > MAX_LEGEND) return false
  const stateOf = ({ box }: OutlineLine) => listKind(box?.label ?? "")
  // Tasks may follow a legend with no heading between, so even under "Legend" a box must name a state.
  if (isLegend(run[0]?.under.at(-1) ?? "")) return run.some(stateOf)
  return (
    run.every(stateOf) &&
    run.some((line) => line.box?.ticked && stateOf(line) === "done") &&
    run.some((line) => !line.box?.ticked && stateOf(line) === "open")
  )
}
