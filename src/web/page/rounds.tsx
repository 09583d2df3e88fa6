import type { VNode } from "preact"
import { useRef } from "preact/hooks"
import { attemptName, dollars, formatDuration } from "../../api/words.js"
import type { AttemptLine, AttemptView, EarlierImage, LoopView } from "../views.js"
import { Diagnostics } from "./diagnostics.js"
import { Diff } from "./diff.js"
import { Evidence } from "./evidence.js"
import { Badge, Pending } from "./pieces.js"
import { go, type Route } from "./route.js"
import { bundle, imageUrl, useLoaded } from "./source.js"
import { WhoTookPart } from "./took-part.js"
import { type LiveEvents, Transcript } from "./transcript.js"
import { moment, OUTCOMES } from "./words.js"

interface Props {
  loop: LoopView
  route: Route
  chosen: number
  choose(index: number): void
  live?: LiveEvents
}

const PRUNED_IMAGES = "Any images of this round were pruned."
const TABS = {
  verdict: "Verdict",
  diagnostics: "Diagnostics",
  diff: "Diff",
  screenshots: "Screenshots",
  transcript: "Transcript",
}

/** One attempt at a time, with a way to reach the others. */
export function Rounds({ loop, route, chosen, choose, live }: Props): VNode {
  const line = loop.attempts[chosen] as AttemptLine
  const path = `loops/${loop.id}/attempts/${chosen}`
  const latest = chosen === loop.attempts.length - 1
  const attempt = useLoaded<AttemptView>(path, latest ? loop : loop.history)
  const view = attempt.data
  const has = { diagnostics: view?.checks.some(({ diagnostics }) => diagnostics), screenshots: view?.images.length }
  const tabs = Object.entries(TABS).filter(
    ([tab]) => !(tab in has) || has[tab as keyof typeof has] || route.tab === tab,
  )
  const working = latest && loop.standing === "running"
  const tab = route.tab && route.tab in TABS ? route.tab : working ? "transcript" : "verdict"
  // The next round, or the run's end, must not take a transcript from somebody who is reading it.
  const unpinned = useRef<Route>(undefined)
  const onReading = (isReading: boolean): void => {
    const back = unpinned.current
    unpinned.current = isReading && working ? route : undefined
    if (isReading && working) go({ ...route, attempt: chosen, tab: "transcript" })
    else if (back && working && route.attempt === chosen) go(back)
  }
  return (
    <section class="card" id="round">
      <div class="heading">
        <div>
          <div class="title">
            <h2>{attemptName(line)}</h2>
            <Badge of={line.outcome === "under way" && working ? ["Under way", "busy"] : OUTCOMES[line.outcome]} />
            {line.rolledBack && <Badge of={["Rolled back", "ask"]} />}
            {loop.kept === chosen && <Badge of={["Best, and kept", "good"]} />}
          </div>
          <ul class="facts small">
            <li>{view && moment(view.startedAt)}</li>
            {view?.endedAt && <li>{formatDuration(view.endedAt - view.startedAt)}</li>}
            {view && view.usd > 0 && <li>{dollars(view.usd)}</li>}
          </ul>
        </div>
        <Picker loop={loop} chosen={chosen} choose={choose} />
      </div>
      {view && <WhoTookPart attempt={view} />}
      <div class="tabs">
        {tabs.map(([name, label]) => (
          <button key={name} type="button" aria-pressed={name === tab} onClick={() => go({ ...route, tab: name })}>
            {label}
          </button>
        ))}
      </div>
      {tab === "transcript" && view?.pruned ? (
        <p class="empty">This round's transcript was pruned.</p>
      ) : tab === "transcript" ? (
        <Transcript
          key={`${loop.history} ${line.round}`}
          loop={loop}
          round={line.round}
          live={live}
          onReading={onReading}
        />
      ) : !view ? (
        <Pending of={attempt} />
      ) : tab === "diff" ? (
        <Diff
          key={chosen}
          path={`${path}/diff`}
          tree={`${view.tree} ${latest && loop.standing} ${Boolean(view.claim)}`}
        />
      ) : tab === "diagnostics" ? (
        <Diagnostics key={chosen} path={`${path}/diagnostics`} attempt={view} />
      ) : tab === "screenshots" ? (
        <Screenshots id={loop.id} attempt={view} />
      ) : (
        <Evidence key={chosen} attempt={view} />
      )}
    </section>
  )
}

function Picker({ loop: { attempts, kept }, chosen, choose }: Pick<Props, "loop" | "chosen" | "choose">): VNode {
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
              {line.kind === "round" && (line.rolledBack ? ", rolled back" : index === kept && ", kept")}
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
  if (attempt.pruned) return <p class="empty">{PRUNED_IMAGES}</p>
  if (attempt.images.length === 0) return <p class="empty">The judges were shown no images here.</p>
  const shot = (path: string, of?: EarlierImage): VNode => {
    const caption = of?.attempt ?? "Before"
    const url = of?.name && imageUrl(id, of.round, of.name)
    const image = <img src={url} alt={`${path}, ${caption}`} loading="lazy" />
    const absent = of?.pruned ? PRUNED_IMAGES : "Left out, to keep the file small."
    return (
      <figure>
        <figcaption class="small">{caption}</figcaption>
        {!url ? (
          <p class="empty">{of ? absent : "No earlier one."}</p>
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
      {attempt.images.map(({ name, path, before }) => (
        <div key={name} class="shots">
          <h3>{path}</h3>
          {(before || attempt.round > 0) && shot(path, before)}
          {shot(path, { attempt: attemptName(attempt), round: attempt.round, name, pruned: false })}
        </div>
      ))}
    </>
  )
}
