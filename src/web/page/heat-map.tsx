import type { VNode } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"
import type { Dissent, Scorecard } from "../../api/types.js"
import { attemptName } from "../../api/words.js"
import type { AttemptLine } from "../views.js"
import { DissentLine } from "./dissent.js"
import { Card, Mark } from "./pieces.js"
import { attemptMark, figure } from "./words.js"

const COLUMNS = 12
const SHADES = 4

/** Rows by rounds. A long history shows the scored rounds around the chosen one. */
export function HeatMap({
  card,
  attempts,
  chosen,
}: {
  card: Scorecard
  attempts: AttemptLine[]
  chosen: number
}): VNode {
  const pane = useRef<HTMLElement>(null)
  const scored = attempts.flatMap((_, index) => (card.rows.some(({ scores }) => scores[index] !== null) ? index : []))
  const end = Math.max(COLUMNS, scored.findLastIndex((index) => index <= chosen) + 1 + COLUMNS / 2)
  const columns = scored.slice(0, end).slice(-COLUMNS)
  const { minScore = 8 } = card
  const current = scored.findLast((index) => index <= chosen)
  const dissent = current === undefined ? undefined : card.dissent[current]
  useLayoutEffect(() => {
    const header = pane.current?.querySelector<HTMLElement>("th.chosen") ?? pane.current?.querySelector("th:last-child")
    if (pane.current && header)
      pane.current.scrollLeft = header.offsetLeft + header.offsetWidth - pane.current.clientWidth
  }, [chosen, scored.length])
  return (
    <Card title="Scorecard">
      <p class="small">
        {card.id}. Each cell is the judges' mean
        {scored.length > COLUMNS && `; ${COLUMNS} of ${scored.length} scorings are shown`}.
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a pane that scrolls must be reachable by keyboard */}
      <section class="pane" tabIndex={0} aria-label={card.id} ref={pane}>
        <table class="heat">
          <thead>
            <tr>
              <th scope="col">Round</th>
              {columns.map((index) => (
                <th
                  key={index}
                  scope="col"
                  class={`${index === chosen ? "chosen" : ""} ${attempts[index]?.rolledBack ? "discarded" : ""}`}
                  title={attemptName(attempts[index] as AttemptLine)}
                >
                  {attemptMark(attempts[index] as AttemptLine)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {card.rows.map(({ name, scores }) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {columns.map((index) => (
                  <Cell
                    key={index}
                    row={name}
                    score={scores[index] ?? null}
                    minScore={minScore}
                    dissent={card.dissent[index]}
                  />
                ))}
              </tr>
            ))}
          </tbody>
          <tfoot>
            <tr>
              <th scope="row">The judges' vote</th>
              {columns.map((index) => (
                <td key={index}>
                  <Mark status={card.statuses[index] ?? "open"} />
                </td>
              ))}
            </tr>
          </tfoot>
        </table>
      </section>
      {dissent && <DissentLine dissent={dissent} when={attemptName(attempts[current as number] as AttemptLine)} />}
    </Card>
  )
}

function Cell(props: { row: string; score: number | null; minScore: number; dissent?: Dissent }): VNode {
  const { row, score, minScore, dissent } = props
  if (score === null) return <td>–</td>
  const text = figure(score, minScore)
  const low = dissent?.objections.flatMap(({ judge, under }) =>
    under.flatMap(([name, own]) => (name === row ? `${judge} gave ${own}` : [])),
  )
  if (dissent && low?.length) {
    return (
      <td class={`disputed ${dissent.passed ? "over-1" : "under-1"}`} title={low.join(", ")}>
        {text}
      </td>
    )
  }
  const shade =
    score >= minScore
      ? score >= (minScore + 10) / 2
        ? "over-2"
        : "over-1"
      : `under-${Math.min(SHADES, Math.ceil(((minScore - score) / minScore) * (SHADES + 1)))}`
  return <td class={shade}>{text}</td>
}
