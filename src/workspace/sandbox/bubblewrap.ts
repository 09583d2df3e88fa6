import { existsSync } from "node:fs"
import { join, relative } from "node:path"
import { LoopError } from "../../errors.js"
import { isFolder } from "../../state/files.js"
import type { Layout, Rule } from "./confinement.js"
import { pinnedFolders } from "./layout.js"

/** Root keeps what it needs to work on another user's files. None of these can undo a mount. */
const ROOT_KEEPS = ["CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN"]
/** bubblewrap takes 9000 arguments, and its time to start grows with the square of the mounts. */
const MAX_MOUNTS = 2000

/**
 * Runs a program, and then gives what it left two seconds to end. Without it they would all be killed the moment
 * that the program exits, git among them before it has removed its locks. `kill -1` is for every process in reach, so
 * it is used only as the second process of a namespace. The shell's own remarks on signals are dropped.
 */
export const WITH_GRACE = `
exec 3>&2 2>/dev/null
trap asked=1 TERM; asked= n=0
(exec "$@" 2>&3 3>&-); code=$?
if [ $$ = 2 ]; then
  [ -n "$asked" ] || kill -TERM -1
  while [ $n -lt 100 ] && kill -0 -1; do sleep 0.02; n=$((n + 1)); done
fi
exit $code`

/** bubblewrap's options for `layout`. All but those for overlays are in version 0.8. */
export function bubblewrapOptions(layout: Layout, network: boolean): string[] {
  const rules = layout.rules.filter((rule) => existsSync(rule.source ?? rule.path))
  const pinned = [...pinnedFolders({ ...layout, rules })]
  if (rules.length + pinned.length > MAX_MOUNTS) {
    throw new LoopError(
      "sandbox-too-many-paths",
      `The sandbox can guard ${MAX_MOUNTS} files and folders, and this loop has ${rules.length + pinned.length}.`,
      "Name whole folders in `protect` and `hide`, or set UNTILMET_SANDBOX=off.",
    )
  }
  const open = layout.base === "write"
  // A mount point cannot be renamed, even once covered. Covering the pins with their root again keeps the root one
  // mount, without which moving a file between its folders would fail.
  const pins = ({ path: root, source = root, overlay }: Omit<Rule, "access">, cover: string[]): string[] => {
    // An overlay does not let its lower folders be renamed anyway.
    const folders = overlay ? [] : pinned.filter(([, under]) => under === root).map(([folder]) => folder)
    const binds = folders.flatMap((folder) => ["--bind-try", join(source, relative(root, folder)), folder])
    return folders.length ? [...binds, ...cover] : []
  }
  return [
    ...(open ? ["--dev-bind", "/", "/", ...pins({ path: "/" }, [])] : ["--ro-bind", "/", "/", "--dev", "/dev"]),
    ...["--proc", "/proc", "--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"],
    ...(process.getuid?.() === 0 ? ROOT_KEEPS.flatMap((capability) => ["--cap-add", capability]) : []),
    ...(network ? [] : ["--unshare-net"]),
    ...rules.flatMap((rule) => [...mount(rule), ...pins(rule, mount(rule))]),
    ...sealMasks(rules),
  ]
}

/** Options that make the mounts of `layout`, and leave processes, privileges and all other paths as they are. */
export function mountOptions(layout: Layout): string[] {
  const rules = layout.rules.filter((rule) => existsSync(rule.source ?? rule.path))
  return ["--dev-bind", "/", "/", ...rules.flatMap(mount), ...sealMasks(rules)]
}

/** These come last, because what shows through a mask needs a mount point made in it. */
function sealMasks(rules: Rule[]): string[] {
  const masks = rules.filter(({ access, path, source = path }) => access === "none" && isFolder(source))
  return masks.flatMap((mask) => ["--remount-ro", mask.path])
}

function mount({ path, access, blank, source = path, overlay }: Rule): string[] {
  if (overlay)
    return [...overlay.lower.flatMap((dir) => ["--overlay-src", dir]), "--overlay", source, overlay.work, path]
  if (access === "throwaway") return ["--overlay-src", source, "--tmp-overlay", path]
  // Under an ordinary mount a device, such as /dev/kvm, cannot be opened.
  if (access === "write" && path.startsWith("/dev/")) return ["--dev-bind-try", path, path]
  if (access !== "none") return [access === "write" ? "--bind-try" : "--ro-bind-try", source, path]
  return isFolder(source) ? ["--tmpfs", path] : [blank ? "--dev-bind" : "--ro-bind", "/dev/null", path]
}
