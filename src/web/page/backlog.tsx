// The items of a `for each`, of which there may be thousands: counted by state, searched, and shown a few at a time.
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { folded } from "../search.js"
import type { LoopView, Stage } from "../views.js"
import { useFirst } from "./pieces.js"
import { useKept } from "./place.js"
import { StageRow } from "./stage-row.js"
import { figure } from "./words.js"

/** In the order of the list: what needs a person comes first. */
const GROUPS = ["Needs you", "Stopped short", "Parked", "Running", "To do", "Skipped", "Met"] as const
type ItemGroup = (typeof GROUPS)[number]

interface Narrowing {
  group?: ItemGroup
  search: string
}

const FIRST_ITEMS = 25

export function Backlog({ loop, list, items }: { loop: LoopView; list: string; items: Stage[] }): VNode {
  const [narrowing, setNarrowing] = useKept<Narrowing>(`narrowing of ${list}`, { search: "" })
  // An item that has been acted on keeps its place, so that the result shows where the click was.
  const [held, setHeld] = useState<ReadonlyMap<string, ItemGroup>>(new Map())
  const narrow = (change: Partial<Narrowing>): void => {
    setNarrowing({ ...narrowing, ...change })
    setHeld(new Map())
  }
  const words = folded(narrowing.search).split(/\s+/).filter(Boolean)
  const found = items.filter(({ name }) => words.every((word) => folded(name).includes(word)))
  const listed = GROUPS.filter((group) => group === (narrowing.group ?? group)).flatMap((group) =>
    found.filter((item) => (held.get(item.path) ?? groupOf(item)) === group),
  )
  const [shown, more] = useFirst(listed, FIRST_ITEMS, `items of ${list}`)
  const choice = (group: ItemGroup | undefined, count: number): VNode | false =>
    (count > 0 || !group || group === narrowing.group) && (
      <button key={group} type="button" aria-pressed={group === narrowing.group} onClick={() => narrow({ group })}>
        {group ?? "All"} <span class="muted">{figure(count)}</span>
      </button>
    )
  return (
    <div class="backlog">
      <div class="heading">
        <div class="buttons choices">
          {choice(undefined, found.length)}
          {GROUPS.map((group) => choice(group, found.filter((item) => groupOf(item) === group).length))}
        </div>
        <input
          type="search"
          aria-label="Search items"
          placeholder="Search items"
          value={narrowing.search}
          onInput={(event) => narrow({ search: event.currentTarget.value })}
        />
      </div>
      {shown.length === 0 ? (
        <p class="empty">No item matches.</p>
      ) : (
        <ol class="rows">
          {shown.map((item) => (
            <li key={item.path}>
              <StageRow
                loop={loop}
                stage={item}
                onAction={() => held.has(item.path) || setHeld(new Map(held).set(item.path, groupOf(item)))}
              />
            </li>
          ))}
        </ol>
      )}
      {more}
    </div>
  )
}

function groupOf({ standing, parked }: Stage): ItemGroup {
  if (standing === "waiting") return "Needs you"
  if (standing === "running") return "Running"
  if (standing === "skipped") return "Skipped"
  if (standing === "answered" || parked?.retry) return "To do"
  if (parked) return "Parked"
  if (standing === "met") return "Met"
  return ["new", "not-yet", "yield", "cancel", "interrupted"].includes(standing) ? "To do" : "Stopped short"
}
