// Why an attempt got its verdict, in the order in which the bar is asked. The worker's own account comes last.

import type { ComponentChildren, VNode } from "preact"
import type { SeatResult } from "../../api/types.js"
import { formatDuration } from "../../api/words.js"
import type { AttemptView } from "../views.js"
import { Badge, Fold, Mark, Prose } from "./pieces.js"
import { exactFigure } from "./words.js"

const REQUESTS = {
  blocked: "It says that it is blocked",
  question: "It asks",
  dispute: "It says that a check is wrong",
}
const CUTS = { timeout: "Its turn was cut off by the time limit.", budget: "Its turn was cut off by the budget." }

export function Evidence({ attempt }: { attempt: AttemptView }): VNode {
  const { verdict, checks, findings, rulings, ballots, said, notices, plan, claim, pruned } = attempt
  const parts = [
    verdict?.ok && <Prose text={verdict.reason} />,
    listed("From people", said, (text) => <Prose text={text} />),
    listed("Notices", notices, (text) => <Prose text={text} />),
    listed("Checks", checks, (check) => <Check check={check} />),
    pruned && checks.length > 0 && <p class="small">This round's check output was pruned.</p>,
    listed("Integrity findings", findings, ({ message, detail }) => (
      <Fold summary={<Line mark="unknown" text={message} />}>
        <pre>{detail}</pre>
      </Fold>
    )),
    listed("Rulings", rulings, ({ allowed, by, subject, reason }) => (
      <>
        <Line
          mark={allowed ? "passed" : "failed"}
          text={subject}
          note={`${allowed ? "Allowed" : "Refused"} by ${by === "person" ? "a person" : "the judges"}`}
        />
        <Prose text={reason} />
      </>
    )),
    ...ballots.map(({ id, casts }) => listed(`Votes on: ${id}`, casts, (cast) => <Vote cast={cast} />)),
    plan && listed("The worker's plan", [plan], (text) => <Prose text={text} />),
    claim && <Claim claim={claim} />,
    verdict && !verdict.ok && (
      <Fold summary="The whole reason, as the worker gets it">
        <pre>{verdict.reason}</pre>
      </Fold>
    ),
  ].filter(Boolean)
  return parts.length > 0 ? <div class="evidence">{parts}</div> : <p class="empty">Nothing has been checked yet.</p>
}

export function Line({
  mark,
  text,
  note,
}: {
  mark: "passed" | "failed" | "unknown"
  text: string
  note?: string
}): VNode {
  return (
    <span class="marked-line">
      <Mark status={mark} />
      <span>
        {text}
        <span class="small block">{note}</span>
      </span>
    </span>
  )
}

function listed<T>(title: string, items: T[], show: (item: T) => ComponentChildren): VNode | false {
  return (
    items.length > 0 && (
      <div key={title}>
        <h3>{title}</h3>
        <ul class="boxed">
          {items.map((item, index) => (
            <li key={index}>{show(item)}</li>
          ))}
        </ul>
      </div>
    )
  )
}

function Check({ check: { id, status, summary, ms, output } }: { check: AttemptView["checks"][number] }): VNode {
  const line = <Line mark={status} text={id} note={[summary, formatDuration(ms)].filter(Boolean).join(" · ")} />
  if (!output.trim()) return line
  return (
    <Fold summary={line}>
      <pre>{output}</pre>
    </Fold>
  )
}

function Vote({ cast }: { cast: SeatResult }): VNode {
  const vote = "vote" in cast ? cast.vote : undefined
  const stand = !vote ? "No vote" : vote.ok ? "In favour" : vote.impossible ? "Impossible" : "Objects"
  const scores = Object.entries(vote?.scores ?? {})
  return (
    <div class="vote">
      <div class="title">
        <strong>{cast.judge}</strong>
        <Badge of={[stand, !vote ? "ask" : vote.ok ? "good" : "bad"]} />
        {vote?.score !== undefined && <span class="small">score {exactFigure(vote.score)} of 10</span>}
        {vote?.progress !== undefined && <span class="small">{exactFigure(vote.progress)}% of the way</span>}
      </div>
      <Prose text={"vote" in cast ? cast.vote.reason : cast.silence} />
      {vote?.evidence?.map(({ path, quote }) => (
        <blockquote key={path + quote} class="small">
          <code>{path}</code> <span class="prose">{quote}</span>
        </blockquote>
      ))}
      {scores.length > 0 && (
        <p class="small">{scores.map(([row, score]) => `${row}\u00a0${exactFigure(score)}`).join(" · ")}</p>
      )}
    </div>
  )
}

function Claim({ claim: { note, plea, cut } }: { claim: NonNullable<AttemptView["claim"]> }): VNode {
  return (
    <div class="claim">
      <div class="title">
        <h3>The worker's report</h3>
        <Badge of={["Unverified claim", "ask"]} />
      </div>
      <Prose text={note || "It left no report."} />
      {plea && <Prose text={`${REQUESTS[plea.kind]}: ${plea.text}`} />}
      {cut && <p class="small">{CUTS[cut]}</p>}
    </div>
  )
}
