import { basename } from "node:path"
import type { Vote } from "../../core/results.js"
import { InvalidVote } from "./vote.js"

/** What a judge may cite. */
export interface Citable {
  /** The evidence in its prompt, without the worker's report, which is no evidence. */
  shown: string[]
  /** The images that it was shown or pointed to. */
  images: string[]
  /** A file of the tree as it was put to the vote, not as the judge may have left its view. */
  read(path: string): AsyncIterable<Buffer> | undefined
}

/** Throws InvalidVote for a quote that is neither in the file it names nor in what the judge was shown. */
export async function verifyCitations(vote: Vote, citable: Citable): Promise<void> {
  const shown = citable.shown.map(squeezed)
  const images = new Set(citable.images.map((path) => basename(path)))
  for (const { path, quote } of vote.evidence ?? []) {
    const wanted = squeezed(quote)
    if (wanted === "") throw new InvalidVote(`the evidence from ${path} has an empty quote`)
    if (images.has(basename(path)) || shown.some((text) => text.includes(wanted))) continue
    if (await holds(citable.read(path.replace(/:\d+(?:[-:]\d+)?$/, "")), wanted)) continue
    throw new InvalidVote(
      `the quote ${JSON.stringify(quote.slice(0, 200))} is not in ${path}, nor in the evidence shown`,
    )
  }
}

/** The file may be too large for memory, so only enough is kept to find a quote that spans two chunks. */
async function holds(file: AsyncIterable<Buffer> | undefined, wanted: string): Promise<boolean> {
  const decoder = new TextDecoder()
  let text = ""
  for await (const chunk of file ?? []) {
    text = squeezed(text.slice(-wanted.length) + decoder.decode(chunk, { stream: true }))
    if (text.includes(wanted)) return true
  }
  return false
}

function squeezed(text: string): string {
  return text.normalize().replace(/\s+/g, "")
}
