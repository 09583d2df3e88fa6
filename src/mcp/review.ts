// A review in a page or so. What needs a decision comes first.
import type { Located } from "../api/find.js"
import { readReview } from "../api/review.js"
import type { ReviewedPart } from "../api/review-part.js"
import { costText, diffstatText, linesText, remarksOn, SECTIONS, tallyText } from "../api/review-words.js"
import { STATE_WORDS } from "../api/words.js"
import { inOneLine, quoted } from "./results.js"

const MOST = { inFull: 5, parts: 40, files: 20, remarks: 8, diffChars: 12_000 }

export async function review(loop: Located, withDiff = false): Promise<string[]> {
  const whole = await readReview(loop, { diff: withDiff }, process.env)
  const { kind, name, state, files = [], git, lost, diff } = whole
  const parts = SECTIONS.flatMap(([needs]) => whole.parts.filter((part) => part.needs === needs))
  const totals = [kind !== "loop" && tallyText(parts), costText(whole), diffstatText(whole.files)]
  const delivered = [git?.branch && `branch ${git.branch}`, git?.worktree, git?.pullRequest].filter(Boolean)
  return [
    `${inOneLine(name)}: ${STATE_WORDS[state]}; ${totals.filter(Boolean).join("; ")}.`,
    ...(delivered.length > 0 ? [`Git: ${delivered.join(", ")}`] : []),
    ...(lost.length > 0
      ? ["A run destroyed files of the user's. They are saved: `loop review` shows how to get them back."]
      : []),
    ...files.slice(0, MOST.files).map((file) => `${file.status} ${inOneLine(file.path)} ${linesText(file)}`),
    ...(files.length > MOST.files ? [`And ${files.length - MOST.files} more files.`] : []),
    ...parts
      .slice(0, MOST.parts)
      .flatMap((part, n) => [...(kind === "loop" ? [] : [partLine(part)]), ...(n < MOST.inFull ? details(part) : [])]),
    ...(parts.length > MOST.inFull
      ? [`Of ${parts.length} parts, ${MOST.inFull} are shown in full. For another, give its id as \`loop\`.`]
      : []),
    ...(diff ? ["The change:", ...quoted(diff.patch || diff.missing || "", MOST.diffChars)] : []),
    `For the user: ${whole.next}`,
  ]
}

function partLine(part: ReviewedPart): string {
  const { path, id, state, parked } = part
  const facts = id ? `; ${costText(part)}; id ${id}` : ""
  return `${inOneLine(path)}: ${STATE_WORDS[state]}${parked ? ", parked" : ""}${facts}`
}

function details(part: ReviewedPart): string[] {
  const remarks = remarksOn(part)
  const choices = part.needs === "decide" ? part.next.map(({ does, command }) => `${does}: \`${command}\``) : []
  return [
    ...remarks.slice(0, MOST.remarks).flatMap(([label, text]) => quoted(`${label}: ${text}`, 800)),
    ...(remarks.length > MOST.remarks ? [`And ${remarks.length - MOST.remarks} more remarks.`] : []),
    ...(choices.length > 0 ? [`The user decides. ${choices.join("; ")}`] : []),
  ]
}
