// The codes of errors, warnings and findings, read from the source: each text that is given to something named `code`.
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import ts from 'typescript';
import { filesIn, root } from './pages.ts';

/** Not a system's `ENOENT`, a cloud's `L-F678F1CE` or zod's `custom`. */
const codeShape = /^(?!custom$)[a-z][a-z0-9]*(-[a-z0-9]+)*$/;

/** As scripts and other programs print one. */
const printedCode = /\b(?:error|warning) \[([a-z0-9-]+)\]/g;

const isCode = (node: ts.Node): boolean => {
  const name = ts.getNameOfDeclaration(node as ts.Declaration);
  return name !== undefined && ts.isIdentifier(name) && name.text === 'code';
};

/** The texts that an expression may come to. With `index`, those of that item of each tuple in it. */
function textsOf(node: ts.Node | undefined, index?: number): string[] {
  if (!node) return [];
  const of = (...parts: readonly ts.Node[]) => parts.flatMap((part) => textsOf(part, index));
  if (ts.isStringLiteralLike(node)) return index === undefined ? [node.text] : [];
  if (ts.isConditionalExpression(node)) return of(node.whenTrue, node.whenFalse);
  if (ts.isBinaryExpression(node)) return of(node.left, node.right);
  if (ts.isParenthesizedExpression(node) || ts.isAsExpression(node)) return of(node.expression);
  if (ts.isCallExpression(node) && node.expression.getText() === 'String') return of(...node.arguments);
  if (ts.isArrayLiteralExpression(node) && index !== undefined)
    return node.elements.every(ts.isArrayLiteralExpression) ? of(...node.elements) : textsOf(node.elements[index]);
  if (ts.isTemplateExpression(node)) throw new Error(`A code must be written out: ${node.getText()}`);
  return [];
}

/** The names under which a call may lead to a function. */
function calleesOf(node: ts.Node): ts.Node[] {
  if (ts.isParenthesizedExpression(node)) return calleesOf(node.expression);
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap(calleesOf);
  return [ts.isPropertyAccessExpression(node) ? node.name : node];
}

function parametersOf(callee: ts.Node, checker: ts.TypeChecker): readonly ts.ParameterDeclaration[] {
  const named = checker.getSymbolAtLocation(callee);
  const symbol = named && named.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(named) : named;
  const declared = symbol?.valueDeclaration;
  if (!declared) return [];
  const held = ts.isVariableDeclaration(declared) ? declared.initializer : declared;
  const callable = ts.isClassDeclaration(declared) ? declared.members.find(ts.isConstructorDeclaration) : held;
  return callable && ts.isFunctionLike(callable) ? callable.parameters : [];
}

/** Where `code` stands in `const [code, kind] = ...`, or in a table of the type `[RegExp, code: string][]`. */
function tupleIndexIn({ name, type }: ts.VariableDeclaration): number {
  if (ts.isArrayBindingPattern(name)) return name.elements.findIndex(isCode);
  const row = type && ts.isArrayTypeNode(type) ? type.elementType : undefined;
  return row && ts.isTupleTypeNode(row) ? row.elements.findIndex(isCode) : -1;
}

function codesAt(node: ts.Node, checker: ts.TypeChecker, callees: ReadonlySet<string>): string[] {
  if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
    return calleesOf(node.expression)
      .filter((name) => name.kind === ts.SyntaxKind.SuperKeyword || (ts.isIdentifier(name) && callees.has(name.text)))
      .flatMap((name) => textsOf(node.arguments?.[parametersOf(name, checker).findIndex(isCode)]));
  }
  // A function that is known only by its type must list its codes there.
  if (ts.isParameter(node) && isCode(node) && node.type && ts.isUnionTypeNode(node.type))
    return node.type.types.filter(ts.isLiteralTypeNode).flatMap(({ literal }) => textsOf(literal));
  if (ts.isVariableDeclaration(node) && tupleIndexIn(node) >= 0) return textsOf(node.initializer, tupleIndexIn(node));
  return ts.hasOnlyExpressionInitializer(node) && isCode(node) ? textsOf(node.initializer) : [];
}

function nodesIn(node: ts.Node, all: ts.Node[] = []): ts.Node[] {
  all.push(node);
  node.forEachChild((child) => void nodesIn(child, all));
  return all;
}

/** Each code, with the places that raise it. */
export function codesInSource(): Map<string, string[]> {
  const files = filesIn('src', /\.(ts|sh)$/);
  const options = { noLib: true, noResolve: true, types: [], module: ts.ModuleKind.NodeNext };
  const program = ts.createProgram(files, options);
  const checker = program.getTypeChecker();
  const nodes = program.getSourceFiles().flatMap((file) => nodesIn(file));
  // Looking up every callee would take as long as a check of the types.
  const callees = new Set(
    nodes
      .filter((node) => ts.isParameter(node) && isCode(node))
      .flatMap(({ parent }) => [parent, parent.parent])
      .flatMap((node) => ts.getNameOfDeclaration(node as ts.Declaration)?.getText() ?? []),
  );

  const places = new Map<string, string[]>();
  const note = (code: string, file: string, before: string) =>
    places.set(code, [...(places.get(code) ?? []), `${relative(root, file)}:${before.split('\n').length}`]);
  for (const node of nodes)
    for (const code of codesAt(node, checker, callees).filter((text) => codeShape.test(text))) {
      const { fileName, text } = node.getSourceFile();
      note(code, fileName, text.slice(0, node.getStart()));
    }
  for (const file of files)
    for (const { 1: code = '', index, input } of readFileSync(file, 'utf8').matchAll(printedCode))
      note(code, file, input.slice(0, index));
  return places;
}
