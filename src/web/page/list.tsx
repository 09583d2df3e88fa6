import type { VNode } from "preact"
import { useEffect, useMemo, useState } from "preact/hooks"
import { ago, spendText } from "../../api/words.js"
import { matcherFor } from "../search.js"
import type { LoopList, LoopRow, RowState } from "../views.js"
import { useEvents } from "./live.js"
import { Badge, Pending, Sentence, useFirst } from "./pieces.js"
import { useKept } from "./place.js"
import { go, Link } from "./route.js"
import { load, useLoaded } from "./source.js"
import { count, figure, folderOf, stateBadge } from "./words.js"

const GROUPS: [title: string, standings: RowState[]][] = [
  ["Needs you", ["waiting", "answered"]],
  ["Running", ["running"]],
  ["Unreadable", ["unreadable"]],
  ["Stopped short", ["stalled", "budget", "rounds", "not-yet", "error", "interrupted", "yield", "cancel", "new"]],
  ["Settled", ["met", "impossible"]],
]
const FIRST_ROWS = 20

export function LoopListPage({ search }: { search: string }): VNode {
  const first = useLoaded<LoopList>("loops")
  const [changed, setChanged] = useState<Record<string, LoopRow | undefined>>({})
  const deeper = useDeeperMatches(search, changed)
  useEvents("events", first.data && String(first.data.revision), {
    loops: ({ loops, removed }: LoopList) =>
      setChanged((before) => ({ ...before, ...byId(loops), ...Object.fromEntries(removed.map((id) => [id])) })),
  })
  const all = useMemo(() => ({ ...byId(first.data?.loops ?? []), ...changed }), [first.data, changed])
  const listed = useMemo(() => matching(all, (row) => isTopLevel(row, all)), [all])
  const shown = useMemo(() => {
    const matches = matcherFor(search)
    return search.trim() ? matching(all, (row) => deeper.ids.has(row.id) || matches(row)) : listed
  }, [listed, search, deeper.ids])
  const waiting = listed.filter(({ standing }) => standing === "waiting").length
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}Loops · untilmet`
  }, [waiting])

  return (
    <>
      <div class="heading">
        <div>
          <h1>Loops</h1>
          <p class="muted" role="status">
            {first.data &&
              `${search.trim() && `${figure(shown.length)} of `}${count(listed.length, "loop")} on this machine`}
          </p>
        </div>
        <input
          type="search"
          aria-label="Search loops"
          placeholder="Search name, goal or folder"
          value={search}
          onInput={(event) => go({ search: event.currentTarget.value })}
        />
      </div>
      {!first.data && <Pending of={first} />}
      {first.data && shown.length === 0 && !deeper.pending && (
        <p class="card empty">
          {listed.length > 0 ? (
            "No loop matches."
          ) : (
            <Sentence text="No loop has run yet. Start one with `loop init`, then `loop run`." />
          )}
        </p>
      )}
      {GROUPS.map(([title, standings]) => (
        <Group key={title} title={title} rows={shown.filter(({ standing }) => standings.includes(standing))} />
      ))}
    </>
  )
}

export function Row({ row }: { row: LoopRow }): VNode {
  const telling = row.detail && !["running", "met", "yield", "cancel"].includes(row.standing)
  return (
    <Link class="row" to={{ id: row.id }}>
      <Badge of={stateBadge(row.standing)} />
      <span class="row-name">
        <strong>{row.title}</strong>{" "}
        {folderOf(row.root) !== row.title && (
          <span class="small" title={row.root}>
            {folderOf(row.root)}
          </span>
        )}
      </span>
      <span class="row-text" title={telling ? row.detail : row.goal}>
        {telling ? row.detail : row.goal}
      </span>
      {row.standing !== "unreadable" && (
        <>
          <Headway row={row} />
          <span class="row-cost">
            {count(row.round, "round")} · {spendText(row.usd, row.usdUnknown)}
          </span>
          <span class="row-time small">{row.updatedAt > 0 && ago(row.updatedAt, 60_000)}</span>
        </>
      )}
    </Link>
  )
}

function Headway({ row: { number, checks } }: { row: LoopRow }): VNode {
  const gain = number ? (number.last - number.first) * (number.better === "higher" ? 1 : -1) : 0
  return (
    <>
      <span class="row-number" title={number?.label}>
        {number && number.first !== number.last && (
          <span class="muted">{figure(number.first, number.last, number.target)} → </span>
        )}
        {number && (
          <strong class={gain > 0 ? "good" : gain < 0 ? "bad" : ""}>
            {figure(number.last, number.first, number.target)}
          </strong>
        )}
        {number?.kind === "diagnostics" && (
          <span class="muted">
            {" "}
            {number.label.includes(" (warnings from ") ? "warning" : "error"}
            {number.last !== 1 && "s"}
          </span>
        )}
        {number?.max !== undefined && <span class="muted"> of {number.max}</span>}
      </span>
      <span class="row-checks small">
        {checks.total > 0 && (
          <>
            <span class="meter">
              <span style={{ width: `${(100 * checks.passed) / checks.total}%` }} />
            </span>
            {checks.passed} of {count(checks.total, "check")}
          </>
        )}
      </span>
    </>
  )
}

function Group({ title, rows }: { title: string; rows: LoopRow[] }): VNode | null {
  const [shown, more] = useFirst(rows, FIRST_ROWS, title)
  if (rows.length === 0) return null
  return (
    <section class="group">
      <h2>
        {title} <span class="muted">{figure(rows.length)}</span>
      </h2>
      <ul class="rows">
        {shown.map((row) => (
          <li key={row.id}>
            <Row row={row} />
          </li>
        ))}
      </ul>
      {more}
    </section>
  )
}

/** The loops that match only by text which their rows leave out. The last answer stands until the next is in. */
function useDeeperMatches(search: string, version: unknown): { ids: Set<string>; pending: boolean } {
  const [found, setFound] = useKept("found", { search: "", ids: new Set<string>() })
  useEffect(() => {
    if (!search.trim()) return setFound({ search, ids: new Set() })
    let isWanted = true
    void load<{ ids: string[] }>(`search?${new URLSearchParams({ words: search })}`)
      // The page says for itself when the server cannot be reached.
      .catch(() => ({ ids: [] }))
      .then(({ ids }) => isWanted && setFound({ search, ids: new Set(ids) }))
    return () => {
      isWanted = false
    }
  }, [search, version])
  return { ids: found.ids, pending: found.search !== search }
}

/** A part is listed under its pipeline, unless that cannot be read. */
function isTopLevel({ parent }: LoopRow, all: Record<string, LoopRow | undefined>): boolean {
  return !parent || (all[parent]?.standing ?? "unreadable") === "unreadable"
}

function matching(all: Record<string, LoopRow | undefined>, matches: (row: LoopRow) => boolean): LoopRow[] {
  // Running loops would change places with every event.
  const time = ({ standing, updatedAt }: LoopRow): number => (standing === "running" ? 0 : updatedAt)
  return Object.values(all)
    .filter((row): row is LoopRow => row !== undefined && matches(row))
    .sort((a, b) => time(b) - time(a) || a.title.localeCompare(b.title))
}

function byId(rows: LoopRow[]): Record<string, LoopRow> {
  return Object.fromEntries(rows.map((row) => [row.id, row]))
}
