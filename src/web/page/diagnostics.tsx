// What compilers and linters reported in one attempt, by file.
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { folded } from "../search.js"
import type { AttemptView, CheckDiagnostics } from "../views.js"
import { Fold, Pending, useFirst } from "./pieces.js"
import { useLoaded } from "./source.js"
import { count, figure } from "./words.js"

type FileEntry = NonNullable<CheckDiagnostics["files"]>[number]

const FIRST_FILES = 20
const FIRST_LISTED = 50
/** Files start open until this many diagnostics are showing. */
const OPEN_LISTED = 12

export function Diagnostics({ path, attempt }: { path: string; attempt: AttemptView }): VNode {
  const loaded = useLoaded<{ checks: CheckDiagnostics[] }>(path, `${attempt.tree} ${attempt.checks.length}`)
  if (!loaded.data) return <Pending of={loaded} />
  const { checks } = loaded.data
  if (checks.length === 0) return <p class="empty">No errors or warnings were reported here.</p>
  const absent = attempt.pruned ? "This round's list by file was pruned." : "No list by file was kept."
  return (
    <div class="evidence">
      {checks.map((check) => (
        <OfCheck key={check.check} check={check} absent={absent} />
      ))}
    </div>
  )
}

function OfCheck({
  check: { check, counts, before, files },
  absent,
}: {
  check: CheckDiagnostics
  absent: string
}): VNode {
  const [filter, setFilter] = useState("")
  const wanted = folded(filter.trim())
  const matches = ({ file, listed }: FileEntry): boolean =>
    folded([file, ...listed.map(({ code }) => code)].join(" ")).includes(wanted)
  const [shown, more] = useFirst(wanted ? (files ?? []).filter(matches) : (files ?? []), FIRST_FILES)
  const named = (files ?? []).reduce((sum, { errors, warnings }) => sum + errors + warnings, 0)
  const unnamed = counts.errors + counts.warnings - named
  let room = OPEN_LISTED
  return (
    <div class="diagnosed">
      <h3>
        {check}, from {counts.from}
      </h3>
      <div class="heading">
        <ul class="tallies">
          <Tally noun="error" now={counts.errors} before={before?.errors} since={before?.attempt} />
          <Tally noun="warning" now={counts.warnings} before={before?.warnings} since={before?.attempt} />
        </ul>
        {files && files.length > FIRST_FILES && (
          <input
            type="search"
            aria-label={`Filter the diagnostics of ${check}`}
            placeholder="Filter by file or rule"
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        )}
      </div>
      {counts.masked && <p class="small">These errors keep the tool from looking for others, so there may be more.</p>}
      {!files && <p class="small">{absent}</p>}
      {wanted && shown.length === 0 && <p class="small">No file matches.</p>}
      <ul class="boxed" hidden={shown.length === 0}>
        {shown.map((file) => {
          room -= file.listed.length
          return (
            <li key={file.file}>
              <OfFile file={file} open={room >= 0} />
            </li>
          )
        })}
      </ul>
      {more}
      {files && unnamed > 0 && <p class="small">{figure(unnamed)} more are counted, and not listed here.</p>}
    </div>
  )
}

function Tally(props: { noun: string; now: number; before?: number; since?: string }): VNode | null {
  const { noun, now, before = now, since } = props
  if (now + before === 0) return null
  const change =
    now === before ? "as many as in" : `${figure(Math.abs(now - before))} ${now < before ? "fewer" : "more"} than in`
  return (
    <li>
      <strong>{figure(now)}</strong> {now === 1 ? noun : `${noun}s`}
      {since && (
        <span class={`small block ${now < before ? "good" : now > before ? "bad" : ""}`}>
          {change} {since.toLowerCase().replace(/^(?!round)/, "the ")}
        </span>
      )}
    </li>
  )
}

function OfFile({ file: { file, errors, warnings, listed }, open }: { file: FileEntry; open: boolean }): VNode {
  const [shown, more] = useFirst(listed, FIRST_LISTED)
  const left = errors + warnings - listed.length
  const summary = (
    <span>
      {file ? <code>{file}</code> : "In no file"}{" "}
      <span class="small file-counts">
        {errors > 0 && <span class="bad">{count(errors, "error")}</span>}{" "}
        {warnings > 0 && <span class="ask">{count(warnings, "warning")}</span>}
      </span>
    </span>
  )
  return (
    <Fold summary={summary} open={open}>
      <ul class="reported">
        {shown.map(({ severity, code, message, line, column }, n) => (
          <li key={n}>
            <code class="muted">{[line, column].filter(Boolean).join(":")}</code>
            <span class="prose">
              <span class={severity === "error" ? "bad" : "ask"}>{[severity, code].filter(Boolean).join(" ")}</span>{" "}
              {message}
            </span>
          </li>
        ))}
      </ul>
      {more}
      {left > 0 && !more && <p class="small">And {figure(left)} more. Run the check to see them all.</p>}
    </Fold>
  )
}
