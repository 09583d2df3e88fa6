// Files that Python would load for a tool although nothing names them.
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import type { SourceFacts, TreeFiles } from "../ecosystem.js"
import { memoized, pathFrom } from "../paths.js"
import type { Invocation } from "./invocation.js"
import type { PythonModules } from "./modules.js"

export interface PythonTree {
  files: TreeFiles
  source(path: string): SourceFacts
  modules: PythonModules
}

/** The standard modules that pytest, unittest and doctest import as they start, or that tests compare with. */
const STANDARD = new Set(
  `abc argparse ast asyncio base64 bdb bisect bz2 calendar cmd code codecs codeop collections concurrent
  contextlib contextvars copy copyreg csv dataclasses datetime decimal difflib dis doctest email encodings enum
  filecmp fnmatch fractions functools genericpath gettext glob heapq importlib inspect io ipaddress json keyword
  linecache locale logging lzma math ntpath numbers opcode operator os pathlib pdb pkgutil platform posixpath
  pprint quopri random re reprlib runpy selectors shlex shutil signal site socket ssl stat string struct
  subprocess tempfile textwrap threading token tokenize traceback types typing unittest urllib uuid warnings
  weakref xml zipfile zipimport`.split(/\s+/),
)
const TOOL =
  /^(_?pytest|py|pluggy|iniconfig|packaging|pygments|coverage|hypothesis|mock|nose2?|xdist|pytest_cov|django)$/

/**
 * Whether a file would be found before a module that the tool or the tests mean: `pytest.py` beside the project, or a
 * `cart.py` among the tests. `roots` are the folders that the tool's settings add to Python's path.
 */
export function takesPlaceOfModule(tree: PythonTree, invocation: Invocation, roots: string[] = []) {
  const { files, modules } = tree
  const { cwd, variables, program } = invocation
  const given = (variables.PYTHONPATH ?? "").split(":").flatMap((folder) => pathFrom(cwd, folder) ?? [])
  const searched = new Set([cwd, ...roots, ...given])
  const isTestRoot = memoized((folder) => !files.has(childOf(folder, "__init__.py")) && holdsTests(files, folder))
  return (path: string): boolean => {
    if (/(^|\/)(site|user)customize(\.pyc?$|\/)|\.(dist|egg)-info\/entry_points\.txt$/.test(path)) return true
    const stem = path.replace(/(\/__(init|main)__)?\.pyc?$/, "")
    if (stem === path || files.has(path) || files.has(`${stem}.py`) || files.has(`${stem}/__init__.py`)) return false
    const [folder, name] = [parentOf(stem), baseName(stem)]
    const isKnown = STANDARD.has(name) || TOOL.test(name) || name === program
    if (searched.has(folder)) return isKnown
    return isTestRoot(folder) && (isKnown || (!name.startsWith("test") && modules.find(cwd, name) !== undefined))
  }
}

/** An `__init__.py` that is put beside old tests runs before them, as a new test file may. */
export function isNewTestPackage(files: TreeFiles, path: string): boolean {
  return baseName(path) === "__init__.py" && !files.has(path) && holdsTests(files, parentOf(path))
}

function holdsTests(files: TreeFiles, folder: string): boolean {
  return files.under(folder).some((path) => parentOf(path) === folder && /^test.*\.py$|_test\.py$/.test(baseName(path)))
}

/** Django's settings are the product's own, unless they are kept for tests. */
export function djangoTestSettings({ modules }: PythonTree, { cwd, variables }: Invocation, named: string[]): string[] {
  return [...named, variables.DJANGO_SETTINGS_MODULE ?? ""]
    .filter((module) => /(^|[._])(test(s|ing)?|ci)([._]|$)/.test(module))
    .flatMap((module) => modules.find(cwd, module) ?? [])
}
