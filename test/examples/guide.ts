import { expect } from "vitest"
import { blocksOf } from "../docs/pages.js"

/** Without what differs between runs: times, hashes, measurements, and the padding that follows from them. */
const steady = (text: string) =>
  text
    .replace(/\b[\d.]+(ms|s|m)\b( \d+s\b)?/g, "TIME")
    .replace(/[\d.]+ \(median of \d+ runs, spread [\d.]+|baseline [\d.]+|[\d,.]+ → [\d,.]+/g, "MEASURED")
    .replace(/\b[\da-f]{7,}\b/g, "HASH")
    .replace(/[ \t]+/g, " ")
    .trim()

/** Holds a guide's `index`th block of output against a real run. A guide may leave lines out, but not change or reorder them. */
export function expectGuideToShow(guide: string, output: string, index = 0) {
  const { text } = blocksOf(`docs/guides/${guide}.md`).filter(({ language }) => language === "text")[index]
  const shown = text.split("\n").map(steady)
  const printed = output.split("\n").map(steady)
  let at = 0
  for (const line of shown.filter((line) => line !== "" && line !== "…")) {
    at = printed.indexOf(line, at) + 1
    expect(at, `docs/guides/${guide}.md shows "${line}", but the run printed:\n${output}`).toBeGreaterThan(0)
  }
}
