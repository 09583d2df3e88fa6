import { parsePatch, type StructuredPatch } from "diff"
import type { VNode } from "preact"
import { useMemo } from "preact/hooks"
import type { AttemptDiff } from "../../api/types.js"
import { Fold, Pending, useFirst } from "./pieces.js"
import { useLoaded } from "./source.js"

type FileDiff = Partial<StructuredPatch> & { lines: string[] }

/** Files start open until this many lines are showing. */
const OPEN_LINES = 600
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "[": "hunk", "\\": "hunk" }

export function Diff({ path, tree }: { path: string; tree: string }): VNode {
  const diff = useLoaded<AttemptDiff>(path, tree)
  const files = useMemo(() => filesOf(diff.data?.patch ?? ""), [diff.data])
  const [shown, more] = useFirst(files, 100)
  if (!diff.data) return <Pending of={diff} />
  if (files.length === 0) return <p class="empty">{diff.data.missing ?? "No file changed."}</p>
  const cut = /^\[Cut: .*\]$/m.exec(diff.data.patch)?.[0]
  let room = OPEN_LINES
  return (
    <>
      {cut && <p class="small">{cut}</p>}
      <ul class="boxed diff">
        {shown.map((file) => {
          room -= file.lines.length
          return (
            <li key={file.newFileName}>
              <File file={file} open={room > 0} />
            </li>
          )
        })}
      </ul>
      {more}
    </>
  )
}

function File({ file: { lines, ...file }, open }: { file: FileDiff; open: boolean }): VNode {
  const notes = [
    file.isCreate ? "new file" : file.isDelete ? "deleted file" : file.newMode && `new mode ${file.newMode}`,
    file.isRename && `rename from ${file.oldFileName?.slice(2)}`,
    file.isBinary && "Binary",
  ].filter(Boolean)
  const counted = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length
  const summary = (
    <span>
      <code>{file.newFileName?.slice(2)}</code>{" "}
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

/** The hunks stay text: cutting and redaction leave them with other lengths than they state, which a parser refuses. */
function filesOf(patch: string): FileDiff[] {
  const parts = patch.split(/(?<=^|\n)(?=diff --git )/).filter((part) => part.startsWith("diff"))
  return parts.map((part) => {
    const [file] = parsePatch(part.split(/\n(?=--- |\[)/, 1).join())
    return { ...file, lines: /\n((?:@@|\[).*?)\n?$/s.exec(part)?.[1]?.split("\n") ?? [] }
  })
}
