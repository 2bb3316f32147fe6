import { Composer, type CST, type Document, isScalar, Lexer, LineCounter, Parser, type YAMLError } from 'yaml';
import { type Position, Unreadable } from '../findings.ts';
import { withoutJsonComments } from './json-comments.ts';
import { maxDepth, maxTokens, tooDeep } from './limits.ts';

export interface Syntax {
  /** Empty documents are left out. */
  documents: Document.Parsed[];
  positionAt(offset: number): Position;
}

/** Parses YAML, and so JSON. Only the first syntax error is thrown: later ones mostly follow from it. */
export function parseSyntax(source: string): Syntax {
  const text = withoutJsonComments(source.replace(/^\uFEFF+/, '').replace(/\r\n?/g, '\n'));
  requireFewTokens(text);
  const lines = new LineCounter();
  lines.addNewLine(0);
  const positionAt = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };

  // Fed lexeme by lexeme, so that runaway nesting and junk are refused before all of it is built.
  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(lines.addNewLine);
    for (const lexeme of new Lexer().lex(text)) {
      for (const token of parser.next(lexeme)) {
        yield token;
        if (token.type === 'error') return;
      }
      if (parser.stack.length > maxDepth + 2) throw new Unreadable('too-deep', tooDeep, positionAt(parser.offset));
    }
    yield* parser.end();
  }

  const documents: Document.Parsed[] = [];
  // The library's search for duplicate keys is quadratic, so the reader of values does that instead.
  const composer = new Composer({ schema: 'core', uniqueKeys: false, resolveKnownTags: false });
  keepOneErrorOfEachKind(composer);
  for (const document of composer.compose(tokens(), true, text.length)) {
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (error) throw explain(error, text, positionAt(error.pos[0]));
    const { contents } = document;
    if (contents !== null && !(isScalar(contents) && contents.value === null)) documents.push(document);
  }
  return { documents, positionAt };
}

/** The library keeps each with its stack, which for a file full of them takes gigabytes, and has no option against it. */
function keepOneErrorOfEachKind(composer: Composer): void {
  const keep: (...details: unknown[]) => void = Reflect.get(composer, 'onError');
  const kinds = new Set<string>();
  Reflect.set(composer, 'onError', (source: unknown, code: string, message: string, isWarning = false): void => {
    const kind = `${code} ${isWarning}`;
    if (!kinds.has(kind)) keep(source, code, message, isWarning);
    kinds.add(kind);
  });
}

/** Counting takes no memory, while the parser keeps hundreds of bytes for each. */
function requireFewTokens(text: string): void {
  if (text.length < maxTokens / 2) return;
  let count = 0;
  for (const _ of new Lexer().lex(text)) {
    if (++count <= maxTokens) continue;
    const message = `The file has more than the limit of ${maxTokens} tokens (keys, values, marks and spaces). Split it.`;
    throw new Unreadable('too-large', message);
  }
}

function explain(error: YAMLError, text: string, position: Position): Unreadable {
  if (error.code === 'TAB_AS_INDENT') {
    return new Unreadable('tab-indent', 'YAML does not allow tabs as indentation. Indent with spaces.', position);
  }
  const line = text.split('\n', position.line).at(-1) ?? '';
  // The library's messages may hold a piece of the input, which can be long or secret.
  const reason = error.message.replace(/(?<=\S): .*/s, '').slice(0, 120);
  const said = ownWords[error.code] ?? `${reason}. ${adviceFor(line)}`;
  return new Unreadable('syntax', `This is not valid YAML or JSON: ${said}`, position);
}

const unknownTag = 'Unknown tag. If this is a value that starts with "!", put it in quotes.';

const ownWords: Partial<Record<YAMLError['code'], string>> = {
  TAG_RESOLVE_FAILED: unknownTag,
  BAD_COLLECTION_TYPE: unknownTag,
  BAD_DQ_ESCAPE: 'Invalid escape sequence. Put a value that holds a backslash in single quotes.',
};

/** Text copied from a web page brings things along that are hard to see. */
function adviceFor(line: string): string {
  if (line.includes('\u00A0')) return 'The line holds a no-break space (U+00A0). Replace it with a plain space.';
  if (/\{\{|\{%|<%|\$[{(]/.test(line)) return 'This looks like a template. Fill it in first.';
  if (/: +[|>][-+\d]*[^-+\d\s]/.test(line)) return 'Put a value that starts with "|" or ">" in quotes.';
  return line.startsWith('```') ? 'Remove the Markdown fence.' : 'Check the indentation and quotes here.';
}
