import type { VNode } from "preact"
import { useMemo } from "preact/hooks"
import type { AttemptDiff } from "../../api/types.js"
import { Fold, Pending } from "./pieces.js"
import { useLoaded } from "./source.js"

interface FileDiff {
  name: string
  /** Such as "new file" or "rename from". */
  notes: string[]
  lines: string[]
}

/** Files start open until this many lines are showing. */
const OPEN_LINES = 600
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "[": "hunk", "\\": "hunk" }

export function Diff({ path, tree }: { path: string; tree: string }): VNode {
  const diff = useLoaded<AttemptDiff>(path, tree)
  const files = useMemo(() => filesOf(diff.data?.patch ?? ""), [diff.data])
  if (!diff.data) return <Pending of={diff} />
  if (files.length === 0) return <p class="empty">{diff.data.missing ?? "No file changed."}</p>
  const cut = /^\[Cut: .*\]$/m.exec(diff.data.patch)?.[0]
  let room = OPEN_LINES
  return (
    <>
      {cut && <p class="small">{cut}</p>}
      <ul class="boxed diff">
        {files.map((file) => {
          room -= file.lines.length
          return (
            <li key={file.name}>
              <File file={file} open={room > 0} />
            </li>
          )
        })}
      </ul>
    </>
  )
}

function File({ file: { name, notes, lines }, open }: { file: FileDiff; open: boolean }): VNode {
  const counted = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length
  const summary = (
    <span>
      <code>{name}</code>{" "}
      <span class="small">
        <span class="good">+{counted("+")}</span> <span class="bad">−{counted("-")}</span> {notes.join(", ")}
      </span>
    </span>
  )
  return (
    <Fold summary={summary} open={open && lines.length > 0}>
      <pre>
        {lines.map((line, index) => (
          <span key={index} class={KINDS[line[0] ?? ""]}>
            {line}
          </span>
        ))}
      </pre>
    </Fold>
  )
}

function filesOf(patch: string): FileDiff[] {
  return patch
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .map((part) => {
      const [names = "", ...rest] = part.replace(/\n$/, "").split("\n")
      const start = rest.findIndex((line) => /^(@@|\[)/.test(line))
      const header = start < 0 ? rest : rest.slice(0, start)
      const renamed = header.find((line) => line.startsWith("rename to "))?.slice("rename to ".length)
      return {
        // Without a rename the two names are the same, so the second starts in the middle.
        name: renamed ?? names.slice((names.length + 1) / 2).replace(/^("?)b\//, "$1"),
        notes: header.flatMap(
          (line) => /^(new file|deleted file|rename from .*|new mode .*|Binary)/.exec(line)?.[0] ?? [],
        ),
        lines: start < 0 ? [] : rest.slice(start),
      }
    })
}
