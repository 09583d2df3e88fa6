import { parsePatch } from "diff"
import type { ComponentChildren, VNode } from "preact"
import { useMemo, useState } from "preact/hooks"
import type { ListedFile, PageDiff } from "../../api/types.js"
import { folded } from "../search.js"
import { Fold, Pending, useFirst } from "./pieces.js"
import { useLoaded } from "./source.js"
import { count, figure } from "./words.js"

/** Files start open until this many lines are showing, and only among the first few. */
const OPEN = { lines: 600, files: 12 }
const FIRST_FILES = 100
const FILTER_FROM = 20
const PAGE_LINES = 2000
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "[": "hunk", "\\": "hunk" }

/** The change that `path` answers with. It is loaded again when `tree` changes. */
export function Diff({ path, tree }: { path: string; tree: string }): VNode {
  const diff = useLoaded<PageDiff>(path, tree)
  if (!diff.data) return <Pending of={diff} />
  const { patch, missing, files } = diff.data
  if (missing) return <p class="empty">{missing}</p>
  if (!files) return <Patch patch={patch} />
  return <Files files={files} linesOf={({ key }) => <LoadedLines path={`${path}/${key}`} tree={tree} />} />
}

/** A patch that is at hand. */
export function Patch({ patch }: { patch: string }): VNode {
  const files = useMemo(() => filesOf(patch), [patch])
  if (files.length === 0) return <p class="empty">No file changed.</p>
  const cut = /^\[Cut: .*\]$/m.exec(patch)?.[0]
  return (
    <>
      {cut && <p class="small">{cut}</p>}
      <Files files={files} linesOf={({ hunks }) => <Lines hunks={hunks} />} />
    </>
  )
}

function Files<T extends ListedFile>({ files, linesOf }: { files: T[]; linesOf(file: T): ComponentChildren }): VNode {
  const [filter, setFilter] = useState("")
  const matching = filter ? files.filter(({ path }) => folded(path).includes(folded(filter.trim()))) : files
  const [shown, more] = useFirst(matching, FIRST_FILES)
  const total = (side: "added" | "removed"): number => matching.reduce((sum, file) => sum + (file[side] ?? 0), 0)
  let room = OPEN.lines
  return (
    <>
      {files.length > 1 && (
        <div class="heading">
          <p class="small diff-total">
            {filter && `${figure(matching.length)} of `}
            {count(files.length, "file")} <Counts added={total("added")} removed={total("removed")} />
          </p>
          {files.length >= FILTER_FROM && (
            <input
              type="search"
              aria-label="Filter files"
              placeholder="Filter by path"
              value={filter}
              onInput={(event) => setFilter(event.currentTarget.value)}
            />
          )}
        </div>
      )}
      <ul class="boxed diff" hidden={shown.length === 0}>
        {shown.map((file, n) => {
          const lines = (file.added ?? 0) + (file.removed ?? 0)
          room -= lines
          return (
            <li key={file.key}>
              <Fold summary={<Title file={file} />} open={lines > 0 && room > 0 && n < OPEN.files}>
                {linesOf(file)}
              </Fold>
            </li>
          )
        })}
      </ul>
      {more}
    </>
  )
}

function Title({ file }: { file: ListedFile }): VNode {
  const { path, status, renamedFrom, newMode, binary, added, removed = 0 } = file
  const notes = [
    { added: "new file", deleted: "deleted file", changed: newMode && `new mode ${newMode}` }[status],
    renamedFrom && `rename from ${renamedFrom}`,
    binary ? "Binary" : added === undefined && "lines not counted",
  ].filter(Boolean)
  return (
    <span>
      <code>{path}</code>{" "}
      <span class="small">
        {added !== undefined && <Counts added={added} removed={removed} />} {notes.join(", ")}
      </span>
    </span>
  )
}

function Counts({ added, removed }: { added: number; removed: number }): VNode {
  return (
    <>
      <span class="good">+{figure(added)}</span> <span class="bad">−{figure(removed)}</span>
    </>
  )
}

function LoadedLines({ path, tree }: { path: string; tree: string }): VNode {
  const loaded = useLoaded<{ hunks: string }>(path, tree)
  return loaded.data ? <Lines hunks={loaded.data.hunks} /> : <Pending of={loaded} />
}

function Lines({ hunks }: { hunks: string }): VNode {
  const lines = useMemo(() => hunks.replace(/\n$/, "").split("\n"), [hunks])
  const [most, setMost] = useState(PAGE_LINES)
  if (!hunks) return <p class="small no-lines">It has no lines to show.</p>
  return (
    <>
      <pre>
        {lines.slice(0, most).map((line, index) => (
          <span key={index} class={KINDS[line[0] ?? ""]}>
            {line}
          </span>
        ))}
      </pre>
      {lines.length > most && (
        <button type="button" class="plain" onClick={() => setMost(2 * most)}>
          Show more lines ({figure(lines.length - most)} left)
        </button>
      )}
    </>
  )
}

/** The hunks stay text: cutting and redaction leave them with other lengths than they state, which a parser refuses. */
function filesOf(patch: string): (ListedFile & { hunks: string })[] {
  const parts = patch.split(/(?<=^|\n)(?=diff --git )/).filter((part) => part.startsWith("diff"))
  return parts.map((part) => {
    const [file] = parsePatch(part.split(/\n(?=--- |\[)/, 1).join())
    const hunks = /\n((?:@@|\[).*)$/s.exec(part)?.[1]?.replace(/^\[Cut: .*\]\n?/m, "") ?? ""
    const counted = (sign: string): number => hunks.split("\n").filter((line) => line.startsWith(sign)).length
    const path = file?.newFileName?.slice(2) ?? ""
    const status = file?.isCreate ? "added" : file?.isDelete ? "deleted" : "changed"
    const isCut = hunks.startsWith("[") || hunks.includes("\n[")
    return {
      ...{ key: `${status} ${path}`, path, status, hunks, newMode: file?.newMode, binary: file?.isBinary },
      renamedFrom: file?.isRename ? file.oldFileName?.slice(2) : undefined,
      ...(!file?.isBinary && !isCut && { added: counted("+"), removed: counted("-") }),
    }
  })
}
