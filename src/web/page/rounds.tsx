import type { VNode } from "preact"
import { attemptName, dollars, formatDuration } from "../../api/words.js"
import type { AttemptLine, AttemptView, LoopView } from "../views.js"
import { Diff } from "./diff.js"
import { Evidence } from "./evidence.js"
import { Badge, Pending } from "./pieces.js"
import { go, type Route } from "./route.js"
import { bundle, imageUrl, useLoaded } from "./source.js"
import { type LiveEvents, Transcript } from "./transcript.js"
import { moment, OUTCOMES } from "./words.js"

interface Props {
  loop: LoopView
  route: Route
  chosen: number
  choose(index: number): void
  live?: LiveEvents
}

const TABS = { verdict: "Verdict", diff: "Diff", screenshots: "Screenshots", transcript: "Transcript" }

/** One attempt at a time, with a way to reach the others. */
export function Rounds({ loop, route, chosen, choose, live }: Props): VNode {
  const line = loop.attempts[chosen] as AttemptLine
  const path = `loops/${loop.id}/attempts/${chosen}`
  const latest = chosen === loop.attempts.length - 1
  const attempt = useLoaded<AttemptView>(path, latest ? loop : loop.history)
  const view = attempt.data
  const tabs = Object.entries(TABS).filter(([tab]) => tab !== "screenshots" || view?.images.length || route.tab === tab)
  const working = latest && loop.standing === "running"
  const tab = route.tab && route.tab in TABS ? route.tab : working ? "transcript" : "verdict"
  return (
    <section class="card" id="round">
      <div class="heading">
        <div>
          <div class="title">
            <h2>{attemptName(line)}</h2>
            <Badge of={line.outcome === "under way" && working ? ["Under way", "busy"] : OUTCOMES[line.outcome]} />
            {line.rolledBack && <Badge of={["Rolled back", "ask"]} />}
          </div>
          <ul class="facts small">
            <li>{view && moment(view.startedAt)}</li>
            {view?.endedAt && <li>{formatDuration(view.endedAt - view.startedAt)}</li>}
            {view && view.usd > 0 && <li>{dollars(view.usd)}</li>}
          </ul>
        </div>
        <Picker attempts={loop.attempts} chosen={chosen} choose={choose} />
      </div>
      <div class="tabs">
        {tabs.map(([name, label]) => (
          <button key={name} type="button" aria-pressed={name === tab} onClick={() => go({ ...route, tab: name })}>
            {label}
          </button>
        ))}
      </div>
      {tab === "transcript" ? (
        <Transcript key={line.round} loop={loop} round={line.round} live={live} />
      ) : !view ? (
        <Pending of={attempt} />
      ) : tab === "diff" ? (
        <Diff key={chosen} path={`${path}/diff`} tree={`${view.tree} ${latest && loop.standing} ${Boolean(view.claim)}`} />
      ) : tab === "screenshots" ? (
        <Screenshots id={loop.id} attempt={view} />
      ) : (
        <Evidence key={chosen} attempt={view} />
      )}
    </section>
  )
}

function Picker({ attempts, chosen, choose }: Pick<Props, "chosen" | "choose"> & { attempts: AttemptLine[] }): VNode {
  return (
    <div class="buttons picker">
      <button type="button" aria-label="Earlier round" disabled={chosen === 0} onClick={() => choose(chosen - 1)}>
        ‹
      </button>
      <select aria-label="Round" value={chosen} onChange={(event) => choose(Number(event.currentTarget.value))}>
        {attempts
          .map((line, index) => (
            <option key={index} value={index}>
              {line.kind === "again"
                ? `Again, round ${line.round}`
                : line.kind === "baseline"
                  ? "Baseline"
                  : attemptName(line)}
            </option>
          ))
          .reverse()}
      </select>
      <button
        type="button"
        aria-label="Later round"
        disabled={chosen === attempts.length - 1}
        onClick={() => choose(chosen + 1)}
      >
        ›
      </button>
    </div>
  )
}

function Screenshots({ id, attempt }: { id: string; attempt: AttemptView }): VNode {
  if (attempt.images.length === 0) return <p class="empty">The judges were shown no images in this round.</p>
  const shot = (name: string, round: number | undefined): VNode => {
    const caption = round === undefined ? "Before" : round === 0 ? "Baseline" : `Round ${round}`
    const url = round === undefined ? undefined : imageUrl(id, round, name)
    const image = <img src={url} alt={`${name}, ${caption}`} loading="lazy" />
    return (
      <figure>
        <figcaption class="small">{caption}</figcaption>
        {!url ? (
          <p class="empty">{round === undefined ? "No earlier one." : "Left out, to keep the file small."}</p>
        ) : bundle ? (
          image
        ) : (
          <a href={url} target="_blank" rel="noreferrer">
            {image}
          </a>
        )}
      </figure>
    )
  }
  return (
    <>
      {attempt.images.map(({ name, previous }) => (
        <div key={name} class="shots">
          <h3>{name}</h3>
          {attempt.round > 0 && shot(name, previous)}
          {shot(name, attempt.round)}
        </div>
      ))}
    </>
  )
}
