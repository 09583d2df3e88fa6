import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import type { LoopEvent } from "../../api/types.js"
import { ago, dollars, spendText } from "../../api/words.js"
import type { LoopView, PartialMessage } from "../views.js"
import { useAfterAction } from "./action.js"
import { Answers, Situation } from "./answer.js"
import { Charts } from "./charts.js"
import { HeatMap } from "./heat-map.js"
import { useEvents } from "./live.js"
import { NoteForm } from "./note.js"
import { Badge, Card, Mark, Pending, Problem, Prose } from "./pieces.js"
import { ReceiptCard } from "./receipt.js"
import { ReviewPage } from "./review.js"
import { RolesCard } from "./roles.js"
import { Rounds } from "./rounds.js"
import { go, Link, type Route } from "./route.js"
import { Losses, SavesCard } from "./saves.js"
import { ServicesCard } from "./services.js"
import { bundle, useLoaded } from "./source.js"
import { Stages } from "./stages.js"
import { StopButton } from "./stop.js"
import { type LiveEvents, Now } from "./transcript.js"
import { count, folderOf, stateBadge } from "./words.js"

export function LoopPage({ id, route }: { id: string; route: Route }): VNode {
  const { loop, error, live } = useLoop(id)
  useEffect(() => {
    if (loop) document.title = `${stateBadge(loop.standing)[0]} · ${loop.title} · untilmet`
  }, [loop?.standing, loop?.title])
  if (!loop) {
    return (
      <>
        <BackLinks id={id} />
        <h1>{error ? "This loop cannot be read" : "Loop"}</h1>
        <Pending of={{ error }} />
      </>
    )
  }
  if (route.review) {
    return (
      <>
        <BackLinks id={id} reviewed />
        <Heading loop={loop} />
        <Problem text={error} />
        <ReviewPage loop={loop} />
      </>
    )
  }
  const aboutFiles = route.tab === "files"
  const last = loop.attempts.length - 1
  const leading = loop.attempts[last]?.rolledBack ? (loop.kept ?? last) : last
  const chosen = Math.min(route.attempt ?? leading, last)
  const choose = (index: number): void => go({ ...route, attempt: index === leading ? undefined : index })
  return (
    <>
      <BackLinks id={id} parent={loop.parent} />
      <Heading loop={loop} reviewable={loop.updatedAt > 0 && (!bundle || bundle.id === id)} />
      <Problem text={error} />
      <Situation loop={loop} />
      <Losses saves={loop.saves} />
      {loop.standing === "met" && !loop.parent && <ReceiptCard loop={loop} />}
      {loop.standing === "running" && !loop.stages && live && <Now live={live} />}
      <div class={loop.stages ? "columns whole" : "columns"}>
        <div class="side">
          <GoalCard loop={loop} />
          <Answers answers={loop.answers} />
          {!bundle && <NoteForm loop={loop} />}
        </div>
        <div class="body">
          {loop.stages && <Stages loop={loop} stages={loop.stages} />}
          <ServicesCard services={loop.services} />
          <Charts loop={loop} chosen={chosen} choose={choose} />
          {loop.scorecards.map((card) => (
            <HeatMap key={card.id} card={card} attempts={loop.attempts} chosen={chosen} />
          ))}
          {last >= 0 && <Rounds {...{ loop, route, chosen, choose, live }} />}
          {!bundle && !loop.stages && loop.worker && <RolesCard loop={loop} open={aboutFiles} />}
          <SavesCard saves={loop.saves} open={aboutFiles} />
        </div>
      </div>
    </>
  )
}

