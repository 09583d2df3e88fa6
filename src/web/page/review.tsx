// What was done, what it cost, what needs a decision, and the next command for each part.
import type { VNode } from "preact"
import type { Review } from "../../api/review.js"
import type { ReviewedPart } from "../../api/review-part.js"
import {
  costText,
  diffstatText,
  heldUp,
  isNotable,
  linesText,
  namer,
  needsNextStep,
  remarksOn,
  SECTIONS,
  tallyText,
} from "../../api/review-words.js"
import { capitalized } from "../../api/words.js"
import type { LoopView } from "../views.js"
import { NoteForm } from "./answer.js"
import { Diff } from "./diff.js"
import { Badge, Card, Command, Fold, Pending, Prose, Sentence, useFirst } from "./pieces.js"
import { Link } from "./route.js"
import { bundle, useLoaded } from "./source.js"
import { count, figure, stateBadge } from "./words.js"

interface PartContext {
  nameOf(part: ReviewedPart): string
  held: Map<string, ReviewedPart[]>
}

const FIRST_PARTS = 20
const OPEN_PARTS = 5
const FIRST_FILES = 10

export function ReviewPage({ loop }: { loop: LoopView }): VNode {
  // A review reads every part's history, so it is read again for news and not for every step of a run.
  const version = [loop.history, loop.standing, loop.round, loop.followUps.length, loop.question?.id].join()
  const loaded = useLoaded<Review>(`loops/${loop.id}/review`, version)
  const review = loaded.data
  if (!review) return <Pending of={loaded} />
  const { parts, files, git, next, lost, kind } = review
  const alone = kind === "loop" ? parts[0] : undefined
  const context = { nameOf: namer(parts), held: heldUp(parts) }
  const commit = git?.commit ?? alone?.commit
  const places = [git?.branch && `Branch ${git.branch}`, commit && `Commit ${commit.slice(0, 7)}`, git?.pullRequest]
  return (
    <>
      <Card title={alone ? (review.parent ? alone.name : "Review") : tallyText(parts)}>
        <ul class="facts">
          {[capitalized(diffstatText(files)), ...places].map((fact) => fact && <li key={fact}>{fact}</li>)}
        </ul>
        {lost.length > 0 && <Losses lost={lost} id={review.id} />}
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

function Losses({ lost, id }: Pick<Review, "lost" | "id">): VNode {
  const [shown, more] = useFirst(lost, OPEN_PARTS)
  return (
    <>
      {shown.map(({ what, how, save }) => (
        <div key={what} class="part">
          <Remark label="Destroyed by a run" text={`${what} (${how})`} />
          {!bundle && <Command text={`loop restore ${save} --loop ${id}`} />}
        </div>
      ))}
      {more}
    </>
  )
}

function Section({ title, parts, ...context }: PartContext & { title: string; parts: ReviewedPart[] }): VNode | null {
  const standsOut = (part: ReviewedPart): boolean => part.needs === "decide" || isNotable(part)
  const [shown, more] = useFirst([...parts.filter(standsOut), ...parts.filter((part) => !standsOut(part))], FIRST_PARTS)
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
      {more}
    </section>
  )
}

function Title({ part, nameOf }: PartContext & { part: ReviewedPart }): VNode {
  const { id, state, needs, parked, commit, files, skippedFor } = part
  const again = needs === "open" && (parked || state === "waiting")
  const facts = [
    parked && "parked",
    skippedFor && `needs ${skippedFor.split(" › ").at(-1)}`,
    needs === "nothing" && commit?.slice(0, 7),
    id && diffstatText(files),
    id && costText(part),
  ]
  return (
    <span class="part-title">
      <Badge of={again ? ["To be taken up", "idle"] : stateBadge(state === "pending" ? "new" : state)} />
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
