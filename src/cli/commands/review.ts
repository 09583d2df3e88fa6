import { locateLatest } from "../../api/find.js"
import { readReview } from "../../api/review.js"
import { during } from "../../api/steps.js"
import type { OneLoopOptions } from "../options.js"
import { patchLines } from "../view/log.js"
import { reviewLines } from "../view/review.js"
import { printJson, printLines } from "../view/text.js"

interface ReviewFlags extends OneLoopOptions {
  diff?: boolean
  all?: boolean
}

export async function run(file: string | undefined, options: ReviewFlags): Promise<number> {
  const located = locateLatest(file, options)
  const review = await during("reading what each round changed", () =>
    readReview(located, { diff: options.diff }, process.env),
  )
  if (options.json) printJson(review)
  else {
    const { patch = "", missing = "" } = review.diff ?? {}
    printLines(reviewLines(review, { target: located.target, all: options.all === true }))
    if (patch || missing) printLines(["", ...patchLines(patch || missing)])
  }
  return 0
}