/** The loop as it changes, and its transcript from the round that was the latest when the page opened. */
function useLoop(id: string): { loop?: LoopView; error?: string; live?: LiveEvents } {
  const [version, setVersion] = useState(0)
  const { data, error } = useLoaded<LoopView>(`loops/${id}`, version)
  const [opened, setOpened] = useState<LoopView>()
  const [kept, setKept] = useState<LoopView>()
  const [live, setLive] = useState<LiveEvents>()
  useEffect(() => {
    if (!data) return
    setKept(data)
    if (opened) return
    setOpened(data)
    if (!bundle) setLive({ from: data.latest, events: [] })
  }, [data])
  const update = (change: (before: LiveEvents) => Partial<LiveEvents>): void =>
    setLive((before) => before && { ...before, ...change(before) })
  // What is sent to one part changes nothing that the stream of the whole would report.
  useAfterAction(() => setVersion((before) => before + 1))
  useEvents(`loops/${id}/events`, opened && `${opened.history}.${opened.latest}`, {
    change: () => setVersion((before) => before + 1),
    reset: () => setLive({ from: 0, events: [] }),
    draft: (draft: PartialMessage) => update(() => ({ draft })),
    transcript: (event: LoopEvent) =>
      update(({ events, from }) => {
        // Earlier rounds are whole by now, and are fetched if they are wanted.
        if (event.round > from + 1)
          return { from: event.round - 1, events: [...events.filter(({ round }) => round === event.round - 1), event] }
        events.push(event)
        return {}
      }),
  })
  return { loop: data ?? kept, error, live }
}

function BackLinks({ id, parent, reviewed }: { id: string; parent?: string; reviewed?: boolean }): VNode | null {
  if (bundle?.id === id && !reviewed) return null
  return (
    <nav class="trail" aria-label="Back">
      {!bundle && <Link to={{}}>‹ All loops</Link>}
      {parent && <Link to={{ id: parent }}>‹ All stages</Link>}
      {reviewed && <Link to={{ id }}>‹ Back to the loop</Link>}
    </nav>
  )
}

function Heading({ loop, reviewable }: { loop: LoopView; reviewable?: boolean }): VNode {
  const { limits, used } = loop
  const rounds = limits?.rounds
    ? ` (${used.rounds === loop.round ? "" : `${used.rounds} since it reopened, `}limit ${limits.rounds})`
    : ""
  const budget = limits?.usd
    ? ` (${used.usd === loop.usd ? "" : `${dollars(used.usd)} since it reopened, `}limit ${dollars(limits.usd)})`
    : ""
  return (
    <div class="heading">
      <div>
        <div class="title">
          <h1>{loop.title}</h1>
          <span role="status">
            <Badge of={stateBadge(loop.standing)} />
          </span>
        </div>
        <ul class="facts">
          <li title={loop.root}>{folderOf(loop.root)}</li>
          <li>{(loop.latest > loop.round ? `in round ${loop.latest}` : count(loop.round, "round")) + rounds}</li>
          <li>{spendText(loop.usd, loop.usdUnknown) + budget}</li>
          {!bundle && loop.updatedAt > 0 && <li>{ago(loop.updatedAt, 60_000)}</li>}
        </ul>
      </div>
      <div class="buttons">
        {reviewable && (
          <Link class="button" to={{ id: loop.id, review: true }}>
            Review
          </Link>
        )}
        {loop.running && !bundle && <StopButton id={loop.id} />}
      </div>
    </div>
  )
}

function GoalCard({ loop }: { loop: LoopView }): VNode | null {
  if (loop.stages || !loop.goal) return null
  const followUps = loop.followUps.filter(({ waits }) => !waits || bundle)
  return (
    <Card title="Goal">
      <Prose text={loop.goal} />
      {followUps.length > 0 && <h2>Follow-ups</h2>}
      {followUps.map(({ text }) => (
        <Prose key={text} text={text} />
      ))}
      {loop.bar.length > 0 && <h2>Bar</h2>}
      <ul class="marked">
        {loop.bar.map(({ id, status, summary }) => (
          <li key={id}>
            <Mark status={status} />
            <span>
              {id}
              <span class="small block">{summary}</span>
            </span>
          </li>
        ))}
      </ul>
      {loop.worker && (
        <dl class="pairs small">
          <dt>Worker</dt>
          <dd>{loop.worker}</dd>
          <dt>Judges</dt>
          <dd>{loop.judges.join(", ") || "none"}</dd>
        </dl>
      )}
    </Card>
  )
}
