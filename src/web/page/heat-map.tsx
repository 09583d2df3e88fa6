import type { VNode } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"
import type { Scorecard } from "../../api/types.js"
import { attemptName } from "../../api/words.js"
import type { AttemptLine } from "../views.js"
import { Card } from "./pieces.js"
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
                  class={index === chosen ? "chosen" : ""}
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
                  <Cell key={index} score={scores[index] ?? null} minScore={minScore} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </section>
    </Card>
  )
}

function Cell({ score, minScore }: { score: number | null; minScore: number }): VNode {
  if (score === null) return <td>–</td>
  const shade =
    score >= minScore
      ? score >= (minScore + 10) / 2
        ? "over-2"
        : "over-1"
      : `under-${Math.min(SHADES, Math.ceil(((minScore - score) / minScore) * (SHADES + 1)))}`
  return <td class={shade}>{figure(score)}</td>
}
