// What was done, what it cost, what needs a decision, and the next command for each part.
import type { VNode } from "preact"
import type { Review, ReviewOutline } from "../../api/review.js"
import type { ReviewedPart } from "../../api/review-part.js"
import {
  costText,
  diffstatText,
  FIRST_PARTS,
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
import { capitalized } from "../../api/words.js"
import type { LoopView } from "../views.js"
import { Diff } from "./diff.js"
import { NoteForm } from "./note.js"
import { Badge, Card, Command, Fold, Pending, Problem, Prose, Sentence, useFirst } from "./pieces.js"
import { Link } from "./route.js"
import { Losses } from "./saves.js"
import { bundle, useLoaded } from "./source.js"
import { count, figure, stateBadge } from "./words.js"

interface PartContext {
  nameOf(part: ReviewedPart): string
  held: Map<string, ReviewedPart[]>
  /** Only the first parts of each section have been read so far. */
  partial: boolean
}

const OPEN_PARTS = 5
const FIRST_FILES = 10

export function ReviewPage({ loop }: { loop: LoopView }): VNode {
  // A review reads every part's history, so it is read again for news and not for every step of a run.
  const version = [loop.history, loop.standing, loop.round, loop.followUps.length, loop.question?.id].join()
  const outline = useLoaded<ReviewOutline>(bundle ? undefined : `loops/${loop.id}/review/outline`, version)
  const whole = useLoaded<Review>(bundle || outline.data?.unread ? `loops/${loop.id}/review` : undefined, outline.data)
  const review = whole.data ?? outline.data
  if (!review) return <Pending of={bundle ? whole : outline} />
  const unread = whole.data ? 0 : (outline.data?.unread ?? 0)
  const { parts, files, git, next, kind } = review
  const alone = kind === "loop" ? parts[0] : undefined
  const context = { nameOf: namer(parts), held: heldUp(parts), partial: unread > 0 }
  const commit = git?.commit ?? alone?.commit
  const places = [git?.branch && `Branch ${git.branch}`, commit && `Commit ${commit.slice(0, 7)}`, git?.pullRequest]
  return (
    <>
      <Losses saves={loop.saves} />
      <Card title={alone ? (review.parent ? alone.name : "Review") : tallyText(parts)}>
        <ul class="facts">
          <li aria-busy={unread > 0}>
            {unread > 0 ? `Reading ${count(unread, "more part")}…` : capitalized(diffstatText(files))}
          </li>
          {places.map((fact) => fact && <li key={fact}>{fact}</li>)}
        </ul>
        <Problem text={outline.error ?? whole.error} />
        {review.unreadNotes.map((note) => (
          <Remark key={note} label="A note that came too late to be read" text={note} />
        ))}
        {alone && <Details part={{ ...alone, id: undefined }} {...context} />}
        {next && needsNextStep(alone) && (
          <p>
            <Sentence text={next} />
          </p>
        )}
      </Card>
      {!alone &&
        SECTIONS.map(([needs, title]) => (
          <Section key={needs} title={title} parts={parts.filter((part) => part.needs === needs)} {...context} />
        ))}
      {files?.length !== 0 && (
        <section class="card">
          <Fold summary={<h2>The whole change</h2>}>
            <Diff path={`loops/${loop.id}/review/diff`} tree={version} />
          </Fold>
        </section>
      )}
      {!bundle && loop.takesFollowUp && <NoteForm loop={loop} />}
    </>
  )
}

function Section({ title, parts, ...context }: PartContext & { title: string; parts: ReviewedPart[] }): VNode | null {
  const sorted = context.partial ? parts : [...parts.filter(standsOut), ...parts.filter((part) => !standsOut(part))]
  const [shown, more] = useFirst(sorted, FIRST_PARTS)
  if (parts.length === 0) return null
  return (
    <section class="group">
      <h2>
        {title} <span class="muted">{figure(parts.length)}</span>
      </h2>
      <ul class="rows reviewed">
        {shown.map((part, n) => (
          <li key={part.path}>
            {part.id || part.needs === "decide" ? (
              <Fold summary={<Title part={part} {...context} />} open={standsOut(part) && n < OPEN_PARTS}>
                <Details part={part} {...context} />
              </Fold>
            ) : (
              <Title part={part} {...context} />
            )}
          </li>
        ))}
      </ul>
      {!context.partial && more}
    </section>
  )
}

function Title({ part, nameOf }: PartContext & { part: ReviewedPart }): VNode {
  const { id, state, needs, parked, commit, files, skippedFor } = part
  const facts = [
    parked && "parked",
    skippedFor && `needs ${skippedFor.split(" › ").at(-1)}`,
    needs === "nothing" && commit?.slice(0, 7),
    id && diffstatText(files),
    id && costText(part),
  ]
  return (
    <span class="part-title">
      <Badge of={isToBeTakenUp(part) ? ["To be taken up", "idle"] : stateBadge(state === "pending" ? "new" : state)} />
      <strong>{nameOf(part)}</strong>
      <span class="small">{facts.filter(Boolean).join(" · ")}</span>
    </span>
  )
}

function Details({ part, held, nameOf }: PartContext & { part: ReviewedPart }): VNode {
  const [files, more] = useFirst(part.files ?? [], FIRST_FILES)
  const skipped = held.get(part.path) ?? []
  const does = part.needs === "nothing" ? "Read or correct it" : part.state === "waiting" ? "Answer it" : "Open it"
  return (
    <div class="part">
      {remarksOn(part).map(([label, text], n) => (
        <Remark key={n} label={capitalized(label)} text={text} />
      ))}
      {skipped.length > 0 && (
        <Remark label={`Holds up ${count(skipped.length, "part")}`} text={skipped.map(nameOf).join("\n")} />
      )}
      {files.length > 0 && (
        <ul>
          {files.map((file) => (
            <li key={file.path}>
              <code>{file.path}</code>{" "}
              <span class="small">
                {file.status}, {linesText(file)}
              </span>
            </li>
          ))}
        </ul>
      )}
      {more}
      {part.needs !== "nothing" &&
        part.next.map(({ does, command }) => (
          <div key={command}>
            <h3>{does}</h3>
            <Command text={command} />
          </div>
        ))}
      {part.id && (
        <div class="buttons">
          <Link class="button" to={{ id: part.id, review: !bundle && part.needs === "nothing" }}>
            {bundle ? "Open it" : does}
          </Link>
        </div>
      )}
    </div>
  )
}

function Remark({ label, text }: { label: string; text: string }): VNode {
  return (
    <div>
      <h3>{label}</h3>
      <Prose text={text} />
    </div>
  )
}
