// What one C or C++ file includes and declares, and the signs in it that it is a test.

import { baseName } from "../../workspace/names.js"
import type { BarPartRestorer, SourceFacts } from "../ecosystem.js"
import { parserOf } from "../parsers.js"
import { sourceOf, visitNodes } from "../syntax.js"

export const C_FILE = /\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|inl|ipp|inc)$/
export const HEADER = /\.(h|hh|hpp|hxx|inl|ipp|inc)$/

const TEST_WORD = /(^|[-_./])(unit|self)?tests?(ing|suite|utils?|lib)?\d*([-_./]|$)|[a-z]Tests?\.|(^|\/)Test[A-Z]/
const TEST_CASES =
  /^\s*(TEST(_[FP]|_CASE\w*|_GROUP)?|TYPED_TEST|SCENARIO|BOOST_\w+_TEST_CASE|START_TEST|RUN_TEST|MU_TEST|CTEST|UTEST)\s*\(/m
const SILENCES =
  /^[ \t]*#[ \t]*(define|undef)[ \t]+(NDEBUG|assert|main|_?exit|abort|(TEST_|EXPECT_|ASSERT_)(ASSERT|EQ|TRUE)\w*)\b(.*\\\r?\n)*.*$/gm

export function readC(text: string): SourceFacts {
  const [imports, strings, declares] = [new Set<string>(), new Set<string>(), new Set<string>()]
  const kinds = [
    "PreprocDirective",
    "String",
    "FunctionDeclarator",
    "StructSpecifier",
    "ClassSpecifier",
    "EnumSpecifier",
    "TypeDefinition",
    "Enumerator",
    "FieldDeclaration",
  ]
  visitNodes(parserOf("c"), text, kinds, (node) => {
    const source = sourceOf(text, node)
    if (node.name === "PreprocDirective") {
      const [, included, defined] = /^#\s*(?:include\s*["<]([^">]+)|define\s+(\w+))/.exec(source) ?? []
      if (included) imports.add(included)
      if (defined) declares.add(defined)
      return !included
    }
    if (node.name === "String")
      return /^"\S{2,200}"$/.test(source) && strings.add(source.slice(1, -1).replace(/^(%s)?\//, ""))
    if (node.name.endsWith("Specifier") && !source.includes("{")) return true
    const name =
      node.name === "FunctionDeclarator" || node.name === "Enumerator"
        ? node.firstChild
        : node.name === "FieldDeclaration"
          ? (node.getChild("PointerDeclarator") ?? node).getChild("FieldIdentifier")
          : node.getChildren("TypeIdentifier").at(-1)
    return declares.add(/\w*$/.exec(sourceOf(text, name))?.[0] ?? "")
  })
  declares.delete("")
  return { imports: [...imports], strings: [...strings], declares: [...declares] }
}

export function isNamedLikeTest(path: string): boolean {
  return TEST_WORD.test(path)
}

export function hasMain(text: string): boolean {
  return /^\s*(int\s+(\w+\s+)?)?main\s*\(/m.test(text)
}

export function hasTestCases(text: string): boolean {
  return TEST_CASES.test(text)
}

/** For a file whose role is not at hand. */
export function looksLikeTest(path: string, text = ""): boolean {
  return (
    isNamedLikeTest(path) ||
    hasTestCases(text) ||
    (hasMain(text) && /\bassert\s*\(|"FAIL|\b(CHECK|EXPECT|ASSERT)\w*\(/.test(text))
  )
}

export function stemOf(path: string): string {
  return baseName(path).replace(/\.[^.]*$/, "")
}

/** A header of the product is compiled into the tests that include it, where it could switch their assertions off. */
export const withoutSilencing: BarPartRestorer = (original, now) =>
  now.replace(SILENCES, (directive) => (original.includes(directive) ? directive : ""))
