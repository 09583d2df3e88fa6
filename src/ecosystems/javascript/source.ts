// What a source file imports, names and declares.
import type { SyntaxNode } from "@lezer/common"
import type { SourceFacts } from "../ecosystem.js"
import { sourceOf, visitNodes } from "../syntax.js"
import { callOf, codeOf, inSourceTests, keyOf, literalOf, parserFor, partsOf, replaced } from "./syntax.js"

const LOADS =
  /^(require(\.resolve)?|import\.meta\.(resolve|glob)|(jest|vi)\.(\w*[mM]ock|(require|import)Actual)|proxyquire|esmock|rewire)$/
const JOINS = /(^|\.)(join|resolve)$/
const TAKES_PATH = /dir|folder|file|path|root|cwd|join|resolve|glob|url|static|read|load|open|walk|copy|cp|spawn|exec/i
const PATH = /^(?=.*\w)[^\s<>|"'`;=(){}\\]{1,200}$/
/** What a name is declared by, unless it is a parameter or local to a function. */
const DECLARATION = /^(Function|Class|Variable|Interface|TypeAlias|Enum)Declaration$/
const NODES = [
  "ImportDeclaration",
  "ExportDeclaration",
  "DynamicImport",
  "ImportType",
  "CallExpression",
  "String",
  "TemplateString",
  "VariableDefinition",
  "TypeDefinition",
  "PropertyDefinition",
  "AssignmentExpression",
  "ExportGroup",
  "EnumBody",
]

export function readSource(path: string, whole: string): SourceFacts {
  // The grammar lacks TypeScript's `import x = require()`.
  const text = codeOf(path, whole).replace(/\bimport(?= +[\w$]+ *= *require\()/g, "const")
  const tests = inSourceTests(path, text)
  if (tests.length === 0) return factsOf(path, text)
  const { imports, strings } = factsOf(path, tests.map(({ from, to }) => text.slice(from, to)).join("\n"))
  return { ...factsOf(path, replaced(text, tests, "")), inTests: { imports, strings } }
}

function factsOf(path: string, text: string): SourceFacts {
  const [imports, strings, declares] = [new Set<string>(), new Set<string>(), new Set<string>()]
  /** The starts of the literals that are accounted for, as a module's name or a piece of a longer path. */
  const taken = new Set<number>()
  const take = (node: SyntaxNode | null | undefined): string | undefined => {
    if (node?.name !== "String" && node?.name !== "TemplateString") return undefined
    taken.add(node.from)
    return literalOf(text, node, () => "*")
  }
  const addImport = (node: SyntaxNode | null | undefined): void => {
    const module = take(node)
    if (module) imports.add(module)
  }
  const addString = (value: string): void => {
    // A command line may name the program that a test starts.
    const words = /^(node|tsx|bun|deno|npx|sh|bash|\*) /.test(value) ? value.split(" ") : [value]
    for (const word of words.map(fixedPartOf)) if (PATH.test(word)) strings.add(word)
  }
  visitNodes(parserFor(path), text, NODES, (node) => {
    if (/^(Import|Export)Declaration$/.test(node.name)) {
      if (node.name === "ImportDeclaration" || node.getChild("from")) addImport(node.getChild("String"))
    } else if (node.name === "DynamicImport" || node.name === "ImportType") addImport(partsOf(node)[1])
    else if (node.name === "CallExpression") {
      const { callee, args } = callOf(text, node)
      if (LOADS.test(callee)) addImport(args[0])
      else if (JOINS.test(callee) && args.length > 1) addString(args.map((each) => take(each) ?? "*").join("/"))
    } else if (node.name === "String" || node.name === "TemplateString") {
      const value = taken.has(node.from) || node.to - node.from > 400 ? "" : literalOf(text, node, () => "*")
      if (/[./]/.test(value) || (value && mayBePath(text, node))) addString(value)
    } else for (const name of declaredBy(node)) declares.add(sourceOf(text, name))
  })
  return { imports: [...imports], strings: [...strings], declares: [...declares] }
}

/** Of a path with unknown pieces: what follows an unknown folder, up to the last folder that is known in full. */
function fixedPartOf(path: string): string {
  const rest = path.replace(/^((\*|<rootDir>)\/)+/, "")
  return rest.includes("*") ? rest.slice(0, Math.max(0, rest.lastIndexOf("/", rest.indexOf("*")))) : rest
}

/** A plain word such as "docs" is seldom the folder of that name, unless it stands where a path would. */
function mayBePath(text: string, literal: SyntaxNode): boolean {
  const holder = literal.parent?.name === "ArrayExpression" ? literal.parent.parent : literal.parent
  if (holder?.name === "ArgList" && holder.parent) return TAKES_PATH.test(callOf(text, holder.parent).callee)
  return holder?.name === "Property"
    ? TAKES_PATH.test(keyOf(text, holder))
    : /^(VariableDeclaration|ForOfSpec)$/.test(holder?.name ?? "")
}

function declaredBy(node: SyntaxNode): SyntaxNode[] {
  switch (node.name) {
    case "PropertyDefinition":
      return [node]
    case "EnumBody":
      return node.getChildren("PropertyName")
    case "ExportGroup":
      return node.getChildren("VariableName").filter(({ nextSibling }) => nextSibling?.name !== "as")
    case "AssignmentExpression": {
      // As in `exports.total = ...` and `this.total = ...`.
      const member = node.firstChild?.name === "MemberExpression" && node.firstChild.getChild("PropertyName")
      return member ? [member] : []
    }
    default:
      return DECLARATION.test(node.parent?.name ?? "") && node.parent?.parent?.name !== "Block" ? [node] : []
  }
}
