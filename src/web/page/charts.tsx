import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { attemptName, dollars } from "../../api/words.js"
import type { AttemptLine, LoopView, Series } from "../views.js"
import { DissentLine } from "./dissent.js"
import { Card } from "./pieces.js"
import { exactFigure, figure } from "./words.js"

interface PickProps {
  chosen: number
  choose(index: number): void
}

const MOST_DOTS = 40
const KINDS: Partial<Record<Series["kind"], string>> = {
  metric: "Metric",
  score: "Score",
  progress: "Judges' estimate",
}

/** One small chart for each number, since their scales have nothing in common. */
export function Charts({ loop, ...choice }: { loop: LoopView } & PickProps): VNode | null {
  if (loop.series.length === 0) return null
  return (
    <Card title="Progress">
      <div class="charts">
        {loop.series.map((series) => (
          <Chart key={series.label} series={series} loop={loop} {...choice} />
        ))}
      </div>
    </Card>
  )
}

function Chart({
  series,
  loop: { attempts, kept },
  chosen,
  choose,
}: { series: Series; loop: LoopView } & PickProps): VNode {
  const [hovered, setHovered] = useState<number>()
  const { values, target, max, kind, label } = series
  const points = values.flatMap((value, index) => (value === null ? [] : [{ index, value }]))
  const known = [...points.map(({ value }) => value), ...(target === undefined ? [] : [target])]
  const [low, high] = [Math.min(0, ...known), Math.max(max ?? -Infinity, ...known)]
  const x = (index: number): number => (values.length > 1 ? (100 * index) / (values.length - 1) : 50)
  const y = (value: number): number => 100 - (100 * (value - low)) / (high - low || 1)
  const place = ({ index, value }: (typeof points)[number]): string => `${x(index).toFixed(2)},${y(value).toFixed(2)}`
  const indexAt = ({ clientX, currentTarget }: PointerEvent): number => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect()
    return Math.round(Math.min(1, Math.max(0, (clientX - left) / width)) * (values.length - 1))
  }
  // Money stays spent. Any other number of a round that was rolled back is off the line.
  const isSpend = kind === "spend"
  const discarded = points.filter(({ index }) => !isSpend && attempts[index]?.rolledBack)
  const standing = points.filter(({ index }) => isSpend || !attempts[index]?.rolledBack)
  const [first, last] = [standing[0], standing.at(-1)]
  const asked = hovered ?? (isSpend && chosen === kept ? values.length - 1 : chosen)
  const current = points.find(({ index }) => index === asked) ?? standing.findLast(({ index }) => index <= asked)
  const best = isSpend ? undefined : points.find(({ index }) => index === kept)
  const shown = (value: number, other?: number): string =>
    isSpend ? dollars(value) : figure(value, target, max, other)
  const dots = (some: typeof points): string => some.map((point) => `M${place(point)}h0`).join("")
  const attempt = current && (attempts[current.index] as AttemptLine)
  const fate = current && discarded.includes(current) ? ", rolled back" : current === best ? ", kept" : ""
  const dissent = current && series.dissent?.[current.index]
  const title = kind === "diagnostics" ? (label.includes(" (warnings from ") ? "Warnings" : "Errors") : KINDS[kind]
  const source = kind === "diagnostics" ? /s( from .*)\)$/.exec(label)?.[1] : ""
  const caption = title ? `${title}${source ?? ""}: ${/"(.+)"/.exec(label)?.[1] ?? label}` : label
  const line = `M${standing.map(place).join("L")}`
  return (
    <figure class={`chart ${kind}`}>
      <figcaption>
        <span class="small clipped" title={caption}>
          {caption}
        </span>
        <strong>{current ? shown(current.value, first?.value) : "–"}</strong>{" "}
        <span class="small">
          {max !== undefined && `of ${figure(max)} `}
          {target !== undefined && `needs ${series.better === "lower" ? "≤" : "≥"} ${exactFigure(target)}`}
        </span>
      </figcaption>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={first && last && `${label}: from ${shown(first.value)} to ${shown(last.value)}`}
        onPointerMove={(event) => setHovered(indexAt(event))}
        onPointerLeave={() => setHovered(undefined)}
        onPointerUp={(event) => choose(indexAt(event))}
      >
        <path class="axis" d="M0,100H100" />
        {first && <path class="area" d={`${line}V100H${x(first.index)}Z`} />}
        {target !== undefined && <path class="target" d={`M0,${y(target)}H100`} />}
        {best && <path class="kept" d={dots([best])} />}
        {first && <path class="line" d={line} />}
        {standing.length <= MOST_DOTS && <path class="dots" d={dots(standing)} />}
        <path class="discarded" d={dots(discarded)} />
        {current && <path class="current" d={dots([current])} />}
        <path class="discarded-hole" d={dots(discarded)} />
      </svg>
      <p class="small ends">
        <span>{first && `from ${shown(first.value, current?.value)}`}</span>
        <span>{attempt && `showing ${attemptName(attempt).toLowerCase()}${fate}`}</span>
      </p>
      {attempt && dissent && <DissentLine dissent={dissent} when={attemptName(attempt)} />}
    </figure>
  )
}
