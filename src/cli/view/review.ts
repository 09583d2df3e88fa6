// A review as text. However long the list, it fits a few screens: what needs a decision comes first, and in full.

import type { Review } from "../../api/review.js"
import type { ReviewedPart } from "../../api/review-part.js"
import {
  costText,
  diffstatText,
  heldUp,
  isToBeTakenUp,
  linesText,
  namer,
  needsNextStep,
  remarksOn,
  SECTIONS,
  standsOut,
  tallyText,
} from "../../api/review-words.js"
import { bound, printable } from "../../api/text.js"
import { ago, typed } from "../../api/words.js"
import { deliveryLines, headline, labelled, stateText } from "./lines.js"
import { oneLine, paint, table } from "./text.js"

/** How much is shown of each section, and of each part among several. */
const MOST = { inFull: 10, rows: 30, files: 8, chars: 1200, names: 5 }
const NO_LIMIT = { inFull: Infinity, rows: Infinity, files: Infinity, chars: Infinity, names: Infinity }

interface ReviewLayout {
  most: typeof MOST
  nameOf(part: ReviewedPart): string
  held: Map<string, ReviewedPart[]>
  /** Says how to see `count` more. */
  more(count: number): string[]
}

export function reviewLines(review: Review, { target, all }: { target: string; all: boolean }): string[] {
  const { title, name, goal, kind, state, parts, files, usdEstimated, updatedAt } = review
  const alone = kind === "loop" ? parts[0] : undefined
  const layout: ReviewLayout = {
    most: all ? NO_LIMIT : alone ? { ...NO_LIMIT, files: 50 } : MOST,
    nameOf: namer(parts),
    held: heldUp(parts),
    more: (count) => (count > 0 ? [`  … and ${count} more: ${printable(typed("review", { target }, "--all"))}`] : []),
  }
  const heading = oneLine(alone ? headline(title ?? name, goal) : (title ?? name), 400)
  const totals = [
    !alone && tallyText(parts),
    costText(review) + (usdEstimated ? " (an estimate)" : ""),
    diffstatText(files),
  ]
  const body = alone
    ? ["", ...details(alone, layout)]
    : SECTIONS.flatMap(([needs, title]) =>
        section(
          title,
          parts.filter((part) => part.needs === needs),
          layout,
        ),
      )
  return [
    `${paint.bold(heading)}: ${alone ? endingText(alone) : stateText(state)} ${paint.dim(`(${ago(updatedAt)})`)}`,
    `  ${totals.filter(Boolean).join("; ")}`,
    ...deliveryLines(review.git ?? { commit: alone?.commit }),
    ...warnings(review, layout),
    ...body,
    "",
    ...(!alone && parts.some(({ id }) => id)
      ? [
          `Read a part with \`loop review --loop ID --diff\`, or correct one that is met with \`loop say "…" --loop ID\`.`,
        ]
      : []),
    ...(needsNextStep(alone) ? [printable(review.next)] : []),
  ]
}

function warnings({ id, lost, unreadNotes }: Review, { most, more }: ReviewLayout): string[] {
  const losses = lost
    .slice(0, most.rows)
    .flatMap(({ what, how, save }) =>
      labelled("destroyed by a run", `${what} (${how}). \`loop restore ${save} --loop ${id}\` brings it back.`),
    )
  const notes = unreadNotes.flatMap((note) => labelled("a note that came too late to be read", note))
  return [...losses, ...more(lost.length - most.rows), ...notes]
}

/** A few parts are all told in full. Of many, only those are that a person should read, and the rest get a row. */
function section(title: string, parts: ReviewedPart[], layout: ReviewLayout): string[] {
  if (parts.length === 0) return []
  const { most, more } = layout
  const hasNews = (part: ReviewedPart): boolean =>
    standsOut(part) || (part.needs === "open" ? part.next.length > 0 : parts.length <= most.inFull)
  const inFull = new Set(parts.filter(hasNews).slice(0, most.inFull))
  const others = parts.filter((part) => !inFull.has(part))
  const rest = [...others.filter(hasNews), ...others.filter((part) => !hasNews(part))]
  return [
    "",
    paint.bold(`${title} (${parts.length})`),
    ...[...inFull].flatMap((part, n) => [
      ...(n > 0 ? [""] : []),
      cells(part, layout, 100).filter(Boolean).join("  "),
      ...details(part, layout).map((line) => `  ${line}`),
    ]),
    ...(inFull.size > 0 && rest.length > 0 ? [""] : []),
    ...table(rest.slice(0, most.rows).map((part) => cells(part, layout, 48))),
    ...more(rest.length - most.rows),
  ]
}

function cells(part: ReviewedPart, { nameOf }: ReviewLayout, width: number): string[] {
  const { id, commit, files, skippedFor, needs } = part
  const lead = [`  ${oneLine(nameOf(part), width)}`, endingText(part)]
  if (skippedFor) return [...lead, `needs ${oneLine(skippedFor.split(" › ").at(-1) ?? "", 48)}`]
  if (!id) return lead
  const committed = needs === "nothing" && commit ? [commit.slice(0, 7)] : []
  return [...lead, ...committed, diffstatText(files), costText(part), paint.dim(id)]
}

function endingText(part: ReviewedPart): string {
  if (isToBeTakenUp(part)) return stateText("pending", "to be taken up again")
  return stateText(part.state) + (part.parked ? ", parked" : "")
}

function details(part: ReviewedPart, { most, held, nameOf }: ReviewLayout): string[] {
  const { files = [], next, needs, path } = part
  const names = (held.get(path) ?? []).map((other) => oneLine(nameOf(other), 60))
  const unnamed = names.length > most.names ? [`and ${names.length - most.names} more`] : []
  const shown = files
    .slice(0, most.files)
    .map((file) => [`  ${paint.dim(file.status)}`, oneLine(file.path, 100), linesText(file)])
  // The commands for a part that is met are the same for all, and are given once.
  const commands = needs === "nothing" && most === MOST ? [] : next
  return [
    ...(part.branch ? labelled("branch", [part.branch, part.pullRequest].filter(Boolean).join(", ")) : []),
    ...remarksOn(part).flatMap(([label, text]) =>
      labelled(label, text.length > most.chars ? bound(text, most.chars) : text),
    ),
    ...(names.length > 0 ? labelled("holds up", [...names.slice(0, most.names), ...unnamed].join(", ")) : []),
    ...table(shown),
    ...(files.length > shown.length ? [`  … and ${files.length - shown.length} more files`] : []),
    ...table(commands.map(({ does, command }) => [`  ${does}:`, paint.cyan(printable(command))])),
  ]
}
